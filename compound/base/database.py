"""A SQLite file that is only a cache, so no fault in it may fail a command."""

from __future__ import annotations

import _sqlite3 as sqlite3  # The package around it would load `datetime` as well.
import os

from compound.base.light import TYPE_CHECKING, suppress

if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection
    from typing import TypeVar

    _Result = TypeVar("_Result")


# The file is sound but cannot be used now: locked, read-only, or on a full or failing disk.
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}
# Damage inside a stored value shows only when Python uses that value.
_FAULTS = (sqlite3.Error, ValueError, TypeError, LookupError)


class Database:
    """Uses the file while it can, starts it again when it is damaged, and else uses memory.

    The journal is SQLite's default: a database in WAL mode cannot be opened in a read-only folder.
    """

    def __init__(
        self, path: str | None, schema: str, version: int, wait: float, is_durable: bool = True
    ) -> None:
        self._path, self._schema, self._version, self._wait = path, schema, version, wait
        self._connection: Connection | None = None
        self._inode: int | None = None
        self._is_durable = is_durable
        self._rebuilt = self._copied = False

    def run(self, job: Callable[[Connection], _Result]) -> _Result:
        """After a fault `job` is run again, possibly on a new and empty database."""
        while True:
            try:
                return job(self._connection or self._connect())
            except _FAULTS as fault:
                if not self._recover(fault):
                    raise

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> Connection:
        db = _open(self._path or ":memory:", self._wait)
        self._connection, self._inode = db, self._file_inode()
        db.execute(f"PRAGMA synchronous = {'NORMAL' if self._is_durable else 'OFF'}")
        db.execute("PRAGMA temp_store = MEMORY")  # A sandbox may have no temporary folder.
        if db.execute("PRAGMA user_version").fetchone()[0] != self._version:
            with transaction(db, write=True):
                self._create(db)
        return db

    def _create(self, db: Connection) -> None:
        if db.execute("PRAGMA user_version").fetchone()[0] == self._version:
            return  # Another process came first.
        if db.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise ValueError("another version's or another program's database")
        for statement in self._schema.split(";"):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {self._version}")

    def _recover(self, fault: Exception) -> bool:
        """Step down to the next way of working. False once there is none."""
        if self._path is None:
            was_copy, self._copied = self._copied, False
            self.close()
            return was_copy
        code = getattr(fault, "sqlite_errorcode", 0) & 0xFF
        if code in _UNAVAILABLE:
            self._path, self._connection = None, self._copy_to_memory()
            self._copied = self._connection is not None
            return True
        self.close()
        if self._rebuilt or not self._remove(self._path):
            self._path = None
        self._rebuilt = True
        return True

    def _copy_to_memory(self) -> Connection | None:
        """What the file already holds, so that only the changes have to be read again."""
        source, copy = self._connection, _open(":memory:", 0)
        with suppress(sqlite3.Error):
            if source:
                source.rollback()
                with transaction(source):  # Without the read lock, a backup would wait forever.
                    if source.execute("PRAGMA user_version").fetchone()[0] == self._version:
                        source.backup(copy)
        self.close()
        if copy.execute("PRAGMA user_version").fetchone()[0] == self._version:
            return copy
        copy.close()
        return None

    def _remove(self, path: str) -> bool:
        try:
            if self._file_inode() == self._inode:  # Else another process has replaced it.
                for file in (f"{path}-journal", path):
                    with suppress(FileNotFoundError):
                        os.unlink(file)
        except OSError:
            return False
        return True

    def _file_inode(self) -> int | None:
        with suppress(OSError):
            return os.stat(self._path).st_ino if self._path else None
        return None


def _open(path: str, wait: float) -> Connection:
    # The hook replies from one thread and tidies up in another, though never both at once.
    return sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)


def transaction(db: Connection, write: bool = False) -> Connection:
    """For `with`, which commits it or rolls it back."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    return db
