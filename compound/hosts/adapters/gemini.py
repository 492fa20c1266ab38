"""Gemini CLI's hooks."""

from __future__ import annotations

from compound.base.light import TYPE_CHECKING
from compound.hosts.payloads import text_of, with_workdir
from compound.shell import exit_marks

if TYPE_CHECKING:
    from typing import Any

    from compound.hook.triggers import Answer

_NAMES = {
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}


def translated(payload: dict[str, Any]) -> dict[str, Any]:
    name = text_of(payload, "hook_event_name")
    output, code = exit_marks.split_gemini(text_of(payload.get("tool_response"), "llmContent"))
    return payload | {
        "hook_event_name": _NAMES.get(name, name),
        "tool_input": with_workdir(payload.get("tool_input"), "dir_path"),
        "tool_response": {"output": output, "exit_code": code},
    }


def reply(name: str, answer: Answer) -> dict[str, Any]:
    text = answer.text
    if answer.pauses:
        return {"decision": "deny", "reason": text}
    said: dict[str, Any] = {
        "hookSpecificOutput": {"hookEventName": name, "additionalContext": text}
    }
    return said | ({"systemMessage": answer.shown} if answer.shown else {})
