"""Claude Code transcripts. Their format has no version, so what is not recognised is skipped."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from compound.base import prompts
from compound.learn.logs import calls, events
from compound.learn.logs.calls import Call
from compound.learn.logs.events import Entry, Header, LogEvent, Origin, Prompt, Reply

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
_PROGRESS = b'"type":"progress","data"'  # In a text, the quotes would be escaped.
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BEFORE_EXIT_CODES = ("0.", "1.", "2.0.")  # Later versions state the code of each failure.
_NO_OUTPUT = re.compile(r"\(\w+ completed with no output\)")


def _header(entry: Entry, _path: Path) -> Header | None:
    """There is no header line, but every message names its conversation and folder."""
    match entry:
        case {"type": "user" | "assistant", "message": {"content": _}}:
            session, folder = events.at(entry, "sessionId"), events.at(entry, "cwd")
            subagent = str(entry.get("agentId") or "subagent") if entry.get("isSidechain") else ""
            return Header("claude-code", session, subagent, folder)
    return None


def _read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    begun = calls.Pending[Call]()
    for entry in entries:
        match entry:
            case {"forkedFrom": dict()}:
                pass  # Inherited from another conversation, which has its own transcript.
            case {"type": "assistant", "message": {"content": content}}:
                yield Reply(events.text_of(content))
                for use in events.objects(content, "tool_use"):
                    if isinstance(arguments := use.get("input"), dict):
                        # The shell's folder persists, and the result names the one it ended in.
                        started = arguments | {"workdir": entry.get("cwd")}
                        begun[str(use.get("id"))] = calls.call(use.get("name"), started)
            case {"type": "user", "message": {"content": content}}:
                if _UUID.fullmatch(own := str(entry.get("uuid"))):
                    yield Origin(own)
                results = events.objects(content, "tool_result")
                for result in results:
                    call = begun.pop(str(result.get("tool_use_id")), Call())
                    yield from _result(call, result, entry, about.folder)
                if not results:
                    yield from _prompt(content, entry)
            case {"type": "attachment", "attachment": {"type": "queued_command"} as queued}:
                yield from _prompt(queued.get("prompt"), entry | queued)  # Typed in mid-turn.


def _prompt(content: object, entry: Entry) -> Iterator[Prompt]:
    is_human = events.at(entry, "origin", "kind") in ("", "human")  # No other agent, nor a task.
    text = prompts.typed(events.text_of(content))
    if text and is_human and not any(map(entry.get, _NOT_TYPED)):
        yield Prompt(text, events.time_of(entry))


def _result(call: Call, result: Entry, entry: Entry, folder: str) -> Iterator[LogEvent]:
    details = entry["toolUseResult"] if isinstance(entry.get("toolUseResult"), dict) else {}
    if not (failed := result.get("is_error")) and not call.command:
        patch = (one.get("lines") for one in events.objects(details.get("structuredPatch")))
        logged = (calls.hunk(list(map(str, lines))) for lines in patch if isinstance(lines, list))
        yield from call.files(folder, logged)
        return
    text, time = _CONTEXT.sub("", events.text_of(result.get("content"))), events.time_of(entry)
    unfinished = text.startswith("Command running in background") or any(
        map(details.get, ("interrupted", "backgroundTaskId"))
    )
    if failed and (refusal := _REFUSAL.match(text)):
        yield Prompt(refusal[1], time)
    elif call.command and failed and (code := _EXIT_CODE.match(text)):
        yield call.ran(folder, text[code.end() :], int(code[1]), time)
    elif call.command and not unfinished and not (failed and _was_stopped(text, entry)):
        yield call.ran(folder, _NO_OUTPUT.sub("", text), 1 if failed else 0, time)


def _was_stopped(error: str, entry: Entry) -> bool:
    """Of an error with no exit code. A hook that stops a command may give any reason."""
    version = events.at(entry, "version")
    return bool((version and not version.startswith(_BEFORE_EXIT_CODES)) or _NOT_RUN.match(error))


def _is_turn(line: bytes) -> bool:
    return _PROGRESS not in line[:1000] and b'"user"' in line and b'"tool_use_id"' not in line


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
    "CLAUDE_CONFIG_DIR",
    "~/.claude",
    ("projects/*/*.jsonl", "projects/*/*/subagents/**/*.jsonl"),
    _header,
    _read,
    unused=_PROGRESS,
    is_turn=_is_turn,
    rewound=_rewound,
)
