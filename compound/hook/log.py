"""The log of the hook's last decisions.

Each is one write to the end of a file that is never renamed, so parallel hooks need no lock.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from compound.base import limits, quick_json
from compound.base.light import TYPE_CHECKING
from compound.base.masking import mask

if TYPE_CHECKING:
    from typing import Any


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


def append(folder: str, entry: dict[str, Any]) -> None:
    stamped = {
        "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        **_shortened(_BLANK | entry | {"conversation": ""}),
        "conversation": entry.get("conversation", ""),  # Its host made it up, so it is no secret.
    }
    line = quick_json.dumps(stamped, ensure_ascii=False).encode(errors="replace") + b"\n"
    with suppress(OSError):
        numbers = _numbers(folder)
        number = max(numbers, default=1)
        if numbers and os.path.getsize(_file(folder, number)) >= limits.HOOK_LOG_BYTES:
            number += 1
        with open(_file(folder, number), "ab", 0) as file:
            file.write(line)
        for old in numbers:
            if old < number - 1:
                os.unlink(_file(folder, old))


def read(folder: str) -> list[dict[str, Any]]:
    """The entries, oldest first, without any line that a crash left unfinished."""
    entries = []
    for number in _numbers(folder):
        with suppress(FileNotFoundError), open(_file(folder, number), "rb") as file:
            for line in file:
                with suppress(ValueError):
                    entry = quick_json.loads(line)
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


def _file(folder: str, number: int) -> str:
    return os.path.join(folder, f"{_PREFIX}{number}{_SUFFIX}")


def _numbers(folder: str) -> list[int]:
    names = (name.removeprefix(_PREFIX).removesuffix(_SUFFIX) for name in os.listdir(folder))
    return sorted(int(name) for name in names if name.isdecimal())
