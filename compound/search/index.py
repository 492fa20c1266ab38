"""The search index: a disposable copy of the records' terms that keeps itself up to date."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar
from zlib import crc32

from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.records import store
from compound.records.record import Front, Record
from compound.search import cues
from compound.search.database import Database, transaction
from compound.search.tables import FILE, SCHEMA, UNSETTLED, VERSION, signature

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
        from compound.search import indexing

        known = dict(db.execute("SELECT path, signature FROM files"))
        stale = [
            path for path, now in self._signatures.items() if not now or known.get(path) != now
        ]
        stale += [path for path in known if path not in self._signatures]
        source = indexing.Source(self.workspace, self._signatures, self._documents)
        for done in indexing.update(db, source, stale):
            if self.progress:
                self.progress("Indexing records", done, len(stale))

    def _parse(self, path: str, data: bytes, front: Front | None = None) -> Record:
        return store.parse(self.workspace, path, data, front, path in self._documents)


def _covers(cue: str, paths: str) -> bool:
    return cues.in_paths(json.loads(paths))(cue) is not None


def _signature(path: str, status: os.stat_result, now: int) -> int:
    return signature(crc32(path.encode()), status, now)
