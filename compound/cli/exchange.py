"""`compound export` and `compound import`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from compound.base import disk
from compound.base.errors import CompoundError
from compound.cli import options, output
from compound.inbox import exchange
from compound.project.workspace import Workspace
from compound.results import Comparison, ImportResult

_STATUSES: tuple[Comparison, ...] = ("new", "identical", "conflicting", "rejected")
_TO_REVIEW: dict[Comparison, str] = {"new": "green", "conflicting": "yellow"}


def export(
    target: Annotated[
        str | None,
        typer.Option("--output", metavar="FILE", help="A new file; by default standard output."),
    ] = None,
    allow_secret: options.AllowSecretOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Write the records that git does not ignore, byte for byte, as one JSON document."""
    document = exchange.export(Workspace.open(workspace), allow_secret=allow_secret)
    data = exchange.serialise(document)
    if target in (None, "-"):
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        for warning in output.terminal_safe(document["warnings"]):
            print(f"Note: {warning}", file=sys.stderr)
        return
    path = Path(str(target)).absolute()
    if path.exists():
        raise CompoundError("ALREADY_EXISTS", f"{path} exists. Delete it, or name another file.")
    disk.write_atomic(path, data)
    count = len(document["records"])
    result = {"path": str(path), "records": count, "warnings": document["warnings"]}
    output.emit(result, output_format, _draw_exported)


def _draw_exported(console: "output.Console", result: dict[str, Any]) -> None:
    console.print(f"Records exported to {result['path']}: {result['records']}", soft_wrap=True)


def import_file(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A compound export, or dsh-experience's JSONL.")
    ],
    apply: Annotated[bool, typer.Option("--apply", help="Put the entries in the inbox.")] = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Preview a file of lessons, or put them in the inbox."""
    result = exchange.import_file(Workspace.open(workspace), file, apply=apply)
    output.emit(result, output_format, _draw_imported)


def _draw_imported(console: "output.Console", result: ImportResult) -> None:
    for status, colour in _TO_REVIEW.items():
        for entry in result[status]:
            console.print(f"{status:<12}", style=colour, end="")
            console.print(f"{entry['recordId']}  {entry['title']}")
    for error in result["errors"]:
        console.print(error["message"], style="red", soft_wrap=True)
    console.print(", ".join(f"{len(result[status])} {status}" for status in _STATUSES) + ".")
    if result["applied"] and result["new"] + result["conflicting"]:
        console.print("They wait in the inbox. `compound inbox approve --all` takes the new ones.")
    elif result["new"] + result["conflicting"]:
        console.print("Nothing was changed. Pass --apply to put them in the inbox.")
