"""Every host's hook events, read into one shape, and the answers to them."""

from __future__ import annotations

import os
import re

from compound.base import limits
from compound.base.light import TYPE_CHECKING
from compound.base.text import without_cards
from compound.hook.triggers import Answer, Event
from compound.hosts.table import FILE_TOOLS, HOSTS, SHELL_TOOLS, Host

if TYPE_CHECKING:
    from collections.abc import Iterable

    from compound.hosts.table import Payload

WINDOWS = os.name == "nt"
_MOST_FILES, _PATH_LENGTH = 50, 4096
# In quotes, up to a space, or up to Chinese text, which needs no space before it.
_MENTIONS = (r'@"([^"\n]+)"', r"(?<![A-Za-z0-9])@([^\s@#，。]+)", r"(?a)(?<!\w)@([\w./\\-]+)")


def read(payload: Payload, folder: str | None = None) -> Event:
    """`folder` stands in for a missing `cwd`."""
    host = _sender(payload)
    if host.adapter:
        from compound.hosts import adapters

        payload = payload | adapters.READERS[host.adapter](payload)
    # VS Code has spelled them both ways.
    name = text_of(payload, "hook_event_name") or text_of(payload, "hookEventName")
    session = text_of(payload, "session_id") or text_of(payload, "sessionId")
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
        host=host.manner,
        sender=host.title,
    )
    if stamp := text_of(payload, "timestamp", "generation_id"):
        event = event._replace(stamp=stamp + text_of(payload, "tool_use_id"))
    match name:
        case "SubagentStart":
            return event._replace(trigger="start", text=text_of(payload, "task"))
        case "SubagentStop":
            return event._replace(skip="other-event", text=text_of(payload, "task"))
        case "SessionStart":
            forgets = payload.get("source") in ("compact", "clear")
            # A host that cannot hear a start drops what was said from a resumed conversation too.
            forgets = forgets or (payload.get("source") == "resume" and not event.host.hears_start)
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


def reply(payload: Payload, answer: Answer) -> Payload:
    """Never `allow`, which would grant the command a permission."""
    if adapter := _sender(payload).adapter:
        from compound.hosts import adapters

        return adapters.REPLIES[adapter](payload, answer)
    return claude_reply(payload, answer)


def claude_reply(payload: Payload, answer: Answer) -> Payload:
    name = text_of(payload, "hook_event_name") or text_of(payload, "hookEventName")
    text, pauses, shown = answer
    denial = {"permissionDecision": "deny", "permissionDecisionReason": text}
    output = {"hookEventName": name, **(denial if pauses else {"additionalContext": text})}
    return {"hookSpecificOutput": output} | ({"systemMessage": shown} if shown else {})


def text_of(table: object, *keys: str) -> str:
    """The strings under `keys`. A value of any other type counts as absent."""
    values = (table.get(key) for key in keys) if isinstance(table, dict) else ()
    return "\n".join(value for value in values if value and isinstance(value, str))


def native(path: str) -> str:
    """On Windows, Git Bash writes `C:/a` as `/c/a`, and Cygwin as `/cygdrive/c/a`."""
    if WINDOWS and (found := re.fullmatch(r"(?s)(?:/cygdrive)?/([A-Za-z])(?:/(.*))?", path)):
        return f"{found[1].upper()}:/{found[2] or ''}"
    return path


def existing(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(os.path.isfile, dict.fromkeys(map(native, paths))))[:_MOST_FILES]


def _sender(payload: Payload) -> Host:
    known = (host for host in HOSTS.values() if host.sent and host.sent(payload))
    return HOSTS.get(text_of(payload, "host")) or next(known, HOSTS["claude"])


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


def _tool_call(event: Event, payload: Payload) -> Event:
    tool, given = text_of(payload, "tool_name").lower(), payload.get("tool_input")
    if tool in SHELL_TOOLS or not tool:
        event = event._replace(command=text_of(given, "command", "cmd")[: limits.LOGGED_EDIT_BYTES])
        if event.name == "PreToolUse":
            return event._replace(trigger="command")
        from compound.hosts import command_events

        return command_events.finished(event, payload)
    files = []
    # Copilot calls its `apply_patch` an edit, and gives the patch bare.
    patch = given if isinstance(given, str) else text_of(given, "command", "input", "patchText")
    if tool in ("apply_patch", "patch") or (tool == "edit" and patch.startswith("*** Begin Patch")):
        files = re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): ([^\r\n]+)", patch)
    elif tool in FILE_TOOLS:
        files = text_of(given, "file_path", "notebook_path", "filePath", "path").splitlines()
        match given:
            case {"files": list(listed)}:
                files += [file for file in listed if isinstance(file, str)]
    paths = tuple(native(file) for file in files if len(file) <= _PATH_LENGTH)
    if not paths or event.name == "PreToolUse":
        return event._replace(skip="other-tool", text=tool)
    return event._replace(trigger="file", files=paths[:_MOST_FILES], edits="read" not in tool)
