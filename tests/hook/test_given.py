"""What brings a lesson back to a conversation that has had it, and what keeps one away."""

import json

import pytest
from hook_support import (
    LESSON,
    SYMPTOM,
    Conversation,
    claude,
    configure,
    failure,
    ids,
    prompt,
    read,
    start,
    tenant_lesson,
    write_record,
)


@pytest.fixture
def chat(project):
    configure()
    tenant_lesson(project)
    return Conversation(project)


def test_its_own_error_brings_it_back_once(chat):
    assert "why: cites src/jobs.py" in chat.send(read("src/jobs.py"))
    assert "why: its error appeared" in chat.send(claude("make; true", SYMPTOM))
    assert chat.why_silent(failure(SYMPTOM)) == "already-given"


def test_passing_output_is_not_logged(chat):
    assert chat.cards(claude("make", f"{SYMPTOM} for hunter2")) == ["tenant"]
    assert chat.last["text"] == "keyerror tenant_id"


def test_files_do_not_use_up_the_failures_budget(chat):
    names = ("heron", "walrus", "egret", "otter")
    for name in names:
        write_record(chat.project, name, name, files=[f"{name}.py"])
    assert [bool(chat.send(read(f"{name}.py"))) for name in names] == [True, True, True, False]
    assert chat.cards(failure(SYMPTOM)) == ["tenant"]


def test_a_corrected_lesson_comes_again_but_not_a_retagged_one(chat):
    def given(fix, **front):
        write_record(chat.project, "big", "Uploads stall", fix, files=["up.py"], **front)
        return fix in chat.send(read("up.py"))

    assert given("Wait longer.") and not given("Wait longer.", tags=["proxy"])
    assert given("Disable buffering.") and not given("Disable buffering.")


def claude_entry(name, parent, kind="user", content="Go on"):
    return {"type": kind, "uuid": name, "parentUuid": parent, "message": {"content": content}}


def codex_entry(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


RESULT = [{"type": "tool_result", "tool_use_id": "call"}]
STARTED = codex_entry("task_started")


@pytest.mark.parametrize(
    ("later", "comes_again"),
    [
        ([claude_entry("b", "card", "assistant"), claude_entry("c", "b")], False),
        ([claude_entry("b", "earlier", content=RESULT), claude_entry("c", "b")], False),
        ([claude_entry("b", "card", "assistant"), claude_entry("c", "earlier")], True),
        ([claude_entry("c", None)], True),
        ([STARTED, codex_entry("thread_rolled_back", num_turns=1)], False),
        ([STARTED, codex_entry("thread_rolled_back", num_turns=2)], True),
    ],
)
def test_a_rewind_past_the_card_brings_it_back(chat, tmp_path, later, comes_again):
    def write(*entries):
        with log.open("a") as file:
            file.writelines(json.dumps(entry) + "\n" for entry in entries)

    log = tmp_path / "log.jsonl"
    asked = prompt(SYMPTOM) | {"transcript_path": str(log)}
    write(claude_entry("earlier", None))
    write(claude_entry("card", "earlier", "attachment", chat.send(asked)), *later)
    assert (LESSON in chat.send(asked)) is comes_again
    assert chat.why_silent(asked) == "already-given"


def test_core_records_that_do_not_fit_are_counted(chat):
    for number in range(25):
        write_record(chat.project, f"rule-{number}", f"Rule {number}", core=True)
    text = chat.send(start())
    assert f"left out for lack of room ({25 - len(ids(text))})" in text
    assert len(text.encode()) <= 1200
    configure(max_bytes=9000)
    text = Conversation(chat.project).send(start())
    assert len(ids(text)) == 25 and "left out" not in text


def test_the_environment_silences_it(chat, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("COMPOUND_HOOK", "off")
        assert chat.send(failure(SYMPTOM)) == ""
    assert chat.cards(failure(SYMPTOM)) == ["tenant"]


def test_a_card_says_that_its_record_is_stale_or_replaces_another(chat):
    write_record(chat.project, "old", "Old", files=["up.py"], superseded_by="new")
    write_record(chat.project, "new", "New", status="Stale")
    assert "id: new | project: project | status: stale | replaces old |" in chat.send(read("up.py"))


def test_only_what_the_user_typed_is_the_question(chat):
    added = f"<system-reminder>{SYMPTOM}</system-reminder>"
    assert chat.why_silent(prompt(added)) == "host-notice"
    assert chat.why_silent(prompt(f"{added}\nmake the logo bigger")) == "no-match"
    assert "why: matches the prompt" in chat.send(
        prompt(f"<ide_selection>a</ide_selection>{SYMPTOM}")
    )


def test_words_about_the_work_itself_bring_no_card(chat):
    title = "Review the draft PR before a merge queue batches it with rebased branches"
    write_record(chat.project, "queue", title, "Review each draft PR.")
    assert chat.project.ok("recall", "review the draft PR")["results"][0]["match"] == "strong"
    assert chat.cards(prompt("review the draft PR")) == []
    assert chat.last["records"][0]["reason"] == "small-talk"


def test_a_failure_with_a_lessons_words_but_another_error(chat):
    symptom = "no such file or directory: scripts/dispatch-prompt.sh"
    write_record(chat.project, "gone", "dispatch-prompt.sh is elsewhere", symptoms=[symptom])
    assert chat.why_silent(failure("dispatch-prompt.sh: bad handle")) == "other-error"
    assert chat.cards(failure(f"zsh:1: {symptom}")) == ["gone"]


def test_a_shells_refusal_gets_its_card_though_the_command_passes(chat):
    refusal = "(eval):1: no matches found: notes/*.md"
    write_record(chat.project, "glob", "Quote a glob", symptoms=[refusal])
    assert chat.cards(claude("ls notes/*.md | head", refusal)) == ["glob"]
