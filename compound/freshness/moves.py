"""Where a cited file has gone. Git's history decides; without it, the file's content does."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice

from compound.base import limits
from compound.base.errors import CompoundError
from compound.freshness.anchors import anchors
from compound.freshness.fingerprint import CitedFile
from compound.project import git, git_log
from compound.project.files import code_files, is_code
from compound.project.git_log import Edit
from compound.project.workspace import Workspace
from compound.records.citations import Citation

# Under another name, a file is known by its anchors only if they hold this many words.
_TELLING_WORDS = 3
_MOST_RENAMES = 20


class Moves:
    """Each question is put to git once, and each candidate is read once."""

    def __init__(self, workspace: Workspace, read: dict[str, CitedFile | None]) -> None:
        self._workspace, self._read = workspace, read
        self._unspent_bytes = limits.MOVE_SEARCH_BYTES
        self._removals: dict[str, str | None] = {}
        self._edits: dict[tuple[str, ...], list[Edit]] = {}

    def look_up(self, paths: Iterable[str]) -> None:
        """Learn the commit that last removed each path, in one walk of the history."""
        new = set(paths).difference(self._removals)
        if new and self._head:
            options = ("--first-parent", "-m", "--diff-filter=D", self._head)
            for commit in reversed(git_log.commits(self._workspace.root, *options, paths=new)):
                self._removals |= {edit.path: commit.id for edit in commit.edits}
        self._removals |= dict.fromkeys(new.difference(self._removals))

    def find(self, citation: Citation) -> CitedFile | str | None:
        """The file in its new place, or why that cannot be told, or None if it is gone."""
        path, last_seen = self._follow(citation.path)
        if last_seen is None and path != citation.path:
            return self._file(path)
        if last_seen is None:
            found = self._by_content(citation, path, self._by_suffix)
            if not found or found.has(citation.sha256) or self._is_new(found.path):
                return found
            # The same lines in another file may always have been there.
            history = "a shallow clone" if self._is_shallow else "the history here"
            return f"it is gone, and {history} cannot tell whether it became {found.path}"
        # A file that stood beside the deleted one is its twin, not its new home.
        added = [edit.path for edit in self._between(last_seen) if edit.old_blob is None]
        newer = [other for other in (*added, *self._untracked) if is_code(self._workspace, other)]
        return self._by_content(citation, path, _by_suffix(newer))

    def _follow(self, path: str) -> tuple[str, str | None]:
        """The file's last name that git knows, and the last commit with it, if it was deleted."""
        for _ in range(_MOST_RENAMES if self._head else 0):
            change: tuple[str, ...] = ("HEAD",)
            if not any(edit.old_path == path for edit in self._between(*change)):
                self.look_up([path])
                if not (commit := self._removals[path]):
                    break
                change = (f"{commit}^", commit)
            renamed = (e.path for e in self._between(*change) if e.old_path == path and e.blob)
            if not (new := next(renamed, None)):
                return path, change[0]
            path = new
            if os.path.lexists(self._workspace.root / path):
                break
        return path, None

    def _by_content(
        self, citation: Citation, path: str, by_suffix: dict[str, list[str]]
    ) -> CitedFile | None:
        name = _name(path)
        same_type = _nearest(path, by_suffix.get(_suffix(path), []))
        same_name = [other for other in same_type if _name(other) == name]
        words = {w for a in citation.anchors if not a.removed for w in re.findall(r"\w+", a.text)}
        telling = words if len(words) >= _TELLING_WORDS else set()
        return self._only(same_name, citation, words) or self._only(same_type, citation, telling)

    def _only(self, paths: list[str], citation: Citation, words: set[str]) -> CitedFile | None:
        """The one file with the same fingerprint, or else the one with all the anchors."""
        files = [file for file in map(self._file, paths) if file and file.data.strip()]
        fitting = [file for file in files if file.has(citation.sha256)]
        if not fitting and words and all(map(anchors.is_valid, citation.anchors)):
            # A comment's words may be gone, so the quick test asks only for most of them.
            clues = [word.encode() for word in sorted(words, key=len)[-5:]]
            likely = [f for f in files if 2 * sum(clue in f.data for clue in clues) >= len(clues)]
            fitting = [f for f in likely if f.source and all(map(f.source.holds, citation.anchors))]
        return fitting[0] if len(fitting) == 1 else None

    @cached_property
    def _head(self) -> str | None:
        root = self._workspace.root
        return git.find_commit(root, "HEAD") if git.is_usable(root) else None

    @cached_property
    def _is_shallow(self) -> bool:
        return self._head is not None and git.is_shallow(self._workspace.root)

    def _is_new(self, path: str) -> bool:
        if not self._head:
            return False
        staged = (edit.path for edit in self._between("HEAD") if edit.old_blob is None)
        return path in self._untracked or path in staged

    def _between(self, *revisions: str) -> list[Edit]:
        if revisions not in self._edits:
            self._edits[revisions] = git_log.edits(self._workspace.root, *revisions, renames=True)
        return self._edits[revisions]

    @cached_property
    def _untracked(self) -> list[str]:
        return git.untracked(self._workspace.root)

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        return _by_suffix(code_files(self._workspace))

    def _file(self, path: str) -> CitedFile | None:
        if path not in self._read and self._unspent_bytes > 0:
            self._read[path] = None
            with suppress(OSError, CompoundError):
                self._read[path] = file = CitedFile(self._workspace, path)
                self._unspent_bytes -= len(file.data)
        return self._read.get(path)


def _name(path: str) -> str:
    return f"/{posixpath.basename(path)}"


def _suffix(path: str) -> str:
    _, dot, suffix = path.rpartition(".")
    return suffix if dot and "/" not in suffix else ""


def _by_suffix(paths: list[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[_suffix(path)].append(path)
    return groups


def _nearest(path: str, others: list[str]) -> list[str]:
    """Those with the same name, then those in its folder, in the folder above, and so on."""
    name, most = _name(path), limits.MOVE_SEARCH_FILES
    found = [other for other in others if other.endswith(name) or other == name[1:]][:most]
    folders = [path[: slash.end()] for slash in re.finditer("/", path)]
    for folder in (*reversed(folders), ""):
        found += islice((other for other in others if other.startswith(folder)), most)
    return list(dict.fromkeys(found))[:most]
