"""`compound projects`."""

from typing import Annotated

import typer

from compound.cli import options, output
from compound.commands import projects
from compound.project.workspace import Workspace
from compound.results import ProjectsResult

app = typer.Typer(help="Register other projects, for `recall --all-projects`.")


@app.command()
def add(
    folder: Annotated[
        str | None, typer.Argument(metavar="DIR", help="Its folder; by default this project's.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What its hits are labelled; by default its folder's name.")
    ] = None,
    workspace: options.WorkspaceOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Register a project in your settings."""
    project = Workspace.open(workspace if folder is None else folder)
    output.emit(projects.add(project, name), output_format, _draw)


@app.command("list")
def list_projects(output_format: options.FormatOption = None) -> None:
    """Show the registered projects."""
    output.emit(projects.list_projects(), output_format, _draw)


@app.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name or its folder.")],
    output_format: options.FormatOption = None,
) -> None:
    """Forget a project. Its records are not touched."""
    output.emit(projects.remove(name), output_format, _draw)


def _draw(console: "output.Console", result: ProjectsResult) -> None:
    for project in result["projects"]:
        console.print(project["name"], style="cyan", end="  ")
        console.print(project["path"], soft_wrap=True)
    if not result["projects"]:
        console.print("No projects are registered. Add one with `compound projects add DIR`.")
