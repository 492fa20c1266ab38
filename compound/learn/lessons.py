"""An error that recurs, written up as a candidate. Only what the logs show is filled in."""

import os
import re
from collections import Counter
from typing import Any

from compound.base.text import code_span, counted, one_line, short_hash
from compound.inbox.candidates import Solution
from compound.learn.recurring import Case, Group
from compound.results import Occurrence
from compound.shell import causes

_SYMPTOMS, _EXAMPLES, _OCCURRENCES, _PATTERNS = 6, 2, 3, 2
_PATTERN = re.compile(r"[\w./\\:@=~ -]+")
_BRIEF_OUTPUT = 3  # Lines. A command that prints no more has done nothing but refuse.


def candidate(candidate_id: str, group: Group) -> Solution:
    case = group.fixed[0] if group.fixed else group.cases[-1]
    fix, error = group.fix, general(group.lines)
    subject = group.subject
    failing = f"{code_span(subject)} fails with {code_span(error)}."
    symptoms = [error, *(general(one.lines) for one in group.companions[:_EXAMPLES])]
    draft: dict[str, Any] = {
        "kind": "solution",
        "title": one_line(f"{subject} fails: {error}", 100),
        "symptoms": list(dict.fromkeys(symptoms + group.lines[:_EXAMPLES]))[:_SYMPTOMS],
        "problem": f"{failing} It came up in {counted(group.conversations, 'conversation')}.",
        "rootCause": "",
        "resolution": _resolution(group),
        "whenToUse": f"When {failing}",
        "verification": {},
        "files": [],
        "source": case.source | {"time": case.incident["occurrence"]["time"]},
    }
    if fix:
        result = f"{fix['result'] or 'It no longer failed'} (seen in the log)"
        draft["verification"] = {"command": fix["passed"], "result": result}
    if commands := _commands(group):
        draft["commands"] = commands
    made = Solution(id=candidate_id, draft=draft, fix=short_hash(draft["resolution"]))
    add_facts(made, group)
    return made


def add_facts(made: Solution, group: Group) -> None:
    case = group.fixed[0] if group.fixed else group.cases[-1]
    made.count = max(made.count, len(group.incidents))
    made.conversations, made.fixedIn = group.conversations, group.fixed_in
    made.errors, made.occurrences = group.keys, _occurrences(group)
    made.failing, made.working = case.incident["occurrence"]["command"], ""
    if group.fix and group.is_fixed_by_command:
        made.working = " && ".join([*group.fix["ran"], group.fix["passed"]])
    made.routine = made.leftOut = False


def _commands(group: Group) -> list[str]:
    """A program's name alone would match all its uses, unless the program is what is wrong."""
    if not _is_about_the_command(group):
        return []
    patterns = Counter(
        one["pattern"]
        for _, _, one in group.cases
        if _PATTERN.fullmatch(one["pattern"]) and (" " in one["pattern"] or one["blamed"])
    )
    return [pattern for pattern, _ in patterns.most_common(_PATTERNS)]


def _is_about_the_command(group: Group) -> bool:
    """A card for each run of a linter, about one of its rules, would be noise."""
    if group.fix:
        return group.is_fixed_by_command
    outputs = [case.incident["occurrence"]["output"] for case in group.cases]
    is_brief = all(output.count("\n") < _BRIEF_OUTPUT for output in outputs)
    return group.kind == "other" and (is_brief or group.cases[0].sighting["blamed"])


def _resolution(group: Group) -> str:
    if not (fix := group.fix):
        return ""
    passed, seen = code_span(fix["passed"]), counted(group.fixed_in, "conversation")
    if fix["instead"]:
        failed = code_span(group.fixed[0].incident["occurrence"]["command"])
        advice = f"Run {passed} instead of {failed}. That worked in {seen}."
        if without := fix["without"]:
            return f"Leave out {', '.join(map(code_span, without))}. {advice}"
        return advice
    if not fix["edits"]:
        ran = ", then ".join(map(code_span, fix["ran"]))
        return f"Run {ran}. After that, {passed} passed, in {seen}."
    changes = [*fix["edits"], *(f"Ran {code_span(command)}" for command in fix["ran"])]
    listed = "\n".join(f"- {change}" for change in changes)
    return f"In {seen}, {passed} passed after changes that included:\n\n{listed}"


def _occurrences(group: Group) -> list[Occurrence]:
    """From different conversations: those with the fix, and then those where most was said."""
    chosen: dict[str, Occurrence] = {}
    for case in group.fixed[:_EXAMPLES] + sorted(group.cases, key=_telling, reverse=True):
        if len(chosen) < _OCCURRENCES:
            chosen.setdefault(case.source["conversation"], case.incident["occurrence"])
    return list(chosen.values())


def _telling(case: Case) -> tuple[bool, bool, int, str]:
    occurrence = case.incident["occurrence"]
    is_shown = case.sighting["line"][:100] in occurrence["output"]
    return is_shown, case.fix is not None, len(occurrence["remarks"]), occurrence["time"]


def general(lines: list[str]) -> str:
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
