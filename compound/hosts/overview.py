"""What `compound` sees in a project, and the one next step. It writes nothing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from compound.base.errors import CompoundError
from compound.base.masking import mask, masked
from compound.base.text import counted, one_line
from compound.hosts import setup
from compound.hosts.setup import learn
from compound.hosts.table import HOSTS
from compound.inbox import inbox
from compound.project import git
from compound.project.workspace import Workspace
from compound.records import documents, lookup, store

_SAMPLES, _TITLE = 3, 62  # With its label, a title fits 80 columns.


@masked
def overview() -> dict[str, Any]:
    workspace = Workspace.open(None)
    records, unread = len(store.paths(workspace)), documents.unread(workspace)
    kept = [f"{counted(records, 'file')} in {workspace.records}"] if records else []
    if titles := _titles(workspace, workspace.settings.documents):
        kept.append(
            f"{counted(len(titles), 'lesson')} in {', '.join(workspace.settings.documents)}"
        )
    has_lessons = bool(kept)
    if workspace.shelf and (names := dict.fromkeys(one.name for one in workspace.shelf.packs)):
        kept.append(f"those of packs: {', '.join(names)}")
    conversations = learn.conversations(workspace)
    sources = {} if records else learn.sources(workspace)
    waiting = len(inbox.list_candidates(workspace=workspace)["candidates"])
    agents = [row.title for host, row in HOSTS.items() if _is_set_up(workspace, host)]
    facts = {
        "Project": str(workspace.root),
        "Lessons": ", and ".join(kept) or ("" if unread else f"none yet in {workspace.records}"),
        "Not yet read": _sample(workspace, unread) if unread else "",
        "Conversations": _by_host(conversations),
        **sources,
        "Inbox": f"{counted(waiting, 'candidate')} to review" if waiting else "",
        "Set up for": ", ".join(agents) or "no agent yet",
    }

    can_learn = not has_lessons and (sources or conversations or waiting)
    then = f" Then {learn.ASK}." if can_learn else ""
    if workspace.shelf and any(problem.unsynced for problem in workspace.shelf.problems):
        step, why = "compound sync", "It fetches the packs of lessons that this project declares."
    elif not (has_lessons or unread or conversations or git.find_root(workspace.root)):
        step, why = "cd PROJECT", "compound works in a project's folder, and this seems none."
    elif records and not (workspace.root / ".compound").exists():
        step, why = "compound report", "It says which lessons the code has left behind."
    elif conversations and not (agents or waiting):
        step = f"compound setup {conversations.most_common(1)[0][0]} --learn"
        why = "It sets that agent up, and shows the errors that cost most in those conversations."
        why += then
    elif unread or not agents:
        step = "compound setup --all"
        why = (
            f"Each agent that is installed here then gets a lesson when its problem returns.{then}"
        )
    elif can_learn:
        step, why = learn.ASK, "It picks from the above, and leaves a diff to review."
    elif waiting:
        step, why = "compound inbox list", "It shows what kept going wrong, and what fixed it."
    elif has_lessons:
        step, why = "compound report", "It says what needs attention, and which lessons helped."
    else:
        step, why = "compound capture --help", 'Or, after a hard fix, tell your agent "save that".'
    return {"facts": {name: fact for name, fact in facts.items() if fact}, "next": step, "why": why}


def _titles(workspace: Workspace, entries: Sequence[str]) -> list[str]:
    return [title for held in lookup.titles(workspace, entries).values() for title in held]


def _sample(workspace: Workspace, unread: list[str]) -> str:
    titles = _titles(workspace, unread)
    samples = (f"- {one_line(mask(title), _TITLE)}" for title in titles[:_SAMPLES])
    return "\n".join([f"{', '.join(unread)}: {counted(len(titles), 'lesson')}", *samples])


def _by_host(counts: Counter[str]) -> str:
    return ", ".join(f"{count} in {HOSTS[host].title}" for host, count in counts.most_common())


def _is_set_up(workspace: Workspace, host: str) -> bool:
    for scope in (workspace, None):
        with suppress(CompoundError, OSError):  # `doctor` explains settings that cannot be read.
            if setup.plan(scope, host).found:
                return True
    return False
