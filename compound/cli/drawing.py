"""Pieces of terminal output that several commands share."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from compound.jobs.view import Json

_COLOURS = {"fresh": "green", "intact": "green", "stale": "red", "drifted": "yellow"}


def freshness(word: str) -> Text:
    return Text(word, _COLOURS.get(word, "dim"))


def markdown(text: str) -> Markdown:
    drawn = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    # Rich would drop `<Tag>` as HTML.
    drawn.parsed = MarkdownIt(options_update={"html": False}).enable("table").parse(text)
    return drawn


def verification(record: Json) -> str:
    """Who vouches for the lesson, in a few words."""
    run = record["observed"]
    if not run:
        return str(record["evidence"]["source"])
    changed = [what for what in ("code", "record") if run[f"{what}Changed"]]
    since = f"; {' and '.join(changed)} changed since" if changed else ""
    return f"seen to {'pass' if run['outcome'] == 'passed' else 'fail'} on {run['at'][:10]}{since}"


def cited_file(console: Console, entry: Json) -> None:
    """One cited file, with what its stale anchors were and are now."""
    moved = f" → {entry['movedTo']}" if "movedTo" in entry else ""
    line = Text(f"  {entry['path']}{moved}  ").append("moved" if moved else entry["status"], "dim")
    if "freshness" in entry:
        line.append(", ", "dim").append(freshness(entry["freshness"]))
    console.print(line)
    for anchor in entry.get("staleAnchors", ()):
        is_back = anchor["was"] is None
        console.print(f"    line {anchor['lines']}" + ", deleted by the fix" * is_back, style="dim")
        for label, colour in (("was", "green"), ("now", "red")):
            for code in filter(None, (anchor[label] or "").split("\n")):
                console.print(Text(f"    {label}  ", "dim").append(code, f"not dim {colour}"))
    for code in (entry.get("diff") or "").splitlines():
        console.print(f"    {code}", style={"+": "green", "-": "red"}.get(code[:1], "dim"))
