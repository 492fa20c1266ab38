"""Change a JSON document so that only the members that differ are written anew."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_SPACE = re.compile(r"\s*")
_STRING_OR_COMMENT = re.compile(r'(?s)"(?:[^"\\]++|\\.)*+"?|(//[^\n]*|/\*.*?(?:\*/|\Z))')
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | None  # None in an array.
    value: Any
    lead: str  # From the comma or bracket before it to its value.
    text: str
    trail: str


def comments(text: str) -> list[str]:
    return list(filter(None, _STRING_OR_COMMENT.findall(text)))


def uncommented(text: str) -> str:
    """With spaces in their place, so that positions stay."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"\S", " ", found[0]) if found[1] else found[0], text
    )


def rewritten(text: str, value: Any) -> str:
    """`text`, which is valid JSON but for its comments, edited to mean `value`."""
    bare = uncommented(text)
    indented = re.search(r"\n([ \t]+)\S", bare)
    start, end = _skip(bare, 0), len(bare.rstrip())
    edited = _edited(text[start:end], value, "", indented[1] if indented else "  ")
    return text[:start] + edited + text[end:]


def _edited(text: str, new: Any, margin: str, step: str) -> str:
    old = json.loads(uncommented(text))
    if old == new:
        return text
    if not (type(old) is type(new) and isinstance(new, dict | list)):
        return _fresh(new, margin, step)
    members = list(_members(text)) if old else []
    if not (old and new):
        fresh, trail = _fresh(new, margin, step), members[-1].trail if old else text[1:-1]
        return fresh[:-1].rstrip() + trail + fresh[-1] if comments(trail) else fresh
    gap = re.split(r"\S", uncommented(members[-1].lead), maxsplit=1)[0]
    inner = margin
    if "\n" in gap:
        inner = gap.rpartition("\n")[2]
        gap = f"\n{inner}"
    parts, unused = [], members[::-1]  # Of a repeated key, the last one counts.
    wanted = new.items() if isinstance(new, dict) else [(None, item) for item in new]
    for key, value in wanted:
        same = (m for m in unused if m.key == key and (key is not None or m.value == value))
        if member := next(same, None):
            unused.remove(member)
            trail = "" if member is members[-1] else member.trail
            parts.append(member.lead + _edited(member.text, value, inner, step) + trail)
        else:
            label = "" if key is None else f"{json.dumps(key)}: "
            parts.append(gap + label + _fresh(value, inner, step if "\n" in gap else None))
    return text[0] + ",".join(parts) + members[-1].trail + text[-1]


def _members(text: str) -> Iterator[_Member]:
    bare = uncommented(text)

    def token(position: int) -> tuple[Any, int, int, int]:
        start = _skip(bare, position)
        value, end = _DECODER.raw_decode(bare, start)
        return value, start, end, _skip(bare, end)

    position = 1
    while position < len(text):
        key, colon = None, position - 1
        if text[0] == "{":
            key, _, _, colon = token(position)
        value, start, end, comma = token(colon + 1)
        yield _Member(key, value, text[position:start], text[start:end], text[end:comma])
        position = comma + 1


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _fresh(value: Any, margin: str, step: str | None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=step).replace("\n", "\n" + margin)
