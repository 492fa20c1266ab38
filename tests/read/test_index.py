"""The index follows the files by itself, and no fault in it fails a recall."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from support import COMPOUND, posix_only

from compound.base import limits
from compound.project.workspace import Workspace
from compound.read import recall, search
from compound.read.index import Index
from compound.records import store

NOTE = "docs/solutions/note.md"


def settle():
    """Files younger than a clock tick are read on every run, which would hide a stale index."""
    time.sleep(0.05)


def index_file(project):
    (file,) = project.root.glob(".compound/*/index.sqlite")
    return file


def fill(project, count):
    for number in range(count):
        project.write(f"docs/solutions/n{number}.md", f"# Lesson {number}\n\nAbout word{number}.\n")
    settle()


@pytest.fixture
def indexed(project):
    project.write(NOTE, "# Note\n\nThe walrus sleeps.\n")
    fill(project, 3)
    assert project.found("walrus") == ["note"]
    return project


@pytest.fixture
def reads(monkeypatch):
    """The paths of the records that are read from now on."""
    paths, read = [], store.read
    monkeypatch.setattr(store, "read", lambda at, path: paths.append(path) or read(at, path))
    return paths


def test_an_added_record_is_found(indexed):
    indexed.write("docs/solutions/deep/er/new.md", "# New\n\nThe falcon dives.\n")
    assert indexed.found("falcon") == ["deep/er/new"]


@pytest.mark.parametrize("wait", [lambda: None, settle], ids=["at-once", "later"])
def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(indexed, wait):
    before = (indexed.root / NOTE).stat()
    file = indexed.write(NOTE, "# Note\n\nThe falcon sleeps.\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    wait()
    assert file.stat().st_size == before.st_size
    if os.name == "nt":
        indexed.found("walrus")  # With no change time, the edit shows when the record is a hit.
    assert indexed.found("falcon") == ["note"]
    assert indexed.found("walrus") == []


def test_quick_edits_in_a_row_are_each_noticed(indexed):
    for word in ("falcon", "badger", "turtle", "walrus") * 3:
        indexed.write(NOTE, f"# Note\n\nThe {word} sleeps.\n")
        assert indexed.found(word) == ["note"]


def test_a_deleted_record_is_forgotten(indexed):
    (indexed.root / NOTE).unlink()
    assert indexed.found("walrus") == []
    assert [record["id"] for record in indexed.ok("list")["records"]] == ["n0", "n1", "n2"]


def test_a_renamed_file_or_folder_gets_its_new_id(indexed):
    records = indexed.root / "docs/solutions"
    (records / "sea").mkdir()
    (records / "note.md").rename(records / "sea/tusks.md")
    settle()
    assert indexed.found("walrus") == indexed.found("tusks") == ["sea/tusks"]
    (records / "sea").rename(records / "ocean")
    assert indexed.found("walrus") == ["ocean/tusks"]


def test_a_branch_switch_is_noticed_and_the_index_is_never_committed(indexed):
    indexed.commit()
    indexed.git("switch", "-q", "-c", "other")
    indexed.write(NOTE, "# Note\n\nThe falcon sleeps.\n")
    indexed.commit()
    for branch, here, gone in (("main", "walrus", "falcon"), ("other", "falcon", "walrus")):
        indexed.git("switch", "-q", branch)
        settle()
        assert (indexed.found(here), indexed.found(gone)) == (["note"], [])
    assert ".compound" not in indexed.git("ls-files") + indexed.git("status", "--porcelain")


def test_only_changed_files_are_parsed(indexed, reads):
    assert indexed.found("walrus") == ["note"]
    assert reads == []
    indexed.write("docs/solutions/n1.md", "# Changed\n")
    indexed.found("walrus")
    assert reads == ["docs/solutions/n1.md"]


def foreign(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE TABLE files (name)")


def execute(sql):
    def damage(file):
        with closing(sqlite3.connect(file)) as db:
            db.executescript(sql)

    return damage


DAMAGE = {
    "garbage": lambda file: file.write_bytes(b"not a database" * 500),
    "empty": lambda file: file.write_bytes(b""),
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 2),
    "overwritten": lambda file: file.write_bytes(file.read_bytes()[:8192].ljust(65536, b"\xff")),
    "deleted": lambda file: shutil.rmtree(file.parent.parent),
    "foreign": foreign,
    "other-version": execute("PRAGMA user_version = 999"),
    "table-dropped": execute("DROP TABLE entries"),
    "bad-value": execute("UPDATE finished SET value = '{'"),
    "bad-terms": execute("UPDATE words_data SET block = x'ffffffffff' WHERE id > 10"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_index_is_rebuilt_and_kept(indexed, damage, reads):
    damage(index_file(indexed))
    result = indexed.ok("recall", "walrus")
    assert ([hit["id"] for hit in result["results"]], result["warnings"]) == (["note"], [])
    reads.clear()
    assert indexed.found("walrus") == ["note"]
    assert reads == []


def test_a_locked_index_does_not_hold_up_a_search(indexed):
    indexed.write(NOTE, "# Note\n\nThe falcon dives.\n")
    with closing(sqlite3.connect(index_file(indexed), isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with Index(Workspace.open(indexed.root), wait=0.01) as index:
            assert [match.entry.path for match in search.search(index, "falcon")] == [NOTE]


@pytest.mark.parametrize("state", ["none", "current", "stale", "damaged"])
def test_a_read_only_workspace_is_searched(indexed, state):
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev"]
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"]).returncode:
        pytest.skip("needs bubblewrap, since permissions do not bind root")
    assert subprocess.run([*sandbox, "touch", indexed.root / "x"], capture_output=True).returncode
    if state == "none":
        shutil.rmtree(indexed.root / ".compound")
    elif state == "stale":
        indexed.write("docs/solutions/new.md", "# Walrus\n")
    elif state == "damaged":
        DAMAGE["garbage"](index_file(indexed))
    command = [*sandbox, *COMPOUND, "recall", "walrus", "--workspace", indexed.root]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [hit["id"] for hit in result["results"]] == ["new"] * (state == "stale") + ["note"]


def test_racing_first_recalls_all_answer_and_index_each_record_once(project):
    fill(project, 300)
    command = [*COMPOUND, "recall", "word299", "--workspace", project.root]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    for racer in racers:
        assert [hit["id"] for hit in json.loads(racer.communicate()[0])["results"]] == ["n299"]
    assert len(project.ok("list")["records"]) == 300


def test_an_interrupted_build_goes_on_where_it_stopped(project, reads):
    fill(project, 200)

    def interrupt(activity, done, total):
        if done > 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recall.recall("word7", workspace=project.root, progress=interrupt)
    reads.clear()
    assert len(project.ok("list", "--kind", "fact")["records"]) == 0
    assert 0 < len(reads) < 160
    assert len(project.ok("list")["records"]) == 200


def test_a_workspace_without_records_gets_no_files(project):
    assert project.ok("recall", "walrus")["scanned"] == 0
    assert project.ok("list")["records"] == []
    assert os.listdir(project.root) == [".git"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# 网关\n".encode("gbk"), "UTF-8"),
        ("# Gateway\n".encode("utf-16"), "UTF-8"),
        (b"x" * (limits.RECORD_BYTES + 1), "limit"),
    ],
    ids=["gbk", "utf-16", "huge"],
)
def test_an_unreadable_record_is_named_on_every_run_until_mended(indexed, content, cause):
    indexed.write("docs/solutions/bad.md", content)
    settle()
    for _ in range(2):
        result = indexed.ok("recall", "walrus")
        (warning,) = result["warnings"]
        assert "bad.md" in warning and cause in warning and len(result["results"]) == 1
    indexed.write("docs/solutions/bad.md", "# Gateway\n")
    assert indexed.ok("recall", "gateway")["warnings"] == []


def test_the_titles_say_which_file_they_could_not_read(project):
    project.write(NOTE, "# Old Mac\r\rLines end in CR.\r")
    listed = project.ok("list", "--titles")
    assert listed["titles"] == [] and "CR alone" in listed["warnings"][0]


@posix_only
def test_a_first_index_shows_progress_on_a_terminal_only_once(project):
    import pty

    def on_terminal():
        ours, theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
        options = {"stdout": subprocess.PIPE, "stderr": theirs, "env": environment}
        shown = b""
        with subprocess.Popen([*COMPOUND, "recall", "word7"], cwd=project.root, **options) as child:
            os.close(theirs)
            with closing(os.fdopen(ours, "rb", 0)) as screen, pytest.raises((OSError, EOFError)):
                while chunk := screen.read(4096):
                    shown += chunk
                raise EOFError
            assert json.load(child.stdout)["results"][0]["id"] == "n7"
        return shown

    fill(project, 100)
    assert b"Indexing records" in on_terminal()
    assert on_terminal() == b""
