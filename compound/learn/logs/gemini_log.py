"""Gemini CLI's chats. A message is written again, whole, each time that it changes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.learn.logs import calls, events
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Reply
from compound.shell import exit_marks


def _header(entry: Entry, path: Path) -> Header | None:
    """The project is named beside `chats/`. A subagent's folder is named for its parent."""
    if not (isinstance(entry.get("projectHash"), str) and (own := events.at(entry, "sessionId"))):
        return None
    about = Header("gemini-cli", own, own if entry.get("kind") == "subagent" else "", "")
    chats = path.absolute().parent
    if about.subagent and chats.parent.name == "chats":
        about, chats = about._replace(conversation=chats.name), chats.parent
    with suppress(CompoundError, OSError):
        root = disk.read_bytes(chats.parent / ".project_root", limits.HOST_SETTINGS_BYTES)
        return about._replace(folder=root.decode(errors="replace").strip())
    return about


def _read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    said: set[str] = set()
    ended: set[str] = set()
    for entry in entries:
        match entry:
            case {"type": "user" | "gemini" as kind, "id": str(own)} if own not in said:
                said.add(own)
                # `content` has the files that a prompt attached, too.
                text = events.text_of(entry.get("displayContent") or entry.get("content"))
                if kind == "gemini":
                    yield Reply(text)
                elif text:
                    yield Prompt(text, events.time_of(entry))
        for logged in events.objects(entry.get("toolCalls")):
            match logged:
                case {"id": str(own), "status": "success" | "error", "args": dict()}:
                    if own not in ended:
                        ended.add(own)
                        yield from _ended(logged, about.folder)


def _ended(logged: Entry, folder: str) -> Iterator[LogEvent]:
    call = calls.call(logged.get("name"), logged["args"])
    match logged:
        case {"result": [{"functionResponse": {"response": response}}, *_]} if call.command:
            result = events.at(response, "output") or events.at(response, "error")
            output, code = exit_marks.split_gemini(result)
            if code is not None:
                yield call.ran(folder, output, code, events.time_of(logged))
        case {"status": "success"}:
            diff = events.at(logged, "resultDisplay", "fileDiff")
            yield from call.files(folder, calls.hunks(diff))


def _is_turn(line: bytes) -> bool:
    return b'"$rewindTo"' in line or (b'"user"' in line and b'"functionResponse"' not in line)


def _rewound(turns: Iterable[tuple[int, Entry]]) -> Iterator[range]:
    starts: dict[str, int] = {}
    for number, entry in turns:
        match entry:
            case {"$rewindTo": str(own)} if own in starts:
                yield range(starts[own], number)
            case {"id": str(own)}:
                starts.setdefault(own, number)


FORMAT = events.LogFormat(
    "Gemini CLI",
    "GEMINI_CLI_HOME",
    "~",
    (".gemini/tmp/*/chats/**/*.jsonl",),
    _header,
    _read,
    is_turn=_is_turn,
    rewound=_rewound,
)
