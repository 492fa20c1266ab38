"""The hosts whose hooks differ from Claude Code's: their payloads in its terms, and their replies.

Copilot CLI and Cursor also run Claude Code's hooks files, with their own payloads.
"""

from __future__ import annotations

import re

from compound.base import quick_json
from compound.base.light import TYPE_CHECKING, suppress
from compound.base.text import checksum, without_cards
from compound.hosts.events import claude_reply, text_of
from compound.shell import exit_marks

if TYPE_CHECKING:
    from compound.hook.triggers import Answer
    from compound.hosts.table import Payload

_SAVED = r"Output too large to read at once \(.*?\)\. Saved to: (.*copilot-tool-output-[\w-]+\.txt)"
_GEMINI_NAMES = {
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}
# Gemini CLI's subagent has no events of its own, but it runs within this tool's.
_DELEGATION = "invoke_agent"
_SUBAGENT_NAMES = {"BeforeTool": "SubagentStart", "AfterTool": "SubagentStop"}


def _from_copilot(payload: Payload) -> Payload:
    if "agentName" in payload and "hook_event_name" not in payload:
        # It comes unnamed and with the parent's id. The subagent's own events have this one.
        return {"hook_event_name": "SubagentStart", "session_id": payload.get("agent_id")}
    result = text_of(payload.get("tool_result"), "text_result_for_llm")
    output, code = exit_marks.split_copilot(result)
    saved = re.match(_SAVED, output) if "Saved to: " in output else None
    response = {"output": output, "exit_code": code, "persistedOutputPath": saved and saved[1]}
    return {"tool_response": response}


def _to_copilot(payload: Payload, answer: Answer) -> Payload:
    if answer.pauses:
        return {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
    return {"additionalContext": answer.text}


def _from_cursor(payload: Payload) -> Payload:
    name, folder = text_of(payload, "hook_event_name"), text_of(payload, "cwd")
    name = "UserPromptSubmit" if name == "beforeSubmitPrompt" else name[:1].upper() + name[1:]
    match payload.get("workspace_roots"):
        case [str(root), *_] if not folder:
            folder = root.removeprefix("/") if root[2:3] == ":" else root  # As `/c:/work`.
    response = text_of(payload, "tool_output")
    with suppress(ValueError, RecursionError):  # Older versions send the output bare.
        if isinstance(fields := quick_json.loads(response), dict):
            response = fields  # type: ignore[assignment]
    was_refused = payload.get("failure_type") == "permission_denied"
    return {
        "hook_event_name": name,
        "session_id": text_of(payload, "conversation_id") or payload.get("session_id"),
        "cwd": folder,
        "tool_response": response,
        "error": payload.get("error_message"),
        "is_interrupt": was_refused or payload.get("is_interrupt"),
    }


def _to_cursor(payload: Payload, answer: Answer) -> Payload:
    """Cursor may block a prompt or a command for an answer that lacks its verdict."""
    if answer.pauses:
        return {"permission": "deny", "agent_message": answer.text, "user_message": answer.text}
    if payload.get("hook_event_name") == "beforeSubmitPrompt":
        return {"continue": True, "additional_context": answer.text}
    return {"additional_context": answer.text}


def _from_gemini(payload: Payload) -> Payload:
    name, given = text_of(payload, "hook_event_name"), payload.get("tool_input")
    if payload.get("tool_name") == _DELEGATION:
        task = without_cards(text_of(given, "prompt")).strip()
        mark = f"{checksum(task.encode(errors='replace')):x}"
        return {"hook_event_name": _SUBAGENT_NAMES.get(name, name), "task": mark}
    name = _GEMINI_NAMES.get(name, name)
    output, code = exit_marks.split_gemini(text_of(payload.get("tool_response"), "llmContent"))
    if payload.get("tool_name") == "read_background_output":
        return {"hook_event_name": name, "tool_response": output}
    match given:
        case {"is_background": True} if not code:
            code = None
    return {"hook_event_name": name, "tool_response": {"output": output, "exit_code": code}}


def _to_gemini(payload: Payload, answer: Answer) -> Payload:
    if answer.pauses:
        return {"decision": "deny", "reason": answer.text}
    reply = claude_reply(payload, answer)
    match payload:
        case {"hook_event_name": "BeforeTool", "tool_input": dict(given), "tool_name": tool}:
            if tool == _DELEGATION:  # It takes these in place of all the arguments.
                prompt = f"{text_of(given, 'prompt')}\n\n{answer.text}"
                reply["hookSpecificOutput"]["tool_input"] = given | {"prompt": prompt}
    return reply


# Each gives the fields that Claude Code would have sent otherwise.
READERS = {"copilot": _from_copilot, "cursor": _from_cursor, "gemini": _from_gemini}
REPLIES = {"copilot": _to_copilot, "cursor": _to_cursor, "gemini": _to_gemini}
