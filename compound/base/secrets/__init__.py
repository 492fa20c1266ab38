"""Finding credentials in text.

The hook runs this on every event, so a pattern is compiled only once a word hints at it. Every
pattern either consumes what it scans or looks a bounded way ahead, which keeps the work linear.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from compound.base.secrets import commands, prose, settings, vendors
from compound.base.secrets.values import Secret

__all__ = ["Secret", "find_secrets"]

_SHORTEST_TEXT = 6
_IN_A_NAME = settings.NAME_CHARACTERS + "/"
# As a terminal gets them, and as JSON, source code and `cat -v` spell them. A paste may
# lose the escape character altogether.
_ESCAPES = (
    "\x1b",
    "\\x1b",
    "\\x1B",
    "\\u001b",
    "\\u001B",
    "\\033",
    "\\e[",
    "^[[",
    "␛",
    "[0m",
    "[39m",
)
_COLOUR = (
    r"(?:[\x1b␛]|\\(?:x1[bB]|u001[bB]|033|e)|\^\[)(?:\[[0-9;:?]*+[A-Za-z]|\(B)|\[\d[\d;]{0,20}m"
)


def find_secrets(text: str) -> Iterator[Secret]:
    """Each credential in order, with its place in `text`. Colour codes hide none."""
    if len(text) < _SHORTEST_TEXT:
        return
    is_coloured = any(map(text.__contains__, _ESCAPES))
    found = sorted(_through_colour(text) if is_coloured else _in_plain(text))
    if not found:
        return
    whole = found[0]
    for secret in found[1:]:
        if secret.start < whole.end:
            whole = whole._replace(end=max(whole.end, secret.end))
        else:
            yield whole
            whole = secret
    yield whole


def _in_plain(text: str) -> Iterator[Secret]:
    yield from vendors.find(text)
    if not text.strip(_IN_A_NAME):
        return  # Most strings in a result are keys, ids and paths.
    lowered = text.replace("İ", "I").lower()  # The one letter that grows, shifting every place.
    yield from settings.find(text, lowered)
    yield from commands.find(text, lowered)
    yield from prose.find(text, lowered)


def _through_colour(text: str) -> Iterator[Secret]:
    parts = re.split(f"({_COLOUR})", text)
    pieces, codes = parts[::2], parts[1::2]
    places = list(accumulate(map(len, pieces[:-1])))
    shifts = [0, *accumulate(map(len, codes))]
    for start, end, kind in _in_plain("".join(pieces)):
        first, last = bisect_right(places, start), bisect_right(places, end - 1)
        yield Secret(start + shifts[first], end + shifts[last], kind)
    # A change of colour may be all that parts a token from the word before it.
    yield from vendors.find(re.sub(_COLOUR, lambda code: " " * len(code[0]), text))
