"""The layout of the index."""

import json

# Raise this whenever the tables, the terms or the parsing of records change.
VERSION = 8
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
    CREATE VIRTUAL TABLE words USING fts5(head, opening, body, characters, quotable UNINDEXED,
        tokenize = ascii);
    INSERT INTO words (words, rank) VALUES ('automerge', 16);
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)
"""
UNSETTLED = 0  # The signature of a file that must be read again next time.


def tag_key(tag: str) -> str:
    """A tag as it is stored and looked for, whatever its case or width."""
    import unicodedata

    return json.dumps(unicodedata.normalize("NFKC", tag).strip().casefold())
