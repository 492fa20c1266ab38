"""The kinds of candidate. A class's fields are the keys of its stored JSON.

A new kind is a subclass, entered in `_KINDS`, with ids of a prefix of its own.
"""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from compound.results import Attempt, ExportedRecord, Occurrence

_NOT_ALWAYS_SHOWN = ("rootCause", "resolution", "verification")


@dataclass(kw_only=True)
class Candidate:
    """By itself, a user's correction."""

    id: str
    draft: dict[str, Any]  # As `capture` takes it. A field that the log does not show is "".
    count: int = 1
    conversations: int = 1  # Of an error, those in which its cause came up.
    weight: float = 0  # What the inbox is ranked by. Without one, `conversations` is.
    leftOut: bool = False  # Outdone since it was found. It is not listed, but its id still works.
    modelDrafted: list[str] = field(default_factory=list)

    @property
    def missing(self) -> list[str]:
        return [key for key in _NOT_ALWAYS_SHOWN if self.draft.get(key) in ("", {})]

    def stored(self) -> dict[str, Any]:
        values = asdict(self)
        if not self.modelDrafted:
            del values["modelDrafted"]
        return values


@dataclass(kw_only=True)
class Solution(Candidate):
    attempts: list[Attempt] = field(default_factory=list)
    edits: dict[str, list[list[str]]] = field(default_factory=dict)  # Each file's (old, new).
    errors: list[str] = field(default_factory=list)  # Keys and families of causes.
    fixedIn: int = 0  # Conversations in which the fix that is drafted worked.
    failing: str = ""  # A command that failed.
    working: str = ""  # What worked instead, or before it. Empty if the fix takes an edit.
    occurrences: list[Occurrence] = field(default_factory=list)


@dataclass(kw_only=True)
class Workflow(Candidate):
    steps: list[str]  # A hash for each command.


@dataclass(kw_only=True)
class Experience(Candidate):
    """An entry of another tool's store."""

    unverified: bool = True


@dataclass(kw_only=True)
class ExportedFile(Candidate):
    """A record to restore byte for byte. Its draft only describes it."""

    file: ExportedRecord


@dataclass(kw_only=True)
class FixCommit(Candidate):
    """A commit from git's history. Its draft's `problem` is the commit's message."""

    commit: str
    oldPaths: dict[str, str]  # For each file, its path in that commit.
    diff: str
    again: list[str]  # Other commits that made the same edit.
    place: int = 0  # In the shortlist.


# Each kind by a key that only it stores.
_KINDS: dict[str, type[Candidate]] = {
    "commit": FixCommit,
    "file": ExportedFile,
    "unverified": Experience,
    "steps": Workflow,
    "edits": Solution,
}


def load(stored: dict[str, Any]) -> Candidate:
    kind = next((kind for key, kind in _KINDS.items() if key in stored), Candidate)
    return kind(**{one.name: stored[one.name] for one in fields(kind) if one.name in stored})
