"""Trials that the hook watches."""

import json

import pytest
from hook_support import SYMPTOM, Conversation, before, claude, configure, failure, tenant_lesson

CHECK = "pytest -q 'tests/test jobs.py'"


@pytest.fixture
def lab(project):
    configure()
    tenant_lesson(project)
    check = json.dumps(["pytest", "-q", "tests/test jobs.py"])
    project.write(".compound.toml", f"[checks]\ntenant = {check}\n[promote]\nactive_at = 2\n")
    project.commit()
    return project


def trial(project, broken="broken", fixed="fine", command=CHECK, error=SYMPTOM, then=None):
    """The check also writes a log, as real ones do."""
    chat = Conversation(project)
    runs = [(broken, failure(error, command)), (fixed, then or claude(command, "3 passed"))]
    for code, event in runs:
        project.write("app.txt", code)
        chat.send(before(command))
        project.write("run.log", f"{chat.id} {event}")
        chat.send(event)
    return chat


def standing(project):
    (row,) = project.ok("promote")["lessons"]
    return row["successes"], row["regressions"]


def test_receipts_wait_for_apply_and_earn_the_skill(lab):
    trial(lab, "one")
    trial(lab, "two", command=f"cd {lab.root.as_posix()} && {CHECK} 2>&1")
    (row,) = lab.ok("promote")["lessons"]
    assert (row["stage"], row["helped"], row["unwrittenReceipts"]) == ("active", 2, 2)
    assert lab.git("status", "--porcelain", "docs") == ""

    applied = lab.ok("promote", "--apply")
    assert (applied["written"], applied["removed"]) == (
        [".agents/skills/lesson-tenant/SKILL.md"],
        [],
    )
    receipts = [json.loads(lab.read(path)) for path in applied["receipts"]]
    assert [(one["watchedBy"], one["trial"]) for one in receipts] == [("hook", "success")] * 2
    assert (lab.ok("promote", "--apply")["receipts"], standing(lab)) == ([], (2, 0))


def test_a_failing_state_counts_once_and_a_failed_fix_starts_the_count_again(lab):
    trial(lab)
    trial(lab)
    assert standing(lab) == (1, 0)
    trial(lab, "other", then=failure(SYMPTOM, CHECK))
    assert standing(lab) == (0, 1)


@pytest.mark.parametrize(
    "how",
    [
        {"fixed": "broken"},
        {"command": "pytest -q"},
        {"command": f"{CHECK} | tail"},
        {"command": f"{CHECK}; code=$?"},
        {"command": f"{CHECK}; cd -"},
        {"command": f"! {CHECK}"},
        {"command": f"cd src && {CHECK}"},
        {"error": "OSError: the disk quota is exceeded"},
        {"then": failure("", CHECK) | {"error": "Exit code 127\npytest: command not found"}},
    ],
)
def test_what_is_no_trial(lab, how):
    trial(lab, **how)
    assert standing(lab) == (0, 0)


def test_a_rerun_before_any_change_leaves_the_trial_open(lab):
    chat = trial(lab, fixed="broken", then=failure(SYMPTOM, CHECK))
    lab.write("app.txt", "fine")
    chat.send(claude(CHECK, "3 passed"))
    assert standing(lab) == (1, 0)
