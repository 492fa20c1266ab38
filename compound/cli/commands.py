"""The list of commands, as a Typer application."""

import importlib
from collections.abc import Iterable
from typing import Annotated

import typer

from compound.base.errors import CompoundError
from compound.cli import flags, options

# Under each heading of --help: the command, and the function or Typer group in this package.
GROUPS = {
    "Keep and find": {
        "capture": "capture.capture",
        "update": "update.update",
        "recall": "recall.recall",
        "inspect": "inspection.inspect",
        "list": "recall.list_records",
    },
    "Keep true": {
        "report": "report.report",
        "check": "check.check",
        "pin": "upkeep.pin",
        "retire": "upkeep.retire",
        "migrate": "upkeep.migrate",
        "verify": "trials.verify",
        "promote": "trials.promote",
    },
    "Agents": {
        "setup": "setup.setup",
        "doctor": "doctor.doctor",
        "projects": "projects.app",
        "dsh-plugin": "setup.dsh_plugin",
        "hook": "hook.hook",
        "log": "hook.log",
        "mcp": "mcp.mcp",
    },
    "Learn and move": {
        "extract": "extract.extract",
        "inbox": "inbox.app",
        "import": "exchange.import_file",
        "export": "exchange.export",
    },
}
_HELP = """Keep each verified lesson in the repository, and get it back when the problem returns.

Save a lesson with `capture`, find it with `recall`, and read it with `inspect`."""
_EXAMPLES = """Examples:

`compound capture --input lesson.yaml`

`compound recall --query "worker never exits on Windows"`

`pytest 2>&1 | compound recall --query -`

`compound inspect worker-never-exits`"""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("dsh-compound"))
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand is None:
        from compound.cli import overview

        overview.show()


def build(only: Iterable[str] = ()) -> typer.Typer:
    """The application. Loading `only` the command that was typed keeps start-up quick."""
    wanted = set(only).intersection(name for group in GROUPS.values() for name in group)
    app = typer.Typer(
        callback=_root,
        invoke_without_command=True,
        help=_HELP,
        epilog=_EXAMPLES,
        add_completion=not wanted,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for heading, commands in GROUPS.items():
        for name, place in commands.items():
            if name in wanted or not wanted:
                module, attribute = place.split(".")
                command = getattr(importlib.import_module(f"compound.cli.{module}"), attribute)
                if isinstance(command, typer.Typer):
                    app.add_typer(command, name=name, rich_help_panel=heading)
                elif flags.declared(command):
                    app.command(name, rich_help_panel=heading)(options.for_typer(command))
                else:
                    app.command(name, rich_help_panel=heading)(command)
    return app


def dispatch(arguments: list[str]) -> int:
    command = typer.main.get_command(build(arguments[:1]))
    try:
        return int(command.main(arguments, "compound", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        raise CompoundError("INVALID_INPUT", f"{message}. See --help.".replace("?.", "?")) from None
    except typer.Abort:
        return 130
