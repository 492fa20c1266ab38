"""Codex's rollouts. Newer ones log each finished item; older ones only calls and their results."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

from compound.base import limits
from compound.learn.logs import calls, events
from compound.learn.logs.calls import Call, Pending
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Reply
from compound.shell.commands import join
from compound.shell.outcomes import Run

_SHELL = re.compile(r"(?i)(?:sh|powershell|cmd)(?:\.exe)?$")
_SCRIPT_FLAGS = ("-c", "-lc", "-command", "/c")
_EXIT_CODE = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})\r?$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)")
_TURN = re.compile(rb'"type": ?"(?:user_message|UserMessage|thread_rolled_back)"')
_OPENING = 400  # Bytes. A line says what it is before it gives any text.
_NO_VERDICT = (None, -1, 124)  # It never started, or it timed out.
_COPYING = timedelta(seconds=1)  # A fork writes its parent's history at once, with new times.


def _header(entry: Entry, _path: Path) -> Header | None:
    match entry:
        case {"type": "session_meta", "payload": dict(meta)}:
            own, folder = events.at(meta, "id"), events.at(meta, "cwd")
            match meta.get("source"):
                case {"subagent": subagent}:  # A spawned one, or the reviewer of approvals.
                    parent = events.at(subagent, "thread_spawn", "parent_thread_id")
                    parent = parent or events.at(meta, "parent_thread_id") or own
                    return Header("codex", parent, own, folder)
            return Header("codex", own, "", folder)
    return None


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


def _read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    tools, said, inherited_until = _Tools(about.folder), None, ""
    for entry in entries:
        inherited_until = inherited_until or _end_of_copying(entry)
        time, item = events.time_of(entry), entry.get("payload")
        if not isinstance(item, dict) or str(entry.get("timestamp")) < inherited_until:
            continue
        call_id = str(item.get("call_id"))
        if item.get("type") == "item_completed" and isinstance(finished := item.get("item"), dict):
            item, call_id = finished, str(finished.get("id"))
        match kind := item.get("type"):
            case "function_call":
                given = events.arguments(str(item.get("arguments")))
                given["command"] = _script(given.get("cmd") or given.get("command"))
                given["job_id"] = str(given.get("session_id"))
                tools.begun[call_id] = calls.call(item.get("name"), given)
            case "custom_tool_call":
                tools.begun[call_id] = calls.call(item.get("name"), item)
            case "function_call_output" | "custom_tool_call_output":
                yield from tools.answered(call_id, events.text_of(item.get("output")), time)
            case "CommandExecution" | "FileChange" | "exec_command_end" | "patch_apply_end":
                yield from tools.finished(call_id, item, time)
            case "agent_message" | "AgentMessage" | "user_message" | "UserMessage":
                text = events.text_of(item.get("message") or item.get("content"))
                if text != said:
                    yield Reply(text) if kind.lower().startswith("agent") else Prompt(text, time)
                said = text
            case None if entry.get("type") == "turn_context":
                tools.folder = events.at(item, "cwd") or tools.folder


def _end_of_copying(entry: Entry) -> str:
    """Until then, a fork's log has what it inherited, which its parent's log holds too."""
    match entry:
        case {"type": "session_meta", "timestamp": str(time), "payload": {"forked_from_id": str()}}:
            with suppress(ValueError, OverflowError):
                return (datetime.fromisoformat(time) + _COPYING).isoformat(timespec="milliseconds")
    return ""


class _Tools:
    """One call may be told of twice, as an item and as a result. The first to end it counts."""

    def __init__(self, folder: str) -> None:
        self.folder, self.begun = folder, Pending[Call]()
        self._running = Pending[tuple[str, Run]]()  # By process: its call, and output so far.
        self._ended = Pending[None]()

    def _is_first_end(self, call_id: str) -> bool:
        is_first = call_id not in self._ended
        self._ended[call_id] = None
        return is_first

    def finished(self, call_id: str, item: Entry, time: str) -> Iterator[LogEvent]:
        match item:
            case {"status": "declined"}:
                self._ended[call_id] = None
            case {"command": given, "exit_code": int(code)} if self._is_first_end(call_id):
                folder = join(self.folder, _local(events.at(item, "cwd")))
                if (command := _script(given)) and code not in _NO_VERDICT:
                    yield Run(command, folder, events.at(item, "aggregated_output"), code, time)
            case {"changes": dict(changes)} if self._is_first_end(call_id):
                if item.get("success", True) and item.get("status") != "failed":
                    for path, change in changes.items():
                        hunks = calls.hunks(events.at(change, "unified_diff"))
                        if events.at(change, "type") == "add":
                            hunks = hunks or [("", events.at(change, "content"))]
                        yield calls.edit(join(self.folder, path), hunks)

    def answered(self, call_id: str, text: str, time: str) -> Iterator[LogEvent]:
        call, (code, process, output) = self.begun.pop(call_id, Call()), _result(text)
        if call.command:
            run = call.ran(self.folder, output, code, time)
        elif call.tool == "write_stdin" and call.job in self._running:
            call_id, run = self._running.pop(call.job)
            run = calls.continued(run, output, code, time)
        else:
            if code == 0 and self._is_first_end(call_id):
                yield from call.files(self.folder)
            return
        if process:
            self._running[process] = call_id, run
        elif code not in _NO_VERDICT and self._is_first_end(call_id):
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


def _local(folder: str) -> str:
    if not folder.startswith("file://"):
        return folder
    path = unquote(urlsplit(f"file:///{folder[7:].partition('/')[2]}").path)
    return path[1:] if path[2:3] == ":" else path


FORMAT = events.LogFormat(
    "Codex",
    "CODEX_HOME",
    "~/.codex",
    ("sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*"),
    _header,
    _read,
    unused=rb'"payload": ?\{"type": ?"(?:reasoning|token_count|message)"',
    is_turn=lambda line: _TURN.search(line, 0, _OPENING),
    rewound=_rewound,
)
