"""Whether the code that a record cites is still as the record describes it."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from compound.base.errors import CompoundError, as_compound_error
from compound.evidence.fingerprint import CitedFile
from compound.project import git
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
    cause: str = ""  # Why it is unknown.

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
        new = sorted(set(citations).difference(self._states), key=lambda cited: cited.path)
        # The missing come first: what the search for them reads need not be read again.
        self._find([cited for cited in new if self._is_missing(cited.path)])
        for path, grouped in groupby(new, lambda citation: citation.path):
            if not (group := [cited for cited in grouped if cited not in self._states]):
                continue
            try:
                file = self._read.get(path) or CitedFile(self.workspace, path)
            except (OSError, CompoundError) as error:
                cause = as_compound_error(error).message
                self._states |= {cited: _unknown(cited, cause) for cited in group}
            else:
                self._states |= {citation: self._compare(citation, file) for citation in group}
        return [self._states[citation] for citation in citations]

    def _is_missing(self, path: str) -> bool:
        try:
            self.workspace.path(path).stat()
        except (OSError, CompoundError) as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return False

    def _find(self, missing: list[Citation]) -> None:
        self._states |= {cited: FileState(cited, "missing", "stale") for cited in missing}
        if not (pinned := [cited for cited in missing if cited.sha256]):
            return
        try:
            causes = git.left_out(self.workspace.root, {cited.path for cited in pinned})
            self._moves.look_up(cited.path for cited in pinned if cited.path not in causes)
            for cited in pinned:
                found = causes.get(cited.path) or self._moves.find(cited)
                if isinstance(found, str):
                    self._states[cited] = _unknown(cited, found)
                elif found:
                    self._states[cited] = self._moved(cited, found)
        except (OSError, CompoundError) as error:  # It may only have moved, and git will not say.
            cause = as_compound_error(error).message
            self._states |= {cited: _unknown(cited, cause) for cited in pinned}

    def _moved(self, citation: Citation, file: CitedFile) -> FileState:
        state = self._compare(citation, file)
        freshness = "intact" if state.freshness == "fresh" else state.freshness
        return state._replace(status="missing", freshness=freshness, moved_to=file.path)

    @cached_property
    def _moves(self) -> "Moves":
        from compound.evidence.moves import Moves

        return Moves(self.workspace, self._read)

    def _compare(self, citation: Citation, file: CitedFile) -> FileState:
        if not citation.sha256:
            return _unknown(citation, "it has no fingerprint yet")
        if file.has(citation.sha256):
            return FileState(citation, "unchanged", "fresh")
        if not citation.anchors:
            return FileState(citation, "changed", "drifted")
        from compound.anchors import anchors

        if any(map(anchors.is_newer, citation.anchors)):
            cause = "it has changed, and only a newer compound can read its anchors"
            return FileState(citation, "changed", "unknown", cause=cause)
        source = file.source
        if source is None or not all(map(anchors.is_valid, citation.anchors)):
            return FileState(citation, "changed", "drifted")
        broken = tuple(anchor for anchor in citation.anchors if not source.holds(anchor))
        lines = tuple(source.likely_place(anchor)[0] for anchor in broken if self._locate_breaks)
        return FileState(citation, "changed", "stale" if broken else "intact", None, broken, lines)


def _unknown(citation: Citation, cause: str) -> FileState:
    return FileState(citation, "unknown", "unknown", cause=cause)
