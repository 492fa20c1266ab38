"""Finding logs, and reading them whatever state they are in."""

import json
import os
import subprocess

import pytest
import zstandard
from conversations import ERROR, TRANSCRIPT, Conversation, frames, learned, plain, sample, waiting
from support import COMPOUND, Project

from compound.base import limits
from compound.learn.extract import extract

TITLE = "test_add fails: assert -1 == 5"
FORMS = {
    "plain": lambda data: data,
    "one frame": zstandard.compress,
    "BOM and CRLF": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "live": lambda data: data + b'{"type": "tool/ca',
    "live and compressed": lambda data: frames(data) + zstandard.compress(data[:99])[:50],
}


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_log(project, form, version):
    log = project.write("log", FORMS[form](plain(sample("fixed", version))))
    result = project.ok("extract", log)
    assert ([one["title"] for one in result["candidates"]], result["warnings"]) == ([TITLE], [])


def test_damage_costs_nothing_that_came_before_it(project):
    log = Conversation(project.root).recover().save()
    log.write_bytes(log.read_bytes() + bytes(4096))
    result = project.ok("extract", log)
    assert len(result["candidates"]) == 1
    assert "is damaged after line 8" in result["warnings"][0]


def test_bad_and_huge_lines_are_skipped_by_number(project):
    first, rest = plain(sample("fixed")).split(b"\n", 1)
    huge = b'"' + b"x" * limits.LOG_LINE_BYTES + b'"'
    result = project.ok("extract", project.write("log", b"\n".join([first, b"{", huge, rest])))
    assert len(result["candidates"]) == 1
    assert [warning.partition(", ")[2] for warning in result["warnings"]] == [
        "line 2 is skipped: it is not a JSON object in UTF-8.",
        "line 3 is skipped: it is over the limit of 8 MiB.",
    ]


def test_a_huge_output_and_a_huge_edit_still_count(project):
    talk = Conversation(project.root).fail(output="noise\n" * 200_000 + ERROR)
    (found,) = learned(project, talk.call("write", file_path="a.py", content="x" * 500_000).run())
    assert (found["symptoms"], found["resolution"]) == ([ERROR], "- Changed `a.py`")


@pytest.mark.parametrize(("limit", "filler"), [("LOG_BYTES", b"x"), ("LOG_LINES", b"\n")])
def test_decompression_is_bounded(project, monkeypatch, limit, filler):
    monkeypatch.setattr(limits, limit, 100_000)
    log = project.write("log", sample("fixed").read_bytes() + zstandard.compress(filler * 200_000))
    assert project.error("extract", log)["error"] == "TOO_LARGE"


@pytest.mark.parametrize("version", [0, 5, "4.1"])
def test_an_unknown_version(project, version):
    odd = Conversation(project.root, "odd", version=version).recover().save()
    good = Conversation(project.root).recover().save()
    error = project.error("extract", good, odd)
    assert error["error"] == "UNSUPPORTED_VERSION" and waiting(project) == []
    assert f"version {version}, and this compound reads versions 3 and 4" in error["message"]
    result = project.ok("extract", "--all")
    assert (len(result["candidates"]), result["warnings"]) == (1, [error["message"]])


def test_what_is_not_a_log(project):
    assert project.error("extract", "absent.jsonl")["error"] == "ENOENT"
    assert (
        "holds no log of DSH"
        in project.error("extract", project.write("a.jsonl", "{}\n"))["message"]
    )
    wide = project.write("wide.jsonl", TRANSCRIPT.read_text("utf-8").encode("utf-16"))
    assert "UTF-8" in project.error("extract", wide)["message"]
    assert project.error("extract", "--all", "--latest")["error"] == "INVALID_INPUT"
    assert (
        "No DSH, Claude Code, Codex, Gemini CLI, OpenCode or Copilot CLI conversation"
        in project.ok("extract")["warnings"][0]
    )
    assert not (project.root / ".git/compound").exists()


def test_a_stray_file_among_logs_is_a_warning(project):
    result = project.ok("extract", project.write("a.jsonl", "{\n}\n"), sample("fixed"))
    assert [one["title"] for one in result["candidates"]] == [TITLE]
    assert "a.jsonl holds no log" in result["warnings"][0]


def test_latest_and_all_take_only_this_workspaces_logs(project):
    project.write("src/a.py", "")
    nested = Project(project.root / "vendor").init()
    folders = {
        "old": project.root,
        "new": project.root / "src",
        "sibling": f"{project.root}-two",
        "parent": project.root.parent,
        "nested": nested.root,
    }
    for age, (name, folder) in enumerate(folders.items()):
        log = Conversation(folder, name).recover(f"OSError: {name}").save()
        os.utime(log, (age, age))
    for flag, name in (("--latest", "new"), ("--all", "old")):
        (found,) = project.ok("extract", flag)["candidates"]
        assert found["title"].endswith(f"OSError: {name}")


def test_a_subagent_belongs_to_its_conversation_and_is_not_the_user(project):
    child = Conversation(project.root, "child", origin="subagent", parentSession="one")
    child.recover().prompt("Never use pip.").save()
    Conversation(project.root).say("Done.").save()
    result = project.ok("extract", "--latest")
    assert (result["logs"], [one["kind"] for one in result["candidates"]]) == (2, ["solution"])


def test_compactions_copies_are_not_met_again(project):
    talk = Conversation(project.root).recover()
    talk.entries += [entry | {"surfaceOp": {"op": "replace"}} for entry in talk.entries[1:]]
    assert [one["count"] for one in learned(project, talk)] == [1]


def test_a_log_from_windows(project):
    talk = Conversation("C:\\Users\\ada\\shop")
    output = "OSError: C:\\Users\\ada\\shop\\src\\calc.py is locked\r\n[exit code: 1]"
    talk.call("pwsh", output, command="py -m pytest").edit("c:\\Users\\ada\\shop\\src\\calc.py")
    (found,) = learned(project, talk.call("pwsh", "1 passed\r\n", command="py -m pytest"))
    assert found["symptoms"] == ["OSError: src\\calc.py is locked"]
    assert found["files"] == ["src/calc.py"]


def test_a_recorded_claude_code_transcript(project, home):
    log = home / ".claude/projects/-project/session.jsonl"
    log.parent.mkdir(parents=True)
    here = project.root.as_posix().encode()
    log.write_bytes(TRANSCRIPT.read_bytes().replace(b"/tmp/demo-project", here))
    preference, fix = learned(project, "--latest")
    assert (fix["title"], fix["source"]["host"]) == (TITLE, "claude-code")
    assert fix["resolution"].startswith("- In `calc.py`, `return a - b` became `return a + b`\n")
    assert fix["files"] == ["calc.py", "NOTES.md"]
    assert [attempt["error"] for attempt in fix["attempts"]] == ["assert 6 == 5"]
    assert preference["text"] == "不要用 pip，这个项目统一使用 uv。"


def typed(text, **extra):
    return {"type": "user", "message": {"content": text}} | extra


def attached(kind, **fields):
    return {"type": "attachment", "attachment": {"type": kind} | fields}


RULE = "Never force a push."
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how, the user said:\n"


@pytest.mark.parametrize(
    ("entry", "is_the_users"),
    [
        (typed([{"type": "text", "text": f"<ide_selection>x</ide_selection>{RULE}"}]), True),
        (typed([{"type": "tool_result", "is_error": True, "content": REFUSAL + RULE}]), True),
        (attached("queued_command", prompt=RULE, origin={"kind": "human"}), True),
        (attached("queued_command", prompt=RULE, origin={"kind": "peer"}), False),
        (attached("hook_additional_context", content=[RULE]), False),
        (typed(RULE, isMeta=True), False),
        (typed(RULE, isSidechain=True), False),
        (typed(f"<system-reminder>{RULE}</system-reminder>"), False),
        (typed([{"type": "tool_result", "content": RULE}]), False),
    ],
)
def test_whose_words_in_a_transcript_are_the_users(project, entry, is_the_users):
    log = project.write("log", TRANSCRIPT.read_bytes() + json.dumps(entry).encode() + b"\n")
    assert (RULE in [one.get("text") for one in learned(project, log)]) == is_the_users


def test_progress_runs_through_all_the_logs(project):
    logs = [project.write(f"{n}.jsonl", plain(sample("fixed")) * 10) for n in range(8)]
    calls = []
    extract(logs, workspace=project.root, progress=lambda *call: calls.append(call))
    done, total = [call[1] for call in calls], sum(log.stat().st_size for log in logs)
    assert len(done) > 1 and done == sorted(done) and {call[2] for call in calls} == {total}


def test_extractions_at_the_same_moment(project):
    logs = [Conversation(project.root, name).recover().save() for name in "aabc"]
    options = {"cwd": project.root, "stdout": subprocess.PIPE}
    running = [subprocess.Popen([*COMPOUND, "extract", log], **options) for log in logs]
    assert sum(len(json.loads(one.communicate()[0])["candidates"]) for one in running) == 1
    assert [(one["title"], one["count"]) for one in waiting(project)] == [
        (f"pytest fails: {ERROR}", 3)
    ]


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("field", [b'"toolCallId"', b'"callId"'])
def test_either_id_pairs_a_result_with_its_call(project, version, field):
    data = b"".join(
        line.replace(field, b'"gone"') if json.loads(line)["type"] == "tool/result" else line
        for line in plain(sample("fixed", version)).splitlines(keepends=True)
    )
    assert [one["title"] for one in learned(project, project.write("log", data))] == [TITLE]


def bare_transcript(project, error, name="log"):
    """A recovery with no ids, folders or times, whose failure only `is_error` shows."""
    check = ("Bash", {"command": "pytest"})
    edit = ("Edit", {"file_path": "calc.py", "old_string": "a - b", "new_string": "a + b"})
    entries = []
    for (tool, arguments), output in ((check, error), (edit, ""), (check, "1 passed")):
        call = {"type": "tool_use", "id": "1", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": "1", "content": output}
        entries += [
            typed([call], type="assistant"),
            typed([result | {"is_error": output == error}]),
        ]
    return project.write(name, "".join(json.dumps(entry) + "\n" for entry in entries))


def test_bare_transcripts_are_separate_conversations(project):
    (found,) = learned(project, *(bare_transcript(project, ERROR, name) for name in "ab"))
    assert (found["symptoms"], found["files"], found["count"]) == ([ERROR], ["calc.py"], 2)


@pytest.mark.parametrize(
    "error",
    [
        "<tool_use_error>InputValidationError</tool_use_error>",
        "The user doesn't want to proceed with this tool use.",
        "Permission to use Bash with command pytest has been denied.",
        "This command requires approval",
        "Contains simple_expansion",
    ],
)
def test_a_command_that_the_host_refused_did_not_fail(project, error):
    assert learned(project, bare_transcript(project, error)) == []


@pytest.mark.parametrize("value", [{}, [], "ab", 0.5])
def test_a_line_of_too_many_values_is_skipped(project, value):
    talk = Conversation(project.root).add("noise", values=[value] * limits.LOG_LINE_VALUES)
    talk.recover('{"a": [1, 2]},\n' * limits.LOG_LINE_VALUES + ERROR)  # Text is one value.
    result = project.ok("extract", talk.save())
    assert [one["title"] for one in result["candidates"]] == [f"pytest fails: {ERROR}"]
    (warning,) = result["warnings"]
    assert warning.endswith("line 3 is skipped: it is over the limit of 250,000 JSON values.")
