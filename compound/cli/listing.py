"""`compound list`, which loads neither Typer nor, for JSON, Rich."""

from typing import Any

from compound import flags
from compound.cli import output
from compound.commands import listing
from compound.read import brief as briefs
from compound.results import ListResult


@flags.extends(listing.list_records)
def list_records(
    brief: output.Brief = False, output_format: output.Format = None, **given: Any
) -> None:
    project = given["workspace"] = flags.opened(given.get("workspace"))
    result = output.call(listing.list_records, given)

    def draw(console: "output.Console", shown: ListResult) -> None:
        if "titles" in shown:
            console.print("\n".join(shown["titles"]) or "No lesson is in force.", soft_wrap=True)
            return
        from compound.cli import hits

        hits.draw_list(console, shown, str(project.root / project.records))

    output.emit(result, output_format, draw, brief and briefs.list_records(result, project.folder))
