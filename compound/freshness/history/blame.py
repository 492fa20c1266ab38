"""The change that broke a cited fix: its lines then and now, and its commit."""

from functools import lru_cache
from typing import NamedTuple

from compound.base.errors import CompoundError
from compound.freshness import changes
from compound.freshness.anchors import anchors, traces
from compound.freshness.anchors.anchors import Source
from compound.freshness.freshness import FileState
from compound.freshness.history.past import Past, culprit
from compound.freshness.known import Culprit, Remains


class Breakage(NamedTuple):
    lines: list[changes.BrokenAnchor]
    culprit: Culprit | None  # None if it is not committed, or history cannot tell.


def of(past: Past, state: FileState) -> Breakage:
    """For a stale file."""
    try:
        key = ("blame", past.stamp, state.path, *(anchor.match for anchor in state.broken))
        lines, commit = past.memory.cached(*key, compute=lambda: _search(past, state))
    except CompoundError:  # Git refuses, and the record's own excerpts are all there is.
        return Breakage(list(changes.of_anchors(None, state)), None)
    return Breakage([changes.BrokenAnchor(*one) for one in lines], commit and Culprit(*commit))


def held(state: FileState, data: bytes) -> bool:
    """Whether that version of the file had what is broken now."""
    if fix := state.broken_fix:
        return not Remains(*traces.remains(fix, traces.phrases(state.path, data))).is_lost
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
    lines = list(changes.of_anchors(past.showable(state.path), state, before))
    return Breakage(lines, culprit(loss[0]) if loss else None)
