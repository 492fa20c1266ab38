"""Work that outlasts a hook: a first index, and extraction at the end of a turn."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from compound.workspace import Workspace

_MARKER = "indexing"
_ABANDONED_SECONDS = 60  # A builder touches its marker after each batch.


def extract(workspace: Workspace, transcript: str | None) -> None:
    source = os.path.abspath(transcript) if transcript else "--latest"
    _detach("compound", "extract", "--workspace", str(workspace.root), source)


def build_indexes(workspaces: list[Workspace]) -> None:
    """Start one builder for those that have none."""
    if roots := [str(workspace.root) for workspace in workspaces if _claim(workspace)]:
        _detach("compound.coach.background", *roots)


def _claim(workspace: Workspace) -> bool:
    if not (folder := workspace.state_folder(create=False)):
        return False  # An index in memory would end with the builder.
    marker = folder / _MARKER
    with suppress(OSError):
        if abs(time.time() - marker.stat().st_mtime) > _ABANDONED_SECONDS:
            marker.unlink()
    with suppress(OSError):
        marker.touch(exist_ok=False)
        return True
    return False


def _detach(module: str, *arguments: str) -> None:
    """A host waits for whoever holds its pipes, and may end the hook's whole process group."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        # Without -P and another folder, a repository's own `compound/` would be imported.
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=os.path.dirname(sys.executable),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )


def _build(workspace: Workspace, marker: Path) -> None:
    from compound.search.index import Index

    try:
        with Index(workspace, lambda *_: marker.touch()) as index:
            index.read(lambda _: None)
    finally:
        marker.unlink(missing_ok=True)


if __name__ == "__main__":
    for opened in map(Workspace.open, sys.argv[1:]):
        if state := opened.state_folder(create=False):
            _build(opened, state / _MARKER)
