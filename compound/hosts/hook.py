"""`compound hook`: one event in, cards or nothing out, and never late.

This runs on every tool call of an agent, so what it imports is guarded by a test.
"""

import _thread
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from io import BufferedIOBase
from typing import Any

from compound.base import disk, limits
from compound.hook.decision import Decision, is_off
from compound.hosts import events

_GRACE_SECONDS = 0.2  # For cards that were chosen in time to be logged and printed.


def run(arguments: list[str]) -> None:
    """Never raises. Work may be left running in a thread, so the process should end next."""
    with suppress(Exception, KeyboardInterrupt):
        decision = Decision()
        replies: list[bytes] = []
        seconds = decision.deadline - time.monotonic() + _GRACE_SECONDS
        if not _finishes(lambda: replies.append(_reply(decision, arguments)), seconds):
            _finishes(decision.abandon, _GRACE_SECONDS * 2)
            return
        if replies and replies[0]:
            sys.stdout.buffer.write(replies[0])
            sys.stdout.buffer.flush()
        _finishes(decision.follow_up, decision.deadline - time.monotonic())


def _finishes(job: Callable[[], None], seconds: float) -> bool:
    """Only a thread can be walked away from, on every system, whatever it is waiting for."""
    running = _thread.allocate_lock()
    running.acquire()

    def work() -> None:
        try:
            job()
        except Exception:
            if sys.flags.dev_mode:
                sys.excepthook(*sys.exc_info())
        finally:
            running.release()

    _thread.start_new_thread(work, ())
    return running.acquire(timeout=min(max(seconds, 0), _thread.TIMEOUT_MAX))


def _reply(decision: Decision, arguments: list[str]) -> bytes:
    folder = _workspace_flag(arguments)
    try:
        payload = _payload()
        if is_off():
            return b""
        event = events.read(payload, folder)
    except Exception as error:
        decision.refuse(folder, error)
        return b""
    text, pauses = decision.make(event, folder)
    if not text:
        return b""
    # Escaped to ASCII, it survives any code page that a Windows shell pipes it through.
    return json.dumps(events.reply(payload, text, pauses)).encode() + b"\n"


def _workspace_flag(arguments: list[str]) -> str | None:
    """The one flag. Others are ignored: a usage error's exit code would block the prompt."""
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        flag, equals, value = argument.partition("=")
        if flag == "--workspace":
            return value if equals else following
    return None


def _payload() -> dict[str, Any]:
    """The event, as soon as it is whole: a host may leave the pipe open."""
    data, stdin = bytearray(), sys.stdin.buffer
    assert isinstance(stdin, BufferedIOBase)
    while chunk := stdin.read1(limits.MIB):
        data += chunk
        disk.refuse_over(len(data), limits.HOOK_EVENT_BYTES, "The event")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return _parsed(data)
    return _parsed(data)


def _parsed(data: bytearray) -> dict[str, Any]:
    payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    if not isinstance(payload, dict):
        raise ValueError("The event is not a JSON object")
    return payload
