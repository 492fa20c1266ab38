"""What stays on this machine when the records are shared, as a page or an export."""

import os
from pathlib import PurePosixPath

from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.project import git
from compound.project.workspace import Workspace, is_git_root


def withheld(workspace: Workspace, paths: list[str]) -> set[str]:
    """Those of `paths` that are git-ignored, or in a credential folder."""
    if git.find_root(workspace.root) and not git.is_usable(workspace.root):
        message = "Only git knows which records are ignored, and so not to be shared. Install git."
        raise CompoundError("GIT_ERROR", message)
    # A clone among the records answers for its own files, and may itself be ignored.
    folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents} - {"."}
    clones = workspace.private([one for one in folders if is_git_root(workspace.root / one)])
    inside = tuple(f"{clone}/" for clone in clones)
    return workspace.private(paths) | {path for path in paths if path.startswith(inside)}


def notes(workspace: Workspace, warnings: list[str], left_out: int) -> list[str]:
    """The warnings that name nothing git-ignored, and how many records were left out."""
    ignored = _ignored_names(workspace, "\n".join(warnings)) if warnings else []
    told = [one for one in warnings if not any(name in one for name in ignored)]
    if len(told) < len(warnings):
        told.append("Something git-ignored could not be read. `compound check` names it.")
    if left_out:
        told.append(f"Left out as git-ignored or private: {counted(left_out, 'record')}.")
    return [without_root(workspace, one) for one in told]


def without_root(workspace: Workspace, message: str) -> str:
    return message.replace(os.path.join(workspace.root, ""), "")


def _ignored_names(workspace: Workspace, text: str) -> list[str]:
    """As `text` spells them. Links and folders that gave no record count too."""
    named: dict[str, str] = {}
    for folder, folders, files in os.walk(workspace.root / workspace.records):
        for name in folders + files:
            native = os.path.relpath(os.path.join(folder, name), workspace.root)
            path = native.replace(os.sep, "/")
            named |= {form: path for form in (path, native, ascii(path)[1:-1]) if form in text}
    ignored = git.ignored(workspace.root, named.values())
    return [form for form, path in named.items() if path in ignored]
