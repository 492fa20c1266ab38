"""What the hook did on this machine: the lessons that it gave, and the errors that had none."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from compound.hook import log, state
from compound.project import config
from compound.project.workspace import Workspace
from compound.records.projects import searched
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
    given: Counter[str] = field(default_factory=Counter)
    days: Counter[str] = field(default_factory=Counter)  # Cards, by YYYY-MM-DD.
    last_given: dict[str, str] = field(default_factory=dict)


def of(workspace: Workspace) -> Usage:
    # This workspace's own name changes when it is moved or registered, so the others are named.
    _, *others = searched(workspace, config.load_user()[0], [], registered=True)
    usage = Usage(*helped.counts(workspace))
    for folder in state.log_folders(workspace):
        for day, project, lesson_id, cards in log.given(folder):
            if project not in others:
                usage.given[lesson_id] += cards
                usage.days[day] += cards
                usage.last_given[lesson_id] = max(day, usage.last_given.get(lesson_id, day))
    return usage


def unanswered(workspace: Workspace) -> list[Unanswered]:
    """The errors in the log for which no lesson was found. A compiler's are ordinary work."""
    found: dict[str, causes.Cause] = {}
    conversations = defaultdict(set)
    for entry in (one for folder in state.log_folders(workspace) for one in log.read(folder)):
        if entry["trigger"] != "failure" or entry["reason"] not in _UNANSWERED:
            continue
        if (cause := causes.cause(entry["text"])) and cause.kind != "code":
            wording = re.sub(r"\d+", "", cause.line)
            found[wording] = cause
            conversations[wording].add(entry["conversation"])
    return [Unanswered(cause, len(conversations[wording])) for wording, cause in found.items()]
