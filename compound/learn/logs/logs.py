"""Finding agents' logs, and streaming their events."""

import io
import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import zstandard

from compound.base import disk, limits, prompts
from compound.base.errors import CompoundError
from compound.base.text import counted, without_cards
from compound.learn.logs import (
    claude_log,
    codex_log,
    copilot_log,
    dsh_log,
    events,
    gemini_log,
    opencode_log,
)
from compound.learn.logs.events import Entry, Header, LogEvent, Prompt, Reply
from compound.project import git
from compound.project.workspace import Workspace
from compound.shell.outcomes import Run

FORMATS = (
    dsh_log.FORMAT,
    claude_log.FORMAT,
    codex_log.FORMAT,
    gemini_log.FORMAT,
    opencode_log.FORMAT,
    copilot_log.FORMAT,
)
HOST_NAMES = f"{', '.join(one.title for one in FORMATS[:-1])} or {FORMATS[-1].title}"
VARIABLES = f"{', '.join(one.variable for one in FORMATS[:-1])} or {FORMATS[-1].variable}"
_HEADER_LINES = 200  # A transcript opens with summaries and snapshots.
_WARNINGS_PER_LOG = _NAMED_STRAYS = 5
_BUFFER_BYTES, _OPENING = 1 << 16, 1000
_END_LENGTH = 100_000
# Agents make a worktree for one task and then remove it, and git forgets it.
_REMOVED = re.compile(r"(.*?[/\\](?:\.|[\w.-]*[_-])?worktrees[/\\][^/\\]+)")


class Checkouts:
    """The workspace as it lies in the repository's other worktrees."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root.resolve()
        self._top = git.find_root(self._root)

    @cached_property
    def _tops(self) -> list[Path]:
        if not self._top or not git.is_usable(self._root):
            return []
        lines = git.run(self._root, "worktree", "list", "--porcelain").splitlines()
        named = (line.removeprefix(b"worktree ") for line in lines if line.startswith(b"worktree "))
        return [Path(os.fsdecode(name)).resolve() for name in named]

    def twin(self, folder: str) -> Path | None:
        """The workspace's root in another worktree, if `folder` is under that root."""
        if not self._top or not os.path.isabs(folder) or not folder.isprintable():
            return None
        real = Path(os.path.realpath(folder))
        tops = [top for top in self._tops if real.is_relative_to(top)]
        if (removed := _REMOVED.match(str(real))) and not os.path.exists(removed[1]):
            beside = tuple(f"{top}{mark}" for top in self._tops for mark in ("__", "-", "."))
            if tops or removed[1].startswith(tuple(f"{start}worktrees" for start in beside)):
                tops.append(Path(removed[1]))
        top = max(tops, key=lambda path: len(path.parts), default=self._top)
        root = top / self._root.relative_to(self._top)
        if top == self._top or not real.is_relative_to(root):
            return None
        if git.find_root(real) != top and top in self._tops and top.exists():
            return None  # Another repository, nested in that one.
        # The log's own spelling, which may pass through a link, is what its paths begin with.
        spelled = (Path(folder), *Path(folder).parents)
        return next((path for path in spelled if Path(os.path.realpath(path)) == root), root)


class Log(NamedTuple):
    path: Path
    format: events.LogFormat
    header: Header
    size: int
    changed: int  # In nanoseconds.

    def require_known_version(self) -> None:
        if self.format.versions and self.header.version not in self.format.versions:
            known = " and ".join(map(str, self.format.versions))
            raise CompoundError(
                "UNSUPPORTED_VERSION",
                f"{self.path} has {self.format.title} log format version "
                f"{self.header.version!s:.20}, and this compound reads versions {known}. "
                "If the log is newer, upgrade compound.",
            )

    def events(self, warnings: list[str], advance: Callable[[int], None]) -> Iterator[LogEvent]:
        """Without cards, and what hosts and other agents put into prompts.

        `advance` is told how many of the file's bytes have been read.
        """
        is_turn, path = self.format.is_turn, self.path
        turns = _entries(path, _lines(path), [], is_turn) if is_turn else ()
        is_database = self.format is opencode_log.FORMAT
        lines = _rows(path, self.header, warnings) if is_database else _lines(path, advance)
        unused = re.compile(self.format.unused)
        used = _entries(path, lines, warnings, lambda one: not unused.search(one, 0, _OPENING))
        entries = _outside(self.format.rewound(turns), used)
        for event in self.format.read(entries, self.header):
            if isinstance(event, Run):
                yield event._replace(output=without_cards(event.output))
            elif isinstance(event, Reply):
                yield Reply(without_cards(event.text))
            elif not isinstance(event, Prompt):
                yield event
            elif not self.header.subagent:
                yield Prompt(prompts.typed(event.text), event.time)


def _outside(spans: Iterable[range], numbered: Iterable[tuple[int, Entry]]) -> Iterator[Entry]:
    ahead = sorted(spans, key=lambda span: span.start, reverse=True)
    for number, entry in numbered:
        while ahead and ahead[-1].stop <= number:
            ahead.pop()
        if not ahead or number < ahead[-1].start:
            yield entry


def named(paths: Iterable[Path], warnings: list[str]) -> list[Log]:
    """The logs at `paths`, or under those that are folders. A stray file stops none of the rest."""
    found: list[Log] = []
    strays = []
    for path in paths:
        problems: list[str] = []
        if path.is_dir():
            files = [*path.rglob("*.jsonl*"), *path.rglob("opencode*.db")]
            own = _recognised(files, problems)
            if own and (skipped := sorted({*map(str, files)} - {str(log.path) for log in own})):
                names = ", ".join(skipped[:_NAMED_STRAYS]) + ", …" * (len(skipped) > _NAMED_STRAYS)
                count = counted(len(skipped), "file")
                strays.append(f"Skipped {count} with no readable log: {names}")
        else:
            own = _recognise(path, problems)
        if not own:
            strays.append(" ".join([f"{path} holds no log of {HOST_NAMES}.", *problems[:1]]))
        found += own
    if not found:
        raise CompoundError("INVALID_INPUT", f"{strays[0]} Name a log, or its folder.")
    warnings += strays
    return found


def of(workspace: Workspace, checkouts: Checkouts, warnings: list[str]) -> list[Log]:
    """The logs of conversations that began in this workspace, in any worktree, oldest first."""
    # Hosts name their folders by a lossy form of the path, so the headers decide.
    homes = ((one, Path(os.environ.get(one.variable) or one.folder)) for one in FORMATS)
    stored = (home.expanduser().glob(glob) for one, home in homes for glob in one.globs)
    found = _recognised(chain.from_iterable(stored), warnings)
    folders = {log.header.folder for log in found}
    own = {folder for folder in folders if checkouts.twin(folder) or _owns(workspace, folder)}
    return [log for log in found if log.header.folder in own]


def _owns(workspace: Workspace, folder: str) -> bool:
    inside = workspace.resolve(folder) if os.path.isabs(folder) else None
    if not inside:
        return inside is not None
    with suppress(CompoundError, OSError):
        # A workspace nested in this one keeps its own lessons.
        return not workspace.resolve(Workspace.open(None, workspace.root / inside).root)
    return False


def _recognised(paths: Iterable[Path], warnings: list[str]) -> list[Log]:
    found = []
    for path in paths:
        problems: list[str] = []
        with suppress(CompoundError, OSError):  # Another project's log may be anything.
            if path.suffix in (".jsonl", ".zstd", ".zst", ".db"):
                found += _recognise(path, problems)
        if path.suffix == ".db":  # It holds every project's conversations, so this one's too.
            warnings += problems[:1]
    return sorted(found, key=lambda log: (log.changed, str(log.path)))


def _recognise(path: Path, problems: list[str]) -> list[Log]:
    if path.exists() and not path.is_file():
        raise CompoundError("UNSAFE_PATH", f"{path} is not a regular file. Name a file.")
    if path.suffix == ".db" and path.exists():
        try:
            return [
                Log(path, opencode_log.FORMAT, *one) for one in opencode_log.conversations(path)
            ]
        except CompoundError as error:
            problems.append(error.message)
    opening = islice(_lines(path), _HEADER_LINES)
    for _, entry in _entries(path, opening, problems, bool):
        for log_format in FORMATS:
            if header := log_format.header(entry, path):
                header = header._replace(conversation=header.conversation or str(path.resolve()))
                status = path.stat()
                return [Log(path, log_format, header, status.st_size, status.st_mtime_ns)]
    return []


def _entries(
    path: Path,
    lines: Iterable[bytes | None],
    warnings: list[str],
    is_wanted: Callable[[bytes], object],
) -> Iterator[tuple[int, Entry]]:
    """Each entry, with its line's number."""
    room, number = len(warnings) + _WARNINGS_PER_LOG, 0
    try:
        for number, line in enumerate(lines, 1):
            if number > limits.LOG_LINES:
                message = f"{path} is over the limit of {limits.LOG_LINES:,} lines."
                raise CompoundError("TOO_LARGE", message)
            if line and (line.isspace() or not is_wanted(line)):
                continue
            if isinstance(entry := _parse(line), dict):
                yield number, entry
            elif entry and len(warnings) < room:
                warnings.append(f"{path}, line {number} is skipped: {entry}.")
    except zstandard.ZstdError as error:
        warnings.append(f"{path} is damaged after line {number}; the rest is skipped: {error}.")


def _rows(path: Path, about: Header, warnings: list[str]) -> Iterator[bytes]:
    try:
        yield from opencode_log.lines(path, about)
    except CompoundError as error:
        warnings.append(f"{error.message} The rest of that conversation is skipped.")


def _lines(path: Path, advance: Callable[[int], None] = lambda _: None) -> Iterator[bytes | None]:
    """Each line, or None for one over the limit, which is never held whole."""
    with io.BufferedReader(io.FileIO(path), _BUFFER_BYTES) as file:
        disk.refuse_over(path.stat().st_size, limits.LOG_BYTES, str(path))
        stream: IO[bytes] = file
        if file.peek(4).startswith(zstandard.FRAME_HEADER):
            # Each read stops at a frame's end, so damage costs none of the frames before it.
            stream = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file))
        total, skipping = 0, False
        while piece := stream.readline(limits.LOG_LINE_BYTES + 1):
            if (total := total + len(piece)) > limits.LOG_BYTES:
                disk.refuse_over(total, limits.LOG_BYTES, f"{path}, decompressed,")
            advance(file.tell())
            too_long = len(piece) > limits.LOG_LINE_BYTES
            if not skipping:
                yield None if too_long else piece
            skipping = too_long and not piece.endswith(b"\n")


def _parse(line: bytes | None) -> dict[str, Any] | str:
    """The entry, or why there is none. A live log's unfinished last line needs no reason."""
    if line is None:
        return f"it is over the limit of {limits.LOG_LINE_BYTES // limits.MIB} MiB"
    with suppress(ValueError, RecursionError):
        text, is_long = line.removeprefix(BOM_UTF8).decode(), len(line) > 2 * _END_LENGTH
        if is_long and events.is_crowded(text):
            return f"it is over the limit of {limits.LOG_LINE_VALUES:,} JSON values"
        if isinstance(entry := json.loads(text, object_hook=_shortened if is_long else None), dict):
            return entry
    return "it is not a JSON object in UTF-8" if line.endswith(b"\n") else ""


def _shortened(fields: dict[str, Any]) -> dict[str, Any]:
    """Of a huge text only the ends are kept, which is where errors are."""
    for key, text in fields.items():
        # DSH's `arguments` are JSON, which must stay whole.
        if isinstance(text, str) and len(text) > 2 * _END_LENGTH and key != "arguments":
            fields[key] = f"{text[:_END_LENGTH]}\n{text[-_END_LENGTH:]}"
    return fields
