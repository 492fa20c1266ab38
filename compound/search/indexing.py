"""Bringing the index's rows into line with files that have changed."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

from compound.base.errors import CompoundError, as_compound_error
from compound.base.text import one_line
from compound.project.workspace import Workspace
from compound.records import lessons, store
from compound.records.record import Record
from compound.records.values import as_day
from compound.search import fields, phrases, symptoms
from compound.search.cues import CueKind
from compound.search.database import transaction
from compound.search.tables import UNSETTLED, tag_key

_FIRST_BATCH, _LARGEST_BATCH = 16, 512  # Even a process with a short deadline commits something.
_BATCH_BYTES = 8_000_000
_PARAMETERS = 30_000  # SQLite takes 32,766 in a statement.

_Row = tuple[object, ...]


class Source(NamedTuple):
    workspace: Workspace
    signatures: Mapping[str, int]  # Of the files that exist.
    documents: set[str]
    parse: Callable[[str, bytes], Record]


class _Entry(NamedTuple):
    columns: _Row
    words: fields.Fields
    citations: list[tuple[str, bool]]
    cues: set[tuple[CueKind, str]]


class _File(NamedTuple):
    path: str
    signature: int | None  # None if the file is gone.
    digest: str | None = None
    warnings: Sequence[str] = ()
    entries: Sequence[_Entry] | None = ()  # None if the index holds this content already.


def update(db: sqlite3.Connection, source: Source, stale: list[str]) -> Iterator[int]:
    """Yields how many of `stale` are done. SQLite stores one batch while the next is parsed."""
    done, size = 0, _FIRST_BATCH
    with ThreadPoolExecutor(1) as parser:
        files: list[_File] = []
        while files or done < len(stale):
            paths = stale[done : done + size]
            following = parser.submit(_read_batch, source, paths, _known(db, paths))
            if files:
                _store(db, files)
                yield done
            files = following.result()
            done, size = done + len(files), min(size * 2, _LARGEST_BATCH)


def _known(db: sqlite3.Connection, paths: list[str]) -> dict[str, tuple[int, str | None]]:
    sql = "SELECT files.path, signature, digest FROM json_each(?) JOIN files ON files.path = value"
    rows = db.execute(sql, (json.dumps(paths),))
    return {path: (signature, digest) for path, signature, digest in rows}


def _read_batch(
    source: Source, paths: list[str], known: dict[str, tuple[int, str | None]]
) -> list[_File]:
    """The first of `paths`, as many as fit in a batch."""
    files, room = [], _BATCH_BYTES
    for path in paths:
        files.append(_read(source, path, *known.get(path, (UNSETTLED, None))))
        room -= sum(len(entry.words.body) for entry in files[-1].entries or ())
        if room < 0:
            break
    return files


def _read(source: Source, path: str, known_signature: int, known_digest: str | None) -> _File:
    if (signature := source.signatures.get(path)) is None:
        return _File(path, None)
    if signature == known_signature and signature != UNSETTLED:  # Another process came first.
        return _File(path, signature, known_digest, entries=None)
    is_document, digest = path in source.documents, None
    try:
        data = store.read(source.workspace, path)
        digest = f"{is_document:d}{hashlib.sha256(data).hexdigest()}"
        if digest == known_digest:
            return _File(path, signature, digest, entries=None)
        whole = source.parse(path, data)
    except CompoundError as error:
        return _File(path, signature, digest, [error.message])
    except OSError as error:
        return _File(path, UNSETTLED, None, [as_compound_error(error).message])
    entries = [_entry(lesson, at, whole) for at, lesson in enumerate(lessons.of(whole))]
    return _File(path, signature, digest, whole.warnings, entries)


def _entry(record: Record, number: int, whole: Record) -> _Entry:
    words = fields.of(record)
    twin = zlib.crc32(f"{record.title}{words.opening}".encode(errors="replace"))
    tags = "".join(map(tag_key, record.tags))
    created = as_day(record.created) or ""
    place = record.place if isinstance(record, lessons.Lesson) else None
    names = (record.id, record.path, number if place else None, record.digest)
    stored = json.dumps([whole.front, place, record.validity])
    columns = (*names, twin, record.kind, record.core, tags, created, stored)
    cited = filter(str.isprintable, record.cited_paths if record.kind != "document" else ())
    listed = set(record.listed_paths)
    citations = [(path, path in listed) for path in cited]
    return _Entry(columns, words, citations, _cues(record))


def _cues(record: Record) -> set[tuple[CueKind, str]]:
    """In the forms that `cues.py` reads."""
    found: set[tuple[CueKind, str]] = {("command", one_line(text)) for text in record.commands}
    for _, phrase in symptoms.of(record):
        found.add(("symptom", "\t".join([phrases.key(phrase), *phrase])))
    if record.paths:
        found.add(("path", json.dumps(record.paths)))
    return {(kind, cue) for kind, cue in found if cue.replace("\t", "").isprintable()}


def _store(db: sqlite3.Connection, files: list[_File]) -> None:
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


def _insert(db: sqlite3.Connection, table: str, rows: Sequence[_Row]) -> None:
    """In few statements, since after each one this thread waits for the interpreter's lock."""
    width = len(rows[0]) if rows else 1
    for start in range(0, len(rows), _PARAMETERS // width):
        some = rows[start : start + _PARAMETERS // width]
        places = ",".join([f"({','.join('?' * width)})"] * len(some))
        db.execute(f"INSERT INTO {table} VALUES {places}", list(chain.from_iterable(some)))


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
