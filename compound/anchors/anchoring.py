"""Choosing anchors: the fewest statements that tell the fixed file from the file before it."""

import difflib
from itertools import islice

from compound.anchors import anchors
from compound.anchors.anchors import GAP, Lines, Source
from compound.anchors.statements import MODES
from compound.records.citations import Anchor

_MOST_CONTEXT = 8  # Statements added around a change to make it unique.
_EXCERPT_LINES = 4
_DIFF_WORK = 400_000_000  # Beyond this many comparisons, the changed span counts as one hunk.

Hunk = tuple[range, range]  # Statement indexes before and after.


def on_fix(before: Source, after: Source) -> list[Anchor]:
    """An anchor for each change, largest first, in the most forgiving mode that sees one."""
    for mode in MODES:
        hunks = sorted(_hunks(before, after, mode), key=lambda hunk: -len(hunk[1]))
        found = [
            _anchor(after, mode, new, before) if new else _anchor(before, mode, old, after, True)
            for old, new in hunks[:50]
        ]
        made = list({anchor.match: anchor for anchor in found if anchor}.values())
        if made and all(anchor.removed for anchor in made) and after.statements(mode):
            # An absence alone would outlive the code around it, so a neighbour is anchored too.
            place = max(hunks[0][1].start - 1, 0)
            made[1:1] = filter(None, [_anchor(after, mode, range(place, place + 1), None)])
        if made:
            return made
    return []


def on_lines(source: Source, lines: Lines, before: Source | None) -> Anchor | None:
    """An anchor on these lines, which also fails on `before` if the fix touched them."""
    spans = {}
    for mode in MODES:
        found = enumerate(source.statements(mode))
        inside = [i for i, s in found if s.first <= lines[1] and s.last >= lines[0] and s.key]
        if inside:
            spans[mode] = range(inside[0], inside[-1] + 1)
    if before:
        for mode, span in spans.items():
            hunks = _hunks(before, source, mode)
            touched = any(new.start < span.stop and new.stop > span.start for _, new in hunks)
            if touched and (anchor := _anchor(source, mode, span, before)):
                return anchor
    return next((_anchor(source, mode, span, None) for mode, span in spans.items()), None)


def _hunks(before: Source, after: Source, mode: str) -> list[Hunk]:
    old, new = ([(s.key, s.depth) for s in side.statements(mode)] for side in (before, after))
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[~i] != new[~i]), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _DIFF_WORK:
        return [(range(head, head + len(old)), range(head, head + len(new)))]
    matcher = difflib.SequenceMatcher(None, old, new)
    return [
        (range(head + a, head + b), range(head + c, head + d))
        for tag, a, b, c, d in matcher.get_opcodes()
        if tag != "equal"
    ]


def _anchor(
    source: Source, mode: str, span: range, other: Source | None, removed: bool = False
) -> Anchor | None:
    """Grow `span` until it is found once in `source` and never in `other`."""
    found = source.statements(mode)
    lines = found[span.start].first, found[span.stop - 1].last
    match = ambiguous = None
    # A deleted line is back only if it is back in its place, so it always takes a neighbour.
    fewest = 1 if removed and len(span) < len(found) else 0
    for start, stop, tight in _widenings(span, len(found), fewest):
        run = found[start:stop]
        # A twin close behind could stand in for a changed statement.
        twins = {(s.key, s.depth) for s in found[stop : stop + GAP] if any(map(str.isalnum, s.key))}
        tight = tight or any((s.key, s.depth) in twins for s in run[1:])
        tried = anchors.describe(run, mode, tight)
        if other and next(other.find(tried, lines[0]), None):
            continue
        ambiguous = ambiguous or tried
        if len(list(islice(source.find(tried, lines[0]), 2))) == 1:
            match = tried
            break
    if not (match := match or ambiguous):
        return None
    return Anchor(anchors.show_lines(lines), source.excerpt(lines, _EXCERPT_LINES), match, removed)


def _widenings(span: range, total: int, fewest: int) -> list[tuple[int, int, bool]]:
    return [
        (span.start - above, span.stop + context - above, tight)
        for context in range(fewest, _MOST_CONTEXT + 1)
        for tight in (False, True)
        for above in range(context, -1, -1)
        if above <= span.start and span.stop + context - above <= total
    ]
