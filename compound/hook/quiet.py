"""Staying silent before a command, with next to nothing imported.

Most commands are nobody's lesson, and finding that out in full takes two more Python starts. So
the full path leaves a note (`quiet_notes.py`): the records' commands, and every path on which
they depend. While those paths are unchanged, a command that fits none of them needs no more.
"""

import json
import os
import time
from contextlib import suppress
from zlib import crc32

from compound.base import limits
from compound.read.index import UNSETTLED, VERSION, signature

FOLDER = "quiet"
_VARIABLES = ("COMPOUND_HOME", "XDG_CONFIG_HOME", "APPDATA", "HOME", "USERPROFILE")
_SENDER = ("hook_event_name", "tool_name", "host", "cwd")


def holds(payload: dict[str, object], folder: str | None) -> bool:
    """Whether a note shows that this event needs neither an answer nor a line in the log."""
    command = command_in(payload)
    if not command or (cues := noted_cues(payload, folder)) is None:
        return False
    if not cues:
        return True
    from compound.shell import patterns

    run = patterns.run_by(command)
    return not any(patterns.matches(cue, run) for cue in cues)


def noted_cues(payload: dict[str, object], folder: str | None) -> list[str] | None:
    """None if there is no note for such an event, or something has changed since."""
    if not isinstance(start := folder or payload.get("cwd"), str):
        return None
    wanted = situation(payload, folder)
    with suppress(OSError, ValueError, TypeError):
        with open(note_file(_nearest_state(start), wanted), "rb") as note:
            made_for, paths, made_from, cues = json.load(note)
        if made_for == wanted and made_from == stamp(paths):
            return list(cues)
    return None


def command_in(payload: dict[str, object]) -> str | None:
    given = payload.get("tool_input")
    command = given.get("command") if isinstance(given, dict) and "cmd" not in given else None
    return (
        command if isinstance(command, str) and len(command) <= limits.LOGGED_EDIT_BYTES else None
    )


def situation(payload: dict[str, object], folder: str | None) -> str:
    """All that decides how an event is read and where its records are, but for files."""
    sender = [payload.get(key) for key in _SENDER]
    variables = [os.environ.get(name) for name in _VARIABLES]
    return json.dumps([VERSION, sorted(payload), sender, variables, folder, os.getcwd()])


def note_file(state_folder: str, made_for: str) -> str:
    return os.path.join(state_folder, FOLDER, f"{crc32(made_for.encode()):08x}")


def stamp(paths: list[str], prefix: str = "") -> int | None:
    """None while any of them is too new to tell a further change by."""
    total, now = 0, time.time_ns()
    for position, path in enumerate(paths):
        try:
            status = os.stat(prefix + path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        if (one := signature(position, status, now)) == UNSETTLED:
            return None
        total += one
    return total


def _nearest_state(start: str) -> str:
    """As `Workspace.state_folder` names it, so that a committed note is never the one opened."""
    folder = os.path.abspath(start)
    while not os.path.isdir(outer := os.path.join(folder, ".compound")):
        if folder == os.path.dirname(folder):
            break
        folder = os.path.dirname(folder)
    made = os.lstat(os.path.join(outer, "stamp"))
    return os.path.join(outer, f"{made.st_ino:x}-{made.st_mtime_ns:x}")
