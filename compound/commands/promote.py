"""Show each lesson's standing, and turn the proven ones into skills."""

import os
from contextlib import suppress
from typing import Annotated

from compound import flags
from compound.base import disk
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.flags import Flag
from compound.freshness.evidence import Evidence
from compound.project import use
from compound.project.workspace import Workspace
from compound.records import store
from compound.records.record import Record
from compound.results import PromoteResult, Standing
from compound.trials import skills, trial


@flags.command
@masked
def promote(
    *,
    apply: Annotated[
        bool, Flag("--apply", "Write watched trials' receipts, and the skills earned.")
    ] = False,
    workspace: flags.Folder = None,
) -> PromoteResult:
    """Show what trials have earned, and turn proven lessons into skills."""
    workspace = flags.opened(workspace)
    evidence, warnings = Evidence(workspace), list(workspace.warnings)
    failures: dict[str, CompoundError] = {}
    lessons: list[Standing] = []
    active, receipts = [], []
    helped, did_not_help = use.outcomes(workspace)
    waiting = trial.waiting(workspace)
    for record in store.load_all(workspace, failures):
        unwritten = waiting.get(record.id, {})
        if apply:
            receipts += trial.write(workspace, unwritten)
            unwritten = {}
        standing = skills.standing(evidence, record, warnings, list(unwritten.values()))
        stage, successes, regressions, held_back = standing
        lessons.append(
            {
                "id": record.id,
                "stage": stage,
                "successes": successes,
                "regressions": regressions,
                "helped": helped[record.id],
                "didNotHelp": did_not_help[record.id],
            }
        )
        if unwritten:
            lessons[-1]["unwrittenReceipts"] = len(unwritten)
        if held_back:
            lessons[-1]["heldBack"] = held_back
        if stage == "active":
            active.append(record)
    written, removed = [], []
    if apply:
        written = [path for record in active for path in _write(workspace, record, warnings)]
        for skill, fault in skills.out_of_step(evidence, []):
            if fault != "unearned":
                continue
            if skill.edited:
                warnings.append(f"{skill.path} is no longer earned, but was edited, so it stays.")
            else:
                _remove(workspace, skill)
                removed.append(skill.path)
    warnings += [error.message for error in failures.values()]
    return {
        "lessons": lessons,
        "written": written,
        "removed": removed,
        "receipts": receipts,
        "warnings": warnings,
    }


def _write(workspace: Workspace, record: Record, warnings: list[str]) -> list[str]:
    written, text = [], skills.text(record)
    for path in skills.paths(workspace, record):
        old = None
        if os.path.lexists(workspace.path(path)):
            skill = skills.read(workspace, path)
            if not skill or skill.record_id != record.id or skill.edited:
                warnings.append(f"{path} was written or edited by a person, so it stays as it is.")
                continue
            old = skill.data
            if skills.says_the_same(old.decode("utf-8-sig").replace("\r\n", "\n"), text):
                continue
        workspace.write(path, text.encode(), old)
        written.append(path)
    return written


def _remove(workspace: Workspace, skill: skills.Skill) -> None:
    file = workspace.path(skill.path)
    workspace.write_all({skill.path: disk.Change(skill.data, None)})
    with suppress(OSError):  # A person's other files keep the folder.
        for folder in file.parents[:2]:
            folder.rmdir()
