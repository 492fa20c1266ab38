"""A large first index is read on several cores, and is the same however it was read."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support import posix_only

from compound.base import processes
from compound.index import readers, rows
from compound.project.workspace import Workspace
from compound.read.index import Index

FILES = 60
SOURCE = str(Path(readers.__file__).parents[2])


@pytest.fixture
def many(project, monkeypatch):
    monkeypatch.setattr(readers, "_FILES_FOR_A_HELPER", FILES)
    monkeypatch.setenv("PYTHONPATH", SOURCE)  # Another copy may be the installed one.
    for number in range(FILES):
        text = f"---\nsymptoms: ['E{number}00 连接池 quota gone']\n---\n# Lesson {number}\n\n"
        project.write(f"docs/solutions/第{number}.md", f"{text}See `src/a{number}.py`.\n")
    project.write("docs/solutions/bad.md", "# 网关\n".encode("gbk"))
    return project


@pytest.fixture
def helpers(monkeypatch):
    started, start = [], processes.start_own

    def noted(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(processes, "start_own", noted)
    return started


def built(project, monkeypatch, cores):
    monkeypatch.setattr(readers, "_cores", lambda: cores)
    shutil.rmtree(project.root / ".compound", ignore_errors=True)
    with Index(Workspace.open(project.root)) as index:
        (warning,) = index.scan().warnings
    assert "bad.md" in warning
    (file,) = project.root.glob(".compound/*/index.sqlite")
    with closing(sqlite3.connect(file)) as db:
        tables = ("entries", "words", "citations", "cues")
        held = [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]
    assert [len(table) for table in held] == [FILES] * len(tables)
    return held


def test_helpers_build_the_same_index_and_then_end(many, monkeypatch, helpers):
    alone = built(many, monkeypatch, cores=1)
    assert helpers == []
    monkeypatch.setattr(rows, "of_batch", None)  # Only a helper can read now.
    assert built(many, monkeypatch, cores=2) == alone
    assert [helper.poll() is not None for helper in helpers] == [True, True]


def test_a_helper_that_dies_loses_no_file(many, monkeypatch, helpers):
    alone, send = built(many, monkeypatch, cores=1), readers._send

    def send_and_kill(value, pipe):
        send(value, pipe)
        for helper in helpers:
            helper.kill()

    monkeypatch.setattr(readers, "_send", send_and_kill)
    assert built(many, monkeypatch, cores=2) == alone


@pytest.mark.parametrize("program", [None, "python-that-is-gone", shutil.which("git")])
def test_without_a_python_to_start_no_helper_is_used(many, monkeypatch, helpers, program):
    alone = built(many, monkeypatch, cores=1)
    monkeypatch.setattr(sys, "executable", program)
    assert built(many, monkeypatch, cores=2) == alone
    assert helpers == []


@pytest.mark.parametrize(
    "at_start",
    [
        "print('Tracing enabled')",
        "print('Loaded', end='')",
        "import pickle; pickle.dumps = lambda value: b'Loaded site settings\\n'",
        "from compound.read import index; index.VERSION = 0\n"
        "from compound.index import rows; rows._cues = lambda record: set()",
    ],
    ids=["prints", "prints-no-line", "garbles", "another-version"],
)
def test_a_helper_that_is_not_as_expected_is_not_believed(many, monkeypatch, tmp_path, at_start):
    alone = built(many, monkeypatch, cores=1)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(at_start)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), SOURCE]))
    assert built(many, monkeypatch, cores=2) == alone


def test_a_helper_ends_when_its_parent_is_gone():
    with processes.start_own(readers.__name__, pipes=subprocess.PIPE) as helper:
        try:
            helper.communicate(timeout=60)
        finally:
            helper.kill()
    assert helper.returncode == 0


@posix_only
def test_an_interruption_does_not_wait_for_a_helper(many, monkeypatch, helpers):
    monkeypatch.setattr(readers, "_cores", lambda: 2)
    with pytest.raises(KeyboardInterrupt), readers.Readers(Workspace(many.root), 2 * FILES) as pool:
        for helper in helpers:
            helper.send_signal(signal.SIGSTOP)
        pool.submit([rows.Stale("docs/solutions/bad.md", False, 1)])
        raise KeyboardInterrupt
    assert [helper.returncode for helper in helpers] == [-signal.SIGKILL] * 2


@pytest.mark.parametrize(
    ("files", "cores", "count"), [(599, 8, 1), (600, 8, 2), (900, 2, 2), (90_000, 8, 4)]
)
def test_the_number_of_readers(project, monkeypatch, files, cores, count):
    monkeypatch.setattr(readers, "_cores", lambda: cores)
    assert readers.Readers(Workspace(project.root), files).count == count


def test_what_does_not_fit_in_a_batch_comes_next(many, monkeypatch):
    whole = built(many, monkeypatch, cores=1)
    monkeypatch.setattr(rows, "_BATCH_BYTES", 50)
    assert built(many, monkeypatch, cores=1) == whole


def test_helpers_run_neither_the_callers_script_nor_the_repositorys_code(many):
    many.write("compound/__init__.py", "open(__file__ + '.ran', 'w').close()\n")
    script = many.root / "tools/script.py"
    many.write(
        "tools/script.py",
        "from compound import api\n"
        "from compound.index import readers, rows\n"
        "readers._FILES_FOR_A_HELPER, readers._cores, rows.of_batch = 1, lambda: 2, None\n"
        "print(api.recall('lesson')['scanned'])\n",
    )
    done = subprocess.run([sys.executable, script], cwd=many.root, capture_output=True, check=True)
    assert json.loads(done.stdout) == FILES + 1
    assert list(many.root.glob("compound/*.ran")) == []
