"""Every change that a setup makes, worked out in full before the first is written."""

import codecs
import contextlib
import os
from pathlib import Path
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.project import config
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
        self.has_server = False  # Whether the MCP server is registered already.
        self.personal: set[Path] = set()  # A project's files that are not to be committed.
        self.was_set_up = False  # Whether setup has run before, for the host in hand.
        self.was_there: set[str] = set()  # Entries, and empty files and tables, from before setup.
        self.noted_program: str | None = None  # The path that the last setup wrote, if it said.
        self._roots = {
            Path.home(),
            Path(config.user_folder()),
            workspace.root if workspace else None,
        }
        # By real path, since one host's file or folder may be a link to another's.
        self._as_read: dict[str, bytes | None] = {}
        self._files: dict[str, tuple[Path, bytes | None]] = {}  # None deletes.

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
        real = os.path.realpath(path)
        if real not in self._as_read:
            stored = disk.read_bytes(path, limits.HOST_SETTINGS_BYTES) if path.exists() else None
            self._as_read[real] = stored
        return self._files[real][1] if real in self._files else self._as_read[real]

    def write(self, path: Path, data: bytes | None) -> None:
        if data == self.read(path):
            return
        real = os.path.realpath(path)
        self._files[real] = path, data
        if data == self._as_read[real]:
            del self._files[real]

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
        return [
            {"action": _action(self._as_read[real], data), "path": str(path)}
            for real, (path, data) in self._files.items()
        ]

    def written(self) -> set[Path]:
        return {path for path, data in self._files.values() if data is not None}

    def apply(self) -> None:
        # `write_all` works from the last to the first, and a plugin must come before its row.
        files = reversed(self._files.items())
        disk.write_all(
            {path: disk.Change(self._as_read[real], data) for real, (path, data) in files}
        )
        for path, data in self._files.values():
            if data is None:
                self._remove_empty_parents(path)

    def _remove_empty_parents(self, path: Path) -> None:
        with contextlib.suppress(OSError):  # The first folder that still holds something.
            for folder in path.parents:
                if folder in self._roots or folder.is_symlink():
                    break
                with contextlib.suppress(FileNotFoundError):
                    folder.rmdir()


def _action(old: bytes | None, new: bytes | None) -> str:
    if new is None:
        return "delete"
    return "create" if old is None else "update"


def unreadable(path: Path, cause: object = "it is damaged, and can be deleted") -> CompoundError:
    message = f"{path} is not valid: {cause}. Mend it and run setup again; nothing was changed."
    return CompoundError("INVALID_SETTINGS", message)
