"""`compound check`, and its reports for people, GitHub annotations and comments."""

import re
from collections import Counter
from typing import Annotated, Literal

import typer

from compound.base.text import counted, one_line
from compound.cli import options, output
from compound.jobs import check as job
from compound.project import git
from compound.project.workspace import Workspace
from compound.results import CheckResult

_COLOURS = {"error": "bold red", "warning": "yellow", "note": "dim"}
_COMMENT_LENGTH = 60_000  # GitHub refuses a comment over 65,536 characters.


def check(
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Check only what changed since this branch.")
    ] = None,
    fail_on: Annotated[
        Literal["error", "stale"], typer.Option(help="With `stale`, stale records fail it too.")
    ] = "error",
    workspace: options.WorkspaceOption = None,
    output_format: Annotated[
        Literal["text", "json", "github", "markdown"] | None,
        typer.Option("--format", help="By default text on a terminal, else JSON."),
    ] = None,
) -> None:
    """Find broken and stale records, for CI and pre-commit.

    Exits 1 for findings that fail it, and 2 when it cannot run.
    """
    project = Workspace.open(workspace)
    result = job.check(project, base=base, fail_on_stale=fail_on == "stale")
    if output_format == "github":
        print(_annotations(output.terminal_safe(result), project))
    elif output_format == "markdown":
        print(_comment(output.terminal_safe(result)))
    else:
        output.emit(result, output_format, _draw)
    raise typer.Exit(0 if result["passed"] else 1)


def _totals(result: CheckResult) -> str:
    counts = Counter(finding["severity"] for finding in result["findings"])
    found = ", ".join(counted(count, severity) for severity, count in counts.items())
    return f"Checked {counted(result['checked'], 'record')}: {found or 'no findings'}."


def _draw(console: "output.Console", result: CheckResult) -> None:
    from rich.text import Text

    for finding in result["findings"]:
        line = Text(one_line(f"{finding['path']}:{finding['line']}:") + " ")
        line.append(finding["severity"], _COLOURS[finding["severity"]])
        line.append(f": {one_line(finding['message'])} ").append(f"[{finding['code']}]", "dim")
        console.print(line, soft_wrap=True)
    console.print(_totals(result), style="bold")


def _annotations(result: CheckResult, workspace: Workspace) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", text)

    # GitHub wants paths from the repository's root.
    folder = workspace.root.relative_to(git.find_root(workspace.root) or workspace.root)
    lines = []
    for finding in result["findings"]:
        level = "notice" if finding["severity"] == "note" else finding["severity"]
        file = escaped((folder / finding["path"]).as_posix(), ":,")
        place = f"file={file},line={finding['line']},title=compound {finding['code']}"
        lines.append(f"::{level} {place}::{escaped(finding['message'], '')}")
    lines += [f"::warning::{escaped(warning, '')}" for warning in result["warnings"]]
    return "\n".join([*lines, _totals(result)])


def _comment(result: CheckResult) -> str:
    def literal(text: str) -> str:
        # Only in a code span does GitHub leave links, @names and #numbers alone.
        marks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        return f"{marks} {one_line(text)} {marks}"

    rows = [
        f"- **{one['severity']}** in {literal(one['path'] + ':' + str(one['line']))}: "
        + literal(one["message"])
        for one in result["findings"]
    ]
    rows += [f"- {literal(warning)}" for warning in result["warnings"]]
    text = f"### compound check\n\n{_totals(result)}\n\n"
    for shown, row in enumerate(rows):
        if len(text) + len(row) > _COMMENT_LENGTH:
            return f"{text}\n…and {len(rows) - shown} more."
        text += f"{row}\n"
    return text.rstrip()
