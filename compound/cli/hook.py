"""`compound hook` and `compound log`."""

from typing import Annotated, Any

import typer

from compound.cli import options, output
from compound.hook import report
from compound.project.workspace import Workspace
from compound.results import LogResult

_MOST_GIVEN = 5


def hook(workspace: options.WorkspaceOption = None) -> None:
    """Answer one event from an agent's host with the lessons that apply.

    It reads the event as JSON on standard input, prints `hookSpecificOutput` or nothing, and
    always exits 0. `compound setup` installs it, and `compound log` explains what it did.
    """
    from compound.hosts.hook import run

    run([] if workspace is None else ["--workspace", workspace])


def log(
    limit: Annotated[int, typer.Option(min=0, help="How many of the last decisions to show.")] = 20,
    record_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Only decisions about this record.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="WORD", help="Only this reason, such as injected or weak.")
    ] = None,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Show why automatic recall spoke, or did not."""
    result = report.report(Workspace.open(workspace), limit, record_id, reason)
    output.emit(result, output_format, _draw)


def _draw(console: "output.Console", result: LogResult) -> None:
    from rich.table import Table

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


def _draw_decision(console: "output.Console", decision: dict[str, Any]) -> None:
    from datetime import datetime

    from rich.text import Text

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
