"""Check the records, all of them or those that a branch bears on."""

import os
import posixpath
import time
from collections.abc import Iterator

from compound import results
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.evidence.freshness import Evidence
from compound.jobs.check import cited, content, wide
from compound.jobs.check.cited import Branch, Citing
from compound.jobs.check.finding import Finding
from compound.project import config, git
from compound.project.workspace import Workspace
from compound.records import store
from compound.results import CheckResult
from compound.search import duplicates
from compound.trials import skills

_ORDER = ("error", "warning", "note")


@masked
def check(
    workspace: Workspace, *, base: str | None = None, fail_on_stale: bool = False
) -> CheckResult:
    branch = _branch(workspace, base) if base is not None else None

    def is_in_scope(path: str) -> bool:
        return branch is None or path in touched

    touched = set(branch.changed.values()) if branch else set()
    has_records = branch is None or any((path or "").lower().endswith(".md") for path in touched)
    today, warnings = time.strftime("%Y-%m-%d"), list(workspace.warnings)
    findings: list[Finding] = []
    failures: dict[str, CompoundError] = {}
    references, in_force, term_sets, checked = [], [], {}, 0
    for record in store.load_all(workspace, failures, warnings):
        if is_in_scope(record.path):
            checked += 1
            findings += content.faults(record)
            findings += wide.patterns_of(record)
        references.append((record.id, record.path, content.references(record, workspace.records)))
        if record.in_force(today):  # A retired lesson may go stale in peace.
            in_force.append(Citing.of(record))
            if has_records:
                term_sets[record.path] = duplicates.terms_of(record)
    if not (references or failures):
        warnings.append(f"There are no records in {workspace.root / workspace.records}.")
    findings += [
        Finding("UNREADABLE", path, 1, error.message, store.id_of(workspace, path))
        for path, error in failures.items()
        if is_in_scope(path)
    ]

    evidence = Evidence(workspace, locate_breaks=branch is not None)
    own = [record for record in in_force if is_in_scope(record.path)]
    # Asked for together, so that each cited file is read once.
    evidence.states(c for record in in_force for c in record.citations if c.sha256)
    findings += cited.in_records(evidence, own)
    if branch:
        others = [record for record in in_force if not is_in_scope(record.path)]
        findings += (concerning := list(cited.in_code(evidence, others, branch)))
        checked += len({finding.id for finding in concerning})
    findings += _unknown_ids(workspace, references, branch)
    # The branch's records come last, so that a repeat is reported in them.
    for later, earlier in duplicates.pairs(
        dict(sorted(term_sets.items(), key=lambda g: g[0] in touched))
    ):
        if is_in_scope(later):
            message = f"This is very like {earlier}. Merge them, or retire one."
            findings.append(Finding("DUPLICATE", later, 1, message, store.id_of(workspace, later)))
    for skill in skills.unearned(evidence, warnings):
        way_out = (
            "Delete it, or its `metadata`" if skill.edited else "Run `compound promote --apply`"
        )
        message = f"The lesson {skill.record_id} is not active, so its skill should go. {way_out}."
        findings.append(Finding("UNEARNED_SKILL", skill.path, 1, message, skill.record_id))
    return _result(findings, checked, fail_on_stale, warnings)


def _branch(workspace: Workspace, base: str) -> Branch:
    root = workspace.root
    fork = git.merge_base(root, git.commit(root, base), git.commit(root, "HEAD"))
    if fork is None:
        raise CompoundError(
            "GIT_ERROR",
            f"HEAD and {base} share no commit here. In a shallow clone, fetch more history "
            "(`git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout).",
        )
    return Branch(fork, {path: path for path in git.untracked(root)} | git.changes(root, fork))


def _unknown_ids(
    workspace: Workspace, references: list[tuple[str, str, dict[str, int]]], branch: Branch | None
) -> Iterator[Finding]:
    by_name: dict[str, list[str]] = {}
    for path in store.paths(workspace):
        by_name.setdefault(posixpath.basename(path)[:-3], []).append(path)
    touched = (
        {path for pair in branch.changed.items() for path in pair if path} if branch else set()
    )
    removed = {posixpath.basename(path)[:-3] for path in touched}
    checks = dict.fromkeys(workspace.settings.checks, 1)
    for record_id, path, names in [*references, (None, config.PROJECT_FILE, checks)]:
        for name, line in names.items():
            stem = posixpath.basename(name).removesuffix(".md")
            is_new = branch is None or path in touched or stem in removed
            is_known = store.matching(workspace, name, by_name.get(stem, []))
            if is_new and not is_known and not os.path.exists(workspace.root / name):
                yield Finding("UNKNOWN_ID", path, line, f"There is no record {name}.", record_id)


def _result(
    findings: list[Finding], checked: int, fail_on_stale: bool, warnings: list[str]
) -> CheckResult:
    ordered = sorted(
        set(findings), key=lambda f: (_ORDER.index(f.severity), f.path, f.line, f.message)
    )
    fails = any(f.severity == "error" or (fail_on_stale and f.code == "STALE") for f in ordered)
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
    return row
