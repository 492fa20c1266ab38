"""`compound recall` and `compound list`."""

import os
import sys

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, Annotated
from compound.cli import flags, output
from compound.cli.flags import Flag
from compound.project.workspace import Workspace
from compound.read import brief as briefs
from compound.read import recall as job

if TYPE_CHECKING:
    from compound.results import ListResult, RecallResult

TagOption = Annotated[
    list[str] | None, Flag("--tag", "TAG", "Only records with this tag; repeat to need several.")
]
KindOption = Annotated[str | None, Flag("--kind", "KIND", "Only records of this kind.")]


def recall(
    words: Annotated[list[str] | None, Flag("", "[WORDS]...", "The same as one --query.")] = None,
    query: Annotated[
        list[str] | None,
        Flag("--query", "TEXT", "Words or an error, or - for a piped log. Repeatable."),
    ] = None,
    file: Annotated[
        list[str] | None, Flag("--file", "PATH", "Only records that cite this file or folder.")
    ] = None,
    tag: TagOption = None,
    kind: KindOption = None,
    limit: Annotated[
        int | None, Flag("--limit", "N", "The most hits: 5, or 3 with --brief.")
    ] = None,
    as_of: Annotated[
        str | None, Flag("--as-of", "DATE", "Answer with what was in force that day.")
    ] = None,
    all_projects: Annotated[
        bool, Flag("--all-projects", None, "Search your registered projects too.")
    ] = False,
    semantic: Annotated[
        bool | None,
        Flag(
            "--semantic/--no-semantic",
            None,
            "Search by meaning too; by default as your settings say.",
        ),
    ] = None,
    explain: Annotated[bool, Flag("--explain", None, "Show why each hit matched.")] = False,
    brief: flags.BriefOption = False,
    workspace: flags.WorkspaceOption = None,
    output_format: flags.FormatOption = None,
) -> None:
    """Find the records that answer a question, an error or a file."""
    project = Workspace.open(workspace)
    typed = [*(query or ()), *([" ".join(words)] if words else ())]
    queries = [_piped() if text == "-" else text for text in dict.fromkeys(typed)]
    if limit is None:
        limit = briefs.USUAL_LIMIT if brief else job.USUAL_LIMIT
    with output.progress() as progress:
        result = job.recall(
            project,
            queries,
            files=[_from_here(project, path) for path in file or ()],
            limit=limit,
            tags=tag or (),
            kind=kind,
            as_of=as_of,
            all_projects=all_projects,
            semantic=semantic,
            explain=explain,
            progress=progress,
        )

    def draw(console: "output.Console", shown: "RecallResult") -> None:
        from compound.cli import hits

        hits.draw(console, shown, str(project.root / project.records))
        if not shown["results"]:
            hits.draw_inbox_hint(console, project)

    output.emit(result, output_format, draw, brief and briefs.recall(result, project.folder))


def list_records(
    tag: TagOption = None,
    kind: KindOption = None,
    brief: flags.BriefOption = False,
    workspace: flags.WorkspaceOption = None,
    output_format: flags.FormatOption = None,
) -> None:
    """List the records, and whether their code has changed."""
    from compound.commands import listing

    project = Workspace.open(workspace)
    with output.progress() as progress:
        result = listing.list_records(project, tags=tag or (), kind=kind, progress=progress)

    def draw(console: "output.Console", shown: "ListResult") -> None:
        from compound.cli import hits

        hits.draw_list(console, shown, str(project.root / project.records))

    output.emit(result, output_format, draw, brief and briefs.list_records(result, project.folder))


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
