"""The many rules of one linter, as one candidate, so that they crowd out no other error."""

from collections import defaultdict
from typing import Any

from compound.base.text import code_span, counted, one_line, short_hash
from compound.inbox.candidates import Solution
from compound.learn import lessons
from compound.learn.recurring import Group

_SEPARATE = 3  # A command's most widespread rules are each worth a lesson.
_MOST_RULES = 20


def fold(groups: list[Group]) -> tuple[list[Group], dict[str, list[Group]]]:
    """Those that stand alone, and the rest by their command. `groups` are the widest first."""
    rules: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        if group.kind == "rule" and not group.is_fixed_by_command:
            rules[group.subject].append(group)
    lists = {command: own[_SEPARATE:] for command, own in rules.items() if own[_SEPARATE + 1 :]}
    folded = {group.key for own in lists.values() for group in own}
    alone = [group for group in groups if group.key not in folded]
    return alone, {command: own[:_MOST_RULES] for command, own in lists.items()}


def candidate(candidate_id: str, command: str, rules: list[Group]) -> Solution:
    cases = sorted((case for rule in rules for case in rule.cases), key=lambda case: case.time)
    whole = Group(candidate_id, cases)
    errors = [lessons.general(rule.lines) for rule in rules]
    listed = [
        f"- {code_span(error)}, in {counted(rule.conversations, 'conversation')}"
        for rule, error in zip(rules, errors, strict=True)
    ]
    ways = [
        f"- For {code_span(error)}: {rule.fix['edits'][0]}"
        for rule, error in zip(rules, errors, strict=True)
        if rule.fix
    ]
    shown = lessons.candidate(candidate_id, next((one for one in rules if one.fix), rules[0]))
    draft: dict[str, Any] = shown.draft | {
        "title": one_line(f"{command} fails: {len(rules)} rules that new code keeps breaking", 100),
        "symptoms": errors,
        "problem": "\n".join([f"{code_span(command)} keeps failing on these rules:", "", *listed]),
        "resolution": "\n".join(ways),
        "whenToUse": f"When writing code that {code_span(command)} checks.",
    }
    return Solution(
        id=candidate_id,
        draft=draft,
        fix=short_hash(draft["resolution"]),
        count=len(whole.incidents),
        conversations=whole.conversations,
        fixedIn=min(len(ways), 1),
        errors=[key for rule in rules for key in rule.keys],
        failing=shown.failing,
        occurrences=shown.occurrences,
        checklist=True,
    )
