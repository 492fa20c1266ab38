"""How often each lesson was given on this machine."""

from collections import Counter
from dataclasses import dataclass, field

from compound.hook import log, state
from compound.project import config
from compound.project.workspace import Workspace
from compound.records.projects import searched


@dataclass
class Usage:
    given: Counter[str] = field(default_factory=Counter)  # By id.
    helped: Counter[str] = field(default_factory=Counter)
    did_not_help: Counter[str] = field(default_factory=Counter)
    days: Counter[str] = field(default_factory=Counter)  # Cards, by YYYY-MM-DD.
    last_given: dict[str, str] = field(default_factory=dict)


def of(workspace: Workspace) -> Usage:
    # This workspace's own name changes when it is moved or registered, so the others are named.
    _, *others = searched(workspace, config.load_user()[0], [], registered=True)
    usage = Usage()
    for folder in state.log_folders(workspace):
        for day, project, lesson_id, cards in log.given(folder):
            if project not in others:
                usage.given[lesson_id] += cards
                usage.days[day] += cards
                usage.last_given[lesson_id] = max(day, usage.last_given.get(lesson_id, day))
    return usage
