"""Which records may answer: filters, validity dates and succession."""

import json
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from compound.records import store
from compound.records.validity import Validity
from compound.search.index import ENTRY_COLUMNS, Entry, Index
from compound.search.tables import tag_key


class Filters(NamedTuple):
    tags: Sequence[str] = ()  # All of them.
    kind: str | None = None
    files: Sequence[str] = ()  # Any of them; relative to the workspace, and may be folders.
    day: str | None = None  # YYYY-MM-DD; today if None.

    def condition(self) -> tuple[str, list[str]]:
        """SQL on `entries` for all but the day, and its parameters."""
        clauses = ["1", *["instr(tags, ?)"] * len(self.tags)]
        values = [tag_key(tag) for tag in self.tags]
        if self.kind:
            clauses.append("kind = ?")
            values.append(self.kind)
        if self.files:
            covering = "SELECT entry FROM cues WHERE cues.kind = 'path' AND covers(cue, ?)"
            clauses.append(f"+entries.id IN (SELECT entry FROM {CITING} UNION {covering})")
            values += [json.dumps(self.files)] * 2
        return " AND ".join(clauses), values


EVERYTHING = Filters()
# The citations of the paths in a JSON list, or of anything under them. "0" sorts next after "/".
CITING = """json_each(?) AS asked JOIN citations ON citations.path = asked.value
    OR (citations.path > asked.value || '/' AND citations.path < asked.value || '0')"""


def current(index: Index, db: sqlite3.Connection, entry: Entry, filters: Filters) -> Entry | None:
    """The entry if it is in force, or else the successor that is."""
    day = filters.day or time.strftime("%Y-%m-%d")
    condition, values = filters._replace(files=()).condition()
    sql = f"SELECT {ENTRY_COLUMNS}, {condition} FROM entries WHERE path = ?"
    visited, fits = set(), True
    while entry.path not in visited:
        visited.add(entry.path)
        validity = Validity(*json.loads(entry.front)[-1])
        if validity.in_force(day):
            return entry if fits else None
        if not validity.successor or day < (validity.retired or ""):
            return None
        paths = store.matching(index.workspace, validity.successor, index.paths())
        row = db.execute(sql, (*values, *paths)).fetchone() if len(paths) == 1 else None
        if not row:
            return None
        entry, fits = Entry(*row[:-1]), row[-1]
    return None
