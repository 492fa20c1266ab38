"""The differences between two sequences, in time that grows with their length and no faster."""

import difflib
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

Hunk = tuple[range, range]  # Indexes before and after.
# `difflib` finds the best alignment, in up to cubic time, so it gets only small stretches.
_SMALL = 200 * 200
_DEPTH = 4


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    return list(_between(old, new, range(len(old)), range(len(new)), _DEPTH))


def _between(
    old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range, depth: int
) -> Iterator[Hunk]:
    shorter = min(len(left), len(right))
    head = next((i for i in range(shorter) if old[left[i]] != new[right[i]]), shorter)
    rest = shorter - head
    tail = next((i for i in range(rest) if old[left[~i]] != new[right[~i]]), rest)
    left, right = left[head : len(left) - tail], right[head : len(right) - tail]
    if not (left or right):
        return
    before, after = old[left.start : left.stop], new[right.start : right.stop]
    if len(left) * len(right) <= _SMALL:
        for tag, a, b, c, d in difflib.SequenceMatcher(None, before, after).get_opcodes():
            if tag != "equal":
                yield left[a:b], right[c:d]
    elif depth and (common := _landmarks(before, after)):
        a = c = 0
        for b, d in [*common, (len(left), len(right))]:
            if a < b or c < d:
                yield from _between(old, new, left[a:b], right[c:d], depth - 1)
            a, c = b + 1, d + 1
    else:
        yield left, right


def _landmarks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The most items that occur once on each side and keep their order, as in patience diff."""
    in_old, in_new = Counter(old), Counter(new)
    once = {item for item, count in in_old.items() if count == 1 and in_new[item] == 1}
    places = {item: index for index, item in enumerate(old) if item in once}
    pairs = {places[item]: index for index, item in enumerate(new) if item in places}
    ends: list[int] = []
    previous: dict[int, int] = {}
    for place in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        previous[place] = ends[length - 1] if length else -1
    chain, place = [], ends[-1] if ends else -1
    while place >= 0:
        chain.append((place, pairs[place]))
        place = previous[place]
    return chain[::-1]
