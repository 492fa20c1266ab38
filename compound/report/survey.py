"""One look at every lesson, at the code that it describes, and at how the hook has used it."""

import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from compound.commands.check import code_changes, guarded, record_faults
from compound.commands.check.findings import Finding
from compound.freshness import history
from compound.freshness.evidence import Evidence, Report
from compound.freshness.history_cache import Gone
from compound.freshness.past import Past
from compound.guards import proof, tally
from compound.guards.guard import Guard
from compound.guards.scanner import Scanner
from compound.hook import log, state
from compound.index import finishing, views
from compound.project import config
from compound.project.projects import searched
from compound.project.workspace import Workspace
from compound.read import search
from compound.read.index import Index
from compound.records import sharing, store
from compound.records.record import Record
from compound.results import CitedFile, Freshness, GuardUse
from compound.shell import causes
from compound.trials import helped

_UNANSWERED = ("no-match", "weak", "other-error")


class Surveyed(NamedTuple):
    record: Record
    in_force: bool
    freshness: Freshness
    files: list[CitedFile]  # A stale one has its lines then and now.
    alarms: list[Gone]


@dataclass
class Survey:
    today: str
    lessons: list[Surveyed]  # In path order, with each lesson of a file that holds many.
    twins: list[tuple[str, str]]  # Paths: the later, and the earlier that it repeats.
    errors: list[Finding]
    warnings: list[str]
    guards: list[Guard] = field(default_factory=list)  # Those that are proven.

    @property
    def in_force(self) -> list[Surveyed]:
        return [one for one in self.lessons if one.in_force]


def of(workspace: Workspace) -> Survey:
    today, warnings = time.strftime("%Y-%m-%d"), list(workspace.warnings)
    with Index(workspace) as index:
        records = list(filter(None, (finishing.load(index, e) for e in search.entries(index))))
    with Past(workspace) as past:
        read = record_faults.read(workspace, past.cache, None, warnings)
        known = history.learn(past, read.in_force)
        warnings += history.doubts(read.in_force, known)
        evidence = Evidence(workspace, past.cache, known)
        # Asked for together, so that each cited file is read once.
        evidence.states(citation for record in records for citation in record.citations)
        lessons = [
            _surveyed(past, record, evidence.of(record), record.in_force(today))
            for record in records
        ]
    with Scanner() as scanner:
        guards, faults = guarded.proven(scanner, workspace, list(read.guarded.values()))
    errors = [finding for finding in read.findings if finding.severity == "error"]
    return Survey(today, lessons, read.twins, errors + faults, warnings, guards)


def for_others(workspace: Workspace, survey: Survey) -> Survey:
    """Without the records that stay on this machine."""
    private = sharing.withheld(workspace, store.paths(workspace))
    errors = [
        one._replace(message=sharing.without_root(workspace, one.message))
        for one in survey.errors
        if one.path not in private
    ]
    return Survey(
        survey.today,
        [one for one in survey.lessons if one.record.path not in private],
        [pair for pair in survey.twins if private.isdisjoint(pair)],
        errors,
        sharing.notes(workspace, survey.warnings, len(private)),
    )


def _surveyed(past: Past, record: Record, report: Report, in_force: bool) -> Surveyed:
    if in_force:
        files = [views.file_changes(past, state) for state in report.files]
    else:
        files = list(map(views.file_entry, report.files))
    alarms = [one for one in code_changes.unreported(report) if one.is_alarm]
    return Surveyed(record, in_force, report.freshness, files, alarms)


class Unanswered(NamedTuple):
    cause: causes.Cause
    conversations: int


@dataclass
class Usage:
    helped: Counter[str]  # Each by the lesson's id.
    did_not_help: Counter[str]
    unanswered: list[Unanswered]
    cards: Counter[tuple[str, str]]  # By day and id.
    guards: list[GuardUse]
    given: Counter[str] = field(default_factory=Counter)
    days: Counter[str] = field(default_factory=Counter)  # Cards, by YYYY-MM-DD.
    last_given: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for (day, lesson_id), count in sorted(self.cards.items()):
            self.given[lesson_id] += count
            self.days[day] += count
            self.last_given[lesson_id] = day

    def only(self, ids: set[str]) -> "Usage":
        def kept(counts: Counter[str]) -> Counter[str]:
            return Counter({name: count for name, count in counts.items() if name in ids})

        cards = Counter({key: count for key, count in self.cards.items() if key[1] in ids})
        guards = [one for one in self.guards if one["id"] in ids]
        return Usage(kept(self.helped), kept(self.did_not_help), self.unanswered, cards, guards)


def usage(workspace: Workspace, survey: Survey) -> Usage:
    entries = [entry for folder in state.log_folders(workspace) for entry in log.read(folder)]
    # The log has the cards from before there was a tally, or where none can be written.
    cards = log.counted_cards(workspace) | _logged(workspace, entries)
    return Usage(*helped.counts(workspace), _unanswered(entries), cards, _guards(workspace, survey))


def _guards(workspace: Workspace, survey: Survey) -> list[GuardUse]:
    """A place that is allowed has fired, if only on a teammate's machine."""
    with Scanner() as scanner:
        matches = proof.survey(scanner, survey.guards, workspace).matches
    told, rows = tally.fired(workspace), list[GuardUse]()
    for guard in survey.guards:
        allowed = [one.place for one in matches if one.guard is guard and one.is_allowed]
        fired = len(told.get(guard.name, set()).difference(allowed)) + len(allowed)
        rows.append(
            {"id": guard.lesson, "guard": guard.number, "fired": fired, "allowed": len(allowed)}
        )
    return rows


def _logged(workspace: Workspace, entries: list[dict[str, Any]]) -> Counter[tuple[str, str]]:
    # This workspace's own name changes when it is moved or registered, so the others are named.
    _, *others = searched(workspace, config.load_user()[0], [], registered=True)
    return Counter(
        (entry["at"][:10], record["id"])
        for entry in entries
        for record in entry["records"]
        if record["reason"] in log.GIVEN and record["project"] not in others
    )


def _unanswered(entries: list[dict[str, Any]]) -> list[Unanswered]:
    """The errors in the log for which no lesson was found. A compiler's are ordinary work."""
    found: dict[str, causes.Cause] = {}
    conversations = defaultdict(set)
    for entry in entries:
        if entry["trigger"] != "failure" or entry["reason"] not in _UNANSWERED:
            continue
        if (cause := causes.cause(entry["text"])) and cause.kind != "code":
            wording = re.sub(r"\d+", "", cause.line)
            found[wording] = cause
            conversations[wording].add(entry["conversation"])
    return [Unanswered(cause, len(conversations[wording])) for wording, cause in found.items()]
