"""`compound update`."""

from typing import Annotated

import typer

from compound.base.errors import CompoundError
from compound.cli import drafts, options, output
from compound.commands import projects
from compound.commands import update as job
from compound.project.workspace import Workspace
from compound.read import brief as briefs
from compound.records import draft
from compound.results import UpdateResult


def update(
    record_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="The record, unless each draft has an `id`.",
            autocompletion=options.ids,
        ),
    ] = None,
    source: options.InputOption = None,
    add: Annotated[
        bool, typer.Option("--add", help="Add to lists and text; replace neither.")
    ] = False,
    replace: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="Only if the record still has this digest.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="With `files`, fingerprint them anew.")
    ] = False,
    allow_secret: options.AllowSecretOption = False,
    brief: options.BriefOption = False,
    dry_run: options.DryRunOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Set some fields of any tool's record. A null removes one.

    A list of drafts is applied whole or not at all.
    """
    if source is None:
        raise CompoundError("INVALID_INPUT", "Give the fields: --input FILE, or - to pipe them.")
    project = Workspace.open(workspace)
    given, warnings = draft.load_many(*drafts.read_bytes(project, source))
    result = job.update(
        projects.holding(project, record_id),
        given,
        record_id,
        add=add,
        replace=replace,
        accept=accept,
        allow_secret=allow_secret,
        dry_run=dry_run,
    )
    result["warnings"] += warnings
    output.emit(result, output_format, _draw, brief and briefs.update(result, project.root))


def _draw(console: "output.Console", result: UpdateResult) -> None:
    verb = "Would update" if result["dryRun"] else "Updated"
    for record in result["records"]:
        console.print(
            f"{verb if record['changed'] else 'Unchanged'} {record['path']}", soft_wrap=True
        )
