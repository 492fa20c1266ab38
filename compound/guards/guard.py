"""One guard, and all that can be told of it without a parser. The hook loads this."""

from __future__ import annotations

import re

from compound.base import globs, limits
from compound.base.light import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_WORD = r"[A-Za-z0-9_]"
_PLAIN_REGEX = r"\^?(?:[\w '\"/:=,<>@#-]|\\[^\w<>])++\$?"


class Guard(NamedTuple):
    lesson: str  # The id of its record.
    number: int  # Among that record's guards, from 1.
    paths: list[str]
    language: str
    rule: Any
    text: str
    bad: str
    good: str

    @property
    def name(self) -> tuple[str, int]:
        return self.lesson, self.number

    def lack(self) -> str:
        """What keeps it from being a guard at all, if anything does."""
        if missing := [key for key in ("paths", "bad", "good") if not getattr(self, key)]:
            return f"it lacks `{missing[0]}`"
        if self.text and not (self.rule or self.language):
            is_usable = "\n" not in self.text and self.text.replace("…", "").strip()
            if not is_usable or len(self.text) > limits.GUARD_TEXT_LENGTH:
                return f"`text` must be one line of at most {limits.GUARD_TEXT_LENGTH} characters"
        elif self.text or not (self.language and self.rule and isinstance(self.rule, dict)):
            return "it needs either `language` with `rule` (an ast-grep rule object), or `text`"
        return ""

    def needs(self) -> list[str]:
        """Words, in lower case, that any code which it matches must hold."""
        if self.text:
            return self.text.lower().replace("…", " ").split()
        # A word that `bad` lacks, as in a pattern's comment, is evidently not needed.
        words = (word for word in _needed(self.rule) if word in self.bad.lower())
        return sorted(words, key=len, reverse=True)


def covering(guards: Iterable[Guard], path: str) -> list[Guard]:
    fits: dict[tuple[str, ...], bool] = {}
    found = []
    for guard in guards:
        if (paths := tuple(guard.paths)) not in fits:
            fits[paths] = bool(globs.matching(paths, path))
        if fits[paths]:
            found.append(guard)
    return found


def _needed(rule: Any) -> set[str]:
    if not isinstance(rule, dict):
        return set()
    words = set()
    if isinstance(pattern := rule.get("pattern"), str):
        words.update(re.findall(rf"{_WORD}+", re.sub(r"[$µ]+\w*", " ", pattern).lower()))
    if isinstance(regex := rule.get("regex"), str) and re.fullmatch(_PLAIN_REGEX, regex):
        words.update(re.findall(rf"{_WORD}+", regex.lower()))
    for relation in ("has", "inside", "precedes", "follows"):
        words |= _needed(rule.get(relation))
    if isinstance(parts := rule.get("all"), list):
        words.update(*map(_needed, parts))
    if isinstance(choices := rule.get("any"), list) and choices:
        words |= set.intersection(*map(_needed, choices))
    return words


def lines_with(phrase: str, lines: list[str]) -> Iterator[tuple[int, str]]:
    """The number of each line that holds a guard's `text`, and what it matches there."""
    pieces = [" ".join(piece.split()) for piece in phrase.split("…")]
    patterns = [re.escape(piece) for piece in pieces]
    # `npm install` is not in `pnpm install`.
    if re.match(_WORD, pieces[0]):
        patterns[0] = f"(?<!{_WORD}){patterns[0]}"
    if re.match(_WORD, pieces[-1][-1:]):
        patterns[-1] += f"(?!{_WORD})"
    compiled = [re.compile(pattern) for pattern in patterns if pattern]
    word = max(phrase.replace("…", " ").split(), key=len)
    for number, line in enumerate(lines, 1):
        if word not in line:
            continue
        spaced, spans = " ".join(line.split()), [(0, 0)]
        # Each piece is taken at its first place, so nothing is ever tried twice.
        for piece in compiled:
            if not (found := piece.search(spaced, spans[-1][1])):
                break
            spans.append(found.span())
        else:
            yield number, spaced[spans[1][0] : spans[-1][1]]
