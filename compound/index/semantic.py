"""Similarity of meaning, for questions in other words or another language."""

import hashlib
import re
import sqlite3
from contextlib import closing

import numpy as np

from compound.base.database import Database, transaction
from compound.base.masking import mask
from compound.index import finishing
from compound.index import rows as fields
from compound.index.embedders import Embedder, Vectors, normalised
from compound.read import search
from compound.read.index import Entry, Index
from compound.read.query import Query
from compound.read.search import Filters
from compound.records.record import Record

_VERSION = 1  # Raise this whenever `passages` changes.
_SCHEMA = "CREATE TABLE vectors (key BLOB UNIQUE, passages BLOB)"
_BATCH = 8
_PASSAGE_LENGTH = 800
_CLAIMS, _SENTENCES, _SHORTEST_SENTENCE = 5, 4, 20
_SPARE_ROWS = 2000  # Vectors kept for other branches and models.
# Some models rate any two texts as 0.7 alike. These show what a model calls unrelated.
_UNRELATED = [
    "The orchestra rehearsed in the old town hall.",
    "Add the flour and stir until smooth.",
    "她在河边种了一排柳树。",
]


def passages(record: Record) -> list[str]:
    """Short texts, since a sentence model reads a question best against a sentence."""
    title, opening = mask(record.title), mask(fields.opening(record))
    claims = [*record.symptoms, *record.aliases, *fields.applies_when(record)][:_CLAIMS]
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n\n", opening)
    texts = [
        title,
        f"{title}. {opening}",
        f"{title}. {mask(record.part('resolution') or '')}",
        *map(mask, claims),
        *[sentence for sentence in sentences if len(sentence) > _SHORTEST_SENTENCE][:_SENTENCES],
    ]
    return list(dict.fromkeys(map(_sendable, texts)))


def similarities(
    index: Index, embedder: Embedder, query: Query, filters: Filters
) -> dict[Entry, float]:
    """Each entry's likeness to the query: 1 for the same meaning, and about 0 for another."""
    entries = search.entries(index, filters)
    if not entries or not query.text.strip():
        return {}
    vectors = embedder.embed([_sendable(query.text), *_UNRELATED])
    asked = vectors[0]
    chance = float(np.clip((vectors[1:] @ asked).mean(), 0, 0.99))
    keys = {
        entry: hashlib.sha256(
            repr((embedder.name, len(asked), entry.digest, entry.section)).encode()
        ).digest()
        for entry in entries
    }
    folder = index.workspace.state_folder()
    room = 2 * len(search.entries(index)) + _SPARE_ROWS

    def compare(db: sqlite3.Connection) -> dict[Entry, float]:
        _fill(db, index, embedder, keys, room)
        with transaction(db):
            stored = ((entry, _stored(db, key)) for entry, key in keys.items())
            alike = ((entry, _likeness(asked, data)) for entry, data in stored if data)
            return {entry: (likeness - chance) / (1 - chance) for entry, likeness in alike}

    path = folder and f"{folder}/vectors.sqlite"
    with closing(Database(path, _SCHEMA, _VERSION, index.wait)) as database:
        return database.run(compare)


def _fill(
    db: sqlite3.Connection, index: Index, embedder: Embedder, keys: dict[Entry, bytes], room: int
) -> None:
    known = {key for (key,) in db.execute("SELECT key FROM vectors")}
    missing = [entry for entry, key in keys.items() if key not in known]
    for start in range(0, len(missing), _BATCH):
        batch = [entry for entry in missing[start : start + _BATCH] if not _stored(db, keys[entry])]
        texts = {
            keys[entry]: passages(record)
            for entry in batch
            if (record := finishing.load(index, entry)) and record.digest == entry.digest
        }
        if texts:
            vectors = embedder.embed([text for each in texts.values() for text in each])
            ends = np.cumsum([len(each) for each in texts.values()])
            blobs = (part.astype("<f2").tobytes() for part in np.split(vectors, ends[:-1]))
            with transaction(db, write=True):
                db.executemany("REPLACE INTO vectors VALUES (?, ?)", zip(texts, blobs, strict=True))
        if index.progress:
            index.progress("Embedding records", min(start + _BATCH, len(missing)), len(missing))
    if missing and len(known) > room:
        with transaction(db, write=True):
            unused = known.difference(keys.values())
            db.executemany("DELETE FROM vectors WHERE key = ?", zip(unused))


def _stored(db: sqlite3.Connection, key: bytes) -> bytes | None:
    rows = db.execute("SELECT passages FROM vectors WHERE key = ?", (key,)).fetchall()
    return rows[0][0] if rows else None


def _likeness(asked: Vectors, data: bytes) -> float:
    """Halfway between the closest passage and the record as a whole."""
    vectors = np.frombuffer(data, "<f2").reshape(-1, len(asked)).astype(np.float32)
    return float((vectors @ asked).max() + normalised(vectors.mean(axis=0)) @ asked) / 2


def _sendable(text: str) -> str:
    return text[:_PASSAGE_LENGTH].encode(errors="replace").decode()
