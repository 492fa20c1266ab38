"""Bringing the index into line with the files."""

import json
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from zlib import crc32

from compound.base.database import transaction
from compound.base.masking import mask
from compound.index import finishing
from compound.index.readers import Readers
from compound.index.rows import FileRows, Row, Stale
from compound.project.workspace import Workspace
from compound.read.index import UNSETTLED, Index, Scan
from compound.read.ranking import Fields
from compound.records import documents, store

_FIRST_BATCH, _LARGEST_BATCH = 16, 256  # Even a process with a short deadline commits something.
# Of more changed files, each lesson is finished when it is first wanted, and most never are.
_FINISHED_AT_ONCE = 1000


def refresh(index: Index, db: sqlite3.Connection) -> Scan:
    workspace, now = index.workspace, time.time_ns()
    if workspace.state_folder(create=False):
        workspace.state_folder()  # Mends it, if it no longer hides itself from git.
    # The stamp comes before the files are read, so that any later edit undoes it.
    folders = [*store.folders(workspace), *documents.folders(workspace)]
    stamp = index.stamp_of_folders(folders)
    warnings: list[str] = []
    signatures = {path: _signature(path, one, now) for path, one in store.scan(workspace, warnings)}
    others = {
        path: one for path, one in documents.scan(workspace, warnings) if path not in signatures
    }
    signatures |= {path: -_signature(path, one, now) for path, one in others.items()}

    for path, signature in signatures.items():  # With another unit, a file is read again.
        if signature != UNSETTLED and (unit := documents.unit(workspace, path)):
            signatures[path] = signature ^ crc32(unit.encode())

    known = dict(db.execute("SELECT path, signature FROM files"))
    stale = [
        Stale(path, path in others, signature, known.get(path, UNSETTLED))
        for path, signature in signatures.items()
        if signature == UNSETTLED or known.get(path) != signature
    ]
    stale += [Stale(path, False, None) for path in known if path not in signatures]
    for done in _update(db, workspace, stale):
        if index.progress:
            index.progress("Indexing records", done, len(stale))

    unread = [] if workspace.is_shelf else documents.unread(workspace)
    with transaction(db, write=True):
        _link_successors(db, workspace, list(signatures))
        if workspace.is_shelf and len(stale) > _LARGEST_BATCH:  # Seldom written, and often read.
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
        sql = "SELECT warnings FROM files WHERE warnings IS NOT NULL ORDER BY path"
        warnings += (warning for (text,) in db.execute(sql) for warning in json.loads(text))
        advice = [mask(documents.unread_advice(unread))] if unread else []
        withdrawn = db.execute("SELECT DISTINCT path FROM entries WHERE retired = ''")
        advice += map(mask, store.archive_advice(workspace, [path for (path,) in withdrawn]))
        scan = Scan(len(signatures), list(map(mask, warnings)), advice)
        db.execute("DELETE FROM scan")
        # Another process may have stored what it read before the last edit.
        is_ours = dict(db.execute("SELECT path, signature FROM files")) == signatures
        if is_ours and UNSETTLED not in signatures.values():
            found = (scan.files, json.dumps(scan.warnings), json.dumps(scan.unread))
            _insert(db, "scan", [(index.source, json.dumps(folders), stamp, *found)])
    return scan


def _signature(path: str, status: os.stat_result, now: int) -> int:
    if not finishing.is_settled(status, now):
        return UNSETTLED
    times = (status.st_mtime_ns, status.st_ctime_ns)
    return hash((crc32(path.encode()), status.st_size, *times, status.st_ino)) >> 1


def _update(db: sqlite3.Connection, workspace: Workspace, stale: list[Stale]) -> Iterator[int]:
    """Yields how many of `stale` are done. Any helpers read on while a batch is stored."""
    done, asked, size = 0, 0, _FIRST_BATCH
    coming: deque[tuple[list[Stale], Callable[[], list[FileRows]]]] = deque()
    with Readers(workspace, len(stale), finishes=len(stale) <= _FINISHED_AT_ONCE) as readers:
        while done < len(stale):
            while asked < len(stale) and len(coming) <= readers.count:
                batch = _as_stored_now(db, stale[asked : asked + size])
                coming.append((batch, readers.submit(batch)))
                asked, size = asked + len(batch), min(size * 2, _LARGEST_BATCH, len(stale) // 8 + 1)
            batch, receive = coming.popleft()
            files = receive()
            if left_over := batch[len(files) :]:
                coming.appendleft((left_over, readers.submit(left_over)))
            _store(db, files)
            done += len(files)
            yield done


def _as_stored_now(db: sqlite3.Connection, batch: list[Stale]) -> list[Stale]:
    """Another process may have read some of them meanwhile."""
    sql = "SELECT files.path, signature, digest FROM json_each(?) JOIN files ON files.path = value"
    paths = json.dumps([one.path for one in batch])
    known = {path: held for path, *held in db.execute(sql, (paths,))}
    return [Stale(*one[:3], *known.get(one.path, ())) for one in batch]


def _store(db: sqlite3.Connection, files: list[FileRows]) -> None:
    touched = [(file.signature, file.path, file.digest) for file in files if file.entries is None]
    changed = [file for file in files if file.entries is not None]
    present = [
        (f.path, f.signature, f.digest, json.dumps(f.warnings) if f.warnings else None)
        for f in changed
        if f.signature is not None
    ]
    with transaction(db, write=True):
        db.execute("DELETE FROM scan")
        db.executemany("UPDATE files SET signature = ? WHERE path = ? AND digest = ?", touched)
        _forget(db, [file.path for file in changed])
        _insert(db, "files", present)
        (last,) = db.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()
        new = list(enumerate((entry for file in changed for entry in file.entries or ()), last + 1))
        _insert(db, "entries", [(row, *entry.columns) for row, entry in new])
        _insert(db, "citations", [(row, *cited) for row, entry in new for cited in entry.citations])
        _insert(db, "cues", [(kind, row, cue) for row, entry in new for kind, cue in entry.cues])
        _insert(db, "finished", [form for _, entry in new for form in entry.finished])
        words = f"words (rowid, {', '.join(Fields._fields)})"
        _insert(db, words, [(row, *entry.words) for row, entry in new])


def _link_successors(db: sqlite3.Connection, workspace: Workspace, paths: list[str]) -> None:
    """A successor is named by an id, and which file that means depends on all the others."""
    by_name: dict[str, list[str]] = {}
    sql = "SELECT id, successor, successor_path FROM entries WHERE successor IS NOT NULL"
    named = db.execute(sql).fetchall()
    for path in paths if named else ():
        by_name.setdefault(store.stem(path), []).append(path)
    for row, successor, linked in named:
        found = store.matching(workspace, successor, by_name.get(store.stem(successor), []))
        if (target := found[0] if len(found) == 1 else None) != linked:
            db.execute("UPDATE entries SET successor_path = ? WHERE id = ?", (target, row))


def _insert(db: sqlite3.Connection, table: str, values: Sequence[Row]) -> None:
    if values:
        db.executemany(f"REPLACE INTO {table} VALUES ({','.join('?' * len(values[0]))})", values)


def _forget(db: sqlite3.Connection, paths: list[str]) -> None:
    listed = "path IN (SELECT value FROM json_each(?))"
    for sql in (
        f"DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE {listed})",
        f"DELETE FROM citations WHERE entry IN (SELECT id FROM entries WHERE {listed})",
        f"DELETE FROM cues WHERE entry IN (SELECT id FROM entries WHERE {listed})",
        f"DELETE FROM finished WHERE {listed}",
        f"DELETE FROM entries WHERE {listed}",
        f"DELETE FROM files WHERE {listed}",
    ):
        db.execute(sql, (json.dumps(paths),))
