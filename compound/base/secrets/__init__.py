"""Finding credentials in text.

The hook runs this on every event, so a pattern is compiled only once a word hints at it. Every
pattern either consumes what it scans or looks a bounded way ahead, which keeps the work linear.
Scanners such as gitleaks look for keys in source code, and miss most prose and command lines.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from compound.base.secrets import commands, nearby, settings, values, vendors
from compound.base.secrets.values import Secret, is_example

__all__ = ["Secret", "find_secrets"]

_SHORTEST_TEXT = 6
_IN_A_NAME = values.CHARACTERS + "/"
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
_LEADING_SIGNS = r"(?:(?<![!-~：])[*?]{1,2}|(?<!\*)\*)$"
# With a digit and no `=`, what follows a semicolon is neither a command nor a setting.
_ENDING = r"\?{1,3}+(?![A-Za-z0-9])|;(?=[A-Za-z]{0,20}\d)[A-Za-z0-9!#@$%*?]{1,40}+(?![!-~])"
_LISTED_FLAGS = (' "-', ',"-', '["-', " '-", ",'-", "['-", "- -")
_BETWEEN_ITEMS = r"""["'],\s{0,80}+["']|["']?\r?\n[ \t]{0,80}+- ["']?"""


def find_secrets(text: str) -> Iterator[Secret]:
    """Each credential in order, with its place in `text`. Colour codes hide none."""
    if len(text) < _SHORTEST_TEXT:
        return
    is_coloured = any(map(text.__contains__, _ESCAPES))
    found = sorted(_through_colour(text) if is_coloured else _in_plain(text))
    found = [secret for secret in found if not is_example(text[secret.start : secret.end])]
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


def _with_signs(text: str, secret: Secret) -> Secret:
    """A sign at its edge may be its own. Stars on both sides are Markdown's."""
    start, end = secret.start, secret.end
    if text.startswith(("?", ";"), end) and (signs := re.compile(_ENDING).match(text, end)):
        end = signs.end()
    if text.endswith(("*", "?"), 0, start) and not text.startswith("*", end):
        signs = re.compile(_LEADING_SIGNS).search(text, max(start - 2, 0), start)
        start = signs.start() if signs else start
    return Secret(start, end, secret.kind)


def _in_plain(text: str) -> Iterator[Secret]:
    return (_with_signs(text, secret) for secret in _by_every_rule(text))


def _by_every_rule(text: str) -> Iterator[Secret]:
    yield from vendors.find(text)
    if not text.strip(_IN_A_NAME):
        return  # Most strings in a result are keys, ids and paths.
    lowered = text.replace("İ", "I").lower()  # The one letter that grows, shifting every place.
    yield from settings.find(text, lowered)
    yield from commands.find(text, lowered)
    yield from nearby.find(text, lowered)
    if any(map(text.__contains__, _LISTED_FLAGS)):
        yield from _in_lists(text, lowered)


def _in_lists(text: str, lowered: str) -> Iterator[Secret]:
    """A command whose words are the items of a list, in code or in YAML."""
    line, restored = _joined(re.split(f"({_BETWEEN_ITEMS})", text), " ")
    lowered_line = " ".join(re.split(_BETWEEN_ITEMS, lowered))
    return map(restored, commands.find(line, lowered_line))


def _joined(parts: list[str], joint: str) -> tuple[str, Callable[[Secret], Secret]]:
    """The text with `joint` for every second part, and the way back to a finding's first place."""
    pieces, gaps = parts[::2], parts[1::2]
    places = list(accumulate(len(piece) + len(joint) for piece in pieces[:-1]))
    shifts = [0, *accumulate(len(gap) - len(joint) for gap in gaps)]

    def restored(secret: Secret) -> Secret:
        first, last = bisect_right(places, secret.start), bisect_right(places, secret.end - 1)
        return Secret(secret.start + shifts[first], secret.end + shifts[last], secret.kind)

    return joint.join(pieces), restored


def _through_colour(text: str) -> Iterator[Secret]:
    plain, restored = _joined(re.split(f"({_COLOUR})", text), "")
    yield from map(restored, _in_plain(plain))
    # A change of colour may be all that parts a token from the word before it.
    yield from vendors.find(re.sub(_COLOUR, lambda code: " " * len(code[0]), text))
