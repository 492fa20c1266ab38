"""Gemini CLI's chats. A message is written again, whole, each time that it changes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.learn.logs import diffs, events
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Read, Reply
from compound.shell import exit_marks
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST, _VARIABLE = "gemini-cli", "GEMINI_CLI_HOME"


def stored() -> Iterator[Path]:
    home = Path(os.environ.get(_VARIABLE) or Path.home()).expanduser()
    yield from home.glob(".gemini/tmp/*/chats/**/*.jsonl")


def header(entry: Entry) -> Header | None:
    match entry:
        case {"sessionId": str(session), "projectHash": str()}:
            return Header(HOST, session, session if entry.get("kind") == "subagent" else "", "")
    return None


def _placed(about: Header, path: Path) -> Header:
    """The project is named beside `chats/`. A subagent's folder is named for its parent."""
    chats = path.absolute().parent
    if about.subagent and chats.parent.name == "chats":
        about, chats = about._replace(conversation=chats.name), chats.parent
    with suppress(CompoundError, OSError):
        root = disk.read_bytes(chats.parent / ".project_root", limits.HOST_SETTINGS_BYTES)
        return about._replace(folder=root.decode(errors="replace").strip())
    return about


def read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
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
                elif text and not about.subagent:
                    yield Prompt(text, events.time_of(entry))
        if not isinstance(calls := entry.get("toolCalls"), list):
            continue
        for call in calls:
            match call:
                case {"id": str(own), "status": "success" | "error", "args": dict()}:
                    if own not in ended:
                        ended.add(own)
                        yield from _call(call, about.folder)


def _call(call: dict[str, Any], folder: str) -> Iterator[LogEvent]:
    tool, arguments = call.get("name"), events.kept(call["args"], dir_path="workdir")
    if tool == "run_shell_command" and "command" in arguments:
        output, code = exit_marks.split_gemini(_result(call))
        if code is not None:
            folder = join(folder, arguments.get("workdir", "."))
            yield Run(arguments["command"], folder, output, code, events.time_of(call))
    elif "file_path" in arguments and call["status"] == "success":
        if tool == "read_file":
            yield Read(join(folder, arguments["file_path"]))
        elif tool in ("replace", "write_file"):
            diff = events.at(call, "resultDisplay", "fileDiff")
            yield events.edit(arguments, folder, diffs.of_diff(diff))


def _result(call: dict[str, Any]) -> str:
    match call.get("result"):
        case [{"functionResponse": {"response": response}}, *_]:
            return events.at(response, "output") or events.at(response, "error")
    return ""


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
    _VARIABLE,
    stored,
    header,
    read,
    rewinds=events.Rewinds(_is_turn, _rewound),
    placed=_placed,
)
