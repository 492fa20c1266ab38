"""`compound report`, for a terminal and for a scheduled job."""

from itertools import accumulate
from typing import Annotated, Any

from compound import flags
from compound import report as job
from compound.base.text import code_span, counted, one_line
from compound.cli import output
from compound.cli.screen import Screen
from compound.flags import Flag
from compound.report import todo
from compound.results import ReportResult, TodoItem

_ITEM_LINES = 12  # With the rest, that fits 24 lines.
_INDENT = 16  # The most that stands before a command.
_MARKDOWN_ITEMS, _MOST_GIVEN = 20, 5
_COLOURS = {"stale": "red", "did-not-help": "red", "no-lesson": "yellow", "broken": "yellow"}


@flags.extends(job.report)
def report(
    output_format: Annotated[
        str | None, Flag("--format text|json|markdown", output.FORMAT_HELP)
    ] = None,
    **given: Any,
) -> ReportResult:
    return job.report(for_others=output_format == "markdown", **given)


def _is_cut(given: dict[str, Any]) -> bool:
    return "reason" in given or "limit" in given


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


def draw(screen: Screen, result: ReportResult) -> None:
    items = result["todo"] if _is_cut(screen.given) else _screenful(result["todo"], screen.width)
    counts = ", ".join(f"{count} {reason}" for reason, count in result["counts"].items())
    screen.print(_totals(result), end="\n\n")
    screen.print(f"To do: {counts}" if counts else "Nothing to do.", style="bold")
    width = max((len(item["reason"]) for item in items), default=0)
    for item in items:
        label = (f"  {item['reason']:{width}}  ", _COLOURS.get(item["reason"], "dim"))
        screen.cut(label, one_line(_about(item)))
        screen.whole(f"{'':{width + 4}}{item['command']}", style="cyan")
    if sum(result["counts"].values()) > len(items):
        screen.cut("  `compound report --reason REASON` lists all of a kind.", style="dim")
    if "no-cues" in result["counts"]:
        screen.cut(f"  {todo.REFRESH}", style="dim")
    screen.print()
    screen.print(job.use_sentence(result), style="bold")
    if most := result["use"]["lessons"][:3]:
        screen.cut("Most given: ", ", ".join(f"{one['id']} ({one['given']})" for one in most))
    for lesson, use in _busiest_guards(result)[:3]:
        screen.cut(f"{lesson}: {use}")
    screen.print(result["use"]["note"], style="dim")
    if "page" in result:
        screen.whole(f"The page is {result['page']}")


def _busiest_guards(result: ReportResult) -> list[tuple[str, str]]:
    rows = []
    for use in sorted(result["use"]["guards"], key=lambda use: -use["fired"]):
        counts = f"fired at {counted(use['fired'], 'place')}, {use['allowed']} allowed"
        rows.append((one_line(use["id"]), f"guard {use['guard']} {counts}"))
    return rows


def draw_as_markdown(result: ReportResult, given: dict[str, Any]) -> str:
    """Only in a code span does GitHub leave a record's links, @names and #numbers alone."""
    parts = ["### compound report", _totals(result)]
    for reason in dict.fromkeys(item["reason"] for item in result["todo"]):
        items = [item for item in result["todo"] if item["reason"] == reason]
        shown, total = (
            items if _is_cut(given) else items[:_MARKDOWN_ITEMS],
            result["counts"][reason],
        )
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
