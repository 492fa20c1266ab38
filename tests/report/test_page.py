"""The report's page, in real Chromium. In CI these are never skipped."""

import os
import shlex
import shutil

import pytest
from hook_support import SYMPTOM, Conversation, configure, failure, tenant_lesson, write_record
from playwright.sync_api import expect, sync_playwright
from pool_fix import AFTER, BEFORE, fixed

from compound.report import page as report_page

# Without these, Chromium makes requests of its own.
QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
CLIPBOARD = ["clipboard-read", "clipboard-write"]
pytestmark = pytest.mark.slow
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
    return page.locator(".lesson:not([hidden]) .place code").all_text_contents()


def found(page, query):
    page.get_by_role("searchbox").fill(query)
    return shown(page)


def test_search_in_english_and_chinese(lessons, visit):
    page = visit()
    assert shown(page) == ["tenant", "redis-pool", "连接", "old"]
    assert found(page, "REDIS zebra") == []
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
    page.get_by_role("link", name="the pool").click()
    pool = page.locator("[id='lesson/redis-pool']")
    expect(pool.locator("del").first).to_be_in_viewport()
    assert "'ok'" in "".join(pool.locator("del").all_text_contents())
    assert "pool.give(None)" in "".join(pool.locator("ins").all_text_contents())
    pool.locator("summary").click()
    page.locator("#todo .stale a").click()
    expect(pool).to_have_attribute("open", "")


def test_the_keyboard_is_enough(lessons, visit):
    page = visit(permissions=CLIPBOARD)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "compound inspect redis-pool --brief"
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


def opened(page):
    return page.locator(".lesson[open] .place code").all_text_contents()


def lesson(page, name):
    return page.locator(f"[id='lesson/{name}']")


def options(page, name):
    return page.locator(f"[name={name}] option").all_text_contents()[1:]


def test_front_matter_is_shown_and_searched(project, visit):
    front = (
        "title: Uploads stall\nroot_cause: The `gateway` buffers pelicans\nseverity: dire\n"
        "applies_when:\n  - Sending a heron\n  - 上传文件\nsummary: Stream **them** instead\n"
        "db_password: Tr0ub4dor3xyzq\n"
    )
    project.write("docs/solutions/a.md", f"---\n{front}---\n\nRaise the limit.\n")
    project.write("docs/solutions/b.md", "---\ntitle: [\nwhy: a stork\n---\n\nOther text.\n")
    page = visit("#lesson/a")
    assert page.locator("[open] .stated dd").all_inner_texts() == [
        "The gateway buffers pelicans",
        "Sending a heron",
        "上传文件",
        "Stream them instead",
    ]
    for query in ("pelican", "heron", "上傳", "stream", "dire"):
        assert found(page, query) == ["a"], query
    assert found(page, "stork") == ["b"]
    assert "Tr0ub4dor" not in project.read("lessons.html")


def test_code_keeps_its_comments_and_prose_shows_no_marks(project, visit):
    body = (
        "<!-- An editor's note,\n\nin two parts -->\n\n```html\n<!-- WRONG -->\n<a>\n```\n\n"
        "Or:\n\n    <!-- indented -->\n\n**修复：**删除它。\n\n- [ ] Open\n- [x] Done\n\n"
        ":::warning\nIt restarts the pod.\n:::\n"
    )
    project.write("docs/solutions/a.md", f"# Markup\n\n{body}")
    prose = visit("#lesson/a").locator(".prose")
    assert prose.locator("pre").all_text_contents() == [
        "<!-- WRONG -->\n<a>\n",
        "<!-- indented -->\n",
    ]
    expect(prose.locator("strong")).to_have_text("修复：")
    assert prose.locator("li").all_inner_texts() == ["☐ Open", "☑ Done"]
    expect(prose.locator("[data-label=warning]")).to_have_text("It restarts the pod.")
    assert not any(mark in prose.inner_text() for mark in ("**", ":::", "editor"))


def test_the_address_has_the_search_the_filters_and_the_open_lesson(lessons, visit):
    page = visit(viewport={"width": 900, "height": 400})
    found(page, "pool")
    page.select_option("[name=use]", "never")
    lesson(page, "%E8%BF%9E%E6%8E%A5").locator("summary").click()
    lesson(page, "redis-pool").locator("summary").click()
    assert page.url.endswith("#lesson/redis-pool?query=pool&use=never")
    page.reload()
    assert (shown(page), opened(page)) == (["redis-pool", "连接"], ["redis-pool"])
    expect(page.locator(".lesson[open] > summary")).to_be_in_viewport()
    expect(page.locator("[name=use]")).to_have_value("never")
    lesson(page, "redis-pool").locator("summary").click()
    assert page.url.endswith("#?query=pool&use=never")


def test_back_undoes_one_step(lessons, visit):
    page = visit()
    page.locator(".legend").get_by_role("button", name="stale").click()
    page.go_back()
    expect(page.locator("[name=state]")).to_have_value("")
    assert len(shown(page)) == 4
    page.keyboard.type("/耗尽")
    page.locator(".lesson:not([hidden]) > summary").click()
    page.get_by_role("link", name="the pool").click()
    assert (opened(page), len(shown(page))) == (["redis-pool"], 4)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("耗尽")
    assert shown(page) == opened(page) == ["连接"]
    page.go_back()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_a_link_to_a_lesson_that_is_gone_says_so(lessons, visit):
    page = visit("#lesson/ops/hanging-worker")
    expect(page.get_by_role("alert")).to_contain_text("no lesson called ops/hanging-worker")
    page.get_by_role("button", name="Search for its words").click()
    assert shown(page) == ["old"]
    expect(page.get_by_role("alert")).to_have_count(0)
    page.goto(page.url.partition("#")[0] + "#lesson/%E0%?state=<b>&kind")
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_copy_link_is_at_the_top_of_a_lesson(lessons, visit):
    page = visit("#lesson/tenant?query=tenant", permissions=CLIPBOARD)
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("Copy link")
    page.keyboard.press("Enter")
    assert page.evaluate("navigator.clipboard.readText()") == page.url.partition("?")[0]


def test_every_tag_can_be_chosen_and_counts_follow_the_other_filters(project, visit):
    write_record(project, "a", "Kafka", kind="fact", tags=[f"t{n:03}" for n in range(150)])
    write_record(project, "b", "Redis", kind="fact", tags=["t149", "cache"], retired="2020-01-01")
    page = visit("#lesson/a")
    assert len(options(page, "tag")) == 151
    expect(page.get_by_role("button", name="Clear the search")).to_have_count(0)
    page.get_by_role("button", name="t149").click()
    assert shown(page) == ["a", "b"] and options(page, "tag")[-1] == "t149 (2)"
    page.select_option("[name=state]", "retired")
    assert options(page, "tag") == ["cache (1)", "t149 (1)"]
    page.get_by_role("button", name="Clear the search").click()
    assert found(page, "kafka") == ["a"] and "Not in force (0)" in options(page, "state")


def test_the_broken_filter_lists_a_file_that_could_not_be_read(project, visit):
    project.capture()
    project.write("docs/solutions/bytes.md", b"# Caf\xe9\0\n")
    page = visit()
    page.select_option("[name=todo]", "broken")
    expect(page.locator(".lesson:not([hidden]) h3")).to_have_text("docs/solutions/bytes.md")
    page.locator("#todo .broken a").click()
    expect(page.locator("[open] .why")).to_contain_text("UTF-8")


def test_a_word_finds_its_other_forms(project, visit):
    titles = ["It stops", "Running twice", "Retries pile up", "A note", "Not cached", "Fix c++"]
    for number, title in enumerate(titles):
        project.write(f"docs/solutions/n{number}.md", f"# {title}\n\nText.\n")
    page = visit()
    queries = ["stopped", "runs", "retry", "noted", "caching", "fixes c++"]
    assert [found(page, query) for query in queries] == [[f"n{n}"] for n in range(6)]


def test_escape_anywhere_in_a_lesson_closes_it_and_keeps_the_search(lessons, visit):
    page = visit("#lesson/连接?query=pool")
    for place in (
        page.get_by_role("link", name="the pool").focus,
        page.locator(".prose p").first.click,
    ):
        place()
        closed = page.locator(".lesson[open]").get_attribute("id")
        page.keyboard.press("Escape")
        assert (opened(page), len(shown(page))) == ([], 2)
        expect(page.locator(f"[id='{closed}'] > summary")).to_be_focused()
        page.keyboard.press("ArrowUp")
        page.keyboard.press("Enter")


def test_buttons_fit_a_finger(lessons, visit):
    page = visit("#lesson/连接?tag=db", viewport={"width": 375, "height": 667}, has_touch=True)
    buttons = page.locator(".command button, .tag, #clear").filter(visible=True).all()
    sizes = [button.bounding_box() for button in buttons]
    assert len(sizes) > 4 and all(min(size["width"], size["height"]) >= 44 for size in sizes)


def test_an_empty_project_is_told_its_first_command(project, visit):
    text = visit().locator("body").inner_text()
    assert "compound setup --all" in text
    assert "Nothing needs attention" not in text and "card" not in text


def test_the_pages_words_are_explained_and_true(project, visit):
    fixed(project)
    project.write("src/pool.py", BEFORE)
    page = visit()
    assert page.locator("dfn").all_inner_texts() == ["card", "given", "helped"]
    assert "being given" not in page.locator("#todo").inner_text()


@pytest.mark.parametrize("way", ["pin", "retire"])
def test_a_stale_item_has_its_evidence_and_commands_that_settle_it(project, visit, way):
    project.write("src/jobs.py", "def drain_retry_queue():\n    pass\n")
    project.write("docs/solutions/a b.md", "# Jobs\n\n## Fix\n\nCall `drain_retry_queue` first.\n")
    project.commit()
    project.write("src/jobs.py", "import os\n")
    project.commit("Drop the queue")
    item = visit().locator("#todo .stale .task")
    for part in (
        "Call drain_retry_queue first.",
        "Drop the queue",
        "What is left Nothing.",
        "Edit docs/",
    ):
        assert part in item.inner_text()
    commands = [shlex.split(text)[1:] for text in item.locator(".command code").all_inner_texts()]
    assert [words[0] for words in commands] == ["inspect", "pin", "retire"]
    project.ok(*next(words for words in commands if words[0] == way))
    assert "stale" not in project.ok("report")["counts"]


def test_the_authors_own_mark_is_shown_with_its_reason(project, visit):
    front = "status: stale\nstale_reason: The TUI was removed"
    project.write("docs/solutions/a.md", f"---\n{front}\n---\n\n# Panels\n\nRedraw less.\n")
    page = visit("#?todo=stale")
    assert "The TUI was removed" in page.locator("#todo .stale").inner_text()
    assert "compound pin" not in page.locator("#todo").inner_text()
    expect(page.locator(".lesson:not([hidden]) .state")).to_have_text("marked stale")


def test_a_change_of_brackets_alone_is_no_diff():
    assert report_page._diff({"lines": "3", "was": "{", "now": None}) == []
    assert report_page._diff({"lines": "3", "was": "{", "now": "{a"})[-1] == ("ins", "{a")
