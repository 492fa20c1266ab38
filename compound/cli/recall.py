"""`compound recall` and `compound list`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from compound import disk, limits
from compound import recall as job
from compound.cli import options, output
from compound.errors import CompoundError
from compound.view import Json
from compound.workspace import Workspace

if TYPE_CHECKING:
    from rich.console import Console

TagOption = Annotated[
    list[str] | None,
    typer.Option(
        "--tag", metavar="TAG", help="Only records with this tag; repeat to need several."
    ),
]
KindOption = Annotated[
    str | None, typer.Option("--kind", metavar="KIND", help="Only records of this kind.")
]


def recall(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORDS]...", help="The same as one --query.")
    ] = None,
    query: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Words or an error, or - for a piped log. Repeatable."),
    ] = None,
    file: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Only records that cite this file or folder."),
    ] = None,
    tag: TagOption = None,
    kind: KindOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="The most hits to show.")] = 5,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Answer with what was in force that day.")
    ] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="Search your registered projects too.")
    ] = False,
    semantic: Annotated[
        bool | None, typer.Option(help="Search by meaning too; by default as your settings say.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each hit matched.")] = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Find the records that answer a question, an error or a file."""
    project = Workspace.open(workspace)
    typed = [*(query or ()), *([" ".join(words)] if words else ())]
    queries = [_piped() if text == "-" else text for text in dict.fromkeys(typed)]
    with output.progress() as progress:
        result = job.recall(
            project,
            queries,
            limit=limit,
            tags=tag or (),
            kind=kind,
            files=[_from_here(project, path) for path in file or ()],
            as_of=as_of,
            all_projects=all_projects,
            semantic=semantic,
            explain=explain,
            progress=progress,
        )

    def draw(console: "Console", shown: Json) -> None:
        from compound.cli import hits

        hits.draw(console, shown, str(project.root / project.records))

    output.emit(result, output_format, draw)


def list_records(
    tag: TagOption = None,
    kind: KindOption = None,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """List the records, and whether their code has changed."""
    project = Workspace.open(workspace)
    with output.progress() as progress:
        result = job.list_records(project, tags=tag or (), kind=kind, progress=progress)

    def draw(console: "Console", shown: Json) -> None:
        from compound.cli import hits

        hits.draw_list(console, shown, str(project.root / project.records))

    output.emit(result, output_format, draw)


def _piped() -> str:
    data = disk.read_stream(sys.stdin.buffer, limits.QUERY_BYTES, "The query") if sys.stdin else b""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise disk.not_utf8("Standard input", 1, "INVALID_INPUT")
    if not data.strip():
        message = "Nothing was piped in. Errors go to standard error, so add 2>&1 before the |."
        raise CompoundError("INVALID_INPUT", message)
    # A log may hold any bytes, and one bad line must not cost the search.
    return data.decode("utf-8-sig", errors="replace")


def _from_here(project: Workspace, path: str) -> str:
    """A path is relative to the workspace, unless it is found only from the current folder."""
    is_local = os.path.exists(path) and not os.path.exists(project.root / path)
    return os.path.abspath(path) if is_local and project.resolve(os.path.abspath(path)) else path
