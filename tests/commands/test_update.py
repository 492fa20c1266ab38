import json
import os

import pytest
from support import OWN, lesson

from compound import api
from compound.records.record import Record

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


@pytest.mark.parametrize("field", ["problem", "rootCause", "resolution", "whenToUse"])
@pytest.mark.parametrize("restated", [False, True])
def test_add_adds_to_prose_once(project, field, restated):
    project.capture()
    before, old = project.read(RECORD), lesson()[field]
    given = f"{old}\n\nDrain stderr too." if restated else "Drain stderr too."
    for _ in range(2):
        update(project, {field: given}, "redis-pool", "--add")
        assert project.read(RECORD) == before.replace(old, f"{old}\n\nDrain stderr too.")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "- **Fix**: Release it.\n- **By**: Ana\n",
            "- **Fix**: Release it. Retry.\n- **By**: Ana\n",
        ),
        ("## Fix\n\nNever Retry.\n", "## Fix\n\nNever Retry.\n\nRetry.\n"),
        ("## Lesson\r\n\r\nWait.\r\n", "## Lesson\r\n\r\nWait.\r\n\r\nRetry.\r\n"),
        ("## Fix\n\n```\nmake\n```\n", "## Fix\n\n```\nmake\n```\n\nRetry.\n"),
        (
            "## Fix\n\nWait.\n\n### What we tried\n\nSleep.\n",
            "## Fix\n\nWait.\n\nRetry.\n\n### What we tried\n\nSleep.\n",
        ),
        (
            "---\nsolution: Wait.\n---\n\nIt hangs.\n",
            "---\nsolution: Wait.\n---\n\nIt hangs.\n\n## Resolution\n\nWait.\n\nRetry.\n",
        ),
    ],
)
def test_add_extends_another_tools_fix_where_it_stands(project, old, new):
    project.write(POOL, old)
    update(project, {"resolution": "Retry."}, "pool", "--add")
    assert project.read(POOL) == new


def test_add_loses_no_other_words(project):
    project.capture(source="Ana")
    check = {"command": "make soak", "result": "no leak"}
    changes = {"title": "Pool leaks", "source": "Bo", "verification": check, "rootCause": None}
    for _ in range(2):
        update(project, changes, "redis-pool", "--add")
    text = project.read(RECORD)
    assert f"aliases: [{lesson()['title']}]\n" in text and "source: Ana; Bo\n" in text
    assert lesson()["rootCause"] in text
    assert text.endswith("pytest -q\n```\n\n12 passed\n\n```sh\nmake soak\n```\n\nno leak\n")


def test_add_extends_the_text_of_a_fact(project):
    fact = {"id": "queue", "kind": "fact", "title": "Queue", "text": "There is one queue."}
    project.ok("capture", "--input", "-", stdin=json.dumps(fact))
    update(project, {"text": "Mail uses it."}, "queue", "--add")
    assert project.read(f"{OWN}/queue.md").endswith("There is one queue.\n\nMail uses it.\n")


@pytest.mark.parametrize("path", ["docs/solutions/notes.md", "tasks/notes.md"])
@pytest.mark.parametrize(
    "fields",
    [{"symptoms": ["E42: full"]}, {"commands": ["make"]}, {"title": "Pool"}, {"problem": "Dry."}],
)
def test_no_update_merges_the_lessons_of_a_file(project, path, fields):
    text = "# Lessons\n\n- **Release the pool.** It runs dry.\n- **Close the pipe.** It hangs.\n"
    project.write(".compound.toml", 'documents = ["tasks"]\n')
    project.write(path, text)
    assert "lessons" in refused(project, fields, path, "--add")["message"]
    assert project.read(path) == text


@pytest.mark.parametrize(
    ("field", "given", "read"),
    [
        ("tags", '["cron", "mail"]', ["cron", "mail"]),
        ("aliases", "[cron, mail]", ["cron", "mail"]),
        ("symptoms", "['E1: a, b', 'E2']", ["E1: a, b", "E2"]),
        ("symptoms", "[vite] failed [503]", ["[vite] failed [503]"]),
        ("symptoms", '["a"] is not ["b"]', ['["a"] is not ["b"]']),
    ],
)
def test_a_list_may_be_sent_as_its_text(project, field, given, read):
    project.capture(**{field: given})
    assert Record("", RECORD, project.read(RECORD).encode()).fields[field] == read
