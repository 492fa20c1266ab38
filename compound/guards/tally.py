"""The places at which guards have fired on this machine, in any worktree. The hook loads this."""

from __future__ import annotations

import os
from contextlib import suppress

from compound.base import quick_json
from compound.base.light import TYPE_CHECKING

if TYPE_CHECKING:
    from compound.guards.scanner import Match
    from compound.project.workspace import Workspace

_FOLDER, _FILE = "use", "guards.ndjson"


def count(workspace: Workspace, matches: list[Match]) -> None:
    """One write to the end of the file, so parallel hooks need no lock."""
    lines = "".join(f"{quick_json.dumps([*match.guard.name, match.place])}\n" for match in matches)
    with suppress(OSError):  # The warning matters more than its count.
        if lines and (folder := workspace.shared_folder(_FOLDER)):
            os.makedirs(folder, exist_ok=True)
            with open(os.path.join(folder, _FILE), "ab", 0) as file:
                file.write(lines.encode())


def fired(workspace: Workspace) -> dict[tuple[str, int], set[str]]:
    """By guard. A place that was told at the edit and again at the commit is one."""
    places: dict[tuple[str, int], set[str]] = {}
    if folder := workspace.shared_folder(_FOLDER):
        with suppress(FileNotFoundError), open(os.path.join(folder, _FILE), "rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # A crash may leave half a line.
                    lesson, number, place = quick_json.loads(line)
                    places.setdefault((lesson, number), set()).add(place)
    return places
