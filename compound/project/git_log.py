"""What git's history holds: commits, the files that they changed, and those files' contents."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple, Self

from compound.project import git

_RAW = ("--raw", "--no-abbrev", "-z")


class Edit(NamedTuple):
    """One file in a change. A blob is None on the side where there is no such file."""

    old_path: str
    path: str
    old_blob: str | None
    blob: str | None
    is_plain: bool = True  # It is a file now, and no link or submodule.


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    subject: str
    edits: list[Edit]


def commits(
    folder: Path,
    *options: str,
    revisions: Iterable[str] = (),
    paths: Iterable[str] = (),
    renames: bool = False,
) -> list[Commit]:
    """`git log` with these revisions and options, newest first."""
    layout = "--format=%H %cs %P%x00>%s"
    lines = [*revisions, "--", *(f":(literal){path}" for path in paths if "\n" not in path)]
    arguments = (*_RAW, layout, "--topo-order", *options, "--stdin")
    output = git.compare(folder, "log", *arguments, renames=renames, feed="\n".join(lines) + "\n")
    found: list[Commit] = []
    fields = iter(output)
    for field in fields:
        if field.lstrip().startswith(":"):
            found[-1].edits.append(_edit(field, fields))
        elif field.strip():
            sha, date, *parents = field.split()
            found.append(Commit(sha, parents, date, _text(next(fields)), []))
    return found


def patches(folder: Path, ids: list[str]) -> dict[str, str]:
    """Each commit's patch, without context. A large file counts as binary."""
    if not ids:
        return {}
    form = ("-U0", "--inter-hunk-context=0", "--dst-prefix=b/", "--no-renames", *git.DIFF)
    log = ("log", "--no-walk", "--format=commit %H", *form, "--stdin")
    output = git.run(folder, "-c", "core.bigFileThreshold=512k", *log, feed="\n".join(ids).encode())
    entries = f"\n{output.decode(errors='replace')}".split("\ncommit ")[1:]
    return {entry.partition("\n")[0]: entry for entry in entries}


def edits(folder: Path, *revisions: str, renames: bool = False) -> list[Edit]:
    """What differs between two revisions, or between one and the working tree."""
    fields = iter(git.compare(folder, "diff", *_RAW, *revisions, "--", renames=renames))
    return [_edit(field, fields) for field in fields]


def changes(folder: Path, *revisions: str) -> dict[str, str | None]:
    """Each path that differs, with its new name, or None if it was deleted."""
    found = edits(folder, *revisions, renames=True)
    return {edit.old_path: edit.path if edit.blob else None for edit in found}


def _edit(about: str, fields: Iterator[str]) -> Edit:
    _, mode, old_blob, blob, status = about.split()
    old_path = next(fields)
    path = next(fields) if status[0] in "RC" else old_path
    before, after = None if status == "A" else old_blob, None if status == "D" else blob
    return Edit(old_path, path, before, after, mode.startswith("100"))


def tree(folder: Path, revision: str) -> dict[str, str]:
    """Each file's blob at `revision`. Links and submodules have "" for one."""
    rows = (row.split("\t", 1) for row in git.fields(git.run(folder, "ls-tree", "-rz", revision)))
    return {path: about.split()[2] if about.startswith("100") else "" for about, path in rows}


def parents(folder: Path, *revisions: str) -> dict[str, list[str]]:
    rows = git.run(folder, "rev-list", "--parents", *revisions, "--").decode().splitlines()
    return {sha: rest for sha, *rest in map(str.split, rows)}


class Revision(NamedTuple):
    commit: str
    date: str
    author: str
    subject: str
    path: str  # The file's name then.


def history(folder: Path, path: str) -> list[Revision]:
    """A file's commits across renames, newest first."""
    if not git.find_commit(folder, "HEAD"):
        return []
    layout = "--format=%H%x00%aI%x00>%an%x00>%s"
    listed = iter(git.compare(folder, "log", *_RAW, "--follow", layout, "--", f":(literal){path}"))
    revisions: list[Revision] = []
    for field in listed:
        if field.lstrip().startswith(":"):
            revisions[-1] = revisions[-1]._replace(path=_edit(field, listed).path)
            if field.split()[-1].startswith("C"):
                break  # A copy begins a new file; earlier commits belong to the original.
        elif field.strip():
            date, author, subject = next(listed), _text(next(listed)), _text(next(listed))
            revisions.append(Revision(field.strip(), date, author, subject, path))
    return revisions


def _text(field: str) -> str:
    """Without the `>` that keeps an empty field from looking like the end of an entry."""
    return os.fsencode(field[1:]).decode(errors="replace")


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
