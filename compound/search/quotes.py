"""Queries that repeat a record's title, symptom or alias.

This evidence needs no counts, so it is worth the same with one record as with ten thousand.
"""

import re
from typing import NamedTuple

from compound.records.record import Record
from compound.search.query import Query, line_terms
from compound.search.tokens import is_unspaced
from compound.search.vocabulary import GRAMMAR_CHARACTERS, is_everyday

_LINES, _LINE_LENGTH = 40, 600
_SPECIFIC = "!"  # Marks a line that is telling enough to identify the problem by itself.
_VERBATIM = "="  # Marks a symptom known only by its values, such as `assert -1 == 5`, as written.
_SPECIFIC_TITLE, _SPECIFIC_SYMPTOM, _LONG_SYMPTOM = 2.0, 1.3, 6
_CODE = r"\b(?:[A-Z][A-Z_]{4,}|[A-Z]+-?\d{3,})\b"  # ECONNRESET, TS2322
_NEARLY_ALL = 0.85
_DAMPING = 2  # A short line is easily matched by chance.


class Quote(NamedTuple):
    share: float = 0.0  # From 0 to below 1: how much of a line the query holds, and how long it is.
    whole: bool = False  # Nearly all of a specific line.


def quotable(record: Record) -> str:
    """The terms of the title, and of each line of each symptom and alias."""
    title = line_terms(record.title[:_LINE_LENGTH])
    lines = [(title, _total(title) >= _SPECIFIC_TITLE)]
    verbatim = []
    for line in "\n".join([*record.symptoms, *record.aliases]).splitlines()[:_LINES]:
        found = line_terms(line[:_LINE_LENGTH])
        is_code = re.search(_CODE, line) and not all(map(is_everyday, found))
        is_long = len(set(found)) >= _LONG_SYMPTOM and not line.startswith("Traceback")
        lines.append((found, bool(is_code) or is_long or _total(found) >= _SPECIFIC_SYMPTOM))
        numbers = set(re.findall(r"-?\d+", line[:_LINE_LENGTH]))
        if not lines[-1][1] and len(numbers) > 1 and numbers != {"0", "1"}:
            verbatim.append(_VERBATIM + " ".join(line[:_LINE_LENGTH].split()))
    marked = [_SPECIFIC * specific + " ".join(found) for found, specific in lines if found]
    return "\n".join(marked + verbatim)


def best(quotable_lines: str, query: Query) -> Quote:
    share, whole = 0.0, False
    for line in quotable_lines.splitlines():
        if line.startswith(_VERBATIM):
            asked_lines = (["", *asked.split()] for asked in query.text.split("\n"))
            whole |= any(" ".join(words).endswith(f" {line[1:]}") for words in asked_lines)
            continue
        found = set(line.removeprefix(_SPECIFIC).split())
        if len(found & query.terms) >= min(2, len(found)):
            total = _total(found)
            held = max(_total(found & asked) for asked in query.lines)
            share = max(share, held / (total + _DAMPING))
            whole |= line.startswith(_SPECIFIC) and held >= _NEARLY_ALL * total
    return Quote(share, whole)


def _total(terms: list[str] | set[str]) -> float:
    return sum(map(_tenths, set(terms))) / 10


def _tenths(term: str) -> int:
    if is_everyday(term) or not GRAMMAR_CHARACTERS.isdisjoint(term):
        return 2
    return 5 if is_unspaced(term) else 10
