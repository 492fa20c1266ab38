"""Where a cited file has gone. Git's renames help, but the record alone is enough."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from compound.anchors import anchors
from compound.base import limits
from compound.base.errors import CompoundError
from compound.evidence.fingerprint import CitedFile
from compound.project import git
from compound.project.files import code_files
from compound.project.workspace import Workspace
from compound.records.citations import Citation

_RECENT_COMMITS = 300
# Under another name, a file is known by its anchors only if they hold this many words.
_TELLING_WORDS = 3


class Moves:
    """Each question is put to git once, and each candidate is read once."""

    def __init__(self, workspace: Workspace, read: dict[str, CitedFile | None]) -> None:
        self._workspace, self._read = workspace, read
        self._unspent_bytes = limits.MOVE_SEARCH_BYTES

    def find(self, citation: Citation) -> CitedFile | None:
        path, deleted = self._follow(citation.path)
        if deleted is None and path != citation.path:
            return self._file(path)
        name = posixpath.basename(path)
        same_type = self._by_suffix.get(posixpath.splitext(name)[1], [])
        if deleted is not None:
            # A file that stood beside the deleted one is its twin, not its new home.
            same_type = [other for other in same_type if self._added_at.get(other, -1) >= deleted]
        same_name = [path for path in same_type if posixpath.basename(path) == name]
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

    def _follow(self, path: str) -> tuple[str, int | None]:
        """The file's last name that git knows, and the step that deleted it, if one did."""
        if path not in self._departures:
            return path, None
        step, new = self._departures[path][-1]
        while new:
            path = new
            later = [
                departure for departure in self._departures.get(path, ()) if departure[0] > step
            ]
            if not later:
                return path, None
            step, new = later[0]
        return path, step

    @cached_property
    def _steps(self) -> list[list[tuple[str | None, str | None]]]:
        with suppress(CompoundError):  # Without git, the search by content still runs.
            return git.file_moves(self._workspace.root, _RECENT_COMMITS)
        return []

    @cached_property
    def _departures(self) -> dict[str, list[tuple[int, str | None]]]:
        """Each path's renames and deletions, as (step, new name)."""
        departures = defaultdict(list)
        for step, pairs in enumerate(self._steps):
            for old, new in pairs:
                departures[old or ""].append((step, new))
        return departures

    @cached_property
    def _added_at(self) -> dict[str, int]:
        """The step that added each recent file, under whatever name."""
        added_at: dict[str, int] = {}
        for step, pairs in enumerate(self._steps):
            added_at |= {new: added_at.get(old, -1) if old else step for old, new in pairs if new}
        return added_at

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        with suppress(CompoundError):
            for path in code_files(self._workspace):
                groups[posixpath.splitext(path)[1]].append(path)
        return groups

    def _file(self, path: str) -> CitedFile | None:
        if path not in self._read and self._unspent_bytes > 0:
            self._read[path] = None
            with suppress(OSError, CompoundError):
                self._read[path] = file = CitedFile(self._workspace, path)
                self._unspent_bytes -= len(file.data)
        return self._read.get(path)
