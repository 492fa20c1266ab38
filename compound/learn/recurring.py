"""Errors that come up in conversation after conversation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from compound.learn.tallies import Fix, Incident, Sighting, Tally

CONVERSATIONS = 2
_HARMLESS_SHARE = 1 / 3  # Passing runs that print it, for each conversation where a failure does.
_TOGETHER = 0.5
_WORDED_ALIKE, _SMALL_WORD = 0.6, 3


class Case(NamedTuple):
    source: dict[str, str]
    incident: Incident
    sighting: Sighting

    @property
    def fix(self) -> Fix | None:
        return self.sighting.get("fix")

    @property
    def time(self) -> str:
        return self.incident["occurrence"]["time"]


@dataclass
class Group:
    key: str
    cases: list[Case]  # Oldest first.
    companions: list["Group"] = field(default_factory=list)  # Other lines of the same failures.

    @cached_property
    def conversations(self) -> int:
        return _conversations(self.cases)

    @cached_property
    def fixed(self) -> list[Case]:
        """The cases of the best fix: that of most conversations, then one without edits."""
        by_fix: dict[tuple[str, bool], list[Case]] = defaultdict(list)
        for case in reversed(self.cases):
            if case.fix:
                by_fix[case.fix["key"], not case.fix["edits"]].append(case)
        best = max(by_fix, key=lambda key: (_conversations(by_fix[key]), key[1]), default=None)
        return by_fix[best] if best else []

    @property
    def fix(self) -> Fix | None:
        return self.fixed[0].fix if self.fixed else None

    @property
    def fix_key(self) -> str:
        return self.fix["key"] if self.fix else ""

    @property
    def fixed_in(self) -> int:
        return _conversations(self.fixed)

    @property
    def is_fixed_by_command(self) -> bool:
        return bool(self.fix and not self.fix["edits"])

    @property
    def kind(self) -> str:
        kinds = {case.sighting["kind"] for case in self.cases}
        return "code" if "code" in kinds else self.cases[0].sighting["kind"]

    @property
    def subject(self) -> str:
        """The command that most often fails with it."""
        return Counter(case.sighting["pattern"] for case in self.cases).most_common(1)[0][0]

    @property
    def lines(self) -> list[str]:
        """Its wordings, the commonest first."""
        return [line for line, _ in Counter(c.sighting["line"] for c in self.cases).most_common()]

    @property
    def keys(self) -> list[str]:
        own = [self.key, *(case.sighting["key"] for case in self.cases)]
        return list(dict.fromkeys(own + [key for one in self.companions for key in one.keys]))

    @cached_property
    def incidents(self) -> set[str]:
        return {case.incident["id"] for case in self.cases}


def groups(tallies: Iterable[Tally]) -> list[Group]:
    """Those that could be lessons, the most widespread first."""
    given = list(tallies)
    harmless = Counter(family for tally in given for family in tally.harmless)
    found = [
        group
        for group in _grouped(_cases(given))
        if harmless[group.cases[0].sighting["family"]] < group.conversations * _HARMLESS_SHARE
        and not _is_routine(group)
    ]
    leaders: list[Group] = []
    by_incident: dict[str, list[Group]] = defaultdict(list)
    for group in sorted(found, key=lambda group: -group.conversations):
        near = (other for case in group.cases for other in by_incident[case.incident["id"]])
        if leader := next((other for other in near if _accompanies(group, other)), None):
            leader.companions.append(group)
        else:
            leaders.append(group)
            for incident in group.incidents:
                by_incident[incident].append(group)
    return leaders


def _cases(tallies: list[Tally]) -> list[Case]:
    """A resumed conversation's copy of an incident counts once, with the fix if either saw it."""
    cases: dict[tuple[str, str], Case] = {}
    for tally in tallies:
        for incident in tally.incidents:
            for sighting in incident["sightings"]:
                name = incident["id"], sighting["key"]
                if name not in cases or ("fix" in sighting and not cases[name].fix):
                    cases[name] = Case(tally.source, incident, sighting)
    return sorted(cases.values(), key=lambda case: case.time)


def _grouped(cases: list[Case]) -> Iterator[Group]:
    by_key: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        by_key[case.sighting["key"]].append(case)
    by_family: dict[str, list[Case]] = defaultdict(list)
    cured_alike = _cured_alike(cases)
    for key, alike in by_key.items():
        family = alike[0].sighting["family"]
        lacks = {case.sighting.get("lacks") for case in alike}
        if lacks == {"something"} and family in cured_alike:
            by_family[family] += alike
        elif key != family and _conversations(alike) >= CONVERSATIONS:
            yield Group(key, alike)
        elif "supplied" not in lacks:
            by_family[family] += alike
    for family, alike in by_family.items():
        if _conversations(alike) >= CONVERSATIONS:
            yield Group(family, sorted(alike, key=lambda one: one.time))


def _cured_alike(cases: list[Case]) -> set[str]:
    """The families in which one fix served, whatever was missing."""
    keys: dict[tuple[str, str], set[str]] = defaultdict(set)
    for case in cases:
        if case.fix and case.sighting.get("lacks") == "something":
            keys[case.sighting["family"], case.fix["key"]].add(case.sighting["key"])
    return {family for (family, _), cured in keys.items() if len(cured) > 1}


def _is_routine(group: Group) -> bool:
    """Whether it is ordinary work, which recurs only because the same tools are in use."""
    if group.kind == "rule":
        # A rule has one wording. Many under one name are a compiler's errors, passed on.
        words = (set(line.lower().split()[:-1]) for line in group.lines)
        said = Counter(word for line in words for word in line if len(word) > _SMALL_WORD)
        return max(said.values(), default=0) < _WORDED_ALIKE * len(group.lines)
    if group.kind == "code":
        return not group.is_fixed_by_command or group.fixed_in < CONVERSATIONS
    same = (c for c in group.cases if c.sighting["key"] == group.key or "lacks" in c.sighting)
    if _conversations(same) < CONVERSATIONS:
        # It refused something else each time. Those are wrong guesses, unless there is a way.
        return not (group.fix and group.fix["instead"])
    is_mended_by_edits = group.fix is not None and not group.is_fixed_by_command
    wordings = Counter(line for line, _ in {_wording(case) for case in group.cases})
    return is_mended_by_edits and max(wordings.values()) < CONVERSATIONS


def _wording(case: Case) -> tuple[str, str]:
    line = "".join(letter for letter in case.sighting["line"] if not letter.isdigit())
    return line, case.source["conversation"]


def _accompanies(group: Group, leader: Group) -> bool:
    if "rule" in (group.kind, leader.kind):
        return False
    if group.is_fixed_by_command and group.fix_key == leader.fix_key:
        return True
    shared = len(group.incidents & leader.incidents)
    return shared >= _TOGETHER * len(group.incidents | leader.incidents)


def _conversations(cases: Iterable[Case]) -> int:
    return len({case.source["conversation"] for case in cases})
