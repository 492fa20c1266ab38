"""Paths in a log, as paths in this workspace."""

import os
import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from compound.base.masking import clean
from compound.project.workspace import Workspace
from compound.shell.commands import join

_CREDENTIALS = re.compile(r"(?i)(?:^|/)\.(?:ssh|aws|gnupg)(?:/|$)")
_NAME_BYTES, _PATH_LENGTH = 255, 1000
_HOME = re.compile(r"(?<![\w.:/])(?:/home/|/Users/|[A-Za-z]:[/\\]Users[/\\])[^\s/\\]+")


class Privacy:
    """Which files must not be quoted. Git is asked about each once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, bool] = {}

    def of(self, paths: list[str]) -> set[str]:
        if unknown := list({path for path in paths if path not in self._known}):
            hidden = self._workspace.private(unknown)
            self._known |= {path: path in hidden for path in unknown}
        return {path for path in paths if self._known[path]}


class LogPaths:
    """A log that began in an unrelated folder is taken to be about a copy of the workspace."""

    def __init__(
        self, workspace: Workspace, privacy: Privacy, began_in: str, twin: Path | None
    ) -> None:
        """`twin` is the workspace's root in the other worktree where the log began."""
        self._workspace = workspace
        self._base = join(str(twin or began_in), ".")
        self._is_local = (
            twin is None
            and os.path.isabs(began_in)
            and clean(began_in) == began_in
            and (
                workspace.resolve(began_in) is not None
                or workspace.root.resolve().is_relative_to(os.path.realpath(began_in))
            )
        )
        roots = {str(workspace.root), str(workspace.root.resolve())}
        spellings = (
            r"[/\\]".join(map(re.escape, re.split(r"[/\\]", root)))
            for root in (roots if self._is_local else {self._base})
            if len(root) > 1
        )
        either = "|".join(sorted(spellings, reverse=True)) or "(?!)"
        self._root = re.compile(rf"(?<![\w.-])(?:{either})(?:([/\\])|(?![\w.-]))")
        self.private = privacy.of
        self._brief = lru_cache(1000)(self._portable)
        self.relative = lru_cache(10_000)(self._relative)

    def _relative(self, path: str) -> str | None:
        """None outside the workspace. The workspace itself is ``""``."""
        if len(path) > _PATH_LENGTH or clean(path) != path or path.startswith("~"):
            return None
        if any(len(name) > _NAME_BYTES for name in path.encode().split(b"/")):
            return None
        if not self._is_local:
            if not f"{path}/".lower().startswith(posixpath.join(self._base, "").lower()):
                return None
            path = path[len(self._base) :].lstrip("/")
        return self._workspace.resolve(path)

    def source_file(self, path: str) -> str | None:
        """Like `relative`, but None for what compound itself keeps."""
        inside, records = self.relative(path), f"{self._workspace.records}/"
        return inside if inside and not inside.startswith((records, ".compound/")) else None

    def any_private(self, logged: Collection[str]) -> bool:
        """Whether any of these paths, as the log gives them, must not be quoted."""
        if any(map(_CREDENTIALS.search, logged)):
            return True
        return bool(self.private(list(filter(None, map(self.relative, logged)))))

    def portable(self, text: str) -> str:
        """Masked, and without this machine's folders."""
        return self._brief(text) if len(text) < _PATH_LENGTH else self._portable(text)

    def _portable(self, text: str) -> str:
        text = self._root.sub(lambda found: "" if found[1] else ".", clean(text))
        return _HOME.sub("~", text)

    def command(self, text: str, folder: str) -> str:
        """A command as it would be typed at the workspace's root."""
        inside = self.relative(folder)
        typed = f'"{inside}"' if inside and " " in inside else inside
        return self.portable(f"cd {typed} && {text}" if inside else text)
