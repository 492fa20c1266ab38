"""Which matches a change adds. An older one stays old when it is moved, laid out anew or edited."""

from __future__ import annotations

import os
import re
from collections import defaultdict

from compound.base import disk, limits
from compound.base.errors import CompoundError, as_compound_error
from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.guards.guard import Guard, covering
from compound.project.workspace import SUFFIXES

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from compound.guards.scanner import Match, Scan, Scanner
    from compound.project.git_log import Blobs, Edit
    from compound.project.workspace import Workspace

    # A version of a file: its bytes, the reason why they cannot be had, or None if there is none.
    Reader = Callable[[str], bytes | str | None]

_TOO_LARGE = f"it is over the limit of {limits.GUARDED_FILE_BYTES // limits.MIB} MiB"
_REACH, _LINE_LENGTH = 20, 400  # How far an edited line is looked for.


class Unchecked(NamedTuple):
    path: str
    line: int
    cause: str
    is_new: bool  # The change has made it so.


class Added(NamedTuple):
    matches: list[Match]
    unchecked: list[Unchecked]


def is_record(workspace: Workspace, path: str) -> bool:
    """The project's own or a pack's. Its examples are no mistakes."""
    if not path.lower().endswith(SUFFIXES):
        return False
    is_own = workspace.records == "." or path.startswith(f"{workspace.records}/")
    return is_own or bool(workspace.shelf and workspace.shelf.place(path))


def on_disk(workspace: Workspace) -> Reader:
    def read(path: str) -> bytes | str | None:
        file = os.path.join(workspace.folder, path)
        # What a link leads to is checked under its own name, or is none of the workspace's.
        if os.path.islink(file) or not os.path.isfile(file) or workspace.resolve(path) is None:
            return None
        try:
            return disk.read_bytes(file, limits.GUARDED_FILE_BYTES)
        except CompoundError:
            return _TOO_LARGE
        except OSError as error:
            return as_compound_error(error).message.rstrip(".")

    return read


def from_git(blobs: Blobs, name: Callable[[str], str | None]) -> Reader:
    """`name` gives git's name for each path's version."""

    def read(path: str) -> bytes | str | None:
        if not (blob := name(path)) or (size := blobs.size(blob)) is None:
            return None
        if size > limits.GUARDED_FILE_BYTES:
            return _TOO_LARGE
        data = blobs.read(blob, size)
        return "git cannot read it" if data is None else data

    return read


class Change(NamedTuple):
    paths: Mapping[str, str | None]  # Each with its new name, or None if it was deleted.
    before: Reader
    after: Reader


def staged(workspace: Workspace, blobs: Blobs) -> Change:
    """What the next commit would hold. Of a merge, only the files that neither side has."""
    from compound.project import git, git_log

    change = stored(blobs, git_log.edits(workspace.root, "--staged", renames=True))
    if not (change.paths and git.find_commit(workspace.root, "MERGE_HEAD")):
        return change
    theirs = stored(blobs, git_log.edits(workspace.root, "--staged", "MERGE_HEAD", renames=True))
    own = {new: old for old, new in theirs.paths.items()}

    def both_sides(path: str) -> bytes:
        sides = (change.before(path), theirs.before(own[change.paths[path]]))
        return b"\n".join(side for side in sides if isinstance(side, bytes))

    paths = {old: new for old, new in change.paths.items() if new and new in own}
    return Change(paths, both_sides, change.after)


def stored(blobs: Blobs, edits: list[Edit]) -> Change:
    return Change(
        {edit.old_path: edit.path if edit.is_plain else None for edit in edits},
        from_git(blobs, {edit.old_path: edit.old_blob for edit in edits}.get),
        from_git(blobs, {edit.path: edit.blob for edit in edits}.get),
    )


def added(
    scanner: Scanner, guards: list[Guard], change: Change, workspace: Workspace, parse: bool = False
) -> Added:
    paths, before, after = change
    changed = {old: new for old, new in paths.items() if not is_record(workspace, new or old)}
    now: dict[str, Scan] = {}
    unchecked = []
    for old_path, path in changed.items():
        own = covering(guards, path) if path else []
        if not (path and own) or (data := after(path)) is None:
            continue
        if (scan := scanner.scan(own, path, data, parse)).matches:
            now[path] = scan
        if scan.unchecked:
            old = before(old_path)
            is_new = old is None or not scanner.scan(own, path, old, True).unchecked
            unchecked.append(Unchecked(path, scan.line, scan.unchecked, is_new))
    fired = {m.guard.name: m.guard for scan in now.values() for m in scan.matches}
    arrived: list[tuple[Scan, Match]] = []
    departed: dict[object, list[Match]] = defaultdict(list)
    for old_path, path in changed.items() if fired else ():
        own = covering(fired.values(), path or old_path) or covering(fired.values(), old_path)
        then = scanner.scan(own, old_path, (before(old_path) if own else None) or b"")
        new = now.get(path or "")
        if then.matches and not new and path:
            new = scanner.scan([], path, after(path) or b"")
        come, gone = _unpaired(then, new)
        arrived += [(new, match) for match in come if new]
        for match in gone:
            departed[then.wording(match)].append(match)
    matches = []
    for scan, match in arrived:
        twins = departed[scan.wording(match)]
        if not (match.is_allowed or (twins and not twins.pop().is_allowed)):
            matches.append(match)
    return Added(matches, unchecked)


def _unpaired(then: Scan, now: Scan | None) -> tuple[list[Match], list[Match]]:
    """The matches that came to this file, and those that left it other than by being fixed."""
    if not (then.matches and now):
        return now.matches if now else [], then.matches
    from compound.base import diffing

    come = {(match.guard.name, match.first): match for match in now.matches}
    inside = {
        (name, n): (name, first)
        for (name, first), match in come.items()
        for n in range(first, min(match.last, first + _REACH) + 1)
    } | {key: key for key in come}
    old, new = ([line.strip() for line in scan.lines] for scan in (then, now))
    hunks = diffing.hunks(old, new)[::-1]
    gone, shift = [], 0
    for match in sorted(then.matches, key=lambda match: match.first):
        at = match.first - 1
        while hunks and hunks[-1][0].stop <= at:
            left, right = hunks.pop()
            shift = right.stop - left.stop
        line, share = at + shift, 1.0
        if hunks and at in hunks[-1][0]:
            line, share = _heir(old[at], new, at - hunks[-1][0].start, hunks[-1][1])
        key = inside.get((match.guard.name, line + 1))
        if key in come and share >= 0.5:
            # Taking away its `compound:allow` makes a place new.
            if not match.is_allowed or come[key].is_allowed:
                del come[key]
        elif share < 1 or old[at] == new[line]:
            gone.append(match)
    return list(come.values()), gone


def _heir(line: str, lines: list[str], offset: int, hunk: range) -> tuple[int, float]:
    """The new line that keeps most of this one's words, and the share that it keeps."""
    words = _words(line)
    middle = min(offset, len(hunk))
    near = hunk[max(middle - _REACH, 0) : middle + _REACH]
    kept = {n: len(words & _words(lines[n])) / max(len(words), 1) for n in near}
    best = max(kept, key=lambda n: (kept[n], -abs(n - hunk.start - offset)), default=0)
    return best, kept.get(best, 0)


def _words(line: str) -> set[str]:
    return set(re.findall(r"\w+", line[:_LINE_LENGTH]))
