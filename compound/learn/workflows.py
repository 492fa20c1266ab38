"""Commands that are run in the same order, conversation after conversation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from compound.base.text import code_span, one_line, short_hash
from compound.inbox.candidates import Workflow

STEPS = 3
_LONGEST = 12
_CONVERSATIONS = 3

Steps = tuple[str, ...]


def frequent(sequences: Iterable[tuple[str, list[str]]]) -> Iterator[tuple[Steps, set[str]]]:
    """Each routine's commonest run, and who ran it. `sequences` are conversations' steps."""
    given = list(sequences)
    users: dict[str, set[str]] = defaultdict(set)
    for conversation, steps in given:
        for step in steps:
            users[step].add(conversation)
    runs: dict[Steps, set[str]] = defaultdict(set)
    for conversation, steps in given:
        # A command that few conversations use is a detour, and does not break the order.
        common = [step for step in steps if len(users[step]) >= _CONVERSATIONS]
        common = [step for at, step in enumerate(common) if not at or step != common[at - 1]]
        for start in range(len(common)):
            for end in range(start + STEPS, min(start + _LONGEST, len(common)) + 1):
                run = tuple(common[start:end])
                if len(set(run)) < len(run):
                    break
                runs[run].add(conversation)
    shared = [run for run in runs if len(runs[run]) >= _CONVERSATIONS]
    chosen: list[Steps] = []
    for run in sorted(shared, key=lambda run: (-len(runs[run]), -len(run), run)):
        if not any(is_variant(run, other) for other in chosen):
            chosen.append(run)
            yield run, runs[run]


def is_variant(one: Sequence[str], other: Sequence[str]) -> bool:
    """What shares half of a routine is that routine with another beginning or end."""
    return 2 * len(set(one).intersection(other)) >= min(len(one), len(other)) > 0


def candidate(steps: Steps, commands: list[str]) -> Workflow:
    listed = [f"{number}. {code_span(command)}" for number, command in enumerate(commands, 1)]
    draft = {
        "kind": "workflow",
        "title": one_line("Run " + ", then ".join(commands), 100),
        "text": "\n".join(["These commands are run in this order:", "", *listed]),
    }
    return Workflow(id=f"workflow-{short_hash(*steps)}", draft=draft, steps=list(steps))
