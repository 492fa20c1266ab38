"""`compound report`, for a terminal and for a scheduled job."""

from collections import defaultdict
from itertools import accumulate
from typing import Annotated, Any

from rich.console import Console
from rich.text import Text

from compound import flags
from compound import report as job
from compound.base.text import code_span, counted, one_line
from compound.cli import output
from compound.flags import Flag
from compound.read import brief as briefs
from compound.report import todo
from compound.results import ReportResult, TodoItem, TodoReason

_ITEM_LINES = 12  # With the rest, that fits 24 lines.
_INDENT = 16  # The most that stands before a command.
_MARKDOWN_ITEMS, _MOST_GIVEN = 20, 5
_COLOURS = {"stale": "red", "did-not-help": "red", "no-lesson": "yellow", "broken": "yellow"}


@flags.extends(job.report)
def report(
    brief: output.Brief = False,
    output_format: Annotated[
        str | None, Flag("--format text|json|markdown", output.FORMAT_HELP)
    ] = None,
    **given: Any,
) -> None:
    project = given["workspace"] = flags.opened(given.get("workspace"))
    is_cut = "reason" in given or "limit" in given
    is_posted = output_format == "markdown"
    if brief:
        given.setdefault("limit", briefs.USUAL_TODO)
    with output.working(output.COMPARING):
        result = job.report(for_others=is_posted, **given)
    if is_posted:
        print(_markdown(output.terminal_safe(result), is_cut))
        return

    def draw(console: Console, shown: ReportResult) -> None:
        _draw(console, shown, shown["todo"] if is_cut else _screenful(shown["todo"], console.width))

    output.emit(result, output_format, draw, brief and briefs.report(result, project.root))


def _by_reason(items: list[TodoItem]) -> dict[TodoReason, list[TodoItem]]:
    groups = defaultdict(list)
    for item in items:
        groups[item["reason"]].append(item)
    return groups


def _screenful(items: list[TodoItem], width: int) -> list[TodoItem]:
    """The most urgent. Records without cues are one job, so their count says enough."""
    urgent = [item for item in items if item["reason"] != "no-cues"]
    lines = accumulate(2 + (_INDENT + len(item["command"])) // width for item in urgent)
    return [item for item, used in zip(urgent, lines, strict=True) if used <= _ITEM_LINES]


def _why(item: TodoItem) -> str:
    return item["message"].rpartition(" Run `")[0]


def _about(item: TodoItem) -> str:
    """The line is cut at the terminal's edge, so an error's count stands before its text."""
    if item["reason"] == "broken":  # Its command does not name it, and a backtick may be the fault.
        return f"{item['id']}: {_why(item)}"
    about = _why(item)
    if item["reason"] == "no-lesson":
        about = f"{about.partition(',')[0]}: {item['title']}"
    return about.replace("`", "")


def _totals(result: ReportResult) -> str:
    telling = (one for one in result["freshness"].items() if one[0] not in ("drifted", "unpinned"))
    states = ", ".join(f"{count} {word}" for word, count in telling)
    return f"{counted(result['lessons'], 'lesson')} in force{states and ': '}{states}."


def _counts(result: ReportResult) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in result["counts"].items())


def _draw(console: Console, result: ReportResult, items: list[TodoItem]) -> None:
    def line(text: Text | str, style: str = "") -> None:
        console.print(text, style=style, no_wrap=True, overflow="ellipsis")

    console.print(_totals(result), end="\n\n")
    console.print(
        f"To do: {_counts(result)}" if result["counts"] else "Nothing to do.", style="bold"
    )
    width = max((len(item["reason"]) for item in items), default=0)
    for item in items:
        label = Text(f"  {item['reason']:{width}}  ", _COLOURS.get(item["reason"], "dim"))
        line(Text.assemble(label, one_line(_about(item))))
        console.print(f"{'':{width + 4}}{item['command']}", style="cyan", soft_wrap=True)
    if sum(result["counts"].values()) > len(items):
        line("  `compound report --reason REASON` lists all of a kind.", "dim")
    if "no-cues" in result["counts"]:
        line(f"  {todo.REFRESH}", "dim")
    console.print()
    console.print(job.use_sentence(result), style="bold")
    if most := result["use"]["lessons"][:3]:
        line(one_line("Most given: " + ", ".join(f"{one['id']} ({one['given']})" for one in most)))
    for lesson, counts in _busiest_guards(result)[:3]:
        line(f"{lesson}: {counts}")
    console.print(result["use"]["note"], style="dim")
    if "page" in result:
        console.print(f"The page is {result['page']}", soft_wrap=True)


def _busiest_guards(result: ReportResult) -> list[tuple[str, str]]:
    rows = []
    for use in sorted(result["use"]["guards"], key=lambda use: -use["fired"]):
        counts = f"fired at {counted(use['fired'], 'place')}, {use['allowed']} allowed"
        rows.append((one_line(use["id"]), f"guard {use['guard']} {counts}"))
    return rows


def _markdown(result: ReportResult, is_cut: bool) -> str:
    """Only in a code span does GitHub leave a record's links, @names and #numbers alone."""
    parts = ["### compound report", _totals(result)]
    for reason, items in _by_reason(result["todo"]).items():
        shown, total = items if is_cut else items[:_MARKDOWN_ITEMS], result["counts"][reason]
        parts.append(f"#### {todo.HEADINGS[reason]} ({total})")
        parts.append("\n".join(map(_row, shown)))
        if total > len(shown):
            parts.append(f"…and {total - len(shown)} more: `compound report --reason {reason}`.")
    parts.append(todo.REFRESH if result["counts"] else "Nothing to do.")
    parts += ["#### Use", f"{job.use_sentence(result)} {result['use']['note']}"]
    rows = [
        f"- {code_span(one_line(one['id']))}: given {one['given']}, helped {one['helped']}"
        for one in result["use"]["lessons"][:_MOST_GIVEN]
    ]
    rows += [f"- {code_span(name)}: {use}" for name, use in _busiest_guards(result)[:_MOST_GIVEN]]
    notes = [f"- Note: {code_span(one_line(warning))}" for warning in result["warnings"]]
    return "\n\n".join(filter(None, [*parts, "\n".join(rows), "\n".join(notes)]))


def _row(item: TodoItem) -> str:
    title = code_span(one_line(item["title"], 120))
    if item["reason"] == "broken":  # Its message may quote the record.
        return f"- [ ] {title}: {code_span(_why(item))} Run `{item['command']}`."
    return f"- [ ] {title}: {one_line(item['message'])}"
