"""The hook events of Claude Code, Codex and DSH, read into one shape."""

import os
import re
from typing import Any

from compound.hook.triggers import Event, clipped
from compound.shell import rough

_SHELLS = ("bash", "pwsh", "powershell", "shell", "exec_command", "")
_FILE_TOOLS = ("read", "edit", "write", "multiedit", "notebookedit")
# Claude Code sends these of its own accord, as if the user had typed them.
_NOTICES = ("<task-notification>", "[SYSTEM NOTIFICATION")
_MOST_FILES, _PATH_LENGTH = 50, 4096
_OPENING, _ENDING = 200, 20_000  # Where a host puts the exit code.

# Patterns stay strings so that most events compile none of them.
_DSH_STATUS = r"(?m)^\[(?:exit code: (-?\d{1,10})|killed by signal: \w+)\]\r?$"
_OPENING_STATUS = r"(?m)^(?:Exit code:?|Process exited with code) (-?\d{1,10})\r?$"
_FRAMING = (
    *("[stderr]", "[exit code: ", "[killed by signal: ", "(no output)"),
    *("Exit code", "Process exited with code", "Chunk ID:", "Wall time:", "Original token count:"),
)
_FRAME_LENGTH = 32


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
    if tool in _SHELLS:
        return _command(event, payload)
    if tool == "apply_patch":
        patch = _text(given, "command", "input")
        files = re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): ([^\r\n]+)", patch)
    else:
        files = _text(given, "file_path", "notebook_path").splitlines() * (tool in _FILE_TOOLS)
    files = [file for file in files if len(file) <= _PATH_LENGTH]
    if not files:
        return event._replace(skip="other-tool", text=tool)
    return event._replace(trigger="file", files=tuple(files[:_MOST_FILES]))


def _command(event: Event, payload: dict[str, Any]) -> Event:
    command = _text(payload.get("tool_input"), "command", "cmd")
    if payload.get("is_interrupt") is True:
        return event._replace(skip="interrupted", text=rough.outline(command))
    output, failed = _outcome(event, payload)
    steps = rough.steps(command)
    if failed is None or (not failed and rough.hides_status(command)):
        failed = not rough.only_quotes(steps) and rough.reads_as_failure(output)
    if failed:
        return event._replace(trigger="failure", text=_unframed(clipped(output)))
    # Codex has no tool for reading, and other agents often do without theirs.
    folder = os.path.join(event.cwd, _text(payload.get("tool_input"), "workdir"))
    if files := rough.files_read(steps, folder):
        return event._replace(trigger="file", files=tuple(files[:_MOST_FILES]))
    return event._replace(skip="passed", text=rough.outline(command))


def _outcome(event: Event, payload: dict[str, Any]) -> tuple[str, bool | None]:
    """A command's output, and whether it failed: None when the host does not say."""
    response = payload.get("tool_response")
    if event.name == "PostToolUseFailure":
        return _text(payload, "error"), True
    if isinstance(response, dict):
        output = _text(response, "stdout", "stderr", "output", "aggregated_output")
        status = response.get("exit_code", response.get("exitCode"))
        if isinstance(status, int):
            return output, status != 0
        # Claude Code sends `stdout` here only after a success.
        return output, False if "stdout" in response else None
    if isinstance(response, list):
        response = "\n".join(_text(block, "text") for block in response)
    output = response if isinstance(response, str) else ""
    ending, opening = output[-_ENDING:], output[:_OPENING]
    if "\n[" in f"\n{ending}" and (marks := re.findall(_DSH_STATUS, ending)):
        return output, marks[-1] != "0"
    if payload.get("host") == "dsh" or payload.get("tool_name") in ("bash", "pwsh"):
        return output, False  # DSH marks every failure.
    if " code" in opening and (status := re.search(_OPENING_STATUS, opening)):
        return output, status[1] != "0"
    return output, None


def _unframed(output: str) -> str:
    """Without the host's own lines, which every failure shares."""
    return "\n".join(
        line
        for line in output.splitlines()
        if len(line) > _FRAME_LENGTH or not (line.startswith(_FRAMING) or line == "Output:")
    )
