"""Codex's rollouts. Newer ones log each finished item; older ones only calls and their results."""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from compound.extract.logs import codex_patches, events
from compound.extract.logs.events import Entry, Header, LogEvent, Prompt, Reply
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST = "codex"
_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "container.exec")
_SCRIPT_FLAGS = ("-c", "-lc", "-command", "/c")
_EXIT_CODE = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})\r?$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)")
_UNUSED = re.compile(rb'"payload": ?\{"type": ?"(?:reasoning|token_count|message)"')
_RUNNING_KEPT, _OUTPUT_KEPT, _IDS_KEPT = 20, 100_000, 100
_TIMED_OUT = 124
_COPYING = timedelta(seconds=1)  # A fork writes its parent's history at once, with new times.


def stored() -> Iterator[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()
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
    opening = line[:400]
    return any(
        kind in opening for kind in (b'"user_message"', b'"UserMessage"', b'"thread_rolled_back"')
    )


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
        match payload:
            case {"type": "user_message", "message": content} | {
                "type": "item_completed",
                "item": {"type": "UserMessage", "content": content},
            }:
                text = events.text_of(content)
                if text != said and not about.subagent:
                    yield Prompt(text, time)
                said = text
            case {"type": "agent_message", "message": content} | {
                "type": "item_completed",
                "item": {"type": "AgentMessage", "content": content},
            }:
                text = events.text_of(content)
                if text != said:
                    yield Reply(text)
                said = text
            case {"cwd": str(folder)} if entry.get("type") == "turn_context":
                tools.folder = folder
            case {"type": "item_completed", "item": dict(item)}:
                yield from tools.finished(str(item.get("id")), item, time)
            case {"type": "exec_command_end" | "patch_apply_end", "call_id": str(call_id)} as item:
                yield from tools.finished(call_id, item, time)
            case {"type": "function_call", "name": str(tool), "arguments": str(given)} as call:
                tools.called(str(call.get("call_id")), tool, events.arguments(given))
            case {"type": "custom_tool_call", "name": "apply_patch"} as call:
                tools.called(str(call.get("call_id")), "apply_patch", call)
            case {"type": "function_call_output" | "custom_tool_call_output"} as result:
                output = events.text_of(result.get("output"))
                yield from tools.answered(str(result.get("call_id")), output, time)


def _own(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Without what a fork inherited, which its parent's log holds."""
    inherited_until = ""
    for entry in entries:
        match entry:
            case {"payload": {"forked_from_id": str()}} if not inherited_until:
                try:
                    end = datetime.fromisoformat(str(entry.get("timestamp"))) + _COPYING
                except (ValueError, OverflowError):
                    continue
                inherited_until = end.isoformat(timespec="milliseconds")
            case _ if str(entry.get("timestamp")) >= inherited_until:
                yield entry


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
                    yield from codex_patches.of_changes(changes, self.folder)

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
                yield from codex_patches.of_patch(arguments.get("content", ""), self.folder)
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
        case [_, *_, str(flag), str(script)] if flag.lower() in _SCRIPT_FLAGS and _is_shell(
            command
        ):
            return events.within_limit(script)
        case list(words):
            return events.within_limit(shlex.join(map(str, words)))
    return events.within_limit(command) if isinstance(command, str) else ""


def _is_shell(words: Any) -> bool:
    return str(words[0]).lower().removesuffix(".exe").endswith(("sh", "powershell", "cmd"))


def _path(folder: str) -> str:
    if not folder.startswith("file://"):
        return folder
    path = unquote(urlsplit(f"file:///{folder[7:].partition('/')[2]}").path)
    return path[1:] if path[2:3] == ":" else path


FORMAT = events.LogFormat(
    "Codex",
    stored,
    header,
    read,
    is_unused=lambda line: bool(_UNUSED.search(line, 0, 200)),
    rewinds=events.Rewinds(_is_turn, _rewound),
)
