"""`compound migrate`."""

from typing import TYPE_CHECKING

from compound import migrate as migration
from compound.cli import options, output
from compound.view import Json
from compound.workspace import Workspace

if TYPE_CHECKING:
    from rich.console import Console


def migrate(
    dry_run: options.DryRunOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Convert dsh-compound's schema 1 records to schema 2."""
    result = migration.migrate(Workspace.open(workspace), dry_run=dry_run)
    output.emit(result, output_format, _draw_migrated)


def _draw_migrated(console: "Console", result: Json) -> None:
    for record in result["migrated"]:
        console.print(f"{'Would convert' if result['dryRun'] else 'Converted'} {record['id']}")
    if not result["migrated"]:
        console.print("No schema 1 records.")
