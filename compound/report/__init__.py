"""What needs attention, and how the lessons were used."""

import os
from collections import Counter
from typing import Annotated, get_args

from compound import flags
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.base.text import code_span, counted
from compound.flags import Flag
from compound.report import excerpt, page, survey, todo
from compound.report.survey import Survey
from compound.report.todo import Task
from compound.results import ReportResult, TodoItem, TodoReason, Use

REASONS: tuple[TodoReason, ...] = get_args(TodoReason)
USE_NOTE = "Use is counted on this machine alone, from the cards that automatic recall gave."


@flags.command
@masked
def report(
    *,
    output: Annotated[
        flags.Path | None,
        Flag("--output FILE.html", "Also write one page of every lesson.", in_mcp=False),
    ] = None,
    reason: Annotated[
        str | None,
        Flag(f"--reason {'|'.join(REASONS)}", "Only these. With `no-cues`, each has an excerpt."),
    ] = None,
    limit: Annotated[int | None, Flag("--limit N", "At most this many items.")] = None,
    for_others: bool = False,
    workspace: flags.Folder = None,
) -> ReportResult:
    """Say what needs attention, most urgent first, and how the lessons were used."""
    workspace = flags.opened(workspace)
    # The page, and a result `for_others`, hold no git-ignored record and no text from a log.
    if reason is not None and reason not in REASONS:
        raise CompoundError("INVALID_INPUT", f"--reason must be one of {', '.join(REASONS)}.")
    if limit is not None and limit < 0:
        raise CompoundError("INVALID_INPUT", "--limit cannot be negative.")
    own = survey.of(workspace)
    shared = survey.for_others(workspace, own) if for_others or output is not None else own
    result = _result(shared if for_others else own, reason, limit)
    if output is not None:
        target = page.destination(workspace, os.fspath(output))
        page.write(target, workspace.root.name, _result(shared, None, 0), shared)
        result["page"] = str(target)
        result["warnings"] = list(dict.fromkeys(result["warnings"] + shared.warnings))
    return result


def _result(surveyed: Survey, reason: str | None, limit: int | None) -> ReportResult:
    tasks = todo.of(surveyed)
    wanted = [task for task in tasks if reason in (None, task.reason)][:limit]
    result: ReportResult = {
        "todo": [_item(task, with_excerpt=reason == "no-cues") for task in wanted],
        "counts": dict(Counter(task.reason for task in tasks)),
        "lessons": len(surveyed.in_force),
        "freshness": dict(Counter(one.freshness for one in surveyed.in_force).most_common()),
        "use": _use(surveyed),
        "warnings": surveyed.warnings,
    }
    if reason in (None, "stale") and (reread := todo.to_reread(surveyed)):
        result["reread"] = reread
    return result


def _item(task: Task, with_excerpt: bool) -> TodoItem:
    item: TodoItem = {
        "id": task.id,
        "reason": task.reason,
        "title": task.title,
        "message": f"{task.why} Run {code_span(task.command)}.",
        "command": task.command,
    }
    if task.record:
        item["path"] = task.record.path
    if task.evidence:
        item["evidence"] = list(task.evidence)
    if task.record and task.reason == "stale":
        item["settle"] = todo.ways_to_settle(task.record)
    if task.record and with_excerpt:
        item["excerpt"] = excerpt.of(task.record)
    return item


def _use(used: Survey) -> Use:
    in_force = [one.record.id for one in used.in_force]
    return {
        "note": USE_NOTE,
        "given": used.given.total(),
        "helped": used.helped.total(),
        "didNotHelp": used.did_not_help.total(),
        "neverGiven": [name for name in in_force if not used.given[name]],
        "lessons": [
            {
                "id": name,
                "given": given,
                "helped": used.helped[name],
                "didNotHelp": used.did_not_help[name],
                "lastGiven": used.last_given[name],
            }
            for name, given in used.given.most_common()
        ],
        "guards": used.guards,
        "days": dict(sorted(used.days.items())),
    }


def use_sentence(result: ReportResult) -> str:
    used = result["use"]
    if not used["days"]:
        return "No card has been given yet."
    return (
        f"Since {min(used['days'])}: {counted(used['given'], 'card')} given, "
        f"{used['helped']} helped, {counted(len(used['neverGiven']), 'lesson')} never given."
    )
