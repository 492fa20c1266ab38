"""List the records, and whether their code has changed."""

from compound import flags
from compound.base.masking import masked
from compound.freshness.evidence import Evidence
from compound.index import finishing
from compound.read import search
from compound.read.index import Index, Progress, today
from compound.read.recall import MOST_WARNINGS
from compound.read.search import Filters
from compound.results import ListedRecord, ListResult


@flags.command
@masked
def list_records(
    *,
    tags: flags.Tags = (),
    kind: flags.OfKind = None,
    workspace: flags.Folder = None,
    progress: Progress | None = None,
) -> ListResult:
    """List the records, retired ones too, and whether their code has changed."""
    workspace, tags = flags.opened(workspace), flags.several(tags)
    evidence = Evidence(workspace)
    with Index(workspace, progress) as index:
        entries = search.entries(index, Filters(tags, search.checked_kind(kind)))
        loaded = (
            finishing.load(index, entry) for entry in entries if kind or entry.kind != "document"
        )
        records: list[ListedRecord] = [
            {
                "id": record.id,
                "title": record.title,
                "kind": record.kind,
                "tags": record.tags,
                "path": str(workspace.root / record.path),
                "digest": record.digest,
                "createdAt": record.created,
                "freshness": evidence.of(record).freshness,
                "inForce": record.in_force(today()),
            }
            for record in filter(None, loaded)
        ]
        warnings = workspace.warnings + index.scan().warnings
        if not records and entries and not kind:
            warnings.append(f"`--kind document` lists the {len(entries)} lessons in `documents`.")
    return {"records": records, "warnings": warnings[:MOST_WARNINGS]}
