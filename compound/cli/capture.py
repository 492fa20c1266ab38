"""`compound capture`."""

from typing import Annotated

import typer

from compound.base.errors import CompoundError
from compound.cli import drafts, options, output
from compound.commands import capture as job
from compound.commands import projects
from compound.project.workspace import Workspace
from compound.read import brief as briefs
from compound.results import ApproveResult, CaptureResult


def capture(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="The same as --input.")
    ] = None,
    source: options.InputOption = None,
    fix: Annotated[
        str | None,
        typer.Option(metavar="A..B", help="Anchor on these commits, not on uncommitted changes."),
    ] = None,
    replace: options.ReplaceOption = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="With --replace, fingerprint the cited files anew.")
    ] = False,
    allow_duplicate: options.AllowDuplicateOption = False,
    allow_secret: options.AllowSecretOption = False,
    personal: Annotated[
        bool, typer.Option("--personal", help="Keep it in your own folder, for every project.")
    ] = False,
    brief: options.BriefOption = False,
    dry_run: options.DryRunOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Save a verified lesson as a record.

    Without a draft, a template opens in your editor.
    """
    if file is not None and source is not None:
        raise CompoundError("INVALID_INPUT", "Give one draft: FILE or --input, not both.")
    project = Workspace.open(workspace)
    with drafts.obtain(project, file or source) as (fields, warnings):
        result = job.capture(
            projects.personal() if personal else project,
            fields,
            replace=replace,
            fix=fix,
            accept=accept,
            allow_duplicate=allow_duplicate,
            allow_secret=allow_secret,
            dry_run=dry_run,
        )
    result["warnings"] += warnings
    output.emit(result, output_format, draw, brief and briefs.capture(result, project.root))


def draw(console: "output.Console", result: CaptureResult | ApproveResult) -> None:
    if "content" in result:
        console.out(result["content"])
    console.print("Would save" if "content" in result else "Saved", style="bold green", end=" ")
    console.print(result["path"], soft_wrap=True)
