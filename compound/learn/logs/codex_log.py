"""Codex's rollouts. Newer ones log each finished item; older ones only calls and their results."""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from compound.base import limits
from compound.learn.logs import diffs, events
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Reply
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST, _VARIABLE = "codex", "CODEX_HOME"
_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "container.exec")
_SHELL = re.compile(r"(?i)(?:sh|powershell|cmd)(?:\.exe)?$")
_SCRIPT_FLAGS = ("-c", "-lc", "-command", "/c")
_EXIT_CODE = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})\r?$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)")
_UNUSED = re.compile(rb'"payload": ?\{"type": ?"(?:reasoning|token_count|message)"')
_TURN = re.compile(rb'"type": ?"(?:user_message|UserMessage|thread_rolled_back)"')
_OPENING = 400  # Bytes. A line says what it is before it gives any text.
_RUNNING_KEPT, _OUTPUT_KEPT, _IDS_KEPT = 20, 100_000, 100
_TIMED_OUT = 124
_COPYING = timedelta(seconds=1)  # A fork writes its parent's history at once, with new times.


def stored() -> Iterator[Path]:
    home = Path(os.environ.get(_VARIABLE) or Path.home() / ".codex").expanduser()
    for folder in ("sessions", "archived_sessions"):
        yield from home.glob(f"{folder}/**/rollout-*.jsonl*")


def header(entry: Entry) -> Header | None:
    match entry:
        case {"type": "session_meta", "payload": dict(meta)}:
            own, folder = str(meta.get("id") or ""), str(meta.get("cwd") or "")
            match meta.get("source"):
                case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                    return Header(HOST, parent, own, folder)
                case {"subagent": _}:  # Such as the reviewer of approvals.
                    return Header(HOST, str(meta.get("parent_thread_id") or own), own, folder)
            return Header(HOST, own, "", folder)
    return None


def _is_turn(line: bytes) -> bool:
    return bool(_TURN.search(line, 0, _OPENING))


def _rewound(turns: Iterable[tuple[int, Entry]]) -> Iterator[range]:
    starts: dict[str, list[int]] = {"user_message": [], "item_completed": []}
    for number, entry in turns:
        match entry.get("payload"):
            case {"type": "thread_rolled_back", "num_turns": int(count)} if count > 0:
                for lines in starts.values():  # A log may tell of each turn in both ways.
                    if lines:
                        yield range(lines[-count:][0], number)
                        del lines[-count:]
            case {"type": "user_message" | "item_completed" as kind}:
                starts[kind].append(number)


def read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    tools, said = _Tools(about.folder), None
    for entry in _own(entries):
        time, payload = events.time_of(entry), entry.get("payload")
        if not isinstance(payload, dict):
            continue
        kind, item, call_id = payload.get("type"), payload, str(payload.get("call_id"))
        if kind == "item_completed" and isinstance(finished := payload.get("item"), dict):
            kind, item, call_id = finished.get("type"), finished, str(finished.get("id"))
        match kind:
            case "function_call_output" | "custom_tool_call_output":
                yield from tools.answered(call_id, events.text_of(item.get("output")), time)
            case "function_call":
                arguments = events.arguments(str(item.get("arguments")))
                tools.called(call_id, str(item.get("name")), arguments)
            case "custom_tool_call":
                tools.called(call_id, str(item.get("name")), item)
            case "CommandExecution" | "FileChange" | "exec_command_end" | "patch_apply_end":
                yield from tools.finished(call_id, item, time)
            case "agent_message" | "AgentMessage" | "user_message" | "UserMessage":
                text = events.text_of(item.get("message") or item.get("content"))
                if text != said and kind in ("agent_message", "AgentMessage"):
                    yield Reply(text)
                elif text != said and not about.subagent:
                    yield Prompt(text, time)
                said = text
            case None if entry.get("type") == "turn_context":
                tools.folder = str(item.get("cwd") or tools.folder)


def _own(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Without what a fork inherited, which its parent's log holds."""
    inherited_until = ""
    for entry in entries:
        if entry.get("type") == "session_meta" and not inherited_until:
            inherited_until = _end_of_copying(entry)
        elif str(entry.get("timestamp")) >= inherited_until:
            yield entry


def _end_of_copying(meta: Entry) -> str:
    match meta:
        case {"timestamp": str(time), "payload": {"forked_from_id": str()}}:
            with suppress(ValueError, OverflowError):
                return (datetime.fromisoformat(time) + _COPYING).isoformat(timespec="milliseconds")
    return ""


class _Tools:
    """One call may be told of twice, as an item and as a result. The first to end it counts."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._calls = events.Calls()
        self._running: dict[str, tuple[str, Run]] = {}  # By process: its call, and output so far.
        self._ended: deque[str] = deque(maxlen=_IDS_KEPT)

    def _is_first_end(self, call_id: str) -> bool:
        is_first = call_id not in self._ended
        self._ended.append(call_id)
        return is_first

    def finished(self, call_id: str, item: dict[str, Any], time: str) -> Iterator[LogEvent]:
        match item:
            case {"status": "declined"} | {"exit_code": -1}:
                self._ended.append(call_id)
            case {"command": given, "exit_code": int(code)} if self._is_first_end(call_id):
                folder = join(self.folder, _path(str(item.get("cwd") or ".")))
                output = events.text_of(item.get("aggregated_output"))
                if (command := _script(given)) and code != _TIMED_OUT:
                    yield Run(command, folder, output, code, time)
            case {"changes": dict(changes)} if self._is_first_end(call_id):
                if item.get("success", True) and item.get("status") != "failed":
                    yield from diffs.of_changes(changes, self.folder)

    def called(self, call_id: str, tool: str, arguments: dict[str, Any]) -> None:
        known = {
            "command": _script(arguments.get("cmd") or arguments.get("command")),
            "workdir": arguments.get("workdir"),
            "content": arguments.get("input"),
            "job_id": str(arguments.get("session_id")),
        }
        self._calls.begin(call_id, tool, known)

    def answered(self, call_id: str, text: str, time: str) -> Iterator[LogEvent]:
        tool, arguments = self._calls.end(call_id)
        code, process, output = _result(text)
        if tool == "apply_patch":
            if code == 0 and self._is_first_end(call_id):
                yield from diffs.of_patch(arguments.get("content", ""), self.folder)
            return
        if tool in _SHELL_TOOLS and arguments.get("command"):
            folder = join(self.folder, arguments.get("workdir", "."))
            run = Run(arguments["command"], folder, output, code, time)
        elif tool == "write_stdin" and arguments["job_id"] in self._running:
            call_id, run = self._running.pop(arguments["job_id"])
            run = Run(run.command, run.folder, (run.output + output)[-_OUTPUT_KEPT:], code, time)
        else:
            return
        if process:
            self._running[process] = call_id, run
            if len(self._running) > _RUNNING_KEPT:
                del self._running[next(iter(self._running))]
        elif code not in (None, -1, _TIMED_OUT) and self._is_first_end(call_id):
            yield run


def _result(text: str) -> tuple[int | None, str, str]:
    """The exit code or else the id of the running process, and the output."""
    if text.startswith("{"):
        match events.arguments(text):
            case {"output": str(output), "metadata": {"exit_code": int(code)}}:
                return code, "", output
    head, _, output = text.partition("Output:\n")
    ended, running = _EXIT_CODE.search(head), _RUNNING.search(head)
    return int(ended[1]) if ended else None, running[1] if running else "", output


def _script(command: object) -> str:
    """What was typed, without the shell that ran it."""
    match command:
        case [str(shell), *_, str(flag), str(script)] if _SHELL.search(shell):
            command = script if flag.lower() in _SCRIPT_FLAGS else command
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    return command if isinstance(command, str) and len(command) <= limits.LOGGED_EDIT_BYTES else ""


def _path(folder: str) -> str:
    if not folder.startswith("file://"):
        return folder
    path = unquote(urlsplit(f"file:///{folder[7:].partition('/')[2]}").path)
    return path[1:] if path[2:3] == ":" else path


FORMAT = events.LogFormat(
    "Codex",
    _VARIABLE,
    stored,
    header,
    read,
    is_unused=lambda line: bool(_UNUSED.search(line, 0, _OPENING)),
    rewinds=events.Rewinds(_is_turn, _rewound),
)
