"""What one branch does to the lessons, reported in the files that it changes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.quoting import quote
from compound.commands.check import cited
from compound.commands.check.cited import Citing
from compound.commands.check.finding import QUOTED_FIX, Finding
from compound.freshness import changes
from compound.freshness.freshness import FileState, Report
from compound.freshness.history import blame, gone, successors, writing
from compound.freshness.history.past import Past, Paths
from compound.freshness.known import Gone
from compound.project import git
from compound.records import advice, store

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
        self._past, self._fork = past, fork
        # Each path with its new name, or None if it was deleted.
        self.changed = {path: path for path in git.untracked(root)} | git.changes(root, fork)
        self.written = set(filter(None, self.changed.values()))
        self._places: dict[str, tuple[str, int]] = {}

    def rewrites(self, record: Citing) -> bool:
        """Whether it adds or really edits the record. Cues, pins and a rename do neither."""
        if record.path not in self.written:
            return False
        before = self._at_fork(record.path)
        return before is None or writing.is_real_edit(before, self._past.read_now(record.path))

    def findings(self, records: list[Citing], reports: dict[str, Report]) -> Iterator[Finding]:
        self._find_words(
            {one.name for r in records for one in reports[r.path].gone if not one.is_path}
        )
        for record in records:
            report = reports[record.path]
            states = cited.undone_first(report.files)
            broken = [one for state in states for one in self._broken(record, state)]
            if broken:
                yield cited.with_others(broken[0], [finding.path for finding in broken[1:]])
            # Where a fix is undone its names go too, and one finding says it.
            removed = self._removed(record, cited.unreported(report), {one.path for one in broken})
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
        return self._past.read(f"{self._fork}:./{name}", limits.ANCHORED_FILE_BYTES)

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
            held = [a for a in state.broken if blame.held(state._replace(broken=(a,)), before)]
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
        what = f"{verb} {cited.described(removed)}, named in"
        return [
            self._finding(code, record, *next(iter(untold)), what)._replace(names=tuple(removed))
        ]

    @cached_property
    def _left(self) -> Paths:
        return Paths(old for old, new in self.changed.items() if old != new)

    def _find_words(self, names: set[str]) -> None:
        """Note the line where each of these stood, if it did in a file that the branch changes."""
        wanted = frozenset(name.encode() for name in names)
        for old, new in sorted(self.changed.items(), key=lambda pair: gone.rank(pair[0])):
            if wanted and gone.is_searched(self._past, old):
                before = self._at_fork(old) or b""
                found = gone.words_in(before, wanted)
                wanted -= found
                for word in map(bytes.decode, found):
                    after = self._past.read_now(new) if new else None
                    self._places[word] = new or old, successors.line_now(word, before, after)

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
