"""Cursor's hooks, from its own files or from Claude Code's, as its documentation gives them."""

from __future__ import annotations

import json

from compound.base.light import TYPE_CHECKING
from compound.hosts.payloads import text_of, with_workdir

if TYPE_CHECKING:
    from typing import Any

    from compound.hook.triggers import Answer


def translated(payload: dict[str, Any]) -> dict[str, Any]:
    name = text_of(payload, "hook_event_name")
    name = "UserPromptSubmit" if name == "beforeSubmitPrompt" else name[:1].upper() + name[1:]
    was_refused = payload.get("failure_type") == "permission_denied"
    return payload | {
        "hook_event_name": name,
        "session_id": text_of(payload, "conversation_id") or payload.get("session_id"),
        "cwd": text_of(payload, "cwd") or _first_root(payload),
        "tool_input": with_workdir(payload.get("tool_input"), "working_directory"),
        "tool_response": _result(text_of(payload, "tool_output")),
        "error": payload.get("error_message"),
        "is_interrupt": was_refused or payload.get("is_interrupt"),
    }


def reply(payload: dict[str, Any], answer: Answer) -> dict[str, Any]:
    text = answer.text
    if answer.pauses:
        return {"permission": "deny", "agent_message": text, "user_message": text}
    return {"additional_context": text}


def _first_root(payload: dict[str, Any]) -> str:
    match payload.get("workspace_roots"):
        case [str(root), *_]:
            return root.removeprefix("/") if root[2:3] == ":" else root  # As `/c:/work`.
    return ""


def _result(output: str) -> object:
    """JSON text, though older versions send the output bare."""
    try:
        fields = json.loads(output)
    except (ValueError, RecursionError):
        return output
    return fields if isinstance(fields, dict) else output
