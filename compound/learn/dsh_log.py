"""DeepSeek Harness session logs."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from compound.learn import events
from compound.learn.events import Edit, Event, Header, Prompt, Reply, Run

HOST = "dsh"
VERSIONS = (3, 4)
_ENDING = re.compile(r"^\[(?:exit code: (-?\d{1,10})|killed by signal: \w+)\]$", re.MULTILINE)
_UNFINISHED = re.compile(r"\Astarted background job |^\[(?:still running|timed out) ", re.MULTILINE)
_MARKERS = re.compile(r"^(?:\[(?:stderr|sandbox: .*)\]|\(no output\))$\n?", re.MULTILINE)


def stored() -> Iterator[Path]:
    home = Path(os.environ.get("DSH_HOME") or Path.home() / ".dsh").expanduser()
    return home.glob("sessions/*/*/session*.jsonl*")


def header(entry: dict[str, Any]) -> Header | None:
    if entry.get("type") != "session" or "version" not in entry:
        return None
    own, folder = str(entry.get("id")), str(entry.get("cwd") or "")
    if entry.get("origin") == "subagent":
        return Header(HOST, str(entry.get("parentSession")), own, folder, entry["version"])
    return Header(HOST, own, "", folder, entry["version"])


def read(entries: Iterable[dict[str, Any]], about: Header) -> Iterator[Event]:
    calls, folder, born = events.Calls(), about.folder, 0
    for entry in entries:
        time = entry.get("time")
        if entry.get("surfaceOp", "append") != "append":
            continue  # Compaction's shortened copy of an old message.
        if isinstance(time, int) and time < born:
            continue  # Inherited from the conversation that this one was forked from.
        match entry.get("type"), entry.get("data", entry):
            case "session", {"isSeeded": True, "createdAt": int(created)}:
                born = created
            case "working-directory/change", {"cwd": str(changed)}:
                folder = changed
            case "user/message", {"source": {"kind": "user"}, "content": content}:
                if not about.subagent:
                    yield Prompt(events.text_of(content), _time(time))
            case "assistant/message", {"message": {"content": list(blocks)}}:
                said = [
                    one for one in blocks if isinstance(one, dict) and one.get("type") == "text"
                ]
                yield Reply(events.text_of(said))
            case "tool/call", {"callId": str(call_id), "name": str(tool), "arguments": str(given)}:
                calls.begin(call_id, tool, _arguments(given))
            case "tool/result", {"message": {"source": {"callId": call_id}} as message} as data:
                tool, arguments = calls.end(call_id)
                match message:
                    case {"content": [{"type": "tool-result"} as inner, *_]}:  # Format 3.
                        message = inner
                if message.get("isError"):
                    continue
                if tool in ("bash", "pwsh") and "command" in arguments:
                    yield from _run(arguments, folder, events.text_of(message.get("content")), time)
                elif tool in ("edit", "write") and "file_path" in arguments:
                    yield _edit(arguments, folder, data.get("meta"))


def _arguments(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError):
        return {}  # The model wrote them, and DSH refused the call.
    return arguments if isinstance(arguments, dict) else {}


def _run(arguments: dict[str, str], folder: str, output: str, time: object) -> Iterator[Run]:
    if _UNFINISHED.search(output):
        return
    code = 0
    # A notice about shortened output may follow the exit code.
    if endings := list(_ENDING.finditer(output, max(len(output) - 2000, 0))):
        code, output = int(endings[-1][1] or 128), output[: endings[-1].start()]
    folder = events.join(folder, arguments.get("workdir", "."))
    yield Run(arguments["command"], folder, _MARKERS.sub("", output), code, _time(time))


def _edit(arguments: dict[str, str], folder: str, meta: object) -> Edit:
    diffs = meta.get("diffs") if isinstance(meta, dict) else None
    hunks = [
        (str(diff.get("oldText") or ""), str(diff.get("newText") or ""))
        for diff in (diffs if isinstance(diffs, list) else ())
        if isinstance(diff, dict)
    ]
    return events.edit(arguments, folder, hunks)


def _time(milliseconds: Any) -> str:
    try:
        return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
    except (TypeError, ValueError, OverflowError, OSError):
        return ""
