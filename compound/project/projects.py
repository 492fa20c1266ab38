"""The workspaces whose records one search covers."""

import os

from compound.base.errors import CompoundError
from compound.project import config
from compound.project.workspace import Workspace

_SHELF = "/packs"  # No project's name. Each of its lessons goes by its pack's.


def searched(
    own: Workspace, settings: config.UserSettings, warnings: list[str], *, registered: bool
) -> dict[str, Workspace]:
    """By name: this workspace, its packs, each registered project if asked, the personal ones."""
    names: dict[str, str] = {}
    for name, folder in config.project_folders(settings).items():
        names.setdefault(folder, name)
    own_name = names.pop(os.path.realpath(own.folder), os.path.basename(own.folder))
    found = {"." if own_name in names.values() else own_name: own}
    others = {name: folder for folder, name in names.items()} if registered else {}
    if os.path.isdir(personal_folder()) and personal_folder() != own.folder:
        others[personal_name(settings)] = personal_folder()
        if personal_name(settings) in found:
            found = {".": own}
    if own.shelf:
        found[_SHELF] = own.shelf
    for name, folder in others.items():
        try:
            found[name] = Workspace.open(folder)
        except (CompoundError, OSError) as error:
            warnings.append(skip_warning(name, error))
    return found


def personal_folder() -> str:
    """The workspace of the user's own lessons, which are searched from every other."""
    return os.path.join(config.user_folder(), "personal")


def personal_name(settings: config.UserSettings) -> str:
    return "~personal" if "personal" in settings.projects else "personal"


def skip_warning(name: str, error: Exception) -> str:
    if name == _SHELF:
        return f"The packs were not searched: {error}"
    return f"Project {name} was not searched: {error} `compound projects remove` forgets it."
