"""What hosts leave out of a command's event, or put in another form."""

import json

import pytest
from hook_support import claude, codex, failure, prompt, tool

from compound.hosts import events


@pytest.mark.parametrize(
    ("code", "output", "trigger"),
    [(3, "no luck", "failure"), (0, "Error: on purpose", "output"), (1, "x" * 400_000, "failure")],
    ids=["quiet failure", "loud success", "long entry"],
)
def test_codexs_exit_code_comes_from_its_log(project, code, output, trigger):
    def entry(call, code):
        item = {"type": "CommandExecution", "id": call, "exit_code": code, "stdout": output}
        return json.dumps({"type": "event_msg", "payload": {"item": item}}) + "\n"

    log = project.write("log.jsonl", entry("call_1", code) + entry("call_10", 1 - min(code, 1)))
    assert events.read(codex("make", output) | {"transcript_path": str(log)}).trigger == trigger


def test_claude_codes_timeout_and_saved_output(project):
    late = tool("Bash", {"command": "make"}, {"stdout": "waiting", "timedOutAfterMs": 9})
    assert events.read(late).trigger == "failure"
    saved = project.write("out.txt", "start\nthe end\n")
    long = tool("Bash", {"command": "make"}, {"stdout": "st", "persistedOutputPath": str(saved)})
    assert "the end" in events.read(long).text


@pytest.mark.parametrize(("path", "text"), [("tasks/b1.output", "boom"), ("notes.txt", None)])
def test_a_background_failure_is_read_from_the_tasks_own_file(project, path, text):
    file = project.write(path, "boom")
    notice = f"<output-file>{file}</output-file><status>failed</status>Background command"
    event = events.read(prompt(f"<task-notification>{notice}</task-notification>"))
    if text:
        assert (event.trigger, event.text) == ("failure", text)
    else:
        assert event.skip == "host-notice"


@pytest.mark.parametrize(
    ("command", "cwd"),
    [("cd sub && cat a.py", "sub"), ("cd sub && cat a.py", "."), ("cat sub/a.py; cd sub", "sub")],
)
def test_cwd_may_be_where_the_command_ended(project, command, cwd):
    file = project.write("sub/a.py", "a\n")
    event = events.read(claude(command, "a") | {"cwd": str(project.root / cwd)})
    assert event.files == (file.as_posix(),)


def test_of_a_failed_search_only_its_own_complaint_counts():
    output = "logs/a:3:KeyError: 'x'\ngrep: gone: No such file or directory"
    assert events.read(failure(output, "grep -rn Key logs gone")).text == output.split("\n")[1]


def test_git_bashs_paths_on_windows(monkeypatch):
    monkeypatch.setattr(events, "WINDOWS", True)
    monkeypatch.setattr("os.path.isfile", {"C:/a b/x.py"}.__contains__)
    for command in ('cat "/c/a b/x.py"', "cd '/c/a b' && cat x.py", "cat '/cygdrive/c/a b/x.py'"):
        assert events.read(claude(command, "")).files == ("C:/a b/x.py",)
    assert events.native("/code/x.py") == "/code/x.py"
