"""Gemini CLI's hooks."""

from __future__ import annotations

from compound.base.light import TYPE_CHECKING
from compound.base.text import checksum, without_cards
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
# A subagent has no events of its own, but it runs within this tool's.
_DELEGATION = "invoke_agent"
_SUBAGENT_NAMES = {"BeforeTool": "SubagentStart", "AfterTool": "SubagentStop"}


def translated(payload: dict[str, Any]) -> dict[str, Any]:
    name = text_of(payload, "hook_event_name")
    if payload.get("tool_name") == _DELEGATION:
        task = without_cards(text_of(payload.get("tool_input"), "prompt")).strip()
        mark = f"{checksum(task.encode(errors='replace')):x}"
        return payload | {"hook_event_name": _SUBAGENT_NAMES.get(name, name), "task": mark}
    output, code = exit_marks.split_gemini(text_of(payload.get("tool_response"), "llmContent"))
    if payload.get("tool_name") == "read_background_output":
        return payload | {"hook_event_name": _NAMES.get(name, name), "tool_response": output}
    match payload.get("tool_input"):
        case {"is_background": True} if not code:
            code = None
    return payload | {
        "hook_event_name": _NAMES.get(name, name),
        "tool_input": with_workdir(payload.get("tool_input"), "dir_path"),
        "tool_response": {"output": output, "exit_code": code},
    }


def reply(payload: dict[str, Any], answer: Answer) -> dict[str, Any]:
    text = answer.text
    if answer.pauses:
        return {"decision": "deny", "reason": text}
    name = text_of(payload, "hook_event_name")
    output: dict[str, Any] = {"hookEventName": name, "additionalContext": text}
    given = payload.get("tool_input")
    if (name, payload.get("tool_name")) == ("BeforeTool", _DELEGATION) and isinstance(given, dict):
        # It takes these in place of all the arguments.
        output["tool_input"] = given | {"prompt": f"{text_of(given, 'prompt')}\n\n{text}"}
    return {"hookSpecificOutput": output} | (
        {"systemMessage": answer.shown} if answer.shown else {}
    )
