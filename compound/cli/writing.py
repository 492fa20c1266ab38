"""`compound capture` and `compound update`, and drafts from a file, a pipe or an editor."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console

from compound import flags
from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.cli import output
from compound.commands import capture as capturing
from compound.commands import update as updating
from compound.flags import Flag
from compound.project.workspace import Workspace
from compound.read import brief as briefs
from compound.records import draft
from compound.results import ApproveResult, CaptureResult, GuardMatches, UpdateResult

TEMPLATE = """\
# One verified lesson. Write the text indented under each `|-`. Leave it unchanged to cancel.
title: ""
# Such as worker-never-exits. Optional when the title is in English.
id:
tags: []
# Exact error text, one `- "…"` line each.
symptoms:
# Other words for the problem, in other languages too.
aliases: []
problem: |-

rootCause: |-

resolution: |-

whenToUse: |-

verification:
  command: |-

  result: |-

# The files that the fix touched, as `- src/a.py` or `- src/a.py:41-48`.
files:
"""

Input = Annotated[
    str | None, Flag("--input FILE", "A JSON or YAML draft, or - for standard input.")
]


@flags.extends(capturing.capture)
def capture(
    file: Annotated[str | None, Flag("[FILE]", "The same as --input.")] = None,
    source: Input = None,
    brief: output.Brief = False,
    output_format: output.Format = None,
    **given: Any,
) -> None:
    """Save a verified lesson as a record.

    Without a draft, a template opens in your editor.
    """
    if file is not None and source is not None:
        raise CompoundError("INVALID_INPUT", "Give one draft: FILE or --input, not both.")
    project = given["workspace"] = flags.opened(given.get("workspace"))
    with obtain(project, file or source) as (fields, warnings):
        result = capturing.capture(fields, **given)
    result["warnings"] += warnings
    output.emit(result, output_format, draw_saved, brief and briefs.capture(result, project.root))


def draw_saved(console: Console, result: CaptureResult | ApproveResult) -> None:
    if "content" in result:
        console.out(result["content"])
    console.print("Would save" if "content" in result else "Saved", style="bold green", end=" ")
    console.print(result["path"], soft_wrap=True)
    draw_guards(console, result.get("guardMatches", []))


def draw_guards(console: Console, guards: list[GuardMatches]) -> None:
    for guard in guards:
        allowed = f", besides {guard['allowed']} allowed" if guard["allowed"] else ""
        console.print(
            f"Guard {guard['guard']} of {guard['id']} is proven. It covers "
            f"{counted(guard['files'], 'file')}, and matches "
            f"{counted(guard['count'], 'place')} today{allowed}.",
            soft_wrap=True,
        )
        for place in guard["places"]:
            console.print(f"  {place['path']}:{place['line']}: {place['text']}", soft_wrap=True)
        for cause in guard["unchecked"]:
            console.print(f"  Not checked: {cause}", style="yellow", soft_wrap=True)


@flags.extends(updating.update)
def update(
    source: Input = None,
    brief: output.Brief = False,
    output_format: output.Format = None,
    **given: Any,
) -> None:
    if source is None:
        raise CompoundError("INVALID_INPUT", "Give the fields: --input FILE, or - to pipe them.")
    project = given["workspace"] = flags.opened(given.get("workspace"))
    drafts, warnings = draft.load_many(*read_bytes(project, source))
    result = updating.update(drafts, **given)
    result["warnings"] += warnings
    output.emit(result, output_format, _draw_updated, brief and briefs.update(result, project.root))


def _draw_updated(console: Console, result: UpdateResult) -> None:
    verb = "Would update" if result["dryRun"] else "Updated"
    for record in result["records"]:
        console.print(
            f"{verb if record['changed'] else 'Unchanged'} {record['path']}", soft_wrap=True
        )
    draw_guards(console, result.get("guardMatches", []))


@contextmanager
def obtain(
    workspace: Workspace, source: str | None, template: str = TEMPLATE
) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """A draft's fields and warnings. What was typed in the editor is kept if the block fails."""
    if source is not None:
        yield _read(workspace, source)
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise CompoundError("INVALID_INPUT", "Give a draft: --input FILE, or --input - to pipe it.")
    path = _edit(template)
    try:
        yield _read(workspace, str(path))
    except (CompoundError, OSError) as error:
        message = f"{error} Your draft is kept: mend it and pass --input {path}"
        raise CompoundError(getattr(error, "code", "ERROR"), message) from None
    path.unlink()


def _read(workspace: Workspace, source: str) -> tuple[dict[str, Any], list[str]]:
    return draft.load(*read_bytes(workspace, source))


def read_bytes(workspace: Workspace, source: str) -> tuple[bytes, str]:
    """With the name that a message should give them."""
    if source == "-":
        name = "Standard input"
        return disk.read_stream(sys.stdin.buffer, limits.DRAFT_BYTES, name), name
    # dsh-compound's callers name a draft relative to the workspace.
    path = Path(source) if os.path.exists(source) else workspace.root / source
    with path.open("rb") as file:
        return disk.read_stream(file, limits.DRAFT_BYTES, source), source


def _edit(template: str) -> Path:
    with tempfile.NamedTemporaryFile(prefix="lesson-", suffix=".yaml", delete=False) as file:
        file.write(template.encode())
    path, windows = Path(file.name), os.name == "nt"
    editor = (
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if windows else "vi")
    )
    # Through the shell, as git does, since the setting may hold arguments.
    done = subprocess.run(
        f'{editor} "{path}"' if windows else f"{editor} {shlex.quote(str(path))}", shell=True
    )
    if path.read_bytes() == template.encode():
        path.unlink()
        failed = f"The editor {editor} failed. Set EDITOR to another, or pass --input."
        unchanged = f"The draft came back from {editor} unchanged."
        raise CompoundError("INVALID_INPUT", failed if done.returncode else unchanged)
    return path
