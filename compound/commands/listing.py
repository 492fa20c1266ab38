"""List the records, and whether their code has changed."""

from contextlib import ExitStack
from typing import Annotated

from compound import flags
from compound.base.masking import masked
from compound.flags import Flag
from compound.freshness.evidence import Evidence
from compound.index import finishing
from compound.project import config, projects
from compound.project.workspace import Workspace
from compound.read import catalogue, search
from compound.read.index import Index, Progress, today
from compound.read.recall import MOST_WARNINGS
from compound.read.search import Filters
from compound.results import ListedRecord, ListResult


@flags.command
@masked
def list_records(
    *,
    titles: Annotated[bool, Flag("--titles", "Only the titles in force, to choose from.")] = False,
    tags: flags.Tags = (),
    kind: flags.OfKind = None,
    workspace: flags.Folder = None,
    progress: Progress | None = None,
) -> ListResult:
    """List the records, retired ones too, and whether their code has changed."""
    workspace, tags = flags.opened(workspace), flags.several(tags)
    filters = Filters(tags, search.checked_kind(kind))
    if titles:
        return _catalogue(workspace, filters, progress)
    evidence = Evidence(workspace)
    with Index(workspace, progress) as index:
        entries = search.entries(index, filters)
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
        if not records and workspace.shelf:
            warnings.append("`--titles` lists the lessons of the packs too.")
        if not records and entries and not kind:
            warnings.append(f"`--kind document` lists the {len(entries)} lessons in `documents`.")
    return {"records": records, "warnings": warnings[:MOST_WARNINGS]}


def _catalogue(own: Workspace, filters: Filters, progress: Progress | None) -> ListResult:
    settings, warnings = config.load_user()
    titles = []
    with ExitStack() as stack:
        first = None
        for workspace in projects.searched(own, settings, warnings, registered=False).values():
            index = stack.enter_context(Index(workspace, progress).beside(first))
            first = first or index
            wanted = set(search.entries(index, filters))
            titles += catalogue.titles(index, [e for e in catalogue.in_force(index) if e in wanted])
            warnings += workspace.warnings
    return {"records": [], "titles": titles, "warnings": warnings[:MOST_WARNINGS]}
