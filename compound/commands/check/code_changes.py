"""Findings about the code that records describe: in the records, or in the files of a branch."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.text import one_line
from compound.commands.check.findings import Finding, quoted_fix
from compound.freshness import changes, gone_names, history, names
from compound.freshness.evidence import FileState, Report
from compound.freshness.history_cache import Culprit, Gone, HistoryCache
from compound.freshness.names import Subject
from compound.freshness.past import Past, Paths, is_test
from compound.project import git, git_log
from compound.records import edit, store
from compound.records.record import Record
from compound.results import Fixed, Severity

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
    def of(cls, record: Record, cache: HistoryCache, build: str) -> "Citing":
        key = ("citing", build, record.path, record.digest)
        title, lines, listed, used = cache.cached(*key, compute=lambda: _read(record))
        subject = Subject.of(record, names.Names(*used))
        return cls(record.id, record.path, title, lines, tuple(listed), subject)

    @property
    def argument(self) -> str:
        return store.as_argument(self.id)

    def finding(self, code: str, name: str, message: str) -> Finding:
        short = (line for known, line in self.lines.items() if name.endswith(f"/{known}"))
        line = self.lines.get(name) or next(short, 1)
        return Finding(code, self.path, line, message, self.id)


def _read(record: Record) -> tuple[str, dict[str, int], list[str], names.Names]:
    listed, used = record.listed_paths[: limits.CITED_FILES], names.of_record(record)
    lines = {path: record.line_of(path) for path in listed}
    for name in (*used.paths, *used.words):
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
    if lost := [state for state in files if state.broken_fix]:
        first = _stale(record, lost[0], changes.breakage(past, lost[0]))
        yield with_others(first, [state.path for state in lost[1:]])
    if drifted := [state for state in files if state.freshness == "drifted"]:
        paths = listing([state.path for state in drifted])
        message = f"{paths} changed since this was written or pinned, which may not matter."
        yield record.finding("DRIFTED", drifted[0].citation.path, message)
    yield from _gone(record, unreported(report))


def with_others(finding: Finding, paths: list[str]) -> Finding:
    """One lesson is one finding, however many files its fix was in."""
    if not paths:
        return finding
    return finding._replace(message=f"{finding.message} See also {listing(paths)}.")


def unreported(report: Report) -> list[Gone]:
    """The gone names, but for the pinned files whose deletion is a finding of its own."""
    stale = (
        state for state in report.files if state.freshness == "stale" and state.citation.sha256
    )
    deleted = [f"/{state.path}" for state in stale if state.is_deleted]
    gone = (one for one in report.gone if not one.is_accepted)
    return [one for one in gone if not any(path.endswith(f"/{one.name}") for path in deleted)]


def _stale(record: Citing, state: FileState, breakage: changes.Breakage) -> Finding:
    if state.broken_fix:
        what = f"The fix that this came with has been undone in {state.path}"
    elif state.broken:
        lines = ", ".join(anchor.lines for anchor in state.broken)
        what = f"The anchored code in {state.path} (line {lines}) has changed"
    else:
        what = f"The cited file {state.path} is gone"
    review = f"compound inspect {record.argument} --brief"
    message = f"{what}{_since(breakage.culprit)}. Review it with `{review}`."
    finding = record.finding("STALE", state.citation.path, message)
    return finding._replace(culprit=breakage.culprit, lines=next(iter(breakage.lines), None))


def _gone(record: Citing, gone: list[Gone]) -> Iterator[Finding]:
    """One finding for the names that went, and one for those that only changed."""
    for group in _by_kind(gone):
        first = group[0]
        if first.successor:
            told = "`compound check --fix` rewrites the lesson's words."
        elif first.is_alarm:
            accept = f"compound pin {record.argument} --accept"
            told = f"Correct or retire the lesson, or keep it with `{accept}`."
        else:
            told = "The lesson names that only in passing."
        culprit = first.culprit if len({one.culprit for one in group}) == 1 else None
        verb = "moved or got a new name" if first.successor else "left the code"
        message = f"{described(group)} {verb}{_since(culprit)}. {told}"
        finding = record.finding(_code(first), first.name, message)
        yield finding._replace(culprit=first.culprit, names=tuple(group), level=_level(group[0]))


def _by_kind(gone: list[Gone]) -> list[list[Gone]]:
    """Beside an alarm, the names that went in passing are part of it."""
    groups = defaultdict(list)
    for one in gone:
        groups[bool(one.successor), _code(one)].append(one)
    return list(groups.values())


def _level(gone: Gone) -> Severity:
    return "warning" if gone.is_alarm else "note"


def _code(gone: Gone) -> str:
    return "MOVED_FILE" if gone.is_path and gone.successor else "GONE_NAME"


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


def follow_renames(past: Past, warnings: list[str]) -> list[Fixed]:
    """Rewrite the names that only moved or were renamed, in every record that is in force."""
    workspace, today = past.workspace, time.strftime("%Y-%m-%d")
    records = [record for record in store.load_all(workspace, {}) if record.in_force(today)]
    known = history.learn(past, list(map(Subject.of, records)))
    edits, fixed = [], list[Fixed]()
    for record in (record for record in records if record.path in known):
        spelled = {one.name: _spelled(one) for one in known[record.path].gone if one.successor}
        # A lesson that has both names may be telling of the rename itself.
        new_names = {
            old: new
            for old, new in spelled.items()
            if re.fullmatch(r"[\w./@-]+", new) and f"`{new}`" not in record.body
        }
        if not new_names or (text := names.rewritten(record, new_names)) == record.text:
            continue
        try:
            edit.require_editable(record)
            edits.append((record, edit.with_text(record, text)))
            fixed.append({"id": record.id, "path": record.path, "renamed": new_names})
        except CompoundError as error:
            warnings.append(f"Skipped: {error.message}")
    store.save(workspace, edits)
    return fixed


def _spelled(gone: Gone) -> str:
    """The new name, as short as the record wrote the old one."""
    new = gone.successor or ""
    if not gone.is_path or f"{gone.file}/".startswith(f"{gone.name}/"):
        return new
    return "/".join(new.split("/")[-1 - gone.name.count("/") - new.endswith("/") :])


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
        self.changed = {path: path for path in git.untracked(root)} | git_log.changes(root, fork)
        self.written = set(filter(None, self.changed.values()))
        self._places: dict[str, tuple[str, int]] = {}

    def adds(self, record: Citing) -> bool:
        """An edit to an old record brings none of its old faults to the branch."""
        return record.path in self.written and self._at_fork(record.path) is None

    def bears_on(self, subject: Subject) -> bool:
        return subject.path in self.written or bool(self._changed.matching(subject.names.paths))

    @cached_property
    def _changed(self) -> Paths:
        return Paths(self.changed)

    def findings(self, records: list[Citing], reports: dict[str, Report]) -> Iterator[Finding]:
        self._find_words(
            {one.name for r in records for one in reports[r.path].gone if not one.is_path}
        )
        for record in records:
            report = reports[record.path]
            broken = [one for state in report.files for one in self._broken(record, state)]
            if broken:
                yield with_others(broken[0], [finding.path for finding in broken[1:]])
            # Where a fix is undone its names go too, and one finding says it.
            removed = self._removed(record, unreported(report), {one.path for one in broken})
            yield from removed
            broken += removed
            paths = {state.path: state.citation.path for state in report.files}
            mentioned = (*record.listed, *record.subject.names.paths)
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
        verb = "undoes" if state.broken_fix else "changes"
        shown = changes.of_anchors(self._past.showable(state.path), state, before)
        if lines := next(shown, None):
            finding = self._finding("STALE", record, path, lines.first, f"{verb} the fix for")
            yield finding._replace(lines=lines)

    def _removed(self, record: Citing, gone: list[Gone], told: set[str]) -> list[Finding]:
        files = self._changed.matching(one.name for one in gone if one.is_path)
        places = {name: (self.changed[old] or old, 1) for name, (old, *_) in files.items()}
        places |= {one.name: self._places[one.name] for one in gone if one.name in self._places}
        found = []
        for group in _by_kind(
            [o for o in gone if o.name in places and places[o.name][0] not in told]
        ):
            verb = "renames" if group[0].successor else "removes"
            what = f"{verb} {described(group)}, named in"
            finding = self._finding(_code(group[0]), record, *places[group[0].name], what)
            found.append(finding._replace(names=tuple(group), level=_level(group[0])))
        return found

    def _find_words(self, names: set[str]) -> None:
        """Note the line where each of these stood, if it did in a file that the branch changes."""
        wanted = frozenset(name.encode() for name in names)
        for old, new in sorted(self.changed.items(), key=lambda pair: is_test(pair[0])):
            if wanted and gone_names.is_searched(self._past, old):
                before = self._at_fork(old) or b""
                found = gone_names.used_in(old, before, wanted)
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
            f"{way_out} `compound pin {record.argument} --accept`."
        )
        message += quoted_fix(store.load(self._past.workspace, record.path))
        return Finding(code, path, line, message, record.id)
