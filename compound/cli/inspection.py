"""`compound inspect`."""

from compound.base.light import TYPE_CHECKING, Annotated
from compound.cli import flags, output
from compound.cli.flags import Flag
from compound.project.workspace import Workspace
from compound.read import brief as briefs
from compound.read import recall

if TYPE_CHECKING:
    from compound.results import InspectResult


def inspect(
    name: Annotated[
        str | None, Flag("", "ID", "An id, a file name or a path.", completes_ids=True)
    ] = None,
    record_id: Annotated[
        str | None, Flag("--id", "ID", "The same as ID.", completes_ids=True)
    ] = None,
    history: Annotated[
        bool, Flag("--history", None, "Add its revisions from git, and its source.")
    ] = False,
    project: Annotated[
        str | None, Flag("--project", "NAME", "Look in this registered project.")
    ] = None,
    brief: flags.BriefOption = False,
    workspace: flags.WorkspaceOption = None,
    output_format: flags.FormatOption = None,
) -> None:
    """Show one record in full, and whether its code has changed."""
    wanted = flags.one_id(name, record_id)
    own = Workspace.open(workspace)
    if project or history or not (result := recall.inspected(own, wanted)):
        from compound.commands import inspection, projects

        source = projects.named(own, project) if project else projects.holding(own, wanted)
        result = inspection.inspect(source, wanted, history=history)
    output.emit(result, output_format, _draw, brief and briefs.inspect(result, own.folder))


def _draw(console: "output.Console", record: "InspectResult") -> None:
    from rich.text import Text

    from compound.cli import drawing

    about = record["metadata"]
    console.print(record["title"], style="bold")
    facts = [Text(record["id"], "cyan"), drawing.freshness(record["freshness"])]
    facts += [Text(f"#{tag}", "dim") for tag in record["tags"]]
    console.print(Text("  ").join(facts))
    rows: list[tuple[str, str | None]] = [
        ("Symptom", symptom) for symptom in about.get("symptoms", ())
    ]
    rows += [("Status", record["status"]), ("Retired", about.get("retired"))]
    rows += [("Because", about.get("retiredReason")), ("Superseded by", about.get("supersededBy"))]
    _draw_rows(console, rows)
    body = record["body"].removeprefix(f"# {record['title']}\n")
    console.print()
    console.print(drawing.markdown(body), width=min(console.width, 100))
    console.print()
    if record["evidenceFiles"]:
        console.print("Cited files", style="bold")
    for entry in record["evidenceFiles"]:
        drawing.cited_file(console, entry)
    if "goneNames" in record:
        console.print("Names that the code no longer has", style="bold")
    for name in record.get("goneNames", ()):
        drawing.gone_name(console, name)
    if "history" in record:
        console.print("History" if record["history"] else "Not committed yet", style="bold")
    for revision in record.get("history", ()):
        when = f"{revision['commit'][:8]} {revision['date'][:10]}"
        console.print(f"  {when}  {revision['subject']} ({revision['author']})")
    source = record.get("source")
    rows = [
        ("Source", ", ".join(map(str, source.values())) if isinstance(source, dict) else source),
        ("Verification", drawing.verification(record)),
        ("File", f"{record['path']}:{record['line']}" if record["line"] > 1 else record["path"]),
        ("Digest", record["digest"]),
    ]
    _draw_rows(console, rows)


def _draw_rows(console: "output.Console", rows: list[tuple[str, str | None]]) -> None:
    for label, value in rows:
        if value:
            console.print(f"{label}:", style="dim", end=" ")
            console.print(str(value), soft_wrap=True)
