"""The log of decisions: one JSON object a line, in numbered files of which two are kept."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from compound.base import limits
from compound.base.masking import mask

GIVEN = ("injected", "paused")
_PREFIX, _SUFFIX = "hook-", ".ndjson"
_TEXT_LENGTH, _LIST_LENGTH = 300, 20
_BLANK = {
    "event": "",
    "conversation": "",
    "trigger": "none",
    "text": "",
    "reason": "",
    "records": [],
    "warnings": [],
    "ms": 0,
}


def append(folder: Path, entry: dict[str, Any]) -> None:
    """One write to the end of a file that is never renamed, so parallel hooks need no lock."""
    stamped = {
        "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        **_shortened(_BLANK | entry),
    }
    line = json.dumps(stamped, ensure_ascii=False).encode(errors="replace") + b"\n"
    with suppress(OSError):
        numbers = _numbers(folder)
        number = max(numbers, default=1)
        if numbers and _file(folder, number).stat().st_size >= limits.HOOK_LOG_BYTES:
            number += 1
        with _file(folder, number).open("ab", buffering=0) as file:
            file.write(line)
        for old in numbers:
            if old < number - 1:
                _file(folder, old).unlink()


def read(folder: Path) -> list[dict[str, Any]]:
    """The entries, oldest first, without any line that a crash left unfinished."""
    entries = []
    for number in _numbers(folder):
        with suppress(FileNotFoundError):
            for line in _file(folder, number).read_bytes().splitlines():
                with suppress(ValueError):
                    entry = json.loads(line)
                    if isinstance(entry, dict) and entry.keys() >= _BLANK.keys():
                        entries.append(entry)
    return entries


def _shortened(value: Any) -> Any:
    if isinstance(value, str):
        # No credential that starts in what is kept needs more than this to be recognised.
        return mask(value[: 50 * _TEXT_LENGTH])[:_TEXT_LENGTH]
    if isinstance(value, list):
        return [_shortened(item) for item in value[:_LIST_LENGTH]]
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return value


def _file(folder: Path, number: int) -> Path:
    return folder / f"{_PREFIX}{number}{_SUFFIX}"


def _numbers(folder: Path) -> list[int]:
    names = (name.removeprefix(_PREFIX).removesuffix(_SUFFIX) for name in os.listdir(folder))
    return sorted(int(name) for name in names if name.isdecimal())
