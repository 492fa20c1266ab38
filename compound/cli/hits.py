"""Hits, records and lists of them on a terminal."""

import re

from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.markdown import Markdown
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from compound import flags
from compound.base.quoting import quote
from compound.base.text import counted
from compound.cli import output
from compound.cli.screen import Screen, cited_file, freshness, gone_name, verification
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


def _project(screen: Screen) -> tuple[Workspace, str]:
    workspace = flags.opened(screen.given.get("workspace"))
    return workspace, output.terminal_safe(str(workspace.root / workspace.records))


def draw_hits(screen: Screen, result: RecallResult) -> None:
    if len(result["warnings"]) > _WARNINGS + 1:  # They would scroll the hits off the screen.
        result["warnings"][_WARNINGS:] = ["There are more warnings; `compound check` lists them."]
    if not result["results"]:
        _draw_nothing(screen, result["scanned"])
        return
    words = spellings(parse(result["query"]).weights)
    marked = "|".join(rf"\b{w}\w*" if w.isascii() else w for w in map(re.escape, words))
    margin, width = len(str(len(result["results"]))) + 2, min(screen.width, _WIDTH)
    for rank, hit in enumerate(result["results"], 1):
        heading = Table.grid(Column(width=margin, style="dim"), Column(overflow="fold"))
        heading.add_row(f"{rank}.", Text(hit["title"], "bold"))
        screen.print(heading, width=width)
        for line in _facts(hit, screen.width - margin):
            screen.whole(" " * margin, line)
        for line in _details(hit, marked):
            screen.print(Padding(line, (0, 0, 0, margin), expand=False), width=width)
        screen.print()
    if not any(hit["match"] == "strong" for hit in result["results"]):
        screen.print("No strong match: these may be about something else.", style="yellow")
    screen.print("Read one with: compound inspect ID", style="dim")


def _draw_nothing(screen: Screen, scanned: int) -> None:
    workspace, folder = _project(screen)
    if scanned:
        screen.whole(f"Nothing relevant found in {folder} ({counted(scanned, 'file')} searched).")
    else:
        advice = "`compound capture` saves one."
        screen.whole(f"Nothing relevant found: there are no records in {folder}. {advice}")
    if waiting := InboxStore(workspace).ids():
        count = counted(len(waiting), "candidate")
        screen.print(f"The inbox is not searched. `compound inbox` lists its {count}.")


def _facts(hit: Hit, width: int) -> list[Text]:
    name = Text(hit["id"], "cyan")
    facts = [
        Text(hit["match"], "bold green" if hit["match"] == "strong" else "dim"),
        freshness(hit["freshness"]),
    ]
    if hit["kind"] != "solution":
        facts.append(Text(hit["kind"], "magenta"))
    if (hit["status"] or "").lower().startswith("stale"):
        facts.append(Text("marked stale", "yellow"))
    if hit["line"] > 1:
        facts.append(Text(f"line {hit['line']}", "dim"))
    if hit["observed"]:
        facts.append(Text(verification(hit), "dim"))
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


def draw_list(screen: Screen, result: ListResult) -> None:
    if "titles" in result:
        screen.whole("\n".join(result["titles"]) or "No lesson is in force.")
        return
    if not (records := result["records"]):
        screen.whole(f"No records found in {_project(screen)[1]}.")
        return
    # Ids are never broken, so that they can be copied. Long ones get a line of their own.
    is_narrow = max(cell_len(record["id"]) for record in records) > screen.width / 2
    columns = Column("Id", no_wrap=True), Column("Freshness", no_wrap=True)
    table = Table(*columns, Column("Title", overflow="fold"), box=None, pad_edge=False)
    for record in records:
        title = Text(record["title"])
        if record["kind"] != "solution":
            title.append(f" ({record['kind']})", "dim")
        if not record["inForce"]:
            title.append(" (not in force)", "dim")
        name, state = Text(record["id"], "cyan"), freshness(record["freshness"])
        if is_narrow:
            screen.whole(name)
            line = Text.assemble(title, "  ", state)
            screen.print(Padding(line, (0, 0, 0, 2), expand=False))
        else:
            table.add_row(name, state, title)
    if table.row_count:
        screen.print(table)
    screen.print(counted(len(records), "lesson"), style="dim")


def draw_record(screen: Screen, record: InspectResult) -> None:
    about = record["metadata"]
    screen.print(record["title"], style="bold")
    facts = [Text(record["id"], "cyan"), freshness(record["freshness"])]
    facts += [Text(f"in {record['project']}")] if "project" in record else []
    facts += [Text(f"#{tag}", "dim") for tag in record["tags"]]
    screen.print(Text("  ").join(filter(None, facts)))
    for symptom in about.get("symptoms", ()):
        _draw_row(screen, "Symptom", symptom)
    _draw_row(screen, "Status", record["status"])
    _draw_row(screen, "Retired", about.get("retired"))
    _draw_row(screen, "Because", about.get("retiredReason"))
    _draw_row(screen, "Superseded by", about.get("supersededBy"))
    body = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    body.parsed = _PARSER.parse(record["body"].removeprefix(f"# {record['title']}\n"))
    screen.print()
    screen.print(body, width=min(screen.width, _WIDTH))
    screen.print()
    if record["evidenceFiles"]:
        screen.print("Cited files", style="bold")
    for entry in record["evidenceFiles"]:
        cited_file(screen, entry)
    if "goneNames" in record:
        screen.print("Names that the code no longer has", style="bold")
    for name in record.get("goneNames", ()):
        gone_name(screen, name)
    if "history" in record:
        screen.print("History" if record["history"] else "Not committed yet", style="bold")
    for revision in record.get("history", ()):
        when = f"{revision['commit'][:8]} {revision['date'][:10]}"
        screen.print(f"  {when}  {revision['subject']} ({revision['author']})")
    if isinstance(source := record.get("source"), dict):
        source = ", ".join(map(str, source.values()))
    _draw_row(screen, "Source", source)
    _draw_row(screen, "Verification", verification(record))
    _draw_row(screen, "File", record["path"] + (f":{record['line']}" if record["line"] > 1 else ""))
    _draw_row(screen, "Digest", record["digest"])


def _draw_row(screen: Screen, label: str, value: object) -> None:
    if value:
        screen.whole((f"{label}:", "dim"), f" {value}")
