"""Run one command with no shell, under a time limit, and digest its output."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from compound.trials.receipts import Outcome

_KEPT_BYTES = 1_000_000  # Of the end. A symptom is looked for in them.
_DRAIN_SECONDS = 2  # A process that got away may hold the pipe open for ever.


class Finished(NamedTuple):
    outcome: Outcome
    exit_code: int | None
    output_sha256: str
    output: str


class _Output:
    def __init__(self) -> None:
        self.digest, self.kept = hashlib.sha256(), bytearray()

    def drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                self.digest.update(chunk)
                self.kept += chunk
                del self.kept[:-_KEPT_BYTES]


def run(command: Sequence[str], folder: Path, timeout: float) -> Finished:
    output = _Output()
    program = command[0]
    if sys.platform == "win32":  # It finds neither npm.cmd, nor a path relative to `cwd`.
        program = shutil.which(folder / program if os.path.dirname(program) else program) or program
    try:
        process = subprocess.Popen(
            [program, *command[1:]],
            bufsize=0,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return Finished("not-started", None, output.digest.hexdigest(), str(error))
    reader = threading.Thread(target=output.drain, args=(process.stdout,), daemon=True)
    reader.start()
    exit_code = None
    try:
        with suppress(subprocess.TimeoutExpired):
            exit_code = process.wait(timeout)
    finally:
        if exit_code is None:
            _kill_tree(process)
    reader.join(_DRAIN_SECONDS)
    outcome: Outcome = "timeout"
    if exit_code is not None:
        outcome = "failed" if exit_code else "passed"
    return Finished(
        outcome, exit_code, output.digest.hexdigest(), output.kept.decode(errors="replace")
    )


def _kill_tree(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
