"""The layout of the index."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar
from zlib import crc32

from compound.base.database import Database, transaction
from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.read import cues
from compound.records import store
from compound.records.record import Front, Record

FILE = "index.sqlite"
# Raise this whenever the tables, the terms or the parsing of records change.
VERSION = 12
SCHEMA = """
    CREATE TABLE files (path TEXT PRIMARY KEY, signature INT, digest TEXT, warnings TEXT)
        WITHOUT ROWID;
    CREATE INDEX faulty ON files (path) WHERE warnings IS NOT NULL;
    CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT, path TEXT, section INT, digest TEXT,
        twin INT, kind TEXT, core INT, tags TEXT, created TEXT, front TEXT);
    CREATE INDEX by_path ON entries (path);
    CREATE INDEX only_core ON entries (core) WHERE core;
    CREATE TABLE citations (entry INT, path TEXT, listed INT, PRIMARY KEY (entry, path))
        WITHOUT ROWID;
    CREATE INDEX by_cited ON citations (path);
    CREATE TABLE cues (kind TEXT, entry INT, cue TEXT, PRIMARY KEY (kind, entry, cue))
        WITHOUT ROWID;
    CREATE VIRTUAL TABLE words USING fts5(head, opening, body, characters, quotable UNINDEXED,
        language, tokenize = ascii);
    INSERT INTO words (words, rank) VALUES ('automerge', 16);
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)
"""
UNSETTLED = 0  # The signature of a file that must be read again next time.
_SECOND = 1_000_000_000
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND


def signature(name: int, status: os.stat_result, now: int) -> int:
    """The change time catches an edit that keeps the size and the modification time."""
    changed = status.st_ctime_ns
    modified = status.st_mtime_ns
    # A file written within the clock's current tick could change again and look the same.
    if now - changed < _COARSE_TICK or now - modified < _COARSE_TICK:
        tick = _FINE_TICK if modified % _SECOND else _COARSE_TICK
        if abs(now - changed) < tick or abs(now - modified) < tick:
            return UNSETTLED
    facts = (name, status.st_size, modified, changed, status.st_ino)
    return hash(facts) >> 20  # Small enough for SQLite to add up a million of them.


def tag_key(tag: str) -> str:
    """A tag as it is stored and looked for, whatever its case or width."""
    import unicodedata

    return json.dumps(unicodedata.normalize("NFKC", tag).strip().casefold())


Progress = Callable[[str, int, int], None]  # The activity, how much is done, and of how much.
_Result = TypeVar("_Result")


class Entry(NamedTuple):
    """One lesson: a whole file, or a part of one."""

    row: int
    id: str
    kind: str
    path: str
    section: int | None  # Its number in its file, or None if it is the whole file.
    digest: str
    twin: int  # Equal for copies of one lesson.
    front: str  # JSON: the file's front matter, the place in the file, and the validity.


ENTRY_COLUMNS = "entries.id, name, kind, entries.path, section, digest, twin, front"


class Index:
    """Open it with `with`. The first read brings it up to date with the files."""

    def __init__(self, workspace: Workspace, progress: Progress | None = None, wait: float = 60):
        """`wait` is the seconds to wait for another process, before working from memory."""
        self.workspace, self.progress, self.wait = workspace, progress, wait
        self._scan_warnings: list[str] = []
        now = time.time_ns()
        found = store.scan(workspace, self._scan_warnings)
        self._signatures = {path: _signature(path, status, now) for path, status in found}
        self._documents: set[str] = set()
        if workspace.settings.documents:
            self._scan_documents(now)
        folder = workspace.state_folder() if self._signatures else None
        self._database = Database(folder and folder / FILE, SCHEMA, VERSION, wait)
        self._refreshed: sqlite3.Connection | None = None
        self._wholes: dict[str, Record] = {}  # Files of many lessons, by path. Each is read once.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @property
    def scanned(self) -> int:
        return len(self._signatures)

    def paths(self) -> list[str]:
        return list(self._signatures)

    def read(self, job: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Run `job` on one consistent state of the index, again if the index proves damaged."""

        def refresh_and_run(db: sqlite3.Connection) -> _Result:
            if db is not self._refreshed:
                db.create_function("covers", 2, _covers)
                self._refresh(db)
                self._refreshed = db
            with transaction(db):
                return job(db)

        return self._database.run(refresh_and_run)

    def warnings(self) -> list[str]:
        """What is wrong with the files, unreadable ones included."""
        sql = "SELECT warnings FROM files WHERE warnings IS NOT NULL ORDER BY path"
        stored = self.read(lambda db: [json.loads(text) for (text,) in db.execute(sql).fetchall()])
        return self._scan_warnings + [warning for warnings in stored for warning in warnings]

    def load(self, entry: Entry) -> Record | None:
        """The record from its file, or None if that is gone or broken by now."""
        if entry.path not in self._signatures:
            return None
        front, place, _ = json.loads(entry.front)
        whole = self._wholes.get(entry.path)
        try:
            if not whole or whole.digest != entry.digest:
                whole = self._parse(entry.path, store.read(self.workspace, entry.path), front)
            if whole.digest != entry.digest:
                # Windows has no change time, so an edit that restores the size and time shows here.
                self._signatures[entry.path], self._refreshed = UNSETTLED, None
                return self._parse(entry.path, whole.data) if entry.section is None else None
        except (CompoundError, OSError):
            return None
        if entry.section is None:
            return whole
        from compound.records.lessons import Lesson, Place

        self._wholes[entry.path] = whole
        return Lesson(whole, entry.id, Place(*place))

    def _scan_documents(self, now: int) -> None:
        from compound.records import documents

        for path, status in documents.scan(self.workspace, self._scan_warnings):
            if path not in self._signatures:
                self._documents.add(path)
                self._signatures[path] = -_signature(path, status, now)

    def _refresh(self, db: sqlite3.Connection) -> None:
        signatures = self._signatures.values()
        summary = (len(signatures), sum(signatures))
        sql = "SELECT count(*), coalesce(sum(signature), 0) FROM files"
        if db.execute(sql).fetchone() == summary and UNSETTLED not in signatures:
            return
        from compound.index import build

        known = dict(db.execute("SELECT path, signature FROM files"))
        stale = [
            path for path, now in self._signatures.items() if not now or known.get(path) != now
        ]
        stale += [path for path in known if path not in self._signatures]
        source = build.Source(self.workspace, self._signatures, self._documents)
        for done in build.update(db, source, stale):
            if self.progress:
                self.progress("Indexing records", done, len(stale))

    def _parse(self, path: str, data: bytes, front: Front | None = None) -> Record:
        return store.parse(self.workspace, path, data, front, path in self._documents)


def _covers(cue: str, paths: str) -> bool:
    return cues.in_paths(json.loads(paths))(cue) is not None


def _signature(path: str, status: os.stat_result, now: int) -> int:
    return signature(crc32(path.encode()), status, now)
