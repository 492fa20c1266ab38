"""Hits, records and lists of them on a terminal."""

import re

from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from compound.base.quoting import quote
from compound.base.text import counted
from compound.cli import drawing, output
from compound.inbox.store import InboxStore
from compound.project.workspace import Workspace
from compound.read.query import parse
from compound.read.recall import spellings
from compound.results import Explanation, GoneName, Hit, InspectResult, ListResult, RecallResult

# With HTML on, `<Tag>` would be dropped.
_PARSER = MarkdownIt(options_update={"html": False}).enable("table")
_WIDTH = 100
_WARNINGS = 1
_FIX_BYTES = 360
_EXPLAINED_TERMS = 8


def draw(console: Console, result: RecallResult, workspace: Workspace) -> None:
    folder = str(workspace.root / workspace.records)
    if len(result["warnings"]) > _WARNINGS + 1:  # They would scroll the hits off the screen.
        result["warnings"][_WARNINGS:] = ["There are more warnings; `compound check` lists them."]
    if not result["results"]:
        console.print(_nothing("Nothing relevant found", result["scanned"], folder), soft_wrap=True)
        if waiting := InboxStore(workspace).ids():
            count = counted(len(waiting), "candidate")
            console.print(f"The inbox is not searched. `compound inbox` lists its {count}.")
        return
    words = spellings(parse(result["query"]).weights)
    marked = "|".join(rf"\b{w}\w*" if w.isascii() else w for w in map(re.escape, words))
    margin = len(str(len(result["results"]))) + 2
    for rank, hit in enumerate(result["results"], 1):
        heading = Table.grid()
        heading.add_column(width=margin, style="dim")
        heading.add_column(style="bold", overflow="fold")
        heading.add_row(f"{rank}.", Text(hit["title"]))
        width = min(console.width, _WIDTH)
        console.print(heading, width=width)
        # Never wrapped, so that the id can be copied.
        for line in _facts(hit, console.width - margin):
            console.print(Text(" " * margin) + line, soft_wrap=True)
        for line in _details(hit, marked):
            console.print(Padding(line, (0, 0, 0, margin), expand=False), width=width)
        console.print()
    if not any(hit["match"] == "strong" for hit in result["results"]):
        console.print("No strong match: these may be about something else.", style="yellow")
    console.print("Read one with: compound inspect ID", style="dim")


def _facts(hit: Hit, width: int) -> list[Text]:
    name = Text(hit["id"], "cyan")
    facts = [
        Text(hit["match"], "bold green" if hit["match"] == "strong" else "dim"),
        drawing.freshness(hit["freshness"]),
    ]
    if hit["kind"] != "solution":
        facts.append(Text(hit["kind"], "magenta"))
    if (hit["status"] or "").lower().startswith("stale"):
        facts.append(Text("marked stale", "yellow"))
    if hit["line"] > 1:
        facts.append(Text(f"line {hit['line']}", "dim"))
    if hit["observed"]:
        facts.append(Text(drawing.verification(hit), "dim"))
    if "project" in hit:
        facts.append(Text(f"in {hit['project']}", "blue"))
    line = Text("  ").join(filter(None, [name, *facts]))
    return [line] if line.cell_len <= width else [name, Text("  ").join(filter(None, facts))]


def _fate(gone: GoneName) -> str:
    return f"{gone['name']} is now {gone['now']}" if "now" in gone else gone["name"]


def _details(hit: Hit, marked: str) -> list[Text]:
    shown = Text(hit["passage"] or "")
    if marked:
        shown.highlight_regex(f"(?i){marked}", "bold yellow")
    fix = quote(hit["fix"] or "", _FIX_BYTES)
    changed = [
        f"{f['path']} ({f['status']})" for f in hit["evidenceFiles"] if f["status"] != "unchanged"
    ]
    rows = {
        "Fix": "" if fix[:40] in shown.plain else fix,
        "Changed": ", ".join(changed) if hit["freshness"] == "stale" else "",
        "Gone": ", ".join(map(_fate, hit.get("goneNames", ()))),
        "Supersedes": hit.get("supersedes", ""),
        "Why": _reasons(hit["explain"]) if "explain" in hit else "",
    }
    labelled = [
        Text.assemble((f"{label}:", "dim"), "\n" if "\n" in text else " ", text)
        for label, text in rows.items()
        if text
    ]
    return [shown, *labelled] if shown else labelled


def _reasons(explain: Explanation) -> str:
    terms = list(explain["terms"].items())[:_EXPLAINED_TERMS]
    reasons = [", ".join(f"{term} {worth:.2f}" for term, worth in terms)]
    if explain["quoted"]:
        reasons.append("quotes the title, a symptom or an alias")
    if explain["similarity"] is not None:
        reasons.append(f"meaning {explain['similarity']:.2f}")
    if explain["bar"] is not None:
        reasons.append(f"margin {explain['margin']:.2f}, strong from {explain['bar']:.2f}")
    return "; ".join(filter(None, reasons)) or "cites the file"


def draw_list(console: Console, result: ListResult, folder: str) -> None:
    records = result["records"]
    if not records:
        console.print(f"No records found in {output.terminal_safe(folder)}.", soft_wrap=True)
        return
    # Ids are never broken, so that they can be copied. Long ones get a line of their own.
    is_narrow = max(cell_len(record["id"]) for record in records) > console.width / 2
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("Id", style="cyan", no_wrap=True)
    table.add_column("Freshness", no_wrap=True)
    table.add_column("Title", overflow="fold")
    for record in records:
        title = Text(record["title"])
        if record["kind"] != "solution":
            title.append(f" ({record['kind']})", "dim")
        if not record["inForce"]:
            title.append(" (not in force)", "dim")
        name, freshness = Text(record["id"], "cyan"), drawing.freshness(record["freshness"])
        if is_narrow:
            console.print(name, soft_wrap=True)
            line = Text.assemble(title, "  ", freshness)
            console.print(Padding(line, (0, 0, 0, 2), expand=False))
        else:
            table.add_row(name, freshness, title)
    if table.row_count:
        console.print(table)
    console.print(counted(len(records), "lesson"), style="dim")


def _nothing(opening: str, scanned: int, folder: str) -> str:
    folder = output.terminal_safe(folder)
    if not scanned:
        return f"{opening}: there are no records in {folder}. `compound capture` saves one."
    return f"{opening} in {folder} ({counted(scanned, 'file')} searched)."


def draw_record(console: Console, record: InspectResult) -> None:
    about = record["metadata"]
    console.print(record["title"], style="bold")
    facts = [Text(record["id"], "cyan"), drawing.freshness(record["freshness"])]
    facts += [Text(f"in {record['project']}")] if "project" in record else []
    facts += [Text(f"#{tag}", "dim") for tag in record["tags"]]
    console.print(Text("  ").join(filter(None, facts)))
    rows: list[tuple[str, str | None]] = [
        ("Symptom", symptom) for symptom in about.get("symptoms", ())
    ]
    rows += [("Status", record["status"]), ("Retired", about.get("retired"))]
    rows += [("Because", about.get("retiredReason")), ("Superseded by", about.get("supersededBy"))]
    _draw_rows(console, rows)
    body = record["body"].removeprefix(f"# {record['title']}\n")
    console.print()
    console.print(_markdown(body), width=min(console.width, 100))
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


def _markdown(text: str) -> Markdown:
    drawn = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    drawn.parsed = _PARSER.parse(text)
    return drawn


def _draw_rows(console: Console, rows: list[tuple[str, str | None]]) -> None:
    for label, value in rows:
        if value:
            console.print(f"{label}:", style="dim", end=" ")
            console.print(str(value), soft_wrap=True)
