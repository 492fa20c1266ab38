"""Findings about the code that records describe, reported in the records."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from compound.base import limits
from compound.base.text import one_line
from compound.commands.check.finding import Finding
from compound.freshness.freshness import FileState, Report
from compound.freshness.history import blame, names
from compound.freshness.history.names import Subject
from compound.freshness.history.past import Past
from compound.freshness.known import Culprit, Gone, Memory
from compound.project import git
from compound.records import store
from compound.records.record import Record

_NAMED = 4  # Names in one message.


class Citing(NamedTuple):
    """What is kept of a record, so that thousands of them need little memory."""

    id: str
    path: str
    title: str
    lines: dict[str, int]  # Each path and identifier that it uses, with the line.
    listed: tuple[str, ...]  # The paths that its front matter names.
    subject: Subject

    @classmethod
    def of(cls, record: Record, memory: Memory, build: str) -> "Citing":
        key = ("citing", build, record.path, record.digest)
        title, lines, listed, used = memory.cached(*key, compute=lambda: _read(record))
        return cls(record.id, record.path, title, lines, tuple(listed), Subject.of(record, used))

    @property
    def pin_command(self) -> str:
        return f"compound pin {store.as_argument(self.id)}"

    def finding(self, code: str, name: str, message: str) -> Finding:
        short = (line for known, line in self.lines.items() if name.endswith(f"/{known}"))
        line = self.lines.get(name) or next(short, 1)
        return Finding(code, self.path, line, message, self.id)


def _read(record: Record) -> tuple[str, dict[str, int], list[str], names.Names]:
    listed, used = record.listed_paths[: limits.CITED_FILES], names.of_record(record)
    lines = {path: record.line_of(path) for path in listed}
    for name in (*used[0], *used[1]):
        # A name is shown where the prose has it, rather than where `pin` stored it.
        places = (record.text.find(form, record.span.body) for form in (f"`{name}", name))
        in_prose = next((place for place in places if place >= 0), -1)
        line = record.text.count("\n", 0, in_prose) + 1 if in_prose >= 0 else record.line_of(name)
        lines.setdefault(name, line)
    return record.title, lines, listed, used


def in_record(past: Past, record: Citing, report: Report) -> Iterator[Finding]:
    files = [state for state in report.files if state.citation.sha256]
    for state in files:
        path = state.citation.path
        if state.moved_to:
            message = f"{path} has moved to {state.path}. `compound pin` follows it."
            yield record.finding("MOVED_FILE", path, message)
        if state.freshness == "stale" and not state.broken_fix:
            yield _stale(record, state, blame.of(past, state))
        elif state.freshness == "unknown":
            message = f"The cited file {path} cannot be checked: {state.cause.rstrip('.')}."
            yield record.finding("UNCHECKED", path, message)
    if lost := undone_first([state for state in files if state.broken_fix]):
        first = _stale(record, lost[0], blame.of(past, lost[0]))
        yield with_others(first, [state.path for state in lost[1:]])
    if drifted := [state for state in files if state.freshness == "drifted"]:
        paths = listing([state.path for state in drifted])
        message = f"{paths} changed since this was written or pinned, which may not matter."
        yield record.finding("DRIFTED", drifted[0].citation.path, message)
    yield from _gone(record, unreported(report))


def undone_first(states: list[FileState]) -> list[FileState]:
    return sorted(states, key=lambda state: not (state.remains and state.remains.is_undone))


def with_others(finding: Finding, paths: list[str]) -> Finding:
    """One lesson is one finding, however many files its fix was in."""
    if not paths:
        return finding
    return finding._replace(message=f"{finding.message} See also {listing(paths)}.")


def unreported(report: Report) -> list[Gone]:
    """The gone names, but for the pinned files whose deletion is a finding of its own."""
    deleted = [
        f"/{s.path}"
        for s in report.files
        if s.status == "missing" and s.citation.sha256 and not s.moved_to
    ]
    return [one for one in report.gone if not any(p.endswith(f"/{one.name}") for p in deleted)]


def _stale(record: Citing, state: FileState, breakage: blame.Breakage) -> Finding:
    if state.remains and state.remains.is_undone:
        what = f"The fix that this came with has been undone in {state.path}"
    elif state.remains:
        what = f"Little is left in {state.path} of the fix that this came with"
    elif state.broken:
        lines = ", ".join(anchor.lines for anchor in state.broken)
        what = f"The anchored code in {state.path} (line {lines}) has changed"
    else:
        what = f"The cited file {state.path} is gone"
    message = f"{what}{_since(breakage.culprit)}. Review it with `{record.pin_command}`."
    finding = record.finding("STALE", state.citation.path, message)
    return finding._replace(culprit=breakage.culprit, lines=next(iter(breakage.lines), None))


def _gone(record: Citing, gone: list[Gone]) -> Iterator[Finding]:
    """The names that went in one commit are one finding."""
    groups = defaultdict(list)
    for one in gone:
        groups[one.culprit, one.has_only_moved].append(one)
    for (culprit, has_moved), group in groups.items():
        verb = "moved" if has_moved else "left the code"
        message = (
            f"{described(group)} {verb}{_since(culprit)}. "
            f"Correct the record, or keep it as it is with `{record.pin_command} --accept`."
        )
        code = "MISSING_FILE" if has_moved else "GONE_NAME"
        finding = record.finding(code, group[0].name, message)
        yield finding._replace(culprit=culprit, names=tuple(group))


def described(gone: list[Gone]) -> str:
    return listing(
        [f"`{n.name}` (now `{n.successor}`)" if n.successor else f"`{n.name}`" for n in gone]
    )


def listing(items: list[str]) -> str:
    if len(items) > _NAMED + 1:
        items = [*items[:_NAMED], f"{len(items) - _NAMED} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _since(culprit: Culprit | None) -> str:
    if culprit is None:
        return ""
    return f' in {culprit.commit[:8]} ({culprit.date}, "{one_line(culprit.subject, 72)}")'


def never_there(past: Past, records: list[Citing], reports: dict[str, Report]) -> Iterator[Finding]:
    """Entries that cannot be examples, and name nothing. Without git, that is any listed path."""
    absent = []
    for record in records:
        listed = record.subject.unpinned if git.is_usable(past.root) else record.listed
        report = reports[record.path]
        told = {file.citation.path for file in report.files if file.citation.sha256}
        told.update(one.name for one in report.gone)
        absent += [
            (record, path)
            for path in listed
            if not any(f"/{other}".endswith(f"/{path}") for other in told)
            and not os.path.lexists(past.root / path)
        ]
    paths = {path for _, path in absent if past.workspace.resolve(path)}
    unseen = git.left_out(past.root, paths)
    for record, path in absent:
        if path in paths and path not in unseen:
            yield record.finding("MISSING_FILE", path, f"The cited path {path} does not exist.")
