"""The project's other Markdown: what the `documents` setting names, and what it could name."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from compound.base.errors import CompoundError
from compound.base.globs import reached
from compound.project import git
from compound.project.workspace import SUFFIXES, Workspace
from compound.records.splitting import UNITS

_SUFFIXES = (*SUFFIXES, ".txt")
_MOST_FOUND = 50


def scan(workspace: Workspace, warnings: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each document's path and status."""
    for path in files(workspace, workspace.settings.documents, warnings):
        with suppress(OSError):  # Git also lists files that were deleted but not yet committed.
            yield path, (workspace.root / path).stat()


def files(workspace: Workspace, written: Sequence[str], warnings: list[str]) -> set[str]:
    """Those that the globs name, leaving out whatever may not be excerpted."""
    globs = _globs(workspace, written, warnings)
    if not globs or (known := _candidates(workspace.root, warnings)) is None:
        return set()
    readable = [path for path in known if path.lower().endswith(_SUFFIXES) and path.isprintable()]
    paths: set[str] = set()
    for typed, parts in globs.items():
        fitting = [path for path in readable if _fits(parts, path.split("/"))]
        paths.update(fitting)
        if not any(os.path.lexists(workspace.root / path) for path in fitting):
            units = f" After `by` comes one of {', '.join(UNITS)}." if " by " in typed else ""
            warnings.append(
                f"`documents`: {typed} is skipped: it matches no Markdown file, or only those "
                f"that are git-ignored or in a submodule. Check its spelling.{units}"
            )
    doubtful = [path for path in paths if "/." in f"/{path}" or workspace.resolve(path) != path]
    private = workspace.private(doubtful)
    cause = "it is in a private place, or links to one or outside the workspace"
    warnings += (f"`documents`: {path} is skipped: {cause}." for path in sorted(private))
    return paths - private


def unit(workspace: Workspace, path: str) -> str:
    """What one lesson is in this file, by the last entry such as `FAQ.md by ###` that names it."""
    fitting = (stated for glob, stated in _units(workspace) if _fits(glob, path.split("/")))
    return next(fitting, "")


@lru_cache(1)  # Each of thousands of files asks.
def _units(workspace: Workspace) -> list[tuple[list[str], str]]:
    stating = [entry for entry in reversed(workspace.settings.documents) if _with_unit(entry)[1]]
    return [(glob, _with_unit(entry)[1]) for entry, glob in _globs(workspace, stating, []).items()]


def _with_unit(entry: str) -> tuple[str, str]:
    glob, _, stated = entry.rpartition(" by ")
    return (glob, stated) if glob and stated in UNITS else (entry, "")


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
        glob = posixpath.normpath(_with_unit(typed)[0].replace("\\", "/"))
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


# Only these are looked in after each change, so that a recall stays quick in any repository.
_NEAR_THE_TOP = ("", "docs", "doc", "tasks", "notes", ".claude", ".github", ".agents", ".cursor")
_PLACES = """.claude/memory .claude/agent-memory .serena/memories .cursor/rules .jules .Jules
    docs/architecture/decisions doc/architecture/decisions docs/architecture/adr docs/solutions"""
_NAME = re.compile(
    r"(?i)\.?(?:[^\W_]+[-_ ]){0,2}(?:lessons(?:[-_ ]?learn(?:ed|t))?|learnings|gotchas"
    r"|troubleshooting|pitfalls|footguns|napkin|mistakes"
    r"|(?:known|common)[-_ ](?:issues|problems|errors)"
    r"|post-?mortems?|adrs?|decisions|踩坑\w*|避坑\w*|\w*教[训訓]|常见问题|故障排\w+)"
    r"(?:[-_ ](?:guide|log|notes))?(?:\.[a-z]{2}(?:-[a-z]+)?)?(?:\.md[xc]?)?"
)
_DOUBTFUL_NAME = re.compile(
    r"(?i)(?<![a-z])(?:lessons?|learnings?|troubleshoot\w*|gotchas?|pitfalls?|faq|errors|bugs"
    r"|debugging|incidents?|runbooks?|retros?|retrospectives?|memory|memories|knowledge|rules"
    r"|steering|quirks|workarounds|til)(?![a-z])|\.clinerules|经验|复盘|トラブル|교훈"
)
_NOT_OURS = re.compile(
    r"(?i)(?:^|/)(?:node_modules|vendor|third.party|templates?|examples?|tests?|fixtures|skills)/"
)


def unread(workspace: Workspace) -> list[str]:
    """Files and folders near the top that are not searched, as `documents` takes them."""
    found = []
    for folder in _NEAR_THE_TOP:
        with suppress(OSError):
            names = sorted(os.listdir(workspace.root / folder))
            found += [f"{folder}/{name}".lstrip("/") for name in names if _NAME.fullmatch(name)]
    for place in _PLACES.split():
        folder, name = posixpath.split(place)
        with suppress(OSError):  # By its listed name, since Windows and macOS ignore case.
            found += [place] if name in os.listdir(workspace.root / folder) else []
    return _not_searched(workspace, found)


def unread_anywhere(workspace: Workspace) -> tuple[list[str], list[str]]:
    """`unread` and the files of such names at any depth; and those that only may hold lessons."""
    near = unread(workspace)
    covered = tuple(f"{entry}/" for entry in near)
    sure, doubtful = [], []
    for path in _candidates(workspace.root, []) or ():
        *above, name = path.split("/")
        if not name.endswith(SUFFIXES) or f"{path}/".startswith(covered) or _NOT_OURS.search(path):
            continue
        named = (at for at, one in enumerate(above, 1) if _may_be_lessons(one))
        if _NAME.fullmatch(name):
            sure.append(path)
        elif depth := next(named, 0):
            doubtful.append("/".join(above[:depth]))
        elif _may_be_lessons(name):
            doubtful.append(path)
    return near + _not_searched(workspace, sure), _not_searched(workspace, doubtful)


def _may_be_lessons(name: str) -> bool:
    is_short = len(re.findall(r"[^\W_]+", name)) < 5
    return bool(_NAME.fullmatch(name) or (is_short and _DOUBTFUL_NAME.search(name)))


def _not_searched(workspace: Workspace, entries: list[str]) -> list[str]:
    """Those with files that may be read, of which none is a record or a document yet."""
    records = f"{workspace.records}/"
    apart = [e for e in entries if not (f"{e}/".startswith(records) or records.startswith(f"{e}/"))]
    apart = list(dict.fromkeys(apart))[:_MOST_FOUND]
    if not apart or workspace.records == ".":
        return []
    named = dict(scan(workspace, []))
    held = files(workspace, apart, [])
    return [
        entry
        for entry in apart
        if (inside := [file for file in held if f"{file}/".startswith(f"{entry}/")])
        and named.keys().isdisjoint(inside)
    ]


def unread_advice(paths: list[str]) -> str:
    return (
        f"Lessons in {', '.join(paths)} are not searched. "
        "`compound setup HOST` names them under `documents` in .compound.toml."
    )
