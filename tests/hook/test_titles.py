"""The agent is shown which lessons exist, and chooses."""

import json
import re

import pytest
from hook_support import (
    SYMPTOM,
    TOPICS,
    Conversation,
    claude,
    configure,
    failure,
    ids,
    prompt,
    read,
    start,
    tenant_lesson,
    tool,
    topic_lessons,
    write_record,
)

TITLE = "Background jobs lose their tenant"
LOOSE = "A queued job crashes now and then; add a dashboard and an alert for the billing team"
EDIT = tool("Edit", {"file_path": "other.py"})


@pytest.fixture
def chat(project):
    configure(catalogue_bytes=8000)
    tenant_lesson(project)
    return Conversation(project)


def listed(text):
    return re.findall(r"(?m)^- (.*)$", text)


def many(project, count):
    for n in range(count):
        title = f"Nightly job w{n}a stalls on table w{n}b while w{n}c holds its lock"
        write_record(project, f"job-{n}", title, created=f"2026-01-{1 + n % 28:02}")


def test_core_records_come_first_and_then_the_titles_in_force(chat):
    write_record(chat.project, "rule", "Deploy only on weekdays", core=True)
    write_record(chat.project, "old", "Thumbnails come out rotated", retired="2020-01-01")
    cards, _, titles = chat.send(start()).partition("</compound-lessons>")
    assert ids(cards) == ["rule"] and listed(titles) == [TITLE]
    assert Conversation(chat.project).send(start()).endswith(titles)
    assert chat.cards(failure(SYMPTOM)) == ["tenant"]


def test_a_stale_lesson_is_marked_and_still_opens(chat):
    write_record(chat.project, "more", f"{TITLE} on Windows", f"{TITLE}. " * 5, status="stale")
    assert listed(chat.send(start())) == [TITLE, f"{TITLE} on Windows [stale]"]
    (chat.project.root / "src/jobs.py").unlink()
    titles = listed(Conversation(chat.project).send(start()))
    assert titles[0] == f"{TITLE} [stale]"
    assert [chat.project.found(title)[0] for title in titles] == ["tenant", "more"]


def test_a_title_that_tells_nothing_gets_words_of_the_problem(chat):
    text = "# Phase 4 fixes\n\n## Problem\n\nUploads stall behind the proxy. It took a day.\n"
    chat.project.write("docs/solutions/four.md", text)
    title = "Phase 4 fixes: Uploads stall behind the proxy"
    assert title in listed(chat.send(start()))
    assert chat.project.found(title)[0] == chat.project.found("Phase 4 fixes")[0] == "four"


def test_titles_that_differ_in_a_sign_open_their_own_lessons(chat):
    titles = ["Use < in loops", "Use <= in loops", "--force breaks the lock"]
    body = "## Problem\n\nRun `git clean -fdx" + " --exclude=secrets" * 5 + "` once."
    for n, title in enumerate(titles):
        write_record(chat.project, f"n{n}", title, body)
    text = chat.send(start())
    assert "recall --brief --query 'TITLE'" in text and set(titles) < set(listed(text))
    for n, title in enumerate(titles):
        assert chat.project.ok("recall", "--query", title)["results"][0]["id"] == f"n{n}"


def test_it_comes_again_only_where_the_context_lacks_it(chat):
    assert TITLE in chat.send(start())
    assert chat.send(start("resume")) == ""
    assert TITLE in chat.send(start("compact"))
    assert TITLE in chat.send({"hook_event_name": "SubagentStart", "agent_id": "a1"})
    assert chat.send({"hook_event_name": "PreCompact"}) == ""
    assert TITLE in chat.send(prompt("go on")) and chat.send(prompt("go on")) == ""


@pytest.mark.parametrize("gate", ["max_cards", "max_bytes", "max_per_turn"])
def test_a_setting_that_silences_the_hook_holds_for_titles(chat, gate):
    configure(catalogue_bytes=8000, **{gate: 0})
    assert not chat.send(start())


def test_gemini_gets_it_with_the_first_prompt(chat):
    gemini = {"host": "gemini"}
    asked = {"hook_event_name": "BeforeAgent", "prompt": "hello"}
    for source in ("startup", "resume"):
        assert chat.send(start(source) | gemini) == ""
        assert TITLE in chat.send(asked) and chat.send(asked) == ""


def test_past_the_budget_the_likeliest_come_first(chat):
    many(chat.project, 40)
    write_record(chat.project, "used", "Kafka consumers rebalance", symptoms=[TOPICS["kafka"]])
    write_record(chat.project, "locks", "Migrations hold locks", paths=["db/**"])
    assert chat.cards(failure(TOPICS["kafka"])) == ["used"]
    chat.project.commit()
    chat.project.git("switch", "-qc", "topic")
    chat.project.write("db/7.sql", "select 1;\n")
    chat.project.commit()
    chat.project.write(".compound.toml", "[hook]\ncatalogue_bytes = 900\n")
    text = Conversation(chat.project).send(start())
    assert listed(text)[:3] == ["Migrations hold locks", "Kafka consumers rebalance", TITLE]
    assert f"{43 - len(listed(text))} more lessons" in text and "list --titles" in text
    assert len(chat.project.ok("list", "--titles")["titles"]) == 43
    assert 800 < len(text.encode()) <= 900


def test_the_whole_start_stays_within_the_hosts_cap(chat):
    many(chat.project, 200)
    write_record(
        chat.project, "rule", "Deploy only on weekdays", "Never on Friday. " * 50, core=True
    )
    configure(catalogue_bytes=30_000)
    assert 9400 < len(chat.send(start()).encode()) <= 9500
    assert len(listed(Conversation(chat.project).send(start() | {"host": "dsh"}))) == 202


def test_what_the_host_loads_by_itself_is_left_out(chat):
    chat.project.write(".compound.toml", 'documents = ["NOTES.md"]\n')
    chat.project.write("NOTES.md", "# Thumbnails come out rotated\n\nTurn them.\n")
    chat.project.write("CLAUDE.md", "See @NOTES.md.\n")
    assert listed(chat.send(start())) == [TITLE]
    assert len(listed(Conversation(chat.project).send(start() | {"host": "dsh"}))) == 2


def test_a_lead_is_a_title_that_has_not_been_shown(chat):
    assert TITLE in chat.send(start()) and chat.send(prompt(LOOSE)) == ""
    configure(catalogue_bytes=0)
    other = Conversation(chat.project)
    assert other.send(start()) == ""
    text = other.send(prompt(LOOSE))
    assert listed(text) == [TITLE] and ids(text) == [] and other.last["reason"] == "led"
    assert other.send(prompt(LOOSE)) == ""
    assert other.cards(failure(SYMPTOM)) == ["tenant"]


@pytest.mark.parametrize(
    ("between", "is_told"),
    [
        ([], True),
        ([read("src/none.py"), claude("ls", "a")], True),
        ([EDIT], False),
        ([claude("sed -i s/a/b/ other.py", "")], False),
        ([claude("git checkout other", "")], False),
        ([claude("python -c \"open('a.py', 'w').write('b')\"", "")], False),
        ([claude("git status", "")], True),
        ([claude("ls", "a")] * 10, False),
    ],
)
def test_going_in_circles_is_told_once(chat, between, is_told):
    def fail(seconds):
        return "3 times" in chat.send(failure(f"error: device w is not ready after {seconds}s"))

    assert not fail(1) and not fail(2)
    for event in between:
        chat.send(event)
    assert fail(3) == is_told
    assert not (is_told and any(map(fail, (4, 5, 6))))


def test_fewer_failures_each_time_are_no_circle(chat):
    assert not any(chat.send(failure(f"{left} failed in 1.5s")) for left in (5, 4, 3))
    said = [chat.send(failure(f"2 failed, pid {n}00, took {n} ms")) for n in (5, 4, 3)]
    assert "3 times" in said[-1]


def test_the_user_is_shown_each_card_and_no_title(chat):
    def shown(event):
        return json.loads(chat.project.run("hook", stdin=chat.payload(event)).out).get(
            "systemMessage"
        )

    topic_lessons(chat.project)
    assert shown(start()) is None
    assert shown(failure(SYMPTOM)) == f"compound: {TITLE}"


def test_an_agent_that_has_left_the_project_folder_keeps_its_lessons(chat, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(chat.project.root))
    assert chat.cards(read(chat.project.root / "src/jobs.py") | {"cwd": str(tmp_path)}) == [
        "tenant"
    ]
