"""The project's other Markdown, named by the `documents` setting."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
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
    globs = _globs(workspace, written, warnings)
    known = _candidates(workspace.root, warnings) if globs else None
    if known is None:
        return set()
    readable = [path for path in known if path.lower().endswith(_SUFFIXES) and path.isprintable()]
    paths: set[str] = set()
    for typed, parts in globs.items():
        fitting = [path for path in readable if _fits(parts, path.split("/"))]
        paths.update(fitting)
        if not fitting and _has_files(workspace.root, parts):
            cause = "it is git-ignored, in a submodule, or not Markdown"
            warnings.append(f"`documents`: {typed} is skipped: {cause}.")
        elif not any(os.path.lexists(workspace.root / path) for path in fitting):
            warnings.append(f"`documents`: {typed} matches no Markdown file. Check its spelling.")
    doubtful = [path for path in paths if "/." in f"/{path}" or workspace.resolve(path) != path]
    private = workspace.private(doubtful)
    cause = "it is in a private place, or links to one or outside the workspace"
    warnings += (f"`documents`: {path} is skipped: {cause}." for path in sorted(private))
    return paths - private


def folders(workspace: Workspace) -> list[str]:
    """Those in which a document, or a rule that ignores one, could appear."""
    globs = _globs(workspace, workspace.settings.documents, []).values()
    found, level = ([".git/info"], [""]) if globs else ([], [])
    while level:
        found += level
        below = (
            f"{folder}/{name}".lstrip("/")
            for folder in level
            for name in next(os.walk(workspace.root / folder), ("", [], []))[1]
        )
        wanted = [
            path
            for path in below
            if any(_may_hold(glob, path.split("/")) for glob in globs)
            and workspace.resolve(path) == path
        ]
        level = sorted(set(wanted) - workspace.private(wanted) - {".compound"}) if wanted else []
    # Git lists a file that was added by force, though it ignores its folder.
    return sorted({*found, *(posixpath.dirname(path) for path, _ in scan(workspace, []))})


def _may_hold(glob: list[str], folder: list[str]) -> bool:
    openings = (glob[:length] for length in range(1, len(glob)))
    return _fits(glob, folder) or any(len(folder) in reached(one, folder) for one in openings)


def _globs(
    workspace: Workspace, written: Sequence[str], warnings: list[str]
) -> dict[str, list[str]]:
    globs = {}
    for typed in written:
        glob = posixpath.normpath(typed.replace("\\", "/"))
        if re.match(r"/|~|\.\.(/|$)|[A-Za-z]:", glob):
            warnings.append(f"`documents`: {typed} is ignored. Use a glob inside the workspace.")
        elif (parts := _through_links(workspace, glob.split("/"))) is None:
            warnings.append(f"`documents`: {typed} is skipped: it links outside the workspace.")
        else:
            globs[typed] = parts
    return globs


def _through_links(workspace: Workspace, glob: list[str]) -> list[str] | None:
    """Git lists a linked folder's files where they really are. None if that is outside."""
    folders = list(takewhile(lambda piece: not set("*?[") & set(piece), glob))
    if not os.path.isdir(workspace.root.joinpath(*folders)):
        folders = folders[:-1]
    real = workspace.resolve("/".join(folders))
    if real is None:
        return None
    return [*filter(None, real.split("/")), *glob[len(folders) :]] or ["**"]


def _has_files(root: Path, glob: list[str]) -> bool:
    """Whether the glob names anything on disk, with no search through folders."""
    *folders, name = [piece for piece in glob if piece != "**"] or ["*"]
    with suppress(OSError, ValueError):
        return any(reached([name], [found]) for found in os.listdir(root.joinpath(*folders)))
    return False


def _candidates(root: Path, warnings: list[str]) -> list[str] | None:
    if git.find_root(root):
        try:
            return git.files(root)
        except CompoundError as error:
            warnings.append(f"Documents are not searched: only git knows which to ignore. {error}")
            return None
    return [
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root)
        for name in names
    ]


def _fits(glob: list[str], parts: list[str]) -> bool:
    """Whether the glob names this path or a folder above it."""
    counts = reached(glob, parts)
    return len(parts) in counts or (bool(counts) and not set("*?[") & set(glob[-1]))


# Only these are looked in, so that a recall with no hit stays quick in any repository.
_NEAR_THE_TOP = ("", "docs", "doc", "tasks", "notes", ".claude", ".github", ".agents", ".cursor")
_FOLDERS = """.claude/memory .serena/memories .cursor/rules docs/architecture/decisions
    doc/architecture/decisions docs/architecture/adr docs/solutions"""
_NAME = (
    r"(?i)\.?(?:\w+[-_])?(?:lessons(?:[-_]learned)?|learnings|troubleshooting|gotchas|pitfalls"
    r"|napkin|known[-_]issues|post-?mortems?|adrs?|decisions|踩坑记录|经验教训|常见问题)"
    r"(?:\.[a-z]{2}(?:-[a-z]+)?)?(?:\.md[xc]?)?"
)


def unread(workspace: Workspace) -> list[str]:
    """Files and folders, as `documents` takes them. Git-ignored ones are left out."""
    found = [path for path in _FOLDERS.split() if os.path.isdir(workspace.root / path)]
    for folder in _NEAR_THE_TOP:
        with suppress(OSError):
            names = sorted(os.listdir(workspace.root / folder))
            found += [f"{folder}/{name}".lstrip("/") for name in names if re.fullmatch(_NAME, name)]
    outside = [path for path in found if not f"{path}/".startswith(f"{workspace.records}/")]
    outside = [path for path in outside if not workspace.records.startswith(f"{path}/")]
    if not outside:
        return []
    named = dict(scan(workspace, []))
    held = files(workspace, outside, [])
    return [
        path
        for path in outside
        if (inside := [file for file in held if f"{file}/".startswith(f"{path}/")])
        and named.keys().isdisjoint(inside)
    ]


def unread_advice(paths: list[str]) -> str:
    return (
        f"Lessons in {', '.join(paths)} are not searched. "
        "`compound setup HOST` names them under `documents` in .compound.toml."
    )
