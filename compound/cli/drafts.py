"""Getting a draft from a file, standard input or the user's editor."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.project.workspace import Workspace
from compound.records import draft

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
    import shlex
    import subprocess
    import tempfile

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
