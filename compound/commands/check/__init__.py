"""Check the records, all of them or those that a branch bears on."""

import os
import posixpath
from collections.abc import Iterator
from typing import Annotated

from compound import flags, results
from compound.base.masking import masked
from compound.commands.check import code_changes, guarded, record_faults
from compound.commands.check.code_changes import Branch
from compound.commands.check.findings import Finding
from compound.flags import Flag
from compound.freshness import history
from compound.freshness.evidence import Evidence
from compound.freshness.past import Past
from compound.index import views
from compound.project import config
from compound.project.workspace import Workspace
from compound.records import store
from compound.results import CheckResult
from compound.trials import skills

_ORDER = ("error", "warning", "note")
_STALE = ("STALE", "GONE_NAME")


@flags.command
@masked
def check(
    *,
    base: Annotated[
        str | None, Flag("--base REF", "Check only what changed since this branch.")
    ] = None,
    staged: Annotated[
        bool, Flag("--staged", "Fail on a mistake that is staged, as before a commit.")
    ] = False,
    fix: Annotated[
        bool, Flag("--fix", "Follow plain renames in the lessons' text.", in_mcp=False)
    ] = False,
    fail_on_stale: bool = False,
    workspace: flags.Folder = None,
) -> CheckResult:
    """Find broken and stale records. Findings are no error: see the result's `passed`."""
    workspace = flags.opened(workspace)
    fixed, skipped = [], list[str]()
    if fix and store.paths(workspace):
        with workspace.lock(), Past(workspace) as past:
            fixed = code_changes.follow_renames(past, skipped)
    with Past(workspace) as past:
        branch = Branch(past, base) if base is not None else None
        result = _check(past, branch, staged, fail_on_stale)
    if fix:
        result["fixed"] = fixed
        result["warnings"] += skipped
    return result


def _check(past: Past, branch: Branch | None, staged: bool, fail_on_stale: bool) -> CheckResult:
    workspace, warnings = past.workspace, list(past.workspace.warnings)
    read = record_faults.read(workspace, past.cache, branch.written if branch else None, warnings)
    findings, subjects, checked = read.findings, read.in_force, read.checked
    known = history.learn(past, subjects)
    concerned = list(filter(branch.bears_on, subjects)) if branch else subjects
    warnings += history.doubts(concerned, known)
    evidence = Evidence(workspace, past.cache, known)
    reports = evidence.of_all(subjects)
    for subject in subjects:
        report, is_written = reports[subject.path], not branch or subject.path in branch.written
        if branch and not branch.adds(subject):
            findings += (caused := list(branch.findings(subject, report)))
            checked += not is_written and bool(caused or subject.path in read.guarded)
        else:
            findings += code_changes.in_record(past, subject, report)
    written = [one for one in subjects if not branch or one.path in branch.written]
    findings += code_changes.never_there(past, written, reports)
    findings += guarded.findings(past, list(read.guarded.values()), branch, staged, warnings)
    findings += _unknown_ids(workspace, read.references, branch)
    findings += (_skill(*one) for one in skills.out_of_step(evidence, warnings))
    return _result(findings, checked, fail_on_stale, warnings)


def _skill(skill: skills.Skill, fault: skills.Fault) -> Finding:
    way_out = "Delete it, or its `metadata`" if skill.edited else "Run `compound promote --apply`"
    if fault == "unearned":
        code, what = "UNEARNED_SKILL", "is not active, so its skill should go"
    else:
        code, what = "OUTDATED_SKILL", "has changed, and its skill still has the old text"
    message = f"The lesson {skill.record_id} {what}. {way_out}."
    return Finding(code, skill.path, 1, message, skill.record_id)


def _unknown_ids(
    workspace: Workspace, references: list[record_faults.References], branch: Branch | None
) -> Iterator[Finding]:
    by_name: dict[str, list[str]] = {}
    for path in store.paths(workspace):
        by_name.setdefault(_stem(path), []).append(path)
    touched = (
        {path for pair in branch.changed.items() for path in pair if path} if branch else set()
    )
    removed = set(map(_stem, touched))
    checks = dict.fromkeys(workspace.settings.checks, 1)
    for record_id, path, names in [*references, (None, config.PROJECT_FILE, checks)]:
        for name, line in names.items():
            stem = _stem(name)
            is_new = branch is None or path in touched or stem in removed
            if not is_new or os.path.exists(workspace.root / name):
                continue
            if not store.matching(workspace, name, by_name.get(stem, [])):
                yield Finding("UNKNOWN_ID", path, line, f"There is no record {name}.", record_id)


def _stem(path: str) -> str:
    return store.without_suffix(posixpath.basename(path))


def _result(
    findings: list[Finding], checked: int, fail_on_stale: bool, warnings: list[str]
) -> CheckResult:
    ordered = sorted(
        set(findings), key=lambda f: (_ORDER.index(f.severity), f.path, f.line, f.message)
    )
    is_stale = any(f.code in _STALE and f.severity == "warning" for f in ordered)
    fails = any(f.severity == "error" for f in ordered) or (fail_on_stale and is_stale)
    return {
        "findings": list(map(_row, ordered)),
        "passed": not fails,
        "checked": checked,
        "warnings": warnings,
    }


def _row(finding: Finding) -> results.Finding:
    row: results.Finding = {
        "code": finding.code,
        "severity": finding.severity,
        "path": finding.path,
        "line": finding.line,
        "message": finding.message,
    }
    if finding.id:
        row["id"] = finding.id
    if finding.culprit:
        row["changedIn"] = views.changed_in(finding.culprit)
    if finding.lines:
        row["change"] = views.stale_anchor(finding.lines)
    if finding.names:
        row["goneNames"] = list(map(views.gone_name, finding.names))
    return row
