"""What stands where an identifier stood, between two versions of a file."""

import re
from collections import Counter

from compound.base import diffing
from compound.base.masking import mask


def line_now(name: str, before: bytes, after: bytes | None) -> int:
    """The line of `after` that stands where `name` first stood in `before`."""
    old, new = _lines(before), _lines(after or b"")
    first = next((n for n, line in enumerate(old) if name in re.findall(r"\w+", line, re.ASCII)), 0)
    for gone, come in diffing.hunks(old, new):
        if first in gone:
            return min(come.start + min(first - gone.start, max(len(come) - 1, 0)) + 1, len(new))
    return 1


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in data.decode(errors="replace").removesuffix("\n").split("\n")]


def renamed(name: str, before: bytes, after: bytes) -> str | None:
    """The new word that took the place of `name` in most of its lines, if one did."""
    old, new = _lines(before), _lines(after)
    votes: Counter[str] = Counter()
    uses = 0
    for gone, come in diffing.hunks(old, new):
        for number in gone:
            words = re.findall(r"\w+|\S", old[number]) if name in old[number] else []
            if name not in words:
                continue
            uses += 1
            # Only a line in the same place is the same line.
            if len(gone) == len(come) and sum(map(str.isidentifier, words)) > 1:
                later = re.findall(r"\w+|\S", new[come[number - gone.start]])
                swaps = {pair for pair in zip(words, later, strict=False) if pair[0] != pair[1]}
                if len(later) == len(words) and len(swaps) == 1:
                    votes.update(to for was, to in swaps if was == name and to.isidentifier())
    for word, count in votes.most_common(1):
        if 2 * count >= uses and word not in re.findall(r"\w+", "\n".join(old), re.ASCII):
            return word if word in mask(after.decode(errors="replace")) else None
    return None
