"""The report's page, in real Chromium. In CI these are never skipped."""

import os
import shutil

import pytest
from hook_support import SYMPTOM, Conversation, configure, failure, tenant_lesson, write_record
from playwright.sync_api import expect, sync_playwright
from pool_fix import AFTER, fixed

# Without these, Chromium makes requests of its own.
QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the page's tests need chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


@pytest.fixture
def visit(browser, project):
    """Opens the project's page. Any request, dialog, error or breach of policy fails the test."""
    faults, contexts = [], []
    address = (project.root / "lessons.html").as_uri()

    def opened(fragment="", **options):
        project.ok("report", "--output", "lessons.html")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda one: one.url.startswith(address) or faults.append(one.url))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address + fragment)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def lessons(project):
    fixed(project)
    project.write("src/pool.py", AFTER.replace("pool.give(connection, 'ok')", "pool.give(None)"))
    tenant_lesson(project, aliases=["租户丢失"])
    body = (
        "数据库的连接池被耗尽了。See [the pool](redis-pool.md) and [a file](../../../src/pool.py)."
    )
    write_record(project, "连接", "导出很慢", body, kind="fact", tags=["db"])
    write_record(project, "old", "Hanging workers", kind="fact", retired="2020-01-01")
    configure()
    assert Conversation(project).cards(failure(SYMPTOM)) == ["tenant"]


def shown(page):
    return page.locator(".lesson:not([hidden]) .facts > dd:first-of-type").all_text_contents()


def found(page, query):
    page.get_by_role("searchbox").fill(query)
    return shown(page)


def test_search_in_english_and_chinese(lessons, visit):
    page = visit()
    assert shown(page) == ["tenant", "redis-pool", "连接", "old"]
    assert found(page, "REDIS timing") == []
    assert found(page, "hangs worker") == ["old"]
    assert found(page, "pool") == ["redis-pool", "连接"]
    assert found(page, SYMPTOM) == found(page, "租户") == ["tenant"]
    assert found(page, "连接池耗尽") == found(page, "連接池耗盡") == ["连接"]
    assert page.locator(".found mark").text_content() in "连接池耗尽"
    assert found(page, "why redis exhausted") == ["redis-pool"]
    expect(page.get_by_role("status")).to_have_text("1 of 4 lessons, with most of the words")
    assert found(page, "zebra (") == []
    page.get_by_role("button", name="Clear the search").click()
    assert shown(page) == ["tenant", "redis-pool", "连接", "old"]
    assert page.locator("mark").count() == 0


def test_filters(lessons, visit):
    page = visit()
    for name, value, expected in [
        ("state", "retired", ["old"]),
        ("todo", "no-cues", ["redis-pool", "连接"]),
        ("use", "given", ["tenant"]),
        ("use", "never", ["redis-pool", "连接"]),
        ("kind", "fact", ["连接", "old"]),
        ("tag", "db", ["连接"]),
    ]:
        page.select_option(f"[name={name}]", value)
        assert shown(page) == expected
        page.keyboard.press("Escape")
    page.locator(".legend").get_by_role("button", name="stale").click()
    assert shown(page) == found(page, "pool") == ["redis-pool"]


def test_each_lesson_has_a_link_and_a_stale_one_shows_its_diff(lessons, visit):
    page = visit("#lesson/连接")
    expect(page.locator("[open] .prose")).to_be_in_viewport()
    assert page.locator("[open] .prose a").all_text_contents() == ["the pool"]
    found(page, "耗尽")
    page.get_by_role("link", name="the pool").click()
    pool = page.locator("[id='lesson/redis-pool']")
    expect(pool.locator("del").first).to_be_in_viewport()
    assert "'ok'" in "".join(pool.locator("del").all_text_contents())
    assert "pool.give(None)" in "".join(pool.locator("ins").all_text_contents())
    pool.locator("summary").click()
    page.locator("#todo .stale a").click()
    expect(pool).to_have_attribute("open", "")


def test_the_keyboard_is_enough(lessons, visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "compound inspect redis-pool"
    page.keyboard.type("/pool")
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".lesson[open]")).to_have_id("lesson/redis-pool")
    page.keyboard.press("Escape")
    assert (page.locator(".lesson[open]").count(), len(shown(page))) == (0, 2)
    page.keyboard.press("Escape")
    assert len(shown(page)) == 4


def test_nothing_is_wider_than_a_phone(project, lessons, visit):
    word = "unbroken" * 25
    body = f"{word}\n\n```\n{word}\n```\n\n| a | b |\n|--:|---|\n| {word} | {word} |\n"
    write_record(project, word, word, body, kind="fact", tags=[word], valid_until="2020-01-01")
    page = visit(f"#lesson/{word}", viewport={"width": 320, "height": 640})
    page.locator("[id='lesson/redis-pool'] summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_can_be_read_in_light_and_dark(lessons, visit, scheme):
    def luminance(selector, name):
        colour = page.locator(selector).first.evaluate(f"one => getComputedStyle(one).{name}")
        parts = ((int(part) / 255) ** 2.2 for part in colour[4:-1].split(","))
        return 0.05 + sum(a * b for a, b in zip(parts, (0.2126, 0.7152, 0.0722), strict=True))

    page = visit(color_scheme=scheme)
    paper = luminance("body", "backgroundColor")
    assert (paper > 0.5) == (scheme == "light")
    for selector in ("h1", ".why", ".link", ".prose a", "select"):
        ink = luminance(selector, "color")
        assert max(ink, paper) / min(ink, paper) >= 4.5, selector


def test_a_records_text_stays_text(project, visit):
    tag = '"><img src=x onerror=alert(1)>'
    body = (
        "</script></details><script>alert(2)</script> {{ 7 * 7 }} \u202e\n\n"
        "[a](javascript:alert(3)) [b](data:text/html,x) [c](//pixel.invalid) <vbscript:x>\n\n"
        "![chart](https://pixel.invalid/b.png) [docs](https://example.invalid/docs)\n\n"
        f"```{tag}\n<style>*{{display:none}}</style>\n```\n\n"
        f"{TOKEN} and {TOKEN.replace('_', '&#95;')}\n"
    )
    write_record(project, "x", f"{tag} {TOKEN}", body, tags=[tag], aliases=[tag], symptoms=[TOKEN])
    page = visit("#lesson/x")
    assert page.locator("img, body style, iframe").count() == 0
    assert page.locator("script").count() == 1
    links = page.locator("a").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert [link for link in links if link[0] != "#"] == ["https://example.invalid/docs"]
    expect(page.locator(".prose")).to_contain_text("<script>alert(2)</script> {{ 7 * 7 }} \ufffd")
    expect(page.locator(".prose")).to_contain_text("[image: chart]")
    assert TOKEN[4:] not in project.read("lessons.html")
    page.select_option("[name=tag]", tag)
    assert found(page, tag) == ["x"]


def test_the_policy_runs_no_script_but_the_pages_own(project, browser):
    project.ok("report", "--output", "a.html")
    added = "<script>document.title = 'ran'</script></body>"
    page = browser.new_page(offline=True)
    page.goto(project.write("b.html", project.read("a.html").replace("</body>", added)).as_uri())
    assert page.title() == "Lessons of project"
    page.close()


def test_a_thousand_lessons(project, visit):
    for number in range(1000):
        project.write(f"docs/solutions/n{number}.md", f"# Lesson {number}\n\nSay word{number}x.\n")
    page = visit("#lesson/n999")
    expect(page.locator("[open] .prose")).to_be_in_viewport()
    assert len(found(page, "say")) == 1000 and found(page, "word512x") == ["n512"]
