"""Every change that a setup makes, worked out in full before the first is written."""

import codecs
import contextlib
import os
from pathlib import Path
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.project.workspace import Workspace

Table = dict[str, Any]  # Of a host's settings.


class Plan:
    def __init__(
        self, workspace: Workspace | None, removing: bool, profile: str | None = None
    ) -> None:
        self.workspace = workspace
        self.removing = removing
        self.profile = profile
        self.hosts: list[str] = []
        self.warnings: list[str] = []
        self.next_steps: list[str] = []
        self.found = False  # Whether any piece of this setup is in place already.
        self.was_empty: set[str] = set()  # Files and tables that were there before setup.
        self._roots = {Path.home(), workspace.root if workspace else None}
        self._files: dict[Path, bytes | None] = {}  # None deletes.

    def place(self, in_project: str, for_user: Path) -> Path:
        return self.workspace.path(in_project) if self.workspace else for_user

    def host_folder(self, variable: str, usual: str) -> Path:
        """The user's folder for a host. One that a variable names is never removed."""
        if not os.environ.get(variable):
            return Path.home() / usual
        self._roots.add(folder := Path(os.environ[variable]).expanduser().absolute())
        return folder

    def read(self, path: Path) -> bytes | None:
        """As the plan so far leaves it, since hosts share files."""
        return self._files[path] if path in self._files else _stored(path)

    def write(self, path: Path, data: bytes | None) -> None:
        self._files[path] = data
        if data == _stored(path):
            del self._files[path]

    def read_text(self, path: Path) -> str:
        """The text, with LF if all its lines end in CRLF, or nothing if there is no file."""
        data = self.read(path) or b""
        text = disk.decode(data, str(path), "INVALID_SETTINGS")
        return text.replace("\r\n", "\n") if disk.is_all_crlf(data) else text

    def write_text(self, path: Path, text: str, *, emptied: bool = False) -> None:
        """Keep the file's BOM and line endings. One that is `emptied` goes, unless it is a link."""
        if emptied and not path.is_symlink():
            return self.write(path, None)
        old = self.read(path) or b""
        data = (text.replace("\n", "\r\n") if disk.is_all_crlf(old) else text).encode()
        bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        return self.write(path, bom + data)

    def keep_edited(self, what: str) -> None:
        advice = "by hand if it is not wanted" if self.removing else "and run setup to renew it"
        self.warnings.append(f"Kept {what}: it is not as compound wrote it. Delete it {advice}.")

    def changes(self) -> list[dict[str, str]]:
        return [{"action": self._action(path), "path": str(path)} for path in self._files]

    def _action(self, path: Path) -> str:
        if self._files[path] is None:
            return "delete"
        return "update" if path.exists() else "create"

    def apply(self) -> None:
        for path, data in self._files.items():
            if data is None:
                path.unlink()
                self._remove_empty_parents(path)
            else:
                disk.write_atomic(path, data)

    def _remove_empty_parents(self, path: Path) -> None:
        with contextlib.suppress(OSError):  # The first folder that still holds something.
            for folder in path.parents:
                if folder in self._roots or folder.is_symlink():
                    break
                folder.rmdir()


def _stored(path: Path) -> bytes | None:
    return disk.read_bytes(path, limits.HOST_SETTINGS_BYTES) if path.exists() else None


def unreadable(path: Path, cause: object) -> CompoundError:
    message = f"{path} is not valid: {cause}. Mend it and run setup again; nothing was changed."
    return CompoundError("INVALID_SETTINGS", message)
