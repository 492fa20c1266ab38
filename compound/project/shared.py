"""What all worktrees of a repository share: a folder in git's own, found without running git."""

import os
from pathlib import Path

from compound.base.text import short_hash
from compound.project import git
from compound.project.workspace import Workspace


def in_git(workspace: Workspace, kind: str) -> Path | None:
    """Each workspace of a repository has its own. It may not exist yet."""
    root = workspace.root.resolve()
    if not (top := git.find_root(root)):
        return None
    own = top / ".git"
    if own.is_file():
        own = top / os.fsdecode(own.read_bytes().removeprefix(b"gitdir:").strip())
    if (own / "commondir").is_file():
        own /= os.fsdecode((own / "commondir").read_bytes().strip())
    if not (own / "HEAD").exists():
        return None
    name = "root" if root == top else short_hash(root.relative_to(top).as_posix())
    return own.resolve() / "compound" / kind / name


def folder(workspace: Workspace, kind: str) -> Path | None:
    """Without git, it is in the checkout's own state, if there is any."""
    if common := in_git(workspace, kind):
        return common
    state = workspace.state_folder(create=False)
    return state and state / kind
