"""Whether the code that a record cites is still as the record describes it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from compound.base.errors import CompoundError, as_compound_error
from compound.freshness.anchors import anchors, traces
from compound.freshness.fingerprint import CitedFile
from compound.freshness.history_cache import (
    FILE,
    Gone,
    HistoryCache,
    Known,
    Remains,
    mentions,
    still_known,
    with_accepted,
)
from compound.freshness.moves import Moves
from compound.project import git
from compound.project.workspace import Workspace
from compound.records.citations import Anchor, Citation
from compound.records.record import Record

# A record takes the first of these that any of its files has.
EvidenceStatus = Literal["missing", "changed", "unknown", "unchanged"]
Freshness = Literal["unpinned", "stale", "drifted", "unknown", "intact", "fresh"]
_NEW_HOMES = 8  # Of those that a record lists for one fix.


class FileState(NamedTuple):
    citation: Citation
    status: EvidenceStatus
    freshness: Freshness
    moved_to: str | None = None
    broken: tuple[Anchor, ...] = ()
    cause: str = ""  # Why it is unknown.
    remains: Remains | None = None  # Of a fix that was inferred from history.

    @property
    def path(self) -> str:
        """Where the file is now."""
        return self.moved_to or self.citation.path

    @property
    def broken_fix(self) -> Anchor | None:
        return self.citation.fix if self.citation.fix in self.broken else None


class Report(NamedTuple):
    status: EvidenceStatus
    freshness: Freshness
    files: list[FileState]
    gone: tuple[Gone, ...] = ()

    @property
    def unaccepted(self) -> list[Gone]:
        return [one for one in self.gone if not one.is_accepted]


class Evidence:
    """One look at the code. Make a new one to see later changes.

    It never reads history itself. It uses `known`, or else what the last `check` left in memory.
    """

    def __init__(
        self,
        workspace: Workspace,
        memory: HistoryCache | None = None,
        known: Mapping[str, Known] | None = None,
    ) -> None:
        self.workspace = workspace
        self._memory, self._known = memory or HistoryCache(workspace), known
        self._states: dict[Citation, FileState] = {}
        self._read: dict[str, CitedFile | None] = {}
        self._of_many: dict[tuple[str, str], tuple[Known, list[Citation]]] = {}

    def of(self, record: Record) -> Report:
        whole = record.whole
        if whole is record:
            return self.report(record.citations, with_accepted(self._known_of(whole), record))
        # Code is watched for a whole file. One lesson of many answers for what it names itself.
        if (key := (whole.path, whole.digest)) not in self._of_many:
            known = self._known_of(whole)
            self._of_many[key] = known, known.applied_to(whole.citations)
        known, cited = self._of_many[key]
        named = [one for one in cited if mentions(record.text, one.path)]
        gone = tuple(one for one in known.gone if mentions(record.text, one.name))
        return self.report(named, with_accepted(Known(gone=gone, names=known.names), record))

    def sources(self, record: Record) -> list[str] | None:
        """Every path on which `of(record)` depends, or None if that takes a search of the code."""
        files = self.of(record).files
        if any(
            self._is_missing(one.citation.path) and not one.citation.is_inferred for one in files
        ):
            return None
        known = still_known(self._memory.known(record.path), record.whole)
        paths = [
            path for one in files for path in (one.path, *one.citation.moved_into[:_NEW_HOMES])
        ]
        paths += [one.file or one.name for one in known.gone]
        state = os.path.basename(self.workspace.state_folder(create=False) or "")
        return [*paths, f".compound/{state}/{FILE}"]

    def _known_of(self, record: Record) -> Known:
        if self._known is not None:
            return still_known(self._known.get(record.path), record)
        known = still_known(self._memory.known(record.path), record)
        return known._replace(gone=tuple(one for one in known.gone if not self._is_back(one)))

    def report(self, stored: list[Citation], known: Known) -> Report:
        files = _weighed(self.states(known.applied_to(stored)))
        status: EvidenceStatus = "unknown"
        freshness: Freshness = "unpinned"
        if any(file.citation.sha256 for file in files):
            status = min((file.status for file in files), key=get_args(EvidenceStatus).index)
            freshness = min((file.freshness for file in files), key=get_args(Freshness).index)
        dead = [one for one in known.gone if not one.has_only_moved]
        if not all(one.is_accepted for one in dead):
            freshness = "stale"
        elif dead and freshness != "stale":
            freshness = "drifted"
        elif known.gone and freshness == "fresh":
            freshness = "intact"
        return Report(status, freshness, files, known.gone)

    def _is_back(self, gone: Gone) -> bool:
        """Whether the name has returned to its place since `check` ran, as on another branch."""
        if gone.is_path:
            return os.path.lexists(self.workspace.root / (gone.file or gone.name))
        with suppress(OSError, CompoundError):
            return gone.file is not None and CitedFile(self.workspace, gone.file).uses(gone.name)
        return False

    def states(self, citations: Iterable[Citation]) -> list[FileState]:
        """Asked for all citations at once, it reads each file once and holds one at a time."""
        citations = list(citations)
        new = sorted(set(citations).difference(self._states), key=lambda cited: cited.path)
        # The missing come first: what the search for them reads need not be read again.
        missing = set(filter(self._is_missing, {cited.path for cited in new}))
        self._find([cited for cited in new if cited.path in missing])
        for path, grouped in groupby(new, lambda citation: citation.path):
            if path in missing:
                continue
            group = list(grouped)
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
        # History has followed its own files already, and git is not asked again.
        cause = "it is not in this checkout"
        self._states |= {cited: _unknown(cited, cause) for cited in missing if cited.is_inferred}
        if not (pinned := [cited for cited in missing if cited.sha256 and not cited.is_inferred]):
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
    def _moves(self) -> Moves:
        return Moves(self.workspace, self._read)

    def _compare(self, citation: Citation, file: CitedFile) -> FileState:
        if not citation.sha256:
            return _unknown(citation, "it has no fingerprint yet")
        if file.has(citation.sha256):
            return FileState(citation, "unchanged", "fresh")
        if not citation.anchors:
            return self._by_trace(citation, file)
        if any(map(anchors.is_newer, citation.anchors)):
            cause = "it has changed, and only a newer compound can read its anchors"
            return FileState(citation, "changed", "unknown", cause=cause)
        source = file.source
        if source is None or not all(map(anchors.is_valid, citation.anchors)):
            return FileState(citation, "changed", "drifted")
        broken = tuple(anchor for anchor in citation.anchors if not source.holds(anchor))
        return FileState(citation, "changed", "stale" if broken else "intact", None, broken)

    def _by_trace(self, citation: Citation, file: CitedFile) -> FileState:
        if not (citation.fix and file.can_anchor):
            return FileState(citation, "changed", "drifted")
        fix, homes = citation.fix, [file]
        for path in citation.moved_into[:_NEW_HOMES]:
            with suppress(OSError, CompoundError):
                homes.append(CitedFile(self.workspace, path))
        key = ("remains", fix.match, file.path, *(home.sha256 for home in homes))
        if not (found := self._memory.cached(*key, compute=lambda: _remains(fix, homes))):
            return FileState(citation, "changed", "drifted")
        remains = Remains(*found)
        if remains.is_lost:
            return FileState(citation, "changed", "stale", None, (fix,), remains=remains)
        freshness: Freshness = "intact" if remains.kept >= 0.5 else "drifted"
        return FileState(citation, "changed", freshness, remains=remains)


def _remains(fix: Anchor, homes: list[CitedFile]) -> tuple[int, float, float] | None:
    if not traces.is_valid(fix):
        return None
    elsewhere = (traces.added_among(fix, home.phrases) for home in homes[1:] if home.can_anchor)
    size, kept, back = traces.remains(fix, homes[0].phrases.union(*elsewhere))
    # Where lines were taken out to another file, their old neighbours meet again.
    return size, kept, 0 if homes[1:] else back


def _weighed(files: list[FileState]) -> list[FileState]:
    """A fix in several files outlives the rewriting of one, though not the undoing of one."""
    if not any(file.broken_fix for file in files):
        return files
    parts = [
        file.remains or Remains(traces.size(fix), 1, 0)
        for file in files
        if (fix := file.citation.fix) and traces.is_valid(fix)
    ]
    size = sum(part.size for part in parts)
    if not size or Remains(size, sum(part.size * part.kept for part in parts) / size, 0).is_lost:
        return files
    return [
        file._replace(freshness="drifted", broken=())
        if file.remains and file.remains.is_lost and not file.remains.is_undone
        else file
        for file in files
    ]


def _unknown(citation: Citation, cause: str) -> FileState:
    return FileState(citation, "unknown", "unknown", cause=cause)
