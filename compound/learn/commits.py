"""A shortlist of the fix commits in git's history that are most likely to hold a lesson."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import NamedTuple

from compound.base import limits
from compound.base.errors import CompoundError
from compound.base.masking import clean, mask_lines
from compound.base.quoting import quote
from compound.base.text import one_line
from compound.freshness.past import is_generated, is_test
from compound.inbox import inbox
from compound.inbox.candidates import FixCommit
from compound.inbox.fixes import WORD, words
from compound.inbox.store import InboxStore
from compound.learn.privacy import LogPaths, Privacy
from compound.project import git, git_log
from compound.project.workspace import Workspace
from compound.records import store
from compound.results import ExtractResult

SHORTLIST = 20
_MOST_FILES = 12  # A commit that touches more is no single fix.
_MOST_REPEATS = 6  # A word that more commits add is an everyday one.
_MESSAGE_BYTES, _DIFF_LINES, _LINE_LENGTH, _CONTEXT = 1500, 30, 160, 2
_FIX = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd])?|bug|regression|crash\w*|work.?around|avoid|prevent|don't)\b"
    r"|修复|修正|解决|避免"
)
_CHORE = re.compile(
    r"\b(?:typos?|spelling|bump|deps|docs?|lint\w*|style|format(?:ting)?|revert|review)\b|错别字"
)
_CAUSE = re.compile(
    r"\b(?:because|since|otherwise|cause|due to|so that|turns? out|previously|used to|would"
    r"|result(?:s|ed|ing)? in|le(?:ads?|d) to|meant|silently|assum|unfortunately|however)|, so\b"
    r"|因为|导致|由于|原因|根因|否则"
)
_ERROR = re.compile(r"(?i:error|exception|fatal|panic|warning)(?:\[\w+\])?: \S|\bE[A-Z]{5,}\b")
# A trap that lies outside the code cannot be seen by reading it.
_OUTSIDE = re.compile(
    r"\b(?:windows|macos|linux|bsd|docker|shell|locale|encoding|unicode|time ?zone|symlink|upstream"
    r"|environment|race|deadlock|(?:old|new)er versions?)\b|环境|编码|时区|竞态|死锁"
)
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by: .*|\w+-[\w-]+: \S+|🤖 Generated with .*)$\n?")
_PROSE = re.compile(r"(?i)\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:news|change(?:log|s))\b")


class _Hunk(NamedTuple):
    path: str
    old_start: int  # Counted from 0.
    start: int
    removed: list[str]
    added: list[str]


@dataclass
class _Commit:
    id: str
    date: str
    subject: str
    body: str
    score: float = 0
    hunks: list[_Hunk] = field(default_factory=list)
    again: list["_Commit"] = field(default_factory=list)  # Others that made the same edit.
    repeated: _Hunk | None = None


def count(workspace: Workspace) -> int:
    """How many commits say that they fix something."""
    commits = _history(workspace) if git.is_usable(workspace.root) else []
    return sum(one.score > 0 for one in commits)


def extract(workspace: Workspace) -> ExtractResult:
    """Put the best in the inbox, in place of the last shortlist. Those decided make room."""
    warnings = list(workspace.warnings)
    if git.is_shallow(workspace.root):
        warnings.append(
            "This is a shallow clone, so older commits were not seen. "
            "Run `git fetch --unshallow`, then extract again."
        )
    likeliest = sorted(_history(workspace), key=lambda one: -one.score)[: limits.PATCHED_COMMITS]
    commits = _with_hunks(workspace, likeliest)
    _find_repeats(commits)
    fixes = sorted((one for one in commits if one.score), key=_promise, reverse=True)
    inbox_store = InboxStore(workspace)
    found = list(islice(_candidates(workspace, inbox_store, fixes), SHORTLIST))
    with inbox_store.lock():
        for earlier in inbox_store.ids(prefix="commit-"):
            inbox_store.remove(earlier)
        for place, candidate in enumerate(found):
            candidate.place = place
            inbox_store.put(candidate)
    rows = list(map(inbox.summary, found))
    return {"logs": 0, "candidates": rows, "updated": [], "warnings": warnings}


def _history(workspace: Workspace) -> list[_Commit]:
    """Newest first. A first commit, like the edge of a shallow clone, changes nothing."""
    if not git.find_commit(workspace.root, "HEAD"):
        return []
    which = ("--min-parents=1", "--no-merges", f"--max-count={limits.HISTORY_COMMITS}", "HEAD")
    listed = git.run(workspace.root, "log", "-z", "--format=%H %as %s%n%b", *which, "--")
    commits = []
    for entry in filter(None, listed.decode(errors="replace").split("\0")):
        head, _, body = entry.partition("\n")
        sha, date, subject = head.split(" ", 2)
        body = _TRAILER.sub("", body).strip()
        commits.append(_Commit(sha, date, subject, body, _score(subject.lower(), body)))
    return commits


def _score(subject: str, body: str) -> float:
    """How much a message promises. It is 0 for one that tells of no fix."""
    told = f"{subject}\n{body[:_MESSAGE_BYTES].lower()}"
    if not _FIX.search(told):
        return 0
    causes, is_chore = len(set(_CAUSE.findall(told))), bool(_CHORE.search(subject))
    if is_chore and not causes:
        return 0
    signs = (_FIX.search(subject), _ERROR.search(body), _OUTSIDE.search(told), not is_chore)
    return min(causes, 3) + sum(map(bool, signs)) + min(len(body) / 200, 1)


def _promise(fix: _Commit) -> float:
    """A small fix has one point to make, and a recent one is likelier to matter still."""
    lines = sum(len(hunk.removed) + len(hunk.added) for hunk in fix.hunks)
    size = math.log2(max(lines, 8) / 8) / 2
    return fix.score + 1.5 * bool(fix.again) - size + int(fix.date[:4] or 0) / 10


def _with_hunks(workspace: Workspace, fixes: list[_Commit]) -> list[_Commit]:
    """Those that changed a few files of code. Only their patches are read."""
    by_id = {fix.id: fix for fix in fixes}
    if not by_id:
        return []
    listed = git_log.commits(workspace.root, "--no-walk", revisions=by_id)
    small = [
        one.id
        for one in listed
        if len(one.edits) <= _MOST_FILES and any(_is_code(edit.path) for edit in one.edits)
    ]
    try:
        patches = git_log.patches(workspace.root, small)
    except CompoundError as error:
        advice = "A partial clone lacks old files: use a full one."
        raise CompoundError("GIT_ERROR", f"{error.message} {advice}") from None
    for sha, patch in patches.items():
        by_id[sha].hunks = list(_hunks(patch))
    return [fix for fix in fixes if fix.hunks]


@cache
def _is_code(path: str) -> bool:
    return not (is_test(path) or is_generated(path) or _PROSE.search(path))


def _hunks(patch: str) -> Iterator[_Hunk]:
    for part in patch.split("\ndiff --git ")[1:]:
        head, *hunks = part.split("\n@@ ")
        path = head.partition("\n+++ b/")[2].rstrip("\t")
        for hunk in hunks if path and _is_code(path) else ():
            place, *lines = hunk.split("\n")
            old, new = (int(side[1:].partition(",")[0]) for side in place.split()[:2])
            removed, added = ([one[1:] for one in lines if one[:1] == sign] for sign in "-+")
            # For an empty side, git names the line before.
            yield _Hunk(path, old - bool(removed), new - bool(added), removed, added)


def _find_repeats(commits: list[_Commit]) -> None:
    """Small commits that, on different days, put the same word or two into a line."""
    makers: dict[frozenset[str], dict[str, tuple[_Commit, _Hunk]]] = defaultdict(dict)
    for commit in (one for one in commits if len(one.hunks) <= 3):
        for hunk in (one for one in commit.hunks if one.removed):
            old, new = (set(WORD.findall(" ".join(side))) for side in (hunk.removed, hunk.added))
            telling = [word for word in new - old if len(word) > 5 and not word[0].isdigit()]
            is_a_fix = commit.score or any(word in commit.subject for word in telling)
            if telling and is_a_fix and old <= new and len(new - old) <= 2:
                makers[frozenset(new - old)].setdefault(commit.date, (commit, hunk))
    for days in (days for days in makers.values() if len(days) <= _MOST_REPEATS):
        for commit, hunk in days.values():
            if others := [one for one, _ in days.values() if one.subject != commit.subject]:
                commit.again, commit.repeated = others, hunk


class _Code:
    """The tracked files as they are now."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._named: dict[str, list[str]] = defaultdict(list)
        for path in git.fields(git.run(workspace.root, "ls-files", "-z")):
            self._named[posixpath.basename(path)].append(path)
        self._text = cache(self._read)

    def _read(self, path: str) -> str:
        file = self._workspace.root / path
        if self._workspace.resolve(path) != path or not file.is_file():
            return ""
        with file.open("rb") as opened:
            return f" {words(opened.read(limits.ANCHORED_FILE_BYTES).decode(errors='replace'))} "

    def place_of(self, hunk: _Hunk) -> str | None:
        """The file that has most of the hunk's lines. It may have moved to another folder."""
        named = self._named[posixpath.basename(hunk.path)]
        lines = list(filter(None, map(words, hunk.added[:_DIFF_LINES])))
        for path in [hunk.path] if hunk.path in named or not lines else named[:_MOST_FILES]:
            text = self._text(path) if path in named else ""
            if text and 3 * sum(f" {line} " in text for line in lines) >= 2 * len(lines):
                return path
        return None


def _candidates(
    workspace: Workspace, inbox_store: InboxStore, fixes: list[_Commit]
) -> Iterator[FixCommit]:
    code, taken = _Code(workspace), {*inbox_store.ids("decided", "commit-")}
    lessons = [record.text for record in store.load_all(workspace, {})]
    messages = set()  # A backport repeats one.
    for fix in fixes:
        message = fix.body if len(fix.body) > 100 else fix.subject
        if message in messages or not taken.isdisjoint(map(_id_of, [fix, *fix.again])):
            continue
        kept = [(hunk, path) for hunk in fix.hunks if (path := code.place_of(hunk))]
        left = sum(len(hunk.added) for hunk, _ in kept)
        if 2 * left <= sum(len(hunk.added) for hunk in fix.hunks):
            continue
        private = workspace.private([name for hunk, path in kept for name in (hunk.path, path)])
        kept = [(hunk, path) for hunk, path in kept if private.isdisjoint((hunk.path, path))]
        if kept and not any(_tells_of(text, fix, kept) for text in lessons):
            taken.add(_id_of(fix))
            messages.add(message)
            yield _candidate(workspace, fix, kept)


def _id_of(fix: _Commit) -> str:
    return f"commit-{fix.id[:12]}"


def _tells_of(lesson: str, fix: _Commit, kept: list[tuple[_Hunk, str]]) -> bool:
    """It names the commit, or has a line of the fix and its file's name, as an anchor does."""
    lines = [words(line) for hunk, path in kept if path in lesson for line in hunk.added]
    told = words(lesson) if lines else ""
    return fix.id[:7] in lesson or any(line.count(" ") > 2 and line in told for line in lines)


def _candidate(workspace: Workspace, fix: _Commit, kept: list[tuple[_Hunk, str]]) -> FixCommit:
    files = {path: hunk.path for hunk, path in kept}
    paths = LogPaths(workspace, Privacy(workspace), str(workspace.root), None)
    diff = _diff(workspace, fix, [hunk for hunk, _ in kept], paths)  # It notes their secrets.
    title = one_line(paths.portable(fix.subject), 200)
    draft = {
        "kind": "solution",
        "title": title,
        "problem": quote(paths.portable(fix.body), _MESSAGE_BYTES) or title,
        "rootCause": "",
        "resolution": "",
        "files": list(files),
        "source": {"commit": fix.id[:12], "time": fix.date},
    }
    return FixCommit(
        id=_id_of(fix),
        draft=draft,
        count=1 + len(fix.again),
        conversations=0,
        commit=fix.id,
        oldPaths=files,
        diff=diff,
        again=[f"{one.id[:12]} {one_line(paths.portable(one.subject), 100)}" for one in fix.again],
    )


def _diff(workspace: Workspace, fix: _Commit, hunks: list[_Hunk], paths: LogPaths) -> str:
    """The edit that was made again comes first, and lone lines, such as imports, last."""

    @cache
    def lines_of(revision: str, path: str) -> list[str]:
        found = git_log.contents(workspace.root, revision, [path], limits.ANCHORED_FILE_BYTES)
        text = found.get(path, b"").decode(errors="replace")
        paths.note_secrets(text)
        return mask_lines(text)

    shown: list[str] = []
    for hunk in sorted(
        hunks, key=lambda one: (one is not fix.repeated, len(one.removed + one.added) < 2)
    ):
        if len(shown) >= _DIFF_LINES:
            shown.append("[…]")
            break
        old, new = lines_of(f"{fix.id}^", hunk.path), lines_of(fix.id, hunk.path)
        shown.append(f"@@ {hunk.path}:{hunk.start + 1}")
        shown += [f" {line}" for line in new[max(hunk.start - _CONTEXT, 0) : hunk.start]]
        for sign, lines, most in (
            ("-", old[hunk.old_start :][: len(hunk.removed)], _DIFF_LINES // 3),
            ("+", new[hunk.start :][: len(hunk.added)], _DIFF_LINES // 2),
        ):
            shown += [sign + line for line in lines[:most]] + ["[…]"] * (len(lines) > most)
    cut = (line if len(line) <= _LINE_LENGTH else f"{line[:_LINE_LENGTH]}[…]" for line in shown)
    return clean("\n".join(cut))
