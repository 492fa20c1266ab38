"""Commands that are run in the same order, conversation after conversation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from compound.base.text import code_span, one_line, short_hash
from compound.inbox.candidates import Workflow
from compound.learn.privacy import LogPaths
from compound.learn.tallies import Tally
from compound.shell import follow
from compound.shell.commands import Step

_SHORTEST, _LONGEST, _CONVERSATIONS, _COMMAND_LENGTH = 3, 12, 3, 200
_WEIGHT = 0.85  # A habit costs nobody a failure, so it ranks below an error that recurs.
_LOOKING_UP = re.compile(r"status|list|ls|show|view|where|info|get|search|logs?|diff|help")


def key_of(step: Step, paths: LogPaths) -> str | None:
    """The hash that a step is known by, if it is one of the project's own commands."""
    is_looking = step.is_everyday or any(map(_LOOKING_UP.fullmatch, step.words[1:3]))
    if is_looking or len(step.text) > _COMMAND_LENGTH or paths.relative(step.folder) is None:
        return None
    check = follow.check_of(step)
    inside = (paths.relative(path) or "" for path in (check.folder, *check.targets))
    return short_hash(check.program, *inside, *check.options, *check.filters)


def frequent(known: list[Tally]) -> Iterator[Workflow]:
    """Each routine, in its commonest run."""
    users: dict[str, set[str]] = defaultdict(set)
    for tally in known:
        for step in tally.steps:
            users[step].add(tally.conversation)
    runs: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for tally in known:
        # A command that few conversations use is a detour, and does not break the order.
        common = (step for step in tally.steps if len(users[step]) >= _CONVERSATIONS)
        steps = [step for step, _ in groupby(common)]
        for start in range(len(steps)):
            for end in range(start + _SHORTEST, min(start + _LONGEST, len(steps)) + 1):
                if len(set(run := tuple(steps[start:end]))) < len(run):
                    break
                runs[run].add(tally.conversation)
    shared = [run for run in runs if len(runs[run]) >= _CONVERSATIONS]
    chosen: list[tuple[str, ...]] = []
    for run in sorted(shared, key=lambda run: (-len(runs[run]), -len(run), run)):
        if not any(is_variant(run, other) for other in chosen):
            chosen.append(run)
            yield _candidate(run, [one for one in known if one.conversation in runs[run]])


def is_variant(one: Sequence[str], other: Sequence[str]) -> bool:
    """What shares half of a routine is that routine with another beginning or end."""
    return 2 * len(set(one).intersection(other)) >= min(len(one), len(other)) > 0


def _candidate(steps: Sequence[str], ran: list[Tally]) -> Workflow:
    ran.sort(key=lambda one: one.source["time"], reverse=True)
    commands = [next(one.commands[step] for one in ran if step in one.commands) for step in steps]
    listed = [f"{number}. {code_span(command)}" for number, command in enumerate(commands, 1)]
    draft = {
        "kind": "workflow",
        "title": one_line("Run " + ", then ".join(commands), 100),
        "text": "\n".join(["These commands are run in this order:", "", *listed]),
        "source": ran[0].source,
    }
    made = Workflow(
        id=f"workflow-{short_hash(*steps)}", draft=draft, steps=[*steps], weight=_WEIGHT
    )
    made.count = made.conversations = len({one.conversation for one in ran})
    return made
