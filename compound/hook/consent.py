"""The projects in which the user gave `setup --learn`. The list is in the user's own folder."""

import json
import os
from contextlib import suppress

from compound.project import config
from compound.project.workspace import Workspace


def file() -> str:
    return os.path.join(config.user_folder(), "learning.json")


def project_name(workspace: Workspace) -> str:
    """Its folder in the main checkout, since worktrees share their conversations and inbox."""
    root, top = os.path.realpath(workspace.folder), workspace.git_root()
    if not (top and (inbox := workspace.folder_in_git("inbox"))):
        return root
    common = os.path.normpath(os.path.join(inbox, "../../.."))
    checkout = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return os.path.normpath(os.path.join(checkout, os.path.relpath(root, top)))


def is_given(workspace: Workspace) -> bool:
    # `setup --learn` names a damaged file.
    with suppress(OSError, ValueError), open(file(), "rb") as given:
        projects = json.load(given)
        return isinstance(projects, dict) and project_name(workspace) in projects
    return False
