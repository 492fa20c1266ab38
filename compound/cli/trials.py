"""`compound verify` and `compound promote`."""

from pathlib import Path
from typing import Annotated

import typer

from compound.cli import options, output
from compound.commands import promote as promotion
from compound.commands import verify as verification
from compound.project.workspace import Workspace
from compound.results import PromoteResult, Standing, VerifyResult

_TRIALS = {
    "begun": "The trial has begun. Apply the lesson, then verify again without --begin.",
    "success": "The trial is a success.",
    "regression": "The trial is a regression: the lesson's count starts again.",
}


def verify(
    record_id: options.IdArgument,
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="Run in the workspace's root.")
    ],
    begin: Annotated[
        bool, typer.Option("--begin", help="Begin a trial: the check is expected to fail.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="End the command after this long.")
    ] = verification.TIMEOUT_SECONDS,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Run a check for a record, and keep a receipt.

    Example: `compound verify worker-never-exits -- pytest -q`
    """
    project = Workspace.open(workspace)
    result = verification.verify(
        project, record_id, command, begin=begin, timeout=timeout, typed_in=Path.cwd()
    )
    output.emit(result, output_format, _draw_run)


def _draw_run(console: "output.Console", result: VerifyResult) -> None:
    if result["output"].strip():
        console.out(result["output"].rstrip(), style="dim")
    code = "" if result["exitCode"] is None else f" (exit {result['exitCode']})"
    colour = "green" if result["outcome"] == "passed" else "red"
    console.print(f"{result['id']}: {result['outcome']}{code}", style=f"bold {colour}")
    console.print(f"Receipt: {result['receipt']}", soft_wrap=True)
    if result["trial"]:
        console.print(_TRIALS[result["trial"]])


def promote(
    apply: Annotated[
        bool, typer.Option("--apply", help="Write watched trials' receipts, and the skills earned.")
    ] = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Show what trials have earned, and turn proven lessons into skills."""
    result = promotion.promote(Workspace.open(workspace), apply=apply)
    output.emit(result, output_format, _draw_standing)


def _draw_standing(console: "output.Console", result: PromoteResult) -> None:
    from rich.table import Table

    tried = [row for row in result["lessons"] if any(_figures(row))]
    headings = ("Lesson", "Stage", "Successes", "Regressions", "Helped", "Did not")
    table = Table(*headings, box=None, pad_edge=False)
    for row in sorted(tried, key=lambda row: -row["successes"]):
        stage = row["stage"] + (f" ({row['heldBack']})" if "heldBack" in row else "")
        table.add_row(row["id"], stage, *map(str, _figures(row)))
    if tried:
        console.print(table)
    if untried := len(result["lessons"]) - len(tried):
        console.print(f"Candidates with no trial yet: {untried}", style="dim")
    if unwritten := sum(row.get("unwrittenReceipts", 0) for row in tried):
        console.print(f"Trials that the hook watched: {unwritten}. --apply writes their receipts.")
    written = result["receipts"] + result["written"]
    for verb, paths in (("Wrote", written), ("Withdrew", result["removed"])):
        for path in paths:
            console.print(f"{verb} {path}")


def _figures(row: Standing) -> tuple[int, ...]:
    return row["successes"], row["regressions"], row["helped"], row["didNotHelp"]
