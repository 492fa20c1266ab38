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

from compound import flags
from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.cli.screen import Screen
from compound.commands import capture as capturing
from compound.commands import update as updating
from compound.flags import Flag
from compound.project.workspace import Workspace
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
    **given: Any,
) -> CaptureResult:
    """Save a verified lesson as a record.

    Without a draft, a template opens in your editor.
    """
    if file is not None and source is not None:
        raise CompoundError("INVALID_INPUT", "Give one draft: FILE or --input, not both.")
    project = given["workspace"] = flags.opened(given.get("workspace"))
    with obtain(project, file or source) as (fields, warnings):
        result = capturing.capture(fields, **given)
    result["warnings"] += warnings
    return result


def draw_saved(screen: Screen, result: CaptureResult | ApproveResult) -> None:
    if "content" in result:
        screen.out(result["content"])
    screen.whole(
        ("Would save" if "content" in result else "Saved", "bold green"), " ", result["path"]
    )
    draw_guards(screen, result.get("guardMatches", []))


def draw_guards(screen: Screen, guards: list[GuardMatches]) -> None:
    for guard in guards:
        allowed = f", besides {guard['allowed']} allowed" if guard["allowed"] else ""
        screen.whole(
            f"Guard {guard['guard']} of {guard['id']} is proven. It covers "
            f"{counted(guard['files'], 'file')}, and matches "
            f"{counted(guard['count'], 'place')} today{allowed}."
        )
        for place in guard["places"]:
            screen.whole(f"  {place['path']}:{place['line']}: {place['text']}")
        for cause in guard["unchecked"]:
            screen.whole(f"  Not checked: {cause}", style="yellow")


@flags.extends(updating.update)
def update(source: Input = None, **given: Any) -> UpdateResult:
    if source is None:
        raise CompoundError("INVALID_INPUT", "Give the fields: --input FILE, or - to pipe them.")
    project = given["workspace"] = flags.opened(given.get("workspace"))
    drafts, warnings = draft.load_many(*read_bytes(project, source))
    result = updating.update(drafts, **given)
    result["warnings"] += warnings
    return result


def draw_updated(screen: Screen, result: UpdateResult) -> None:
    verb = "Would update" if result["dryRun"] else "Updated"
    for record in result["records"]:
        screen.whole(f"{verb if record['changed'] else 'Unchanged'} {record['path']}")
    draw_guards(screen, result.get("guardMatches", []))


@contextmanager
def obtain(
    workspace: Workspace, source: str | None, template: str = TEMPLATE
) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """A draft's fields and warnings. What was typed in the editor is kept if the block fails."""
    if source is not None:
        yield draft.load(*read_bytes(workspace, source))
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise CompoundError("INVALID_INPUT", "Give a draft: --input FILE, or --input - to pipe it.")
    path = _edit(template)
    try:
        yield draft.load(*read_bytes(workspace, str(path)))
    except (CompoundError, OSError) as error:
        message = f"{error} Your draft is kept: mend it and pass --input {path}"
        raise CompoundError(getattr(error, "code", "ERROR"), message) from None
    path.unlink()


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
