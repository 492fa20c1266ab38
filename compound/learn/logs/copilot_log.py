"""Copilot CLI's events."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from compound.learn.logs import calls, events
from compound.learn.logs.calls import Call, Pending
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Reply
from compound.shell import exit_marks

_SHELL_ID = re.compile(r"<[^<>\n]{0,100}shellId: ([^\s<>]{1,200})")


def _header(entry: Entry, _path: Path) -> Header | None:
    match entry:
        case {"type": "session.start", "data": {"sessionId": str(session)} as data}:
            folder = events.at(data, "context", "cwd")
            return Header("copilot-cli", session, "", folder, data.get("version"))
    return None


def _read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    begun, running, folder = Pending[Call](), Pending[Call](), about.folder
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
                arguments = given if isinstance(given, dict) else {"input": given}
                begun[str(data.get("toolCallId"))] = calls.call(data.get("toolName"), arguments)
            case "tool.execution_complete":
                call = begun.pop(str(data.get("toolCallId")), Call())
                # A command that outlasts Copilot's wait ends in a later call, by its shell's id.
                if call.tool in ("read_bash", "read_powershell"):
                    call = running.pop(call.job, call)
                result = events.at(data, "result", "content")
                output, code = exit_marks.split_copilot(result)
                match data:
                    case {"shellExecution": {"exitCode": int(logged)}}:
                        code = logged
                if call.command and code is not None:
                    yield call.ran(folder, output, code, events.time_of(entry))
                elif call.command and (shells := _SHELL_ID.findall(result)):
                    running[shells[-1]] = call
                elif data.get("success"):
                    diff = events.at(data, "result", "detailedContent")
                    yield from call.files(folder, calls.hunks(diff))


_GLOBS = ("session-state/*/events.jsonl",)
FORMAT = events.LogFormat("Copilot CLI", "COPILOT_HOME", "~/.copilot", _GLOBS, _header, _read, (1,))
