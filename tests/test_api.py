"""`compound.api`: each result is checked against its declared type, with no key to spare."""

import inspect
import json
import pickle
import re
import shutil
import sys
from datetime import date
from pathlib import Path
from types import MappingProxyType
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter, ValidationError
from support import DATA, OWN, ROOT, Project, lesson

from compound import api

LOGS = DATA / "dsh" / "logs"
FUNCTIONS = [name for name, one in vars(api).items() if hasattr(one, "__wrapped__")]
CHECK = [sys.executable, "-c", "import pathlib, sys; sys.exit(not pathlib.Path('fixed').exists())"]


def conforming(result, declared):
    return TypeAdapter(declared).validate_python(result, strict=True, extra="forbid")


class Checked:
    """The API in one workspace."""

    def __init__(self, root):
        self.root = root

    def __getattr__(self, name):
        def call(*arguments, **options):
            function = getattr(api, name)
            result = function(*arguments, **options, workspace=self.root)
            assert conforming(result, get_type_hints(function)["return"]) == result
            return result

        return call


@pytest.fixture
def checked(project):
    return Checked(project.root)


def test_the_check_of_types_can_fail():
    for wrong in ({"id": "a"}, {"id": "a", "rejected": 1}, {"id": "a", "rejected": True, "b": 1}):
        with pytest.raises(ValidationError):
            conforming(wrong, api.RejectResult)


def test_a_records_life(project, checked):
    project.write("pool.py", "def close(connection):\n    connection.release()\n")
    project.write("notes.txt", "one\n")
    project.write("moved.txt", "The same text in another place.\n")
    draft = lesson(files=["pool.py:2", "notes.txt", "moved.txt"], source="a review")
    assert "## Root cause" in checked.capture(draft, dry_run=True)["content"]
    assert checked.list_records()["records"] == []
    saved = checked.capture(draft)
    project.commit("Add the lesson")
    (hit,) = checked.recall("redis pool exhausted")["results"]
    assert (hit["digest"], hit["freshness"]) == (saved["digest"], "fresh")

    project.write("pool.py", "def close(connection):\n    pass\n")
    project.write("notes.txt", "two\n")
    project.git("mv", "moved.txt", "elsewhere.txt")
    record = checked.inspect("redis-pool", history=True)
    assert record == project.ok("inspect", "redis-pool", "--history")
    assert record["history"][0]["subject"] == "Add the lesson"
    anchored, _, moved = record["evidenceFiles"]
    assert "release" in anchored["staleAnchors"][0]["was"] and moved["movedTo"] == "elsewhere.txt"
    assert checked.check()["passed"] and not checked.check(fail_on_stale=True)["passed"]
    assert checked.check(base="HEAD") == project.ok("check", "--base", "HEAD")
    (row,) = checked.pin(all_records=True)["records"]
    assert row["status"] == "needs-accept"
    (row,) = checked.pin("redis-pool")["records"]
    assert "+two" in row["changes"][1]["diff"]
    (row,) = checked.pin("redis-pool", accept=True)["records"]
    assert row["status"] == "pinned"

    checked.capture({"kind": "fact", "id": "valkey", "title": "We use Valkey", "text": "Since May"})
    assert checked.retire("redis-pool", by="valkey")["supersededBy"] == "valkey"
    (hit,) = checked.recall("redis pool exhausted")["results"]
    assert (hit["id"], hit["supersedes"]) == ("valkey", "redis-pool")
    assert [one["inForce"] for one in checked.list_records()["records"]] == [False, True]
    assert checked.retire("redis-pool", undo=True)["retired"] is None


def test_a_trial_earns_a_skill(project, checked):
    settings = f"[checks]\nredis-pool = {json.dumps(CHECK)}\n[promote]\nactive_at = 1\n"
    project.write(".compound.toml", settings)
    checked.capture(lesson())
    assert checked.verify("redis-pool", CHECK, begin=True)["trial"] == "begun"
    project.write("fixed", "")
    assert checked.verify("redis-pool", CHECK)["trial"] == "success"
    assert checked.verify("redis-pool", ["no-such-program"])["exitCode"] is None
    assert checked.inspect("redis-pool")["observed"]["outcome"] == "passed"
    assert checked.promote()["written"] == [] != checked.promote(apply=True)["written"]
    checked.retire("redis-pool")
    assert checked.promote()["lessons"][0]["heldBack"] == "retired"


def test_from_a_log_to_a_record(checked):
    logs = [LOGS / f"{name}.session.v4.jsonl.zstd" for name in ("fixed", "correction")]
    assert checked.extract(logs)["logs"] == 2
    assert checked.extract(logs[0])["candidates"] == []
    ids = {one["kind"]: one["id"] for one in checked.inbox_list()["candidates"]}
    assert checked.inbox_show(ids["solution"])["missing"] == ["rootCause"]
    assert checked.inbox_show(ids["preference"])["text"]
    assert checked.inbox_reject(ids["preference"])["rejected"]
    assert [one["id"] for one in checked.inbox_approve_all()["skipped"]] == [ids["solution"]]
    saved = checked.inbox_approve(ids["solution"], {"rootCause": "The wrong sign."})
    assert checked.inspect(saved["id"])["metadata"]["rootCause"] == "The wrong sign."


def test_an_export_is_imported_elsewhere(project, checked, tmp_path):
    checked.capture(lesson())
    project.write("docs/solutions/gbk.md", "# 超时".encode("gbk"))
    export, lines = tmp_path / "export.json", tmp_path / "experience.jsonl"
    export.write_text(json.dumps(checked.export_records()))
    lines.write_text('{"id": "a-b", "problem": "P", "solution": "S", "keywords": "x"}\nbad\n')
    other = Checked(Project(tmp_path / "other").root)
    assert other.import_records(lines, apply=True)["errors"][0]["line"] == 2
    restored, _ = other.import_records(export, apply=True)["new"]
    for candidate in other.inbox_list()["candidates"]:
        assert other.inbox_show(candidate["id"])["conflict"] is None
    assert other.inbox_approve(restored["id"])["id"] == restored["recordId"]
    assert len(other.inbox_approve_all()["approved"]) == 2
    assert len(other.import_records(export)["identical"]) == 2
    assert other.inspect("a-b")["evidence"]["source"] == "unverified"


def test_schema_1_and_its_migration(tmp_path):
    old = Checked(shutil.copytree(DATA / "schema1", tmp_path / "old"))
    ids = [record["id"] for record in old.list_records()["records"]]
    assert {old.inspect(one)["metadata"]["schemaVersion"] for one in ids} == {1}
    assert [record["id"] for record in old.migrate()["migrated"]] == ids


@pytest.mark.slow
def test_every_public_record_fits_the_types(corpora, tmp_path):
    shutil.copytree(corpora, tmp_path / "docs/solutions")
    adapter = TypeAdapter(api.InspectResult)
    records = Checked(tmp_path).list_records()["records"]
    assert len(records) > 400
    for record in records:
        result = api.inspect(record["path"], workspace=tmp_path)
        adapter.validate_python(result, strict=True, extra="forbid")


def test_other_projects(project, checked, tmp_path):
    billing = Project(tmp_path / "billing").init()
    saved = billing.capture()
    billing.ok("projects", "add")
    (hit,) = checked.recall("redis pool", all_projects=True)["results"]
    assert checked.inspect(hit["id"], project=hit["project"])["path"] == saved["path"]


def test_pythons_own_values(project, checked, monkeypatch):
    file = project.write("src/pool.py", "release()\n")
    draft = lesson(tags=("redis", "pool"), files=[file], validFrom=date(2026, 3, 2))
    saved = checked.capture(MappingProxyType(draft))["metadata"]
    assert (saved["tags"], saved["validFrom"]) == (["redis", "pool"], "2026-03-02")
    assert len(checked.recall(files=Path("src/pool.py"), tags="redis")["results"]) == 1
    assert len(checked.recall(word for word in ("redis", "pool"))["results"]) == 1
    assert checked.recall("redis pool", as_of=date(2026, 3, 1))["results"] == []
    monkeypatch.chdir(file.parent)
    assert api.inspect("redis-pool")["path"] == str(project.root / OWN / "redis-pool.md")


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("ENOENT", lambda here: here.inspect("absent")),
        ("ENOENT", lambda here: here.import_records(here.root / "absent.json")),
        ("ENOENT", lambda here: api.list_records(workspace=here.root / "absent")),
        ("INVALID_INPUT", lambda here: here.recall("a", limit=0)),
        ("INVALID_INPUT", lambda here: here.verify("a", "pytest -q")),
        ("INVALID_INPUT", lambda here: here.capture("title: a")),
        ("INVALID_INPUT", lambda here: here.capture(lesson(title=b"a"))),
        ("TOO_LARGE", lambda here: here.capture(lesson(problem="a " * 600_000))),
        ("SECRET", lambda here: here.capture(lesson(problem="redis://app:made-up-pw@db.invalid"))),
        ("INVALID_ID", lambda here: here.inspect("redis://app:made-up-pw@db.invalid")),
    ],
)
def test_every_failure_is_one_exception_with_the_commands_code(checked, capsys, code, call):
    with pytest.raises(api.CompoundError) as caught:
        call(checked)
    assert caught.value.code == code and "made-up-pw" not in str(caught.value)
    assert capsys.readouterr() == ("", "")


def test_the_manual_has_every_function_and_its_example_runs(project, monkeypatch, capsys):
    manual = Project(ROOT).read("docs/reference.md")
    assert set(FUNCTIONS) == set(re.findall(r"(?m)^\| `(\w+)\(", manual))
    for name in FUNCTIONS:
        assert get_type_hints(getattr(api, name))["return"].__name__ in vars(api)
        (row,) = re.findall(rf"(?m)^\| `{name}\(.*", manual)
        shown = set(re.findall(r"(\w+)[,)]", row.split("`")[1]))
        taken = inspect.signature(getattr(api, name)).parameters.keys()
        assert shown == taken - {"workspace", "progress", "for_others"}
    project.write("src/worker.py", "child.stdin.close()\n")
    monkeypatch.chdir(project.root)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "worker-never-exits strong fresh\nENOENT\n"


def test_an_error_crosses_processes():
    error = pickle.loads(pickle.dumps(api.CompoundError("ENOENT", "No record.")))
    assert (error.code, str(error)) == ("ENOENT", "No record.")


def test_verify_gives_its_output_without_colours(project, checked):
    project.capture()
    command = [sys.executable, "-c", "print('\\x1b[32m\\x1b[Kgreen\\x1b[m')"]
    assert checked.verify("redis-pool", command)["output"].strip() == "green"
