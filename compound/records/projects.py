"""The workspaces whose records one search covers."""

from pathlib import Path

from compound.base.errors import CompoundError
from compound.project import config
from compound.project.workspace import Workspace


def searched(
    own: Workspace, settings: config.UserSettings, warnings: list[str], *, registered: bool
) -> dict[str, Workspace]:
    """By name: this workspace, and then, if asked, each registered project that opens, once."""
    names: dict[Path, str] = {}
    for name, folder in config.project_folders(settings).items():
        names.setdefault(folder, name)
    own_name = names.pop(own.root.resolve(), own.root.name)
    found = {"." if own_name in names.values() else own_name: own}
    if registered:
        for folder, name in names.items():
            try:
                found[name] = Workspace.open(folder)
            except (CompoundError, OSError) as error:
                warnings.append(skip_warning(name, error))
    return found


def skip_warning(name: str, error: Exception) -> str:
    return f"Project {name} was not searched: {error} `compound projects remove` forgets it."
