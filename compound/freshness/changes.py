"""How a cited file has changed since it was pinned, for a person to review."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from compound.base import diffing
from compound.base.errors import CompoundError
from compound.freshness import fingerprint
from compound.freshness.anchors import anchors, traces
from compound.freshness.anchors.anchors import Source
from compound.freshness.evidence import FileState
from compound.freshness.history_cache import Culprit
from compound.freshness.past import Past, culprit
from compound.project import git_log

_ANCHOR_LINES, _DIFF_LINES, _LINE_WIDTH = 12, 80, 200
_REVISIONS = 50  # How far back the pinned version is sought.


class BrokenAnchor(NamedTuple):
    lines: str
    was: str | None  # None for lines that the fix had deleted.
    now: str | None  # None where nothing may be shown.

    @property
    def first(self) -> int:
        return int(self.lines.partition("-")[0])


def of_anchors(
    source: Source | None, state: FileState, before: bytes | None = None
) -> Iterator[BrokenAnchor]:
    """`source` is the file if it may be shown, and `before` the last version that had the fix."""
    then = Source(state.path, before) if before is not None else None
    for anchor in state.broken:
        if source and then and anchor == state.broken_fix:
            yield _undoing(then, source, anchor.match)
            continue
        lines, was, now = anchors.pinned_lines(anchor), anchor.text, None
        for version in filter(None, (then, source)):
            was = version.without_its_credentials(was)
        if source:
            if then and (went := anchors.what_went(then, source, anchor, _ANCHOR_LINES)):
                yield _replaced(went[0], source, went[1])
                continue
            lines = source.likely_place(anchor)
            now = source.excerpt(lines, _ANCHOR_LINES)
            # With no version to compare, the excerpt may be of lines that are all still there.
            was = source.lacks(anchor._replace(text=was)) or ("…" if was.endswith("\n…") else was)
        yield BrokenAnchor(anchors.show_lines(lines), None if anchor.removed else was, now)


def _undoing(before: Source, now: Source, match: str) -> BrokenAnchor:
    gone, come = traces.change(before, now, match, is_undoing=True)
    was = before.excerpt((gone.start + 1, gone.stop), _ANCHOR_LINES) if gone else None
    return _replaced(was, now, come)


def _replaced(was: str | None, now: Source, come: range) -> BrokenAnchor:
    shown = now.excerpt((come.start + 1, come.stop), _ANCHOR_LINES) if come else ""
    first = min(come.start + 1, len(now.lines))
    return BrokenAnchor(anchors.show_lines((first, max(first, come.stop))), was, shown)


def of_whole_file(past: Past, state: FileState) -> str | None:
    """The start of a diff from the pinned version, if git still has that."""
    if not (past.head and (now := past.showable(state.path))):
        return None
    history = git_log.history(past.root, state.path)[:_REVISIONS]
    for commit, path in [("HEAD", state.citation.path), *((r.commit, r.path) for r in history)]:
        data = past.read(f"{commit}:./{path}") or b""
        if state.citation.sha256 in (fingerprint.of(data), hashlib.sha256(data).hexdigest()):
            return _shown(Source(state.path, data), now)
    return None


def _shown(then: Source, now: Source) -> str:
    old, new = then.masked_lines, now.masked_lines
    diff = []
    for gone, come in diffing.hunks(then.lines, now.lines):
        diff.append(f"@@ -{gone.start + 1},{len(gone)} +{come.start + 1},{len(come)} @@")
        diff += [f"-{old[n]}" for n in gone] + [f"+{new[n]}" for n in come]
    shown = [line[:_LINE_WIDTH] for line in diff[:_DIFF_LINES]]
    return "\n".join([*shown, "…"] if len(diff) > _DIFF_LINES else shown)


class Breakage(NamedTuple):
    lines: list[BrokenAnchor]
    culprit: Culprit | None  # None if it is not committed, or history cannot tell.


def breakage(past: Past, state: FileState) -> Breakage:
    """For a stale file."""
    try:
        key = ("blame", past.stamp, state.path, *(anchor.match for anchor in state.broken))
        lines, commit = past.cache.cached(*key, compute=lambda: _search(past, state))
    except CompoundError:  # Git refuses, and the record's own excerpts are all there is.
        return Breakage(list(of_anchors(None, state)), None)
    return Breakage([BrokenAnchor(*one) for one in lines], commit and Culprit(*commit))


def held(state: FileState, data: bytes) -> bool:
    """Whether that version of the file had what is broken now."""
    if fix := state.broken_fix:
        return not traces.remains(fix, traces.phrases(state.path, data)).is_undone
    return all(map(_source(state.path, data).holds, filter(anchors.is_valid, state.broken)))


@lru_cache(4)
def _source(path: str, data: bytes) -> Source:
    return Source(path, data)


def _search(past: Past, state: FileState) -> Breakage:
    if not state.broken:
        return Breakage([], culprit(past.departure(state.citation.path)[0]))

    def holds(blob: str) -> bool:
        return (data := past.read(blob)) is not None and held(state, data)

    loss = past.loss(state.path, holds) if past.head else None
    before = past.read(loss[1].old_blob) if loss else None
    lines = list(of_anchors(past.showable(state.path), state, before))
    return Breakage(lines, culprit(loss[0]) if loss else None)
