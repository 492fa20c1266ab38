"""Draw candidates from agents' logs into the inbox."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from compound import flags
from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import masked
from compound.base.text import short_hash
from compound.flags import Flag
from compound.inbox import inbox
from compound.inbox.store import InboxStore
from compound.learn import commits, offers, tallies
from compound.learn import condense as condensing
from compound.learn.logs import logs
from compound.learn.logs.logs import Checkouts, Log
from compound.learn.privacy import LogPaths, Privacy
from compound.learn.reading import Reading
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
    warnings, checkouts, inbox_store = (
        list(workspace.warnings),
        Checkouts(workspace),
        InboxStore(workspace),
    )
    known, privacy = tallies.load(inbox_store), Privacy(workspace)
    chosen = _choose(workspace, checkouts, paths, all_logs, warnings)
    total, before = sum(log.size for log in chosen), 0

    def advance(position: int) -> None:
        if progress:
            progress("Reading logs", min(before + position, total), total)  # A live log grows.

    readings, usable = [], []
    for log in chosen:
        try:
            log.require_known_version()
            if not ((tally := known.get(tallies.key_of(log))) and tally.is_of(log)):
                folder = log.header.folder or str(workspace.root)
                reading = Reading(log, LogPaths(workspace, privacy, folder, checkouts.twin(folder)))
                placed = log._replace(header=log.header._replace(folder=folder))
                reading.read(placed.events(warnings, advance))
                readings.append(reading)
            usable.append(log)
        except (CompoundError, OSError) as error:
            if not all_logs:
                raise
            warnings.append(str(as_compound_error(error)))
        before += log.size
    # One question to git, instead of one for each log.
    privacy.of([path for reading in readings for path in reading.unsure()])
    added, updated = offers.update(workspace, inbox_store, readings) if usable else ([], set())
    if chat:
        conversations = {short_hash(log.header.conversation) for log in usable}
        updated.update(condensing.condense(chat, inbox_store, conversations, progress, warnings))
    return {
        "logs": len(usable),
        "candidates": inbox.rows(inbox.ranked(filter(None, map(inbox_store.waiting, added)))),
        "updated": sorted(updated.difference(added)),
        "warnings": warnings,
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
