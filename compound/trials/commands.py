"""A command as a receipt stores it, and whether it is the lesson's own check."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from compound.base.masking import mask, mask_arguments
from compound.project.workspace import Workspace
from compound.records import store
from compound.records.record import Record

# A path starts a word, or follows a sign or a short flag such as `-I`.
_START = r"(?:(?<![\w.~])|(?<=-[A-Za-z]))"
_END = r"(?![\w.-])"
_SLASH = r"[\\/]{1,4}"
# As Windows, Git Bash, Cygwin and WSL spell a drive.
_DRIVE = r"(?:{0}:|(?:/mnt|/cygdrive)?/{0})"
_ANY_HOME = (
    rf"(?:{_DRIVE.format('[A-Za-z]')}{_SLASH}(?i:users){_SLASH}|/Users/|/home/)"
    r"""(?:[\w.~-]+(?: [\w.-]+){1,2}(?=\\)|[\w.~-]+)"""
)


def stored(workspace: Workspace, command: Sequence[str]) -> list[str]:
    """Receipts are committed: the checkout becomes `.`, a home folder `~`, a credential a mask."""
    words = mask_arguments(command)
    homes = [os.path.expanduser("~"), os.environ.get("USERPROFILE", "")]
    for folder, short in ((str(workspace.root), "."), *((home, "~") for home in homes)):
        for spelling in _spellings(folder, words):
            words = [re.sub(_START + _pattern(spelling) + _END, short, word) for word in words]
    return [re.sub(_START + _ANY_HOME, "~", word) for word in words]


def _spellings(folder: str, words: list[str]) -> list[str]:
    """The folder's own path, and those in the command that reach it through a link."""
    if len(PurePath(folder.replace("\\", "/")).parts) < 2:
        return []
    real = os.path.realpath(folder)
    pieces = {piece for word in words for piece in (word, *re.split(r"""[\s="',;]""", word))}
    paths = [Path(piece) for piece in pieces if os.path.isabs(piece) and "\0" not in piece]
    above = {str(one) for path in paths for one in (path, *path.parents)}
    linked = (path for path in above if os.path.realpath(path) == real)
    return sorted({folder, real, *linked}, key=len, reverse=True)


def _pattern(folder: str) -> str:
    first, *rest = re.split(r"[\\/]+", folder.rstrip("\\/"))
    names = _SLASH.join(re.escape(name).replace("\\ ", r"(?:\\? |%20)") for name in rest)
    if re.fullmatch("[A-Za-z]:", first):
        return f"(?i:{_DRIVE.format(first[0])}{_SLASH}{names})"
    return f"{re.escape(first)}{_SLASH}{names}"


def checks(workspace: Workspace, record: Record, known: list[str]) -> list[list[str]]:
    """The record's entries in `[checks]`."""
    checks = workspace.settings.checks.items()
    return [
        check for name, check in checks if store.matching(workspace, name, known) == [record.path]
    ]


def is_own(workspace: Workspace, record: Record, command: Sequence[str]) -> bool:
    """Whether it is the record's entry in `[checks]`, or without one, its verification."""
    words = stored(workspace, command)
    if named := checks(workspace, record, [record.path]):
        return any(words == stored(workspace, check) for check in named)
    if not (verification := record.verification[0]):
        return False
    # A line with a pipe or `&&` can only be run through a shell.
    is_in_shell = len(words) == 3 and re.fullmatch(r"(?i)-l?c|/c|-command", words[1])
    shell = PurePath(words[0]).stem.lower() if is_in_shell else ""
    line = (
        words[2] if shell in ("sh", "bash", "zsh", "cmd", "pwsh", "powershell") else " ".join(words)
    )
    return _unquoted(line) == _unquoted(stored(workspace, [mask(verification)])[0])


def _unquoted(line: str) -> list[str]:
    return re.sub("[\"']", "", line).split()
