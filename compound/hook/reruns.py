"""Knowing a failed command when it runs again. Options may be passwords, so they are hashed."""

from __future__ import annotations

import os
import re

from compound.base.light import TYPE_CHECKING
from compound.hook.state import file_name
from compound.shell import checks, commands, outcomes
from compound.shell.commands import Step
from compound.shell.outcomes import Run

if TYPE_CHECKING:
    from typing import Any

Way = list["Any"]  # A `checks.Check`, as JSON.


def steps(run: Run) -> list[Step]:
    """Claude Code's folder is where the command ended, so its `cd` must not be taken twice."""
    return [
        step if os.path.isdir(step.folder) else step._replace(folder=commands.join(run.folder, "."))
        for step in commands.steps(run.command, commands.join(run.folder, "."))
    ]


def failed(run: Run, error: str, others: list[str]) -> list[list[Way]]:
    """For each step that must pass, the ways in which it can. `others` may stand in for it."""
    checked = [step for step in steps(run) if not step.only_quotes]
    if len(checked) > 1:
        from compound.shell import purposes

        checked = [checked[at] for at in purposes.checked(checked)] or checked[-1:]
    named = set(re.findall(r"[\w-]+", error))
    needed = []
    for step in checked:
        program, *arguments = step.words
        ways = [step.words, (program, *(w for w in arguments if w[0] != "-" or w not in named))]
        if arguments and arguments[0] in named and arguments[0][0] != "-" and arguments[1:]:
            ways.append(tuple(arguments))  # A wrapper refused the program after it.
        ways += [one.words for text in others for one in commands.steps(text, "")[-1:]]
        needed.append([list(_check(step._replace(words=words))) for words in dict.fromkeys(ways)])
    return needed


def is_among(ways: list[Way], found: list[Step]) -> bool:
    return any(_covers(step, ways) for step in found)


def hides_exit_code(command: str, last: Step) -> bool:
    """A `cd` or an assignment is no step, but after the last one its code is the command's."""
    if last.text.startswith("! "):
        return True
    is_followed = commands.simple(command)[-1:] != commands.simple(last.text)
    return is_followed and last.then != "&&" and not last.filters


def passes(ways: list[Way], run: Run, found: list[Step]) -> bool:
    if found and hides_exit_code(run.command, found[-1]):
        run = run._replace(exit_code=None)
    return any(
        _covers(step, ways) and outcomes.passed(run, step, found[at + 1 :])
        for at, step in enumerate(found)
    )


def _covers(step: Step, ways: list[Way]) -> bool:
    earlier = (checks.Check(a, b, tuple(c), tuple(d), tuple(e)) for a, b, c, d, e in ways)
    return any(_check(step).covers(one, []) for one in earlier)


def _check(step: Step) -> checks.Check:
    if step.words[:2] == ("git", "commit"):  # Its hooks are the check, whatever the message.
        step = step._replace(words=step.words[:2])
    check = checks.of(step)
    options, filters = (tuple(map(file_name, part)) for part in (check.options, check.filters))
    # An unknown option's value is taken for a target. Hashed by parts, one still includes another.
    targets = (re.sub(r"[^/:\[]+", lambda part: file_name(part[0]), one) for one in check.targets)
    return check._replace(options=options, targets=tuple(targets), filters=filters)
