"""`compound setup`, and what DSH's plugin asks besides `compound hook`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from compound.base.errors import CompoundError
from compound.base.text import counted, one_line
from compound.cli import options, output
from compound.hosts import dsh_command
from compound.hosts.table import HOSTS
from compound.project.workspace import Workspace
from compound.results import Learned, SetupResult

if TYPE_CHECKING:
    HostName = str
else:
    HostName = Literal[tuple(HOSTS)]

# Private to the plugin, which is installed from this same package.
dsh_plugin = typer.Typer(hidden=True)


def setup(
    host: Annotated[
        HostName | None,
        typer.Argument(help=f"One of {', '.join(h.title for h in HOSTS.values())}."),
    ] = None,
    every_host: Annotated[
        bool, typer.Option("--all", help="Every agent that is installed here.")
    ] = False,
    user: Annotated[
        bool, typer.Option("--user", help="For all your projects, not just this one.")
    ] = False,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="One DSH profile; by default every one.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Undo the setup.")] = False,
    learn: Annotated[
        bool, typer.Option("--learn", help="Learn from this project's conversations, old and new.")
    ] = False,
    dry_run: options.DryRunOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Give an agent the skills, and recall that needs no asking."""
    from compound.hosts import setup as job

    if bool(host) == every_host:
        raise CompoundError("INVALID_INPUT", f"Give either --all or one of {', '.join(HOSTS)}.")
    if user and workspace is not None:
        raise CompoundError("INVALID_INPUT", "--user is for every project. Leave --workspace out.")
    if learn and remove:
        raise CompoundError("INVALID_INPUT", "Give --learn or --remove, not both.")
    project = None if user else Workspace.open(workspace)
    with output.progress() as progress:
        result = job.setup(
            project,
            host or job.ALL,
            profile=profile,
            remove=remove,
            dry_run=dry_run,
            learn_in=(project or Workspace.open(None)) if learn else None,
            progress=progress,
        )
    output.emit(result, output_format, _draw)


def _draw(console: "output.Console", result: SetupResult) -> None:
    for change in result["changes"]:
        action = change["action"]
        verb = f"Would {action}" if result["dryRun"] else f"{action.capitalize()}d"
        console.print(verb, style="red" if action == "delete" else "green", end=" ")
        console.print(change["path"], soft_wrap=True)
    if not result["changes"]:
        console.print("Nothing to change.")
    if not result["dryRun"]:
        for step in result["nextSteps"]:
            console.print(step, style="bold")
    if "learned" in result:
        _draw_learned(console, result["learned"])


def _draw_learned(console: "output.Console", learned: Learned) -> None:
    read = f"\nRead {counted(learned['logs'], 'log')}."
    if not learned["errors"]:
        console.print(f"{read} No error has come up in two conversations yet.")
        return
    console.print(f"{read} The errors that cost most:\n")
    for one in learned["errors"]:
        console.print(f"{one['conversations']:>4} conversations  ", style="bold", end="")
        console.print(one_line(one["error"], max(console.width - 20, 20)), soft_wrap=True)
        if one["offered"]:
            worked = one_line(f"worked: {one['working']}", max(console.width - 20, 20))
            console.print(f"{'':20}{worked}", style="green", soft_wrap=True)
    waiting = counted(learned["candidates"], "candidate")
    console.print(f"\nThe inbox has {waiting}. Run `compound inbox`, or ask your agent to.")


@dsh_plugin.command("settings")
def plugin_settings() -> None:
    print(json.dumps(dsh_command.plugin_settings()))


@dsh_plugin.command("command")
def plugin_command() -> None:
    request = json.load(sys.stdin.buffer)
    reply = dsh_command.answer(request["cwd"], request["input"], request.get("off", False))
    print(json.dumps(output.terminal_safe(reply)))
