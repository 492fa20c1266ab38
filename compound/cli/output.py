"""Results and errors on their way out. Rich is loaded only to draw text."""

from __future__ import annotations

import io
import re
import sys
from contextlib import ExitStack, contextmanager

from compound.base import quick_json
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, Annotated
from compound.base.text import printable
from compound.flags import Flag

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from rich.console import Console as Console

    _Result = TypeVar("_Result")

COMPARING = "Comparing the lessons with the code"
FORMAT_HELP = "By default text on a terminal, else JSON."
Format = Annotated[str | None, Flag("--format text|json", FORMAT_HELP)]
Brief = Annotated[bool, Flag("--brief", "In JSON, only what an agent needs.")]


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def console(stderr: bool = False) -> Console:
    """A console on which a string is never read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def terminal_safe(value: Any) -> Any:
    """A JSON value whose strings cannot drive a terminal."""
    if isinstance(value, str):
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, list | tuple):
        return [terminal_safe(item) for item in value]
    if isinstance(value, dict):
        return {terminal_safe(key): terminal_safe(item) for key, item in value.items()}
    return value


def emit(
    result: _Result,
    chosen: str | None,
    draw: Callable[[Console, _Result], None],
    brief: object = None,
) -> None:
    """Print `result` as JSON, or have `draw` show it, followed by its warnings.

    A `brief` form of it stands in for the JSON, on one line.
    """
    if chosen == "json" or (chosen is None and not sys.stdout.isatty()):
        print(_json(brief) if brief else _json(result, is_indented=True), flush=True)
        return
    shown = terminal_safe(result)
    draw(console(), shown)
    for warning in shown.get("warnings", ()):
        console(stderr=True).print(f"Note: {warning}", style="yellow", soft_wrap=True)


def _json(value: object, is_indented: bool = False) -> str:
    text = quick_json.indented(value) if is_indented else quick_json.dumps(value, False)
    # JSON leaves the terminal's second set of controls as they are.
    if text.replace("\n", "").isprintable():
        return text
    return re.sub("[\x80-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text)


def report(error: CompoundError, arguments: list[str]) -> None:
    # Read from the raw arguments, since the error may be that they would not parse.
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    chosen = re.search(r"(?:^|\0)--format[\0=](\w+)", "\0".join(own))
    if chosen[1] != "json" if chosen else sys.stderr.isatty():
        print(f"Error: {terminal_safe(error.message)} ({error.code})", file=sys.stderr)
    else:
        print(_json({"error": error.code, "message": error.message}), file=sys.stderr)


def call(job: Callable[..., _Result], given: dict[str, Any]) -> _Result:
    """On a terminal, a job that takes `progress` gets a bar for each activity."""
    if "progress" not in job.__annotations__ or not sys.stderr.isatty():
        return job(**given)
    with ExitStack() as stack:
        bars: dict[str, Any] = {}
        display = None

        def advance(activity: str, done: int, total: int) -> None:
            nonlocal display
            if activity not in bars and done >= total:
                return  # Too quick to need a bar.
            if display is None:
                from rich.progress import Progress

                display = stack.enter_context(Progress(console=console(True), transient=True))
            if activity not in bars:
                bars[activity] = display.add_task(activity)
            display.update(bars[activity], completed=done, total=total)

        return job(**given, progress=advance)


@contextmanager
def working(activity: str) -> Iterator[None]:
    """On a terminal, a spinner and a clock for work whose length is not known."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn("line"), activity, TimeElapsedColumn())
    with Progress(*columns, console=console(True), transient=True) as display:
        display.add_task(activity)
        yield
