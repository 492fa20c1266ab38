"""What the inbox knows of an error. `InboxStore` would take longer to load than a hook has."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from compound.project import shared
from compound.project.workspace import Workspace
from compound.shell import bypasses

if TYPE_CHECKING:
    from compound.shell.causes import Cause

TWICE = 2


class Waiting(NamedTuple):
    id: str
    fixed_in: int
    working: str

    @property
    def may_be_offered(self) -> bool:
        """Nobody has read it, so only a command that worked twice, and by fair means."""
        return self.fixed_in >= TWICE and bool(self.working) and not bypasses.found(self.working)


def waiting(workspace: Workspace, keys: Collection[str]) -> list[Waiting]:
    """Those for any of these errors, the best proven first."""
    found = [
        Waiting(one["id"], one.get("fixedIn", 0), one.get("working", ""))
        for one in _naming(workspace, "waiting", keys)
        if not one.get("leftOut")
    ]
    return sorted(found, key=lambda one: -one.fixed_in)


def draft(
    workspace: Workspace, causes: "list[Cause]", failed: str
) -> "tuple[Waiting, Cause] | None":
    for cause in causes:
        for one in waiting(workspace, {cause.key, cause.family}):
            if one.may_be_offered and _publishing(one.working) <= _publishing(failed):
                return one, cause
    return None


def _publishing(command: str) -> set[str]:
    """A test may fail alone as it once did in a commit's hook. That is no reason to commit."""
    from compound.shell import patterns

    run = patterns.run_by(command)
    return {step for step in ("git commit", "git push") if patterns.matches(step, run)}


def is_decided(workspace: Workspace, keys: Collection[str]) -> bool:
    return any(_naming(workspace, "decided", keys))


def _naming(workspace: Workspace, state: str, keys: Collection[str]) -> Iterator[dict[str, Any]]:
    if not (folder := shared.folder(workspace, "inbox")):
        return
    for file in sorted((folder / state).glob("fix-*.json")):
        with suppress(OSError, ValueError):  # `compound inbox` names a damaged one.
            text = file.read_text("utf-8")
            stored = json.loads(text) if any(key in text for key in keys) else {}
            if stored.get("version") == 1 and any(key in stored.get("errors", ()) for key in keys):
                yield stored
