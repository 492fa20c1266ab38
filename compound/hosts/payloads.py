"""Text and paths out of a host's payload, in which any value may be of any type."""

from __future__ import annotations

import os
from itertools import islice

from compound.base.light import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

WINDOWS = os.name == "nt"
MOST_FILES, PATH_LENGTH = 50, 4096


def text_of(table: Any, *keys: str) -> str:
    """The strings under `keys`. A value of any other type counts as absent."""
    values = (table.get(key) for key in keys) if isinstance(table, dict) else ()
    return "\n".join(value for value in values if value and isinstance(value, str))


def native(path: str) -> str:
    """On Windows, Git Bash writes `C:/a` as `/c/a`, and Cygwin as `/cygdrive/c/a`."""
    root, _, rest = path.removeprefix("/cygdrive").partition("/")
    drive, _, inside = rest.partition("/")
    if WINDOWS and not root and len(drive) == 1 and drive.isalpha():
        return f"{drive.upper()}:/{inside}"
    return path


def existing(paths: Iterable[str]) -> tuple[str, ...]:
    distinct = dict.fromkeys(map(native, paths))
    return tuple(islice(filter(os.path.isfile, distinct), MOST_FILES))


def with_workdir(arguments: Any, key: str) -> Any:
    """A tool's arguments, with the folder that `key` names as `workdir`."""
    return arguments | {"workdir": arguments.get(key)} if isinstance(arguments, dict) else arguments
