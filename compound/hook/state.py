"""What the hook remembers of conversations. Hosts run hooks in parallel, so it is in SQLite."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager, suppress

from compound.base import quick_json
from compound.base.database import Database
from compound.base.light import TYPE_CHECKING
from compound.base.text import checksum
from compound.project import config
from compound.project.projects import personal_folder

if TYPE_CHECKING:
    from collections.abc import Iterator
    from sqlite3 import Connection
    from typing import Any

    from compound.project.workspace import Workspace

FILE = "hook.sqlite"
_VERSION = 1
# The first card of each injection has the `budget` that it was counted against. `lesson` is a
# checksum of its advice, and `logged_at` the size of the host's log before it.
_SCHEMA = """
    CREATE TABLE cards (conversation TEXT, record TEXT, turn INT, at REAL, trigger TEXT,
        cause TEXT, budget TEXT, lesson INT, logged_at INT, in_context INT);
    CREATE INDEX by_conversation ON cards (conversation);
    CREATE INDEX by_record ON cards (record, at);
    CREATE TABLE notes (conversation TEXT, name TEXT, at REAL, value TEXT,
        UNIQUE (conversation, name))
"""
_WAIT_SECONDS = 60  # Past any deadline: giving up on the lock would open every gate.
_KEPT_SECONDS = 30 * 24 * 3600


class State:
    """One conversation's notes, and every conversation's cards. The file is opened when needed."""

    def __init__(self, folder: str | None, conversation: str) -> None:
        self.conversation = conversation
        path = folder and os.path.join(folder, FILE)
        # At worst, a power cut repeats a card.
        self._database = Database(path, _SCHEMA, _VERSION, _WAIT_SECONDS, is_durable=False)

    def close(self) -> None:
        self._database.close()

    @property
    def is_kept(self) -> bool:
        """Whether the next hook will see it."""
        return bool(self.sql("PRAGMA database_list")[0][2])

    def sql(self, statement: str, *values: object) -> list[Any]:
        return self._database.run(lambda db: db.execute(statement, values).fetchall())

    def get(self, name: str, default: Any) -> Any:
        def stored(db: Connection) -> Any:
            sql = "SELECT value FROM notes WHERE conversation = ? AND name = ?"
            row = db.execute(sql, (ascii(self.conversation), name)).fetchone()
            return quick_json.loads(row[0]) if row else default

        return self._database.run(stored)

    def put(self, name: str, value: object) -> None:
        row = (ascii(self.conversation), name, time.time(), quick_json.dumps(value))
        self.sql("REPLACE INTO notes VALUES (?, ?, ?, ?)", *row)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """No other hook writes meanwhile."""
        self.sql("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            self._database.run(lambda db: db.rollback())
            raise
        self._database.run(lambda db: db.commit())

    @property
    def turn(self) -> int:
        return int(self.get("turn", 0))

    def begin_turn(self) -> None:
        with self.exclusive():
            if not (turn := self.turn):
                for table in ("cards", "notes"):
                    self.sql(f"DELETE FROM {table} WHERE at < ?", time.time() - _KEPT_SECONDS)
            self.put("turn", turn + 1)


def has_lessons(workspace: Workspace, user: config.UserSettings) -> bool:
    has_others = bool(user.hook.all_projects and user.projects) or os.path.isdir(personal_folder())
    return has_others or workspace.has_lessons()


def folder(workspace: Workspace, user: config.UserSettings) -> str | None:
    """The workspace's state folder, or a fallback for one that has no records or is read-only."""
    if not workspace.state_folder(create=False) and workspace.has_lessons():
        workspace.state_folder()
    return writable(workspace) or (spare(workspace) if has_lessons(workspace, user) else None)


def spare(workspace: Workspace) -> str | None:
    with suppress(OSError):
        os.makedirs(place := _fallback_folder(workspace), exist_ok=True)
        return place if os.access(place, os.W_OK) else None
    return None


def writable(workspace: Workspace) -> str | None:
    """The folder in which the workspace's index can be kept, if there is one."""
    own = workspace.state_folder(create=False)
    return own if own and os.access(own, os.W_OK) else None


def _fallback_folder(workspace: Workspace) -> str:
    return os.path.join(config.user_folder(), "state", file_name(workspace.folder))


def log_folders(workspace: Workspace) -> list[str]:
    """Wherever the hook may have written for this workspace."""
    places = (workspace.state_folder(create=False), _fallback_folder(workspace))
    return [place for place in places if place and os.path.isdir(place)]


def file_name(text: str) -> str:
    return f"{checksum(text.encode(errors='replace')):016x}"
