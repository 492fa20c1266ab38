"""Counting errors across conversations, ranking them, and drafting a lesson from each."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from compound.base import limits
from compound.base.text import code_span, counted, one_line
from compound.inbox.candidates import Solution
from compound.learn.tallies import Fix, Incident, Sighting, Tally
from compound.results import Occurrence
from compound.shell import causes

CONVERSATIONS = 2
_TOGETHER = 0.5
_COMPANIONS, _EXAMPLES, _OCCURRENCES, _PATTERNS = 4, 3, 3, 2
_MISSING_FILE = re.compile(r"\w+: .*: No such file")
_PATTERN = re.compile(r"[\w./\\:@=~ -]+")


class Case(NamedTuple):
    source: dict[str, str]
    incident: Incident
    sighting: Sighting

    @property
    def time(self) -> str:
        return self.incident["occurrence"]["time"]

    @property
    def first_id(self) -> str:
        return self.incident["firstId"] if self.sighting is self.incident["sightings"][0] else ""


@dataclass
class Group:
    """One error, each time that it came up."""

    key: str
    cases: list[Case]  # Oldest first.
    harmless_in: int = 0  # Conversations in which passing tests printed it.
    companions: list["Group"] = field(default_factory=list)  # Other lines of the same failures.

    @cached_property
    def conversations(self) -> int:
        return _conversations(self.cases)

    @cached_property
    def fixed(self) -> list[Case]:
        """The cases of the best fix: that of most conversations, then one without edits."""
        by_fix: dict[tuple[str, bool], list[Case]] = defaultdict(list)
        for case in reversed(self.cases):
            if fix := case.sighting["fix"]:
                by_fix[fix["key"], _is_command(fix)].append(case)
        best = max(by_fix, key=lambda key: (_conversations(by_fix[key]), key[1]), default=None)
        return by_fix[best] if best else []

    @property
    def example(self) -> Case:
        return self.fixed[0] if self.fixed else self.cases[-1]

    @cached_property
    def lines(self) -> list[str]:
        """Its wordings, the most widespread first."""
        said = dict.fromkeys((c.sighting["line"], c.source["conversation"]) for c in self.cases)
        return [line for line, _ in Counter(line for line, _ in said).most_common()]

    @property
    def own_keys(self) -> list[str]:
        return [self.key, *(case.sighting["key"] for case in self.cases)]

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(k for one in (self, *self.companions) for k in one.own_keys))

    @cached_property
    def incidents(self) -> set[str]:
        return {case.incident["id"] for case in self.cases}

    @cached_property
    def weight(self) -> float:
        """More for each conversation and for a fix, and less for each sign of everyday work."""
        kinds, fix = {case.sighting["kind"] for case in self.cases}, self.example.sighting["fix"]
        signs = (
            (0.2, self.harmless_in * 3 >= self.conversations),
            (0.2, "unnamed" in kinds),
            (0.45, "code" in kinds),
            (0.45, bool(_MISSING_FILE.match(self.lines[0]))),
            (0.85, "rule" in kinds),
            (1.05, fix is not None),
            (1.15, fix is not None and _is_command(fix)),
        )
        weight = 1 + math.log2(self.conversations)
        for factor, applies in signs:
            weight *= factor if applies else 1
        return round(weight, 2)


def groups(tallies: list[Tally]) -> list[Group]:
    """Each error of two conversations, and each other that was fixed. The weightiest come first."""
    found, rest = [], []
    for family, cases in _by("family", _cases(tallies)).items():
        mixed, most = [], _conversations(cases)
        for key, same in _by("key", cases).items():
            # A module or a subcommand is an error of its own, but one path is much like another.
            fewest = most / 2 if "/" in same[0].sighting["line"] else 0
            if key != family and _conversations(same) >= max(fewest, CONVERSATIONS):
                found.append(Group(key, same))
            else:
                mixed += same
        if _conversations(mixed) >= CONVERSATIONS and cases[0].sighting["kind"] != "unnamed":
            found.append(Group(family, sorted(mixed, key=lambda one: one.time)))
        else:
            rest += mixed
    once: dict[str, list[Case]] = defaultdict(list)
    for case in rest:
        if case.first_id and case.sighting["fix"] and not case.incident["later"]:
            once[case.first_id].append(case)
    found = _leaders(found) + [Group(cases[0].sighting["key"], cases) for cases in once.values()]
    harmless = Counter(family for tally in tallies for family in tally.harmless)
    for group in found:
        group.harmless_in = harmless[group.cases[0].sighting["family"]]
    found.sort(key=lambda group: group.cases[-1].time, reverse=True)
    return sorted(found, key=lambda group: -group.weight)


def _by(name: Literal["key", "family"], cases: list[Case]) -> dict[str, list[Case]]:
    alike: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        alike[case.sighting[name]].append(case)
    return alike


def _cases(tallies: list[Tally]) -> list[Case]:
    """A resumed conversation's copy of an incident counts once, with the fix if either saw it."""
    cases: dict[tuple[str, str], Case] = {}
    for tally in tallies:
        for incident in tally.incidents:
            for sighting in incident["sightings"]:
                name = incident["id"], sighting["key"]
                if name not in cases or (sighting["fix"] and not cases[name].sighting["fix"]):
                    cases[name] = Case(tally.source, incident, sighting)
    return sorted(cases.values(), key=lambda case: (case.time, case.source["conversation"]))


def _leaders(found: list[Group]) -> list[Group]:
    """Lines that mostly come together are one error."""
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


def _accompanies(group: Group, leader: Group) -> bool:
    """A linter's rules are each their own error."""
    shared, either = group.incidents & leader.incidents, group.incidents | leader.incidents
    return len(shared) >= _TOGETHER * len(either) and group.cases[0].sighting["kind"] != "rule"


def _conversations(cases: Iterable[Case]) -> int:
    return len({case.source["conversation"] for case in cases})


def _is_command(fix: Fix) -> bool:
    return len(fix["ran"]) == len(fix["changes"])


def candidate(candidate_id: str, group: Group) -> Solution:
    """Only what the logs show is filled in."""
    case, error = group.example, _general(group.lines)
    fix, failed = case.sighting["fix"], case.incident["occurrence"]["command"]
    subject = Counter(one.sighting["pattern"] for one in group.cases).most_common(1)[0][0]
    failing = f"{code_span(subject if group.conversations > 1 else failed)} fails"
    failing += f" with {code_span(error)}." if error else ", silently."
    lines = [error, *(_general(one.lines) for one in group.companions[:_COMPANIONS])]
    lines += group.lines[:_EXAMPLES]
    test = re.search(r"(?m)^FAILED (\S+\.py\S*).*", case.incident["occurrence"]["output"])
    if test and group.conversations == 1:  # An assertion says little without its test.
        lines, subject = [*lines, test[0]], test[1].rpartition("::")[2]
    draft: dict[str, Any] = {
        "kind": "solution",
        "title": one_line(f"{one_line(subject, 30)} fails: {error}".removesuffix(": "), 120),
        "symptoms": list(filter(None, dict.fromkeys(lines))),
        "problem": failing,
        "rootCause": "",
        "resolution": _resolution(case),
        "whenToUse": f"When {failing}",
        "verification": {},
        "files": fix["files"][: limits.CITED_FILES] if fix else [],
        "source": case.source | {"time": case.time},
    }
    if group.conversations > 1:
        draft["problem"] += f" It came up in {counted(group.conversations, 'conversation')}."
    if fix:
        result = f"{fix['result'] or 'It no longer failed'} (seen in the log)"
        draft["verification"] = {"command": fix["passed"], "result": result}
    # A card before each run of a linter, about one of its rules, would be noise.
    if fix and _is_command(fix) and group.conversations > 1:
        named = Counter(one.sighting["pattern"] for one in group.cases).most_common(_PATTERNS)
        draft["commands"] = [one for one, _ in named if " " in one and _PATTERN.fullmatch(one)]
    return Solution(
        id=candidate_id,
        draft=draft,
        count=len(group.incidents),
        conversations=group.conversations,
        weight=group.weight,
        attempts=case.incident["attempts"] if fix else [],
        edits={path: one for path, one in case.incident["edits"].items() if path in draft["files"]},
        errors=group.keys,
        fixedIn=_conversations(group.fixed),
        failing=failed,
        working=" && ".join([*fix["ran"], fix["passed"]]) if fix and _is_command(fix) else "",
        occurrences=_occurrences(group),
    )


def _resolution(case: Case) -> str:
    if not (fix := case.sighting["fix"]):
        return ""
    if not fix["changes"]:
        failed = code_span(case.incident["occurrence"]["command"])
        return f"Run {code_span(fix['passed'])} instead of {failed}."
    lines = [f"- {change}" for change in fix["changes"]]
    if attempts := case.incident["attempts"]:
        lines.append("\nTried on the way, and not enough:\n")
    for one in attempts:
        then = f"failed with {code_span(one['error'])}" if one["error"] else "still failed"
        lines.append(
            f"- {'; '.join(one['changes'][:3]) or 'Edits that were undone'}. It then {then}."
        )
    return "\n".join(lines)


def _occurrences(group: Group) -> list[Occurrence]:
    """From different conversations: those with the fix, and then those where most was said."""
    chosen: dict[str, Occurrence] = {}
    telling = sorted(group.cases, key=lambda one: len(one.incident["occurrence"]["remarks"]))
    for case in group.fixed[:2] + telling[::-1]:
        chosen.setdefault(case.source["conversation"], case.incident["occurrence"])
    return list(chosen.values())[:_OCCURRENCES]


def _general(lines: list[str]) -> str:
    """The first line, with … for each name that differs in another. Shared folders stay."""
    line, parts = lines[0], [[part[0] for part in causes.varying(one)] for one in lines]
    parts = [one for one in parts if len(one) == len(parts[0])]
    pieces, done = [], 0
    for at, part in enumerate(causes.varying(line)):
        values = [one[at] for one in parts]
        if len(set(values)) > 1:
            quote = part[0][0] if part[0][0] == part[0][-1] and part[0][0] in "'\"`" else ""
            folder = re.match(r".*[/\\]|", os.path.commonprefix(values))  # noqa: RUF071 (text)
            pieces += [line[done : part.start()], (folder and folder[0]) or quote, "…", quote]
            done = part.end()
    return "".join(pieces) + line[done:]
