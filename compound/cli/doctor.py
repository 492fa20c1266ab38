"""`compound doctor`."""

from compound.cli import options, output
from compound.results import DoctorResult

_STYLES = {"ok": "green", "off": "dim", "warning": "yellow", "problem": "bold red"}


def doctor(
    workspace: options.WorkspaceOption = None, output_format: options.FormatOption = None
) -> None:
    """Check the installation, and say how to mend what is broken."""
    from compound.hosts import doctor as job

    output.emit(job.doctor(workspace), output_format, _draw)


def _draw(console: "output.Console", result: DoctorResult) -> None:
    from rich.table import Table
    from rich.text import Text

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
