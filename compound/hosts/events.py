"""The hook events of Claude Code, Codex and DSH, read into one shape."""

import os
import re
from typing import Any

from compound.base import limits
from compound.hook.triggers import Event, clipped
from compound.hosts.table import HOSTS
from compound.shell import commands, exit_marks, outcomes

# Most hosts do not name themselves, so a tool is known by any host's name for it.
_SHELL_TOOLS = {tool.lower() for host in HOSTS.values() for tool in host.shell_tools}
_FILE_TOOLS = {tool.lower() for host in HOSTS.values() for tool in host.file_tools}
# Claude Code sends these of its own accord, as if the user had typed them.
_NOTICES = ("<task-notification>", "[SYSTEM NOTIFICATION")
_MOST_FILES, _PATH_LENGTH = 50, 4096


def read(payload: dict[str, Any], folder: str | None = None) -> Event:
    """`folder` stands in for a missing `cwd`."""
    name = _text(payload, "hook_event_name")
    # Events with no id would otherwise be one endless conversation, and soon get nothing.
    session = _text(payload, "session_id") or os.urandom(8).hex()
    # A subagent has its parent's session id, but a context of its own.
    conversation = "/".join(filter(None, (session, _text(payload, "agent_id"))))[:200]
    event = Event(name, conversation, _text(payload, "cwd") or folder or os.getcwd(), "none")
    match name:
        case "SessionStart":
            forgets = payload.get("source") in ("compact", "clear")
            return event._replace(trigger="start", forgets=forgets)
        case "PreCompact" | "PostCompact":
            return event._replace(skip="compacted", forgets=True)
        case "UserPromptSubmit":
            prompt = _text(payload, "prompt")
            skip = "host-notice" if prompt.lstrip().startswith(_NOTICES) else ""
            return event._replace(trigger="prompt", text=prompt, skip=skip)
        case "Reasoning":
            return event._replace(trigger="reasoning", text=_text(payload, "text"))
        case "PostToolUse" | "PostToolUseFailure":
            return _tool_call(event, payload)
        case "Stop":
            return event._replace(trigger="stop", transcript=_text(payload, "transcript_path"))
    return event._replace(skip="other-event")


def _text(table: Any, *keys: str) -> str:
    """The strings under `keys`. A value of any other type counts as absent."""
    values = (table.get(key) for key in keys) if isinstance(table, dict) else ()
    return "\n".join(value for value in values if value and isinstance(value, str))


def _tool_call(event: Event, payload: dict[str, Any]) -> Event:
    tool, given = _text(payload, "tool_name").lower(), payload.get("tool_input")
    if tool in _SHELL_TOOLS or not tool:
        return _command(event, payload)
    files = []
    if tool == "apply_patch":
        patch = _text(given, "command", "input")
        files = re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): ([^\r\n]+)", patch)
    elif tool in _FILE_TOOLS:
        files = _text(given, "file_path", "notebook_path").splitlines()
    files = [file for file in files if len(file) <= _PATH_LENGTH]
    if not files:
        return event._replace(skip="other-tool", text=tool)
    return event._replace(trigger="file", files=tuple(files[:_MOST_FILES]))


def _command(event: Event, payload: dict[str, Any]) -> Event:
    given = payload.get("tool_input")
    command = _text(given, "command", "cmd")[: limits.LOGGED_EDIT_BYTES]
    if payload.get("is_interrupt") is True:
        return event._replace(skip="interrupted", text=commands.outline(command))
    folder = os.path.join(event.cwd, _text(given, "workdir"))
    run = outcomes.Run(command, folder, *_output_and_exit_code(event, payload))
    steps = commands.steps(command, folder)
    if outcomes.any_failed(run, steps):
        return event._replace(trigger="failure", text=exit_marks.unframed(clipped(run.output)))
    # Codex has no tool for reading, and other agents often do without theirs.
    if files := [path for step in steps for path in step.opened if os.path.isfile(path)]:
        return event._replace(trigger="file", files=tuple(files[:_MOST_FILES]))
    return event._replace(skip="passed", text=commands.outline(command))


def _output_and_exit_code(event: Event, payload: dict[str, Any]) -> tuple[str, int | None]:
    response = payload.get("tool_response")
    if event.name == "PostToolUseFailure":
        return _text(payload, "error"), 1
    if isinstance(response, dict):
        output = _text(response, "stdout", "stderr", "output", "aggregated_output")
        status = response.get("exit_code", response.get("exitCode"))
        if isinstance(status, int):
            return output, status
        # Claude Code sends `stdout` here only after a success.
        return output, 0 if "stdout" in response else None
    if isinstance(response, list):
        response = "\n".join(_text(block, "text") for block in response)
    output = response if isinstance(response, str) else ""
    named = HOSTS.get(_text(payload, "host"))
    possible = [named] if named else HOSTS.values()
    for host in possible:
        if mark := host.exit_mark(output):
            return output, mark.exit_code
    return output, 0 if named and named.marks_every_failure else None
