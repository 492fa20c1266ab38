"""Reading many files for the index on several cores.

`multiprocessing` would run the main script of a program that uses the API again in each helper.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import PIPE
from typing import IO, Self

from compound.base import processes
from compound.base.text import short_hash
from compound.index import rows
from compound.index.rows import FileRows, Stale
from compound.project.workspace import Workspace
from compound.read.index import VERSION

_FILES_FOR_A_HELPER = 300  # Fewer would not pay for its start.
_MOST_HELPERS = 4  # SQLite stores rows no faster than so many make them.
# A helper's first line. It differs for another installation, and if its Python prints at the start.
_GREETING = short_hash(f"{VERSION} {rows.__file__} {os.path.getmtime(rows.__file__)}")


class Readers:
    """Open it with `with`. A batch that no helper process answers is read in this one."""

    def __init__(self, workspace: Workspace, files: int, finishes: bool = False) -> None:
        work = 2 * files if finishes else files
        self._finishes = finishes
        self.count = max(min(_cores(), work // _FILES_FOR_A_HELPER, _MOST_HELPERS), 1)
        self._workspace = workspace
        self._started: list[_Helper] = []
        self._idle: list[_Helper] = []
        self._threads = ThreadPoolExecutor(self.count)

    def __enter__(self) -> Self:
        # Where Python is embedded or frozen, this is some other program.
        is_python = os.path.basename(sys.executable or "").lower().startswith("python")
        if self.count > 1 and is_python:
            with suppress(OSError):
                for _ in range(self.count):
                    self._started.append(_Helper())
        self._idle = list(self._started)
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._started:
            helper.process.kill()  # First, since a thread may be waiting for it.
        self._threads.shutdown(cancel_futures=True)
        for helper in self._started:
            with suppress(OSError):
                helper.process.__exit__(None, None, None)
            helper.process.wait()

    def submit(self, batch: list[Stale]) -> Callable[[], list[FileRows]]:
        """Call the result to wait for the batch's rows."""
        if not self._started:
            return lambda: rows.of_batch(self._workspace, batch, self._finishes)
        answer = self._threads.submit(self._ask, batch)
        return lambda: answer.result() or rows.of_batch(self._workspace, batch, self._finishes)

    def _ask(self, batch: list[Stale]) -> list[FileRows] | None:
        with suppress(Exception):  # None is left, or this one has failed and is not asked again.
            helper = self._idle.pop()
            files = helper.read(self._workspace, batch, self._finishes)
            self._idle.append(helper)
            return files
        return None


class _Helper:
    def __init__(self) -> None:
        self.process = processes.start_own(__name__, pipes=PIPE)
        self._greeting = b""

    def read(self, *request: object) -> list[FileRows]:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        self._greeting = self._greeting or replies.readline(2 * len(_GREETING))
        if self._greeting.strip() != _GREETING.encode():
            raise ValueError("not this compound")
        _send(request, requests)
        files: list[FileRows] = pickle.load(replies)
        return files


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _send(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Most of what a helper keeps is its growing list of words.
    print(_GREETING, flush=True)
    with suppress(EOFError):
        while True:
            _send(rows.of_batch(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
