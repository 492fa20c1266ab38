"""What `check` last learned from git's history, kept so that recall and the hook need no git."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from compound.base import disk
from compound.base.text import short_hash
from compound.freshness.names import LEANED_ON, citation_from_json, is_settled, mentions
from compound.project.workspace import Workspace
from compound.records.citations import Citation
from compound.records.record import Record

FILE = "history-9.sqlite"  # A change to what is stored needs a new name.
NEWS = "learned"  # Rewritten when some record reads otherwise for what was learned.
_MOST_ROWS, _MOST_UNSAVED = 300_000, 2000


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
    was_defined: bool = False
    told_in: str | None = None  # A file where only prose or a comment still has it.
    # These two depend on the record as it is now. See `evidence._weighed`.
    uses: int = 0  # In its advice.
    is_accepted: bool = False

    @property
    def is_alarm(self) -> bool:
        """A rename, or a name in the story or in passing, leaves the advice standing."""
        return self.uses >= LEANED_ON and not (self.successor or self.is_accepted)


class Known(NamedTuple):
    """What history says of one record."""

    prose: str = ""  # The digest of the body that this is about.
    citations: tuple[Citation, ...] = ()  # The files that it names, as they were then.
    gone: tuple[Gone, ...] = ()
    names: tuple[str, ...] = ()  # Those that the code has or had, and so are no examples.
    doubt: str = ""  # Why history could not tell.
    stamp: str = ""  # The record and the checkout that this was learned from.
    witnesses: tuple[str, ...] = ()  # For each name that the code still has, a file that shows it.
    homes: tuple[tuple[str, str], ...] = ()  # A cited file, and one that its fix moved into.

    def applied_to(self, stored: list[Citation]) -> list[Citation]:
        """History's citations if the record has no pins, or else its own, with their fixes."""
        found = list(self.citations) or stored
        if any(cited.sha256 for cited in stored):
            fixes = {cited.path: cited.fix for cited in self.citations}
            found = [cited._replace(fix=cited.fix or fixes.get(cited.path)) for cited in stored]
        for path, home in self.homes:
            found = [
                c._replace(moved_into=(home, *c.moved_into)) if c.path == path else c for c in found
            ]
        return found

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Known":
        prose, cited, gone, names, doubt, stamp, witnesses, homes = stored
        cited, gone = tuple(map(citation_from_json, cited)), tuple(map(_gone_from_json, gone))
        homes = tuple(map(tuple, homes))
        return cls(prose, cited, gone, tuple(names), doubt, stamp, tuple(witnesses), homes)


def _gone_from_json(stored: list[Any]) -> Gone:
    gone = Gone(*stored)
    return gone._replace(culprit=gone.culprit and Culprit(*gone.culprit))


def still_known(known: Known | None, record: Record) -> Known:
    """As much of `known` as holds for the record as it is now."""
    if known is None:
        return Known()
    if is_settled(record):
        known = known._replace(citations=())
    if known.prose == short_hash(record.body):
        return known
    gone = tuple(one for one in known.gone if mentions(record.text, one.name))
    moved = {one.successor for one in gone}
    cited = (c for c in known.citations if c.path in moved or mentions(record.text, c.path))
    return known._replace(gone=gone, citations=tuple(cited))


class HistoryCache:
    """Values by key, in a cache that may be absent, damaged or impossible to write."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._new: dict[str, str] = {}
        self._has_news = False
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
                row = self._database.execute("SELECT value FROM cache WHERE key = ?", (name,))
                (text,) = row.fetchone() or (None,)
        return json.loads(text) if text else None

    def put(self, *key: str, value: Any) -> None:
        if len(self._new) >= _MOST_UNSAVED:
            self.save()
        self._new[_name(key)] = json.dumps(value)

    def cached(self, *key: str, compute: Callable[[], Any]) -> Any:
        """A result that depends on nothing but `key`."""
        if (value := self.get(*key)) is None:
            self.put(*key, value=compute())
            return self.get(*key)
        return value

    def known(self, record_path: str) -> Known | None:
        stored = self.get("record", record_path)
        return Known.from_json(stored) if stored else None

    def learn(self, record_path: str, known: Known) -> None:
        earlier = self.known(record_path) or Known(known.prose, names=known.names)
        self._has_news |= (
            known._replace(stamp=earlier.stamp, witnesses=earlier.witnesses) != earlier
        )
        self.put("record", record_path, value=known)

    def save(self) -> None:
        new, self._new = self._new, {}
        if not (new and (folder := self._workspace.state_folder())):
            return
        try:
            with closing(sqlite3.connect(f"{folder}/{FILE}")) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value)")
                database.executemany("REPLACE INTO cache VALUES (?, ?)", new.items())
                oldest = "SELECT max(rowid) - ? FROM cache"
                database.execute(f"DELETE FROM cache WHERE rowid < ({oldest})", (_MOST_ROWS,))
            if self._has_news:
                disk.write_atomic(Path(folder, NEWS), b"")
        except (sqlite3.OperationalError, OSError):
            pass  # It is locked or read-only, and the next run learns the same again.
        except sqlite3.Error:
            self._close()
            with suppress(OSError):
                os.unlink(f"{folder}/{FILE}")

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _name(key: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]
