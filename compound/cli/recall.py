"""`compound recall` and `compound list`."""

from typing import TYPE_CHECKING, Annotated

import typer

from compound.cli import options, output, recall_run
from compound.jobs import brief as briefs
from compound.jobs import recall as job
from compound.project.workspace import Workspace

if TYPE_CHECKING:
    from compound.results import ListResult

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
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="The most hits: 5, or 3 with --brief.")
    ] = None,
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
    brief: options.BriefOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Find the records that answer a question, an error or a file."""
    recall_run.answer(
        [*(query or ()), *([" ".join(words)] if words else ())],
        workspace,
        output_format,
        files=file or (),
        brief=brief,
        limit=limit,
        tags=tag or (),
        kind=kind,
        as_of=as_of,
        all_projects=all_projects,
        semantic=semantic,
        explain=explain,
    )


def list_records(
    tag: TagOption = None,
    kind: KindOption = None,
    brief: options.BriefOption = False,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """List the records, and whether their code has changed."""
    project = Workspace.open(workspace)
    with output.progress() as progress:
        result = job.list_records(project, tags=tag or (), kind=kind, progress=progress)

    def draw(console: "output.Console", shown: "ListResult") -> None:
        from compound.cli import hits

        hits.draw_list(console, shown, str(project.root / project.records))

    output.emit(result, output_format, draw, brief and briefs.list_records(result, project.root))
