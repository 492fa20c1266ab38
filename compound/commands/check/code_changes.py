"""Findings about the code that records describe: in the records, or in the files of a branch."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from compound.base.errors import CompoundError
from compound.base.text import one_line
from compound.commands.check.findings import Finding, quoted_fix
from compound.freshness import changes, gone_names, history, names
from compound.freshness.evidence import FileState, Report
from compound.freshness.history_cache import Culprit, Gone
from compound.freshness.names import Subject, fits
from compound.freshness.past import Past, Paths, is_test
from compound.project import git, git_log
from compound.records import edit, store
from compound.results import Fixed

_NAMED = 4  # Names in one message.


def _finding(past: Past, record: Subject, code: str, message: str, name: str) -> Finding:
    """At the line of the record that has the name, or the last part of it."""
    text = store.read(past.workspace, record.path).decode(errors="replace")
    # A name is shown where the prose has it, rather than where `pin` stored it.
    has_front_matter = text.lstrip("\ufeff \r\n").startswith("---")
    body = max(text.find("\n---"), 0) if has_front_matter else 0
    in_prose = [] if name in record.listed else [text.find(f"`{name}", body), text.find(name, body)]
    places = [*in_prose, text.find(name), text.find(name.rpartition("/")[2])]
    line = text.count("\n", 0, next((place for place in places if place >= 0), 0)) + 1
    return Finding(code, record.path, line, message, record.id)


def in_record(past: Past, record: Subject, report: Report) -> Iterator[Finding]:
    files = [state for state in report.files if state.citation.sha256]
    for state in files:
        path = state.citation.path
        if state.moved_to:
            message = f"{path} has moved to {state.path}. `compound pin` follows it."
            yield _finding(past, record, "MOVED_FILE", message, path)
        if state.freshness == "stale" and not state.broken_fix:
            yield _stale(past, record, state)
        elif state.freshness == "unknown":
            message = f"The cited file {path} cannot be checked: {state.cause.rstrip('.')}."
            yield _finding(past, record, "UNCHECKED", message, path)
    if lost := [state for state in files if state.broken_fix]:
        yield _with_others(_stale(past, record, lost[0]), [state.path for state in lost[1:]])
    if drifted := [state for state in files if state.freshness == "drifted"]:
        paths = listing([state.path for state in drifted])
        message = f"{paths} changed since this was written or pinned, which may not matter."
        yield _finding(past, record, "DRIFTED", message, drifted[0].citation.path)
    yield from _gone(past, record, unreported(report))


def _with_others(finding: Finding, paths: list[str]) -> Finding:
    """One lesson is one finding, however many files its fix was in."""
    if not paths:
        return finding
    return finding._replace(message=f"{finding.message} See also {listing(paths)}.")


def unreported(report: Report) -> list[Gone]:
    """The gone names, but for the pinned files whose deletion is a finding of its own."""
    deleted = [
        state.path
        for state in report.files
        if state.is_deleted and state.freshness == "stale" and state.citation.sha256
    ]
    gone = (one for one in report.gone if not one.is_accepted)
    return [one for one in gone if not any(fits(one.name, path) for path in deleted)]


def _stale(past: Past, record: Subject, state: FileState) -> Finding:
    breakage = changes.breakage(past, state)
    if state.broken_fix:
        what = f"The fix that this came with has been undone in {state.path}"
    elif state.broken:
        lines = ", ".join(anchor.lines for anchor in state.broken)
        what = f"The anchored code in {state.path} (line {lines}) has changed"
    else:
        what = f"The cited file {state.path} is gone"
    review = f"compound inspect {store.as_argument(record.id)} --brief"
    message = f"{what}{_since(breakage.culprit)}. Review it with `{review}`."
    finding = _finding(past, record, "STALE", message, state.citation.path)
    return finding._replace(culprit=breakage.culprit, lines=next(iter(breakage.lines), None))


def _gone(past: Past, record: Subject, gone: list[Gone]) -> Iterator[Finding]:
    """One finding for the names that went, and one for those that only changed."""
    for group in _by_kind(gone):
        first = group[0]
        if first.successor:
            told = "`compound check --fix` rewrites the lesson's words."
        elif first.is_alarm:
            accept = f"compound pin {store.as_argument(record.id)} --accept"
            told = f"Correct or retire the lesson, or keep it with `{accept}`."
        else:
            told = "The lesson names that only in passing."
        culprit = first.culprit if len({one.culprit for one in group}) == 1 else None
        verb = "moved or got a new name" if first.successor else "left the code"
        message = f"{_described(group)} {verb}{_since(culprit)}. {told}"
        finding = _finding(past, record, _code(first), message, first.name)
        yield finding._replace(culprit=first.culprit, names=tuple(group))


def _by_kind(gone: list[Gone]) -> list[list[Gone]]:
    """Beside an alarm, the names that went in passing are part of it."""
    groups = defaultdict(list)
    for one in gone:
        groups[bool(one.successor), _code(one)].append(one)
    return list(groups.values())


def _code(gone: Gone) -> str:
    return "MOVED_FILE" if gone.is_path and gone.successor else "GONE_NAME"


def _described(gone: list[Gone]) -> str:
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


def never_there(
    past: Past, records: list[Subject], reports: dict[str, Report]
) -> Iterator[Finding]:
    """Entries that cannot be examples, and name nothing. Without git, that is any listed path."""
    absent, has_git = [], git.is_usable(past.root)
    for record in records:
        listed = record.unpinned if has_git else record.listed
        report = reports[record.path]
        told = {file.citation.path for file in report.files if file.citation.sha256}
        told.update(one.name for one in report.gone)
        absent += [
            (record, path)
            for path in listed
            if not any(fits(path, other) for other in told)
            and not os.path.lexists(past.root / path)
        ]
    paths = {path for _, path in absent if past.workspace.resolve(path)}
    unseen = git.left_out(past.root, paths)
    for record, path in absent:
        if path in paths and path not in unseen:
            message = f"The cited path {path} does not exist."
            yield _finding(past, record, "MISSING_FILE", message, path)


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
        self._changed = Paths(self.changed)
        self._target = cache(lambda path: past.workspace.resolve(path) or path)  # Of a link.
        self._old_names = {new: old for old, new in self.changed.items()}

    def adds(self, record: Subject) -> bool:
        """An edit to an old record brings none of its old faults to the branch."""
        return record.path in self.written and self._at_fork(record.path) is None

    def bears_on(self, subject: Subject) -> bool:
        return subject.path in self.written or bool(self._changed.matching(subject.names.paths))

    def findings(self, record: Subject, report: Report) -> Iterator[Finding]:
        broken = [one for state in report.files for one in self._broken(record, state)]
        if broken:
            yield _with_others(broken[0], [finding.path for finding in broken[1:]])
        # Where a fix is undone its names go too, and one finding says it.
        removed = list(self._removed(record, unreported(report), {one.path for one in broken}))
        yield from removed
        paths = {state.path: state.citation.path for state in report.files}
        mentioned = (*record.listed, *record.names.paths)
        paths |= {path: path for path in mentioned if path not in paths.values()}
        touched = {self.changed.get(p) or now for now, p in paths.items() if self._touches(p, now)}
        for path in touched.difference(finding.path for finding in broken + removed):
            title = store.load(self._past.workspace, record.path).title
            message = f'The lesson "{title}" ({record.id}) cites this file.'
            yield Finding("CITED_FILE", path, 1, message, record.id)

    def _touches(self, *paths: str) -> bool:
        for path in {*paths, *map(self._target, paths)}:
            # A submodule shows as one changed path.
            above = (path[: slash.start()] for slash in re.finditer("/|$", path))
            if path in self.written or any(place in self.changed for place in above):
                return True
        return False

    def _at_fork(self, path: str) -> bytes | None:
        return self._past.read(f"{self.fork}:./{self._old_names.get(path, path)}")

    def _broken(self, record: Subject, state: FileState) -> Iterator[Finding]:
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

    def _removed(self, record: Subject, gone: list[Gone], told: set[str]) -> Iterator[Finding]:
        places = {one.name: place for one in gone if (place := self._place(one))}
        for group in _by_kind(
            [o for o in gone if o.name in places and places[o.name][0] not in told]
        ):
            verb = "renames" if group[0].successor else "removes"
            what = f"{verb} {_described(group)}, named in"
            finding = self._finding(_code(group[0]), record, *places[group[0].name], what)
            yield finding._replace(names=tuple(group))

    def _place(self, gone: Gone) -> tuple[str, int] | None:
        """The file and line where it stood, if the branch changes that file."""
        if gone.is_path:
            files = self._changed.matching([gone.name]).get(gone.name)
            return (self.changed[files[0]] or files[0], 1) if files else None
        if not (old := self._users.get(gone.name.encode())):
            return None
        new = self.changed[old]
        after = self._past.read_now(new) if new else None
        return new or old, gone_names.line_now(gone.name, self._at_fork(old) or b"", after)

    @cached_property
    def _users(self) -> dict[bytes, str]:
        """Each word that the changed files used at the fork, with one of them, a test at worst."""
        found: dict[bytes, str] = {}
        for path in sorted(self.changed, key=is_test)[::-1]:
            if gone_names.is_searched(self._past, path):
                found |= dict.fromkeys(gone_names.used_in(path, self._at_fork(path)), path)
        return found

    def _finding(self, code: str, record: Subject, path: str, line: int, what: str) -> Finding:
        if code == "STALE":
            way_out = "Keep the fix, or if this is meant, update the lesson and run"
        else:
            way_out = "Correct the lesson, or keep it as it is with"
        lesson = store.load(self._past.workspace, record.path)
        message = (
            f'This {what} the lesson "{lesson.title}" ({record.id}). '
            f"{way_out} `compound pin {store.as_argument(record.id)} --accept`.{quoted_fix(lesson)}"
        )
        return Finding(code, path, line, message, record.id)
