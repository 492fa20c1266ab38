"""The inbox's files: waiting candidates, decisions, and what extraction has seen."""

import json
import re
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from compound.base import disk
from compound.base.errors import CompoundError
from compound.base.text import short_hash
from compound.jobs.view import Json
from compound.project import git
from compound.project.workspace import Workspace

VERSION = 1


class InboxStore:
    """Worktrees share one, and each workspace of a repository has its own."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = self._locate(create=False)

    def _locate(self, create: bool) -> Path | None:
        root = self._workspace.root.resolve()
        state = self._workspace.state_folder(create)
        without_git = state and state / "inbox"
        if not ((top := git.find_root(root)) and git.is_usable(root)):
            return without_git
        name = "root" if root == top else short_hash(root.relative_to(top).as_posix())
        folder = git.common_folder(root) / "compound" / "inbox" / name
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

    def lock(self) -> AbstractContextManager[None]:
        """Held around each read-then-write, and taken before the workspace's own lock."""
        self._writable().mkdir(parents=True, exist_ok=True)
        return disk.locked(self._writable() / "lock")

    def read(self, name: str, *required: str) -> Json | None:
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
            raise CompoundError("INVALID_INPUT", f"{path} is damaged. Mend it or delete it.")
        return stored

    def write(self, name: str, value: Json) -> None:
        data = json.dumps({"version": VERSION} | value).encode()
        disk.write_atomic(self._writable() / f"{name}.json", data)

    def ids(self, state: str = "waiting", prefix: str = "") -> list[str]:
        found = (self._folder / state).glob(f"{prefix}*.json") if self._folder else ()
        return sorted(path.stem for path in found)

    def waiting(self, candidate_id: str) -> Json | None:
        if not re.fullmatch("[a-z]+-[0-9a-f]{12}", candidate_id):
            return None
        return self.read(f"waiting/{candidate_id}", "id", "count", "draft")

    def decision(self, candidate_id: str) -> Json | None:
        return self.read(f"decided/{candidate_id}", "decision", "time")

    def put(self, candidate: Json) -> None:
        self.write(f"waiting/{candidate['id']}", candidate)

    def remove(self, candidate_id: str) -> None:
        (self._writable() / "waiting" / f"{candidate_id}.json").unlink(missing_ok=True)

    def decide(self, candidate: Json, decision: str) -> None:
        """Only hashes outlive a decision: enough to know the candidate if it is found again."""
        kept = {key: candidate[key] for key in ("steps", "fix") if key in candidate}
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        self.write(f"decided/{candidate['id']}", {"decision": decision, "time": now} | kept)
        self.remove(candidate["id"])
