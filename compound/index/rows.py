"""What the index keeps of a file, worked out without the database."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from compound.base.errors import CompoundError, as_compound_error
from compound.base.text import one_line
from compound.index import fields, symptoms
from compound.project.workspace import Workspace
from compound.read import cues as phrases
from compound.read.cues import CueKind
from compound.read.index import UNSETTLED, tag_key
from compound.records import lessons, store
from compound.records.record import Record
from compound.records.values import as_day

_BATCH_BYTES = 8_000_000

Row = tuple[object, ...]


class Stale(NamedTuple):
    """A file to look at, and what the index holds of it."""

    path: str
    is_document: bool
    signature: int | None  # None if the file is gone.
    known_signature: int = UNSETTLED
    known_digest: str | None = None


class EntryRows(NamedTuple):
    columns: Row
    words: fields.Fields
    citations: list[tuple[str, bool]]
    cues: set[tuple[CueKind, str]]


class FileRows(NamedTuple):
    path: str
    signature: int | None  # None if the file is gone.
    digest: str | None = None
    warnings: Sequence[str] = ()
    entries: Sequence[EntryRows] | None = ()  # None if the index holds this content already.


def of_batch(workspace: Workspace, batch: list[Stale]) -> list[FileRows]:
    """For the first of `batch`, as many as fit in one transaction."""
    files, room = [], _BATCH_BYTES
    for stale in batch:
        files.append(_of_file(workspace, stale))
        room -= sum(len(entry.words.body) for entry in files[-1].entries or ())
        if room < 0:
            break
    return files


def _of_file(workspace: Workspace, stale: Stale) -> FileRows:
    path, is_document, signature, known_signature, known_digest = stale
    if signature is None:
        return FileRows(path, None)
    if signature == known_signature and signature != UNSETTLED:  # Another process came first.
        return FileRows(path, signature, known_digest, entries=None)
    digest = None
    try:
        data = store.read(workspace, path)
        digest = f"{is_document:d}{hashlib.sha256(data).hexdigest()}"
        if digest == known_digest:
            return FileRows(path, signature, digest, entries=None)
        whole = store.parse(workspace, path, data, is_document=is_document)
    except CompoundError as error:
        return FileRows(path, signature, digest, [error.message])
    except OSError as error:
        return FileRows(path, UNSETTLED, None, [as_compound_error(error).message])
    entries = [_entry(lesson, at, whole) for at, lesson in enumerate(lessons.of(whole))]
    return FileRows(path, signature, digest, whole.warnings + lessons.excess(whole), entries)


def _entry(record: Record, number: int, whole: Record) -> EntryRows:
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
    return EntryRows(columns, words, citations, _cues(record))


def _cues(record: Record) -> set[tuple[CueKind, str]]:
    """In the forms that `cues.py` reads."""
    found: set[tuple[CueKind, str]] = {("command", one_line(text)) for text in record.commands}
    for _, phrase in symptoms.of(record):
        found.add(("symptom", "\t".join([phrases.key(phrase), *phrase])))
    if record.paths:
        found.add(("path", json.dumps(record.paths)))
    return {(kind, cue) for kind, cue in found if cue.replace("\t", "").isprintable()}
