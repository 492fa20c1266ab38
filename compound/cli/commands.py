"""The list of commands, as a Typer application."""

import importlib
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any

import typer

from compound.base.errors import CompoundError
from compound.cli import options
from compound.cli.app import show_version

# Under each heading of --help: the command, and its function in this package.
GROUPS = {
    "Keep and find": {
        "capture": "writing.capture",
        "update": "writing.update",
        "recall": "recall.recall",
        "inspect": "recall.inspect",
        "list": "listing.list_records",
    },
    "Keep true": {
        "report": "report.report",
        "check": "check.check",
        "pin": "upkeep.pin",
        "retire": "upkeep.retire",
        "migrate": "upkeep.migrate",
        "verify": "upkeep.verify",
        "promote": "upkeep.promote",
    },
    "Agents": {
        "setup": "agents.setup",
        "doctor": "agents.doctor",
        "projects": "agents.projects",
        "projects add": "agents.add_project",
        "projects list": "agents.list_projects",
        "projects remove": "agents.remove_project",
        "dsh-plugin": "serving.dsh_plugin",
        "dsh-plugin settings": "serving.plugin_settings",
        "dsh-plugin command": "serving.plugin_command",
        "hook": "agents.hook",
        "log": "agents.log",
        "mcp": "serving.mcp",
    },
    "Learn and move": {
        "extract": "inbox.extract",
        "inbox": "inbox.inbox",
        "inbox list": "inbox.list_candidates",
        "inbox show": "inbox.show",
        "inbox approve": "inbox.approve",
        "inbox reject": "inbox.reject",
        "import": "inbox.import_file",
        "export": "inbox.export",
        "sync": "packs.sync",
    },
}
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
        from compound.cli import agents

        agents.show_overview()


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
    parents = {"": app}
    for heading, commands in GROUPS.items():
        for words, place in commands.items():
            if wanted and words.split()[0] not in wanted:
                continue
            module, attribute = place.split(".")
            front = getattr(importlib.import_module(f"compound.cli.{module}"), attribute)
            command = options.for_typer(front)
            parent, _, name = words.rpartition(" ")
            if any(other.startswith(f"{words} ") for other in commands):
                runs_alone = "context" in front.__annotations__
                parents[name] = typer.Typer(callback=command, invoke_without_command=runs_alone)
                is_private = name == "dsh-plugin"
                app.add_typer(parents[name], name=name, rich_help_panel=heading, hidden=is_private)
            else:
                parents[parent].command(name, rich_help_panel=None if parent else heading)(command)
    return app


@cache
def _application(*typed: str) -> Any:
    return typer.main.get_command(build(typed))


def dispatch(arguments: list[str]) -> int:
    command = _application(*arguments[:1])
    try:
        return int(command.main(arguments, "compound", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        raise CompoundError("INVALID_INPUT", f"{message}. See --help.".replace("?.", "?")) from None
    except typer.Abort:
        return 130
