"""Show one record in full."""

from compound.base.masking import masked
from compound.commands import projects
from compound.freshness.evidence import Evidence
from compound.index import finishing, views
from compound.project import git, git_log
from compound.project.workspace import Workspace
from compound.records import lookup, store
from compound.records.record import Record
from compound.records.values import as_list
from compound.results import InspectResult


@masked
def inspect(own: Workspace, record_id: str, *, history: bool, project: str | None) -> InspectResult:
    if own.shelf and (shared := lookup.shared(own, record_id, project)):
        return _of_pack(own, own.shelf, shared, history)
    workspace = projects.named(own, project) if project else projects.holding(own, record_id)
    record = lookup.lesson(workspace, record_id)
    result, _ = finishing.inspection(workspace, record)
    result["warnings"] += workspace.warnings
    if history:
        revisions = (
            git_log.history(workspace.root, record.path) if git.is_usable(workspace.root) else []
        )
        result["history"] = [
            {"commit": commit, "date": date, "author": author, "subject": subject, "path": path}
            for commit, date, author, subject, path in revisions
        ]
        result["source"] = record.fields.get("source")
    return result


def _of_pack(own: Workspace, shelf: Workspace, record: Record, history: bool) -> InspectResult:
    """Its code and its revisions are in another repository."""
    result = views.whole(record, Evidence(shelf))
    result["project"] = shelf.pack_name(record.path)
    name = f"{result['project']}/{record.id}".casefold()
    for local in store.load_all(own, {}):
        if name in map(str.casefold, as_list(local.fields.get("retires"))):
            result["metadata"]["retired"] = local.day("retired")
            result["metadata"]["retiredReason"] = local.field("retired_reason") or None
            result["warnings"].append(f"{local.path} sets this lesson aside for this repository.")
    if history:
        result["history"], result["source"] = [], record.fields.get("source")
    return result
