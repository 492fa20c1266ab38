"""The hook events of Claude Code, Codex and DSH, read into one shape."""

import os
import re
from typing import Any

from compound.coach.triggers import Event

_SHELLS = ("bash", "pwsh", "powershell", "shell", "exec_command", "")
_FILE_TOOLS = ("read", "edit", "write", "multiedit", "notebookedit")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "type", "get-content", "gc")
# What these print is quoted from somewhere, so an error in it is not theirs.
_QUOTERS = (*_READERS, "grep", "rg", "select-string", "ls", "find", "wc", "cd", "compound")
_GIT_QUOTERS = ("diff", "log", "show", "grep", "blame", "status")
_MOST_FILES = 50
_COMMAND_LENGTH, _ENDS = 4000, 20_000

# Patterns stay strings so that most events compile none of them.
_DSH_STATUS = r"(?m)^\[(?:exit code: (-?\d{1,10})|killed by signal: \w+)\]\r?$"
_OPENING_STATUS = r"(?m)^(?:Exit code:?|Process exited with code) (-?\d{1,10})\r?$"
_FRAMING = (
    r"(?m)^(?:\[(?:stderr|exit code: .*|killed by signal: .*)\]|\(no output\)|(?:Final o|O)utput:"
    r"|(?:Exit code|Process exited with code|Chunk ID:|Wall time:|Original token count:).{0,40})$"
)
_FAILURE = (
    r"(?:Error|Exception|ERROR|FATAL|\berror|\bfatal|\bpanic)(?:[:=\[]| [A-Z\[]| in thread)"
    r"|\bFAIL|\b[1-9]\d{0,5} (?:fail|error)|Traceback \(most|panicked at|ERR!|: not found"
    r"|command not found|No such file|[Pp]ermission denied|onnection refused|Segmentation fault"
    r"|is not recognized as|[Ff]ailed (?:to|with)|xit (?:code|status) [1-9]|[✗✘✕]|错误[:：]|失败"
)
_FAILURE_HINTS = "rror xception fail fatal panic trace err! not no denied refused fault exit"
_PASSED = r"(?m)^\W{0,80}(?:Tests:? +)?\d+ pass(?:ed|ing)\b|^OK\b|^test result: ok"


def read(payload: dict[str, Any]) -> Event:
    name = _text(payload, "hook_event_name")
    # A subagent has its parent's session id, but a context of its own.
    ids = filter(None, (_text(payload, "session_id"), _text(payload, "agent_id")))
    event = Event(name, "/".join(ids)[:200], _text(payload, "cwd") or os.getcwd(), "none")
    match name:
        case "SessionStart":
            forgets = payload.get("source") in ("compact", "clear")
            return event._replace(trigger="start", forgets=forgets)
        case "PreCompact" | "PostCompact":
            return event._replace(skip="compacted", forgets=True)
        case "UserPromptSubmit":
            return event._replace(trigger="prompt", text=_text(payload, "prompt"))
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
    if not files:
        return event._replace(skip="other-tool", text=tool)
    return event._replace(trigger="file", files=tuple(files[:_MOST_FILES]))


def _command(event: Event, payload: dict[str, Any]) -> Event:
    command = _text(payload.get("tool_input"), "command", "cmd")
    if payload.get("is_interrupt") is True:
        return event._replace(skip="interrupted", text=command)
    output, failed = _outcome(event, payload)
    steps = _steps(command)
    if failed is None:
        failed = not (steps and all(map(_quotes, steps))) and _reads_as_failure(output)
    if failed:
        return event._replace(trigger="failure", text=_unframed(output))
    # Codex has no tool for reading, and other agents often do without theirs.
    folder = os.path.join(event.cwd, _text(payload.get("tool_input"), "workdir"))
    if files := _files_read(steps, folder):
        return event._replace(trigger="file", files=files)
    return event._replace(skip="passed", text=command)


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
    if "\n[" in f"\n{output}" and (marks := re.findall(_DSH_STATUS, output[-_ENDS:])):
        return output, marks[-1] != "0"
    if payload.get("host") == "dsh" or payload.get("tool_name") in ("bash", "pwsh"):
        return output, False  # DSH marks every failure.
    if " code" in output[:200] and (opening := re.search(_OPENING_STATUS, output[:200])):
        return output, opening[1] != "0"
    return output, None


def _unframed(output: str) -> str:
    return re.sub(_FRAMING, "", output.replace("\r\n", "\n"))


def _reads_as_failure(output: str) -> bool:
    ends = output if len(output) < 2 * _ENDS else f"{output[:_ENDS]}\n{output[-_ENDS:]}"
    lowered = ends.lower()
    if ends.isascii() and not any(hint in lowered for hint in _FAILURE_HINTS.split()):
        return False
    # Passing tests log errors on purpose, so a runner's closing summary has the last word.
    summary = "\n".join(ends.rstrip().splitlines()[-6:])
    if re.search(_PASSED, summary) and not re.search(r"FAIL|\b[1-9]\d* (?:fail|error)", summary):
        return False
    return re.search(_FAILURE, ends) is not None


def _steps(command: str) -> list[list[str]]:
    """The words of each simple command. A rough reading will do, since nothing is run."""
    steps: list[list[str]] = [[]]
    for word in re.findall(r""""[^"]*"|'[^']*'|[;|&\n]|[^\s;|&]+""", command[:_COMMAND_LENGTH]):
        if word in ";|&\n":
            steps.append([])
        else:
            steps[-1].append(word.strip("\"'"))
    return [[words[0].lower(), *words[1:]] for words in steps if words]


def _quotes(words: list[str]) -> bool:
    program, action = [*words, ""][:2]
    if program == "git":
        return action in _GIT_QUOTERS
    return program in _QUOTERS and (program, action) != ("compound", "verify")


def _files_read(steps: list[list[str]], folder: str) -> tuple[str, ...]:
    files: list[str] = []
    for program, *arguments in steps:
        if program == "cd" and arguments:
            folder = os.path.join(folder, arguments[-1])
        elif program in _READERS:
            files += filter(os.path.isfile, (os.path.join(folder, word) for word in arguments))
    return tuple(files[:_MOST_FILES])
