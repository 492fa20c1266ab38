"""The repository as it is and as it was. Each question is put to git once."""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, count, takewhile
from typing import Self

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.base.text import short_hash
from compound.freshness.anchors import traces
from compound.freshness.fingerprint import showable
from compound.freshness.history_cache import Culprit, HistoryCache
from compound.project import git, git_log
from compound.project.files import code_files, is_code
from compound.project.git_log import Blobs, Commit, Edit
from compound.project.workspace import Workspace

_LOCK = re.compile(
    r"(^|/)(go\.(work\.)?sum|npm-shrinkwrap\.json)$|\.lock(b|file)?$|[.-]lock\.(json|ya?ml|hcl)$"
)
# Without a suffix or capitals, `release` and `history` are scripts.
_NEWS = re.compile(
    r"(^|/)((?i:(change(log|s)|history|news|releases?(.notes)?)\.(md|rst|txt)|changelog)"
    r"|CHANGES|HISTORY|NEWS|RELEASES?(.NOTES)?)$|(^|/)\.changeset/"
)
_DOCS = re.compile(r"\.?docs?/|\.(plans?|planning|todos?)/", re.IGNORECASE)
_PLANS = re.compile(r"(plans?|planning|todos?)/", re.IGNORECASE)  # Or a package of that name.
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|fixtures)/|[._](test|spec)\.|(^|/)test_"
)


def is_generated(path: str) -> bool:
    """Lock files and changelogs, which change all the time and mean nothing by it."""
    return bool(_LOCK.search(path) or _NEWS.search(path))


def is_writing(path: str) -> bool:
    """Text about the code, where a name lives on after the code has lost it."""
    if _PLANS.match(path) and not traces.is_program(path):
        return True
    return bool(_DOCS.match(path) or _NEWS.search(path))


def is_report(data: bytes) -> bool:
    """The page of `compound report`, under any name. It repeats every name that a record uses."""
    return b'<meta name="generator" content="compound report">' in data[:1024]


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


_MOST_RENAMES = 20
_TRIED = 100  # Versions of a file that are tried one by one.


class Past:
    """Where a commit may be None, that is the working tree."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.cache, self.root = workspace, HistoryCache(workspace), workspace.root
        self.blobs = Blobs(self.root)
        self._removals: dict[str, Commit | None] = {}
        self._older_tree = lru_cache(2)(partial(git_log.tree, self.root))
        self.showable = lru_cache(32)(partial(showable, workspace))
        self.paths = lru_cache(2)(lambda commit: Paths(self.tree(commit)))
        self.edits = lru_cache(16)(partial(git_log.edits, self.root))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.blobs.__exit__()
        self.cache.save()

    @cached_property
    def head(self) -> str | None:
        return git.find_commit(self.root, "HEAD") if git.is_usable(self.root) else None

    @cached_property
    def is_shallow(self) -> bool:
        return self.head is not None and git.is_shallow(self.root)

    @cached_property
    def dirty(self) -> set[str]:
        """The files that may differ from HEAD."""
        if not self.head:
            return set(code_files(self.workspace))
        return git.uncommitted(self.root).union(git.untracked(self.root))

    @cached_property
    def stamp(self) -> str:
        """Changes whenever the history or any file does."""
        states = []
        for path in sorted(self.dirty):
            states.append(path)
            with suppress(OSError):
                status = os.lstat(f"{self.root}/{path}")
                states.append(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
        return short_hash(str(self.head), str(self.is_shallow), *states)

    @cached_property
    def now(self) -> dict[str, str]:
        """Each file, with its blob if it is as committed. A sparse checkout's absent ones count."""
        files = {path: blob for path, blob in self.committed.items() if path not in self.dirty}
        return files | {path: "" for path in self.dirty if os.path.lexists(self.root / path)}

    @cached_property
    def committed(self) -> dict[str, str]:
        return git_log.tree(self.root, self.head) if self.head else {}

    def lacks(self, blob: str | None) -> bool:
        """Whether git cannot read a file that it lists, as in a partial clone."""
        return bool(blob) and self.blobs.size(str(blob)) is None

    def tree(self, commit: str | None) -> dict[str, str]:
        return self._older_tree(commit) if commit else self.now

    def read(self, blob: str | None, limit: int = limits.ANCHORED_FILE_BYTES) -> bytes | None:
        return self.blobs.read(blob, limit) if blob else None

    def read_now(self, path: str, limit: int = limits.ANCHORED_FILE_BYTES) -> bytes | None:
        try:
            return disk.read_bytes(self.workspace.path(path), limit)
        except FileNotFoundError:
            return self.read(self.now.get(path), limit)
        except (OSError, CompoundError):
            return None

    @cached_property
    def _changes(self) -> dict[str, list[tuple[Commit, Edit]]]:
        """Each path's changes, newest first. A merge stands for its whole branch."""
        changes = defaultdict(list)
        mainline = ("--first-parent", "-m", f"-{limits.BLAMED_COMMITS}", "HEAD")
        for commit in git_log.commits(self.root, *mainline) if self.head else ():
            for edit in commit.edits:
                changes[edit.path].append((commit, edit))
        return changes

    def loss(self, path: str, holds: Callable[[str], bool]) -> tuple[Commit | None, Edit] | None:
        """The change after which `path` no longer had something, given a test of its blobs."""
        if (committed := self.committed.get(path)) and holds(committed):
            return None, Edit(path, path, committed, None)
        changes = self._changes.get(path, [])

        @cache
        def held_before(index: int) -> bool:
            blob = changes[index][1].old_blob
            return blob is not None and holds(blob)

        # Growing steps reach back to a version that had it, unless it lasted for less than a step.
        steps = takewhile(lambda step: step < len(changes), (int(1.25**n) - 1 for n in count()))
        for having in filter(held_before, chain(steps, range(len(changes))[:_TRIED])):
            last = bisect_left(range(having), True, key=held_before)
            return self._within(*changes[last], holds)
        return None

    def _within(
        self, merge: Commit, net: Edit, holds: Callable[[str], bool]
    ) -> tuple[Commit, Edit]:
        """The commit of a merged branch that did it, since a merge's subject explains nothing."""
        if len(merge.parents) > 1:
            branch = ("--no-merges", "--full-diff", f"-{_TRIED}", f"{merge.parents[0]}..{merge.id}")
            for commit in git_log.commits(self.root, *branch, paths=[net.path]):
                for edit in commit.edits:
                    had = edit.path == net.path and edit.old_blob and holds(edit.old_blob)
                    if had and not (edit.blob and holds(edit.blob)):
                        return commit, edit
        return merge, net

    def departure(self, path: str) -> tuple[Commit | None, str | None]:
        """The commit that took a file from `path`, and where the file is now if it only moved."""
        commits = []
        for _ in range(_MOST_RENAMES if self.head else 0):
            commit = None
            if path not in self.committed:
                self.look_up([path])
                if not (commit := self._removals[path]):
                    break
            commits.append(commit)
            if not (new := self.renames(commit).get(path)):
                return commit, None
            if new in self.now:
                return commits[0], new
            path = new
        return (commits[-1] if commits else None), None

    def look_up(self, paths: Iterable[str]) -> None:
        """Learn the commit that last removed each path, in one walk of the history."""
        if self.head and (new := sorted(set(paths).difference(self._removals))):
            options = ("--diff-filter=D", f"-{1 if len(new) == 1 else limits.BLAMED_COMMITS}")
            self._removals |= dict.fromkeys(new)
            for commit in reversed(git_log.commits(self.root, *options, "HEAD", paths=new)):
                self._removals |= {edit.path: commit for edit in commit.edits}

    def renames(self, commit: Commit | None) -> dict[str, str]:
        if commit is None:
            return self._uncommitted_renames
        compute = partial(self._renames, commit.parents[0], commit.id, unseen={})
        return dict(self.cache.cached("renames", commit.id, compute=compute))

    @cached_property
    def _uncommitted_renames(self) -> dict[str, str]:
        """Git sees no rename until it is staged."""
        new = (path for path in sorted(self.dirty) if path not in self.committed)
        records = f"{self.workspace.records}/"
        new = (path for path in new if is_code(self.workspace, path) or path.startswith(records))
        files = [path for path in new if os.path.isfile(self.root / path)]
        unseen = git.blob_ids(self.root, files[: limits.MOVE_SEARCH_FILES])
        return self._renames("HEAD", unseen=unseen)

    def _renames(self, *revisions: str, unseen: dict[str, str]) -> dict[str, str]:
        """Those that git sees, and new files with the very content or name of one that went."""
        edits = git_log.edits(self.root, *revisions, renames=True)
        found = {edit.old_path: edit.path for edit in edits if edit.old_path != edit.path}
        copies = {blob: path for path, blob in unseen.items()}
        added = Paths({*unseen, *(edit.path for edit in edits if not edit.old_blob)})
        for edit in (edit for edit in edits if not edit.blob):
            namesakes = added.matching([name := edit.path.rpartition("/")[2]]).get(name, [])
            if edit.old_blob in copies:
                found[edit.path] = copies[edit.old_blob]
            elif len(namesakes) == 1 and (unseen or is_code(self.workspace, edit.path)):
                found[edit.path] = namesakes[0]
        return found


def culprit(commit: Commit | None) -> Culprit | None:
    return Culprit(commit.id, commit.date, mask(commit.subject)[:200]) if commit else None


class Paths:
    """Files, found by how people name them: by any ending of their path, or of their folder's."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_part = defaultdict(list)
        for path in files:
            for part in path.split("/"):
                self._by_part[part].append(path)

    def matching(self, names: Iterable[str]) -> dict[str, list[str]]:
        found = {}
        for name in names:
            likely = min((self._by_part.get(part, []) for part in name.split("/")), key=len)
            if files := [path for path in dict.fromkeys(likely) if f"/{name}/" in f"/{path}/"]:
                found[name] = files
        return found
