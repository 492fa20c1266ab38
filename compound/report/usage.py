"""What the hook did on this machine: the lessons that it gave, and the errors that had none."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from compound.hook import log, state
from compound.project import config
from compound.project.projects import searched
from compound.project.workspace import Workspace
from compound.shell import causes
from compound.trials import helped

_UNANSWERED = ("no-match", "weak", "other-error")


class Unanswered(NamedTuple):
    cause: causes.Cause
    conversations: int


@dataclass
class Usage:
    helped: Counter[str]  # Each by the lesson's id.
    did_not_help: Counter[str]
    unanswered: list[Unanswered]
    cards: Counter[tuple[str, str]]  # By day and id.
    given: Counter[str] = field(default_factory=Counter)
    days: Counter[str] = field(default_factory=Counter)  # Cards, by YYYY-MM-DD.
    last_given: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for (day, lesson_id), count in sorted(self.cards.items()):
            self.given[lesson_id] += count
            self.days[day] += count
            self.last_given[lesson_id] = day

    def only(self, ids: set[str]) -> "Usage":
        def kept(counts: Counter[str]) -> Counter[str]:
            return Counter({name: count for name, count in counts.items() if name in ids})

        cards = Counter({key: count for key, count in self.cards.items() if key[1] in ids})
        return Usage(kept(self.helped), kept(self.did_not_help), self.unanswered, cards)


def of(workspace: Workspace) -> Usage:
    entries = [entry for folder in state.log_folders(workspace) for entry in log.read(folder)]
    # The log has the cards from before there was a tally, or where none can be written.
    cards = log.counted_cards(workspace) | _logged(workspace, entries)
    return Usage(*helped.counts(workspace), _unanswered(entries), cards)


def _logged(workspace: Workspace, entries: list[dict[str, Any]]) -> Counter[tuple[str, str]]:
    # This workspace's own name changes when it is moved or registered, so the others are named.
    _, *others = searched(workspace, config.load_user()[0], [], registered=True)
    return Counter(
        (entry["at"][:10], record["id"])
        for entry in entries
        for record in entry["records"]
        if record["reason"] in log.GIVEN and record["project"] not in others
    )


def _unanswered(entries: list[dict[str, Any]]) -> list[Unanswered]:
    """The errors in the log for which no lesson was found. A compiler's are ordinary work."""
    found: dict[str, causes.Cause] = {}
    conversations = defaultdict(set)
    for entry in entries:
        if entry["trigger"] != "failure" or entry["reason"] not in _UNANSWERED:
            continue
        if (cause := causes.cause(entry["text"])) and cause.kind != "code":
            wording = re.sub(r"\d+", "", cause.line)
            found[wording] = cause
            conversations[wording].add(entry["conversation"])
    return [Unanswered(cause, len(conversations[wording])) for wording, cause in found.items()]
