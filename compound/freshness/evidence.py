"""Whether the code that a record cites is still as the record describes it."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from compound.base import limits
from compound.base.errors import CompoundError, as_compound_error
from compound.freshness import names
from compound.freshness.anchors import anchors, traces
from compound.freshness.fingerprint import CitedFile
from compound.freshness.gone_names import used_in
from compound.freshness.history_cache import NEWS, Gone, HistoryCache, Known, still_known
from compound.freshness.names import LEANED_ON, Names, Subject, fits, mentions
from compound.freshness.past import Past, is_writing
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

    @property
    def path(self) -> str:
        """Where the file is now."""
        return self.moved_to or self.citation.path

    @property
    def is_deleted(self) -> bool:
        return self.status == "missing" and not self.moved_to

    @property
    def is_whole(self) -> bool:
        return not (self.citation.anchors or self.citation.fix)

    @property
    def broken_fix(self) -> Anchor | None:
        return self.citation.fix if self.citation.fix in self.broken else None


class Report(NamedTuple):
    status: EvidenceStatus
    freshness: Freshness
    files: list[FileState]
    gone: tuple[Gone, ...] = ()

    @property
    def alarms(self) -> list[Gone]:
        return [one for one in self.gone if one.is_alarm]


class Evidence:
    """One look at the code. Make a new one to see later changes.

    It never reads history itself. It uses `known`, or else what the last `check` left in the cache.
    """

    def __init__(
        self,
        workspace: Workspace,
        cache: HistoryCache | None = None,
        known: Mapping[str, Known] | None = None,
    ) -> None:
        self.workspace = workspace
        self._cache, self._known = cache or HistoryCache(workspace), known
        self._states: dict[Citation, FileState] = {}
        self._sought: set[Citation] = set()  # Those that were missing, and may have moved.
        self._of_many: dict[tuple[str, str], tuple[Known, list[Citation]]] = {}

    def of(self, record: Record) -> Report:
        whole = record.whole
        if whole is record:
            return self._report(record.citations, _weighed_for(record, self._known_of(whole)))
        # Code is watched for a whole file. One lesson of many answers for what it names itself.
        if (key := (whole.path, whole.digest)) not in self._of_many:
            known = self._known_of(whole)
            self._of_many[key] = known, known.applied_to(whole.citations)
        known, cited = self._of_many[key]
        named = [one for one in cited if mentions(record.text, one.path)]
        gone = tuple(one for one in known.gone if mentions(record.text, one.name))
        return self._report(named, _weighed_for(record, Known(gone=gone, names=known.names)))

    def of_all(self, subjects: list[Subject]) -> dict[str, Report]:
        """By path, for the records of which `known` has just been learned."""
        facts = []
        for subject in subjects:
            known = (self._known or {}).get(subject.path, Known())
            known = known._replace(citations=()) if subject.is_settled else known
            facts.append((subject, _weighed(known, subject.names, subject.accepted)))
        self.states(cited for one, known in facts for cited in known.applied_to(one.citations))
        return {one.path: self._report(one.citations, known) for one, known in facts}

    def sources(self, record: Record) -> list[str] | None:
        """Every path on which `of(record)` depends, or None if that takes a search of the code."""
        files = self.of(record).files
        if any(one.citation in self._sought for one in files):
            return None
        known = still_known(self._cache.known(record.path), record.whole)
        paths = [
            path for one in files for path in (one.path, *one.citation.moved_into[:_NEW_HOMES])
        ]
        paths += [one.file or one.name for one in known.gone]
        if self._known is not None:
            return [*paths, *self._known.get(record.path, Known()).witnesses]
        state = os.path.basename(self.workspace.state_folder(create=False) or "")
        return [*paths, f".compound/{state}/{NEWS}"]

    def _known_of(self, record: Record) -> Known:
        if self._known is not None:
            return still_known(self._known.get(record.path), record)
        known = still_known(self._cache.known(record.path), record)
        return known._replace(gone=tuple(one for one in known.gone if not self._is_back(one)))

    def _report(self, stored: list[Citation], known: Known) -> Report:
        """`known` has been `_weighed`."""
        in_passing = [one.name for one in known.gone if one.uses < LEANED_ON]
        files = [
            # A file that was pinned only for being named is judged as that name is.
            file._replace(freshness="drifted")
            if file.is_deleted
            and file.is_whole
            and any(fits(name, file.path) for name in in_passing)
            else file
            for file in self.states(known.applied_to(stored))
        ]
        status: EvidenceStatus = "unknown"
        freshness: Freshness = "unpinned"
        if any(file.citation.sha256 for file in files):
            status = min((file.status for file in files), key=get_args(EvidenceStatus).index)
            freshness = min((file.freshness for file in files), key=get_args(Freshness).index)
        if any(one.is_alarm for one in known.gone):
            freshness = "stale"
        elif freshness != "stale" and any(one.uses and not one.successor for one in known.gone):
            freshness = "drifted"
        elif known.gone and freshness == "fresh":
            freshness = "intact"
        return Report(status, freshness, files, known.gone)

    def _is_back(self, gone: Gone) -> bool:
        """Whether the name has returned to its place since `check` ran, as on another branch."""
        if gone.is_path:
            return os.path.lexists(self.workspace.root / (gone.file or gone.name))
        with suppress(OSError, CompoundError):
            file = CitedFile(self.workspace, gone.file or "")
            return gone.name.encode() in used_in(file.path, file.data)
        return False

    def states(self, citations: Iterable[Citation]) -> list[FileState]:
        """Asked for all citations at once, it reads each file once and holds one at a time."""
        citations = list(citations)
        new = sorted(set(citations).difference(self._states), key=lambda cited: cited.path)
        pinned = []
        for path, grouped in groupby(new, lambda citation: citation.path):
            group = list(grouped)
            try:
                file = CitedFile(self.workspace, path)
            except (FileNotFoundError, NotADirectoryError):
                self._states |= {cited: _missing(cited) for cited in group}
                # History has followed its own files already, and git is not asked again.
                pinned += [cited for cited in group if cited.sha256 and not cited.is_inferred]
            except (OSError, CompoundError) as error:
                cause = as_compound_error(error).message
                self._states |= {cited: _unknown(cited, cause) for cited in group}
            else:
                self._states |= {citation: self._compare(citation, file) for citation in group}
        if pinned:
            self._find(pinned)
        return [self._states[citation] for citation in citations]

    def _find(self, missing: list[Citation]) -> None:
        self._sought.update(missing)
        try:
            causes = git.left_out(self.workspace.root, {cited.path for cited in missing})
            self._past.look_up(cited.path for cited in missing)
            for cited in missing:
                cause = causes.get(cited.path, "")
                self._states[cited] = _unknown(cited, cause) if cause else self._followed(cited)
        except (OSError, CompoundError) as error:  # It may only have moved, and git will not say.
            cause = as_compound_error(error).message
            self._states |= {cited: _unknown(cited, cause) for cited in missing}

    def _followed(self, citation: Citation) -> FileState:
        past, path = self._past, citation.path
        commit, new = past.departure(path)
        is_untold = not commit and path not in past.committed
        if new := new or (self._unchanged_copy(citation) if is_untold else None):
            state = self._compare(citation, CitedFile(self.workspace, new))
            freshness = "intact" if state.freshness == "fresh" else state.freshness
            return state._replace(status="missing", freshness=freshness, moved_to=new)
        name = path.rpartition("/")[2]
        if is_untold and (same := past.paths(None).matching([name])):
            cause = (
                f"it is gone, and the history here cannot tell whether it became {same[name][0]}"
            )
            return _unknown(citation, cause)
        return _missing(citation)

    def _unchanged_copy(self, citation: Citation) -> str | None:
        """Where history cannot tell, a file that git has not seen yet may be the very same."""
        suffix = os.path.splitext(citation.path)[1]
        new = sorted(
            p for p in self._past.now if p.endswith(suffix) and p not in self._past.committed
        )
        for path in new[: limits.MOVE_SEARCH_FILES]:
            with suppress(OSError, CompoundError):
                if CitedFile(self.workspace, path).has(citation.sha256):
                    return path
        return None

    @cached_property
    def _past(self) -> Past:
        return Past(self.workspace)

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
        fix = citation.fix
        if not (fix and traces.is_valid(fix) and file.can_anchor):
            return FileState(citation, "changed", "drifted")
        key = ("remains", fix.match, file.path, file.sha256)
        remains = traces.Remains(
            *self._cache.cached(*key, compute=lambda: traces.remains(fix, file.phrases))
        )
        if remains.is_undone and not any(
            self._keeps(fix, p) for p in citation.moved_into[:_NEW_HOMES]
        ):
            return FileState(citation, "changed", "stale", None, (fix,))
        return FileState(citation, "changed", "intact" if remains.kept >= 0.5 else "drifted")

    def _keeps(self, fix: Anchor, path: str) -> bool:
        with suppress(OSError, CompoundError):
            return bool(traces.added_among(fix, CitedFile(self.workspace, path).phrases))
        return False


def _weighed(known: Known, used: Names, accepted: Collection[str]) -> Known:
    """With how far the advice leans on each gone name, the most first."""
    gone = {one.name: one for one in known.gone}
    # Where `check` has not run, the record alone tells that an accepted name is gone.
    for name in sorted(set(accepted).difference(gone, known.names)):
        gone[name] = Gone(name, "/" in name or "." in name, was_defined=True)
    found = []
    for name, one in gone.items():
        uses = used.advised.get(name, 0) + (used.sampled.get(name, 0) if one.was_defined else 0)
        if one.is_path and is_writing(one.file or name):
            uses = 0  # A plan or a changeset is meant to go.
        if uses or name not in accepted:
            found.append(one._replace(uses=uses, is_accepted=name in accepted))
    found.sort(key=lambda one: (not one.is_alarm, -one.uses))
    return known._replace(gone=tuple(found))


def _weighed_for(record: Record, known: Known) -> Known:
    accepted = names.accepted_in(record)
    return _weighed(known, names.of_record(record), accepted) if known.gone or accepted else known


def _missing(citation: Citation) -> FileState:
    if citation.is_inferred:
        return _unknown(citation, "it is not in this checkout")
    return FileState(citation, "missing", "stale")


def _unknown(citation: Citation, cause: str) -> FileState:
    return FileState(citation, "unknown", "unknown", cause=cause)
