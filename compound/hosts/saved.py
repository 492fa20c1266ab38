"""What a host leaves out of an event, but has saved in a file that the event names."""

import json
import os
from contextlib import suppress

from compound.base import limits
from compound.hosts.payloads import native

# A command's entry is among the last, but holds its output several times over.
_LOG_ENDINGS = (256 * limits.KIB, limits.LOG_LINE_BYTES)


def output(path: str) -> str:
    """A command's whole output, or both ends of a huge one."""
    half = limits.HOOK_EVENT_BYTES // 2
    head = _part(path, 0, half)
    tail = _part(path, -half, half, skipping=half) if len(head) == half else b""
    return (head + tail).decode(errors="replace")


def codex_exit_code(log: str, call_id: str) -> int | None:
    """Codex logs a finished command, under the call's id, before it runs the hook."""
    if not call_id:
        return None
    for size in _LOG_ENDINGS:
        ending = _part(log, -size, size)
        for line in reversed(ending.split(b"\n")):
            if b'"CommandExecution"' in line and call_id.encode(errors="replace") in line:
                with suppress(ValueError, RecursionError):
                    match json.loads(line):
                        case {"payload": {"item": {"id": logged, "exit_code": int(code)}}}:
                            if logged == call_id:
                                return code
        if b"\n" in ending[: size // 2] or len(ending) < size:
            break  # No line was too long to be read whole.
    return None


def _part(path: str, start: int, size: int, skipping: int = 0) -> bytes:
    """A negative `start` counts from the end. Opening anything but a file could block."""
    path = native(path)
    if not os.path.isfile(path):
        return b""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) + start, skipping) if start < 0 else start)
        return file.read(size)
    return b""
