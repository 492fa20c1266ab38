"""One look at every lesson, at the code that it describes, and at how the hook has used it."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from compound.base.errors import CompoundError
from compound.base.text import short_hash
from compound.commands.check import code_changes, guarded, record_faults
from compound.commands.check.findings import Finding
from compound.freshness import history
from compound.freshness.evidence import Evidence, Report
from compound.freshness.history_cache import Gone
from compound.freshness.past import Past
from compound.guards import proof
from compound.guards.guard import Guard
from compound.guards.scanner import Match, Scanner
from compound.hook import log, state
from compound.inbox.candidates import Solution
from compound.inbox.store import InboxStore
from compound.index import finishing, views
from compound.learn.recurring import CONVERSATIONS
from compound.project import config, use
from compound.project.projects import searched
from compound.project.workspace import Workspace
from compound.read import cues, search
from compound.read.index import Index
from compound.records import sharing, store, symptoms
from compound.records.record import Record
from compound.results import CitedFile, Freshness, GuardUse
from compound.shell import causes

_UNANSWERED = ("no-match", "weak", "other-error")


class Surveyed(NamedTuple):
    record: Record
    in_force: bool
    freshness: Freshness
    files: list[CitedFile]  # A stale one has its lines then and now.
    alarms: list[Gone]


class Recurring(NamedTuple):
    """An error that has no lesson."""

    id: str
    title: str
    conversations: int
    command: str


@dataclass
class Survey:
    today: str
    lessons: list[Surveyed]  # In path order, with each lesson of a file that holds many.
    twins: list[tuple[str, str]]  # Paths: the later, and the earlier that it repeats.
    errors: list[Finding]
    warnings: list[str]
    recurring: list[Recurring]
    guards: list[GuardUse]
    cards: Counter[tuple[str, str]]  # By day and id.
    helped: Counter[str]  # These two by id.
    did_not_help: Counter[str]

    def __post_init__(self) -> None:
        self.in_force = [one for one in self.lessons if one.in_force]
        self.given, self.days = Counter[str](), Counter[str]()
        self.last_given: dict[str, str] = {}
        for (day, lesson_id), count in sorted(self.cards.items()):
            self.given[lesson_id] += count
            self.days[day] += count
            self.last_given[lesson_id] = day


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
        fired = _fired(workspace, guards, proof.survey(scanner, guards, workspace).matches)
    errors = [finding for finding in read.findings if finding.severity == "error"] + faults
    logged = [entry for folder in state.log_folders(workspace) for entry in log.read(folder)]
    recurring = _without_lesson(_recurring(workspace, logged, warnings), lessons)
    # The log has the cards from before there was a tally, or where none can be written.
    cards = use.cards(workspace) | _logged(workspace, logged)
    outcomes = use.outcomes(workspace)
    return Survey(today, lessons, read.twins, errors, warnings, recurring, fired, cards, *outcomes)


def for_others(workspace: Workspace, survey: Survey) -> Survey:
    """Without the records that stay on this machine, and with no text from a log."""
    private = sharing.withheld(workspace, store.paths(workspace))
    lessons = [one for one in survey.lessons if one.record.path not in private]
    ids = {one.record.id for one in lessons}
    errors = [one for one in survey.errors if one.path not in private]
    return Survey(
        survey.today,
        lessons,
        [pair for pair in survey.twins if private.isdisjoint(pair)],
        [one._replace(message=sharing.without_root(workspace, one.message)) for one in errors],
        sharing.notes(workspace, survey.warnings, len(private)),
        [one._replace(title="An error in the agents' logs") for one in survey.recurring],
        [one for one in survey.guards if one["id"] in ids],
        Counter({key: count for key, count in survey.cards.items() if key[1] in ids}),
        Counter(filter(ids.__contains__, survey.helped.elements())),
        Counter(filter(ids.__contains__, survey.did_not_help.elements())),
    )


def _surveyed(past: Past, record: Record, report: Report, in_force: bool) -> Surveyed:
    if in_force:
        files = [views.file_changes(past, state) for state in report.files]
    else:
        files = list(map(views.file_entry, report.files))
    alarms = [one for one in code_changes.unreported(report) if one.is_alarm]
    return Surveyed(record, in_force, report.freshness, files, alarms)


def _fired(workspace: Workspace, guards: list[Guard], matches: list[Match]) -> list[GuardUse]:
    """A place that is allowed has fired, if only on a teammate's machine."""
    told, rows = use.guarded_places(workspace), list[GuardUse]()
    for guard in guards:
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


def _recurring(
    workspace: Workspace, entries: list[dict[str, Any]], warnings: list[str]
) -> Iterator[tuple[Recurring, str]]:
    """Each error with its text: those in the inbox, and those that only the hook has seen."""
    inbox, extracted = InboxStore(workspace), set()
    for one in inbox.readable(warnings):
        if isinstance(one, Solution) and not one.leftOut:
            extracted.update(one.errors)
            command, text = (
                f"compound inbox show {one.id}",
                "\n".join(one.draft.get("symptoms", ())),
            )
            yield Recurring(one.id, one.draft["title"], one.conversations, command), text
    for candidate_id in inbox.ids("decided"):
        with suppress(CompoundError):  # `compound inbox` tells of a damaged file.
            decision = inbox.decision(candidate_id)
            extracted.update(decision.errors if decision else ())
    lines, conversations = {}, defaultdict(set)
    for entry in entries:
        is_unanswered = entry["trigger"] == "failure" and entry["reason"] in _UNANSWERED
        cause = causes.cause(entry["text"]) if is_unanswered else None
        if cause and cause.kind != "code" and cause.family not in extracted:  # Not a compiler's.
            wording = re.sub(r"\d+", "", cause.line)
            lines[wording] = cause.line
            conversations[wording].add(entry["conversation"])
    for wording, line in lines.items():
        name, count = f"error-{short_hash(line)}", len(conversations[wording])
        yield Recurring(name, line, count, "compound extract --all"), line


def _without_lesson(
    errors: Iterable[tuple[Recurring, str]], lessons: list[Surveyed]
) -> list[Recurring]:
    """A lesson may have been captured since the error was last seen."""
    common = {one: text.lower() for one, text in errors if one.conversations >= CONVERSATIONS}
    records = (one.record for one in lessons if one.in_force and common)
    known = [phrase for record in records for _, phrase in symptoms.of(record)]
    left = (one for one, text in common.items() if not any(cues.is_in(p, text) for p in known))
    return sorted(left, key=lambda one: -one.conversations)
