"""OpenCode's conversations, which are rows of one SQLite file, in other tables since version 2."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from compound.base import limits
from compound.base.errors import CompoundError
from compound.learn.logs import calls, events
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Reply

_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(parent_id AS TEXT), CAST(directory AS TEXT),
        (SELECT count(*) FROM {parts} WHERE session_id = session.id),
        coalesce(CAST(time_updated AS INT), 0)
    FROM {sessions} AS session WHERE id IS NOT NULL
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
# Version 2 keeps a whole message in a row. A prompt has text, and a reply has parts.
_LINES_2 = """
    SELECT CAST(json_object('role', message.type, 'timestamp',
        strftime('%Y-%m-%dT%H:%M:%S', message.time_created / 1000, 'unixepoch'), 'part',
        json(coalesce(part.value, json_set(message.data, '$.type', 'text')))) || char(10) AS BLOB)
    FROM session_v2 AS session JOIN session_message AS message ON message.session_id = session.id
        LEFT JOIN json_each(iif(json_valid(message.data), message.data, '{}'), '$.content') AS part
    WHERE session.id = ? AND message.type IN ('user', 'assistant') AND json_valid(message.data)
        AND length(CAST(coalesce(part.value, message.data) AS BLOB)) <= ?
        AND coalesce(part.type = 'object', 1)
        AND coalesce(message.id < json_extract(session.revert, '$.messageID'), 1)
    ORDER BY message.seq, part.key
"""
# By its table of conversations, each version's table of parts and its query. The newer is last.
_VERSIONS = {"session": ("part", _LINES), "session_v2": ("session_message", _LINES_2)}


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


def _tables(database: sqlite3.Connection) -> list[str]:
    """With neither, the query's own error says what is missing."""
    names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    return [name for name in _VERSIONS if name in names] or ["session"]


def conversations(path: Path) -> Iterator[tuple[Header, int, int]]:
    """Each with its size, and the time of its last change."""
    with _opened(path) as database:
        queries = (_SESSIONS.format(sessions=t, parts=_VERSIONS[t][0]) for t in _tables(database))
        rows = {row[0]: row for query in queries for row in database.execute(query)}
    for own, parent, folder, parts, changed_ms in rows.values():
        about = Header("opencode", parent or own, own if parent else "", folder or "")
        yield about, parts, changed_ms * 1_000_000


def lines(path: Path, about: Header) -> Iterator[bytes]:
    session = about.subagent or about.conversation
    with _opened(path) as database:
        for table in reversed(_tables(database)):
            if database.execute(f"SELECT 1 FROM {table} WHERE id = ?", (session,)).fetchone():
                rows = database.execute(_VERSIONS[table][1], (session, limits.LOG_LINE_BYTES))
                yield from (line for (line,) in rows)
                return


def _read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    for entry in entries:
        time = events.time_of(entry)
        match entry.get("part"):
            case {"synthetic": True}:
                pass  # Cards, attached files and OpenCode's own words.
            case {"type": "text", "text": str(text)}:
                yield Reply(text) if entry.get("role") == "assistant" else Prompt(text, time)
            case {"state": {"status": "completed", "input": dict(given)} as state} as part:
                call = calls.call(events.at(part, "tool") or events.at(part, "name"), given)
                diff = events.at(state, "metadata", "filediff", "patch")
                match state:
                    case {"metadata": {"exit": int(code)}} if call.command:
                        output = events.text_of(events.objects(state.get("content"))[:1])
                        output = output or events.at(state, "output")
                        yield call.ran(about.folder, output.removeprefix("(no output)"), code, time)
                    case {"metadata": {"files": [{"patch": str(patch)}]}}:
                        diff = patch
                yield from call.files(about.folder, calls.hunks(diff))


_GLOBS = ("opencode/opencode*.db",)
FORMAT = events.LogFormat(
    "OpenCode", "XDG_DATA_HOME", "~/.local/share", _GLOBS, lambda *_: None, _read
)
