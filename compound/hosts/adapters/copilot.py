"""Copilot CLI's hooks, from its own files or from Claude Code's."""

from __future__ import annotations

import re

from compound.base.light import TYPE_CHECKING
from compound.hosts.payloads import text_of
from compound.shell import exit_marks

if TYPE_CHECKING:
    from typing import Any

    from compound.hook.triggers import Answer

_SAVED = r"Output too large to read at once \(.*?\)\. Saved to: (.*copilot-tool-output-[\w-]+\.txt)"


def translated(payload: dict[str, Any]) -> dict[str, Any]:
    if "agentName" in payload and "hook_event_name" not in payload:
        # It comes unnamed and with the parent's id. The subagent's own events have this one.
        return payload | {"hook_event_name": "SubagentStart", "session_id": payload.get("agent_id")}
    result = text_of(payload.get("tool_result"), "text_result_for_llm")
    output, code = exit_marks.split_copilot(result)
    saved = re.match(_SAVED, output)
    response = {"output": output, "exit_code": code, "persistedOutputPath": saved and saved[1]}
    return payload | {"tool_response": response}


def reply(payload: dict[str, Any], answer: Answer) -> dict[str, Any]:
    text = answer.text
    if answer.pauses:
        return {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"additionalContext": text}
