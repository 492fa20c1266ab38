"""What git's history says of records: the code as they knew it, and the fixes they came with."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.text import counted
from compound.freshness import fingerprint
from compound.freshness.anchors import traces
from compound.freshness.anchors.anchors import Source
from compound.freshness.gone_names import Search
from compound.freshness.history_cache import Known
from compound.freshness.names import Subject, citation_from_json, fits
from compound.freshness.past import Past, is_generated, is_test, is_writing
from compound.project import git, git_log
from compound.project.files import is_code
from compound.project.git_log import Commit, Edit
from compound.records.citations import Anchor, Citation
from compound.records.record import Record

_SHALLOW = (
    "this clone is shallow (`git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout)"
)
_PARTIAL = "git cannot read some old files, as in a partial clone (clone without `--filter`)"
_WRITTEN_UP_LATER = timedelta(7)  # Sooner, the code of its date may still lack its fix.
_TRIED_VERSIONS = 8  # A record may use a name before the code has it.
# A larger change is an import, a release or a sweep, and not one lesson's fix.
_MOST_CHANGED_FILES = 100
_BY_CHANCE = 0.1  # The share of a fix's phrases that other code may gain.
_README = r"(?i)(^|/)readme[\w.-]*\.md$"  # It tells of a fix, and holds none.

Purpose = Literal["check", "pin", "accept"]
_Change = tuple[str, ...]  # Two commits, or one and the working tree.
_Life = list[tuple[Commit, Edit]]  # A record's commits, oldest first.


class _Version(NamedTuple):
    """The record as one commit left it."""

    commit: str | None  # None for the working tree.
    came_with: tuple[_Change, ...]  # That commit's change, then that of the branch that brought it.
    names: list[str]  # Those that are looked for in this commit's code.
    files: list[str]  # The paths among them that may be cited.


class _UnreadableError(Exception):
    """Git lacks a file's old content."""


def learn(past: Past, subjects: list[Subject], purpose: Purpose = "check") -> dict[str, Known]:
    """Each record's facts, by its path. They are left in `past.cache`, where `Evidence` looks.

    To pin, a record that is not committed yet is taken to describe the working tree. To accept,
    so is one whose history cannot be read.
    """
    subjects, found = [one for one in subjects if one.names_code], {}
    try:
        if purpose == "check" and subjects and not past.head:
            subjects = [subject for subject in subjects if subject.stored]
        for subject in subjects if purpose == "check" else ():
            known = past.cache.known(subject.path)
            if known and known.stamp == past.stamp + subject.digest:
                found[subject.path] = known
        if new := [subject for subject in subjects if subject.path not in found]:
            found.update(_studied(past, new, purpose))
    except CompoundError as error:
        found = {one.path: Known(one.prose, doubt=error.message.rstrip(".")) for one in subjects}
        for path, known in found.items():
            past.cache.learn(path, known)
    return found


def doubts(subjects: list[Subject], known: dict[str, Known]) -> list[str]:
    """One warning for each cause that keeps history from telling about records without pins."""
    blind = (one for one in subjects if one.path in known and not (one.is_pinned or one.stored))
    causes = Counter(filter(None, (known[one.path].doubt for one in blind)))
    return [
        f"Cannot tell whether the code has changed under {counted(count, 'unpinned record')}: "
        f"{cause}. `compound pin --all` in a full clone stores what is needed."
        for cause, count in causes.items()
    ]


def _studied(past: Past, subjects: list[Subject], purpose: Purpose) -> Iterator[tuple[str, Known]]:
    lives, to_pin = _lives(past, subjects), purpose != "check"
    merges, search = _merges(past, lives), Search(past, subjects)
    # Records of one commit come together, so that its tree is listed once.
    for subject in sorted(subjects, key=lambda one: [step[0].id for step in lives[one.path][:1]]):
        life = lives[subject.path]
        doubt = _why_hidden(past, subject, life)
        versions = [] if doubt else list(_versions(past, subject, life, merges))
        if doubt and purpose == "accept":
            doubt, versions = "", [_Version(None, (), *_usage(subject))]
        tried = [(version.commit, version.names) for version in versions if version.commit]
        if tried and (dated := _of_its_date(past, subject, life[0][0])):
            tried.append((dated, list(subject.names.sampled)))
        known = search.names_of(subject, tried)
        if search.may_miss(subject, known):
            doubt = doubt or _PARTIAL
        try:
            if to_pin or not subject.is_settled:
                known = known._replace(citations=_citations(past, subject, versions, to_pin))
        except _UnreadableError:
            doubt = _PARTIAL
        homes = (_new_home(past, cited) for cited in known.applied_to(subject.citations))
        known = known._replace(homes=tuple(filter(None, homes)))
        known = known._replace(doubt=doubt, stamp="" if to_pin else past.stamp + subject.digest)
        if not to_pin or (tried and versions[-1].commit):
            past.cache.learn(subject.path, known)
        yield subject.path, known


def _lives(past: Past, subjects: list[Subject]) -> dict[str, _Life]:
    """Across renames. A record that is not committed has none."""
    lives: dict[str, _Life] = {subject.path: [] for subject in subjects}
    if not past.head:
        return lives
    called = {path: path for path in lives if path in past.committed}
    if len(called) < len(lives):
        called |= {old: new for old, new in past.renames(None).items() if new in lives}
    folder = past.workspace.records
    paths = [folder] if all(path.startswith(f"{folder}/") for path in called) else list(called)
    for commit in git_log.commits(past.root, past.head, paths=paths, renames=True):
        changed = [(called.pop(e.path), e) for e in commit.edits if e.blob and e.path in called]
        for path, edit in changed:
            lives[path].insert(0, (commit, edit))
            if edit.old_blob:
                called[edit.old_path] = path
    return lives


def _merges(past: Past, lives: dict[str, _Life]) -> dict[str, _Change]:
    """For each of the records' commits that came on a branch, the change that its merge made."""
    commits = {commit.id: commit for life in lives.values() for commit, _ in life}
    if not (commits and past.head):
        return {}
    oldest = min(commits.values(), key=lambda commit: commit.date)
    parents = git_log.parents(past.root, past.head, *(f"^{one}" for one in oldest.parents))
    found = {}
    # A branch may have been merged into another, and the innermost merge is the one that counts.
    lines: list[tuple[str, _Change]] = [(past.head, ())]
    while lines:
        commit, merge = lines.pop()
        while commit in parents:
            if merge and commit in commits:
                found[commit] = merge
            first, *others = parents.pop(commit) or [""]
            lines += [(other, (first, commit)) for other in others]
            commit = first
    return found


def _why_hidden(past: Past, subject: Subject, life: _Life) -> str:
    if not life:
        return "git shows no commit that added them" if subject.path in past.committed else ""
    # Where a shallow clone's history ends, every file seems new.
    if past.is_shallow and not life[0][0].parents:
        return _SHALLOW
    return _PARTIAL if any(past.lacks(edit.blob) for _, edit in life[:-1]) else ""


def _versions(
    past: Past, subject: Subject, life: _Life, merges: dict[str, _Change]
) -> Iterator[_Version]:
    """A name is judged from the time when it came into the record, so no later edit clears it."""
    tries: Counter[str] = Counter()
    for commit, edit in life:
        if edit.blob == past.now.get(subject.path):
            names, files = _usage(subject)
        else:
            read = partial(_earlier_usage, past, edit)
            names, files = past.cache.cached("usage", str(edit.blob), compute=read)
        tries.update(set(names))
        changes = [(commit.parents[0], commit.id), merges.get(commit.id)] if commit.parents else []
        yield _Version(
            commit.id,
            tuple(filter(None, changes)),
            [name for name in names if tries[name] <= _TRIED_VERSIONS],
            [name for name in files if tries[name] <= _TRIED_VERSIONS],
        )
    if not life or subject.path in past.dirty:
        yield _Version(None, ((past.head,),) if past.head else (), *_usage(subject))


def _usage(subject: Subject) -> tuple[list[str], list[str]]:
    return [*subject.citable, *subject.names.paths, *subject.names.words], subject.citable


def _earlier_usage(past: Past, edit: Edit) -> tuple[list[str], list[str]]:
    with suppress(CompoundError):  # It was once saved in another encoding.
        data = past.read(edit.blob, limits.RECORD_BYTES) or b""
        return _usage(Subject.of(Record(edit.path, edit.path, data)))
    return [], []


def _of_its_date(past: Past, subject: Subject, born: Commit) -> str:
    """The samples of a lesson that was written up long after its date show that day's code."""
    day = subject.day
    if not day or date.fromisoformat(born.date) - date.fromisoformat(day) < _WRITTEN_UP_LATER:
        return ""
    asked = ("rev-list", "-1", "--first-parent", f"--before={day} 23:59:59 +0000", born.id)
    return git.run(past.root, *asked).decode().strip()


def _citations(
    past: Past, subject: Subject, versions: list[_Version], to_pin: bool
) -> tuple[Citation, ...]:
    """Under today's paths. A deleted file is left out: it is reported as a name that is gone.

    A file is taken from the first version of the record that named it, under any of its paths.
    One that came with no fix may get it from a later version, but no edit replaces a fix.
    """
    found: dict[str, Citation] = {}
    still_named = set()
    for version in versions:
        fixed = [path for path, cited in found.items() if cited.fix]
        names = [name for name in version.files if not any(fits(name, path) for path in fixed)]
        if not (names and (version.commit or to_pin)):
            continue
        # The change that added the record comes before the one that named the file.
        came_with = list(dict.fromkeys([versions[0].came_with, version.came_with]))
        compute = partial(_as_it_was, past, version.commit, names, came_with, to_pin)
        if to_pin:
            then = compute()
        else:
            key = ("origin", str(version.commit), str(came_with), *names)
            then = list(map(citation_from_json, past.cache.cached(*key, compute=compute)))
        for cited in then:
            if not (
                path := cited.path if cited.path in past.now else past.departure(cited.path)[1]
            ):
                continue
            if any(fits(name, path) or fits(name, cited.path) for name in subject.citable):
                still_named.add(path)
            if path not in found or (cited.fix and not found[path].fix):
                found[path] = cited._replace(path=path)
    return tuple(found[path] for path in found if path in still_named)[: limits.CITED_FILES]


def _as_it_was(
    past: Past,
    commit: str | None,
    names: list[str],
    came_with: list[tuple[_Change, ...]],
    to_pin: bool,
) -> list[Citation]:
    tree = past.tree(commit)
    named = [
        [name] if name in tree else [path for path in paths if fits(name, path)]
        for name, paths in past.paths(commit).matching(names).items()
    ]
    files = {p for paths in named for p in paths if is_code(past.workspace, p)}
    files = {path for path in files if not is_generated(path)}
    fixes = [fix for changes in came_with for fix in _fixes(past, changes, files)]
    # A name that fits several files means the one that the fix changed.
    chosen = [paths[0] for paths in named if len(paths) == 1 and paths[0] in files]
    chosen += [edit.path for edit, _ in fixes]
    found, most = [], limits.CITED_FILE_BYTES
    for path in list(dict.fromkeys(chosen))[: limits.CITED_FILES]:
        data = _stored(past, tree[path], most) if commit else past.read_now(path, most)
        if data is not None:
            made = (_trace(past, *fix, data, to_pin) for fix in fixes if fix[0].path == path)
            trace = next(filter(None, made), None)
            found.append(Citation(path, fingerprint.of(data), (), trace, is_inferred=True))
    return found


def _fixes(past: Past, changes: Sequence[_Change], files: set[str]) -> list[tuple[Edit, _Change]]:
    """The edits to these files, in the first of the changes that has any."""
    for change in changes if files else ():
        edits = past.edits(*change)
        changed = [edit for edit in edits if edit.old_blob and edit.blob and edit.path in files]
        sources = [e for e in changed if not (is_writing(e.path) or re.search(_README, e.path))]
        if sources and len(edits) <= _MOST_CHANGED_FILES:
            # Tests are the fix only where there is no other.
            fixes = [edit for edit in sources if not is_test(edit.path)] or sources
            return [(edit, change) for edit in fixes]
    return []


def _trace(past: Past, edit: Edit, change: _Change, reviewed: bytes, to_pin: bool) -> Anchor | None:
    most = limits.ANCHORED_FILE_BYTES
    before = _stored(past, edit.old_blob, most)
    after = _stored(past, edit.blob, most) if change[1:] else reviewed
    if before is None or after is None or b"\0" in after or len(reviewed) > most:
        return None
    if not (match := traces.of_fix(edit.path, before, after, reviewed)):
        return None
    if not to_pin:  # The lines are shown from git, and only when they break.
        return Anchor("", "", match)
    return traces.with_excerpt(match, Source(edit.path, before), Source(edit.path, reviewed))


def _new_home(past: Past, cited: Citation) -> tuple[str, str] | None:
    """The cited file, and another that gained its fix in the very change in which it lost it."""
    path, fix = cited.path, cited.fix
    if not (fix and traces.is_valid(fix) and (now := past.read_now(path))):
        return None

    def holds(data: bytes | None) -> bool:
        return not traces.remains(fix, traces.phrases(path, data or b"")).is_undone

    def share(data: bytes | None, before: bytes | None = None) -> float:
        gained = traces.phrases(path, data or b"") - traces.phrases(path, before or b"")
        return traces.remains(fix, gained).kept if traces.added_among(fix, gained) else 0

    if fingerprint.of(now) == cited.sha256 or holds(now):
        return None
    if any(share(past.read_now(other)) for other in cited.moved_into):
        return None
    if not (loss := past.loss(path, lambda blob: holds(past.read(blob)))):
        return None
    if loss[0]:
        before = {edit.path: edit.old_blob for edit in loss[0].edits}
    else:
        before = {other: past.committed.get(other) for other in sorted(past.dirty)}
    kind = Path(path).suffix, is_test(path)
    alike = [one for one in before if (Path(one).suffix, is_test(one)) == kind]
    for other in alike[:_MOST_CHANGED_FILES]:
        if other != path and share(past.read_now(other), past.read(before[other])) > _BY_CHANCE:
            return path, other
    return None


def _stored(past: Past, blob: str | None, limit: int) -> bytes | None:
    data = past.read(blob, limit)
    if data is None and past.lacks(blob):
        raise _UnreadableError
    return data
