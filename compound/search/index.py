"""The search index: a disposable copy of the records' terms that keeps itself up to date."""

import hashlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

from compound.errors import CompoundError, from_os_error
from compound.records import store
from compound.records.record import Record
from compound.records.values import as_day
from compound.search.database import Database, transaction
from compound.workspace import Workspace

# Raise this whenever the tables, the terms or the parsing of records change.
_VERSION = 2
_SCHEMA = """
    CREATE TABLE files (path TEXT PRIMARY KEY, signature INT, digest TEXT, warnings TEXT)
        WITHOUT ROWID;
    CREATE INDEX faulty ON files (path) WHERE warnings IS NOT NULL;
    CREATE TABLE entries (id INTEGER PRIMARY KEY, path TEXT, section INT, digest TEXT, twin INT,
        kind TEXT, core INT, tags TEXT, created TEXT, front TEXT);
    CREATE INDEX by_path ON entries (path);
    CREATE INDEX only_core ON entries (core) WHERE core;
    CREATE TABLE citations (entry INT, path TEXT, listed INT, PRIMARY KEY (entry, path))
        WITHOUT ROWID;
    CREATE INDEX by_cited ON citations (path);
    CREATE VIRTUAL TABLE words USING fts5(head, opening, body, characters, quotable UNINDEXED,
        tokenize = ascii);
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)
"""
_FIRST_BATCH, _LARGEST_BATCH = 16, 512  # Even a process with a short deadline commits something.
_UNSETTLED = 0  # The signature of a file that must be read again next time.
_SECOND = 1_000_000_000

Progress = Callable[[str, int, int], None]  # The activity, how much is done, and of how much.
_Result = TypeVar("_Result")


class Entry(NamedTuple):
    """One record, or one section of a document."""

    row: int
    path: str
    section: int | None  # None for a record.
    digest: str
    twin: int  # Equal for copies of one lesson.
    front: str


ENTRY_COLUMNS = "entries.id, entries.path, section, digest, twin, front"


class Index:
    """Open it with `with`. The first read brings it up to date with the files."""

    def __init__(self, workspace: Workspace, progress: Progress | None = None, wait: float = 60):
        """`wait` is the seconds to wait for another process, before working from memory."""
        self.workspace, self.progress, self.wait = workspace, progress, wait
        self._scan_warnings: list[str] = []
        now = time.time_ns()
        found = store.scan(workspace, self._scan_warnings)
        self._signatures = {path: _signature(status, now) for path, status in found}
        self._documents: set[str] = set()
        if workspace.settings.documents:
            self._scan_documents(now)
        folder = workspace.state_folder() if self._signatures else None
        self._database = Database(folder and folder / "index.sqlite", _SCHEMA, _VERSION, wait)
        self._refreshed: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @property
    def scanned(self) -> int:
        return len(self._signatures)

    def record_paths(self) -> list[str]:
        return [path for path in self._signatures if path not in self._documents]

    def read(self, job: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Run `job` on one consistent state of the index, again if the index proves damaged."""

        def refresh_and_run(db: sqlite3.Connection) -> _Result:
            if db is not self._refreshed:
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
        try:
            data = store.read(self.workspace, entry.path)
            if entry.section is not None:
                return self._parse(entry.path, data)[entry.section]
            name = store.id_of(self.workspace, entry.path)
            record = Record(name, entry.path, data, json.loads(entry.front))
            if record.digest == entry.digest:
                return record
            # Windows has no change time, so an edit that restores the size and time shows here.
            self._signatures[entry.path], self._refreshed = _UNSETTLED, None
            return Record(name, entry.path, data)
        except (CompoundError, OSError, IndexError):
            return None

    def _scan_documents(self, now: int) -> None:
        from compound.search import documents

        for path, status in documents.scan(self.workspace, self._scan_warnings):
            if path not in self._signatures:
                self._documents.add(path)
                self._signatures[path] = -_signature(status, now)

    def _refresh(self, db: sqlite3.Connection) -> None:
        known = dict(db.execute("SELECT path, signature FROM files"))
        stale = [
            path for path, now in self._signatures.items() if not now or known.get(path) != now
        ]
        stale += [path for path in known if path not in self._signatures]
        done, size = 0, _FIRST_BATCH
        while done < len(stale):
            with transaction(db, write=True):
                for path in stale[done : done + size]:
                    self._update(db, path)
            done, size = min(done + size, len(stale)), min(size * 2, _LARGEST_BATCH)
            if self.progress:
                self.progress("Indexing records", done, len(stale))

    def _update(self, db: sqlite3.Connection, path: str) -> None:
        if (signature := self._signatures.get(path)) is None:
            return _forget(db, path)
        sql = "SELECT signature, digest FROM files WHERE path = ?"
        known_signature, known_digest = db.execute(sql, (path,)).fetchone() or (None, None)
        if signature and signature == known_signature:
            return None  # Another process did it while this one waited.
        records, digest = [], None
        try:
            data = store.read(self.workspace, path)
            digest = f"{path in self._documents:d}{hashlib.sha256(data).hexdigest()}"
            if digest == known_digest:
                db.execute("UPDATE files SET signature = ? WHERE path = ?", (signature, path))
                return None
            records = self._parse(path, data)
            warnings = [warning for record in records for warning in record.warnings]
        except CompoundError as error:
            warnings = [error.message]
        except OSError as error:
            signature, warnings = _UNSETTLED, [from_os_error(error).message]
        if known_signature is not None:
            _forget(db, path)
        row = (path, signature, digest, json.dumps(warnings) if warnings else None)
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", row)
        for number, record in enumerate(records):
            _add(db, record, number if path in self._documents else None)
        return None

    def _parse(self, path: str, data: bytes) -> list[Record]:
        if path in self._documents:
            from compound.search import documents

            return documents.sections(path, data)
        return [Record(store.id_of(self.workspace, path), path, data)]


def tag_key(tag: str) -> str:
    """A tag as it is stored and looked for, whatever its case or width."""
    import unicodedata

    return json.dumps(unicodedata.normalize("NFKC", tag).strip().casefold())


def _signature(status: os.stat_result, now: int) -> int:
    """The change time catches an edit that keeps the size and the modification time."""
    changed = status.st_ctime_ns
    modified = status.st_mtime_ns
    # A file written within the clock's current tick could change again and look the same.
    tick = _SECOND // 50 if modified % _SECOND else 2 * _SECOND
    if abs(now - changed) < tick or abs(now - modified) < tick:
        return _UNSETTLED
    return hash((status.st_size, modified, changed, status.st_ino)) >> 1


def _add(db: sqlite3.Connection, record: Record, section: int | None) -> None:
    from compound.search import fields

    text = fields.of(record)
    twin = zlib.crc32(f"{record.title}{text.opening}".encode(errors="replace"))
    tags = "".join(map(tag_key, record.tags))
    created = as_day(record.created) or ""
    values = (record.path, section, record.digest, twin, record.kind, record.core, tags, created)
    sql = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    row = db.execute(sql, (*values, json.dumps(record.front))).lastrowid
    sql = f"INSERT INTO words (rowid, {', '.join(text._fields)}) VALUES (?, ?, ?, ?, ?, ?)"
    db.execute(sql, (row, *text))
    cited = filter(str.isprintable, record.cited_paths if section is None else ())
    listed = set(record.listed_paths)
    rows = [(row, path, path in listed) for path in cited]
    db.executemany("INSERT INTO citations VALUES (?, ?, ?)", rows)


def _forget(db: sqlite3.Connection, path: str) -> None:
    rows = db.execute("SELECT id FROM entries WHERE path = ?", (path,)).fetchall()
    db.executemany("DELETE FROM words WHERE rowid = ?", rows)
    db.executemany("DELETE FROM citations WHERE entry = ?", rows)
    db.execute("DELETE FROM entries WHERE path = ?", (path,))
    db.execute("DELETE FROM files WHERE path = ?", (path,))
