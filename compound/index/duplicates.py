"""Records that tell the same lesson."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from sys import intern
from typing import Generic, NamedTuple, TypeVar

from compound.index import finishing
from compound.project.workspace import Workspace
from compound.read import search
from compound.read.index import Index
from compound.read.languages import is_everyday
from compound.read.terms import terms
from compound.records.record import Record

# The share of their terms that two records must have in common.
_ALIKE = 0.7
_ALIKE_WITH_SAME_NAME = 0.2  # When they also share their title or a symptom.
_NEIGHBOURS = 30  # Bounds the comparisons for each term or name when all pairs are sought.
_Name = TypeVar("_Name")


class Terms(NamedTuple):
    words: frozenset[str]
    names: frozenset[str]  # The title and each symptom that is specific enough.


def terms_of(record: Record) -> Terms:
    parts = [record.part(role) for role in ("problem", "rootCause", "resolution")]
    prose = parts if parts[0] and parts[2] else [section.text for section in record.sections]
    words = terms("\n".join(filter(None, [record.title, *record.symptoms, *prose])))
    symptoms = [" ".join(found) for found in map(terms, record.symptoms) if _is_specific(found)]
    shared_strings = frozenset(intern(str(word)) for word in words)
    return Terms(shared_strings, frozenset([record.title.casefold(), *symptoms]))


def _is_specific(symptom: list[str]) -> bool:
    return len(symptom) > 2 and not all(map(is_everyday, symptom))


def are_alike(one: Terms, other: Terms) -> bool:
    shared = len(one.words & other.words)
    needed = _ALIKE if one.names.isdisjoint(other.names) else _ALIKE_WITH_SAME_NAME
    return shared > 0 and shared >= needed * (len(one.words) + len(other.words) - shared)


def of(workspace: Workspace, record: Record) -> list[Record]:
    """Records in force that `record` would repeat."""
    own = terms_of(record)
    opening = (record.part("problem") or record.lead or "")[:1000]
    with Index(workspace) as index:
        queries = [f"{record.title}\n{opening}", record.title, *record.symptoms[:5]]
        matches = [match for query in queries for match in search.search(index, query, limit=10)]
        entries = dict.fromkeys(match.entry for match in matches if match.entry.kind != "document")
        loaded = filter(None, (finishing.load(index, entry) for entry in entries))
        return [other for other in loaded if are_alike(own, terms_of(other))]


class Seen(Generic[_Name]):
    """Lessons among which a twin is found without a look at each.

    Two sets can be alike only if their rarest terms overlap, so only those are looked up.
    """

    def __init__(self, frequency: Counter[str]) -> None:
        self._frequency = frequency
        self._terms: dict[_Name, Terms] = {}
        self._holders: dict[str, list[_Name]] = defaultdict(list)

    def twin_of(self, own: Terms) -> _Name | None:
        holders = self._holders
        near = Counter(other for key in self._rarest(own) for other in holders[key][-_NEIGHBOURS:])
        likely = [other for key in own.names for other in holders[f"={key}"][:_NEIGHBOURS]]
        likely += [other for other, _ in near.most_common(5)]
        return next((other for other in likely if are_alike(own, self._terms[other])), None)

    def add(self, name: _Name, own: Terms) -> None:
        self._terms[name] = own
        for key in self._rarest(own) + [f"={key}" for key in own.names]:
            self._holders[key].append(name)

    def _rarest(self, own: Terms) -> list[str]:
        words = sorted(sorted(own.words), key=self._frequency.__getitem__)
        return words[: len(words) - math.ceil(_ALIKE * len(words)) + 1]


def pairs(term_sets: dict[str, Terms]) -> Iterator[tuple[str, str]]:
    """(later, earlier) for each record that repeats an earlier one."""
    seen = Seen[str](Counter(word for one in term_sets.values() for word in one.words))
    for name, own in term_sets.items():
        if twin := seen.twin_of(own):
            yield name, twin
        seen.add(name, own)
