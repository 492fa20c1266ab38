"""The hook events of Claude Code, Codex and DSH, read into one shape."""

import os
import re
from typing import Any

from compound.base import limits
from compound.base.text import without_cards
from compound.hook.triggers import Event
from compound.hosts.payloads import MOST_FILES, PATH_LENGTH, existing, native, text_of
from compound.hosts.table import HOSTS

# Most hosts do not name themselves, so a tool is known by any host's name for it.
_SHELL_TOOLS = {tool.lower() for host in HOSTS.values() for tool in host.shell_tools}
_FILE_TOOLS = {tool.lower() for host in HOSTS.values() for tool in host.file_tools}
# In quotes, up to a space, or up to Chinese text, which needs no space before it.
_MENTIONS = (r'@"([^"\n]+)"', r"(?<![A-Za-z0-9])@([^\s@#，。]+)", r"(?a)(?<!\w)@([\w./\\-]+)")


def read(payload: dict[str, Any], folder: str | None = None) -> Event:
    """`folder` stands in for a missing `cwd`."""
    name, session = text_of(payload, "hook_event_name"), text_of(payload, "session_id")
    # Events with no id would otherwise be one endless conversation, and soon get nothing.
    # A subagent has its parent's session id, but a context of its own.
    ids = (session or os.urandom(8).hex(), text_of(payload, "agent_id"))
    event = Event(
        name,
        "/".join(filter(None, ids))[:200],
        native(text_of(payload, "cwd")) or folder or os.getcwd(),
        "none",
        transcript=text_of(payload, "transcript_path"),
        is_identified=bool(session),
    )
    match name:
        case "SessionStart":
            forgets = payload.get("source") in ("compact", "clear")
            return event._replace(trigger="start", forgets=forgets)
        case "PreCompact" | "PostCompact":
            return event._replace(skip="compacted", forgets=True)
        case "UserPromptSubmit":
            return _prompt(event, text_of(payload, "prompt"))
        case "Reasoning":
            return event._replace(trigger="reasoning", text=text_of(payload, "text"))
        case "PreToolUse" | "PostToolUse" | "PostToolUseFailure":
            return _tool_call(event, payload)
        case "Stop":
            return event._replace(trigger="stop")
    return event._replace(skip="other-event")


def _prompt(event: Event, prompt: str) -> Event:
    from compound.base import prompts

    if typed := prompts.typed(prompt):
        return event._replace(trigger="prompt", text=typed, files=_mentioned(typed, event.cwd))
    if prompt.lstrip().startswith(("<task-notification>", "[SYSTEM NOTIFICATION")):
        from compound.hosts import command_events

        if ended := command_events.in_background(event, prompt):
            return ended
    skip = "host-notice" if without_cards(prompt).strip() else ""
    return event._replace(trigger="prompt", text=prompt, skip=skip)


def _mentioned(typed: str, folder: str) -> tuple[str, ...]:
    """`@path` attaches a file with no tool call."""
    if "@" not in typed:
        return ()
    typed = typed[: limits.HOOK_TEXT_LENGTH]
    names = (name for pattern in _MENTIONS for name in re.findall(pattern, typed))
    return existing(os.path.join(folder, name.rstrip(".,;:!?)")) for name in names)


def _tool_call(event: Event, payload: dict[str, Any]) -> Event:
    tool, given = text_of(payload, "tool_name").lower(), payload.get("tool_input")
    if tool in _SHELL_TOOLS or not tool:
        event = event._replace(command=text_of(given, "command", "cmd")[: limits.LOGGED_EDIT_BYTES])
        if event.name == "PreToolUse":
            return event._replace(trigger="command")
        from compound.hosts import command_events

        return command_events.finished(event, payload)
    files = []
    if tool == "apply_patch":
        patch = text_of(given, "command", "input")
        files = re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): ([^\r\n]+)", patch)
    elif tool in _FILE_TOOLS:
        files = text_of(given, "file_path", "notebook_path").splitlines()
    files = [native(file) for file in files if len(file) <= PATH_LENGTH]
    if not files or event.name == "PreToolUse":
        return event._replace(skip="other-tool", text=tool)
    return event._replace(trigger="file", files=tuple(files[:MOST_FILES]))
