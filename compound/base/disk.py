"""Bounded reads and atomic writes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from compound.base.errors import CompoundError
from compound.base.limits import KIB, MIB

_LOCK_WAIT_SECONDS = 60
CODE_PAGE = "mbcs" if os.name == "nt" else "utf-8"


def read_bytes(path: Path, limit: int) -> bytes:
    """A regular file's bytes. Anything else is refused, since opening a pipe would block."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise CompoundError("UNSAFE_PATH", f"{path} is not a regular file. Name a file.")
    refuse_over(status.st_size, limit, str(path))
    return path.read_bytes()


def read_stream(stream: IO[bytes], limit: int, name: str) -> bytes:
    data = stream.read(limit + 1)
    refuse_over(len(data), limit, name)
    return data


def refuse_over(size: int, limit: int, name: str) -> None:
    if size > limit:
        shown = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"
        raise CompoundError("TOO_LARGE", f"{name} is over the limit of {shown}.")


def decode(data: bytes, name: str, code: str = "INVALID_INPUT", encoding: str = "utf-8-sig") -> str:
    """Text without its BOM. Bytes that do not fit the encoding are refused rather than guessed."""
    try:
        return data.decode(encoding)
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


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A lock that can nest. The system releases it when its process dies."""
    import filelock

    lock = filelock.FileLock(path, _LOCK_WAIT_SECONDS, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        message = f"Another compound process has held {path} for a minute. Try again."
        raise CompoundError("RECORD_LOCKED", message) from None
    try:
        yield
    finally:
        lock.release()


def write_atomic(path: Path, data: bytes, temporary_name: str | None = None) -> None:
    """Replace `path` so that a crash leaves the old bytes or the new, with the same mode."""
    path = path.resolve()  # A dotfile manager's link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(temporary_name or f".compound-{os.urandom(6).hex()}.tmp")
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as file:
            if path.exists():
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    # Windows refuses the rename while a reader or a virus scanner has the target open.
    import time

    if os.name == "nt":
        for pause in (0.02, 0.1, 0.5, 1.0):
            try:
                return os.replace(source, target)
            except PermissionError:
                time.sleep(pause)
    return os.replace(source, target)
