"""List the records, and whether their code has changed."""

from __future__ import annotations

from contextlib import ExitStack

from compound import flags
from compound.base.light import TYPE_CHECKING, Annotated
from compound.base.masking import mask, mask_all
from compound.flags import Flag
from compound.project import config, projects
from compound.read import catalogue, search
from compound.read.index import Index, Progress, today
from compound.read.recall import MOST_WARNINGS
from compound.read.search import Filters

if TYPE_CHECKING:
    from compound.project.workspace import Workspace
    from compound.results import ListResult


@flags.command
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
        return mask_all(_catalogue(workspace, filters, progress))
    with Index(workspace, progress) as index:
        entries, records = search.entries(index, filters), []
        for entry in entries:
            if (kind or entry.kind != "document") and (listed := index.finished(entry, "listed")):
                now = {"path": mask(index.path_of(entry)), "inForce": entry.in_force(today())}
                records.append(listed | now)
        warnings = workspace.warnings + index.scan().warnings
        if not records and workspace.shelf:
            warnings.append("`--titles` lists the lessons of the packs too.")
        if not records and entries and not kind:
            warnings.append(f"`--kind document` lists the {len(entries)} lessons in `documents`.")
    return {"records": records, "warnings": mask_all(warnings[:MOST_WARNINGS])}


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
            warnings += workspace.warnings + index.scan().warnings
    return {"records": [], "titles": titles, "warnings": warnings[:MOST_WARNINGS]}
