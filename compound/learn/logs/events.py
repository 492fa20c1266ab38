"""What happened in a conversation, whichever host logged it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from compound.base import limits, prompts, text
from compound.freshness.patches import Hunk
from compound.shell.commands import join
from compound.shell.outcomes import Run

Entry = dict[str, Any]  # One line of a log.
_PENDING_CALLS = 100
_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s"\[\]{},:]++')
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_ARGUMENTS = ("command", "workdir", "file_path", "old_string", "new_string", "content", "job_id")


class Header(NamedTuple):
    host: str
    conversation: str
    subagent: str  # Empty in the conversation's own log.
    folder: str  # Where it began.
    version: object = None

    def is_same_conversation(self, other: "Header") -> bool:
        return (self.host, self.conversation) == (other.host, other.conversation)


class Prompt(NamedTuple):
    text: str
    time: str


class Reply(NamedTuple):
    text: str


class Edit(NamedTuple):
    path: str
    hunks: tuple[Hunk, ...]


class Read(NamedTuple):
    path: str


class Origin(NamedTuple):
    """Names the next event. A resumed conversation copies events, and their names with them."""

    id: str


LogEvent = Prompt | Reply | Run | Edit | Read | Origin


class Rewinds(NamedTuple):
    """How to find the turns that the user took back, in a quick pass before the log is read."""

    is_turn: Callable[[bytes], bool]  # Whether that pass needs a line.
    lines: Callable[[Iterable[tuple[int, Entry]]], Iterable[range]]  # From those, with numbers.


class Database(NamedTuple):
    """How to read a host that keeps all its conversations in one `.db` file."""

    conversations: Callable[[Path], Iterable[tuple[Header, int, int]]]  # With size and time.
    lines: Callable[[Path, Header], Iterable[bytes]]  # Of one, each a JSON object.


class LogFormat(NamedTuple):
    title: str
    variable: str  # In the environment, it says where the host keeps its logs.
    stored: Callable[[], Iterable[Path]]  # Where the host keeps such logs.
    header: Callable[[Entry], Header | None]  # What one of a log's first entries says of the log.
    read: Callable[[Iterable[Entry], Header], Iterator[LogEvent]]
    versions: tuple[int, ...] = ()  # Those that can be read, if the format has any.
    is_unused: Callable[[bytes], bool] = lambda _: False  # A line that need not be parsed.
    rewinds: Rewinds | None = None
    placed: Callable[[Header, Path], Header] = lambda header, _: header  # Adds what its place says.
    database: Database | None = None


class Calls:
    """Tool calls that await their results, with only the arguments that matter here."""

    def __init__(self) -> None:
        self._pending: dict[str, tuple[str, dict[str, str]]] = {}

    def begin(self, call_id: str, tool: str, arguments: dict[str, Any]) -> None:
        self._pending[call_id] = (tool.lower(), kept(arguments))
        if len(self._pending) > _PENDING_CALLS:
            del self._pending[next(iter(self._pending))]

    def end(self, call_id: object) -> tuple[str, dict[str, str]]:
        return self._pending.pop(str(call_id), ("", {}))


def kept(arguments: dict[str, Any], **names: str) -> dict[str, str]:
    """The arguments that matter here. `names` gives ours for those that a host calls otherwise."""
    renamed = ((names.get(key, key), value) for key, value in arguments.items())
    return {
        key: value
        for key, value in renamed
        if key in _ARGUMENTS and isinstance(value, str) and len(value) <= limits.LOGGED_EDIT_BYTES
    }


def at(value: object, *keys: str) -> str:
    """The text at the end of a path of keys, or nothing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def edit(arguments: dict[str, str], folder: str, logged: Iterable[Hunk]) -> Edit:
    """The host's own hunks are preferred to the call's arguments, since they have context."""
    new = arguments.get("new_string", arguments.get("content"))
    hunks = list(logged) or ([] if new is None else [(arguments.get("old_string", ""), new)])
    if sum(len(old) + len(new) for old, new in hunks) > limits.LOGGED_EDIT_BYTES:
        hunks = []
    unix = ((old.replace("\r\n", "\n"), new.replace("\r\n", "\n")) for old, new in hunks)
    return Edit(join(folder, arguments["file_path"]), tuple(unix))


def hunk(lines: Iterable[str]) -> Hunk:
    """From the lines of a unified diff."""
    marked = list(lines)
    old, new = ("\n".join(one[1:] for one in marked if one[:1] in marks) for marks in (" -", " +"))
    return old, new


def arguments(json_text: str) -> dict[str, Any]:
    try:
        given = None if is_crowded(json_text) else json.loads(json_text)
    except (ValueError, RecursionError):
        return {}  # The model wrote them, and the host refused the call.
    return given if isinstance(given, dict) else {}


def time_of(entry: Entry) -> str:
    found = _TIME.match(str(entry.get("timestamp")))
    return f"{found[0]}Z" if found else ""


def is_crowded(json_text: str) -> bool:
    """Whether it holds too many values to parse. Each `{}` takes twenty times its length."""
    if sum(map(json_text.count, "{[,")) <= limits.LOG_LINE_VALUES // 3:
        return False
    return any(islice(_JSON_VALUE.finditer(json_text), limits.LOG_LINE_VALUES, None))


def text_of(content: object) -> str:
    if isinstance(content, list):
        parts = (block.get("text") for block in content if isinstance(block, dict))
        content = "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def without_insertions(event: LogEvent) -> LogEvent:
    """Without cards, and what hosts and other agents put into prompts."""
    if isinstance(event, Run):
        return event._replace(output=text.without_cards(event.output))
    if isinstance(event, Prompt):
        return event._replace(text=prompts.typed(event.text))
    if isinstance(event, Reply):
        return event._replace(text=text.without_cards(event.text))
    return event
