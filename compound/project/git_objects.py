"""Files as git has stored them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import Self

from compound.project import git


class Blobs:
    """Reads any number of stored files through two running processes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: dict[str, Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for mode in list(self._running):
            self._stop(mode)

    def size(self, name: str) -> int | None:
        """`name` is a blob's id, or `REVISION:./PATH`. None if git has no such file to read."""
        return None if "\n" in name else self._ask("--batch-check", name)

    def read(self, name: str, limit: int) -> bytes | None:
        size = self.size(name)
        if size is None or size > limit or self._ask("--batch", name) is None:
            return None
        output = self._running["--batch"].stdout
        data = output.read(size + 1) if output else b""
        if len(data) > size:
            return data[:size]
        self._stop("--batch")
        return None

    def _ask(self, mode: str, name: str) -> int | None:
        if mode not in self._running:
            self._running[mode] = git.start(self._folder, "cat-file", mode)
        process, reply = self._running[mode], b""
        assert process.stdin and process.stdout
        with suppress(OSError):
            process.stdin.write(os.fsencode(f"{name}\n"))
            process.stdin.flush()
            reply = process.stdout.readline()
        if not reply:  # Git dies of a blob that is damaged, or that a partial clone left out.
            self._stop(mode)
        words = reply.split()
        return int(words[2]) if words[1:2] == [b"blob"] and words[-1].isdigit() else None

    def _stop(self, mode: str) -> None:
        with suppress(OSError), self._running.pop(mode) as process:
            process.kill()  # Leaving the block closes its pipes and waits for it.


def contents(folder: Path, revision: str, paths: Iterable[str], limit: int) -> dict[str, bytes]:
    """The files as they were at `revision`, leaving out the unreadable and those over `limit`."""
    with Blobs(folder) as blobs:
        found = {path: blobs.read(f"{revision}:./{path}", limit) for path in paths}
    return {path: data for path, data in found.items() if data is not None}
