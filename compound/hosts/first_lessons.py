"""What a project with no lessons has to learn from, and what to ask the agent."""

from collections import Counter
from contextlib import suppress

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.inbox import stores
from compound.learn import commits
from compound.learn.logs import logs
from compound.learn.logs.logs import Checkouts
from compound.project.workspace import Workspace

ASK = 'ask your agent to "learn this project\'s first lessons"'


def conversations(workspace: Workspace) -> Counter[str]:
    """By host, as the table of hosts names it: a log says `claude-code` for `claude`."""
    headers = (log.header for log in logs.of(workspace, Checkouts(workspace), []))
    each = sorted({(header.host.partition("-")[0], header.conversation) for header in headers})
    return Counter(host for host, _ in each)


def sources(workspace: Workspace) -> dict[str, str]:
    """Besides conversations and lessons files, each under its label."""
    found = {}
    with suppress(CompoundError):  # `extract --git` tells of a repository that git refuses.
        if fixes := commits.count(workspace):
            found["History"] = counted(fixes, "fix commit")
    if places := stores.nearby(workspace):
        found["Other stores"] = " and ".join(places)
    return found


def invitation(workspace: Workspace) -> list[str]:
    """The last step of a setup, if there is anything to learn from."""
    held = conversations(workspace).total()
    named = [counted(held, "conversation")] * bool(held) + list(sources(workspace).values())
    if not named:
        return []
    return [f"There are no lessons yet. To draw some from {', '.join(named)}, {ASK}."]
