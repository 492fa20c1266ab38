"""Whether the code that a record cites is still as the record describes it."""

import os
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from compound.base.errors import CompoundError
from compound.evidence.fingerprint import CitedFile
from compound.project.workspace import Workspace
from compound.records.citations import Anchor, Citation
from compound.records.record import Record

if TYPE_CHECKING:
    from compound.evidence.moves import Moves

# A record takes the first of these that any of its files has.
EvidenceStatus = Literal["missing", "changed", "unknown", "unchanged"]
Freshness = Literal["unpinned", "stale", "drifted", "unknown", "intact", "fresh"]


class FileState(NamedTuple):
    citation: Citation
    status: EvidenceStatus
    freshness: Freshness
    moved_to: str | None = None
    broken: tuple[Anchor, ...] = ()
    broken_at: tuple[int, ...] = ()  # The line where each is now, if `Evidence` was asked.

    @property
    def path(self) -> str:
        """Where the file is now."""
        return self.moved_to or self.citation.path


class Report(NamedTuple):
    status: EvidenceStatus
    freshness: Freshness
    files: list[FileState]


class Evidence:
    """One look at the code. Make a new one to see later changes."""

    def __init__(self, workspace: Workspace, locate_breaks: bool = False) -> None:
        self.workspace = workspace
        self._locate_breaks = locate_breaks
        self._states: dict[Citation, FileState] = {}
        self._read: dict[str, CitedFile | None] = {}

    def of(self, record: Record) -> Report:
        files = self.states(record.citations)
        if not any(citation.sha256 for citation in record.citations):
            return Report("unknown", "unpinned", files)
        status = min((file.status for file in files), key=get_args(EvidenceStatus).index)
        freshness = min((file.freshness for file in files), key=get_args(Freshness).index)
        return Report(status, freshness, files)

    def states(self, citations: Iterable[Citation]) -> list[FileState]:
        """Asked for all citations at once, it reads each file once and holds one at a time."""
        citations = list(citations)
        # The missing come first: what the search for them reads need not be read again.
        new = sorted(
            set(citations).difference(self._states),
            key=lambda cited: (os.path.exists(self.workspace.root / cited.path), cited.path),
        )
        for path, grouped in groupby(new, lambda citation: citation.path):
            group = list(grouped)
            try:
                file = self._read.get(path) or CitedFile(self.workspace, path)
            except (FileNotFoundError, NotADirectoryError):
                self._states |= {citation: self._of_missing(citation) for citation in group}
            except (OSError, CompoundError):
                self._states |= {cited: FileState(cited, "unknown", "unknown") for cited in group}
            else:
                self._states |= {citation: self._compare(citation, file) for citation in group}
        return [self._states[citation] for citation in citations]

    def _of_missing(self, citation: Citation) -> FileState:
        moved = self._moves.find(citation) if citation.sha256 else None
        if moved is None:
            return FileState(citation, "missing", "stale")
        state = self._compare(citation, moved)
        freshness = "intact" if state.freshness == "fresh" else state.freshness
        return state._replace(status="missing", freshness=freshness, moved_to=moved.path)

    @cached_property
    def _moves(self) -> "Moves":
        from compound.evidence.moves import Moves

        return Moves(self.workspace, self._read)

    def _compare(self, citation: Citation, file: CitedFile) -> FileState:
        if not citation.sha256:
            return FileState(citation, "unknown", "unknown")
        if file.has(citation.sha256):
            return FileState(citation, "unchanged", "fresh")
        if not citation.anchors:
            return FileState(citation, "changed", "drifted")
        from compound.anchors import anchors

        source = file.source
        if source is None or not all(map(anchors.is_valid, citation.anchors)):
            return FileState(citation, "changed", "drifted")
        broken = tuple(anchor for anchor in citation.anchors if not source.holds(anchor))
        lines = tuple(source.likely_place(anchor)[0] for anchor in broken if self._locate_breaks)
        return FileState(citation, "changed", "stale" if broken else "intact", None, broken, lines)
