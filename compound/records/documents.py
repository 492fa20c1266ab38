"""The project's other Markdown, named by the `documents` setting."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from compound.base.errors import CompoundError
from compound.base.globs import reached
from compound.project import git
from compound.project.workspace import Workspace
from compound.records import store

_SUFFIXES = (*store.SUFFIXES, ".txt")


def scan(workspace: Workspace, warnings: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each document's path and status."""
    for path in files(workspace, workspace.settings.documents, warnings):
        with suppress(OSError):  # Git also lists files that were deleted but not yet committed.
            yield path, (workspace.root / path).stat()


def files(workspace: Workspace, written: Sequence[str], warnings: list[str]) -> set[str]:
    """Those that the globs name, leaving out whatever may not be excerpted."""
    globs = {}
    for typed in written:
        glob = posixpath.normpath(typed.replace("\\", "/"))
        if re.match(r"/|~|\.\.(/|$)|[A-Za-z]:", glob):
            warnings.append(f"`documents`: {typed} is ignored. Use a glob inside the workspace.")
        else:
            globs[typed] = glob.split("/")
    if not globs:
        return set()
    known = _candidates(workspace.root, warnings)
    readable = [path for path in known if path.lower().endswith(_SUFFIXES) and path.isprintable()]
    paths: set[str] = set()
    for typed, parts in globs.items():
        fitting = [path for path in readable if _fits(parts, path.split("/"))]
        paths.update(fitting)
        if not fitting and _has_files(workspace.root, parts):
            warnings.append(f"`documents`: {typed} is skipped: it is git-ignored, or not Markdown.")
    doubtful = [path for path in paths if "/." in f"/{path}" or workspace.resolve(path) != path]
    return paths - workspace.private(doubtful)


def _has_files(root: Path, glob: list[str]) -> bool:
    """Whether the glob names anything on disk, with no search through folders."""
    *folders, name = [piece for piece in glob if piece != "**"] or ["*"]
    with suppress(OSError, ValueError):
        return any(reached([name], [found]) for found in os.listdir(root.joinpath(*folders)))
    return False


def _candidates(root: Path, warnings: list[str]) -> list[str]:
    if git.find_root(root):
        try:
            return git.files(root)
        except CompoundError as error:
            warnings.append(f"Documents are not searched: only git knows which to ignore. {error}")
            return []
    return [
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root)
        for name in names
    ]


def _fits(glob: list[str], parts: list[str]) -> bool:
    """Whether the glob names this path or a folder above it."""
    counts = reached(glob, parts)
    return len(parts) in counts or (bool(counts) and not set("*?[") & set(glob[-1]))
