"""How the lessons were used on this machine, in any worktree: cards, guards, and what helped.

Each count is one write to the end of a file, so parallel hooks need no lock. The hook loads this.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator

from compound.base import limits, quick_json
from compound.base.light import suppress
from compound.project.workspace import Workspace

WATCHED = "watched"  # The folder of what the hook saw commands do.
_CARDS, _GUARDS = ("use", "cards.ndjson"), ("use", "guards.ndjson")
_OUTCOMES = (WATCHED, "outcomes.ndjson")
_RECENT_BYTES = 64 * limits.KIB


def count_card(workspace: Workspace, lesson_id: str) -> None:
    _add(workspace, _CARDS, time.strftime("%Y-%m-%d", time.gmtime()), lesson_id)


def recent_cards(workspace: Workspace) -> Counter[str]:
    """By id, of the last few thousand."""
    return Counter(lesson_id for _, lesson_id in _rows(workspace, _CARDS, 2, _RECENT_BYTES))


def cards(workspace: Workspace) -> Counter[tuple[str, str]]:
    """By day and id."""
    from datetime import date

    counts = Counter[tuple[str, str]]()
    for day, lesson_id in _rows(workspace, _CARDS, 2):
        with suppress(ValueError):
            counts[date.fromisoformat(day).isoformat(), lesson_id] += 1
    return counts


def count_guard(workspace: Workspace, guard: tuple[str, int], place: str) -> None:
    _add(workspace, _GUARDS, *guard, place)


def guarded_places(workspace: Workspace) -> dict[tuple[str, int], set[str]]:
    """By guard. A place that was told at the edit and again at the commit is one."""
    places: dict[tuple[str, int], set[str]] = {}
    for lesson_id, number, place in _rows(workspace, _GUARDS, 3):
        with suppress(ValueError):
            places.setdefault((lesson_id, int(number)), set()).add(place)
    return places


def count_outcome(workspace: Workspace, lesson_id: str, conversation: str, outcome: str) -> None:
    """After its card, a lesson `helped` if its check passed, and else `did-not-help`."""
    _add(workspace, _OUTCOMES, lesson_id, conversation, outcome)


def outcomes(workspace: Workspace) -> tuple[Counter[str], Counter[str]]:
    """By id, the conversations where a lesson helped in the end, and those where it did not."""
    rows = set(_rows(workspace, _OUTCOMES, 3))
    helped = {row[:2] for row in rows if row[2] == "helped"}
    failed = {row[:2] for row in rows} - helped
    return Counter(row[0] for row in helped), Counter(row[0] for row in failed)


def _add(workspace: Workspace, file: tuple[str, str], *row: object) -> None:
    with suppress(OSError):  # What the agent is told matters more than its count.
        if folder := workspace.shared_folder(file[0]):
            os.makedirs(folder, exist_ok=True)
            with open(os.path.join(folder, file[1]), "ab", 0) as opened:
                opened.write(quick_json.dumps(row).encode() + b"\n")


def _rows(
    workspace: Workspace, file: tuple[str, str], width: int, last_bytes: int | None = None
) -> Iterator[tuple[str, ...]]:
    if folder := workspace.shared_folder(file[0]):
        with suppress(OSError), open(os.path.join(folder, file[1]), "rb") as opened:
            if last_bytes:
                opened.seek(max(os.fstat(opened.fileno()).st_size - last_bytes, 0))
            for line in opened:
                with suppress(ValueError, TypeError):  # A crash may leave half a line.
                    if len(row := quick_json.loads(line)) == width:
                        yield tuple(map(str, row))
