"""OpenCode's conversations, which are rows of one SQLite file. Only three tables are read."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from compound.base import limits
from compound.base.errors import CompoundError
from compound.learn.logs import diffs, events
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Read, Reply
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST, _VARIABLE = "opencode", "XDG_DATA_HOME"
_NAMES = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "patchText": "content",
}
_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(parent_id AS TEXT), CAST(directory AS TEXT),
        (SELECT count(*) FROM part WHERE session_id = session.id),
        coalesce(CAST(time_updated AS INT), 0)
    FROM session WHERE id IS NOT NULL
"""
# Each part as a line of a log. What /undo took back stays in the tables until the next prompt.
_LINES = """
    SELECT CAST('{"role":' || json_quote(json_extract(message.data, '$.role')) || ',"timestamp":'
        || json_quote(strftime('%Y-%m-%dT%H:%M:%S', part.time_created / 1000, 'unixepoch'))
        || ',"part":' || part.data || '}' || char(10) AS BLOB)
    FROM session JOIN message ON message.session_id = session.id
        JOIN part ON part.message_id = message.id
    WHERE session.id = ? AND json_valid(message.data) AND length(CAST(part.data AS BLOB)) <= ?
        AND coalesce(message.id < json_extract(session.revert, '$.messageID'), 1)
    ORDER BY message.time_created, message.id, part.id
"""


def stored() -> Iterator[Path]:
    data = Path(os.environ.get(_VARIABLE) or Path.home() / ".local" / "share").expanduser()
    yield from data.glob("opencode/opencode*.db")


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            # One damaged row must not hide the other conversations.
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        message = f"{path} cannot be read as OpenCode's database: {error}."
        raise CompoundError("INVALID_INPUT", message) from None


def _conversations(path: Path) -> Iterator[tuple[Header, int, int]]:
    with _opened(path) as database:
        for own, parent, folder, parts, changed_ms in database.execute(_SESSIONS).fetchall():
            about = Header(HOST, parent or own, own if parent else "", folder or "")
            yield about, parts, changed_ms * 1_000_000


def _lines(path: Path, about: Header) -> Iterator[bytes]:
    session = about.subagent or about.conversation
    with _opened(path) as database:
        for (line,) in database.execute(_LINES, (session, limits.LOG_LINE_BYTES)):
            yield line


def read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    for entry in entries:
        match entry.get("part"):
            case {"synthetic": True}:
                pass  # Cards, attached files and OpenCode's own words.
            case {"type": "text", "text": str(text)} if entry.get("role") == "assistant":
                yield Reply(text)
            case {"type": "text", "text": str(text)} if not about.subagent:
                yield Prompt(text, events.time_of(entry))
            case {"tool": str(tool), "state": {"status": "completed", "input": dict()} as state}:
                yield from _call(tool, state, about.folder, events.time_of(entry))


def _call(tool: str, state: dict[str, Any], folder: str, time: str) -> Iterator[LogEvent]:
    arguments = events.kept(state["input"], **_NAMES)
    match state:
        case {"metadata": {"exit": int(code)}} if tool == "bash" and "command" in arguments:
            output = events.at(state, "output").removeprefix("(no output)")
            folder = join(folder, arguments.get("workdir", "."))
            yield Run(arguments["command"], folder, output, code, time)
    if tool == "apply_patch":
        yield from diffs.of_patch(arguments.get("content", ""), folder)
    elif tool == "read" and "file_path" in arguments:
        yield Read(join(folder, arguments["file_path"]))
    elif tool in ("edit", "write") and "file_path" in arguments:
        diff = events.at(state, "metadata", "filediff", "patch")
        yield events.edit(arguments, folder, diffs.of_diff(diff))


FORMAT = events.LogFormat(
    "OpenCode",
    _VARIABLE,
    stored,
    lambda _: None,
    read,
    database=events.Database(_conversations, _lines),
)
