"""The other projects that a user has registered, whose lessons can be recalled from anywhere."""

import os
import re
from pathlib import Path
from typing import Annotated

from compound import flags
from compound.base.errors import CompoundError
from compound.base.masking import masked
from compound.flags import Flag
from compound.project import config
from compound.project.projects import personal_folder, personal_name
from compound.project.workspace import Workspace
from compound.records import store
from compound.results import ProjectsResult, RegisteredProject


@flags.command
@masked
def add(
    folder: Annotated[str | None, Flag("DIR", "Its folder; by default this project's.")] = None,
    *,
    name: Annotated[
        str | None, Flag("--name NAME", "What its hits are labelled; by default its folder's name.")
    ] = None,
    workspace: flags.Folder = None,
) -> ProjectsResult:
    """Register a project in your settings."""
    workspace = flags.opened(workspace if folder is None else folder)
    known, root = _folders(), workspace.root.resolve()
    earlier = [other for other, folder in known.items() if folder == root]
    if name is None:
        name = earlier[0] if earlier else re.sub(r"[^\w.-]+", "-", root.name).strip(".-")
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        rule = "up to 64 letters, digits, dots and hyphens"
        raise CompoundError(
            "INVALID_INPUT", f"{name!r} cannot name a project. --name takes {rule}."
        )
    if known.get(name, root) != root:
        raise CompoundError(
            "ALREADY_EXISTS",
            f"The project {name} is {known[name]}. Choose another --name, or remove that one.",
        )
    if name not in earlier:
        renamed: dict[tuple[str, str], str | None] = {("projects", old): None for old in earlier}
        config.change_user(renamed | {("projects", name): root.as_posix()})
    result = list_projects()
    if not store.paths(workspace):
        result["warnings"].append(f"{root} has no records in {workspace.records} yet.")
    return result


@flags.command
def remove(
    name_or_folder: Annotated[str, Flag("NAME", "Its name or its folder.")],
) -> ProjectsResult:
    """Forget a project. Its records are not touched."""
    known = _folders()
    by_folder = [n for n, folder in known.items() if folder == Path(name_or_folder).resolve()]
    names = [name_or_folder] if name_or_folder in known else by_folder
    if not names or not name_or_folder:
        raise _unknown(name_or_folder)
    config.change_user({("projects", name): None for name in names})
    return list_projects()


@flags.command
@masked
def list_projects() -> ProjectsResult:
    """Show the registered projects."""
    projects: list[RegisteredProject] = [
        {"name": name, "path": str(folder), "exists": os.path.isdir(folder)}
        for name, folder in _folders().items()
    ]
    gone = [
        f"{project['path']} is gone. `compound projects remove {project['name']}` forgets it."
        for project in projects
        if not project["exists"]
    ]
    return {"projects": projects, "warnings": config.load_user()[1] + gone}


def named(workspace: Workspace, name: str | None) -> Workspace:
    """The workspace that a hit's `project` stands for, as seen from `workspace`."""
    if name is None:
        return workspace
    if folder := _folders().get(name):
        return Workspace.open(folder)
    if name == personal_name(config.load_user()[0]) and os.path.isdir(personal_folder()):
        return Workspace(personal_folder())
    if name in (".", workspace.root.name):
        return workspace
    raise _unknown(name)


def personal() -> Workspace:
    os.makedirs(personal_folder(), exist_ok=True)
    return Workspace(personal_folder())


def holding(workspace: Workspace, record_id: str | None) -> Workspace:
    """The personal lessons if only they have this id, and otherwise `workspace`."""
    if record_id and os.path.isdir(personal_folder()):
        own = Workspace(personal_folder())
        is_personal = store.matching(own, record_id, store.paths(own))
        if is_personal and not store.matching(workspace, record_id, store.paths(workspace)):
            return own
    return workspace


def _folders() -> dict[str, Path]:
    known = config.project_folders(config.load_user()[0])
    return {name: Path(folder) for name, folder in known.items()}


def _unknown(name: str) -> CompoundError:
    message = f"No project {name!r} is registered. `compound projects list` shows those that are."
    return CompoundError("ENOENT", message)
