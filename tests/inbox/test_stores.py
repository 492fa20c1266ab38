"""Importing other tools' stores. mulch 0.10.7 wrote tests/data/mulch, from made-up text."""

import json
import shutil
import sqlite3

import pytest
from support import DATA, posix_only

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def titles(result):
    return sorted(one["title"] for one in result["new"])


@pytest.fixture
def mulch(project):
    return shutil.copytree(DATA / "mulch", project.root / ".mulch") / "expertise"


def mnemon(path, *texts):
    """Left open, so that its rows are only in the write-ahead log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        """pragma journal_mode = wal;
        create table insights (id, content, category, tags, created_at, deleted_at);
        create table edges (source_id, target_id, edge_type);"""
    )
    for number, text in enumerate(texts):
        row = (str(number), text, "fact", '["mail"]', "2026-03-02T10:00:00Z")
        database.execute("insert into insights values (?, ?, ?, ?, ?, null)", row)
    return database


def test_each_type_of_mulch_record_comes_in_once(project, mulch):
    preview = project.ok("import", ".mulch")
    assert len(preview["new"]) == 7 and "Errors are plain strings" not in titles(preview)
    assert project.ok("inbox", "list")["candidates"] == []
    assert project.ok("import", ".", "--apply")["new"] == preview["new"]
    assert len(project.ok("inbox", "approve", "--all")["approved"]) == 7
    assert len(project.ok("import", mulch)["identical"]) == 7
    (vacuum,) = project.found("cannot VACUUM from within a transaction")[:1]
    assert "Commit first" in project.inspect(vacuum)["metadata"]["resolution"]
    assert project.found("游标分页")
    kinds = {one["kind"] for one in project.ok("list")["records"]}
    assert kinds == {"solution", "preference", "fact", "workflow"}


def test_a_mulch_file_as_people_leave_it(project):
    rows = [
        {"type": "convention", "id": "mx-1", "content": "Use tabs"},
        {"type": "convention", "id": "mx-1", "content": "Use spaces"},
        {"type": "convention", "content": "Use CVS", "status": "deprecated"},
        {"type": "failure", "description": "Nobody knows why it hangs", "resolution": ""},
        {"type": "hypothesis", "statement": f"Leaked {TOKEN}", "prediction": "Trouble"},
    ]
    text = "\r\n".join(["\ufeff# A comment", *map(json.dumps, rows), "<<<<<<< HEAD"])
    project.write(".mulch/expertise/a.jsonl", text.encode())
    result = project.ok("import", ".mulch/expertise/a.jsonl", "--apply")
    assert titles(result) == [
        "Nobody knows why it hangs",
        "Use spaces",
        "statement: Leaked [masked]",
    ]
    assert [(one["line"], "a.jsonl" in one["message"]) for one in result["errors"]] == [(7, True)]
    assert not any(TOKEN in file.read_text() for file in project.root.rglob("import-*.json"))


def test_a_teams_own_fields_follow_the_prose_and_none_is_lost(project):
    row = {"type": "runbook", "steps": ["Drain", "Restart"], "description": "Rotate", "tags": ["a"]}
    project.write(".mulch/expertise/a.jsonl", json.dumps(row))
    (entry,) = project.ok("import", ".mulch", "--apply")["new"]
    assert project.ok("inbox", "show", entry["id"])["text"] == "Rotate\n\nsteps: Drain\nRestart"


@posix_only
def test_a_link_that_leaves_the_workspace_is_not_read(project, mulch, tmp_path):
    (tmp_path / "outside").write_text('{"type": "convention", "content": "Private"}')
    (mulch / "linked.jsonl").symlink_to(tmp_path / "outside")
    assert project.error("import", ".mulch")["error"] == "UNSAFE_PATH"


def test_only_the_live_memories_of_the_store_in_use_come_in(project, tmp_path):
    root = tmp_path / "mnemon #1"
    texts = ("Mail goes by heron. It is slow.", "Forgotten", "Replaced", "发票只从队列发送。很慢。")
    database = mnemon(root / "data/work/mnemon.db", *texts)
    mnemon(root / "data/default/mnemon.db", "Another store").close()
    database.execute("update insights set deleted_at = 'then' where id = '1'")
    database.execute("insert into edges values ('0', '2', 'supersedes'), ('0', '3', 'causal')")
    database.execute("insert into edges values ('1', '3', 'supersedes')")  # By a forgotten one.
    (root / "active").write_text("work\r\n")
    (root / "runtime").mkdir()
    always = {"version": 1, "entries": [{"content": "Answer briefly", "target": "user"}]}
    (root / "runtime/memories.json").write_text(json.dumps(always))
    result = project.ok("import", root, "--apply")
    assert titles(result) == ["Answer briefly", "Mail goes by heron.", "发票只从队列发送。"]
    assert len(project.ok("inbox", "approve", "--all")["approved"]) == 3
    assert project.found("slow heron", "--tag", "mail")
    assert len(project.ok("import", root)["identical"]) == 3
    database.close()


def test_a_mnemon_store_is_left_as_it_was(project, tmp_path):
    mnemon(file := tmp_path / "store/mnemon.db", "Mail goes by heron.", "").close()
    before = file.read_bytes()
    result = project.ok("import", file)
    assert (len(result["new"]), result["errors"][0]["record"]) == (1, 2)
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == before


def test_what_is_no_store_is_refused_with_the_cause(project, tmp_path):
    assert "no mnemon or mulch store" in project.error("import", tmp_path)["message"]
    database = sqlite3.connect(file := tmp_path / "other.db")
    database.execute("create view insights as select 1")
    database.close()
    assert "no table of insights" in project.error("import", file)["message"]
    file.write_bytes(file.read_bytes()[:200])
    assert "cannot be read as a mnemon store" in project.error("import", file)["message"]
