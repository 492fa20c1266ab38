"""Findings about the code that records cite."""

import os
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from compound.anchors import anchors
from compound.anchors.anchors import Source
from compound.base import limits
from compound.evidence.freshness import Evidence, FileState
from compound.jobs.check.finding import Finding
from compound.project import git_objects
from compound.project.files import is_code
from compound.project.workspace import Workspace
from compound.records.citations import Citation
from compound.records.record import Record


class Citing(NamedTuple):
    """What is kept of a record, so that thousands of them need little memory."""

    id: str
    path: str
    title: str
    citations: list[Citation]
    lines: dict[str, int]  # Each path that it cites or mentions, with the line.
    listed: frozenset[str]  # Those that its front matter names.

    @classmethod
    def of(cls, record: Record) -> "Citing":
        lines = {path: record.line_of(path) for path in record.cited_paths[: limits.CITED_FILES]}
        listed = frozenset(record.listed_paths)
        return cls(record.id, record.path, record.title, record.citations, lines, listed)

    def finding(self, code: str, cited_path: str, message: str) -> Finding:
        return Finding(code, self.path, self.lines.get(cited_path, 1), message, self.id)


def in_records(evidence: Evidence, records: list[Citing]) -> Iterator[Finding]:
    """Each record's citations against the code as it is, reported in the record."""
    for record in records:
        for state in evidence.states(cited for cited in record.citations if cited.sha256):
            yield from (record.finding(c, state.citation.path, m) for c, m in _about(record, state))
    yield from _unpinned_and_gone(evidence.workspace, records)


def _about(record: Citing, state: FileState) -> Iterator[tuple[str, str]]:
    path, review = state.citation.path, f"Review it with `compound pin {record.id}`."
    if state.moved_to:
        yield "MOVED_FILE", f"{path} has moved to {state.path}. `compound pin` follows it."
    if state.broken:
        lines = ", ".join(anchor.lines for anchor in state.broken)
        yield "STALE", f"The anchored code in {state.path} (line {lines}) has changed. {review}"
    elif state.freshness == "stale":
        yield "STALE", f"The cited file {path} is gone. {review}"
    elif state.freshness == "drifted":
        yield "DRIFTED", f"{state.path} is cited whole and has changed, which may not matter."
    elif state.freshness == "unknown":
        yield "UNCHECKED", f"The cited file {path} cannot be checked: {state.cause.rstrip('.')}."


def _unpinned_and_gone(workspace: Workspace, records: list[Citing]) -> Iterator[Finding]:
    def is_there(path: str) -> bool:
        return os.path.lexists(workspace.root / path)

    gone = []
    for record in records:
        for path in record.lines.keys() - {
            cited.path for cited in record.citations if cited.sha256
        }:
            # Inline code is often no path of this project, so it must at least start like one.
            top, _, rest = path.partition("/")
            is_ours = bool(posixpath.splitext(rest)[1]) and is_code(workspace, path)
            if (path in record.listed or (is_ours and is_there(top))) and not is_there(path):
                gone.append((record, path))
    built = workspace.private(sorted({path for _, path in gone}))
    for record, path in gone:
        if path not in built:
            yield record.finding("MISSING_FILE", path, f"The cited path {path} does not exist.")


class Branch(NamedTuple):
    base: str
    changed: dict[str, str | None]  # As git.changes gives it.

    def touches(self, path: str) -> bool:
        # A submodule shows as one changed path.
        parts = path.split("/")
        return any("/".join(parts[:depth]) in self.changed for depth in range(len(parts), 0, -1))


def in_code(evidence: Evidence, records: list[Citing], branch: Branch) -> Iterator[Finding]:
    """The lessons that a branch's code changes bear on, reported in the changed files."""
    states = [
        (record, state)
        for record in records
        for state in evidence.states(c for c in record.citations if c.sha256)
        if branch.touches(state.citation.path) or branch.touches(state.path)
    ]
    broken = sorted({state.path for _, state in states if state.broken})
    broken += sorted({state.citation.path for _, state in states if state.broken})
    at_base = git_objects.contents(
        evidence.workspace.root, branch.base, broken, limits.ANCHORED_FILE_BYTES
    )
    before = {path: Source(path, data) for path, data in at_base.items()}
    reported = set()
    for record, state in states:
        lesson = f'"{record.title}" ({record.id})'
        source = before.get(state.citation.path) or before.get(state.path)
        for anchor, line in zip(state.broken, state.broken_at, strict=True):
            if source is None or source.holds(anchor):
                reported.add((record.id, state.citation.path))
                was = anchors.show_lines(anchors.pinned_lines(anchor))
                message = f"This changes the fix for {lesson}, pinned at line {was}. Is it undone?"
                yield Finding("STALE", state.path, line, message, record.id)
        if state.freshness == "stale" and not state.broken:
            reported.add((record.id, state.citation.path))
            message = f"This deletes a file that the lesson {lesson} cites."
            yield Finding("STALE", state.path, 1, message, record.id)
    moves = {state.citation.path: state.path for _, state in states}
    for record in records:
        for cited in record.lines:
            path = cited if branch.touches(cited) else moves.get(cited, cited)
            if branch.touches(path) and (record.id, cited) not in reported:
                message = f'The lesson "{record.title}" ({record.id}) cites this file.'
                yield Finding("CITED_FILE", branch.changed.get(path) or path, 1, message, record.id)
