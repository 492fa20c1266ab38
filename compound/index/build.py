"""Bringing the index's rows into line with files that have changed."""

import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from compound.base.database import transaction
from compound.index import fields
from compound.index.readers import Readers
from compound.index.rows import FileRows, Row, Stale
from compound.project.workspace import Workspace

_FIRST_BATCH, _LARGEST_BATCH = 16, 256  # Even a process with a short deadline commits something.


class Source(NamedTuple):
    workspace: Workspace
    signatures: Mapping[str, int]  # Of the files that exist.
    documents: set[str]


def update(db: sqlite3.Connection, source: Source, stale: list[str]) -> Iterator[int]:
    """Yields how many of `stale` are done. Any helpers read on while a batch is stored."""
    done, asked, size = 0, 0, _FIRST_BATCH
    coming: deque[tuple[list[Stale], Callable[[], list[FileRows]]]] = deque()
    with Readers(source.workspace, len(stale)) as readers:
        while done < len(stale):
            while asked < len(stale) and len(coming) <= readers.count:
                batch = _looked_up(db, source, stale[asked : asked + size])
                coming.append((batch, readers.submit(batch)))
                asked, size = asked + len(batch), min(size * 2, _LARGEST_BATCH)
            batch, receive = coming.popleft()
            files = receive()
            if left_over := batch[len(files) :]:
                coming.appendleft((left_over, readers.submit(left_over)))
            _store(db, files)
            done += len(files)
            yield done


def _looked_up(db: sqlite3.Connection, source: Source, paths: list[str]) -> list[Stale]:
    sql = "SELECT files.path, signature, digest FROM json_each(?) JOIN files ON files.path = value"
    known = {path: held for path, *held in db.execute(sql, (json.dumps(paths),))}
    return [
        Stale(path, path in source.documents, source.signatures.get(path), *known.get(path, ()))
        for path in paths
    ]


def _store(db: sqlite3.Connection, files: list[FileRows]) -> None:
    touched = [(file.signature, file.path, file.digest) for file in files if file.entries is None]
    changed = [file for file in files if file.entries is not None]
    rows = [
        (
            file.path,
            file.signature,
            file.digest,
            json.dumps(file.warnings) if file.warnings else None,
        )
        for file in changed
        if file.signature is not None
    ]
    with transaction(db, write=True):
        db.executemany("UPDATE files SET signature = ? WHERE path = ? AND digest = ?", touched)
        _forget(db, [file.path for file in changed])
        _insert(db, "files", rows)
        (last,) = db.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()
        new = list(enumerate((entry for file in changed for entry in file.entries or ()), last + 1))
        _insert(db, "entries", [(row, *entry.columns) for row, entry in new])
        _insert(db, "citations", [(row, *cited) for row, entry in new for cited in entry.citations])
        _insert(db, "cues", [(kind, row, cue) for row, entry in new for kind, cue in entry.cues])
        words = f"words (rowid, {', '.join(fields.Fields._fields)})"
        _insert(db, words, [(row, *entry.words) for row, entry in new])


def _insert(db: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    if rows:
        db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)


def _forget(db: sqlite3.Connection, paths: list[str]) -> None:
    listed = "path IN (SELECT value FROM json_each(?))"
    for sql in (
        f"DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE {listed})",
        f"DELETE FROM citations WHERE entry IN (SELECT id FROM entries WHERE {listed})",
        f"DELETE FROM cues WHERE entry IN (SELECT id FROM entries WHERE {listed})",
        f"DELETE FROM entries WHERE {listed}",
        f"DELETE FROM files WHERE {listed}",
    ):
        db.execute(sql, (json.dumps(paths),))
