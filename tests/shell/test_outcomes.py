import pytest
from conversations import Conversation, learned
from hook_support import claude, codex

from compound.hosts import events
from compound.shell import commands


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Segmentation fault", True),
        ("# pass 0\n# fail 2", True),
        ("5 passed\nValueError: the port is taken", True),
        ("ValueError: logged on purpose\n5 passed in 0.1s", False),
        ("error: the port is taken\n    Finished dev", True),
        ("Compiled 12 files", False),
    ],
)
def test_the_hook_and_extract_agree_when_a_pipe_hides_the_exit_code(project, output, failed):
    command = "pytest 2>&1 | tail"
    assert (events.read(codex(command, output)).trigger == "failure") == failed
    log = Conversation(project.root).run(command, output).edit().run(command)
    assert bool(learned(project, log)) == failed


@pytest.mark.parametrize(
    "line",
    [
        "CI=1 timeout 60 /usr/bin/python3.11 -B -m pytest -q",
        "sudo -u ci env A=b nice -n 5 pytest -q 2>&1",
        "cd web && uv run --with httpx pytest -q | tail",
        "time (pytest -q)",
        r"C:\venv\Scripts\pytest.exe -q > out.txt",
    ],
)
def test_launchers_are_seen_through(line):
    assert [step.words for step in commands.steps(line, "/")] == [("pytest", "-q")]


def test_a_pipeline_that_ends_in_a_program_has_that_programs_exit_code():
    assert events.read(claude("cat a | python -m json.tool", '"Error: x"')).trigger == "output"


def test_a_server_started_in_the_background_can_fail():
    assert events.read(codex("npm start &", "Error: listen EADDRINUSE")).trigger == "failure"
