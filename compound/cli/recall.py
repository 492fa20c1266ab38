"""`compound recall` and `compound inspect`, which load only what they need."""

import os
import sys

from compound import flags
from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, Annotated
from compound.flags import Flag
from compound.project.workspace import Workspace
from compound.read import recall as job

if TYPE_CHECKING:
    from typing import Any

    from compound.results import InspectResult, RecallResult


@flags.extends(job.recall)
def recall(
    words: Annotated[flags.Texts, Flag("[WORDS]...", "The same as one --query.")] = (),
    **given: "Any",
) -> "RecallResult":
    project = given["workspace"] = flags.opened(given.get("workspace"))
    typed = [*given.get("query", ()), *([" ".join(words)] if words else ())]
    given["query"] = [_piped() if text == "-" else text for text in dict.fromkeys(typed)]
    given["files"] = [_from_here(project, path) for path in given.get("files", ())]
    return job.recall(**given)


@flags.extends(job.inspect)
def inspect(
    name: Annotated[
        str | None, Flag("ID", "An id, a file name or a path.", completes_ids=True)
    ] = None,
    id: Annotated[str | None, Flag("--id ID", "The same as ID.", completes_ids=True)] = None,
    **given: "Any",
) -> "InspectResult":
    if (name is None) == (id is None):
        raise CompoundError("INVALID_INPUT", "Name one record. `compound list` shows the ids.")
    return job.inspect(name or id or "", **given)


def _piped() -> str:
    data = disk.read_stream(sys.stdin.buffer, limits.QUERY_BYTES, "The query") if sys.stdin else b""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise disk.not_utf8("Standard input", 1, "INVALID_INPUT")
    if not data.strip():
        message = "Nothing was piped in. Errors go to standard error, so add 2>&1 before the |."
        raise CompoundError("INVALID_INPUT", message)
    # A log may hold any bytes, and one bad line must not cost the search.
    return disk.decode_output(data)


def _from_here(project: Workspace, path: str) -> str:
    """A path is relative to the workspace, unless it is found only from the current folder."""
    is_local = os.path.exists(path) and not os.path.exists(os.path.join(project.folder, path))
    return os.path.abspath(path) if is_local and project.resolve(os.path.abspath(path)) else path
