"""Claude Code transcripts. Their format has no version, so what is not recognised is skipped."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from compound.evidence.patches import Hunk
from compound.extract.logs import events
from compound.extract.logs.events import Header, LogEvent, Prompt, Read, Reply
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST = "claude-code"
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
_NO_OUTPUT = re.compile(r"\(\w+ completed with no output\)")


def stored() -> Iterator[Path]:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser()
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
    text = _CONTEXT.sub("", events.text_of(content)).strip()
    # Slash commands, shell escapes and notifications are wrapped in tags.
    if not any(map(entry.get, _NOT_TYPED)) and not text.startswith(("<", "[Request interrupted")):
        yield Prompt(text, _time(entry))


def _blocks(content: object, kind: str) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _result(
    result: dict[str, Any], entry: dict[str, Any], calls: events.Calls, about: Header
) -> Iterator[LogEvent]:
    tool, arguments = calls.end(result.get("tool_use_id"))
    text = _CONTEXT.sub("", events.text_of(result.get("content")))
    details = entry["toolUseResult"] if isinstance(entry.get("toolUseResult"), dict) else {}
    folder, failed = arguments.get("workdir", about.folder), result.get("is_error")
    if failed and (refusal := _REFUSAL.match(text)):
        yield Prompt(refusal[1], _time(entry))
    elif tool in ("bash", "powershell") and "command" in arguments:
        unfinished = text.startswith("Command running in background") or any(
            map(details.get, ("interrupted", "backgroundTaskId"))
        )
        if failed and (code := _EXIT_CODE.match(text)):
            yield Run(arguments["command"], folder, text[code.end() :], int(code[1]), _time(entry))
        elif not unfinished and not (failed and _NOT_RUN.match(text)):
            output = _NO_OUTPUT.sub("", text)
            yield Run(arguments["command"], folder, output, 1 if failed else 0, _time(entry))
    elif tool in ("edit", "multiedit", "write") and "file_path" in arguments and not failed:
        yield events.edit(arguments, folder, _hunks(details.get("structuredPatch")))
    elif tool == "read" and "file_path" in arguments:
        yield Read(join(folder, arguments["file_path"]))


def _hunks(patch: object) -> Iterator[Hunk]:
    if not isinstance(patch, list):
        return
    for hunk in patch:
        match hunk:
            case {"lines": list(lines)}:
                old, new = (
                    "\n".join(line[1:] for line in map(str, lines) if line[:1] in marks)
                    for marks in (" -", " +")
                )
                yield old, new


def _time(entry: dict[str, Any]) -> str:
    found = re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", str(entry.get("timestamp")))
    return f"{found[0]}Z" if found else ""


FORMAT = events.LogFormat("Claude Code", stored, header, read)
