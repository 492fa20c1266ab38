"""`compound hook`: one event in, cards or nothing out, and never late."""

import _thread
import os
import sys
import time

from compound.base import limits, quick_json
from compound.base.light import TYPE_CHECKING, suppress
from compound.project.projects import personal_folder
from compound.project.workspace import Workspace
from compound.read.index import Index

if TYPE_CHECKING:
    from collections.abc import Callable

    from compound.hook.decision import Decision

_GLANCE_SECONDS = 0.1  # For the event to arrive and prove idle, before the settings are read.
_GRACE_SECONDS = 0.2  # For cards that were chosen in time to be logged and printed.


def run(arguments: list[str]) -> None:
    """Never raises. Work may be left running in a thread, so the process should end next."""
    with suppress(Exception, KeyboardInterrupt):
        call = _Call(_workspace_flag(arguments))
        if call.arrival.finishes(_GLANCE_SECONDS) and call.is_idle:
            return
        from compound.hook.decision import Decision

        decision = Decision()
        seconds = decision.deadline - time.monotonic() + _GRACE_SECONDS
        if not _Job(lambda: call.answer(decision)).finishes(seconds):
            _Job(decision.abandon).finishes(_GRACE_SECONDS * 2)
            return
        if call.reply:
            sys.stdout.buffer.write(call.reply)
            sys.stdout.buffer.flush()
        _Job(decision.follow_up).finishes(decision.deadline - time.monotonic())


class _Job:
    """Only a thread can be walked away from, on every system, whatever it is waiting for."""

    def __init__(self, work: "Callable[[], None]") -> None:
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._do, (work,))

    def finishes(self, seconds: float = _thread.TIMEOUT_MAX) -> bool:
        if not self._running.acquire(timeout=min(max(seconds, 0), _thread.TIMEOUT_MAX)):
            return False
        self._running.release()
        return True

    def _do(self, work: "Callable[[], None]") -> None:
        try:
            work()
        except Exception:
            if sys.flags.dev_mode:
                sys.excepthook(*sys.exc_info())
        finally:
            self._running.release()


class _Call:
    """One event, from standard input to its reply. It starts to read when it is made."""

    def __init__(self, folder: str | None) -> None:
        self.is_idle, self.reply = False, b""
        self._folder = folder
        self._payload: dict[str, object] = {}
        self._fault: Exception | None = None
        self.arrival = _Job(self._receive)

    def answer(self, decision: "Decision") -> None:
        from compound.hook.decision import is_off
        from compound.hosts import events

        self.arrival.finishes()
        try:
            if self._fault:
                raise self._fault
            if is_off():
                return
            event = events.read(self._payload, self._folder)
        except Exception as error:
            decision.refuse(self._folder, error)
            return
        answer = decision.make(event, self._folder)
        if answer.text:
            # Escaped to ASCII, it survives any code page that a Windows shell pipes it through.
            self.reply = quick_json.dumps(events.reply(self._payload, answer)).encode() + b"\n"

    def _receive(self) -> None:
        try:
            self._payload = _payload()
        except Exception as error:
            self._fault = error
        self.is_idle = _is_nobodys_command(self._payload, self._folder)


def _is_nobodys_command(payload: dict[str, object], folder: str | None) -> bool:
    """Most commands are in no record's `commands`, and the index shows that with little loaded."""
    given, cwd = payload.get("tool_input"), payload.get("cwd")
    command = given.get("command") if isinstance(given, dict) and "cmd" not in given else None
    is_before = payload.get("hook_event_name") in ("PreToolUse", "BeforeTool", "preToolUse")
    if not (is_before and isinstance(command, str) and isinstance(cwd, str) and os.path.isdir(cwd)):
        return False
    workspace = Workspace.open(folder, cwd)
    # A trial's check matters though no record names it.
    if workspace.settings.checks or not workspace.state_folder(create=False):
        return False
    personal = [Workspace(personal_folder())] if os.path.isdir(personal_folder()) else []
    named = []
    for searched in filter(None, (workspace, workspace.shelf, *personal)):
        with Index(searched) as index:
            if not index.is_current():
                return False
            named += index.cues("command")
            if "commit" in command and (index.cues("guard") or index.cues("anchor")):
                named.append("git commit")
    if not named:
        return True
    from compound.read import cues

    return not any(map(cues.in_command(command[: limits.LOGGED_EDIT_BYTES]), named))


def _workspace_flag(arguments: list[str]) -> str | None:
    """The one flag. Others are ignored: a usage error's exit code would block the prompt."""
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        flag, equals, value = argument.partition("=")
        if flag == "--workspace":
            return value if equals else following
    return None


def _payload() -> dict[str, object]:
    """The event, as soon as it is whole: a host may leave the pipe open."""
    data = bytearray()
    while chunk := sys.stdin.buffer.read1(limits.MIB):  # type: ignore[union-attr]
        data += chunk
        if len(data) > limits.HOOK_EVENT_BYTES:
            from compound.base import disk

            disk.refuse_over(len(data), limits.HOOK_EVENT_BYTES, "The event")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return _parsed(data)
    return _parsed(data)


def _parsed(data: bytearray) -> dict[str, object]:
    payload = quick_json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    if not isinstance(payload, dict):
        raise ValueError("The event is not a JSON object")
    return payload
