"""The projects in which the user gave `setup --learn`. The list is in the user's own folder."""

import json
from contextlib import suppress
from pathlib import Path

from compound.project import config, git, shared
from compound.project.workspace import Workspace


def file() -> Path:
    return config.user_folder() / "learning.json"


def project_name(workspace: Workspace) -> str:
    """Its folder in the main checkout, since worktrees share their conversations and inbox."""
    root = workspace.root.resolve()
    top, inbox = git.find_root(root), shared.in_git(workspace, "inbox")
    if not (top and inbox):
        return str(root)
    common = inbox.parents[2]
    return str((common.parent if common.name == ".git" else common) / root.relative_to(top))


def is_given(workspace: Workspace) -> bool:
    with suppress(OSError, ValueError):  # `setup --learn` names a damaged file.
        projects = json.loads(file().read_bytes())
        return isinstance(projects, dict) and project_name(workspace) in projects
    return False
