"""Starting compound's own helper processes, and stopping so that no write is left half done."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn


def start_own(
    module: str,
    arguments: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    pipes: int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    """A host waits for whoever holds its pipes, and may end its child's whole process group."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # Without -P and another folder, a repository's own `compound/` would be imported.
    options = "-PE" if sys.flags.ignore_environment else "-P"
    return subprocess.Popen(
        [sys.executable, options, "-m", module, *arguments],
        cwd=os.path.dirname(sys.executable),
        env={**os.environ, **(variables or {})},
        stdin=pipes,
        stdout=pipes,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )


_SIGNALS = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_writing = threading.RLock()


class Stopped(BaseException):
    """Raised for a signal, so that each `finally` on the way out ends its own child."""

    def __init__(self, number: int) -> None:
        self.number = number


def unwind(number: int, _: FrameType | None) -> None:
    # `timeout` sends its signal twice, and the second must not cut the cleaning up short.
    if not isinstance(sys.exception(), Stopped | KeyboardInterrupt):
        raise KeyboardInterrupt if number == signal.SIGINT else Stopped(number)


def end(number: int, _: FrameType | None = None) -> NoReturn:
    """Die of the signal, as soon as no other thread is writing."""
    with _writing:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # A container's first process is deaf to its own signal.


def handle_with(handler: Callable[[int, FrameType | None], None]) -> dict[int, Any]:
    """Returns the handlers that it replaced. A signal that is ignored, as by nohup, stays so."""
    heeded = [one for one in _SIGNALS if signal.getsignal(one) not in (signal.SIG_IGN, None)]
    return {number: signal.signal(number, handler) for number in heeded}


@contextmanager
def held() -> Iterator[None]:
    """A signal that arrives in this block takes effect at its end."""
    received: list[int] = []
    replaced = {}
    if threading.current_thread() is threading.main_thread():
        replaced = handle_with(lambda number, _: received.append(number))
    try:
        with _writing:
            yield
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
