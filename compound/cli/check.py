"""`compound check`, and its reports for people, GitHub annotations and comments."""

import re
import textwrap
from collections import Counter
from typing import Annotated, Any

from compound import flags
from compound.base.text import code_span, counted, one_line
from compound.cli import output
from compound.cli.screen import Screen, then_and_now
from compound.commands import check as job
from compound.commands.check.findings import QUOTED_FIX, SEVERITY
from compound.flags import Flag
from compound.project import git
from compound.records import markdown
from compound.results import CheckResult, Finding

_COLOURS = {"error": "bold red", "warning": "yellow", "note": "dim"}
_COMMENT_LENGTH = 60_000  # GitHub refuses a comment over 65,536 characters.


@flags.extends(job.check)
def check(
    fail_on: Annotated[
        str, Flag("--fail-on error|stale", "With `stale`, stale records fail it too.")
    ] = "error",
    output_format: Annotated[
        str | None, Flag("--format text|json|github|markdown", output.FORMAT_HELP)
    ] = None,
    **given: Any,
) -> CheckResult:
    """Find broken and stale records, for CI and pre-commit.

    Exits 1 for findings that fail it, and 2 when it cannot run.
    """
    return job.check(fail_on_stale=fail_on == "stale", **given)


def _findings(result: CheckResult) -> list[Finding]:
    """That some cited file has changed is for programs to know. It tells a reader nothing."""
    return [finding for finding in result["findings"] if finding["code"] != "DRIFTED"]


def _totals(result: CheckResult) -> str:
    counts = Counter(finding["severity"] for finding in _findings(result))
    found = ", ".join(counted(count, severity) for severity, count in counts.items())
    return f"Checked {counted(result['checked'], 'record')}: {found or 'no findings'}."


def draw(screen: Screen, result: CheckResult) -> None:
    for record in result.get("fixed", ()):
        for old, new in record["renamed"].items():
            screen.whole(f"{record['path']}: {old} is now {new}")
    for finding in _findings(result):
        message, _, quoted = finding["message"].partition(QUOTED_FIX)
        screen.whole(
            one_line(f"{finding['path']}:{finding['line']}:") + " ",
            (finding["severity"], _COLOURS[finding["severity"]]),
            f": {one_line(message)} ",
            (f"[{finding['code']}]", "dim"),
        )
        if quoted:
            screen.whole(textwrap.indent(f"Its fix:\n{quoted}", "    "))
        if "change" in finding:
            then_and_now(screen, finding["change"])
    screen.print(_totals(result), style="bold")


def _gravest_first(result: CheckResult) -> list[Finding]:
    """GitHub shows only the first ten annotations of each level."""
    return sorted(_findings(result), key=lambda finding: list(SEVERITY).index(finding["code"]))


def draw_as_github(result: CheckResult, given: dict[str, Any]) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", text)

    # GitHub wants paths from the repository's root.
    root = flags.opened(given.get("workspace")).root
    folder = root.relative_to(git.find_root(root) or root)
    lines = []
    for finding in _gravest_first(result):
        if "base" in given and finding["severity"] == "note":
            continue  # A pull request hears only of what it breaks.
        level = "notice" if finding["severity"] == "note" else finding["severity"]
        file = escaped((folder / finding["path"]).as_posix(), ":,")
        place = f"file={file},line={finding['line']},title=compound {finding['code']}"
        lines.append(f"::{level} {place}::{escaped(finding['message'], '')}")
    lines += [f"::warning::{escaped(warning, '')}" for warning in result["warnings"]]
    return "\n".join([*lines, _totals(result)])


def draw_as_markdown(result: CheckResult, given: dict[str, Any]) -> str:
    """Only in a code span does GitHub leave links, @names and #numbers alone."""
    findings = _gravest_first(result)
    rows = [_row(finding) for finding in findings if finding["severity"] != "note"]
    rows += [f"- {code_span(one_line(warning))}" for warning in result["warnings"]]
    text = _fitted(f"### compound check\n\n{_totals(result)}\n\n", rows)
    if notes := [_row(finding) for finding in findings if finding["severity"] == "note"]:
        about = counted(len(notes), "note")
        text = _fitted(f"{text}\n<details><summary>{about}</summary>\n\n", notes) + "\n</details>"
    return text.rstrip()


def _row(finding: Finding) -> str:
    place = code_span(one_line(f"{finding['path']}:{finding['line']}"))
    message, _, quoted = finding["message"].partition(QUOTED_FIX)
    row = f"- **{finding['severity']}** in {place}: {code_span(one_line(message))}"
    if quoted:
        row += " Its fix:\n" + textwrap.indent(markdown.fence(quoted, "markdown"), "  ")
    if change := finding.get("change"):
        sides = (("-", change["was"]), ("+", change["now"]))
        diff = [f"{mark} {line}" for mark, text in sides for line in (text or "").splitlines()]
        row += "\n" + textwrap.indent(markdown.fence("\n".join(diff), "diff"), "  ")
    return row


def _fitted(text: str, rows: list[str]) -> str:
    for shown, row in enumerate(rows):
        if len(text) + len(row) > _COMMENT_LENGTH:
            return f"{text}\n…and {len(rows) - shown} more.\n"
        text += f"{row}\n"
    return text
