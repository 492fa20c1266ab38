"""Options that mean the same in every command."""

from contextlib import suppress
from typing import Annotated, Literal

import typer

from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.records import store

Format = Literal["text", "json"]


def ids(incomplete: str) -> list[str]:
    """For tab completion."""
    with suppress(CompoundError, OSError):
        workspace = Workspace.open(None)
        known = (store.id_of(workspace, path) for path in store.paths(workspace))
        return [name for name in known if name.startswith(incomplete) and name.isprintable()]
    return []


IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The record.", autocompletion=ids)]
WorkspaceOption = Annotated[
    str | None,
    typer.Option(
        "--workspace", metavar="DIR", help="The project's folder; by default found from here."
    ),
]
FormatOption = Annotated[
    Format | None, typer.Option("--format", help="By default text on a terminal, else JSON.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show the result; write nothing.")]
BriefOption = Annotated[bool, typer.Option("--brief", help="In JSON, only what an agent needs.")]
InputOption = Annotated[
    str | None,
    typer.Option("--input", metavar="FILE", help="A JSON or YAML draft, or - for standard input."),
]
ReplaceOption = Annotated[
    str | None, typer.Option(metavar="DIGEST", help="Update the record that has this digest.")
]
AllowDuplicateOption = Annotated[
    bool, typer.Option("--allow-duplicate", help="Save it even if another record is very like it.")
]
AllowSecretOption = Annotated[
    bool, typer.Option("--allow-secret", help="Save it even if it seems to hold a credential.")
]


def one_id(argument: str | None, option: str | None) -> str:
    if (argument is None) == (option is None):
        raise CompoundError("INVALID_INPUT", "Name one record. `compound list` shows the ids.")
    return argument or option or ""
