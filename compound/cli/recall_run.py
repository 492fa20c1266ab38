"""`compound recall`, once its flags are read."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.cli import output
from compound.jobs import brief as briefs
from compound.jobs import recall
from compound.project.workspace import Workspace

if TYPE_CHECKING:
    from compound.results import RecallResult


def answer(
    typed: list[str],
    workspace: str | None,
    output_format: str | None = None,
    files: Sequence[str] = (),
    brief: bool = False,
    limit: int | None = None,
    **flags: Any,
) -> None:
    project = Workspace.open(workspace)
    queries = [_piped() if text == "-" else text for text in dict.fromkeys(typed)]
    cited = [_from_here(project, path) for path in files]
    if limit is None:
        limit = briefs.USUAL_LIMIT if brief else recall.USUAL_LIMIT
    with output.progress() as progress:
        result = recall.recall(
            project, queries, files=cited, limit=limit, progress=progress, **flags
        )

    def draw(console: "output.Console", shown: "RecallResult") -> None:
        from compound.cli import hits

        hits.draw(console, shown, str(project.root / project.records))

    output.emit(result, output_format, draw, brief and briefs.recall(result, project.root))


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
    is_local = os.path.exists(path) and not os.path.exists(project.root / path)
    return os.path.abspath(path) if is_local and project.resolve(os.path.abspath(path)) else path
