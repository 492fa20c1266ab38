"""Copilot CLI's events."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from compound.learn.logs import diffs, events
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Read, Reply
from compound.shell import exit_marks
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST, _VARIABLE = "copilot-cli", "COPILOT_HOME"
_NAMES = {
    "path": "file_path",
    "old_str": "old_string",
    "new_str": "new_string",
    "file_text": "content",
    "input": "content",
    "shellId": "job_id",
}
_SHELL_ID = re.compile(r"<[^<>\n]{0,100}shellId: ([^\s<>]{1,200})")
_UNUSED = re.compile(rb'\{"type":"(?:hook\.|system\.|session\.usage|assistant\.turn)')


def stored() -> Iterator[Path]:
    home = Path(os.environ.get(_VARIABLE) or Path.home() / ".copilot").expanduser()
    yield from home.glob("session-state/*/events.jsonl")


def header(entry: Entry) -> Header | None:
    match entry:
        case {"type": "session.start", "data": {"sessionId": str(session)} as data}:
            return Header(HOST, session, "", events.at(data, "context", "cwd"), data.get("version"))
    return None


def read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    calls, running, folder = events.Calls(), events.Calls(), about.folder
    for entry in entries:
        data = entry["data"] if isinstance(entry.get("data"), dict) else {}
        match entry.get("type"):
            case "session.context_changed":
                folder = events.at(data, "cwd") or folder
            case "user.message":
                # A skill's text and a subagent's task are logged as the user's too.
                if data.get("source") in (None, "user") and not entry.get("agentId"):
                    yield Prompt(events.at(data, "content"), events.time_of(entry))
            case "assistant.message":
                yield Reply(events.at(data, "content"))
            case "tool.execution_start":
                given = data.get("arguments")
                arguments = events.kept(
                    given if isinstance(given, dict) else {"input": given}, **_NAMES
                )
                calls.begin(str(data.get("toolCallId")), str(data.get("toolName")), arguments)
            case "tool.execution_complete":
                tool, arguments = calls.end(data.get("toolCallId"))
                if tool.removeprefix("read_") in ("bash", "powershell"):
                    yield from _command(arguments, entry, running, folder)
                elif data.get("success"):
                    yield from _file_tool(tool, arguments, data, folder)


def _command(
    arguments: dict[str, str], entry: Entry, running: events.Calls, folder: str
) -> Iterator[Run]:
    """One that outlasts Copilot's wait ends in a later call, which names only its shell."""
    if "command" not in arguments:
        _, arguments = running.end(arguments.get("job_id"))
    if "command" not in arguments:
        return
    result = events.at(entry, "data", "result", "content")
    output, code = exit_marks.split_copilot(result)
    match entry["data"]:
        case {"shellExecution": {"exitCode": int(logged)}}:
            code = logged
    if code is not None:
        yield Run(arguments["command"], folder, output, code, events.time_of(entry))
    elif shells := _SHELL_ID.findall(result):
        running.begin(shells[-1], "bash", arguments)


def _file_tool(
    tool: str, arguments: dict[str, str], data: dict[str, Any], folder: str
) -> Iterator[LogEvent]:
    if tool == "apply_patch":
        yield from diffs.of_patch(arguments.get("content", ""), folder)
    elif tool == "view" and "file_path" in arguments:
        yield Read(join(folder, arguments["file_path"]))
    elif tool in ("edit", "create") and "file_path" in arguments:
        diff = events.at(data, "result", "detailedContent")
        yield events.edit(arguments, folder, diffs.of_diff(diff))


FORMAT = events.LogFormat(
    "Copilot CLI",
    _VARIABLE,
    stored,
    header,
    read,
    versions=(1,),
    is_unused=lambda line: bool(_UNUSED.match(line)),
)
