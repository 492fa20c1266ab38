"""What a project has to learn from; and `setup --learn`, which reads its conversations."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.hook import background, candidates
from compound.hosts.setup.plan import Plan, unreadable
from compound.inbox import inbox, stores
from compound.inbox.candidates import Solution
from compound.inbox.store import InboxStore
from compound.learn import commits
from compound.learn.extract import extract
from compound.learn.logs import logs
from compound.project import config
from compound.project.workspace import Workspace
from compound.read.index import Progress
from compound.results import CostlyError, Learned
from compound.shell.outcomes import Run

ASK = 'ask your agent to "learn this project\'s first lessons"'
_SHOWN = 10


def conversations(workspace: Workspace) -> Counter[str]:
    """By host, as the table of hosts names it: a log says `claude-code` for `claude`."""
    headers = (log.header for log in logs.of(workspace, logs.Checkouts(workspace), []))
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


def plan_start(plan: Plan, workspace: Workspace) -> None:
    """Each project is listed with the scope of the setup that asked, whose removal ends it."""
    projects, name = _projects(plan), background.project_name(workspace)
    if name not in projects:
        _write(plan, projects | {name: "project" if plan.workspace else "user"})
        plan.next_steps.append("Learning is now on here. `compound setup --all --remove` ends it.")


def plan_end(plan: Plan) -> None:
    projects = _projects(plan)
    if plan.workspace:
        ended = {background.project_name(plan.workspace)}
    else:
        ended = {name for name, scope in projects.items() if scope == "user"}
    if ended & projects.keys():
        _write(plan, {name: scope for name, scope in projects.items() if name not in ended})
    with suppress(CompoundError):  # Broken settings are no reason to refuse a removal.
        if config.load_user()[0].hook.extract:
            plan.warnings.append(
                f"`hook.extract` in {config.user_file()} keeps learning on wherever the hook runs."
            )


def _projects(plan: Plan) -> dict[str, str]:
    path = Path(background.learning_file())
    try:
        return dict(json.loads(plan.read_text(path) or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise unreadable(path) from None


def _write(plan: Plan, projects: dict[str, str]) -> None:
    text = json.dumps(projects, indent=2) + "\n"
    plan.write_text(Path(background.learning_file()), text, emptied=not projects)


def read(workspace: Workspace, progress: Progress | None, warnings: list[str]) -> Learned:
    result = extract(workspace=workspace, all_logs=True, progress=progress)
    warnings += [warning for warning in result["warnings"] if warning not in warnings]
    waiting = inbox.ranked(InboxStore(workspace).readable(warnings))
    recurring = [one for one in waiting if isinstance(one, Solution) and one.conversations > 1]
    return {
        "logs": result["logs"],
        "candidates": len(waiting),
        "errors": [_costly(workspace, one) for one in recurring[:_SHOWN]],
    }


def _costly(workspace: Workspace, candidate: Solution) -> CostlyError:
    error = next(iter(candidate.draft.get("symptoms", ())), candidate.draft["title"])
    failed = Run(candidate.failing, str(workspace.root), error, 1)
    quoted = candidates.quoted(workspace, candidate.working, failed, error)
    return {
        "id": candidate.id,
        "error": error,
        "conversations": candidate.conversations,
        "working": quoted if quoted and candidate.fixedIn >= candidates.TWICE else None,
    }
