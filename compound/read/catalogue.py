"""The titles of the lessons in force, from which a reader chooses better than any search."""

from __future__ import annotations

import time
from itertools import starmap

from compound.base import quick_json
from compound.base.light import TYPE_CHECKING
from compound.base.text import checksum
from compound.read.index import ENTRY_COLUMNS, Entry, today

if TYPE_CHECKING:
    from collections.abc import Sequence

    from compound.read.index import Index

STALE, _PACK = " [stale]", " [pack "


def title_key(title: str) -> int:
    """The same for a title as it was listed, and as someone may type it."""
    plain = title.strip().removesuffix(STALE).casefold()
    if plain.endswith("]"):
        plain = plain.partition(_PACK)[0]
    telling = (one for one in plain if one.isalnum() or one in "+#<=>")  # C, C++ and C# differ.
    return checksum("".join(telling).encode(errors="replace"))


def in_force(index: Index) -> list[Entry]:
    """Newest first, and each of several copies once."""
    sql = f"SELECT {ENTRY_COLUMNS} FROM entries ORDER BY created DESC, path, section"
    lessons: dict[int, Entry] = {}
    entries, day = index.read(lambda db: list(starmap(Entry, db.execute(sql)))), today()
    overruled = index.overruled(entries)
    for entry in entries:
        if entry.in_force(day) and entry not in overruled:
            lessons.setdefault(entry.twin, entry)
    return list(lessons.values())


def with_pack(index: Index, entry: Entry) -> str:
    """Its title, and the name of its pack if it has one."""
    if not (pack := index.workspace.pack_name(entry.path)):
        return entry.title
    return f"{entry.title}{_PACK}{pack}]"


def titles(index: Index, entries: Sequence[Entry], until: float = float("inf")) -> list[str]:
    """With a mark on each stale one. Past `until`, the code is not looked at again."""
    if index.workspace.is_shelf:
        return [with_pack(index, entry) for entry in entries]
    sql = """SELECT finished.path, name, sources, stamp, json_extract(finished.value, '$.isStale')
        FROM json_each(?) AS asked JOIN finished ON finished.path = asked.value AND form = 'hit'"""
    paths = quick_json.dumps(list({entry.path for entry in entries}))
    known = {
        row[:2]: row[2:] for row in index.read(lambda db: db.execute(sql, (paths,)).fetchall())
    }
    found = []
    for entry in entries:
        sources, stamp, is_stale = known.get((entry.path, entry.id), ("[]", None, False))
        if stamp != index.stamp_of_files(quick_json.loads(sources)) and time.monotonic() < until:
            is_stale = (index.finished(entry, "hit") or {}).get("isStale")
        found.append(entry.title + STALE if is_stale else entry.title)
    return found
