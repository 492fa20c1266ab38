"""A record as JSON. Credentials are masked here, so that no front end can forget to."""

from typing import Any

from compound.base.masking import mask, mask_all
from compound.evidence.freshness import Evidence, FileState
from compound.project.workspace import Workspace
from compound.records.record import Record
from compound.records.values import as_flag
from compound.trials import receipts

Json = dict[str, Any]


def summary(record: Record, evidence: Evidence) -> Json:
    """The keys that `inspect` and every hit share."""
    report = evidence.of(record)
    command, result = record.verification
    resolution = record.part("resolution") or (record.lead if record.kind != "solution" else None)
    observed = receipts.observed(evidence.workspace, record)
    passed = observed is not None and observed["outcome"] == "passed"
    return mask_all(
        {
            "id": record.id,
            "title": record.title,
            "kind": record.kind,
            "tags": record.tags,
            "path": str(evidence.workspace.root / record.path),
            "digest": record.digest,
            "contentStatus": content_status(record),
            "warnings": record.warnings,
            "summary": {
                "problem": _cut(record.part("problem"), 400),
                "whenToUse": _cut(record.part("whenToUse"), 400),
                "resolution": _cut(resolution, 600),
            },
            "evidence": {
                "command": _cut(command, 300),
                "result": _cut(result, 500),
                "source": "observed" if passed else _reported(record),
                "executedByHelper": passed,
            },
            "observed": observed,
            "evidenceStatus": report.status,
            "freshness": report.freshness,
            "changedFiles": [f.citation.path for f in report.files if f.status != "unchanged"],
            "evidenceFiles": [file_entry(state) for state in report.files],
        }
    )


def file_entry(state: FileState) -> Json:
    entry = {"path": state.citation.path, "status": state.status}
    # Without anchors or a move, the status says it all.
    if state.citation.anchors or state.moved_to:
        entry["freshness"] = state.freshness
    return entry | ({"movedTo": state.moved_to} if state.moved_to else {})


def file_changes(workspace: Workspace, state: FileState) -> Json:
    """`file_entry`, with what each stale anchor's lines were and are now."""
    from compound.evidence import changes

    stale = changes.of_anchors(workspace, state)
    return mask_all(file_entry(state) | ({"staleAnchors": stale} if stale else {}))


def content_status(record: Record) -> str:
    return "consistent" if record.consistent else "modified"


def metadata(record: Record) -> Json:
    """Schema 1's own JSON, or the same keys and a few more, derived from the record."""
    if record.schema1:
        return mask_all(record.schema1)
    command, result = record.verification
    return mask_all(
        {
            "schemaVersion": record.schema or None,
            "id": record.id,
            "title": record.title,
            "kind": record.kind,
            "tags": record.tags,
            "symptoms": record.symptoms,
            "aliases": record.aliases,
            "text": record.lead if record.kind != "solution" else None,
            **{
                key: record.part(key) for key in ("problem", "rootCause", "resolution", "whenToUse")
            },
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
            "supersededBy": record.superseded_by,
            "validFrom": record.day("valid_from"),
            "validUntil": record.day("valid_until"),
            "source": record.fields.get("source"),
        }
    )


def _reported(record: Record) -> str:
    return "unverified" if as_flag(record.fields.get("unverified")) else "self-reported"


def _cut(text: str | None, length: int) -> str | None:
    return text and mask(text)[:length]
