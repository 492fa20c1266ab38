"""A record in the shapes that results give it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from compound.base import disk, quoting
from compound.base.masking import mask
from compound.base.text import one_line
from compound.freshness import changes
from compound.freshness.evidence import Evidence, FileState
from compound.read.index import today
from compound.records import advice
from compound.records.record import Record
from compound.trials import receipts

if TYPE_CHECKING:
    from compound.freshness.changes import BrokenAnchor
    from compound.freshness.history_cache import Culprit, Gone
    from compound.freshness.past import Past
    from compound.results import (
        ChangedIn,
        CitedFile,
        Described,
        GoneName,
        InspectResult,
        ListedRecord,
        Metadata,
        ObservedRun,
        StaleAnchor,
        VerificationSource,
    )


def summary(record: Record, evidence: Evidence) -> Described:
    """The keys that `inspect` and every hit share."""
    report = evidence.of(record)
    command, result = record.verification
    seen = receipts.observed(evidence.workspace, record)
    passed = seen is not None and seen.passed
    described: Described = {
        "id": record.id,
        "title": record.title,
        "kind": record.kind,
        "tags": record.tags,
        "path": str(evidence.workspace.root / record.path),
        "line": record.line,
        "digest": record.digest,
        "fix": _quoted(advice.of(record), 600) or None,
        "status": one_line(mask(record.status), 80) or None,
        "contentStatus": "consistent" if record.consistent else "modified",
        "warnings": record.warnings,
        "summary": {
            "problem": _quoted(record.part("problem"), 400),
            "whenToUse": _quoted(record.part("whenToUse"), 400),
            "resolution": _quoted(record.part("resolution") or _whole_lesson(record), 600),
        },
        "evidence": {
            "command": _quoted(command, 300),
            "result": _quoted(result, 500),
            "source": "observed" if passed else _reported(record),
            "executedByHelper": passed,
        },
        "observed": _observed_run(seen) if seen else None,
        "evidenceStatus": report.status,
        "freshness": report.freshness,
        "changedFiles": [f.citation.path for f in report.files if f.status != "unchanged"],
        "evidenceFiles": [file_entry(state) for state in report.files],
    }
    if report.gone:
        described["goneNames"] = list(map(gone_name, report.gone))
    return described


def listed(record: Record, evidence: Evidence) -> ListedRecord:
    return {
        "id": record.id,
        "title": record.title,
        "kind": record.kind,
        "tags": record.tags,
        "path": str(evidence.workspace.root / record.path),
        "digest": record.digest,
        "createdAt": record.created,
        "freshness": evidence.of(record).freshness,
        "inForce": record.in_force(today()),
    }


def whole(record: Record, evidence: Evidence) -> InspectResult:
    return {
        **summary(record, evidence),  # type: ignore[typeddict-item]  # A subset of its keys.
        "metadata": metadata(record),
        "body": _body(record),
    }


def _observed_run(seen: receipts.Observation) -> ObservedRun:
    return {
        "outcome": "passed" if seen.passed else "failed",
        "command": seen.run.command,
        "at": seen.run.at,
        "codeChanged": seen.code_changed,
        "recordChanged": seen.record_changed,
    }


def file_entry(state: FileState) -> CitedFile:
    entry: CitedFile = {"path": state.citation.path, "status": state.status}
    # Without anchors or a move, the status says it all.
    if not state.is_whole or state.moved_to or (state.is_deleted and state.freshness != "stale"):
        entry["freshness"] = state.freshness
    if state.moved_to:
        entry["movedTo"] = state.moved_to
    if state.cause and state.citation.sha256:
        entry["cause"] = state.cause
    return entry


def file_changes(past: Past, state: FileState) -> CitedFile:
    """`file_entry`, and for a stale file its lines then and now, and the commit."""
    entry = file_entry(state)
    if state.freshness == "stale" and state.citation.sha256:
        lines, culprit = changes.breakage(past, state)
        if lines:
            entry["staleAnchors"] = list(map(stale_anchor, lines))
        if culprit:
            entry["changedIn"] = changed_in(culprit)
    return entry


def stale_anchor(broken: BrokenAnchor) -> StaleAnchor:
    return {"lines": broken.lines, "was": broken.was, "now": broken.now}


def changed_in(culprit: Culprit) -> ChangedIn:
    return {"commit": culprit.commit, "date": culprit.date, "subject": culprit.subject}


def gone_name(gone: Gone) -> GoneName:
    entry: GoneName = {"name": gone.name}
    if gone.successor:
        entry["now"] = gone.successor
    if gone.culprit:
        entry["changedIn"] = changed_in(gone.culprit)
    return entry


def metadata(record: Record) -> Metadata:
    """Schema 1's own JSON, or the same keys and a few more, derived from the record."""
    if record.schema1:
        return record.schema1  # type: ignore[return-value]  # `schema1.metadata` has checked it.
    command, result = record.verification
    return {
        "schemaVersion": record.schema or None,
        "id": record.id,
        "title": record.title,
        "kind": record.kind,
        "tags": record.tags,
        "symptoms": record.symptoms,
        "aliases": record.aliases,
        "commands": record.commands,
        "pause": record.pause,
        "paths": record.paths,
        "guards": record.fields.get("guards") or [],
        "text": _whole_lesson(record),
        "problem": record.part("problem"),
        "rootCause": record.part("rootCause"),
        "resolution": record.part("resolution"),
        "whenToUse": record.part("whenToUse"),
        "verification": {
            "command": command,
            "result": result,
            "source": _reported(record),
            "executedByHelper": False,
        },
        "files": [{"path": cited.path, "sha256": cited.sha256} for cited in record.citations],
        "createdAt": record.created,
        "updatedAt": record.updated,
        "core": record.core,
        "retired": record.day("retired"),
        "retiredReason": record.field("retired_reason") or None,
        "supersededBy": record.superseded_by,
        "validFrom": record.day("valid_from"),
        "validUntil": record.day("valid_until"),
        "source": record.fields.get("source"),
    }


def _body(record: Record) -> str:
    """With the line endings that the file has."""
    raw = disk.decode(record.data, record.path)
    head_lines = record.text.count("\n", 0, record.span.body)
    return raw.split("\n", head_lines)[-1].strip() if record.body else ""


def _whole_lesson(record: Record) -> str | None:
    return None if record.kind == "solution" else record.lead


def _reported(record: Record) -> VerificationSource:
    return "unverified" if record.unverified else "self-reported"


def _quoted(text: str | None, length: int) -> str | None:
    """About `length` characters, in any script, and more if the first sentence needs it."""
    if not text:
        return text
    text = mask(text)
    if len(text) <= length and "<<<<<<<" not in text:
        return text
    size = len(text[:length].encode(errors="replace"))
    shown = quoting.quote(text, size)
    return quoting.quote(text, 3 * size) if shown == quoting.MARK else shown
