"""One look at every lesson, and at the code that it describes."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from compound.commands.check import code_changes, record_faults
from compound.commands.check.findings import Finding
from compound.freshness import history
from compound.freshness.evidence import Evidence, Report
from compound.freshness.history_cache import Gone
from compound.freshness.past import Past
from compound.index import finishing, views
from compound.project.workspace import Workspace
from compound.read import search
from compound.read.index import Index
from compound.records import sharing, store
from compound.records.record import Record
from compound.results import CitedFile, Freshness, GoneName


class Surveyed(NamedTuple):
    record: Record
    in_force: bool
    freshness: Freshness
    files: list[CitedFile]  # A stale one has its lines then and now.
    gone: list[GoneName]
    alarms: list[Gone]  # The same names, with all that is known of them.


@dataclass
class Survey:
    today: str
    lessons: list[Surveyed]  # In path order, with each lesson of a file that holds many.
    twins: list[tuple[str, str]]  # Paths: the later, and the earlier that it repeats.
    errors: list[Finding]
    warnings: list[str]

    @property
    def in_force(self) -> list[Surveyed]:
        return [one for one in self.lessons if one.in_force]


def of(workspace: Workspace) -> Survey:
    today, warnings = time.strftime("%Y-%m-%d"), list(workspace.warnings)
    with Index(workspace) as index:
        records = list(filter(None, (finishing.load(index, e) for e in search.entries(index))))
    with Past(workspace) as past:
        read = record_faults.read(workspace, past.cache, None, warnings)
        subjects = [one.subject for one in read.in_force]
        known = history.learn(past, subjects)
        warnings += history.doubts(subjects, known)
        evidence = Evidence(workspace, past.cache, known)
        # Asked for together, so that each cited file is read once.
        evidence.states(citation for record in records for citation in record.citations)
        lessons = [
            _surveyed(past, record, evidence.of(record), record.in_force(today))
            for record in records
        ]
    errors = [finding for finding in read.findings if finding.severity == "error"]
    return Survey(today, lessons, read.twins, errors, warnings)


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
    gone = list(map(views.gone_name, alarms))
    return Surveyed(record, in_force, report.freshness, files, gone, alarms)
