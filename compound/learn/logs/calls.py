"""Tool calls, which every host logs under names of its own, and the edits that they make."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from compound.base import limits
from compound.freshness.patches import Hunk
from compound.learn.logs.events import Edit, Read
from compound.shell.commands import join
from compound.shell.outcomes import Run

_SHELLS = r"bash|powershell|pwsh|(?:run_)?shell(?:_command)?|exec_command|container\.exec"
_READERS = ("read", "read_file", "view")
_EDITORS = ("edit", "multiedit", "replace", "write", "write_file", "create")
_PATCHERS = ("apply_patch", "patch")
_ARGUMENTS = {
    "command": ("command",),
    "folder": ("workdir", "dir_path"),
    "path": ("file_path", "filePath", "path"),
    "old": ("old_string", "oldString", "old_str"),
    "new": ("new_string", "newString", "new_str", "content", "file_text", "input", "patchText"),
    "job": ("job_id", "shellId"),
}
_FIELDS = {name: field for field, names in _ARGUMENTS.items() for name in names}
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)\n?")
_HUNK_START = re.compile(r"(?m)^@@.*\n?")
_MOST_PENDING, _OUTPUT_KEPT = 100, 100_000

T = TypeVar("T")


class Pending(dict[str, T]):
    """What has begun and not ended, by its id. Some never end, so the oldest are forgotten."""

    def __setitem__(self, key: str, value: T) -> None:
        super().__setitem__(key, value)
        if len(self) > _MOST_PENDING:
            del self[next(iter(self))]


class Call(NamedTuple):
    tool: str = ""
    command: str = ""  # Only a shell has one.
    folder: str = "."
    path: str = ""
    old: str = ""
    new: str | None = None  # A text, a whole file or a patch.
    job: str = ""  # The running command that it asks about.

    def ran(self, folder: str, output: str, code: int | None, time: str) -> Run:
        return Run(self.command, join(folder, self.folder), output, code, time)

    def files(self, folder: str, logged: Iterable[Hunk] = ()) -> Iterator[Edit | Read]:
        """The host's own hunks are preferred to the arguments, since they have context."""
        folder = join(folder, self.folder)
        if self.tool in _PATCHERS:
            pieces = _PATCHED_FILE.split(self.new or "")
            for path, diff in zip(pieces[1::2], pieces[2::2], strict=True):
                yield edit(join(folder, path.strip()), _hunks(diff))
        elif self.path and self.tool in _READERS:
            yield Read(join(folder, self.path))
        elif self.path and self.tool in _EDITORS:
            typed = [] if self.new is None else [(self.old, self.new)]
            yield edit(join(folder, self.path), list(logged) or typed)


def call(tool: object, arguments: dict[str, Any]) -> Call:
    name = str(tool).lower()
    kept = {
        _FIELDS[key]: value
        for key, value in arguments.items()
        if key in _FIELDS and isinstance(value, str) and len(value) <= limits.LOGGED_EDIT_BYTES
    }
    if not re.fullmatch(_SHELLS, name):
        kept.pop("command", None)
    return Call(name, **kept)


def continued(run: Run, output: str, code: int | None, time: str) -> Run:
    """A command that outlasts the host's wait gives its output in pieces."""
    return Run(run.command, run.folder, (run.output + output)[-_OUTPUT_KEPT:], code, time)


def edit(path: str, hunks: list[Hunk]) -> Edit:
    if sum(len(old) + len(new) for old, new in hunks) > limits.LOGGED_EDIT_BYTES:
        hunks = []
    unix = ((old.replace("\r\n", "\n"), new.replace("\r\n", "\n")) for old, new in hunks)
    return Edit(path, tuple(unix))


def hunks(diff: str) -> list[Hunk]:
    """From one file's unified diff."""
    return _hunks(diff[max(diff.find("@@"), 0) :])


def _hunks(diff: str) -> list[Hunk]:
    return [hunk(part.splitlines()) for part in _HUNK_START.split(diff) if part.strip()]


def hunk(lines: list[str]) -> Hunk:
    old, new = ("\n".join(one[1:] for one in lines if one[:1] in marks) for marks in (" -", " +"))
    return old, new
