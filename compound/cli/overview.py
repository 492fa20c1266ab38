"""`compound`, with no arguments."""

from rich.table import Table

from compound.base.masking import mask
from compound.cli import output
from compound.hosts import overview
from compound.project.workspace import Workspace


def show() -> None:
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
