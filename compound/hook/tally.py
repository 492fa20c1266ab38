"""The day and the id of each card. It outlasts the log, and the worktree that it was given in."""

import json
import time
from collections import Counter
from contextlib import suppress
from datetime import date

from compound.project import shared
from compound.project.workspace import Workspace

_FOLDER, _FILE = "use", "cards.ndjson"


def note(workspace: Workspace, lesson_id: str) -> None:
    """One write to the end of a file, so parallel hooks need no lock."""
    line = json.dumps([time.strftime("%Y-%m-%d", time.gmtime()), lesson_id])
    with suppress(OSError):  # The card matters more than its count.
        if folder := shared.folder(workspace, _FOLDER):
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / _FILE).open("ab", buffering=0) as file:
                file.write(line.encode() + b"\n")


def read(workspace: Workspace) -> Counter[tuple[str, str]]:
    """Cards, by day and id."""
    cards = Counter[tuple[str, str]]()
    folder = shared.folder(workspace, _FOLDER)
    if folder and (folder / _FILE).is_file():
        for line in (folder / _FILE).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A crash may leave half a line.
                day, lesson_id = json.loads(line)
                cards[date.fromisoformat(day).isoformat(), str(lesson_id)] += 1
    return cards
