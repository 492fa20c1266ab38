"""From a fix to the next conversation's card, in real DSH."""

import re
import time

import pytest
from conversations import BROKEN, CAUSE, learned, waiting
from dsh_driver import bash, call, say, text_of

CHECK = "python -B -m pytest -q -p no:cacheprovider"
EDIT = [
    call("read", file_path="calc.py"),
    call("edit", file_path="calc.py", old_string="a - b", new_string="a + b"),
]


@pytest.fixture(autouse=True)
def failing_test(project):
    project.write("calc.py", BROKEN)
    project.write(
        "test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"
    )
    project.commit()


def test_a_fix_is_extracted_approved_and_recalled(project, dsh):
    project.ok("setup", "dsh")
    dsh.be_patient()
    assert dsh.run("Hello", [bash(CHECK), *EDIT, bash(CHECK), say("Fixed.")]).cards == []
    assert waiting(project) == []

    dsh.run("Thanks", [say("Done.")])  # DSH still runs, so its log is live.
    (candidate,) = learned(project, "--latest")
    project.write("calc.py", project.read("calc.py") + "\nUNRELATED = 1\n")
    record = project.ok("inbox", "approve", candidate["id"], "--input", "-", stdin=CAUSE)

    project.write("calc.py", BROKEN)
    turn = dsh.run("Hello", [bash(CHECK), say("Seen.")], "second")
    (card,) = turn.cards
    assert record["id"] in card and "`return a - b` became `return a + b`" in card
    assert "stale: calc.py changed" in card and card in text_of(turn.requests[1])
    dsh.stop()
    assert learned(project, "--all") == []


def test_the_setting_extracts_at_the_end_of_a_turn(project, dsh, home):
    project.ok("setup", "dsh")
    project.write(home / "compound/config.toml", "[hook]\nextract = true\n")
    dsh.be_patient()
    dsh.run("Hello", [bash(CHECK), *EDIT, bash(CHECK), say("Fixed.")])
    give_up = time.monotonic() + 60
    while not waiting(project) and time.monotonic() < give_up:
        time.sleep(0.1)
    assert [one["title"] for one in waiting(project)] == ["test_add fails: assert -1 == 5"]
    assert not (project.root / "docs").exists()


def test_checks_that_became_background_jobs(project, dsh):
    def poll(**options):
        def reply(request):
            job = re.findall(r"background job ([\w-]+)", text_of(request["messages"]))[-1]
            return call("job_output", job_id=job, **options)

        return reply

    failing = [bash(f"sleep 1; {CHECK}", timeoutMs=100), poll(), poll(wait=True)]
    passing = [bash(CHECK, run_in_background=True), poll(wait=True)]
    dsh.run("Hello", [*failing, *EDIT, *passing, say("Fixed.")])
    dsh.stop()
    (found,) = learned(project)
    assert found["symptoms"][0] == "assert -1 == 5"
    assert found["verification"]["result"].startswith("1 passed")
