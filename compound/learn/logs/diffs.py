"""The edits in a unified diff, and in Codex's ways of writing a patch, which other hosts share."""

import re
from collections.abc import Iterator
from typing import Any

from compound.freshness.patches import Hunk
from compound.learn.logs import events
from compound.learn.logs.events import Edit

_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)\n?")
_HUNK_START = re.compile(r"(?m)^@@.*\n?")


def of_changes(changes: dict[str, Any], folder: str) -> Iterator[Edit]:
    """From a finished item, which has a unified diff or the whole new text for each file."""
    for path, change in changes.items():
        hunks: list[Hunk] = []
        match change:
            case {"unified_diff": str(diff)}:
                hunks = of_diff(diff)
            case {"type": "add", "content": str(text)}:
                hunks = [("", text)]
        yield events.edit({"file_path": path}, folder, hunks)


def of_patch(patch: str, folder: str) -> Iterator[Edit]:
    """From what the model gave to `apply_patch`."""
    pieces = _FILE.split(patch)
    for path, diff in zip(pieces[1::2], pieces[2::2], strict=True):
        yield events.edit({"file_path": path.strip()}, folder, _hunks(diff))


def of_diff(diff: str) -> list[Hunk]:
    """Of one file."""
    return _hunks(diff[max(diff.find("@@"), 0) :])


def _hunks(diff: str) -> list[Hunk]:
    return [events.hunk(part.splitlines()) for part in _HUNK_START.split(diff) if part.strip()]
