"""What the inbox knows of an error. `InboxStore` would take longer to load than a hook has."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from compound.project.workspace import Workspace

if TYPE_CHECKING:
    from compound.shell.causes import Cause
    from compound.shell.outcomes import Run

TWICE = 2


class Waiting(NamedTuple):
    id: str
    fixed_in: int
    working: str


class Draft(NamedTuple):
    candidate: Waiting
    error: str
    command: str  # Empty if a person must read it first.


def waiting(workspace: Workspace, keys: Collection[str]) -> list[Waiting]:
    """Those for any of these errors, the best proven first."""
    found = [
        Waiting(one["id"], one.get("fixedIn", 0), one.get("working", ""))
        for one in _naming(workspace, "waiting", keys)
        if not one.get("leftOut")
    ]
    return sorted(found, key=lambda one: -one.fixed_in)


def draft(workspace: Workspace, causes: "list[Cause]", run: "Run") -> Draft | None:
    """Of the candidates whose command cured the error twice, one that can be quoted comes first."""
    found = [
        Draft(one, cause.line, quoted(workspace, one.working, run, cause.line))
        for cause in causes
        for one in waiting(workspace, {cause.key, cause.family})
        if one.fixed_in >= TWICE and one.working
    ]
    return min(found, key=lambda one: not one.command, default=None)


def quoted(workspace: Workspace, working: str, run: "Run", error: str) -> str:
    """What a card may give of `working`, to be typed where `run` failed."""
    from compound.hook import reruns
    from compound.shell import unreviewed

    def from_root(folder: str) -> str:
        inside = os.path.relpath(os.path.realpath(folder), workspace.root.resolve())
        return inside.replace(os.sep, "/")

    # Apart from earlier steps, its variables, its input or its output, it is another command.
    failed, first = None, next(iter(reruns.steps(run)), None)
    if first and not (first.written or "$" in first.text or "<<" in run.command):
        failed = unreviewed.Command(from_root(first.folder), first.text)
    return unreviewed.typed(unreviewed.quotable(working, failed, error), from_root(run.folder))


def is_decided(workspace: Workspace, keys: Collection[str]) -> bool:
    return any(_naming(workspace, "decided", keys))


def _naming(workspace: Workspace, state: str, keys: Collection[str]) -> Iterator[dict[str, Any]]:
    if not (folder := workspace.shared_folder("inbox")):
        return
    for file in sorted(Path(folder, state).glob("fix-*.json")):
        with suppress(OSError, ValueError):  # `compound inbox` names a damaged one.
            text = file.read_text("utf-8")
            stored = json.loads(text) if any(key in text for key in keys) else {}
            if stored.get("version") == 1 and any(key in stored.get("errors", ()) for key in keys):
                yield stored
