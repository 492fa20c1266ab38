"""Findings about the code that records describe: in the records, or in the files of a branch."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.quoting import quote
from compound.base.text import one_line
from compound.commands.check.findings import QUOTED_FIX, Finding
from compound.freshness import changes, gone_names, names, versions
from compound.freshness.evidence import FileState, Report
from compound.freshness.history_cache import Culprit, Gone, HistoryCache
from compound.freshness.names import Subject
from compound.freshness.past import Past, Paths
from compound.project import git
from compound.records import advice, store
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
    def of(cls, record: Record, memory: HistoryCache, build: str) -> "Citing":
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
            yield _stale(record, state, changes.breakage(past, state))
        elif state.freshness == "unknown":
            message = f"The cited file {path} cannot be checked: {state.cause.rstrip('.')}."
            yield record.finding("UNCHECKED", path, message)
    if lost := undone_first([state for state in files if state.broken_fix]):
        first = _stale(record, lost[0], changes.breakage(past, lost[0]))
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


def _stale(record: Citing, state: FileState, breakage: changes.Breakage) -> Finding:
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


_FIX_BYTES = 400


class Branch:
    """The working tree, against the commit where it left `base`."""

    def __init__(self, past: Past, base: str) -> None:
        root = past.root
        fork = git.merge_base(root, git.commit(root, base), git.commit(root, "HEAD"))
        if fork is None:
            raise CompoundError(
                "GIT_ERROR",
                f"HEAD and {base} share no commit here. In a shallow clone, fetch more history "
                "(`git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout).",
            )
        self._past, self.fork = past, fork
        # Each path with its new name, or None if it was deleted.
        self.changed = {path: path for path in git.untracked(root)} | git.changes(root, fork)
        self.written = set(filter(None, self.changed.values()))
        self._places: dict[str, tuple[str, int]] = {}

    def rewrites(self, record: Citing) -> bool:
        """Whether it adds or really edits the record. Cues, pins and a rename do neither."""
        if record.path not in self.written:
            return False
        before = self._at_fork(record.path)
        return before is None or versions.is_real_edit(before, self._past.read_now(record.path))

    def findings(self, records: list[Citing], reports: dict[str, Report]) -> Iterator[Finding]:
        self._find_words(
            {one.name for r in records for one in reports[r.path].gone if not one.is_path}
        )
        for record in records:
            report = reports[record.path]
            states = undone_first(report.files)
            broken = [one for state in states for one in self._broken(record, state)]
            if broken:
                yield with_others(broken[0], [finding.path for finding in broken[1:]])
            # Where a fix is undone its names go too, and one finding says it.
            removed = self._removed(record, unreported(report), {one.path for one in broken})
            yield from removed
            broken += removed
            paths = {state.path: state.citation.path for state in report.files}
            mentioned = (*record.listed, *record.subject.paths)
            paths |= {path: path for path in mentioned if path not in paths.values()}
            touched = {
                self.changed.get(p) or now for now, p in paths.items() if self._touches(p, now)
            }
            for path in touched.difference(finding.path for finding in broken):
                message = f'The lesson "{record.title}" ({record.id}) cites this file.'
                yield Finding("CITED_FILE", path, 1, message, record.id)

    def _touches(self, *paths: str) -> bool:
        for path in {*paths, *map(self._target, paths)}:
            # A submodule shows as one changed path.
            above = (path[: slash.start()] for slash in re.finditer("/|$", path))
            if path in self.written or any(place in self.changed for place in above):
                return True
        return False

    def _target(self, path: str) -> str:
        return self._past.workspace.resolve(path) or path

    @cached_property
    def _old_names(self) -> dict[str | None, str]:
        return {new: old for old, new in self.changed.items()}

    def _at_fork(self, path: str) -> bytes | None:
        name = self._old_names.get(path, path)
        return self._past.read(f"{self.fork}:./{name}", limits.ANCHORED_FILE_BYTES)

    def _broken(self, record: Citing, state: FileState) -> Iterator[Finding]:
        is_stale = state.freshness == "stale" and state.citation.sha256
        if not (is_stale and self._touches(state.citation.path, state.path)):
            return
        if not state.broken:
            yield self._finding("STALE", record, state.path, 1, "deletes a file that is cited by")
            return
        path = self._target(state.path)
        before = self._at_fork(path)
        if before is not None:  # Otherwise nothing shows that it was broken already.
            held = [a for a in state.broken if changes.held(state._replace(broken=(a,)), before)]
            state = state._replace(broken=tuple(held))
        verb = "changes"
        if state.remains:
            verb = "undoes" if state.remains.is_undone else "removes most of"
        shown = changes.of_anchors(self._past.showable(state.path), state, before)
        if lines := next(shown, None):
            finding = self._finding("STALE", record, path, lines.first, f"{verb} the fix for")
            yield finding._replace(lines=lines)

    def _removed(self, record: Citing, names: list[Gone], told: set[str]) -> list[Finding]:
        places = defaultdict(list)
        files = self._left.matching(one.name for one in names if one.is_path)
        for one in names:
            if one.name in files:
                places[self.changed[files[one.name][0]] or files[one.name][0], 1].append(one)
            elif one.name in self._places:
                places[self._places[one.name]].append(one)
        untold = {place: group for place, group in places.items() if place[0] not in told}
        if not untold:
            return []
        removed = [one for group in untold.values() for one in group]
        has_moved = all(one.has_only_moved for one in removed)
        code, verb = ("MISSING_FILE", "moves") if has_moved else ("GONE_NAME", "removes")
        what = f"{verb} {described(removed)}, named in"
        return [
            self._finding(code, record, *next(iter(untold)), what)._replace(names=tuple(removed))
        ]

    @cached_property
    def _left(self) -> Paths:
        return Paths(old for old, new in self.changed.items() if old != new)

    def _find_words(self, names: set[str]) -> None:
        """Note the line where each of these stood, if it did in a file that the branch changes."""
        wanted = frozenset(name.encode() for name in names)
        for old, new in sorted(self.changed.items(), key=lambda pair: gone_names.rank(pair[0])):
            if wanted and gone_names.is_searched(self._past, old):
                before = self._at_fork(old) or b""
                found = gone_names.words_in(before, wanted)
                wanted -= found
                for word in map(bytes.decode, found):
                    after = self._past.read_now(new) if new else None
                    self._places[word] = new or old, gone_names.line_now(word, before, after)

    def _finding(self, code: str, record: Citing, path: str, line: int, what: str) -> Finding:
        if code == "STALE":
            way_out = "Keep the fix, or if this is meant, update the lesson and run"
        else:
            way_out = "Correct the lesson, or keep it as it is with"
        message = (
            f'This {what} the lesson "{record.title}" ({record.id}). '
            f"{way_out} `{record.pin_command} --accept`."
        )
        if fix := advice.of(store.load(self._past.workspace, record.path)):
            message += QUOTED_FIX + quote(fix, _FIX_BYTES)
        return Finding(code, path, line, message, record.id)
