"""Work that outlasts a hook: a first index, and extraction where the user gave `setup --learn`."""

import os
import sys
import time
from contextlib import suppress

from compound.base import quick_json
from compound.hook import log, state
from compound.project import config
from compound.project.workspace import Workspace
from compound.read.index import Index

# The marker is quick to look for. The lock, which the system frees, shows if its maker lives.
_MARKER, _LOCK = "indexing", "indexing.lock"
_START_SECONDS = 5  # For a builder to take the lock. Until it does, the marker is not empty.


def extract(workspace: Workspace, transcript: str | None) -> None:
    """From the transcript, or else from the workspace's latest log."""
    _detach("extract", workspace.folder, *([os.path.abspath(transcript)] if transcript else []))


def catch_up(workspace: Workspace) -> None:
    """From every log that has changed. Some hosts never tell that a turn has ended."""
    _detach("catch-up", workspace.folder)


def build_indexes(workspaces: list[Workspace]) -> bool:
    """Whether a builder was started. None is for an index that could live only in memory."""
    roots = []
    for workspace in workspaces:
        if folder := state.writable(workspace):
            _mark(folder, b"starting")
            roots += [] if workspace.is_shelf else [workspace.folder]
    if roots:
        _detach("index", *roots)
    return bool(roots)


def is_indexing(workspace: Workspace) -> bool:
    folder = state.writable(workspace)
    if folder is None:
        return False
    try:
        marker = os.stat(f"{folder}/{_MARKER}")
    except FileNotFoundError:
        return False
    if marker.st_size and abs(time.time() - marker.st_mtime) < _START_SECONDS:
        return True
    import filelock

    try:
        with filelock.FileLock(f"{folder}/{_LOCK}", 0), suppress(FileNotFoundError):
            os.unlink(f"{folder}/{_MARKER}")
    except filelock.Timeout:
        return True
    return False


def _mark(folder: str, content: bytes) -> None:
    with open(f"{folder}/{_MARKER}", "wb") as marker:
        marker.write(content)


def _detach(*arguments: str) -> None:
    from compound.base import processes

    home = {"COMPOUND_HOME": config.user_folder()}  # It may be relative.
    processes.start_own("compound.hook.background", arguments, home)


def _index(workspace: Workspace) -> None:
    import filelock

    if folder := state.writable(workspace):
        with suppress(filelock.Timeout), filelock.FileLock(f"{folder}/{_LOCK}", 1):
            _mark(folder, b"")
            with Index(workspace) as index:
                index.scan()
            os.unlink(f"{folder}/{_MARKER}")


def _extract(workspace: Workspace, transcripts: list[str], all_logs: bool = False) -> None:
    from compound.learn.extract import extract

    try:
        extract(transcripts, workspace=workspace, all_logs=all_logs)
    except Exception as error:
        # Nobody reads this process's output.
        if folder := state.folder(workspace, config.load_user()[0]):
            log.append(folder, {"reason": "extract-failed", "warnings": [str(error)]})


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["extract", root, *transcripts]:
            _extract(Workspace.open(root), transcripts)
        case ["catch-up", root]:
            _extract(Workspace.open(root), [], all_logs=True)
        case ["index", *roots]:
            for root in roots:
                _index(workspace := Workspace.open(root))
                if workspace.shelf:
                    _index(workspace.shelf)


def learning_file() -> str:
    return os.path.join(config.user_folder(), "learning.json")


def project_name(workspace: Workspace) -> str:
    """Its folder in the main checkout, since worktrees share their conversations and inbox."""
    root, top = os.path.realpath(workspace.folder), workspace.git_root()
    if not (top and (inbox := workspace.folder_in_git("inbox"))):
        return root
    common = os.path.normpath(os.path.join(inbox, "../../.."))
    checkout = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return os.path.normpath(os.path.join(checkout, os.path.relpath(root, top)))


def may_learn(workspace: Workspace) -> bool:
    # `setup --learn` names a damaged file.
    with suppress(OSError, ValueError), open(learning_file(), "rb") as given:
        projects = quick_json.loads(given.read())
        return isinstance(projects, dict) and project_name(workspace) in projects
    return False
