"""The inbox's files: waiting candidates, decisions, and what extraction has seen."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from compound.base import disk
from compound.base.errors import CompoundError
from compound.base.text import timestamp
from compound.inbox import candidates
from compound.inbox.candidates import (
    Candidate,
    Experience,
    ExportedFile,
    Solution,
    Workflow,
)
from compound.project.workspace import Workspace

VERSION = 1


class Decision(NamedTuple):
    """Only hashes outlive a decision: enough to know the candidate if it is found again."""

    decision: str  # approved or rejected
    time: str
    steps: Sequence[str] = ()
    errors: Sequence[str] = ()


class InboxStore:
    """Worktrees share one, and each workspace of a repository has its own."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = self._locate(create=False)

    def _locate(self, create: bool) -> Path | None:
        state = self._workspace.state_folder(create)
        without_git = Path(state, "inbox") if state else None
        if not (in_git := self._workspace.folder_in_git("inbox")):
            return without_git
        folder = Path(in_git)
        if without_git and without_git.is_dir() and not folder.exists():  # Before `git init`.
            with suppress(OSError):  # A sandbox may forbid it, or another process be first.
                folder.parent.mkdir(parents=True, exist_ok=True)
                without_git.rename(folder)
            return without_git if without_git.is_dir() else folder
        return folder

    def _writable(self) -> Path:
        self._folder = self._folder or self._locate(create=True)
        if self._folder is None:
            message = f"The inbox needs to write in {self._workspace.root / '.compound'}. Allow it."
            raise CompoundError("EACCES", message)
        return self._folder

    def lock(self) -> AbstractContextManager[object]:
        """Held around each read-then-write, and taken before the workspace's own lock."""
        self._writable().mkdir(parents=True, exist_ok=True)
        return disk.locked(self._writable() / "lock")

    def read(self, name: str, *required: str) -> dict[str, Any] | None:
        if self._folder is None:
            return None
        path = self._folder / f"{name}.json"
        try:
            stored = json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            stored = None
        if isinstance(stored, dict) and stored.get("version", VERSION) != VERSION:
            message = f"{path} has inbox format version {stored['version']}. Upgrade compound."
            raise CompoundError("UNSUPPORTED_VERSION", message)
        if not isinstance(stored, dict) or not stored.keys() >= {"version", *required}:
            raise self.damaged(name)
        return stored

    def damaged(self, name: str) -> CompoundError:
        path = self._writable() / f"{name}.json"
        return CompoundError("INVALID_INPUT", f"{path} is damaged. Mend it or delete it.")

    def write(self, name: str, value: dict[str, Any]) -> None:
        data = json.dumps({"version": VERSION} | value).encode()
        disk.write_atomic(self._writable() / f"{name}.json", data)

    def ids(self, state: str = "waiting", prefix: str = "") -> list[str]:
        found = (self._folder / state).glob(f"{prefix}*.json") if self._folder else ()
        return sorted(path.stem for path in found)

    def waiting(self, candidate_id: str) -> Candidate | None:
        if not re.fullmatch("[a-z]+-[0-9a-f]{12}", candidate_id):
            return None
        stored = self.read(f"waiting/{candidate_id}", "id", "count", "draft")
        return candidates.load(stored) if stored else None

    def readable(self, warnings: list[str], prefix: str = "") -> list[Candidate]:
        """All that wait. One that is damaged hides no other."""
        found = []
        for candidate_id in self.ids(prefix=prefix):
            try:
                found.append(self.waiting(candidate_id))
            except CompoundError as error:
                warnings.append(error.message)
        return list(filter(None, found))

    def decision(self, candidate_id: str) -> Decision | None:
        if stored := self.read(f"decided/{candidate_id}", "decision", "time"):
            return Decision(**{key: stored[key] for key in Decision._fields if key in stored})
        return None

    def put(self, candidate: Candidate) -> None:
        self.write(f"waiting/{candidate.id}", candidate.stored())

    def remove(self, candidate_id: str) -> None:
        (self._writable() / "waiting" / f"{candidate_id}.json").unlink(missing_ok=True)

    def decide(self, candidate: Candidate, decision: str) -> None:
        steps = candidate.steps if isinstance(candidate, Workflow) else []
        errors = candidate.errors if isinstance(candidate, Solution) else []
        decided = Decision(decision, timestamp(time.time()), steps, errors)
        # An approved import is known again by its record.
        if decision == "rejected" or not isinstance(candidate, Experience | ExportedFile):
            self.write(f"decided/{candidate.id}", decided._asdict())
        self.remove(candidate.id)
