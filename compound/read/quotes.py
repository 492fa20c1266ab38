"""Queries that repeat a record's title, symptom or alias.

This evidence needs no counts, so it is worth the same with one record as with ten thousand.
"""

import re
from functools import lru_cache
from itertools import pairwise

from compound.base.light import NamedTuple
from compound.read.languages import GRAMMAR_CHARACTERS, is_everyday
from compound.read.query import Query, line_terms
from compound.read.terms import is_unspaced

_LINES, _LINE_LENGTH = 40, 600
_SPECIFIC = "!"  # Marks a line that is telling enough to identify the problem by itself.
_VERBATIM = "="  # Marks a symptom known only by its values, such as `assert -1 == 5`, as written.
_SPECIFIC_TITLE, _SPECIFIC_SYMPTOM, _LONG_SYMPTOM = 2.0, 1.3, 6
_CODE = r"\b(?:[A-Z][A-Z_]{4,}|[A-Z]+-?\d{3,})\b"  # ECONNRESET, TS2322
_NEARLY_ALL, _SAME_WORDING, _ALIKE = 0.85, 0.8, 0.4
_DAMPING = 2  # A short line is easily matched by chance.


class Quote(NamedTuple):
    share: float = 0.0  # From 0 to below 1: how much of a line the query holds, and how long it is.
    whole: bool = False  # Nearly all of a specific line.
    near_miss: bool = False  # A symptom's wording, about something else.


def quotable(name: str, symptoms: str, language: str) -> str:
    """A row for the title, and for each line of each symptom and alias: its terms, and after
    tabs any identifiers."""
    title = line_terms(name[:_LINE_LENGTH], language)
    rows = [_row(title, _total(title) >= _SPECIFIC_TITLE, [])] if title else []
    for written in symptoms.splitlines()[:_LINES]:
        line = " ".join(written[:_LINE_LENGTH].split())
        found = line_terms(line, language)
        is_code = re.search(_CODE, line) and not all(map(is_everyday, found))
        is_long = len(set(found)) >= _LONG_SYMPTOM
        is_specific = bool(is_code) or is_long or _total(found) >= _SPECIFIC_SYMPTOM
        if found:
            rows.append(_row(found, is_specific, identifiers(line)))
        numbers = set(re.findall(r"-?\d+", line))
        if not is_specific and len(numbers) > 1 and numbers != {"0", "1"}:
            rows.append(_VERBATIM + line)
    return "\n".join(rows)


def _row(terms: list[str], is_specific: bool, names: list[str]) -> str:
    row = (_SPECIFIC if is_specific else "") + " ".join(terms)
    return "\t".join([row, *names]) if any(names) else row


def best(rows: str, query: Query) -> Quote:
    share, whole, near_miss = 0.0, False, False
    for row in filter(None, rows.split("\n")):
        if row.startswith(_VERBATIM):
            spaced = (" ".join(["", *asked.split()]) for asked in query.text.split("\n"))
            whole = whole or any(asked.endswith(f" {row[1:]}") for asked in spaced)
            continue
        terms, *marks = row.removeprefix(_SPECIFIC).split("\t")
        found = set(terms.split())
        if len(shared := found & query.terms) < min(2, len(found)):
            continue
        total, held = _total(found), max(_total(shared & asked) for asked in query.lines)
        share = max(share, held / (total + _DAMPING))
        if marks and _is_about_another(marks, found, query):
            near_miss = True
        elif row.startswith(_SPECIFIC):
            # A long message may be wrapped.
            if len(found) >= _LONG_SYMPTOM and _total(shared) >= _NEARLY_ALL * total:
                held = max([held, *(_total(found & (a | b)) for a, b in pairwise(query.lines))])
            whole = whole or held >= _NEARLY_ALL * total
    return Quote(share, whole, near_miss)


def _is_about_another(marks: list[str], found: set[str], query: Query) -> bool:
    wording = found.difference(line_terms(" ".join(marks), query.language))
    if not any(marks[1:]) and _total(wording & query.terms) < _SAME_WORDING * _total(wording):
        return False  # It has only a name, in prose, where that is an example.
    alike = (
        line
        for line, terms in zip(query.text.split("\n"), query.lines, strict=False)
        if len(found & terms) >= _ALIKE * len(found)
    )
    return any(_identifiers_differ(marks, line, query.text) for line in alike)


def _total(terms: list[str] | set[str]) -> float:
    return sum(map(_tenths, set(terms))) / 10


@lru_cache(1000)
def _tenths(term: str) -> int:
    if is_everyday(term) or not GRAMMAR_CHARACTERS.isdisjoint(term):
        return 2
    return 5 if is_unspaced(term) else 10


_IDENTIFIERS = (
    r"(?<![A-Za-z])['\"`“‘]([A-Za-z_@](?:[\w.@-]|(?<=[a-z])/(?=[a-z][\w-]*['\"])){0,80})['\"`”’]",
    r"\b([A-Z]\w{1,60}(?:Error|Exception))\b",
    r"\b(WinError \d+|[A-Z]{1,4}-?\d{3,5}|E(?!RROR|XCEPTION)[A-Z]{4,12})\b",
    r"(?:localhost|\d\.\d{1,3}\.\d{1,3}|::1\]?)(:\d{2,4})\b",
)


def identifiers(line: str) -> list[str]:
    """The last of each kind, or nothing. A name with a long number in it changes on every run."""
    found = [(re.findall(kind, line) or [""])[-1] for kind in _IDENTIFIERS]
    return ["" if re.search(r"\d{3}", found[0]) else found[0], *found[1:]]


def _identifiers_differ(own: list[str], line: str, whole_query: str) -> bool:
    """Whether `line` puts another identifier in the place of one that the query lacks."""
    pairs = zip(own, identifiers(line), strict=True)
    return any(mine and theirs and mine not in whole_query for mine, theirs in pairs)
