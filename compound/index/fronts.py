"""Loading one record with the front matter that the index kept, which spares loading YAML."""

import hashlib
import json
import sqlite3
from contextlib import closing, suppress

from compound.project.workspace import Workspace
from compound.read.index import FILE, VERSION
from compound.records import store
from compound.records.record import Front, Record


def load(workspace: Workspace, path: str) -> Record:
    """As `store.load`. The index is neither built nor brought up to date for it."""
    data = store.read(workspace, path)
    front = _kept(workspace, path, hashlib.sha256(data).hexdigest())
    return store.parse(workspace, path, data, front)


def _kept(workspace: Workspace, path: str, digest: str) -> Front | None:
    if not (folder := workspace.state_folder(create=False)) or not (folder / FILE).is_file():
        return None
    sql = """SELECT front FROM entries, pragma_user_version
        WHERE user_version = ? AND path = ? AND digest = ? AND kind != 'document'"""
    with (
        suppress(sqlite3.Error, ValueError, TypeError),
        closing(sqlite3.connect(folder / FILE, timeout=0)) as db,
    ):
        if row := db.execute(sql, (VERSION, path, digest)).fetchone():
            (fields, problems), _, _ = json.loads(row[0])
            return fields, problems
    return None
