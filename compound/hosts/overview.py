"""What `compound` sees in a project, and the one next step. It writes nothing."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.base.text import counted, one_line
from compound.hosts import first_lessons, setup
from compound.hosts.table import HOSTS
from compound.inbox import inbox
from compound.project import git
from compound.project.workspace import Workspace
from compound.records import documents, lookup, store

_SAMPLES, _TITLE = 3, 62  # With its label, a title fits 80 columns.


class Step(NamedTuple):
    command: str
    why: str


class Seen(NamedTuple):
    records: int  # Files.
    documents: int  # The lessons in them.
    unread: list[str]
    unread_titles: list[str]
    conversations: Counter[str]  # By host.
    sources: dict[str, str]  # What else a project with no records can learn from.
    candidates: int
    agents: list[str]  # Those that are set up.


def look(workspace: Workspace) -> Seen:
    paths, unread = store.paths(workspace), documents.unread(workspace)
    return Seen(
        records=len(paths),
        documents=sum(map(len, lookup.titles(workspace, workspace.settings.documents).values())),
        unread=unread,
        unread_titles=[
            title for held in lookup.titles(workspace, unread).values() for title in held
        ],
        conversations=first_lessons.conversations(workspace),
        sources={} if paths else first_lessons.sources(workspace),
        candidates=len(inbox.list_candidates(workspace=workspace)["candidates"]),
        agents=[host for host in HOSTS if _is_set_up(workspace, host)],
    )


def _is_set_up(workspace: Workspace, host: str) -> bool:
    for scope in (workspace, None):
        with suppress(CompoundError, OSError):  # `doctor` explains settings that cannot be read.
            if setup.plan(scope, host).found:
                return True
    return False


def facts(workspace: Workspace, seen: Seen) -> dict[str, str]:
    found = {"Project": str(workspace.root)}
    kept = [f"{counted(seen.records, 'file')} in {workspace.records}"] if seen.records else []
    if seen.documents:
        kept.append(
            f"{counted(seen.documents, 'lesson')} in {', '.join(workspace.settings.documents)}"
        )
    if workspace.shelf and (names := dict.fromkeys(one.name for one in workspace.shelf.packs)):
        kept.append(f"those of packs: {', '.join(names)}")
    if kept or not seen.unread:
        found["Lessons"] = ", and ".join(kept) or f"none yet in {workspace.records}"
    if seen.unread:
        lessons = counted(len(seen.unread_titles), "lesson")
        samples = (f"- {one_line(mask(title), _TITLE)}" for title in seen.unread_titles[:_SAMPLES])
        found["Not yet read"] = "\n".join([f"{', '.join(seen.unread)}: {lessons}", *samples])
    if seen.conversations:
        found["Conversations"] = ", ".join(
            f"{count} in {HOSTS[host].title}" for host, count in seen.conversations.most_common()
        )
    found |= seen.sources
    if seen.candidates:
        found["Inbox"] = f"{counted(seen.candidates, 'candidate')} to review"
    found["Set up for"] = ", ".join(HOSTS[host].title for host in seen.agents) or "no agent yet"
    return found


def next_step(workspace: Workspace, seen: Seen) -> Step:
    if workspace.shelf and any(problem.unsynced for problem in workspace.shelf.problems):
        return Step("compound sync", "It fetches the packs of lessons that this project declares.")
    has_lessons = seen.records or seen.documents
    if not (has_lessons or seen.unread or seen.conversations or git.find_root(workspace.root)):
        return Step("cd PROJECT", "compound works in a project's folder, and this seems none.")
    if seen.records and not (workspace.root / ".compound").exists():
        return Step("compound report", "It says which lessons the code has left behind.")
    can_learn = not has_lessons and (seen.sources or seen.conversations or seen.candidates)
    then = f" Then {first_lessons.ASK}." if can_learn else ""
    if seen.conversations and not (seen.agents or seen.candidates):
        ((host, _),) = seen.conversations.most_common(1)
        why = "It sets that agent up, and shows the errors that cost most in those conversations."
        return Step(f"compound setup {host} --learn", why + then)
    if seen.unread or not seen.agents:
        why = "Each agent that is installed here then gets a lesson when its problem returns."
        return Step("compound setup --all", why + then)
    if can_learn:
        return Step(first_lessons.ASK, "It picks from the above, and leaves a diff to review.")
    if seen.candidates:
        return Step("compound inbox list", "It shows what kept going wrong, and what fixed it.")
    if has_lessons:
        return Step("compound report", "It says what needs attention, and which lessons helped.")
    return Step("compound capture --help", 'Or, after a hard fix, tell your agent "save that".')
