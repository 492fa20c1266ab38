"""What `check` last learned from git's history, kept so that recall and the hook need no git."""

import hashlib
import json
import os
import posixpath
import re
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import Any, NamedTuple

from compound.base.text import short_hash
from compound.project.workspace import Workspace
from compound.records import keys
from compound.records.citations import Anchor, Citation
from compound.records.record import Record
from compound.records.values import as_list

FILE = "history-2.sqlite"  # A change to what is stored needs a new name.
_MOST_ROWS = 300_000


class Culprit(NamedTuple):
    """The commit that made a change."""

    commit: str
    date: str
    subject: str


class Gone(NamedTuple):
    """A path or an identifier that a record uses, and that the code no longer has."""

    name: str
    is_path: bool
    file: str | None = None  # Where it last was.
    culprit: Culprit | None = None
    successor: str | None = None
    is_accepted: bool = False  # So it is no alarm, though a reader is still told.

    @property
    def has_only_moved(self) -> bool:
        return self.is_path and self.successor is not None


class Remains(NamedTuple):
    """What a file has of a fix that was inferred from history."""

    size: int  # The phrases that the fix added.
    kept: float  # The share of them that is there.
    back: float  # The share of those it removed that is there again.

    @property
    def is_undone(self) -> bool:
        return self.kept < 0.5 and self.back > 0.5

    @property
    def is_lost(self) -> bool:
        return self.is_undone or self.kept < 0.25


class Known(NamedTuple):
    """What history says of one record."""

    prose: str = ""  # The digest of the body that this is about.
    citations: tuple[Citation, ...] = ()  # The files that it names, as they were then.
    gone: tuple[Gone, ...] = ()
    names: tuple[str, ...] = ()  # Those that the code has or had, and so are no examples.
    new_homes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # The files that a fix moved into.
    doubt: str = ""  # Why history could not tell.
    stamp: str = ""  # The record and the checkout that this was learned from.

    def applied_to(self, stored: list[Citation]) -> list[Citation]:
        """History's citations if the record has no pins, or else its own, with their fixes."""
        found = list(self.citations) or stored
        if any(cited.sha256 for cited in stored):
            fixes = {cited.path: cited.fix for cited in self.citations}
            found = [c._replace(fix=c.fix or fixes.get(c.path)) for c in stored]
        homes = dict(self.new_homes)
        return [c._replace(moved_into=homes.get(c.path, c.moved_into)) for c in found]

    def without(self, accepted: Collection[str]) -> "Known":
        return self._replace(gone=tuple(one for one in self.gone if one.name not in accepted))

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Known":
        prose, cited, gone, names, homes, doubt, stamp = stored
        lost = (Gone(*one)._replace(culprit=one[3] and Culprit(*one[3])) for one in gone)
        moved = tuple((path, tuple(files)) for path, files in homes)
        return cls(
            prose, citations_from_json(cited), tuple(lost), tuple(names), moved, doubt, stamp
        )


def citations_from_json(stored: list[Any]) -> tuple[Citation, ...]:
    return tuple(
        Citation(path, sha256, (), fix and Anchor(*fix), is_inferred=True)
        for path, sha256, _, fix, *_ in stored
    )


def prose_digest(body: str) -> str:
    return short_hash(body)


def is_settled(record: Record) -> bool:
    """Whether its own citations are the whole list: `pin` completed it, or its author chose it."""
    has_names = keys.WATCHED_NAMES in record.fields or keys.GONE_NAMES in record.fields
    return has_names or (bool(record.schema) and any(cited.sha256 for cited in record.citations))


def still_known(known: Known | None, record: Record) -> Known:
    """As much of `known` as holds for the record as it is now."""
    if known is None:
        return Known()
    if is_settled(record):
        known = known._replace(citations=())
    if known.prose == prose_digest(record.body):
        return known
    gone = tuple(one for one in known.gone if mentions(record.text, one.name))
    moved = {one.successor for one in gone}
    cited = (c for c in known.citations if c.path in moved or mentions(record.text, c.path))
    return known._replace(gone=gone, citations=tuple(cited))


def mentions(text: str, name: str) -> bool:
    """Whether it has the identifier, or the last part of the path, as a whole word."""
    last = posixpath.basename(name)
    if last not in text:
        return False
    return re.search(rf"(?<!\w){re.escape(last)}(?!\w)", text, re.ASCII) is not None


def with_accepted(known: Known, record: Record) -> Known:
    """An accepted name is no alarm. It is still told of while the advice itself uses it."""
    if not (accepted := as_list(record.whole.fields.get(keys.GONE_NAMES))):
        return known
    advice = record.part("resolution") or record.body
    seen = {one.name: one for one in known.gone}
    dead = (
        seen.get(name, Gone(name, "/" in name or "." in name))._replace(is_accepted=True)
        for name in accepted
        if mentions(advice, name) and (name in seen or name not in known.names)
    )
    return known._replace(gone=(*known.without(accepted).gone, *dead))


class HistoryCache:
    """Values by key, in a cache that may be absent, damaged or impossible to write."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._new: dict[str, str] = {}
        self._database: sqlite3.Connection | None = None
        if (folder := workspace.state_folder(create=False)) and os.path.isfile(f"{folder}/{FILE}"):
            with suppress(sqlite3.Error):
                self._database = sqlite3.connect(f"{folder}/{FILE}", 0.2, check_same_thread=False)

    def __del__(self) -> None:
        self._close()

    def get(self, *key: str) -> Any:
        """The value as JSON gives it back, or None."""
        name = _name(key)
        text = self._new.get(name)
        if text is None and self._database:
            with suppress(sqlite3.Error):
                row = self._database.execute("SELECT value FROM memory WHERE key = ?", (name,))
                (text,) = row.fetchone() or (None,)
        return json.loads(text) if text else None

    def put(self, *key: str, value: Any) -> None:
        self._new[_name(key)] = json.dumps(value)

    def cached(self, *key: str, compute: Callable[[], Any]) -> Any:
        """A result that depends on nothing but `key`. None is not kept."""
        if (value := self.get(*key)) is None and (value := compute()) is not None:
            self.put(*key, value=value)
            return self.get(*key)
        return value

    def known(self, record_path: str) -> Known | None:
        stored = self.get("record", record_path)
        return Known.from_json(stored) if stored else None

    def save(self) -> None:
        if not (self._new and (folder := self._workspace.state_folder())):
            return
        self._close()
        try:
            with closing(sqlite3.connect(f"{folder}/{FILE}")) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS memory (key TEXT PRIMARY KEY, value)")
                database.executemany("REPLACE INTO memory VALUES (?, ?)", self._new.items())
                oldest = "SELECT max(rowid) - ? FROM memory"
                database.execute(f"DELETE FROM memory WHERE rowid < ({oldest})", (_MOST_ROWS,))
        except sqlite3.OperationalError:
            pass  # It is locked or read-only, and the next run learns the same again.
        except sqlite3.Error:
            with suppress(OSError):
                os.unlink(f"{folder}/{FILE}")

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _name(key: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]
