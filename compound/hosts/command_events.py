"""A command that has run, as an event: what it printed, whether it failed, and what it opened."""

from __future__ import annotations

import os
import posixpath
import re

from compound.base import limits, quick_json
from compound.base.light import TYPE_CHECKING, suppress
from compound.hook.triggers import Event, clipped
from compound.hosts.events import existing, native, text_of
from compound.shell import commands, exit_marks, outcomes

if TYPE_CHECKING:
    from compound.hosts.table import Payload

_TIMED_OUT = 124
_EDITORS = ("apply_patch", "patch", "tee", "cp", "mv", "set-content", "add-content", "out-file")
_GIT_EDITS = {"apply", "checkout", "merge", "pull", "rebase", "reset", "restore", "stash", "switch"}
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory")  # Each host has its own.
# A command's entry in Codex's log is among the last, but holds its output several times over.
_LOG_ENDINGS = (256 * limits.KIB, limits.LOG_LINE_BYTES)
_NOWHERE = "/?" * 20  # Stands for a folder that is not known, deep enough for any `cd ..`.
_TASK = r"(?s)<output-file>([^<>\n]+[/\\]tasks[/\\][\w-]+\.output)</output-file>"


def finished(event: Event, payload: Payload) -> Event:
    command = event.command
    if payload.get("is_interrupt") is True:
        return event._replace(skip="interrupted", text=commands.outline(command))
    folder = os.path.join(event.cwd, text_of(payload.get("tool_input"), *_FOLDER_KEYS))
    output, exit_code = _output_and_exit_code(event, payload)
    run = outcomes.Run(command, folder, output, exit_code)
    steps = commands.steps(command, folder)
    event = event._replace(edits=any(map(_edits, steps)))
    output = exit_marks.unframed(clipped(output))
    only_quotes = bool(steps) and all(step.only_quotes for step in steps)
    if only_quotes:
        output = outcomes.complaints(output, steps) if exit_code else outcomes.shells_own(output)
    if outcomes.any_failed(run, steps) and (output or not only_quotes):
        return event._replace(trigger="failure", text=output, run=run)
    # Codex has no tool for reading, and other agents often do without theirs.
    opened = [path for step in steps for path in step.opened]
    files = existing([*opened, *_opened_if_it_ended_in(folder, command)] if opened else [])
    ended = None if _goes_on(payload) else run
    return event._replace(trigger="output", text=output, files=files, run=ended)


def _edits(step: commands.Step) -> bool:
    """As far as its words show. A check's own output, sent to a file, is no edit."""
    program, *arguments = step.words
    if program in ("sed", "perl"):
        return any(word.startswith(("-i", "-pi", "--in-place")) for word in arguments)
    if program == "git":
        return not _GIT_EDITS.isdisjoint(arguments[:3])
    is_typed_out = program in ("cat", "echo", "printf") and bool(step.written)
    return is_typed_out or step.writes_by_script or program.lower() in _EDITORS


def _goes_on(payload: Payload) -> bool:
    """The start of a background command looks like a pass."""
    match payload.get("tool_response"):
        case {"exit_code": None}:
            return True  # The host states the code of every command that has ended.
    given = payload.get("tool_input")
    is_asked = isinstance(given, dict) and given.get("run_in_background") is True
    return is_asked or bool(text_of(payload.get("tool_response"), "backgroundTaskId"))


def in_background(event: Event, notice: str) -> Event | None:
    """Claude Code tells of a background command's end in a prompt, which names its output."""
    named = re.search(_TASK, notice)
    if not named or "Background command" not in notice:
        return None
    trigger = "failure" if "<status>failed</status>" in notice else "output"
    return event._replace(trigger=trigger, text=clipped(_saved_output(named[1])))


def _opened_if_it_ended_in(folder: str, command: str) -> list[str]:
    """Claude Code's `cwd` is where the command ended."""
    steps = commands.steps(f"{command}\n:", _NOWHERE)
    opened = [path for step in steps for path in step.opened if path.startswith("/?")]
    end = steps[-1].folder if opened else ""
    if not end.startswith("/?"):
        return []
    return [commands.join(folder, posixpath.relpath(path, end)) for path in opened]


def _output_and_exit_code(event: Event, payload: Payload) -> tuple[str, int | None]:
    response = payload.get("tool_response")
    if event.name == "PostToolUseFailure":
        return text_of(payload, "error"), 1
    if isinstance(response, dict):
        return _of_fields(response)
    if isinstance(response, list):
        response = "\n".join(text_of(block, "text") for block in response)
    output = response if isinstance(response, str) else ""
    named = text_of(payload, "host")
    if not named and (logged := _codex_ending(event.transcript, text_of(payload, "tool_use_id"))):
        return logged[0] or output, logged[1]
    _, code = exit_marks.split_dsh(output)
    if named == "dsh":  # It marks every failure, and no other line is its mark.
        return output, code or 0
    return output, exit_marks.opening(output) if code is None else code


def _of_fields(response: Payload) -> tuple[str, int | None]:
    output = text_of(response, "stdout", "stderr", "output", "aggregated_output")
    # Of a long output, a host sends only one end.
    if whole := _saved_output(text_of(response, "persistedOutputPath")):
        output = f"{whole}\n{text_of(response, 'stderr')}"
    if response.get("timedOutAfterMs"):
        return output or _saved_output(text_of(response, "backgroundOutputPath")), _TIMED_OUT
    status = response.get("exit_code", response.get("exitCode"))
    if isinstance(status, int):
        return output, status
    # Otherwise it sends `stdout` here only after a success.
    return output, 0 if "stdout" in response else None


def _saved_output(path: str) -> str:
    """A command's whole output, or both ends of a huge one."""
    half = limits.HOOK_EVENT_BYTES // 2
    head = _part(path, 0, half)
    tail = _part(path, -half, half, skipping=half) if len(head) == half else b""
    return (head + tail).decode(errors="replace")


def _codex_ending(log: str, call_id: str) -> tuple[str, int] | None:
    """Codex logs a command's whole output and its code before the hook gets the last piece."""
    if not call_id:
        return None
    for size in _LOG_ENDINGS:
        ending = _part(log, -size, size)
        for line in reversed(ending.split(b"\n")):
            if b'"CommandExecution"' in line and call_id.encode(errors="replace") in line:
                with suppress(ValueError, RecursionError):
                    match quick_json.loads(line):
                        case {"payload": {"item": {"exit_code": int(code)} as item}}:
                            if item.get("id") == call_id:
                                return text_of(item, "aggregated_output"), code
        if b"\n" in ending[: size // 2] or len(ending) < size:
            break  # No line was too long to be read whole.
    return None


def _part(path: str, start: int, size: int, skipping: int = 0) -> bytes:
    """A negative `start` counts from the end. Opening anything but a file could block."""
    path = native(path)
    if not os.path.isfile(path):
        return b""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) + start, skipping) if start < 0 else start)
        return file.read(size)
    return b""
