import json
import os

import pytest
from support import OWN, lesson

from compound import api

RECORD, POOL = f"{OWN}/redis-pool.md", "docs/solutions/db/pool.md"
THEIRS = "---\ntitle: Pool runs dry   # ask ops\nmodule: db\n---\n\n## Fix\n\nRelease it.\n"


def update(project, fields, *arguments):
    return project.ok("update", *arguments, "--input", "-", stdin=json.dumps(fields))


def refused(project, fields, *arguments):
    return project.error("update", *arguments, "--input", "-", stdin=json.dumps(fields))


@pytest.mark.parametrize(
    ("fields", "old", "new"),
    [
        ({"resolution": "Drain it."}, lesson()["resolution"], "Drain it."),
        ({"verification": {"result": "13 passed"}}, "12 passed", "13 passed"),
        ({"tags": None}, "tags: [redis]\n", ""),
        ({"tags": ["pool"]}, "[redis]", "[pool]"),
        ({"root_cause": None}, f"## Root cause\n\n{lesson()['rootCause']}\n\n", ""),
    ],
)
def test_only_what_is_given_changes(project, fields, old, new):
    project.capture()
    before = project.read(RECORD)
    assert update(project, fields, "redis-pool")["records"][0]["changed"]
    assert project.read(RECORD) == before.replace(old, new)
    assert not update(project, fields, "redis-pool")["records"][0]["changed"]


def test_cues_are_added_to_another_tools_record(project):
    project.write(POOL, THEIRS)
    for alias in ("连接池耗尽", "no free connections", "连接池耗尽"):
        update(project, {"aliases": [alias]}, "pool", "--add")
    added = "aliases: [连接池耗尽, no free connections]\n"
    assert project.read(POOL) == THEIRS.replace("db\n", f"db\n{added}")
    assert project.found("连接池耗尽") == project.found("no free connections") == ["db/pool"]


@pytest.mark.parametrize(
    "layout",
    [
        "## Fix\n\n{}\n",
        "### Lösung\n{}\n\n### Links\n",
        "- **Cause**: A leak.\n- **Fix**: {}\n- **By**: Ana\n",
    ],
)
def test_another_tools_part_is_changed_where_it_stands(project, layout):
    project.write(POOL, "# Pool\n\n" + layout.format("Release it."))
    update(project, {"resolution": "Close it."}, "pool")
    assert project.read(POOL) == "# Pool\n\n" + layout.format("Close it.")


def test_a_list_is_applied_whole_or_not_at_all(project, monkeypatch):
    project.capture()
    project.write(POOL, THEIRS)
    good = [{"id": name, "tags": ["x"]} for name in ("db/pool", "redis-pool")]
    assert "Draft 3 of 3" in refused(project, [*good, {"id": "nobody", "tags": ["x"]}])["message"]
    replace, renamed = os.replace, []

    def second_fails(source, target):
        renamed.append(target)
        if len(renamed) == 2:
            raise OSError(28, os.strerror(28))
        replace(source, target)

    before = project.read(RECORD)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", second_fails)
        assert refused(project, good)["error"] == "ENOSPC"
    assert (project.read(POOL), project.read(RECORD)) == (THEIRS, before)
    assert len(api.update(good, workspace=project.root)["records"]) == 2
    assert project.inspect("pool")["tags"] == project.inspect()["tags"] == ["x"]


@pytest.mark.parametrize(
    ("fields", "flags", "cause"),
    [
        ({"resolution": None}, [], "no resolution"),
        ({"titel": "x"}, [], "`titel` is not a draft field"),
        ({"id": "other", "tags": []}, [], "not redis-pool"),
        ({"tags": []}, ["--replace", "0" * 64], "has changed"),
        ({"validUntil": "2020-01-01"}, [], "later than"),
        ({"problem": "See redis://a:made-up-pw@db.invalid"}, [], "credential"),
        ([], [], "holds no draft"),
    ],
)
def test_a_bad_update_changes_nothing(project, fields, flags, cause):
    digest = project.capture(validFrom="2026-01-01")["digest"]
    assert cause in refused(project, fields, "redis-pool", *flags)["message"]
    assert project.inspect()["digest"] == digest


def test_a_file_is_cited_without_renewing_the_others(project):
    project.write("a.py", "x = 1\n")
    project.write("b.py", "y = 1\n")
    project.capture(files=["a.py:1"])
    project.write("a.py", "x = 2\n")
    (row,) = update(project, {"files": ["b.py:1"]}, "redis-pool", "--add")["records"]
    assert row["freshness"] == "stale"
    assert [one["path"] for one in project.inspect()["evidenceFiles"]] == ["a.py", "b.py"]


def test_retiring_says_why(project):
    project.capture()
    before = project.read(RECORD)
    project.ok("retire", "redis-pool", "--reason", "The pool was not the cause.")
    assert project.inspect()["metadata"]["retiredReason"] == "The pool was not the cause."
    project.ok("retire", "redis-pool", "--undo")
    assert project.read(RECORD) == before
