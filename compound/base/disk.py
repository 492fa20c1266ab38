"""Bounded reads and atomic writes."""

from __future__ import annotations

import os
import stat
import time

from compound.base import quick_json
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.base.limits import KIB, MIB

if TYPE_CHECKING:
    from collections.abc import Mapping
    from contextlib import AbstractContextManager
    from pathlib import Path
    from typing import IO, Any

_LOCK_WAIT_SECONDS = 60
_STATE_BYTES = 256 * MIB
CODE_PAGE = "mbcs" if os.name == "nt" else "utf-8"


class Change(NamedTuple):
    """A file's bytes as they were read, and as they are to be. None stands for no file."""

    old: bytes | None
    new: bytes | None


def read_bytes(path: str | Path, limit: int) -> bytes:
    """A regular file's bytes. Anything else is refused, since opening a pipe would block."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise CompoundError("UNSAFE_PATH", f"{path} is not a regular file. Name a file.")
    refuse_over(status.st_size, limit, str(path))
    with open(path, "rb", 0) as file:
        return file.readall()


def read_state(path: str | Path, default: Any = None) -> Any:
    """A JSON file that compound keeps for itself. One that is absent or damaged holds nothing."""
    try:
        return quick_json.loads(read_bytes(path, _STATE_BYTES))
    except (OSError, ValueError, CompoundError):
        return default


def write_state(path: str | Path, value: object) -> None:
    from pathlib import Path

    write_atomic(Path(path), quick_json.dumps(value).encode())


def read_stream(stream: IO[bytes], limit: int, name: str) -> bytes:
    data = stream.read(limit + 1)
    refuse_over(len(data), limit, name)
    return data


def refuse_over(size: int, limit: int, name: str) -> None:
    if size > limit:
        shown = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"
        raise CompoundError("TOO_LARGE", f"{name} is over the limit of {shown}.")


def decode(data: bytes, name: str, code: str = "INVALID_INPUT", encoding: str = "utf-8") -> str:
    """Text without its BOM. Bytes that do not fit the encoding are refused rather than guessed."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise not_utf8(name, data.count(b"\n", 0, error.start) + 1, code) from None


def decode_output(data: bytes) -> str:
    """What programs printed. On Windows some write UTF-8 to a pipe, and others the code page."""
    lines = []
    for line in data.splitlines(keepends=True):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            lines.append(line.decode(CODE_PAGE, "replace"))
    return "".join(lines).removeprefix("\ufeff")


def is_all_crlf(data: bytes) -> bool:
    return b"\n" in data and data.count(b"\r\n") == data.count(b"\n")


def not_utf8(name: str, line: int, code: str) -> CompoundError:
    return CompoundError(
        code,
        f"{name}, line {line}: the text is not UTF-8 (it may be GBK or UTF-16). "
        "Save it as UTF-8; in PowerShell, use Set-Content -Encoding utf8.",
    )


def locked(path: Path) -> AbstractContextManager[object]:
    """For `with`: a lock that can nest. The system releases it when its process dies."""
    import filelock

    lock = filelock.FileLock(path, _LOCK_WAIT_SECONDS, is_singleton=True)
    try:
        return lock.acquire()
    except filelock.Timeout:
        message = f"Another compound process has held {path} for a minute. Try again."
        raise CompoundError("RECORD_LOCKED", message) from None


def write_atomic(path: Path, data: bytes) -> None:
    """Replace `path` so that a crash leaves the old bytes or the new, with the same mode."""
    path = path.resolve()  # A dotfile manager's link stays a link.
    temporary = path.with_name(f".compound-{os.urandom(6).hex()}.tmp")
    try:
        _stage(path, data, temporary)
        _replace(temporary, path)
    except OSError as error:
        raise _naming(path, error) from None
    finally:
        temporary.unlink(missing_ok=True)


def write_all(changes: Mapping[Path, Change]) -> None:
    """Make every change or none, and none if a file is no longer as it was read. Hold a lock."""
    from compound.base import processes

    staged: dict[Path, Path] = {}
    done: list[Path] = []
    with processes.held():
        try:
            for number, (path, change) in enumerate(changes.items()):
                if change.new is not None:
                    # The same names each time, so that the next run clears what a killed one left.
                    staged[path] = path.resolve().with_name(f".compound-{number}.tmp")
                    _stage(path, change.new, staged[path])
            for path, change in changes.items():
                _require_unchanged(path, change.old)
            # Backwards, so that the files which a kill leaves undone keep their numbers.
            for path in reversed(list(changes)):
                if path in staged:
                    _replace(staged[path], path.resolve())
                else:
                    path.unlink()
                done.append(path)
        except OSError as error:
            for undone in done:
                if (old := changes[undone].old) is None:
                    undone.unlink()
                else:
                    write_atomic(undone, old)
            raise _naming(path, error) from None
        finally:
            for temporary in staged.values():
                temporary.unlink(missing_ok=True)


def _require_unchanged(path: Path, old: bytes | None) -> None:
    if old is None:
        is_same = not path.exists()
    else:
        is_same = path.is_file() and path.stat().st_size == len(old) and path.read_bytes() == old
    if not is_same:
        message = f"{path} changed while compound was at work. Nothing was written; run it again."
        raise CompoundError("CONFLICT", message)


def _stage(path: Path, data: bytes, temporary: Path) -> None:
    temporary.parent.mkdir(parents=True, exist_ok=True)
    temporary.unlink(missing_ok=True)
    with temporary.open("xb") as file:
        if path.exists():
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _naming(path: Path, error: OSError) -> OSError:
    """The error, with the file that was meant in place of its temporary."""
    return OSError(error.errno, error.strerror, str(path))


def _replace(source: Path, target: Path) -> None:
    # Windows refuses the rename while a reader or a virus scanner has the target open.
    if os.name == "nt":
        for pause in (0.02, 0.1, 0.5, 1.0):
            try:
                return os.replace(source, target)
            except PermissionError:
                time.sleep(pause)
    return os.replace(source, target)
