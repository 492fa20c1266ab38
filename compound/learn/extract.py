"""Draw candidates from agents' logs into the inbox."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from compound import flags
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.flags import Flag
from compound.inbox import inbox
from compound.inbox.store import InboxStore
from compound.learn import commits, solutions, tallies
from compound.learn.discoveries import Reading
from compound.learn.logs import logs
from compound.learn.logs.checkouts import Checkouts
from compound.learn.logs.logs import Log
from compound.learn.offers import Offers
from compound.learn.paths import LogPaths, Privacy
from compound.project.config import ChatSettings
from compound.project.workspace import Workspace
from compound.read.index import Progress
from compound.results import ExtractResult

_PROGRESS_BYTES = 1 << 18


@flags.command
@masked
def extract(
    paths: Annotated[flags.Paths, Flag("[PATH]...", "Agents' logs, or folders of them.")] = (),
    *,
    all_logs: Annotated[
        bool, Flag("--all", "Every conversation that began here, or in a worktree.")
    ] = False,
    git: Annotated[bool, Flag("--git", "The twenty best fix commits, instead of logs.")] = False,
    condense: Annotated[
        bool, Flag("--condense", "Have your chat endpoint draft the prose.")
    ] = False,
    workspace: flags.Folder = None,
    progress: Progress | None = None,
) -> ExtractResult:
    """Draw candidate lessons from agents' logs, or from git's history, into the inbox."""
    workspace, paths = flags.opened(workspace), flags.several(paths)
    if git:
        if paths or all_logs or condense:
            raise CompoundError("INVALID_INPUT", "--git takes no paths, --all or --condense.")
        return commits.extract(workspace)
    if paths and all_logs:
        raise CompoundError("INVALID_INPUT", "Give paths or --all, not both.")
    chat = None
    if condense:
        from compound.learn.condense import settings

        chat = settings()
    job = _Extraction(workspace)
    chosen = _choose(workspace, job.checkouts, paths, all_logs, job.warnings)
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
    waiting = inbox.ranked(filter(None, map(job.inbox_store.waiting, job.added)))
    return {
        "logs": len(job.keys),
        "candidates": [inbox.summary(candidate) for candidate in waiting],
        "updated": sorted(job.updated.difference(job.added)),
        "warnings": workspace.warnings + job.warnings,
    }


def _choose(
    workspace: Workspace,
    checkouts: Checkouts,
    paths: Sequence[str | os.PathLike[str]],
    all_logs: bool,
    warnings: list[str],
) -> list[Log]:
    if paths:
        named = logs.named(dict.fromkeys(map(Path, paths)), warnings)
        for log in named:
            log.require_known_version()  # Before anything is written.
        return named
    own = logs.of(workspace, checkouts, warnings)
    if not own:
        warnings.append(
            f"No {logs.HOST_NAMES} conversation began in {workspace.root}. If the logs are "
            f"elsewhere, set {logs.VARIABLES}, or name them."
        )
    if all_logs or not own:
        return own
    # Another worktree's conversation may have ended later, and has its own hook.
    here = [log for log in own if not checkouts.twin(log.header.folder)]
    latest = (here or own)[-1].header
    return [log for log in own if log.header.is_same_conversation(latest)]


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
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._privacy = workspace, Privacy(workspace)
        self._paths: dict[str, LogPaths] = {}
        self._readings: list[Reading] = []
        self.checkouts, self.inbox_store = Checkouts(workspace), InboxStore(workspace)
        self._known = tallies.load(self.inbox_store)
        self._stored = {*self.inbox_store.ids(), *self.inbox_store.ids("decided")}
        self.keys: list[str] = []  # Of the logs that were chosen, whether or not they had changed.
        self.added: list[str] = []
        self.updated: set[str] = set()
        self.warnings: list[str] = []

    def read(self, log: Log, advance: Callable[[int], None]) -> None:
        tally = self._known.get(tallies.key_of(log))
        if not (tally and tally.is_of(log) and self._stored.issuperset(tally.gave)):
            folder = log.header.folder or str(self._workspace.root)
            log = log._replace(header=log.header._replace(folder=folder))
            if folder not in self._paths:
                twin = self.checkouts.twin(folder)
                self._paths[folder] = LogPaths(self._workspace, self._privacy, folder, twin)
            reading = Reading(log, self._paths[folder])
            reading.follow(log.events(self.warnings, advance))
            self._readings.append(reading)
        self.keys.append(tallies.key_of(log))

    def settle(self) -> None:
        """Count across conversations. A log's new tally replaces its old, so none is doubled."""
        if not self.keys:
            return
        # One question to git, instead of one for each log.
        self._privacy.of([path for reading in self._readings for path in reading.unsure()])
        read = [(reading, reading.tally()) for reading in self._readings]
        with self.inbox_store.lock():
            known, withdrawn = tallies.load(self.inbox_store), set[str]()
            for _, tally in read:
                old = known.get(tally.log, tally)
                if not old.outdoes(tally):
                    known[tally.log] = tally
                    if old.file == tally.file:
                        withdrawn.update(old.met.keys() - tally.met.keys())
            offers = Offers(self._workspace, self.inbox_store, list(known.values()))
            singles = [single for reading, tally in read for single in reading.singles(tally)]
            requests = {key: text for one in self._readings for key, text in one.requests.items()}
            offers.make(singles, requests, withdrawn)
            if read:
                tallies.save(self.inbox_store, list(known.values()))
        self._known, self.added, self.updated = known, offers.added, offers.updated

    def condense(self, chat: ChatSettings, progress: Progress | None) -> None:
        """Those that these logs gave, and whatever recurs."""
        from compound.learn import condense as condensing

        given = {one for key in self.keys for one in self._known[key].gave}
        waiting = inbox.ranked(self.inbox_store.readable([]))
        chosen = [one for one in waiting if one.id in given or one.conversations > 1]
        for done, listed in enumerate(chosen):
            candidate_id, candidate = listed.id, self.inbox_store.waiting(listed.id)
            if not candidate or candidate.modelDrafted:
                continue
            if progress:
                progress("Condensing", done, len(chosen))
            try:
                prose = condensing.prose(chat, candidate.draft, solutions.excerpt(candidate))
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
