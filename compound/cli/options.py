"""A command's signature, in the form that Typer reads."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Annotated, Any, Literal, TypeVar

import typer
from rich.console import Console

from compound import flags
from compound.base.errors import CompoundError
from compound.cli import output
from compound.project.workspace import Workspace
from compound.records import store

_Result = TypeVar("_Result")
_LAST = ("brief", "workspace", "output_format")


def drawn(
    job: Callable[..., _Result], draw: Callable[[Console, _Result], None], activity: str = ""
) -> Callable[..., None]:
    """The command line of a job that needs only drawing. An `activity` gets a spinner."""

    @flags.extends(job)
    def run(output_format: output.Format = None, **given: Any) -> None:
        with output.working(activity) if activity else nullcontext():
            result = output.call(job, given)
        output.emit(result, output_format, draw)

    return run


def for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """Only what was typed is passed on, so that the signature's own defaults apply."""

    def run(context: typer.Context, **values: Any) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        if "context" in command.__annotations__:
            given["context"] = context
        command(**given)

    own = inspect.signature(run).parameters["context"]
    declared = sorted(flags.declared(command).items(), key=lambda item: item[0] in _LAST)
    parameters = [own, *(_in_typer(name, parameter) for name, parameter in declared)]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    run.__doc__ = command.__doc__
    return run


def _in_typer(name: str, parameter: flags.Parameter) -> inspect.Parameter:
    flag, declared = parameter.flag, inspect.signature(parameter.owner).parameters[name]
    is_required = declared.default is declared.empty
    usual = f" Default: `{declared.default}`." if declared.default and not is_required else ""
    about: dict[str, Any] = {
        "metavar": None if flag.choices else flag.value or None,
        "help": flag.help + usual,
        "autocompletion": _ids if flag.completes_ids else None,
    }
    kind: Any = Literal[tuple(flag.choices)] if flag.choices else parameter.kind
    in_typer = typer.Option(flag.name, **about) if flag.name else typer.Argument(**about)
    return declared.replace(
        kind=declared.KEYWORD_ONLY,
        annotation=Annotated[kind | None, in_typer],
        default=declared.empty if is_required else None,
    )


def _ids(incomplete: str) -> list[str]:
    """For tab completion."""
    with suppress(CompoundError, OSError):
        workspace = Workspace.open(None)
        known = (store.id_of(workspace, path) for path in store.paths(workspace))
        return [name for name in known if name.startswith(incomplete) and name.isprintable()]
    return []
