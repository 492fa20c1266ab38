"""Which of a record's lines are taken for its advice."""

import pytest
from hook_support import write_record

LONG = "Each tenant has a database of its own. " * 12


def fix(project, text):
    write_record(project, "tenant", "Jobs", f"## Fix\n\n{text}")
    return project.ok("inspect", "tenant")["fix"]


@pytest.mark.parametrize(
    "text",
    [
        "**Before:**\n\n```sh\npg_dump app\n```\n\n**After:**\n\n```sh\npg_restore app\n```",
        f"```sh\n# Before: take a backup\npg_dump app\n```\n\n```sh\ndropdb app\n```\n\n{LONG}End.",
        f"```js\nbefore(() => open())\n```\n\n```js\nafter(() => end())\n```\n\n{LONG}End.",
        f"```sh\nbroken-link-checker site\n```\n\n```sh\nmake deploy\n```\n\n{LONG}End.",
        "Resolved: pin numpy below 2\n\nDo not reinstall pandas.",
        "Commit: always, before closing\nThen close it.",
        "Status: must be active before the call.\n\nThen call it.",
        "`priority: high`\n\nPut that in the queue's settings.",
        "Use this glob:\n\n    **",
    ],
)
def test_no_step_is_taken_for_a_wrong_way_or_a_date(project, text):
    assert fix(project, text) == text


def test_an_opening_of_dates_and_statuses_is_left_out(project):
    opening = "- **Resolved**: 2026-01-02\n- **Commit**: ab12cd3\n- **Status**: done\n\n"
    assert fix(project, f"{opening}Pin numpy.\n\n---") == "Pin numpy."
