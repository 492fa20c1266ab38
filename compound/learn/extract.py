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
from compound.learn import commits, tallies
from compound.learn import condense as condensing
from compound.learn.logs import logs
from compound.learn.logs.logs import Checkouts, Log
from compound.learn.offers import Offers, error_keys
from compound.learn.privacy import LogPaths, Privacy
from compound.learn.reading import Reading
from compound.project.config import ChatSettings
from compound.project.workspace import Workspace
from compound.read.index import Progress
from compound.results import ExtractResult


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
        bool, Flag("--condense", "Have your chat endpoint draft the prose.", in_mcp=False)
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
    chat = condensing.settings() if condense else None
    job = _Extraction(workspace)
    chosen = _choose(workspace, job.checkouts, paths, all_logs, job.warnings)
    total, before = sum(log.size for log in chosen), 0

    def advance(position: int) -> None:
        if progress:
            progress("Reading logs", min(before + position, total), total)  # A live log grows.

    for log in chosen:
        try:
            log.require_known_version()
            job.read(log, advance)
        except (CompoundError, OSError) as error:
            if not all_logs:
                raise
            job.warnings.append(str(as_compound_error(error)))
        before += log.size
    job.settle()
    if chat:
        job.condense(chat, progress)
    waiting = inbox.ranked(filter(None, map(job.inbox_store.waiting, job.added)))
    return {
        "logs": len(job.keys),
        "candidates": inbox.rows(waiting),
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
    latest = (here or own)[-1]
    alike = (log for log in own if log.format is latest.format)
    return [log for log in alike if log.header.conversation == latest.header.conversation]


class _Extraction:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._privacy = workspace, Privacy(workspace)
        self._readings: list[Reading] = []
        self.checkouts, self.inbox_store = Checkouts(workspace), InboxStore(workspace)
        self._known = tallies.load(self.inbox_store)
        self.keys: list[str] = []  # Of the logs that were chosen, whether or not they had changed.
        self.added: list[str] = []
        self.updated: set[str] = set()
        self.warnings: list[str] = []

    def read(self, log: Log, advance: Callable[[int], None]) -> None:
        tally = self._known.get(tallies.key_of(log))
        if not (tally and tally.is_of(log)):
            folder = log.header.folder or str(self._workspace.root)
            log = log._replace(header=log.header._replace(folder=folder))
            twin = self.checkouts.twin(folder)
            reading = Reading(log, LogPaths(self._workspace, self._privacy, folder, twin))
            reading.read(log.events(self.warnings, advance))
            self._readings.append(reading)
        self.keys.append(tallies.key_of(log))

    def settle(self) -> None:
        """Count across conversations. A log's new tally replaces its old, so none is doubled."""
        if not self.keys:
            return
        # One question to git, instead of one for each log.
        self._privacy.of([path for reading in self._readings for path in reading.unsure()])
        read = [reading.tally() for reading in self._readings]
        with self.inbox_store.lock():
            self._known = tallies.load(self.inbox_store)
            former = {name for tally in self._known.values() for name in tally.met}
            former_errors = error_keys(list(self._known.values()))
            for tally in read:
                if not self._known.get(tally.log, tally).outdoes(tally):
                    self._known[tally.log] = tally
            known, offers = list(self._known.values()), Offers(self._workspace, self.inbox_store)
            offers.errors(known, self._readings, former_errors)
            offers.preferences(known, self._readings, former)
            offers.workflows(known)
            if read:
                tallies.save(self.inbox_store, known)
        self.added, self.updated = offers.added, offers.updated

    def condense(self, chat: ChatSettings, progress: Progress | None) -> None:
        """Those that these logs gave, and whatever recurs."""
        read = [self._known[key] for key in self.keys]
        given = error_keys(read).union(*(tally.met for tally in read))
        waiting = inbox.ranked(self.inbox_store.readable([]))
        chosen = [one for one in waiting if one.id in given or one.conversations > 1]
        for done, listed in enumerate(chosen):
            candidate_id, candidate = listed.id, self.inbox_store.waiting(listed.id)
            if not candidate or candidate.modelDrafted:
                continue
            if progress:
                progress("Condensing", done, len(chosen))
            try:
                prose = condensing.prose(chat, candidate)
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
