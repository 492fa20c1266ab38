"""Draw candidates from agents' logs into the inbox."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.base.text import short_hash
from compound.extract import condense as condensing
from compound.extract import solutions, workflows
from compound.extract.discoveries import Discovery, Reading
from compound.extract.logs import logs
from compound.extract.logs.logs import Log
from compound.extract.paths import LogPaths
from compound.extract.recoveries import Recovery
from compound.inbox import inbox
from compound.inbox.candidates import Candidate, Workflow
from compound.inbox.store import InboxStore
from compound.project.config import ChatSettings
from compound.project.workspace import Workspace
from compound.results import ExtractResult

Progress = Callable[[str, int, int], None]
_REMEMBERED_LOGS = 1000
_PROGRESS_BYTES = 1 << 18


@masked
def extract(
    workspace: Workspace,
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    all_logs: bool = False,
    condense: bool = False,
    progress: Progress | None = None,
) -> ExtractResult:
    """Read the logs at `paths`; or else this workspace's latest conversation, or all of them."""
    if paths and all_logs:
        raise CompoundError("INVALID_INPUT", "Give paths or --all, not both.")
    chat = condensing.settings() if condense else None
    job = _Extraction(workspace, condense)
    chosen = _choose(workspace, paths, all_logs, job.warnings)
    meter = _LogProgress(sum(log.size for log in chosen), progress)
    for log in chosen:
        try:
            log.require_known_version()
            job.read(log, meter.advance)
        except (CompoundError, OSError) as error:
            if not all_logs:
                raise
            job.warnings.append(str(as_compound_error(error)))
        meter.before += log.size
    job.settle()
    if chat:
        job.condense(chat, progress)
    waiting = filter(None, map(job.inbox_store.waiting, job.added))
    return {
        "logs": len(job.seen),
        "candidates": [inbox.summary(candidate) for candidate in waiting],
        "updated": sorted(job.updated.difference(job.added)),
        "warnings": workspace.warnings + job.warnings,
    }


def _choose(
    workspace: Workspace,
    paths: Sequence[str | os.PathLike[str]],
    all_logs: bool,
    warnings: list[str],
) -> list[Log]:
    if paths:
        named = [log for path in dict.fromkeys(paths) for log in logs.named(Path(path))]
        for log in named:
            log.require_known_version()  # Before anything is written.
        return named
    own = logs.of(workspace)
    if not own:
        warnings.append(
            f"No {logs.HOST_NAMES} conversation began in {workspace.root}. If the logs are "
            "elsewhere, set DSH_HOME or CLAUDE_CONFIG_DIR, or name them."
        )
    if all_logs or not own:
        return own
    latest = own[-1].header
    return [log for log in own if log.header.is_same_conversation(latest)]


class _Tally(NamedTuple):
    """What is remembered of one log. The fields are the stored keys."""

    log: str
    source: dict[str, str]
    met: dict[str, int]
    steps: list[str]
    commands: dict[str, str]

    @property
    def extent(self) -> int:
        return sum(self.met.values()) + len(self.steps)


class _LogProgress:
    """Progress through all the logs together."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self._total, self._progress, self._shown = total, progress, 0
        self.before = 0  # The bytes of the logs that are done.

    def advance(self, position: int) -> None:
        done = min(self.before + position, self._total)  # A live log grows.
        if self._progress and done - self._shown >= _PROGRESS_BYTES:
            self._shown = done
            self._progress("Reading logs", done, self._total)


class _Extraction:
    def __init__(self, workspace: Workspace, keep_excerpts: bool) -> None:
        self._workspace, self._keep_excerpts = workspace, keep_excerpts
        self._excerpts: dict[str, str] = {}
        self.inbox_store = InboxStore(workspace)
        self.seen: list[_Tally] = []
        self.added: list[str] = []
        self.updated: set[str] = set()
        self.warnings: list[str] = []

    def read(self, log: Log, advance: Callable[[int], None]) -> None:
        if not log.header.folder:
            log = log._replace(header=log.header._replace(folder=str(self._workspace.root)))
        log_paths = LogPaths(self._workspace, log.header.folder)
        source = {"host": log.header.host, "conversation": short_hash(log.header.conversation)}
        reading = Reading(log_paths)
        for discovery in reading.discoveries(log.events(self.warnings, advance)):
            self._offer(discovery, source | {"time": discovery.time}, log_paths)
            if self._keep_excerpts and discovery.id not in self._excerpts:
                self._excerpts[discovery.id] = (
                    solutions.excerpt(discovery.found, log_paths, reading.may_quote_agent())
                    if isinstance(discovery.found, Recovery)
                    else ""
                )
        key = short_hash(log.header.host, log.header.conversation, log.header.subagent)
        source["time"] = reading.time
        self.seen.append(_Tally(key, source, reading.met, reading.steps, reading.commands))

    def _offer(self, discovery: Discovery, source: dict[str, str], log_paths: LogPaths) -> None:
        found = discovery.found
        if not self._is_new(discovery.id, discovery.time):
            return
        made = solutions.candidate(found, log_paths) if isinstance(found, Recovery) else found
        made.fix = short_hash(made.draft.get("resolution", ""))
        with self.inbox_store.lock():
            decided = self.inbox_store.decision(discovery.id)
            is_same_fix = decided is not None and decided.fix == made.fix
            if self._is_new(discovery.id, discovery.time) and not is_same_fix:
                self._add(made, source)

    def _is_new(self, candidate_id: str, time: str) -> bool:
        """An approved error comes back only if it needs another fix after its approval."""
        if self.inbox_store.waiting(candidate_id):
            return False
        decided = self.inbox_store.decision(candidate_id)
        return not decided or (decided.decision == "approved" and time > decided.time)

    def _add(self, candidate: Candidate, source: dict[str, str]) -> None:
        candidate.draft["source"] = source
        self.inbox_store.put(candidate)
        self.added.append(candidate.id)

    def settle(self) -> None:
        """Count across conversations. A log's new tally replaces its old, so none is doubled."""
        if not any(one.extent for one in self.seen):
            return
        with self.inbox_store.lock():
            stored = (self.inbox_store.read("seen", "logs") or {"logs": []})["logs"]
            before = [_Tally._make(map(one.get, _Tally._fields)) for one in stored]
            tallies = {one.log: one for one in before}
            for one in self.seen:
                # Another process may have read more of a live log, and finished first.
                tallies[one.log] = max(one, tallies.get(one.log, one), key=lambda t: t.extent)
            known = list(tallies.values())
            self._recount(known)
            self._find_workflows(known)
            if known != before:
                kept = [one._asdict() for one in known[-_REMEMBERED_LOGS:]]
                self.inbox_store.write("seen", {"logs": kept})

    def _recount(self, known: list[_Tally]) -> None:
        met = {candidate_id for one in self.seen for candidate_id in one.met}
        for candidate_id in met.intersection(self.inbox_store.ids()):
            self._raise_count(candidate_id, sum(one.met.get(candidate_id, 0) for one in known))

    def _raise_count(self, candidate_id: str, count: int) -> None:
        if (candidate := self.inbox_store.waiting(candidate_id)) and count > candidate.count:
            candidate.count = count
            self.inbox_store.put(candidate)
            self.updated.add(candidate_id)

    def _find_workflows(self, known: list[_Tally]) -> None:
        store = self.inbox_store
        commands = {key: text for one in known for key, text in one.commands.items()}
        sources = {one.source["conversation"]: one.source for one in known}
        sequences = ((one.source["conversation"], one.steps) for one in known)
        decided = list(filter(None, map(store.decision, store.ids("decided", "workflow-"))))
        stored = map(store.waiting, store.ids(prefix="workflow-"))
        waiting = [one for one in stored if isinstance(one, Workflow)]
        for steps, conversations in workflows.frequent(sequences):
            if any(workflows.overlap(steps, one.steps) for one in decided):
                continue
            made = workflows.candidate(steps, [commands[step] for step in steps])
            made.count = len(conversations)
            alike = [one for one in waiting if workflows.overlap(steps, one.steps)]
            if all(set(one.steps) < set(steps) for one in alike):
                last = max(sorted(conversations), key=lambda one: sources[one]["time"])
                self._add(made, sources[last])
                for shorter in alike:
                    store.remove(shorter.id)
            self._raise_count(made.id, made.count)
            self._excerpts[made.id] = ""

    def condense(self, chat: ChatSettings, progress: Progress | None) -> None:
        for done, (candidate_id, excerpt) in enumerate(self._excerpts.items()):
            candidate = self.inbox_store.waiting(candidate_id)
            if not candidate or candidate.modelDrafted:
                continue
            if progress:
                progress("Condensing", done, len(self._excerpts))
            try:
                prose = condensing.prose(chat, candidate.draft, excerpt)
            except CompoundError as error:
                self.warnings.append(f"{error.message} The candidates are left plain.")
                return
            if not prose:
                self.warnings.append(f"The model's reply was unusable, so {candidate_id} is plain.")
                continue
            with self.inbox_store.lock():
                if candidate := self.inbox_store.waiting(candidate_id):
                    candidate.draft |= prose
                    candidate.modelDrafted = list(prose)
                    self.inbox_store.put(candidate)
                    self.updated.add(candidate_id)
