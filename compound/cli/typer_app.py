"""The commands as a Typer application, for help, completion and errors in their arguments."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal

import typer

from compound import flags
from compound.base.errors import CompoundError
from compound.cli import output
from compound.cli.app import GROUPS, Command, show_version
from compound.project.workspace import Workspace

_LAST = ("brief", "workspace", "output_format")
_HELP = """Keep each verified lesson in the repository, and get it back when the problem returns.

Save a lesson with `capture`, find it with `recall`, and read it with `inspect`."""
_EXAMPLES = """Examples:

`compound capture --input lesson.yaml`

`compound recall --query "worker never exits on Windows"`

`pytest 2>&1 | compound recall --query -`

`compound inspect worker-never-exits`"""


def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        raise typer.Exit(show_version())
    if context.invoked_subcommand is None:
        result = output.load("hosts.overview.overview")()
        output.emit(result, "text", "agents.draw_overview")


def build(only: str = "") -> typer.Typer:
    """The application. Loading `only` the command that was typed keeps start-up quick."""
    is_known = any(only in commands for commands in GROUPS.values())
    app = typer.Typer(
        callback=_root,
        invoke_without_command=True,
        help=_HELP,
        epilog=_EXAMPLES,
        add_completion=not is_known,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    parents = {"": app}
    for heading, commands in GROUPS.items():
        for words, command in commands.items():
            if is_known and words.split()[0] != only:
                continue
            parent, _, name = words.rpartition(" ")
            run = _for_typer(command)
            if any(other.startswith(f"{words} ") for other in commands):
                runs_alone = bool(command.drawing)
                parents[name] = typer.Typer(callback=run, invoke_without_command=runs_alone)
                app.add_typer(parents[name], name=name, rich_help_panel=heading)
            else:
                parents[parent].command(name, rich_help_panel=None if parent else heading)(run)
    return app


def _for_typer(command: Command) -> Callable[..., int | None]:
    """Only what was typed is passed on, so that the signature's own defaults apply."""

    def run(context: typer.Context, **values: Any) -> int | None:
        given = {name: value for name, value in values.items() if value is not None}
        if not context.invoked_subcommand:
            return command.run(**given)
        # A group's flags may stand before its subcommand as well as after it.
        context.default_map = {context.invoked_subcommand: given}
        return None

    own = inspect.signature(run).parameters["context"]
    declared = command.parameters()
    names = [name for name in declared if name not in _LAST] + [n for n in _LAST if n in declared]
    parameters = [own, *(_in_typer(name, declared[name]) for name in names)]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    run.__doc__ = command.function.__doc__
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
    from compound.records import store

    with suppress(CompoundError, OSError):
        workspace = Workspace.open(None)
        known = (store.id_of(workspace, path) for path in store.paths(workspace))
        return [name for name in known if name.startswith(incomplete) and name.isprintable()]
    return []


@cache
def _application(*typed: str) -> Any:
    return typer.main.get_command(build(*typed))


def dispatch(arguments: list[str]) -> int:
    command = _application(*arguments[:1])
    try:
        return int(command.main(arguments, "compound", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        raise CompoundError("INVALID_INPUT", f"{message}. See --help.".replace("?.", "?")) from None
    except typer.Abort:
        return 130
