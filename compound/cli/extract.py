"""`compound extract`."""

from typing import Annotated

import typer

from compound.base.errors import CompoundError
from compound.cli import options, output
from compound.learn.logs.logs import HOST_NAMES
from compound.project.workspace import Workspace
from compound.results import ExtractResult


def extract(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help=f"Logs of {HOST_NAMES}, or folders of them."),
    ] = None,
    latest: Annotated[
        bool, typer.Option("--latest", help="This workspace's last conversation (the default).")
    ] = False,
    all_logs: Annotated[
        bool, typer.Option("--all", help="Every conversation that began here, or in a worktree.")
    ] = False,
    condense: Annotated[
        bool, typer.Option("--condense", help="Have your chat endpoint draft the prose.")
    ] = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Draw candidate lessons from agents' logs into the inbox."""
    from compound.learn import extract as job

    if [bool(paths), latest, all_logs].count(True) > 1:
        raise CompoundError("INVALID_INPUT", "Give only one of --latest, --all and paths.")
    project = Workspace.open(workspace)
    with output.progress() as progress:
        result = job.extract(
            project, paths or (), all_logs=all_logs, condense=condense, progress=progress
        )
    output.emit(result, output_format, _draw)


def _draw(console: "output.Console", result: ExtractResult) -> None:
    from compound.cli import inbox

    if result["candidates"]:
        inbox.draw_list(console, result)
    console.print(
        f"Logs read: {result['logs']}. New candidates: {len(result['candidates'])}. "
        f"Updated: {len(result['updated'])}."
    )
