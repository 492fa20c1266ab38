"""`setup --learn`: turn learning on for one project, and read its conversations so far."""

import json
from contextlib import suppress
from pathlib import Path

from compound.base.errors import CompoundError
from compound.hook import background, candidates
from compound.hosts.setup.plan import Plan, unreadable
from compound.inbox import inbox
from compound.inbox.candidates import Solution
from compound.inbox.store import InboxStore
from compound.learn.extract import extract
from compound.project import config
from compound.project.workspace import Workspace
from compound.read.index import Progress
from compound.results import CostlyError, Learned
from compound.shell import unreviewed
from compound.shell.outcomes import Run

_SHOWN = 10


def plan_start(plan: Plan, workspace: Workspace) -> None:
    """Each project is listed with the scope of the setup that asked, whose removal ends it."""
    projects, name = _projects(plan), background.project_name(workspace)
    if name not in projects:
        _write(plan, projects | {name: "project" if plan.workspace else "user"})
        plan.next_steps.append("Learning is now on in this project. `setup --remove` ends it.")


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
    try:
        return dict(json.loads(plan.read_text(Path(background.learning_file())) or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise unreadable(
            Path(background.learning_file()), "it is damaged, and can be deleted"
        ) from None


def _write(plan: Plan, projects: dict[str, str]) -> None:
    plan.write_text(
        Path(background.learning_file()),
        json.dumps(projects, indent=2) + "\n",
        emptied=not projects,
    )


def read(workspace: Workspace, progress: Progress | None, warnings: list[str]) -> Learned:
    result = extract(workspace=workspace, all_logs=True, progress=progress)
    warnings += [warning for warning in result["warnings"] if warning not in warnings]
    waiting = inbox.ranked(InboxStore(workspace).readable(warnings))
    recurring = [one for one in waiting if isinstance(one, Solution) and one.conversations > 1]
    return {
        "workspace": str(workspace.root),
        "logs": result["logs"],
        "candidates": len(waiting),
        "errors": [_costly(workspace, one) for one in recurring[:_SHOWN]],
    }


def _costly(workspace: Workspace, candidate: Solution) -> CostlyError:
    error = next(iter(candidate.draft.get("symptoms", ())), candidate.draft["title"])
    failed = Run(candidate.failing, str(workspace.root), error, 1)
    quoted = candidates.quoted(workspace, candidate.working, failed, error)
    working = quoted or unreviewed.typed(unreviewed.stored(candidate.working))
    return {
        "id": candidate.id,
        "error": error,
        "conversations": candidate.conversations,
        "count": candidate.count,
        "fixedIn": candidate.fixedIn,
        "working": working or None,
        "offered": bool(quoted) and candidate.fixedIn >= candidates.TWICE,
    }
