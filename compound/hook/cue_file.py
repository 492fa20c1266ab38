"""A small copy of the index's command and symptom cues.

The hook runs before and after every command, and most are nobody's lesson. This file says so for
the price of a `stat` of each record, without SQLite. Its lines are JSON: what it was made from,
the commands, and the symptoms.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from compound.base import disk
from compound.hook import quiet, state
from compound.project import config
from compound.project.workspace import Workspace
from compound.read.cues import CueKind
from compound.read.index import VERSION

_KINDS: tuple[CueKind, ...] = ("command", "symptom")


def read(place: Path, workspace: Workspace, kind: CueKind) -> list[str] | None:
    """None if there is no copy, or a record has changed since it was made."""
    with suppress(OSError, ValueError, TypeError, IndexError):
        made_from, *lines = _file(place, workspace).read_bytes().split(b"\n")
        version, records, paths, stamp = json.loads(made_from)
        if [version, records, stamp] == [VERSION, workspace.records, _stamp(workspace, paths)]:
            return list(json.loads(lines[_KINDS.index(kind)]))
    return None


def watched(place: Path, workspace: Workspace) -> list[str]:
    """The absolute paths that the copy was made from."""
    _, _, paths, _ = json.loads(_file(place, workspace).read_bytes().partition(b"\n")[0])
    return [os.path.join(workspace.root, path) for path in paths]


def rebuild(place: Path, workspace: Workspace, kind: CueKind) -> list[str]:
    from compound.read import search
    from compound.read.index import Index
    from compound.records import documents, store

    # A folder's time shows a new file. The stamp comes first, so that a later edit undoes it.
    folders = [folder for folder, _, _ in os.walk(workspace.root / workspace.records)]
    files = [*store.paths(workspace), *documents.files(workspace, workspace.settings.documents, [])]
    sources = {os.path.relpath(folder, workspace.root) for folder in folders}
    sources |= {
        workspace.records,
        config.PROJECT_FILE,
        *files,
        *(os.path.dirname(file) or "." for file in files),
    }
    paths = sorted(path for path in sources if path.split(os.sep)[0] not in (".git", ".compound"))
    stamp = _stamp(workspace, paths)

    def keep(cues: list[list[str]]) -> None:
        lines = [[VERSION, workspace.records, paths, stamp], *cues]
        if stamp is not None:
            with suppress(OSError):
                disk.write_atomic(
                    _file(place, workspace), "\n".join(map(json.dumps, lines)).encode()
                )

    if not state.writable(workspace):
        keep([[], []])  # An index that cannot be kept may take too long, and would at each command.
    with Index(workspace) as index:
        cues = [search.cues(index, each) for each in _KINDS]
    keep(cues)
    return cues[_KINDS.index(kind)]


def _file(place: Path, workspace: Workspace) -> Path:
    return place / f"cues-{state.file_name(str(workspace.root))}"


def _stamp(workspace: Workspace, paths: list[str]) -> int | None:
    return quiet.stamp(paths, f"{workspace.root}{os.sep}")
