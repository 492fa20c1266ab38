"""Options that mean the same in every command."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from compound.base.errors import CompoundError
from compound.cli import flags
from compound.project.workspace import Workspace
from compound.records import store


def ids(incomplete: str) -> list[str]:
    """For tab completion."""
    with suppress(CompoundError, OSError):
        workspace = Workspace.open(None)
        known = (store.id_of(workspace, path) for path in store.paths(workspace))
        return [name for name in known if name.startswith(incomplete) and name.isprintable()]
    return []


def for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """A command that declares each parameter with a `Flag`, in the form that Typer reads."""

    @wraps(command)
    def run(**values: Any) -> None:
        command(**values)

    run.__annotations__ = {
        parameter: Annotated[
            Literal[flag.choices] | None if flag.choices else kind, _in_typer(flag)
        ]
        for parameter, (kind, flag) in flags.declared(command).items()
    }
    signature = inspect.signature(command)
    parameters = [
        one.replace(annotation=run.__annotations__[name])
        for name, one in signature.parameters.items()
    ]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return run


def _in_typer(flag: flags.Flag) -> Any:
    completion = ids if flag.completes_ids else None
    if flag.name:
        return typer.Option(
            flag.name, metavar=flag.metavar, help=flag.help, autocompletion=completion
        )
    return typer.Argument(metavar=flag.metavar, help=flag.help, autocompletion=completion)


IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The record.", autocompletion=ids)]
WorkspaceOption = Annotated[str | None, _in_typer(flags.WORKSPACE)]
FormatOption = Annotated[Literal["text", "json"] | None, _in_typer(flags.FORMAT)]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show the result; write nothing.")]
BriefOption = Annotated[bool, _in_typer(flags.BRIEF)]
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
