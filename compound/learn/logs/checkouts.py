"""The workspace as it lies in the repository's other worktrees."""

import os
import re
from functools import cached_property
from pathlib import Path

from compound.project import git
from compound.project.workspace import Workspace

# Agents make a worktree for one task and then remove it, and git forgets it.
_REMOVED = re.compile(r"(.*?[/\\](?:\.|[\w.-]*[_-])?worktrees[/\\][^/\\]+)")


class Checkouts:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root.resolve()
        self._top = git.find_root(self._root)

    @cached_property
    def _tops(self) -> list[Path]:
        if not self._top or not git.is_usable(self._root):
            return []
        lines = git.run(self._root, "worktree", "list", "--porcelain").splitlines()
        named = (line.removeprefix(b"worktree ") for line in lines if line.startswith(b"worktree "))
        return [Path(os.fsdecode(name)).resolve() for name in named]

    def twin(self, folder: str) -> Path | None:
        """The workspace's root in another worktree, if `folder` is under that root."""
        if not self._top or not os.path.isabs(folder) or not folder.isprintable():
            return None
        real = Path(os.path.realpath(folder))
        tops = [top for top in self._tops if real.is_relative_to(top)]
        if (removed := _REMOVED.match(str(real))) and not os.path.exists(removed[1]):
            beside = tuple(f"{top}{mark}" for top in self._tops for mark in ("__", "-", "."))
            if tops or removed[1].startswith(tuple(f"{start}worktrees" for start in beside)):
                tops.append(Path(removed[1]))
        top = max(tops, key=lambda path: len(path.parts), default=self._top)
        root = top / self._root.relative_to(self._top)
        if top == self._top or not real.is_relative_to(root):
            return None
        if git.find_root(real) != top and top in self._tops and top.exists():
            return None  # Another repository, nested in that one.
        # The log's own spelling, which may pass through a link, is what its paths begin with.
        spelled = (Path(folder), *Path(folder).parents)
        return next((path for path in spelled if Path(os.path.realpath(path)) == root), root)
