"""What stays on this machine when the records are shared, as a page or an export."""

import os

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.project import git
from compound.project.workspace import Workspace


def withheld(workspace: Workspace, paths: list[str]) -> set[str]:
    """Those of `paths` that are git-ignored, or in a credential folder."""
    if git.find_root(workspace.root) and not git.is_usable(workspace.root):
        message = "Only git knows which records are ignored, and so not to be shared. Install git."
        raise CompoundError("GIT_ERROR", message)
    return workspace.private(paths)


def notes(workspace: Workspace, warnings: list[str], left_out: int) -> list[str]:
    """The warnings that name nothing git-ignored, and how many records were left out."""
    ignored = _ignored_names(workspace) if warnings else []
    told = [one for one in warnings if not any(name in one for name in ignored)]
    if len(told) < len(warnings):
        told.append("Something git-ignored could not be read. `compound check` names it.")
    if left_out:
        told.append(f"Left out as git-ignored or private: {counted(left_out, 'record')}.")
    return [without_root(workspace, one) for one in told]


def without_root(workspace: Workspace, message: str) -> str:
    return message.replace(os.path.join(workspace.root, ""), "")


def _ignored_names(workspace: Workspace) -> list[str]:
    """As messages spell them. These include links and folders that gave no record."""
    if not git.is_usable(workspace.root):
        return []
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = git.run(workspace.root, "ls-files", *flags, "--", f":(literal){workspace.records}")
    names = (name.rstrip("/") for name in git.fields(listed))
    return [form for name in names for form in (name, os.path.normpath(name), ascii(name)[1:-1])]
