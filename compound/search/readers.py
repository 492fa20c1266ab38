"""Reading many files for the index on several cores.

`multiprocessing` would run the main script of a program that uses the API again in each helper.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import IO, Self

from compound.project.workspace import Workspace
from compound.search import rows
from compound.search.rows import FileRows, Stale

_FILES_FOR_A_HELPER = 300  # Fewer would not pay for its start.
_MOST_HELPERS = 4  # SQLite stores rows no faster than so many make them.


class Readers:
    """Open it with `with`. A batch that no helper process answers is read in this one."""

    def __init__(self, workspace: Workspace, files: int) -> None:
        self.count = max(min(_cores(), files // _FILES_FOR_A_HELPER, _MOST_HELPERS), 1)
        self._workspace = workspace
        self._idle: list[tuple[IO[bytes], IO[bytes]]] = []
        self._helpers = ExitStack()
        self._threads = ThreadPoolExecutor(self.count)

    def __enter__(self) -> Self:
        if self.count > 1:
            with suppress(OSError):
                for _ in range(self.count):
                    self._start_helper()
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        with suppress(OSError):  # A helper that died has left its pipe broken.
            self._helpers.close()

    def submit(self, batch: list[Stale]) -> Callable[[], list[FileRows]]:
        """Call the result to wait for the batch's rows."""
        answer = self._threads.submit(self._ask, batch)
        return lambda: answer.result() or rows.of_batch(self._workspace, batch)

    def _start_helper(self) -> None:
        from subprocess import PIPE

        from compound.base import own_process

        helper = self._helpers.enter_context(own_process.start(__name__, pipes=PIPE))
        self._helpers.callback(helper.kill)  # Freeing all that it remembers would take a while.
        assert helper.stdin and helper.stdout
        self._idle.append((helper.stdin, helper.stdout))

    def _ask(self, batch: list[Stale]) -> list[FileRows] | None:
        with suppress(IndexError, OSError, EOFError, pickle.PickleError):
            requests, replies = self._idle.pop()
            _send((self._workspace, batch), requests)
            files: list[FileRows] = pickle.load(replies)
            self._idle.append((requests, replies))
            return files
        return None


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _send(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Most of what a helper keeps is its growing list of words.
    with suppress(EOFError):
        while True:
            _send(rows.of_batch(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
