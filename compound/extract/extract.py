"""Draw candidates from agents' logs into the inbox."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from compound.base.errors import CompoundError, as_compound_error
from compound.base.masking import mask_all
from compound.base.text import short_hash
from compound.extract import condense as condensing
from compound.extract import solutions, workflows
from compound.extract.discoveries import Finding, Reading
from compound.extract.logs import logs
from compound.extract.logs.logs import Log
from compound.extract.paths import LogPaths
from compound.extract.recoveries import Recovery
from compound.inbox import inbox
from compound.inbox.store import InboxStore
from compound.jobs.view import Json
from compound.project.config import ChatSettings
from compound.project.workspace import Workspace

Progress = Callable[[str, int, int], None]
_REMEMBERED_LOGS = 1000
_PROGRESS_BYTES = 1 << 18


def extract(
    workspace: Workspace,
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    all_logs: bool = False,
    condense: bool = False,
    progress: Progress | None = None,
) -> Json:
    """Read the logs at `paths`; or else this workspace's latest conversation, or all of them."""
    if paths and all_logs:
        raise CompoundError("INVALID_INPUT", "Give paths or --all, not both.")
    chat = condensing.settings() if condense else None
    job = _Extraction(workspace, condense)
    chosen = _choose(workspace, paths, all_logs, job.warnings)
    meter = _Meter(sum(log.size for log in chosen), progress)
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
    waiting = filter(None, map(job.shelf.waiting, job.added))
    return {
        "logs": len(job.seen),
        "candidates": [inbox.summary(candidate) for candidate in waiting],
        "updated": sorted(job.updated.difference(job.added)),
        "warnings": mask_all(workspace.warnings + job.warnings),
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
    return [log for log in own if all_logs or log.header[:2] == own[-1].header[:2]]


class _Meter:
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
        self.shelf = InboxStore(workspace)
        self.seen: list[Json] = []
        self.added: list[str] = []
        self.updated: set[str] = set()
        self.warnings: list[str] = []

    def read(self, log: Log, advance: Callable[[int], None]) -> None:
        if not log.header.folder:
            log = log._replace(header=log.header._replace(folder=str(self._workspace.root)))
        places = LogPaths(self._workspace, log.header.folder)
        source = {"host": log.header.host, "conversation": short_hash(log.header.conversation)}
        reading = Reading(places)
        for finding in reading.findings(log.events(self.warnings, advance)):
            self._offer(finding, source | {"time": finding.time}, places)
            if self._keep_excerpts and finding.id not in self._excerpts:
                self._excerpts[finding.id] = (
                    solutions.excerpt(finding.found, places, reading.may_quote_agent())
                    if isinstance(finding.found, Recovery)
                    else ""
                )
        self.seen.append(
            {
                "log": short_hash(*log.header[:3]),
                "source": source | {"time": reading.time},
                "met": reading.met,
                "steps": reading.steps,
                "commands": reading.commands,
            }
        )

    def _offer(self, finding: Finding, source: Json, places: LogPaths) -> None:
        found = finding.found
        if not self._is_new(finding.id, finding.time):
            return
        made = solutions.candidate(found, places) if isinstance(found, Recovery) else found
        made["fix"] = short_hash(made["draft"].get("resolution", ""))
        with self.shelf.lock():
            decided = self.shelf.decision(finding.id)
            if self._is_new(finding.id, finding.time) and made["fix"] != (decided or {}).get("fix"):
                self._add(finding.id, made, source, 1)

    def _is_new(self, candidate_id: str, time: str) -> bool:
        """An approved error comes back only if it needs another fix after its approval."""
        if self.shelf.waiting(candidate_id):
            return False
        decided = self.shelf.decision(candidate_id)
        return not decided or (decided["decision"] == "approved" and time > decided["time"])

    def _add(self, candidate_id: str, made: Json, source: Json, count: int) -> None:
        made["draft"]["source"] = source
        self.shelf.put({"id": candidate_id, "count": count} | made)
        self.added.append(candidate_id)

    def settle(self) -> None:
        """Count across conversations. A log's new tally replaces its old, so none is doubled."""
        if not any(one["met"] or one["steps"] for one in self.seen):
            return
        with self.shelf.lock():
            before = (self.shelf.read("seen", "logs") or {"logs": []})["logs"]
            tallies = {one["log"]: one for one in before}
            for one in self.seen:
                # Another process may have read more of a live log, and finished first.
                old = tallies.get(one["log"], one)
                tallies[one["log"]] = max(one, old, key=_extent)
            known = list(tallies.values())
            self._recount(known)
            self._find_workflows(known)
            if known != before:
                self.shelf.write("seen", {"logs": known[-_REMEMBERED_LOGS:]})

    def _recount(self, known: list[Json]) -> None:
        met = {candidate_id for one in self.seen for candidate_id in one["met"]}
        for candidate_id in met.intersection(self.shelf.ids()):
            self._raise_count(candidate_id, sum(one["met"].get(candidate_id, 0) for one in known))

    def _raise_count(self, candidate_id: str, count: int) -> None:
        if (candidate := self.shelf.waiting(candidate_id)) and count > candidate["count"]:
            self.shelf.put(candidate | {"count": count})
            self.updated.add(candidate_id)

    def _find_workflows(self, known: list[Json]) -> None:
        commands = {key: text for one in known for key, text in one["commands"].items()}
        sources = {one["source"]["conversation"]: one["source"] for one in known}
        sequences = ((one["source"]["conversation"], one["steps"]) for one in known)
        decided = filter(None, map(self.shelf.decision, self.shelf.ids("decided", "workflow-")))
        settled = [one["steps"] for one in decided]
        waiting = list(filter(None, map(self.shelf.waiting, self.shelf.ids(prefix="workflow-"))))
        for steps, conversations in workflows.frequent(sequences):
            candidate_id = f"workflow-{short_hash(*steps)}"
            alike = [one for one in waiting if workflows.overlap(steps, one["steps"])]
            if any(workflows.overlap(steps, other) for other in settled):
                continue
            if all(set(one["steps"]) < set(steps) for one in alike):
                made = workflows.candidate(steps, [commands[step] for step in steps])
                last = max(sorted(conversations), key=lambda one: sources[one]["time"])
                self._add(candidate_id, made, sources[last], len(conversations))
                for shorter in alike:
                    self.shelf.remove(shorter["id"])
            self._raise_count(candidate_id, len(conversations))
            self._excerpts[candidate_id] = ""

    def condense(self, chat: ChatSettings, progress: Progress | None) -> None:
        for done, (candidate_id, excerpt) in enumerate(self._excerpts.items()):
            candidate = self.shelf.waiting(candidate_id)
            if not candidate or candidate.get("modelDrafted"):
                continue
            if progress:
                progress("Condensing", done, len(self._excerpts))
            try:
                prose = condensing.prose(chat, candidate["draft"], excerpt)
            except CompoundError as error:
                self.warnings.append(f"{error.message} The candidates are left plain.")
                return
            if not prose:
                self.warnings.append(f"The model's reply was unusable, so {candidate_id} is plain.")
                continue
            with self.shelf.lock():
                if candidate := self.shelf.waiting(candidate_id):
                    candidate["draft"] |= prose
                    self.shelf.put(candidate | {"modelDrafted": list(prose)})
                    self.updated.add(candidate_id)


def _extent(tally: Json) -> int:
    return int(sum(tally["met"].values())) + len(tally["steps"])
