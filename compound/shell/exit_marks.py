"""The lines in which hosts put a command's exit code among its output."""

import re
from typing import NamedTuple

# Patterns stay strings so that most of the hook's events compile none of them.
_DSH = r"(?m)^\[(?:exit code: (-?\d{1,10})|killed by signal: \w+)\]\r?$"
_OPENING = r"(?m)^(?:Exit code:?|Process exited with code) (-?\d{1,10})\r?$"
_OPENING_LENGTH, _ENDING_LENGTH = 200, 20_000
_KILLED = 128
_FRAMING = (
    *("[stderr]", "[exit code: ", "[killed by signal: ", "(no output)"),
    *("Exit code", "Process exited with code", "Chunk ID:", "Wall time:", "Original token count:"),
)
_FRAME_LENGTH = 32


class Mark(NamedTuple):
    exit_code: int
    start: int


def dsh(output: str) -> Mark | None:
    """It comes after the output, though a notice may follow it."""
    start = max(len(output) - _ENDING_LENGTH, 0)
    if "\n[" not in f"\n{output[start:]}":
        return None
    found = list(re.compile(_DSH).finditer(output, start))
    return Mark(int(found[-1][1] or _KILLED), found[-1].start()) if found else None


def opening(output: str) -> Mark | None:
    head = output[:_OPENING_LENGTH]
    if " code" in head and (found := re.search(_OPENING, head)):
        return Mark(int(found[1]), found.start())
    return None


def unframed(output: str) -> str:
    """Without the host's own lines, which every failure shares."""
    return "\n".join(
        line
        for line in output.splitlines()
        if len(line) > _FRAME_LENGTH or not (line.startswith(_FRAMING) or line == "Output:")
    )
