"""The layout of the index."""

import json
import os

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
