"""A lesson is found, or a warning says why it is not."""

import json

import pytest
from support import posix_only

from compound.base import limits
from compound.records.record import Record

LESSON = "## Problem\n\nUploads stall behind the proxy.\n\n## Solution\n\nTurn buffering off.\n"


def in_force(text):
    return Record("a", "a.md", text.encode()).in_force("2026-03-02")


def warnings(project):
    return " ".join(project.ok("recall", "uploads stall")["warnings"])


@pytest.mark.parametrize(
    "status",
    [
        "Replaced the driver; resolved in 2.4.",
        "Replaced `psycopg2` with `psycopg`.",
        "Replaced with a file in 2.4",
        "Replaced .NET 6 with 8",
        "Replaced --force with a lease",
        "Retired the old cron job.",
        "**Deprecated** calls are all gone",
        "Rejected uploads are now retried",
        "Archived and purged the old logs",
        "已废弃旧驱动，问题已解决",
    ],
)
def test_a_status_that_tells_of_the_fix_retires_nothing(status):
    assert in_force(f"{LESSON}\n## Status\n\n{status}\n")
    assert in_force(f"---\nstatus: {json.dumps(status, ensure_ascii=False)}\n---\n{LESSON}")


@pytest.mark.parametrize(
    "status",
    [
        "Replaced",
        "Replaced by ADR 9",
        "**Deprecated** in favour of events",
        "Deprecated since 2.4",
        "Superseded 2026-03-02",
        "Rejected: too slow",
        "Obsolete (see ADR 9)",
        "Retired and replaced by ADR 9",
        "superseded-by adr-9",
        "已废弃，见 ADR 9",
        "已被 ADR 9 取代",
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        "## Status\n\n{}",
        "| Date | Status |\n|---|---|\n| 2026-03-02 | {} |",
        "| Field | Value |\n|---|---|\n| **Status** | {} |\n| Owner | Ana |",
        "| Status | {} |\n|---|---|\n| Owner | Ana |",
    ],
)
def test_a_status_that_withdraws_the_record(layout, status):
    assert not in_force(f"# Proxy\n\n{layout.format(status)}\n\n{LESSON}")
    assert in_force(f"# Proxy\n\n{layout.format('Accepted')}\n\n{LESSON}")


@pytest.mark.parametrize(
    "text",
    [
        f"# Proxy\n\n| Status | Means |\n|---|---|\n| Rejected | No |\n| Sent | Yes |\n\n{LESSON}",
        f"# Proxy\n\n| Status | Superseded by |\n|---|---|\n| Accepted | |\n\n{LESSON}",
        f"# Proxy\n\n{LESSON}\n| Status | Job |\n|---|---|\n| Rejected | 7 |\n",
        f"# Uploads fail (rejected by the proxy)\n\n{LESSON}",
    ],
)
def test_another_things_status_retires_nothing(text):
    assert in_force(text)


@pytest.mark.parametrize(
    "words", ["PR #412 broke invoices", "#412 broke invoices", "!bang invoices"]
)
def test_text_that_yaml_would_drop_is_read(project, words):
    file = "docs/solutions/a.md"
    project.write(file, f"---\ntitle: {words}\nsymptoms:\n  - Job #7 hangs\n---\n\nTake a lock.\n")
    assert project.found("invoices") == ["a"]
    assert project.inspect("a")["title"] == words
    changes = json.dumps({"title": "Mail is late", "symptoms": ["E42"]})
    project.ok("update", "a", "--add", "--input", "-", stdin=changes)
    record = Record("a", file, project.read(file).encode())
    assert (record.title, record.symptoms) == ("Mail is late", ["Job #7 hangs", "E42"])


@pytest.mark.parametrize(
    ("file", "settings", "told"),
    [
        (".compound.toml", 'root = "kb/soltuions"', "no folder kb/soltuions"),
        (".compound.toml", 'root = "kb/solutions/a.md"', "Check `root`"),
        (".compound-engineering/config.yaml", "docs_root: bk", "Check `docs_root`"),
        (".compound.toml", 'documents = ["kb/soltuions"]', "matches no Markdown file"),
        (".compound.toml", 'documents = ["bk/**/*.md"]', "matches no Markdown file"),
        (".compound.toml", '[checks]\ndocuments = ["kb"]', "below [checks]"),
    ],
)
def test_a_mistyped_place_is_told(project, file, settings, told):
    project.write("kb/solutions/a.md", LESSON)
    project.write(file, settings)
    assert told in warnings(project)
    assert told in " ".join(project.ok("list")["warnings"])


def test_records_left_behind_by_another_root_are_told(project):
    project.write("docs/solutions/a.md", LESSON)
    project.write(".compound.toml", 'root = "docs/soltuions"')
    project.capture()
    assert "docs/solutions are not searched" in warnings(project)


@posix_only
def test_a_linked_folder_is_read_or_called_a_link(project, tmp_path):
    project.write("kb/a.md", LESSON)
    (project.root / "inside").symlink_to("kb")
    (project.root / "outside").symlink_to(tmp_path)
    project.write(".compound.toml", 'documents = ["inside/*.md", "outside"]')
    assert project.found("uploads stall") == ["kb/a.md"]
    assert warnings(project) == "`documents`: outside is skipped: it links outside the workspace."


@pytest.mark.parametrize(
    "entry", ["## Job {0} stalls\nRun w{0}.\n", "* Job {0} stalls.\n  Run w{0}.\n"]
)
def test_lessons_past_the_limit_are_told_and_the_others_stay_apart(project, monkeypatch, entry):
    monkeypatch.setattr(limits, "FILE_LESSONS", 10)
    project.write(
        "docs/solutions/lessons.md", "# Lessons\n" + "".join(map(entry.format, range(15)))
    )
    assert len(project.ok("list")["records"]) == 10
    assert "lessons.md, line 22: the lessons from here on are not searched" in warnings(project)
