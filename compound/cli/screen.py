"""The terminal, and the pieces of drawing that several commands share."""

from collections.abc import Iterable
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from compound.base.text import one_line
from compound.results import ChangedIn, CitedFile, Described, GoneName, StaleAnchor

_COLOURS = {"fresh": "green", "intact": "green", "stale": "red"}


class Screen(Console):
    """A string is never read as markup. `given` holds the flags of the command that is drawn."""

    def __init__(self, given: dict[str, Any] | None = None, **options: Any) -> None:
        super().__init__(markup=False, emoji=False, highlight=False, **options)
        self.given = given or {}

    def whole(self, *parts: str | Text | tuple[str, str], style: str = "") -> None:
        """Only the terminal wraps it, so that a path or a command can be copied whole."""
        self.print(Text.assemble(*parts), style=style, soft_wrap=True)

    def cut(self, *parts: str | Text | tuple[str, str], style: str = "") -> None:
        self.print(Text.assemble(*parts), style=style, no_wrap=True, overflow="ellipsis")

    def table(self, rows: Iterable[Iterable[str | Text]], *headings: str) -> None:
        columns = (Column(heading, overflow="fold") for heading in headings)
        table = Table(*columns, show_header=any(headings), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        self.print(table)


class Bars:
    """Progress on standard error. Nothing is drawn for work that is done at its first report."""

    def __init__(self) -> None:
        columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        self._display = Progress(*columns, console=Screen(stderr=True), transient=True)
        self._bars: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._display.live.stop()

    def advance(self, activity: str, done: int, total: int | None) -> None:
        if activity not in self._bars and done != total:
            self._bars[activity] = self._display.add_task(activity, total=total)
            self._display.start()
        if activity in self._bars:
            self._display.update(self._bars[activity], completed=done, total=total)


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


def cited_file(screen: Screen, entry: CitedFile) -> None:
    """One cited file, with what its stale anchors were and are now."""
    moved = f" → {entry['movedTo']}" if "movedTo" in entry else ""
    line = Text(f"  {entry['path']}{moved}  ").append("moved" if moved else entry["status"], "dim")
    if "freshness" in entry and (verdict := freshness(entry["freshness"])):
        line.append(", ", "dim").append(verdict)
    screen.print(line)
    if "cause" in entry:
        screen.print(f"    {one_line(entry['cause'])}", style="dim")
    if "changedIn" in entry:
        screen.print(f"    {_commit(entry['changedIn'])}", style="dim")
    for anchor in entry.get("staleAnchors", ()):
        then_and_now(screen, anchor)
    for code in (entry.get("diff") or "").splitlines():
        screen.print(f"    {code}", style={"+": "green", "-": "red"}.get(code[:1], "dim"))


def gone_name(screen: Screen, entry: GoneName) -> None:
    fate = f" → {entry['now']}" if "now" in entry else "  gone"
    commit = f"  {_commit(entry['changedIn'])}" if "changedIn" in entry else ""
    screen.whole(f"  {entry['name']}", (fate, "red"), (commit, "dim"))


def _commit(change: ChangedIn) -> str:
    return f"in {change['commit'][:8]} {change['date']}  {one_line(change['subject'], 60)}"


def then_and_now(screen: Screen, anchor: StaleAnchor) -> None:
    note = ", deleted by the fix" if anchor["was"] is None else ""
    screen.print(f"    line {anchor['lines']}{note}", style="dim")
    for label, text, colour in (("was", anchor["was"], "green"), ("now", anchor["now"], "red")):
        for code in filter(None, (text or "").split("\n")):
            screen.print(Text(f"    {label}  ", "dim").append(code, f"not dim {colour}"))
