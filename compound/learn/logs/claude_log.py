"""Claude Code transcripts. Their format has no version, so what is not recognised is skipped."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from compound.base import prompts
from compound.freshness.patches import Hunk
from compound.learn.logs import events
from compound.learn.logs.events import Entry, Header, LogEvent, Origin, Prompt, Read, Reply
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST, _VARIABLE = "claude-code", "CLAUDE_CONFIG_DIR"
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")
_CONTEXT = re.compile(r"<(system-reminder|ide_\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_REFUSAL = re.compile(r"The user doesn't want to proceed.{0,300}?the user said:\n(.*)", re.DOTALL)
# The first line of an error that is the host's own: the command did not run to its end.
_NOT_RUN = re.compile(
    r"<tool_use_error>|contains |.{0,300}(?:\bthe user\b|permissions? (?:to|for) |\bapproval\b"
    r"|\bhook\b|\bblocked\b|interrupted|command timed out)",
    re.IGNORECASE,
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BEFORE_EXIT_CODES = ("0.", "1.", "2.0.")  # Later versions state the code of each failure.
_NO_OUTPUT = re.compile(r"\(\w+ completed with no output\)")


def stored() -> Iterator[Path]:
    home = Path(os.environ.get(_VARIABLE) or Path.home() / ".claude").expanduser()
    yield from home.glob("projects/*/*.jsonl")
    yield from home.glob("projects/*/*/subagents/**/*.jsonl")


def header(entry: dict[str, Any]) -> Header | None:
    """There is no header line, but every message names its conversation and folder."""
    match entry:
        case {"type": "user" | "assistant", "message": {"content": _}}:
            session = str(entry.get("sessionId") or "")
            subagent = str(entry.get("agentId") or "subagent") if entry.get("isSidechain") else ""
            return Header(HOST, session, subagent, str(entry.get("cwd") or ""))
    return None


def read(entries: Iterable[dict[str, Any]], about: Header) -> Iterator[LogEvent]:
    calls = events.Calls()
    for entry in entries:
        match entry:
            case {"forkedFrom": dict()}:
                pass  # Inherited from another conversation, which has its own transcript.
            case {"type": "assistant", "message": {"content": content}}:
                yield Reply(events.text_of(content))
                for call in _blocks(content, "tool_use"):
                    if isinstance(arguments := call.get("input"), dict):
                        # The shell's folder persists, and the result names the one it ended in.
                        started = {"workdir": entry.get("cwd")}
                        calls.begin(str(call.get("id")), str(call.get("name")), arguments | started)
            case {"type": "user", "message": {"content": content}}:
                if _UUID.fullmatch(own := str(entry.get("uuid"))):
                    yield Origin(own)
                results = _blocks(content, "tool_result")
                for result in results:
                    yield from _result(result, entry, calls, about)
                if not results:
                    yield from _prompt(content, entry)
            case {"type": "attachment", "attachment": {"type": "queued_command"} as queued}:
                yield from _prompt(queued.get("prompt"), entry | queued)  # Typed in mid-turn.


def _prompt(content: object, entry: dict[str, Any]) -> Iterator[Prompt]:
    match entry:
        case {"origin": {"kind": kind}} if kind != "human":
            return  # From another agent, or a task.
    text = prompts.typed(events.text_of(content))
    if text and not any(map(entry.get, _NOT_TYPED)):
        yield Prompt(text, events.time_of(entry))


def _blocks(content: object, kind: str) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _result(
    result: dict[str, Any], entry: dict[str, Any], calls: events.Calls, about: Header
) -> Iterator[LogEvent]:
    tool, arguments = calls.end(result.get("tool_use_id"))
    text, time = events.text_of(result.get("content")), events.time_of(entry)
    if tool in ("bash", "powershell") or result.get("is_error"):
        text = _CONTEXT.sub("", text)
    details = entry["toolUseResult"] if isinstance(entry.get("toolUseResult"), dict) else {}
    folder, failed = arguments.get("workdir", about.folder), result.get("is_error")
    if failed and (refusal := _REFUSAL.match(text)):
        yield Prompt(refusal[1], time)
    elif tool in ("bash", "powershell") and "command" in arguments:
        unfinished = text.startswith("Command running in background") or any(
            map(details.get, ("interrupted", "backgroundTaskId"))
        )
        if failed and (code := _EXIT_CODE.match(text)):
            yield Run(arguments["command"], folder, text[code.end() :], int(code[1]), time)
        elif not unfinished and not (failed and _was_stopped(text, entry)):
            output = _NO_OUTPUT.sub("", text)
            yield Run(arguments["command"], folder, output, 1 if failed else 0, time)
    elif tool in ("edit", "multiedit", "write") and "file_path" in arguments and not failed:
        yield events.edit(arguments, folder, _hunks(details.get("structuredPatch")))
    elif tool == "read" and "file_path" in arguments:
        yield Read(join(folder, arguments["file_path"]))


def _was_stopped(error: str, entry: Entry) -> bool:
    """Of an error with no exit code. A hook that stops a command may give any reason."""
    version = str(entry.get("version") or "")
    if version and not version.startswith(_BEFORE_EXIT_CODES):
        return True
    return bool(_NOT_RUN.match(error))


def _hunks(patch: object) -> Iterator[Hunk]:
    for hunk in patch if isinstance(patch, list) else ():
        match hunk:
            case {"lines": list(lines)}:
                yield events.hunk(map(str, lines))


def _is_prompt(line: bytes) -> bool:
    return b'"user"' in line and b'"tool_use_id"' not in line and not _is_progress(line)


def _is_progress(line: bytes) -> bool:
    # In a text, the quotes would be escaped.
    return b'"type":"progress","data"' in line[:1000]


def _rewound(turns: Iterable[tuple[int, Entry]]) -> Iterator[range]:
    """After /rewind, a new prompt has the same parent as the one that it takes the place of."""
    children: dict[str, tuple[int, str]] = {}
    for number, entry in turns:
        match entry:
            case {"type": "user", "parentUuid": str(parent), "uuid": str(own)}:
                if any(map(entry.get, _NOT_TYPED)):
                    continue
                start, first = children.setdefault(parent, (number, own))
                if first != own:
                    yield range(start, number)


FORMAT = events.LogFormat(
    "Claude Code",
    _VARIABLE,
    stored,
    header,
    read,
    is_unused=_is_progress,
    rewinds=events.Rewinds(_is_prompt, _rewound),
)
