"""What an approved lesson is anchored on: the edits in a log, or those of an old commit."""

import re

from compound.base import limits
from compound.freshness import patches
from compound.freshness.anchors import anchoring
from compound.freshness.anchors.anchors import Source
from compound.freshness.citing import Fix
from compound.freshness.fingerprint import CitedFile
from compound.inbox.candidates import Candidate, FixCommit, Solution
from compound.project import git_log
from compound.project.workspace import Workspace

WORD = re.compile(r"-*\w[\w-]*")
_SOUGHT_LINES = 100


def words(text: str) -> str:
    """What a formatter leaves of it."""
    return " ".join(WORD.findall(text))


def of(workspace: Workspace, candidate: Candidate, warnings: list[str]) -> Fix:
    if isinstance(candidate, Solution):
        return _from_log(workspace, candidate, warnings)
    return _from_commit(workspace, candidate) if isinstance(candidate, FixCommit) else {}


def is_present(workspace: Workspace, path: str) -> bool:
    return bool(workspace.resolve(path)) and (workspace.root / path).is_file()


def _from_log(workspace: Workspace, candidate: Solution, warnings: list[str]) -> Fix:
    """Each file as it would be without the log's edits, so that only they are anchored."""
    fix: dict[str, tuple[bytes, None]] = {}
    for path, hunks in candidate.edits.items():
        if is_present(workspace, path) and (source := CitedFile(workspace, path).source):
            before, complete = patches.undone(source.text, [(old, new) for old, new in hunks])
            if not complete:
                warnings.append(
                    f"Some of the log's edits are no longer found in {path}, and are not anchored. "
                    "Check that the lesson still holds."
                )
            if before != source.text:
                fix[path] = (before.encode(), None)
    return fix


def _from_commit(workspace: Workspace, candidate: FixCommit) -> Fix:
    old_paths, limit = candidate.oldPaths, limits.ANCHORED_FILE_BYTES
    before, after = (
        git_log.contents(workspace.root, revision, old_paths.values(), limit)
        for revision in (f"{candidate.commit}^", candidate.commit)
    )
    return {
        path: _as_it_stands(CitedFile(workspace, path).source, before.get(old, b""), after[old])
        for path, old in old_paths.items()
        if old in after and is_present(workspace, path)
    }


def _as_it_stands(now: Source | None, before: bytes, after: bytes) -> tuple[bytes, bytes | None]:
    """Where the code around a fix has been rewritten, the lines that hold it today are the fix."""
    if now is None:
        return before, after
    old, new = Source(now.path, before), Source(now.path, after)
    if any(map(now.holds, anchoring.on_fix(old, new))):
        return before, after
    known = set(map(words, old.lines))
    added = [f" {line} " for line in map(words, new.lines) if line not in known][:_SOUGHT_LINES]
    rest = [line for line in now.lines if not _holds_any(f" {words(line)} ", added, known)]
    return ("\n".join(rest).encode(), None) if len(rest) < len(now.lines) else (before, after)


def _holds_any(line: str, added: list[str], known: set[str]) -> bool:
    return line.strip() not in known and any(one in line for one in added if one.strip())
