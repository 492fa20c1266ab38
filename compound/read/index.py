"""The index: a disposable copy of the lessons, ready to search and to show.

While the files are as they were, nothing here parses a record. Otherwise `compound.index` is
loaded to do the work, and leaves the result for the next run.
"""

from __future__ import annotations

import os
import time
from _sqlite3 import OperationalError
from collections.abc import Callable

from compound.base import quick_json
from compound.base.database import Database, transaction
from compound.base.light import TYPE_CHECKING, NamedTuple, suppress
from compound.base.text import checksum
from compound.project.workspace import SUFFIXES

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from sqlite3 import Connection
    from typing import Any, Literal, Self, TypeVar

    from compound.index.finishing import Finisher
    from compound.project.workspace import Workspace

    Form = Literal["hit", "passages", "card", "inspection", "listed"]
    _Result = TypeVar("_Result")

Progress = Callable[[str, int, int], None]  # The activity, how much is done, and of how much.

FILE = "index.sqlite"
# Raise this whenever the tables, the terms, the parsing of records or their finished forms change.
VERSION = 25
SCHEMA = """
    CREATE TABLE scan (source TEXT, folders TEXT, stamp INT, files INT, warnings TEXT, unread TEXT);
    CREATE TABLE files (path TEXT PRIMARY KEY, signature INT, digest TEXT, warnings TEXT)
        WITHOUT ROWID;
    CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT, kind TEXT, path TEXT, section INT,
        digest TEXT, checksum INT, twin INT, first_day TEXT, last_day TEXT, retired TEXT,
        successor_path TEXT, title TEXT, successor TEXT, core INT, tags TEXT, created TEXT,
        place TEXT, title_key INT, listed_key INT);
    CREATE INDEX by_title ON entries (title_key);
    CREATE INDEX by_listed ON entries (listed_key);
    CREATE INDEX by_wording ON entries (title COLLATE NOCASE);
    CREATE INDEX by_path ON entries (path);
    CREATE INDEX only_core ON entries (core) WHERE core;
    CREATE TABLE citations (entry INT, path TEXT, listed INT, PRIMARY KEY (entry, path))
        WITHOUT ROWID;
    CREATE INDEX by_cited ON citations (path);
    CREATE TABLE cues (kind TEXT, entry INT, cue TEXT, PRIMARY KEY (kind, entry, cue))
        WITHOUT ROWID;
    CREATE TABLE finished (path TEXT, name TEXT, form TEXT, digest TEXT, sources TEXT, stamp INT,
        value TEXT, UNIQUE (path, name, form));
    CREATE VIRTUAL TABLE words USING fts5(head, opening, body, characters, quotable UNINDEXED,
        language, tokenize = ascii);
    INSERT INTO words (words, rank) VALUES ('automerge', 16);
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)
"""
NEVER = "9999-99-99"
UNSETTLED = 0  # The signature of a file that must be read again next time.
_SAVE_WAIT_MS = 100
# The files whose edits matter in a watched folder: lessons, and git's lists of what to ignore.
_WATCHED = (*SUFFIXES, ".txt", ".gitignore", "exclude")


class Entry(NamedTuple):
    """One lesson: a whole file, or a part of one."""

    row: int
    id: str
    kind: str
    path: str
    section: int | None  # Its number in its file, or None if it is the whole file.
    digest: str
    checksum: int  # Of the file, like the digest, but checked without loading hashlib.
    twin: int  # Equal for copies of one lesson.
    first_day: str
    last_day: str
    retired: str  # From this day on.
    successor_path: str | None
    title: str  # As the catalogue lists it.

    def in_force(self, day: str) -> bool:
        return self.first_day <= day <= self.last_day and day < self.retired


ENTRY_COLUMNS = """entries.id, entries.name, entries.kind, entries.path, section, entries.digest,
    checksum, twin, first_day, last_day, retired, successor_path, title"""


class Scan(NamedTuple):
    """What the last look at the folders found."""

    files: int
    warnings: list[str]  # What is wrong with them, unreadable ones included.
    unread: list[str]  # Advice on files of lessons that are not searched.


class Index:
    """Open it with `with`. The first read brings it up to date with the files."""

    def __init__(self, workspace: Workspace, progress: Progress | None = None, wait: float = 60):
        """`wait` is the seconds to wait for another process, before working from memory."""
        self.workspace, self.progress, self.wait = workspace, progress, wait
        self.source = quick_json.dumps(workspace.contents)
        folder = workspace.state_folder(create=False)
        if not folder and workspace.has_lessons():
            folder = workspace.state_folder()
        self._database = Database(folder and os.path.join(folder, FILE), SCHEMA, VERSION, wait)
        self._current: tuple[Connection, Scan] | None = None
        self._checksums: dict[str, int | None] = {}
        self._statuses: dict[str, int] = {}
        self._stamps: dict[tuple[str, ...], int] = {}
        self.parsed: dict[str, Any] = {}  # Files of many lessons, so that each is parsed once.
        self.unsaved: list[tuple[object, ...]] = []  # Rows of `finished`.
        self.finisher: Finisher | None = None
        self._local: Index | None = None

    def beside(self, own: Index | None) -> Self:
        """For the index of a project's packs, names that of the project's own lessons."""
        self._local = own if self.workspace.is_shelf else None
        return self

    def overruled(self, entries: Sequence[Entry]) -> set[Entry]:
        """Those lessons of packs that the project has a twin of, or has retired."""
        if not (self._local and entries):
            return set()
        sql = f"""SELECT asked.key, {ENTRY_COLUMNS} FROM json_each(?) AS asked JOIN entries
            ON title = asked.value COLLATE NOCASE"""
        titles = quick_json.dumps([entry.title for entry in entries])
        twins = self._local.read(lambda db: db.execute(sql, (titles,)).fetchall())
        found = {entries[at] for at, *twin in twins if Entry(*twin).in_force(today())}
        retired = {name.casefold() for name in self._local.cues("retires")}
        for entry in entries if retired else ():
            if f"{self.workspace.pack_name(entry.path)}/{entry.id}".casefold() in retired:
                found.add(entry)
        return found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.unsaved or None in self._checksums.values():
            self._database.run(self._leave)
        self._database.close()

    def _leave(self, db: Connection) -> None:
        """Keep what a read had to work out, and have the next one read edited files again."""
        db.execute(f"PRAGMA busy_timeout = {_SAVE_WAIT_MS}")
        # If it is locked or read-only, the next run works out the same.
        with suppress(OperationalError), transaction(db, write=True):
            db.executemany("REPLACE INTO finished VALUES (?, ?, ?, ?, ?, ?, ?)", self.unsaved)
            for path in (path for path, found in self._checksums.items() if found is None):
                db.execute("UPDATE files SET signature = ? WHERE path = ?", (UNSETTLED, path))
                db.execute("DELETE FROM scan")

    def is_current(self) -> bool:
        """Whether a read will be quick."""
        return self._database.run(self._is_current)

    def read(self, job: Callable[[Connection], _Result]) -> _Result:
        """Run `job` on one consistent state of the index, again if the index proves damaged."""

        def refresh_and_run(db: Connection) -> _Result:
            if not self._is_current(db):
                from compound.index import build

                self._current = db, build.refresh(self, db)
            with transaction(db):
                return job(db)

        return self._database.run(refresh_and_run)

    def scan(self) -> Scan:
        self.read(lambda _: None)
        assert self._current
        return self._current[1]

    def cues(self, kind: str) -> list[str]:
        """Those of every lesson, in force or not."""
        sql = "SELECT cue FROM cues WHERE kind = ?"
        return self.read(lambda db: [cue for (cue,) in db.execute(sql, (kind,))])

    def finished(self, entry: Entry, form: Form) -> Any:
        """The lesson in one of its shown forms, or None if its file is gone or broken by now."""
        sql = """SELECT sources, stamp, value FROM finished
            WHERE path = ? AND name = ? AND form = ? AND digest = ?"""

        def look_up(db: Connection) -> Any:
            row = db.execute(sql, (entry.path, entry.id, form, entry.digest)).fetchone()
            if row and row[1] == self.stamp_of_files(quick_json.loads(row[0])):
                return quick_json.loads(row[2])
            return None

        if self.agrees(entry) and (value := self.read(look_up)) is not None:
            return value
        from compound.index import finishing

        return finishing.on_demand(self, entry, form)

    def path_of(self, entry: Entry) -> str:
        """Not the one in a finished form: the project's folder may have moved since."""
        return os.path.join(self.workspace.folder, os.path.normpath(entry.path))

    def agrees(self, entry: Entry) -> bool:
        """Windows has no change time, so an edit that restores size and time shows only here."""
        if entry.path not in self._checksums:
            try:
                with open(os.path.join(self.workspace.folder, entry.path), "rb", 0) as file:
                    is_same = checksum(file.readall()) == entry.checksum
            except OSError:
                is_same = False
            self._checksums[entry.path] = entry.checksum if is_same else None
        return self._checksums[entry.path] == entry.checksum

    def stamp_of_files(self, paths: Iterable[str]) -> int:
        return stamp_of_files(self.workspace.folder, paths, self._statuses)

    def stamp_of_folders(self, folders: list[str]) -> int:
        """As they were at the first look, which comes before any of their files is read."""
        if (key := tuple(folders)) not in self._stamps:
            self._stamps[key] = _stamp_of_folders(self.workspace.folder, folders)
        return self._stamps[key]

    def _is_current(self, db: Connection) -> bool:
        if self._current and self._current[0] is db:
            return True
        sql = "SELECT folders, stamp, files, warnings, unread FROM scan WHERE source = ?"
        row = db.execute(sql, (self.source,)).fetchone()
        if not row or row[1] != self.stamp_of_folders(quick_json.loads(row[0])):
            return False
        self._current = db, Scan(row[2], quick_json.loads(row[3]), quick_json.loads(row[4]))
        return True


def stamp_of_files(root: str, paths: Iterable[str], known: dict[str, int]) -> int:
    """A number that changes when any of them does, or comes or goes."""
    total = 0
    for path in paths:
        if path not in known:
            try:
                known[path] = _stamp([os.stat(os.path.join(root, path))])
            except (OSError, ValueError):
                known[path] = 0
        total = hash((total, known[path]))
    return total


def git_files(workspace: Workspace) -> list[str]:
    """One of these changes whenever git stages, commits or switches something."""
    folder = workspace.git_folder()
    return [f"{folder}/{name}" for name in ("HEAD", "index", "logs/HEAD")] if folder else []


def _stamp_of_folders(root: str, folders: Iterable[str]) -> int:
    """A number that changes with any lesson or folder in these. Each run pays for it."""
    stamps = []
    for folder in folders:
        try:
            stamps.append(_stamp_of_folder(os.path.join(root, folder)))
        except OSError as error:
            stamps.append(error.errno or 0)
    return hash(tuple(stamps))


def _stamp_of_folder(folder: str) -> int:
    if os.scandir not in os.supports_fd:
        return _stamp_of_entries(list(os.scandir(folder)))
    # Given the open folder, the system need not walk each file's whole path.
    opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return _stamp_of_entries(list(os.scandir(opened)))
    finally:
        os.close(opened)


def _stamp_of_entries(entries: list[os.DirEntry[str]]) -> int:
    entries = [one for one in entries if one.name.lower().endswith(_WATCHED) or one.is_dir()]
    names = "/".join([one.name for one in entries])
    return hash(
        (checksum(os.fsencode(names)), _stamp([one.stat() for one in entries if one.is_file()]))
    )


def _stamp(statuses: list[os.stat_result]) -> int:
    """The change time catches an edit that keeps the size and the modification time."""
    return hash(tuple([(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in statuses]))


def today() -> str:
    return time.strftime("%Y-%m-%d")


def tag_key(tag: str) -> str:
    """A tag as it is stored and looked for, whatever its case or width."""
    import unicodedata

    return quick_json.dumps(unicodedata.normalize("NFKC", tag).strip().casefold())
