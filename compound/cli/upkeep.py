"""The commands that edit existing records: `pin`, `retire` and `migrate`."""

from collections import Counter
from typing import Annotated

import typer

from compound.cli import options, output
from compound.commands import migrate as migration
from compound.commands import pin as pinning
from compound.commands import projects
from compound.commands import retire as retirement
from compound.project.workspace import Workspace
from compound.records import store
from compound.results import MigrateResult, PinResult, RetireResult


def pin(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID...", help="The records.", autocompletion=options.ids),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every record.")] = False,
    accept: Annotated[
        bool, typer.Option("--accept", help="Pin a stale or drifted record that you have reviewed.")
    ] = False,
    dry_run: options.DryRunOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Store in records the code as it was when they were written.

    For a stale or drifted record it shows the change, which only --accept takes as reviewed.
    """
    project = Workspace.open(workspace)
    with output.working(output.COMPARING):
        result = pinning.pin(project, ids or (), every=every, accept=accept, dry_run=dry_run)
    output.emit(result, output_format, _draw_pinned)


def _draw_pinned(console: "output.Console", result: PinResult) -> None:
    from rich.text import Text

    from compound.cli import drawing

    for record in result["records"]:
        freshness = record["freshnessBefore"]
        # Of many records, drift is only counted: `pin ID` shows it.
        if (
            freshness == "stale"
            or record["status"] == "needs-accept"
            or (record["changes"] and len(result["records"]) == 1)
        ):
            console.print(Text(f"{record['id']}  ").append(drawing.freshness(freshness)))
            for entry in record["changes"]:
                drawing.cited_file(console, entry)
            for name in record.get("goneNames", ()):
                drawing.gone_name(console, name)
        if record["status"] == "needs-accept":
            command = f"compound pin {store.as_argument(record['id'])} --accept"
            console.print(f"  If the lesson still holds: {command}", soft_wrap=True)
    wording = {
        "pinned": "would be pinned" if result["dryRun"] else "pinned",
        "unchanged": "already pinned",
        "needs-accept": "left for review",
        "no-files": "with no file to pin",
    }
    counts: Counter[str] = Counter(record["status"] for record in result["records"])
    totals = [f"{counts[status]} {words}" for status, words in wording.items() if counts[status]]
    console.print(", ".join(totals) or "No records.", style="bold")
    if counts["no-files"]:
        console.print(
            "`compound list` shows those as unpinned. Give compound's own records their `files` "
            "with `compound update`. In other records, name the files in backticks."
        )


def retire(
    record_id: options.IdArgument,
    by: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The record that replaces it.", autocompletion=options.ids),
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why it no longer holds.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Take a record out of recall without deleting it."""
    project = projects.holding(Workspace.open(workspace), record_id)
    result = retirement.retire(project, record_id, by=by, undo=undo, reason=reason)
    output.emit(result, output_format, _draw_retired)


def _draw_retired(console: "output.Console", result: RetireResult) -> None:
    state = f"retired since {result['retired']}" if result["retired"] else "in force"
    successor = f", superseded by {result['supersededBy']}" if result["supersededBy"] else ""
    console.print(f"{result['id']} is {state}{successor}.")


def migrate(
    dry_run: options.DryRunOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Convert dsh-compound's schema 1 records to schema 2."""
    result = migration.migrate(Workspace.open(workspace), dry_run=dry_run)
    output.emit(result, output_format, _draw_migrated)


def _draw_migrated(console: "output.Console", result: MigrateResult) -> None:
    for record in result["migrated"]:
        console.print(f"{'Would convert' if result['dryRun'] else 'Converted'} {record['id']}")
    if not result["migrated"]:
        console.print("No schema 1 records.")
