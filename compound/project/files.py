"""The workspace's own files, with or without git."""

import os

from compound.project import git
from compound.project.workspace import Workspace

# Left out even where nobody has told git to ignore them.
_GENERATED = {".git", ".compound", ".venv", "node_modules", "__pycache__", ".pytest_cache"}
_GENERATED |= {".mypy_cache", ".ruff_cache", ".hypothesis"}


def is_code(workspace: Workspace, path: str) -> bool:
    is_record = path.startswith(f"{workspace.records}/")
    return not is_record and _GENERATED.isdisjoint(path.split("/"))


def code_files(workspace: Workspace) -> list[str]:
    if git.is_usable(workspace.root):
        return [path for path in git.files(workspace.root) if is_code(workspace, path)]
    found = []
    for folder, folders, names in os.walk(workspace.root):
        folders[:] = sorted(set(folders) - _GENERATED)
        inside = os.path.relpath(folder, workspace.root).replace(os.sep, "/")
        found += [f"{inside}/{name}".removeprefix("./") for name in sorted(names)]
    return [path for path in found if is_code(workspace, path)]
