"""The commands that connect agents: `setup`, `doctor`, `projects`, `hook` and `log`."""

from datetime import datetime
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from compound import flags
from compound.base.masking import mask
from compound.base.text import counted, one_line
from compound.cli import options, output
from compound.commands import projects as registry
from compound.hook import report
from compound.hosts import doctor as doctoring
from compound.hosts import hook as hooking
from compound.hosts import overview
from compound.hosts import setup as setting_up
from compound.project.workspace import Workspace
from compound.results import DoctorResult, Learned, LogResult, ProjectsResult, SetupResult

_STYLES = {"ok": "green", "off": "dim", "warning": "yellow", "problem": "bold red"}

_MOST_GIVEN = 5


def show_overview() -> None:
    workspace = Workspace.open(None)
    seen = overview.look(workspace)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, fact in overview.facts(workspace, seen).items():
        table.add_row(name, output.terminal_safe(mask(fact)))
    step = overview.next_step(workspace, seen)
    console = output.console()
    console.print(table)
    console.print(f"\nNext: {step.command}", style="bold cyan")
    console.print(step.why)
    console.print("\n`compound --help` lists every command.", style="dim")


def _draw_setup(console: Console, result: SetupResult) -> None:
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


def _draw_learned(console: Console, learned: Learned) -> None:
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


def _draw_checks(console: Console, result: DoctorResult) -> None:
    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    for check in result["checks"]:
        words = Text(check["detail"])
        if check["mend"]:
            words.append(f"\n{check['mend']}", "dim" if check["status"] == "off" else "bold")
        table.add_row(Text(check["status"], _STYLES[check["status"]]), check["name"], words)
    console.print(table)
    console.print("\nNothing is broken." if result["ok"] else "\nMend each problem above.")


def projects() -> None:
    """Register other projects, for `recall --all-projects`."""


def _draw_projects(console: Console, result: ProjectsResult) -> None:
    for project in result["projects"]:
        console.print(project["name"], style="cyan", end="  ")
        console.print(project["path"], soft_wrap=True)
    if not result["projects"]:
        console.print("No projects are registered. Add one with `compound projects add DIR`.")


def hook(workspace: flags.Folder = None) -> None:
    """Answer one event from an agent's host with the lessons that apply.

    It reads the event as JSON on standard input, prints `hookSpecificOutput` or nothing, and
    always exits 0. `compound setup` installs it, and `compound log` explains what it did.
    """
    hooking.run([] if workspace is None else ["--workspace", str(workspace)])


def _draw_log(console: Console, result: LogResult) -> None:
    counts = result["counts"]
    if not counts["events"]:
        console.print(f"No such decisions in {result['workspace']}.", soft_wrap=True)
        console.print("The hook logs only where there are records; `compound doctor` checks it.")
        return
    warned: set[str] = set()  # A faulty setting is the same warning on every decision.
    for decision in result["decisions"]:
        _draw_decision(console, decision)
        for warning in (warning for warning in decision["warnings"] if warning not in warned):
            console.print(f"    {warning}", style="yellow", soft_wrap=True)
            warned.add(warning)
    table = Table("Events", "Reason", "Meaning", box=None, pad_edge=False)
    for reason, count in counts["reasons"].items():
        table.add_row(str(count), reason, report.REASONS.get(reason, ""))
    console.print()
    console.print(table)
    uses = {"Given most": counts["cards"], "Helped": counts["helped"]}
    for label, by_id in (uses | {"Did not help": counts["didNotHelp"]}).items():
        if most := list(by_id.items())[:_MOST_GIVEN]:
            console.print(f"\n{label}: " + ", ".join(f"{name} ({count})" for name, count in most))


def _draw_decision(console: Console, decision: dict[str, Any]) -> None:
    when = datetime.fromisoformat(decision["at"]).astimezone().strftime("%m-%d %H:%M:%S")
    line = Text.assemble(
        (f"{when}  ", "dim"),
        (f"{decision['reason']:<16} ", "green" if decision["reason"] == "injected" else "bold"),
        (f"{decision['trigger']}  " if decision["trigger"] != "none" else "", "dim"),
        " ".join(decision["text"].split()),
    )
    console.print(line, no_wrap=True, overflow="ellipsis")
    for record in decision["records"]:
        shown = f"    {record['reason']:<16}{record['score']:>5.2f}  {record['id']}"
        style = "dim" if record["reason"] == "weak" else ""
        console.print(shown, style=style, no_wrap=True, overflow="ellipsis")


setup = options.drawn(setting_up.setup, _draw_setup)
doctor = options.drawn(doctoring.doctor, _draw_checks)
add_project = options.drawn(registry.add, _draw_projects)
list_projects = options.drawn(registry.list_projects, _draw_projects)
remove_project = options.drawn(registry.remove, _draw_projects)
log = options.drawn(report.report, _draw_log)
