"""Copilot CLI's hooks, from its own files or from Claude Code's."""

from __future__ import annotations

from compound.base.light import TYPE_CHECKING
from compound.hosts.payloads import text_of
from compound.shell import exit_marks

if TYPE_CHECKING:
    from typing import Any

    from compound.hook.triggers import Answer


def translated(payload: dict[str, Any]) -> dict[str, Any]:
    result = text_of(payload.get("tool_result"), "text_result_for_llm")
    output, code = exit_marks.split_copilot(result)
    return payload | {"tool_response": {"output": output, "exit_code": code}}


def reply(name: str, answer: Answer) -> dict[str, Any]:
    text = answer.text
    if answer.pauses:
        return {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"additionalContext": text}
