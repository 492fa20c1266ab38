"""Choosing anchors: the fewest statements that tell the fixed file from the file before it."""

from itertools import islice

from compound.base import diffing
from compound.base.diffing import Hunk
from compound.freshness.anchors import anchors, statements
from compound.freshness.anchors.anchors import GAP, RUNS, Lines, Source
from compound.freshness.anchors.statements import MODES
from compound.records.citations import Anchor

_MOST_CONTEXT = 8  # Statements added around a change to make it unique.
_EXCERPT_LINES = 4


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
    spans = {mode: span for mode in MODES if (span := _span(source, mode, lines))}
    if before:
        for mode, span in spans.items():
            hunks = _hunks(before, source, mode)
            touched = any(new.start < span.stop and new.stop > span.start for _, new in hunks)
            if touched and (anchor := _anchor(source, mode, span, before)):
                return anchor
    return next((_anchor(source, mode, span, None) for mode, span in spans.items()), None)


def _span(source: Source, mode: str, lines: Lines) -> range:
    found = enumerate(source.statements(mode))
    inside = [i for i, s in found if s.first <= lines[1] and s.last >= lines[0] and s.key]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _hunks(before: Source, after: Source, mode: str) -> list[Hunk]:
    old, new = ([(s.key, s.depth) for s in side.statements(mode)] for side in (before, after))
    return diffing.hunks(old, new)


def _anchor(
    source: Source, mode: str, span: range, other: Source | None, removed: bool = False
) -> Anchor | None:
    found = source.statements(mode)
    lines = found[span.start].first, found[span.stop - 1].last
    if not (match := _match(source, mode, span, other, removed)):
        return None
    refined = None
    # Where `code` has one checksum for several statements, none may be inserted among them.
    is_coarse = len(span) > RUNS and not removed and "/tight" not in match
    if mode == "code" and (is_coarse or statements.is_misread(source.text, source.path)):
        if source.statements(statements.SYNTAX) != found:
            span = _span(source, statements.SYNTAX, lines)
        refined = _match(source, statements.SYNTAX, span, other, removed) if span else None
    text = source.excerpt(lines, _EXCERPT_LINES)
    return Anchor(anchors.show_lines(lines), text, match, removed, refined or "")


def _match(
    source: Source, mode: str, span: range, other: Source | None, removed: bool
) -> str | None:
    """Grow `span` until it is found once in `source` and never in `other`."""
    found = source.statements(mode)
    line = found[span.start].first
    ambiguous = None
    # A deleted line is back only if it is back in its place, so it always takes a neighbour.
    fewest = 1 if removed and len(span) < len(found) else 0
    for start, stop, tight in _widenings(span, len(found), fewest):
        run = found[start:stop]
        # A twin close behind could stand in for a changed statement.
        twins = {(s.key, s.depth) for s in found[stop : stop + GAP] if any(map(str.isalnum, s.key))}
        tight = tight or any((s.key, s.depth) in twins for s in run[1:])
        tried = anchors.describe(run, mode, tight)
        if other and next(other.find(tried, line), None):
            continue
        ambiguous = ambiguous or tried
        if len(list(islice(source.find(tried, line), 2))) == 1:
            return tried
    return ambiguous


def _widenings(span: range, total: int, fewest: int) -> list[tuple[int, int, bool]]:
    return [
        (span.start - above, span.stop + context - above, tight)
        for context in range(fewest, _MOST_CONTEXT + 1)
        for tight in (False, True)
        for above in range(context, -1, -1)
        if above <= span.start and span.stop + context - above <= total
    ]
