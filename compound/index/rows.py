"""What the index keeps of a file, worked out without the database."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from compound.base.errors import CompoundError, as_compound_error
from compound.base.text import checksum, one_line
from compound.guards.proof import guards_of
from compound.index import finishing
from compound.index.finishing import Finisher
from compound.index.finishing import Row as Row
from compound.project.workspace import Workspace
from compound.read import cues, languages, quotes
from compound.read.catalogue import title_key
from compound.read.index import NEVER, UNSETTLED, tag_key
from compound.read.ranking import LANGUAGE_MARK, Fields
from compound.read.terms import grammar_terms, is_unspaced, spaced
from compound.records import citations, documents, keys, lessons, store, symptoms
from compound.records.record import Record
from compound.records.values import as_day, as_list, as_text

_BATCH_BYTES = 8_000_000
_FINISHED_FILE_BYTES = 100_000  # The lessons of a larger file are finished when they are wanted.


class Stale(NamedTuple):
    """A file to look at, and what the index holds of it."""

    path: str
    is_document: bool
    signature: int | None  # None if the file is gone.
    known_signature: int = UNSETTLED
    known_digest: str | None = None


class EntryRows(NamedTuple):
    columns: Row
    words: Fields
    citations: list[tuple[str, bool]]
    cues: set[tuple[str, str]]
    finished: list[Row]


class FileRows(NamedTuple):
    path: str
    signature: int | None  # None if the file is gone.
    digest: str | None = None
    warnings: Sequence[str] = ()
    entries: Sequence[EntryRows] | None = ()  # None if the index holds this content already.


def of_batch(workspace: Workspace, batch: list[Stale], finishes: bool) -> list[FileRows]:
    """For the first of `batch`, as many as fit in one transaction."""
    files, room = [], _BATCH_BYTES
    finisher = Finisher(workspace) if finishes else None
    for stale in batch:
        files.append(_of_file(workspace, stale, finisher))
        room -= sum(len(entry.words.body) for entry in files[-1].entries or ())
        if room < 0:
            break
    return files


def _of_file(workspace: Workspace, stale: Stale, finisher: Finisher | None) -> FileRows:
    path, is_document, signature, known_signature, known_digest = stale
    if signature is None:
        return FileRows(path, None)
    if signature == known_signature and signature != UNSETTLED:  # Another process came first.
        return FileRows(path, signature, known_digest, entries=None)
    digest = None
    try:
        data = store.read(workspace, path)
        digest = (
            f"{is_document:d}{documents.unit(workspace, path)}{hashlib.sha256(data).hexdigest()}"
        )
        if digest == known_digest:
            return FileRows(path, signature, digest, entries=None)
        whole = store.parse(workspace, path, data, is_document=is_document)
    except CompoundError as error:
        return FileRows(path, signature, digest, [error.message])
    except OSError as error:
        return FileRows(path, UNSETTLED, None, [as_compound_error(error).message])
    finisher = finisher if len(data) <= _FINISHED_FILE_BYTES else None
    of_file, entries = checksum(data), []
    for number, lesson in enumerate(lessons.of(whole)):
        finished = finisher.in_advance(lesson) if finisher else []
        entry = _entry(lesson, number, of_file, finished)
        entries.append(_of_pack(entry) if workspace.is_shelf else entry)
    warnings = whole.warnings + lessons.excess(whole)
    return FileRows(path, signature, digest, warnings, entries)


def _of_pack(entry: EntryRows) -> EntryRows:
    """The files that it cites are another repository's, though this one may have their names."""
    return entry._replace(citations=[], cues={one for one in entry.cues if one[0] != "anchor"})


def _entry(record: Record, number: int, of_file: int, finished: list[Row]) -> EntryRows:
    words = _fields(record)
    twin = crc32(f"{record.title}{words.opening}".encode(errors="replace"))
    place = record.place if isinstance(record, lessons.Lesson) else None
    is_withdrawn, retired, first_day, last_day, successor = record.validity
    title = finishing.listed_title(record)
    columns = (
        *(record.id, record.kind, record.path, number if place else None),
        *(record.digest, of_file, twin),
        *(first_day or "", last_day or NEVER, "" if is_withdrawn else retired or NEVER),
        *(None, title, successor, record.core, "".join(map(tag_key, record.tags))),
        *(as_day(record.created) or "", json.dumps(place)),
        *(title_key(record.title), title_key(title)),
    )
    cited = filter(str.isprintable, record.cited_paths if record.kind != "document" else ())
    listed = set(record.listed_paths)
    paths = [(path, path in listed) for path in cited]
    return EntryRows(columns, words, paths, _cues(record), finished)


def _cues(record: Record) -> set[tuple[str, str]]:
    """In the forms that `cues.py` reads."""
    found: set[tuple[str, str]] = {("command", one_line(text)) for text in record.commands}
    for _, phrase in symptoms.of(record):
        found.add(("symptom", "\t".join([cues.key(phrase), *phrase])))
    found.update(("retires", name) for name in as_list(record.fields.get("retires")))
    if record.paths:
        found.add(("path", json.dumps(record.paths)))
    for guard in guards_of(record):
        if not guard.lack():
            found.add(("guard", f"{json.dumps(guard.paths)}\t{json.dumps(guard)}"))
    for cited in citations.merged(record.citations) if record.whole is record else ():
        if cited.anchors:
            found.add(("anchor", f"{json.dumps(cited.path)}\t{json.dumps(cited.anchors)}"))
    return {(kind, cue) for kind, cue in found if cue.replace("\t", "").isprintable()}


_OPENING_LENGTH = 1500
# Our own keys, and other tools' names for them, are indexed by other means or not at all.
_NOT_PROSE = {*keys.IN_FRONT_MATTER, "date", "symptom", "applies_when", "globs"}


def _fields(record: Record) -> Fields:
    symptoms = re.sub(languages.FRAME, "", "\n".join([*record.symptoms, *record.aliases]))
    labels = [record.title, symptoms, *record.tags]
    name = record.id.rpartition("/")[2]
    extra = [as_text(value) for key, value in record.fields.items() if key not in _NOT_PROSE]
    prose = [record.title] + [
        text if record.schema else f"{heading}\n{text}" for heading, _, text in record.sections
    ]
    named = [*record.listed_paths, *record.paths, *record.commands]
    written = "\n".join([*prose, *([] if record.schema1 else extra), *named])
    language = languages.language_of("\n".join([*prose, *labels[1:]]))
    head = spaced("\n".join([*labels, name, *applies_when(record)]), language)
    body, mark = spaced(written, language), ""
    if language != languages.ENGLISH:
        # Some listed words are nouns too, which should find the record if asked for alone.
        body += "".join(f"{term} " for term in grammar_terms(written, language))
        mark = LANGUAGE_MARK + language
    letters = set("".join(text for text in (head, body) if not text.isascii()))
    characters = " ".join(sorted(filter(is_unspaced, letters)))
    problem = spaced(opening(record), language)
    quotable = quotes.quotable(record.title, symptoms, language)
    return Fields(head, problem, body, characters, quotable, mark)


def applies_when(record: Record) -> list[str]:
    return as_list(record.fields.get("applies_when"))


def opening(record: Record) -> str:
    """The problem as the record states it, or else its first words."""
    stated = [section.text for section in record.sections if section.role == "problem"]
    return "\n".join(stated or (section.text for section in record.sections))[:_OPENING_LENGTH]
