"""When each record was written, and when it came to use each of its names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from compound.base import limits
from compound.base.errors import CompoundError
from compound.freshness.names import Subject
from compound.freshness.past import Past
from compound.project import git, git_log
from compound.project.git_log import Commit, Edit
from compound.records.record import Record

SHALLOW = "this clone is shallow (`git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout)"
PARTIAL = "git cannot read some old files, as in a partial clone (clone without `--filter`)"
_WRITTEN_UP_LATER = timedelta(7)  # Sooner, the code of its date may still lack its fix.
_TRIED_VERSIONS = 8  # A record may use a name before the code has it.

Change = tuple[str, ...]  # Two commits, or one and the working tree.


class Version(NamedTuple):
    """The record as one commit left it."""

    commit: str | None  # None for the working tree.
    came_with: tuple[Change, ...]  # That commit's change, then that of the branch that brought it.
    names: frozenset[str]  # Those that are looked for in this commit's code.
    files: tuple[str, ...]  # The paths among them that may be cited.


class Writing(NamedTuple):
    """A name is judged from the time when it came into the record, so no later edit clears it."""

    versions: tuple[Version, ...] = ()  # Oldest first.
    doubt: str = ""
    dated: str | None = None  # For one written up long after its date, the commit of that day.

    @property
    def born(self) -> str | None:
        """The commit that added the record."""
        return self.versions[0].commit if self.versions else None


class _Usage(NamedTuple):
    names: list[str]
    files: Sequence[str]  # The paths among them that may be cited.


def of(past: Past, subjects: list[Subject]) -> dict[str, Writing]:
    if not past.head:
        return {subject.path: uncommitted(subject) for subject in subjects}
    committed = past.committed
    is_any_new = any(subject.path not in committed for subject in subjects)
    old_names = {new: old for old, new in past.renames(None).items()} if is_any_new else {}
    at_head = {subject.path: old_names.get(subject.path, subject.path) for subject in subjects}
    lives = _lives(past, past.head, {path for path in at_head.values() if path in committed})
    merges = _merges(past, {commit.id: commit for life in lives.values() for commit, _ in life})
    found = {}
    for subject in subjects:
        name = at_head[subject.path]
        if life := lives.get(name):
            found[subject.path] = _writing(past, subject, life, merges)
        elif name in committed:
            found[subject.path] = Writing(doubt="git shows no commit that added them")
        else:
            found[subject.path] = uncommitted(subject, ((past.head,),))
    return found


def uncommitted(subject: Subject, came_with: tuple[Change, ...] = ()) -> Writing:
    return Writing((_only_version(subject, None, came_with),))


def _only_version(subject: Subject, commit: str | None, came_with: tuple[Change, ...]) -> Version:
    return Version(commit, came_with, frozenset(_used(subject)), subject.citable)


def _used(subject: Subject) -> list[str]:
    return [*subject.citable, *subject.names.paths, *subject.names.words]


def _writing(
    past: Past, subject: Subject, life: list[tuple[Commit, Edit]], merges: dict[str, Change]
) -> Writing:
    def came_with(commit: Commit) -> tuple[Change, ...]:
        own = [(commit.parents[0], commit.id), merges.get(commit.id)] if commit.parents else []
        return tuple(filter(None, own))

    born, is_dirty = life[-1][0], subject.path in past.dirty
    # Where a shallow clone's history ends, every file seems new.
    if past.is_shallow and not born.parents:
        return Writing(doubt=SHALLOW)
    dated = _dated(past, subject.day, born)
    if len(life) == 1 and not is_dirty:
        return Writing((_only_version(subject, born.id, came_with(born)),), "", dated)
    steps: list[tuple[str | None, tuple[Change, ...], _Usage]] = []
    for commit, edit in reversed(life):
        if (usage := _committed_usage(past, edit)) is None:
            return Writing(doubt=PARTIAL)
        steps.append((commit.id, came_with(commit), usage))
    if is_dirty:
        data = past.read_now(subject.path, limits.RECORD_BYTES)
        steps.append((None, ((str(past.head),),), _usage(subject.path, data or b"")))
    return Writing(tuple(_versions(steps)), "", dated)


def _dated(past: Past, day: str | None, born: Commit) -> str | None:
    if not day or date.fromisoformat(born.date) - date.fromisoformat(day) < _WRITTEN_UP_LATER:
        return None
    asked = ("rev-list", "-1", "--first-parent", f"--before={day} 23:59:59 +0000", born.id)
    return git.run(past.root, *asked).decode().strip() or None


def _versions(steps: list[tuple[str | None, tuple[Change, ...], _Usage]]) -> Iterator[Version]:
    tries: Counter[str] = Counter()
    for commit, came_with, (used, files) in steps:
        tried = frozenset(name for name in used if tries[name] < _TRIED_VERSIONS)
        tries.update(tried)
        yield Version(commit, came_with, tried, tuple(filter(tried.__contains__, files)))


def _committed_usage(past: Past, edit: Edit) -> _Usage | None:
    def read() -> _Usage | None:
        data = past.read(edit.blob, limits.RECORD_BYTES)
        if data is None and past.lacks(edit.blob):
            return None
        return _usage(edit.path, data or b"")

    found = past.cache.cached("usage", str(edit.blob), compute=read)
    return _Usage(*found) if found else None


def _usage(path: str, data: bytes) -> _Usage:
    try:
        record = Record(path, path, data)
    except CompoundError:  # It was once saved in another encoding.
        return _Usage([], [])
    subject = Subject.of(record)
    return _Usage(_used(subject), subject.citable)


def _lives(past: Past, tip: str, paths: set[str]) -> dict[str, list[tuple[Commit, Edit]]]:
    """Each file's commits from `tip` back to the one that added it, across renames."""
    folder = past.workspace.records
    is_inside = all(path.startswith(f"{folder}/") for path in paths)
    lives: dict[str, list[tuple[Commit, Edit]]] = {path: [] for path in paths}
    called = {path: path for path in paths}
    for commit in git_log.commits(
        past.root, tip, paths=[folder] if is_inside else paths, renames=True
    ):
        changed = [
            (called.pop(edit.path), edit)
            for edit in commit.edits
            if edit.blob and edit.path in called
        ]
        for path, edit in changed:
            lives[path].append((commit, edit))
            if edit.old_blob:
                called[edit.old_path] = path
    return lives


def _merges(past: Past, births: dict[str, Commit]) -> dict[str, Change]:
    """For each of these commits that came on a branch, the change that its merge made."""
    if not (births and past.head):
        return {}
    oldest = min(births.values(), key=lambda commit: commit.date)
    parents = git_log.parents(past.root, past.head, *(f"^{one}" for one in oldest.parents))
    found: dict[str, Change] = {}
    seen: set[str] = set()
    # A branch may have been merged into another, and the innermost merge is the one that counts.
    lines: list[tuple[str, Change]] = [(past.head, ())]
    while lines:
        commit, merge = lines.pop()
        while commit in parents and commit not in seen:
            seen.add(commit)
            if merge and commit in births:
                found[commit] = merge
            first, *others = parents[commit] or [""]
            lines += [(other, (first, commit)) for other in others]
            commit = first
    return found
