"""When each record was written, and last really edited."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from compound.base import limits
from compound.evidence.history import names
from compound.evidence.history.past import Past
from compound.project import git_log
from compound.project.git_log import Commit, Edit
from compound.records import header

SHALLOW = "this clone is shallow (`git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout)"
PARTIAL = "git cannot read some old files, as in a partial clone (clone without `--filter`)"
_TYPO = 2  # Words that go or come when one is corrected.
_MOST_MOVES, _MOST_EDITS = 5, 4
_SWEEP = 2  # A commit that edits more records than this is upkeep, and no fix of theirs.

Change = tuple[str, ...]  # Two commits, or one and the working tree.


class Writing(NamedTuple):
    edited: str | None = None  # None if the last real edit is not committed.
    came_with: tuple[Change, ...] = ()  # The commit that added it, then that commit's branch.
    edited_with: tuple[Change, ...] = ()  # The commits that really edited it, oldest first.
    doubt: str = ""


def of(past: Past, paths: list[str]) -> dict[str, Writing]:
    if not past.head:
        return dict.fromkeys(paths, Writing())
    staged = {edit.path: edit.old_path for edit in past.edits("HEAD")} if past.dirty else {}
    committed = past.committed
    at_head = {path: staged.get(path, path) for path in paths}
    lives = _lives(past, past.head, {path for path in at_head.values() if path in committed})
    merges = _merges(past, {life[-1][0].id: life[-1][0] for life in lives.values() if life})
    found = {}
    for path, name in at_head.items():
        if life := lives.get(name):
            found[path] = _writing(past, path, life, merges)
        elif name in committed:
            found[path] = Writing(doubt="git shows no commit that added them")
        else:
            found[path] = Writing(None, ((past.head,),))
    return found


def _writing(
    past: Past, path: str, life: list[tuple[Commit, Edit]], merges: dict[str, Change]
) -> Writing:
    born = life[-1][0]
    came_with: tuple[Change, ...] = ()
    if born.parents:
        came_with = tuple(filter(None, [(born.parents[0], born.id), merges.get(born.id)]))
    verdicts = [(commit, _is_real(past, edit)) for commit, edit in life[:-1]]
    real = [commit for commit, is_real in verdicts if is_real]
    own = [commit for commit in reversed(real) if commit.parents and len(commit.edits) <= _SWEEP]
    edited_with = tuple((commit.parents[0], commit.id) for commit in own[-_MOST_EDITS:])
    if path in past.dirty:
        committed = past.read(past.committed.get(life[0][1].path), limits.RECORD_BYTES)
        if committed and is_real_edit(committed, past.read_now(path, limits.RECORD_BYTES)):
            return Writing(None, came_with, edited_with)
    for commit, is_real in verdicts:
        if is_real is None:
            return Writing(doubt=PARTIAL)
        if is_real:
            return Writing(commit.id, came_with, edited_with)
    # Where a shallow clone's history ends, every file seems new.
    if past.is_shallow and not born.parents:
        return Writing(doubt=SHALLOW)
    return Writing(born.id, came_with)


def _is_real(past: Past, edit: Edit) -> bool | None:
    def compare() -> bool | None:
        old, new = (past.read(blob, limits.RECORD_BYTES) for blob in (edit.old_blob, edit.blob))
        return None if old is None or new is None else is_real_edit(old, new)

    if edit.old_blob == edit.blob:
        return False
    is_real: bool | None = past.memory.cached("real", str(edit[2:]), compute=compare)
    return is_real


def is_real_edit(old: bytes | None, new: bytes | None) -> bool:
    """Front matter, layout, links' targets and one corrected word are no review of the lesson."""
    before, after = (_body(data or b"") for data in (old, new))
    if before == after:
        return False
    (old_words, old_code), (new_words, new_code) = _substance(before), _substance(after)
    changed = (old_words - new_words) + (new_words - old_words)
    return changed.total() > _TYPO or (changed.total() > 0 and old_code != new_code)


def _body(data: bytes) -> str:
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return text[header.locate(text).body :]


def _substance(body: str) -> tuple[Counter[str], set[str]]:
    """Its words, and those among them that name code."""
    body = re.sub(r"(?m)\]\([^\s()]{1,500}\)|^ *\d+[.)] |^ *(```|~~~).*", " ", body)
    body = re.sub(r"(?<![\w./-])[\w./-]*solutions/[\w./-]*", " ", body)  # Other records' paths.
    word = r"[A-Za-z0-9]+|[^\W_]"
    return Counter(re.findall(word, body)), set(re.findall(word, " ".join(names.in_spans(body))))


def _lives(
    past: Past, tip: str, paths: set[str], moves: int = _MOST_MOVES
) -> dict[str, list[tuple[Commit, Edit]]]:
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
    # A move from outside the folder looks like a new file, until the whole commit is read.
    arrivals: dict[str, dict[str, str]] = defaultdict(dict)
    for path, (commit, edit) in _moved_in(past, lives):
        lives[path][-1] = commit, edit
        arrivals[commit.parents[0]][edit.old_path] = path
    if moves:
        for parent, moved in arrivals.items():
            for old, life in _lives(past, parent, set(moved), moves - 1).items():
                lives[moved[old]] += life
    return lives


def _moved_in(
    past: Past, lives: dict[str, list[tuple[Commit, Edit]]]
) -> Iterator[tuple[str, tuple[Commit, Edit]]]:
    births = {path: life[-1] for path, life in lives.items() if life and life[-1][0].parents}
    if not (ids := sorted({commit.id for commit, _ in births.values()})):
        return
    renames = {
        (commit.id, edit.path): edit
        for commit in git_log.commits(past.root, "--no-walk", "--diff-filter=D", revisions=ids)
        if any(gone.path.lower().endswith((".md", ".mdx")) for gone in commit.edits)
        for edit in past.edits(commit.parents[0], commit.id)
        if edit.old_path != edit.path
    }
    for path, (commit, added) in births.items():
        if move := renames.get((commit.id, added.path)):
            yield path, (commit, move)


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
