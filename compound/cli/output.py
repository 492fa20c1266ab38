"""Results and errors on their way out. Rich is loaded only to draw text."""

from __future__ import annotations

import io
import re
import sys

from compound import flags
from compound.base import quick_json
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, Annotated
from compound.base.text import printable
from compound.flags import Flag

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FORMAT_HELP = "By default text on a terminal, else JSON."
Format = Annotated[str | None, Flag("--format text|json", FORMAT_HELP)]


def load(name: str) -> Any:
    """A function, by its dotted name in `compound`."""
    module, _, function = name.rpartition(".")
    return getattr(__import__(f"compound.{module}", fromlist=[function]), function)


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def terminal_safe(value: Any) -> Any:
    """A JSON value whose strings cannot drive a terminal."""
    if isinstance(value, str):
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, list | tuple):
        return [terminal_safe(item) for item in value]
    if isinstance(value, dict):
        return {terminal_safe(key): terminal_safe(item) for key, item in value.items()}
    return value


def is_json(chosen: str | None) -> bool:
    return chosen == "json" or (chosen is None and not sys.stdout.isatty())


def emit(
    result: Any, chosen: str | None, drawing: str, given: dict[str, Any] | None = None
) -> None:
    """Print `result` in the format that was chosen. Text is followed by the warnings."""
    if is_json(chosen):
        print(as_json(result, is_indented=True), flush=True)
        return
    from compound.cli.screen import Screen

    shown = terminal_safe(result)
    if chosen not in (None, "text"):
        print(load(f"cli.{drawing}_as_{chosen}")(shown, given))
        return
    load(f"cli.{drawing}")(Screen(given), shown)
    for warning in shown.get("warnings", ()):
        Screen(stderr=True).whole(f"Note: {warning}", style="yellow")


def as_json(value: object, is_indented: bool = False) -> str:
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
        print(as_json({"error": error.code, "message": error.message}), file=sys.stderr)


def with_progress(job: Callable[..., Any], given: dict[str, Any], is_slow: bool) -> Any:
    """On a terminal, each activity gets a bar."""
    reports = flags.takes(job, "progress")
    if not ((reports or is_slow) and sys.stderr.isatty()):
        return job(**given)
    from compound.cli.screen import Bars

    with Bars() as bars:
        if is_slow:
            bars.advance("Comparing the lessons with the code", 0, None)
        return job(**given, progress=bars.advance) if reports else job(**given)
