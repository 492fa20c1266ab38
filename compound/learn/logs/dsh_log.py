"""DeepSeek Harness session logs."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from compound.base.text import timestamp
from compound.learn.logs import events
from compound.learn.logs.events import Edit, Header, LogEvent, Prompt, Read, Reply
from compound.shell import exit_marks
from compound.shell.commands import join
from compound.shell.outcomes import Run

HOST, _VARIABLE = "dsh", "DSH_HOME"
_TIMED_OUT = re.compile(r"^\[timed out ", re.MULTILINE)
_JOB = re.compile(r"^(?:started|\[still running .{0,60} to) background job ([\w-]+)", re.MULTILINE)
_JOB_STATUS = re.compile(r"^\[status: (\w+)(?:, exit code: (-?\d{1,10}))?", re.MULTILINE)
_PENDING_JOBS, _JOB_OUTPUT_KEPT = 20, 100_000
_MARKERS = re.compile(r"^(?:\[(?:stderr|sandbox: .*)\]|\(no (?:new )?output\))$\n?", re.MULTILINE)


def stored() -> Iterator[Path]:
    home = Path(os.environ.get(_VARIABLE) or Path.home() / ".dsh").expanduser()
    return home.glob("sessions/*/*/session*.jsonl*")


def header(entry: dict[str, Any]) -> Header | None:
    if entry.get("type") != "session" or "version" not in entry:
        return None
    own, folder = str(entry.get("id") or ""), str(entry.get("cwd") or "")
    if entry.get("origin") == "subagent":
        return Header(HOST, str(entry.get("parentSession")), own, folder, entry["version"])
    return Header(HOST, own, "", folder, entry["version"])


def read(entries: Iterable[dict[str, Any]], about: Header) -> Iterator[LogEvent]:
    calls, shell, folder, born = events.Calls(), _Shell(), about.folder, 0
    for entry in entries:
        time = entry.get("time")
        if entry.get("surfaceOp", "append") != "append":
            continue  # Compaction's shortened copy of an old message.
        if isinstance(time, int) and time < born:
            continue  # Inherited from the conversation that this one was forked from.
        match entry.get("type"), entry.get("data", entry):
            case "session", {"isSeeded": True, "createdAt": int(created)}:
                born = created
            case "working-directory/change", {"cwd": str(changed)}:
                folder = changed
            case "user/message", {"source": {"kind": "user"}, "content": content}:
                if not about.subagent:
                    yield Prompt(events.text_of(content), timestamp(time))
            case "assistant/message", {"message": {"content": list(blocks)}}:
                said = [
                    one for one in blocks if isinstance(one, dict) and one.get("type") == "text"
                ]
                yield Reply(events.text_of(said))
            case "tool/call", {"callId": str(call_id), "name": str(tool), "arguments": str(given)}:
                calls.begin(call_id, tool, events.arguments(given))
            case "tool/result", {"message": dict(message)} as data:
                call_id, text, is_error = _result(message)
                tool, arguments = calls.end(call_id)
                if is_error:
                    continue
                if tool in ("bash", "pwsh") and "command" in arguments:
                    started_in = join(folder, arguments.get("workdir", "."))
                    yield from shell.ran(arguments["command"], started_in, text, timestamp(time))
                elif tool == "job_output":
                    yield from shell.polled(arguments.get("job_id", ""), text, timestamp(time))
                elif tool in ("edit", "write") and "file_path" in arguments:
                    shell.jobs.clear()  # They began before this edit, and say nothing of it.
                    yield _edit(arguments, folder, data.get("meta"))
                elif tool == "read" and "file_path" in arguments:
                    yield Read(join(folder, arguments["file_path"]))


def _result(message: dict[str, Any]) -> tuple[str, str, bool]:
    """The id of the call that it answers, which stands twice; its text; and whether it failed."""
    source = message.get("source")
    match message:
        case {"content": [{"toolCallId": _} | {"type": "tool-result"} as inner, *_]}:  # Format 3.
            message = inner
    call_id = message.get("toolCallId") or (isinstance(source, dict) and source.get("callId"))
    return str(call_id), events.text_of(message.get("content")), bool(message.get("isError"))


class _Shell:
    """A command that outlasts its timeout becomes a job, whose output arrives in pieces."""

    def __init__(self) -> None:
        self.jobs: dict[str, Run] = {}

    def ran(self, command: str, folder: str, output: str, time: str) -> Iterator[Run]:
        if job := _last(_JOB, output):
            if len(self.jobs) >= _PENDING_JOBS:
                del self.jobs[next(iter(self.jobs))]
            begun = output[: job.start()][-_JOB_OUTPUT_KEPT:]
            self.jobs[job[1]] = Run(command, folder, begun, 0, time)
        elif not _last(_TIMED_OUT, output):
            code = 0
            if ending := exit_marks.dsh(output):
                code, output = ending.exit_code, output[: ending.start]
            yield Run(command, folder, _MARKERS.sub("", output), code, time)

    def polled(self, job_id: str, output: str, time: str) -> Iterator[Run]:
        if (status := _last(_JOB_STATUS, output)) and (run := self.jobs.pop(job_id, None)):
            output = _MARKERS.sub("", run.output + output[: status.start()])[-_JOB_OUTPUT_KEPT:]
            if status[1] == "running":
                self.jobs[job_id] = run._replace(output=output)
            elif status[1] == "completed" and status[2]:
                yield run._replace(output=output, exit_code=int(status[2]), time=time)


def _last(marker: re.Pattern[str], output: str) -> re.Match[str] | None:
    """DSH puts its markers after the output, but a notice may follow them."""
    return next(reversed(list(marker.finditer(output, max(len(output) - 2000, 0)))), None)


def _edit(arguments: dict[str, str], folder: str, meta: object) -> Edit:
    diffs = meta.get("diffs") if isinstance(meta, dict) else None
    hunks = [
        (str(diff.get("oldText") or ""), str(diff.get("newText") or ""))
        for diff in (diffs if isinstance(diffs, list) else ())
        if isinstance(diff, dict)
    ]
    return events.edit(arguments, folder, hunks)


FORMAT = events.LogFormat("DSH", _VARIABLE, stored, header, read, versions=(3, 4))
