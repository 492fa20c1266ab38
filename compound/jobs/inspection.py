"""Show one record in full."""

from compound.base import disk
from compound.base.masking import mask, mask_all
from compound.evidence.freshness import Evidence
from compound.jobs import view
from compound.jobs.view import Json
from compound.project import git
from compound.project.workspace import Workspace
from compound.records import documents, store
from compound.records.record import Record


def inspect(workspace: Workspace, record_id: str, *, history: bool = False) -> Json:
    record = _section(workspace, record_id) or store.find(workspace, record_id)
    evidence = Evidence(workspace)
    result = view.summary(record, evidence)
    states = evidence.of(record).files
    result["evidenceFiles"] = [view.file_changes(workspace, state) for state in states]
    result["warnings"] += workspace.warnings
    # The body keeps the line endings that the file has.
    raw = disk.decode(record.data, record.path)
    body = raw.split("\n", record.text.count("\n", 0, record.span.body))[-1] if record.body else ""
    result |= {"metadata": view.metadata(record), "body": mask(body.strip())}
    if history:
        revisions = (
            git.history(workspace.root, record.path) if git.is_usable(workspace.root) else []
        )
        keys = ("commit", "date", "author", "subject", "path")
        result["history"] = mask_all([dict(zip(keys, row, strict=True)) for row in revisions])
        result["source"] = mask_all(record.fields.get("source"))
    return result


def _section(workspace: Workspace, wanted: str) -> Record | None:
    """A document's section, by the `path#heading` that recall gave it."""
    if not workspace.settings.documents:
        return None
    for path, _ in documents.scan(workspace, []):
        if path in (wanted, wanted.rpartition("#")[0]) and path not in store.paths(workspace):
            sections = documents.sections(path, store.read(workspace, path))
            return next((section for section in sections if section.id == wanted), None)
    return None
