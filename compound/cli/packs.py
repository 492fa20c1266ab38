"""`sync` on a terminal."""

from typing import Any

import typer
from rich.console import Console

from compound import flags
from compound.base.text import counted
from compound.cli import output
from compound.commands import sync as job
from compound.results import SyncResult

_STATUS = {
    "fetched": "fetched",
    "unchanged": "unchanged",
    "folder": "read in place",
    "kept": "not reached, so the last copy serves",
    "failed": "not fetched",
}
_NAMED = 10


@flags.extends(job.sync)
def sync(output_format: output.Format = None, **given: Any) -> None:
    """Fetch the packs that the project declares, and say which pins are behind.

    Exits 1 if a source could not be reached, or a pack cannot be read.
    """
    result = output.call(job.sync, given)
    output.emit(result, output_format, _draw)
    raise typer.Exit(0 if result["passed"] else 1)


def _draw(console: Console, result: SyncResult) -> None:
    for row in result["sources"]:
        place = f"{row['source']} at {row['ref']}" if "ref" in row else row["source"]
        commit = f" ({row['commit'][:7]})" if "commit" in row else ""
        console.print(f"{place}: {_STATUS[row['status']]}{commit}", soft_wrap=True)
        if "behind" in row:
            console.print(f"  The pin is behind {row['behind']}.", style="yellow")
        if "error" in row:
            console.print(f"  {row['error']}", style="red")
    for pack in result["packs"]:
        console.print(f"{pack['name']}: {counted(pack['lessons'], 'lesson')}", style="bold")
        for verb in ("added", "changed", "removed"):
            if ids := pack[verb]:
                more = f" and {len(ids) - _NAMED} more" if len(ids) > _NAMED else ""
                console.print(f"  {verb}: {', '.join(ids[:_NAMED])}{more}")
    for error in result["errors"]:
        console.print(error, style="red")
    if not (result["sources"] or result["errors"]):
        console.print("This project declares no packs. Add [[packs]] to .compound.toml.")
