"""`compound check`, and its reports for people, GitHub annotations and comments."""

import re
import textwrap
from collections import Counter
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from compound import flags
from compound.base.text import counted, one_line
from compound.cli import drawing, output
from compound.commands import check as job
from compound.commands.check.findings import QUOTED_FIX, SEVERITY
from compound.flags import Flag
from compound.project import git
from compound.project.workspace import Workspace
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
) -> None:
    """Find broken and stale records, for CI and pre-commit.

    Exits 1 for findings that fail it, and 2 when it cannot run.
    """
    project = given["workspace"] = flags.opened(given.get("workspace"))
    with output.working(output.COMPARING):
        result = job.check(fail_on_stale=fail_on == "stale", **given)
    if output_format == "github":
        print(
            _annotations(
                output.terminal_safe(_worth_words(result)), project, is_branch="base" in given
            )
        )
    elif output_format == "markdown":
        print(_comment(output.terminal_safe(_worth_words(result))))
    else:
        output.emit(result, output_format, _draw)
    raise typer.Exit(0 if result["passed"] else 1)


def _totals(result: CheckResult) -> str:
    counts = Counter(finding["severity"] for finding in result["findings"])
    found = ", ".join(counted(count, severity) for severity, count in counts.items())
    return f"Checked {counted(result['checked'], 'file')}: {found or 'no findings'}."


def _worth_words(result: CheckResult) -> CheckResult:
    """That some cited file has changed is for programs to know. It tells a reader nothing."""
    return result | {"findings": [one for one in result["findings"] if one["code"] != "DRIFTED"]}


def _draw(console: Console, result: CheckResult) -> None:
    result = _worth_words(result)
    for record in result.get("fixed", ()):
        for old, new in record["renamed"].items():
            console.print(Text(f"{record['path']}: {old} is now {new}"), soft_wrap=True)
    _draw_findings(console, result["findings"])
    console.print(_totals(result), style="bold")


def _draw_findings(console: Console, findings: list[Finding]) -> None:
    for finding in findings:
        line = Text(one_line(f"{finding['path']}:{finding['line']}:") + " ")
        line.append(finding["severity"], _COLOURS[finding["severity"]])
        message, _, quoted = finding["message"].partition(QUOTED_FIX)
        line.append(f": {one_line(message)} ").append(f"[{finding['code']}]", "dim")
        console.print(line, soft_wrap=True)
        if quoted:
            console.print(Text(textwrap.indent(f"Its fix:\n{quoted}", "    ")), soft_wrap=True)
        if "change" in finding:
            drawing.then_and_now(console, finding["change"])


def _gravest_first(result: CheckResult) -> list[Finding]:
    """GitHub shows only the first ten annotations of each level."""
    return sorted(result["findings"], key=lambda finding: list(SEVERITY).index(finding["code"]))


def _annotations(result: CheckResult, workspace: Workspace, is_branch: bool) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", text)

    # GitHub wants paths from the repository's root.
    folder = workspace.root.relative_to(git.find_root(workspace.root) or workspace.root)
    lines = []
    for finding in _gravest_first(result):
        if is_branch and finding["severity"] == "note":
            continue  # A pull request hears only of what it breaks.
        level = "notice" if finding["severity"] == "note" else finding["severity"]
        file = escaped((folder / finding["path"]).as_posix(), ":,")
        place = f"file={file},line={finding['line']},title=compound {finding['code']}"
        lines.append(f"::{level} {place}::{escaped(finding['message'], '')}")
    lines += [f"::warning::{escaped(warning, '')}" for warning in result["warnings"]]
    return "\n".join([*lines, _totals(result)])


def _comment(result: CheckResult) -> str:
    findings = _gravest_first(result)
    rows = [_row(finding) for finding in findings if finding["severity"] != "note"]
    rows += [f"- {_literal(warning)}" for warning in result["warnings"]]
    text = _fitted(f"### compound check\n\n{_totals(result)}\n\n", rows)
    if notes := [_row(finding) for finding in findings if finding["severity"] == "note"]:
        about = counted(len(notes), "note")
        text = _fitted(f"{text}\n<details><summary>{about}</summary>\n\n", notes) + "\n</details>"
    return text.rstrip()


def _row(finding: Finding) -> str:
    place = _literal(f"{finding['path']}:{finding['line']}")
    message, _, quoted = finding["message"].partition(QUOTED_FIX)
    row = f"- **{finding['severity']}** in {place}: {_literal(message)}"
    if quoted:
        row += " Its fix:\n" + textwrap.indent(markdown.fence(quoted, "markdown"), "  ")
    if change := finding.get("change"):
        sides = (("-", change["was"]), ("+", change["now"]))
        diff = [f"{mark} {line}" for mark, text in sides for line in (text or "").splitlines()]
        row += "\n" + textwrap.indent(markdown.fence("\n".join(diff), "diff"), "  ")
    return row


def _literal(text: str) -> str:
    # Only in a code span does GitHub leave links, @names and #numbers alone.
    marks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{marks} {one_line(text)} {marks}"


def _fitted(text: str, rows: list[str]) -> str:
    for shown, row in enumerate(rows):
        if len(text) + len(row) > _COMMENT_LENGTH:
            return f"{text}\n…and {len(rows) - shown} more.\n"
        text += f"{row}\n"
    return text
