"""Run one command with no shell, under a time limit, and digest its output."""

import hashlib
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from compound.base import disk, processes
from compound.trials.receipts import Outcome

_KEPT_BYTES = 1_000_000  # Of the end. A symptom is looked for in them.
_DRAIN_SECONDS = 2  # A process that got away may hold the pipe open for ever.


class Finished(NamedTuple):
    outcome: Outcome
    exit_code: int | None
    output_sha256: str
    output: str


def run(command: Sequence[str], folder: Path, timeout: float) -> Finished:
    digest, kept, process, exit_code = hashlib.sha256(), bytearray(), None, None

    def drain(pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                digest.update(chunk)
                kept.extend(chunk)
                del kept[:-_KEPT_BYTES]

    try:
        with processes.held():  # Else a signal could come before there is a `process` to end.
            process = _start(command, folder)
        reader = threading.Thread(target=drain, args=(process.stdout,), daemon=True)
        reader.start()
        with suppress(subprocess.TimeoutExpired):
            exit_code = process.wait(timeout)
    except (OSError, ValueError) as error:
        return Finished("not-started", None, digest.hexdigest(), str(error))
    finally:
        if process and exit_code is None:
            _kill_tree(process)
    reader.join(_DRAIN_SECONDS)
    outcome: Outcome = "timeout"
    if exit_code is not None:
        outcome = "failed" if exit_code else "passed"
    return Finished(outcome, exit_code, digest.hexdigest(), disk.decode_output(bytes(kept)))


def _start(command: Sequence[str], folder: Path) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        _for_windows(command, folder) if sys.platform == "win32" else command,
        bufsize=0,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def _for_windows(command: Sequence[str], folder: Path) -> str:
    """A command line. Left to itself, Windows finds neither npm.cmd nor a path from `folder`."""
    words = [_find_program(command[0], folder), *command[1:]]
    if words[0].lower().endswith((".bat", ".cmd")):
        return " ".join(map(_quote_for_batch, words))
    return subprocess.list2cmdline(words)


def _find_program(name: str, folder: Path) -> str:
    # Not shutil.which: it looks in this process's folder, and before 3.12 adds no suffix to a path.
    suffixes = (os.environ.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").lower().strip(";").split(";")
    names = [name] if name.lower().endswith(tuple(suffixes)) else [name + end for end in suffixes]
    places = ["."] if os.path.dirname(name) else [*os.get_exec_path(), "."]
    paths = (folder / place.strip('"') / file for place in places for file in names)
    return str(next(filter(os.path.isfile, paths), name))


def _quote_for_batch(word: str) -> str:
    """cmd.exe runs a batch file, and would take the | of a bare `a|b` for a pipe."""
    if word and not re.search(r'[\s"&|<>^()]', word):
        return word
    # It knows "" but not \". The program behind it halves the backslashes before a quote.
    parts = (part + part[len(part.rstrip("\\")) :] for part in word.split('"'))
    return '"' + '""'.join(parts) + '"'


def _kill_tree(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
