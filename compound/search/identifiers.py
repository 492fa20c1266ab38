"""What tells apart two errors with the same wording: a quoted name, a type, a code or a port."""

import re

_KINDS = (
    r"(?<![A-Za-z])['\"`“‘]([A-Za-z_@](?:[\w.@-]|(?<=[a-z])/(?=[a-z][\w-]*['\"])){0,80})['\"`”’]",
    r"\b([A-Z]\w{1,60}(?:Error|Exception))\b",
    r"\b(WinError \d+|[A-Z]{1,4}-?\d{3,5}|E(?!RROR|XCEPTION)[A-Z]{4,12})\b",
    r"(?:localhost|\d\.\d{1,3}\.\d{1,3}|::1\]?)(:\d{2,4})\b",
)


def of(line: str) -> list[str]:
    """The last of each kind, or nothing. A name with a long number in it changes on every run."""
    found = [(re.findall(kind, line) or [""])[-1] for kind in _KINDS]
    return ["" if re.search(r"\d{3}", found[0]) else found[0], *found[1:]]


def differ(own: list[str], line: str, whole_query: str) -> bool:
    """Whether `line` puts another identifier in the place of one that the query lacks."""
    pairs = zip(own, of(line), strict=True)
    return any(mine and theirs and mine not in whole_query for mine, theirs in pairs)
