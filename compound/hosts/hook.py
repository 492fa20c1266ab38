"""`compound hook`: one event in, cards or nothing out, and never late.

This runs on every tool call of an agent, so what it imports is guarded by a test. Until an event
proves to need more than `quiet.py`, that is not even `typing` or `pathlib`.
"""

import _thread
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from io import BufferedIOBase

from compound.base import limits
from compound.hook import quiet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from compound.hook.decision import Decision
    from compound.hook.triggers import Event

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
        _Job(lambda: call.follow_up(decision)).finishes(decision.deadline - time.monotonic())


class _Job:
    """Only a thread can be walked away from, on every system, whatever it is waiting for."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._do, (work,))

    def finishes(self, seconds: float = _thread.TIMEOUT_MAX) -> bool:
        if not self._running.acquire(timeout=min(max(seconds, 0), _thread.TIMEOUT_MAX)):
            return False
        self._running.release()
        return True

    def _do(self, work: Callable[[], None]) -> None:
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
        self._unanswered: Event | None = None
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
        text, pauses = decision.make(event, self._folder)
        if text:
            # Escaped to ASCII, it survives any code page that a Windows shell pipes it through.
            self.reply = json.dumps(events.reply(self._payload, text, pauses)).encode() + b"\n"
        else:
            self._unanswered = event

    def follow_up(self, decision: "Decision") -> None:
        decision.follow_up()
        if self._unanswered and self._unanswered.trigger == "command":
            from compound.hook import quiet_notes

            quiet_notes.leave(self._unanswered, self._payload, self._folder)

    def _receive(self) -> None:
        try:
            self._payload = _payload()
        except Exception as error:
            self._fault = error
        self.is_idle = quiet.holds(self._payload, self._folder)


def _workspace_flag(arguments: list[str]) -> str | None:
    """The one flag. Others are ignored: a usage error's exit code would block the prompt."""
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        flag, equals, value = argument.partition("=")
        if flag == "--workspace":
            return value if equals else following
    return None


def _payload() -> dict[str, object]:
    """The event, as soon as it is whole: a host may leave the pipe open."""
    data, stdin = bytearray(), sys.stdin.buffer
    assert isinstance(stdin, BufferedIOBase)
    while chunk := stdin.read1(limits.MIB):
        data += chunk
        if len(data) > limits.HOOK_EVENT_BYTES:
            from compound.base import disk

            disk.refuse_over(len(data), limits.HOOK_EVENT_BYTES, "The event")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return _parsed(data)
    return _parsed(data)


def _parsed(data: bytearray) -> dict[str, object]:
    payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    if not isinstance(payload, dict):
        raise ValueError("The event is not a JSON object")
    return payload
