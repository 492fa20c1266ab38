"""What happened in a conversation, whichever host logged it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from compound.base import limits
from compound.freshness.patches import Hunk
from compound.shell.outcomes import Run

Entry = dict[str, Any]  # One line of a log.
_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s"\[\]{},:]++')
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


class Header(NamedTuple):
    host: str
    conversation: str
    subagent: str  # Empty in the conversation's own log.
    folder: str  # Where it began.
    version: object = None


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


class LogFormat(NamedTuple):
    title: str
    variable: str  # In the environment, it names the folder where the host keeps its logs.
    folder: str  # Where they are otherwise.
    globs: tuple[str, ...]
    header: Callable[[Entry, Path], Header | None]  # What one of a log's first entries says of it.
    read: Callable[[Iterable[Entry], Header], Iterator[LogEvent]]
    versions: tuple[int, ...] = ()  # Those that can be read, if the format has any.
    unused: bytes = rb"\A(?!)"  # Near its start, this marks a line that need not be parsed.
    # A quick first pass finds the turns that the user took back. It parses only the lines that
    # may be turns, and gives the numbers of the lines to skip.
    is_turn: Callable[[bytes], object] | None = None
    rewound: Callable[[Iterable[tuple[int, Entry]]], Iterable[range]] = lambda _: ()


def at(value: object, *keys: str) -> str:
    """The text at the end of a path of keys, or nothing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def objects(value: object, kind: str | None = None) -> list[Entry]:
    """Those in a list, or only those of one `type`."""
    listed = value if isinstance(value, list) else []
    return [one for one in listed if isinstance(one, dict) and kind in (None, one.get("type"))]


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
    if isinstance(content, str):
        return content
    return "\n".join(one["text"] for one in objects(content) if isinstance(one.get("text"), str))
