"""Pieces of terminal output that several commands share."""

from rich.console import Console
from rich.text import Text

from compound.base.text import one_line
from compound.results import ChangedIn, CitedFile, Described, GoneName, StaleAnchor

_COLOURS = {"fresh": "green", "intact": "green", "stale": "red"}


def freshness(word: str) -> Text:
    if word in ("drifted", "unpinned"):  # They fit most lessons, and tell a reader nothing.
        return Text()
    return Text(word, _COLOURS.get(word, "dim"))


def verification(record: Described) -> str:
    """Who vouches for the lesson, in a few words."""
    run = record["observed"]
    if not run:
        return str(record["evidence"]["source"])
    changes = {"code": run["codeChanged"], "record": run["recordChanged"]}
    changed = [what for what, has_changed in changes.items() if has_changed]
    since = f"; {' and '.join(changed)} changed since" if changed else ""
    return f"seen to {'pass' if run['outcome'] == 'passed' else 'fail'} on {run['at'][:10]}{since}"


def cited_file(console: Console, entry: CitedFile) -> None:
    """One cited file, with what its stale anchors were and are now."""
    moved = f" → {entry['movedTo']}" if "movedTo" in entry else ""
    line = Text(f"  {entry['path']}{moved}  ").append("moved" if moved else entry["status"], "dim")
    if "freshness" in entry and (verdict := freshness(entry["freshness"])):
        line.append(", ", "dim").append(verdict)
    console.print(line)
    if "cause" in entry:
        console.print(f"    {one_line(entry['cause'])}", style="dim")
    if "changedIn" in entry:
        console.print(f"    {_commit(entry['changedIn'])}", style="dim")
    for anchor in entry.get("staleAnchors", ()):
        then_and_now(console, anchor)
    for code in (entry.get("diff") or "").splitlines():
        console.print(f"    {code}", style={"+": "green", "-": "red"}.get(code[:1], "dim"))


def gone_name(console: Console, entry: GoneName) -> None:
    fate = f" → {entry['now']}" if "now" in entry else "  gone"
    line = Text(f"  {entry['name']}").append(fate, "red")
    console.print(
        line.append(f"  {_commit(entry['changedIn'])}" if "changedIn" in entry else "", "dim")
    )


def _commit(change: ChangedIn) -> str:
    return f"in {change['commit'][:8]} {change['date']}  {one_line(change['subject'], 60)}"


def then_and_now(console: Console, anchor: StaleAnchor) -> None:
    note = ", deleted by the fix" if anchor["was"] is None else ""
    console.print(f"    line {anchor['lines']}{note}", style="dim")
    for label, text, colour in (("was", anchor["was"], "green"), ("now", anchor["now"], "red")):
        for code in filter(None, (text or "").split("\n")):
            console.print(Text(f"    {label}  ", "dim").append(code, f"not dim {colour}"))
