"""Show one record in full."""

from compound.base.masking import masked
from compound.commands import projects
from compound.freshness.evidence import Evidence
from compound.freshness.history import doubts, learn
from compound.freshness.names import Subject
from compound.freshness.past import Past
from compound.index import views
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
    with Past(workspace) as past:
        subjects = [Subject.of(record.whole)] if record.kind != "document" else []
        known = learn(past, subjects)
        evidence = Evidence(workspace, past.cache, known)
        result: InspectResult = {
            **views.summary(record, evidence),  # type: ignore[typeddict-item]  # A subset of its keys.
            "metadata": views.metadata(record),
            "body": views.body(record),
        }
        states = evidence.of(record).files
        result["evidenceFiles"] = [views.file_changes(past, state) for state in states]
    result["warnings"] += workspace.warnings + doubts(subjects, known)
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
    result: InspectResult = {
        **views.summary(record, Evidence(shelf)),  # type: ignore[typeddict-item]  # As above.
        "metadata": views.metadata(record),
        "body": views.body(record),
        "project": shelf.pack_name(record.path),
    }
    name = f"{result['project']}/{record.id}".casefold()
    for local in store.load_all(own, {}):
        if name in map(str.casefold, as_list(local.fields.get("retires"))):
            result["metadata"]["retired"] = local.day("retired")
            result["metadata"]["retiredReason"] = local.field("retired_reason") or None
            result["warnings"].append(f"{local.path} sets this lesson aside for this repository.")
    if history:
        result["history"], result["source"] = [], record.fields.get("source")
    return result
