"""DeepSeek Harness session logs."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from compound.base.text import timestamp
from compound.learn.logs import calls, events
from compound.learn.logs.calls import Call, Pending
from compound.learn.logs.events import Edit, Entry, Header, LogEvent, Prompt, Reply
from compound.shell import exit_marks
from compound.shell.outcomes import Run

_TIMED_OUT = re.compile(r"^\[timed out ", re.MULTILINE)
_JOB = re.compile(r"^(?:started|\[still running .{0,60} to) background job ([\w-]+)", re.MULTILINE)
_JOB_STATUS = re.compile(r"^\[status: (\w+)(?:, exit code: (-?\d{1,10}))?", re.MULTILINE)
_MARKERS = re.compile(r"^(?:\[(?:stderr|sandbox: .*)\]|\(no (?:new )?output\))$\n?", re.MULTILINE)


def _header(entry: Entry, _path: Path) -> Header | None:
    if entry.get("type") != "session" or "version" not in entry:
        return None
    own, folder = events.at(entry, "id"), events.at(entry, "cwd")
    if entry.get("origin") == "subagent":
        return Header("dsh", str(entry.get("parentSession")), own, folder, entry["version"])
    return Header("dsh", own, "", folder, entry["version"])


def _read(entries: Iterable[Entry], about: Header) -> Iterator[LogEvent]:
    begun, jobs, folder, born = Pending[Call](), Pending[Run](), about.folder, 0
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
                yield Prompt(events.text_of(content), timestamp(time))
            case "assistant/message", {"message": {"content": content}}:
                yield Reply(events.text_of(events.objects(content, "text")))
            case "tool/call", {"callId": str(call_id), "name": tool, "arguments": str(given)}:
                begun[call_id] = calls.call(tool, events.arguments(given))
            case "tool/result", {"message": dict(message)} as data:
                call_id, text, is_error = _result(message)
                call = begun.pop(call_id, Call())
                if is_error:
                    continue
                if call.command:
                    yield from _ran(call.ran(folder, text, 0, timestamp(time)), jobs)
                elif call.tool == "job_output":
                    yield from _polled(call.job, text, timestamp(time), jobs)
                for event in call.files(folder, _hunks(data.get("meta"))):
                    if isinstance(event, Edit):
                        jobs.clear()  # They began before this edit, and say nothing of it.
                    yield event


def _result(message: Entry) -> tuple[str, str, bool]:
    """The id of the call that it answers, which stands twice; its text; and whether it failed."""
    call_id = events.at(message, "source", "callId")
    match message:
        case {"content": [{"toolCallId": _} | {"type": "tool-result"} as inner, *_]}:  # Format 3.
            message = inner
    call_id = events.at(message, "toolCallId") or call_id
    return call_id, events.text_of(message.get("content")), bool(message.get("isError"))


def _ran(run: Run, jobs: Pending[Run]) -> Iterator[Run]:
    """A command that outlasts its timeout becomes a job."""
    if job := _last(_JOB, run.output):
        jobs[job[1]] = run._replace(output=run.output[: job.start()])
    elif not _last(_TIMED_OUT, run.output):
        output, code = exit_marks.split_dsh(run.output)
        yield run._replace(output=_MARKERS.sub("", output), exit_code=code or 0)


def _polled(job: str, output: str, time: str, jobs: Pending[Run]) -> Iterator[Run]:
    if (status := _last(_JOB_STATUS, output)) and (run := jobs.pop(job, None)):
        run = calls.continued(run, output[: status.start()], int(status[2] or 0), time)
        if status[1] == "running":
            jobs[job] = run
        elif status[1] == "completed" and status[2]:
            yield run._replace(output=_MARKERS.sub("", run.output))


def _last(marker: re.Pattern[str], output: str) -> re.Match[str] | None:
    """DSH puts its markers after the output, but a notice may follow them."""
    return next(reversed(list(marker.finditer(output, max(len(output) - 2000, 0)))), None)


def _hunks(meta: object) -> list[tuple[str, str]]:
    diffs = events.objects(meta.get("diffs")) if isinstance(meta, dict) else []
    return [(events.at(diff, "oldText"), events.at(diff, "newText")) for diff in diffs]


_GLOBS = ("sessions/*/*/session*.jsonl*",)
FORMAT = events.LogFormat("DSH", "DSH_HOME", "~/.dsh", _GLOBS, _header, _read, versions=(3, 4))
