"""Every call to git."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from compound.base.errors import CompoundError

# A repository's own settings must not start programs or change the output that is parsed here.
_SAFE = (
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.quotepath=false",
    "-c",
    "log.showSignature=false",
)
_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--relative", "-M")
# Git sets these inside hooks, where they would point every call at one repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def find_root(folder: Path) -> Path | None:
    return next(filter(is_root, (folder, *folder.parents)), None)


def is_root(folder: Path) -> bool:
    # Sandboxes leave empty folders named `.git`, which git ignores.
    return os.path.isfile(folder / ".git") or os.path.exists(folder / ".git" / "HEAD")


def is_usable(folder: Path) -> bool:
    """Whether `folder` is in a repository and git is installed."""
    return find_root(folder) is not None and bool(_program())


def _program() -> str:
    # Left to itself, Windows would first look in the current folder, which is the repository's.
    name = "git.exe" if os.name == "nt" else "git"
    places = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next(filter(os.path.isfile, places), "")


def run(folder: Path, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    import subprocess

    if not is_usable(folder):
        raise CompoundError("GIT_ERROR", f"This needs git, and a repository at {folder}.")
    environment = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    done = subprocess.run(
        [_program(), *_SAFE, *arguments],
        cwd=folder,
        input=feed,
        capture_output=True,
        env=environment | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
    )
    if done.returncode not in ok:
        cause = done.stderr.decode(errors="replace").strip()
        raise CompoundError("GIT_ERROR", f"git {arguments[0]} failed in {folder}: {cause}")
    return done.stdout


def _fields(output: bytes) -> list[str]:
    return [os.fsdecode(field) for field in output.split(b"\0") if field]


def common_folder(folder: Path) -> Path:
    """The `.git` folder that all worktrees share."""
    return folder / os.fsdecode(run(folder, "rev-parse", "--git-common-dir").strip())


def find_commit(folder: Path, revision: str) -> str | None:
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return run(folder, *arguments, ok=(0, 1)).decode().strip() or None


def commit(folder: Path, revision: str) -> str:
    if found := find_commit(folder, revision):
        return found
    raise CompoundError(
        "GIT_ERROR", f"git knows no commit {revision!r}. Check the name, or fetch it first."
    )


def merge_base(folder: Path, first: str, second: str) -> str | None:
    return run(folder, "merge-base", first, second, ok=(0, 1)).decode().strip() or None


def files(folder: Path) -> list[str]:
    """Tracked and untracked files that are not ignored."""
    listed = run(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted(set(_fields(listed)))


def by_repository(folder: Path, paths: Iterable[str]) -> dict[Path, dict[str, str]]:
    """`paths` under the root of the repository or submodule that holds each, by its name there."""
    groups: dict[Path, dict[str, str]] = {}
    for path in paths:
        if root := find_root((folder / path).parent):
            groups.setdefault(root, {})[(folder / path).relative_to(root).as_posix()] = path
    return {root: names for root, names in groups.items() if is_usable(root)}


def ignored(folder: Path, paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for root, names in by_repository(folder, paths).items():
        feed = b"".join(os.fsencode(f"./{name}\0") for name in names)
        output = run(root, "check-ignore", "-z", "--stdin", feed=feed, ok=(0, 1))
        found.update(names[name.removeprefix("./")] for name in _fields(output))
    return found


def contents(folder: Path, revision: str, paths: Iterable[str], limit: int) -> dict[str, bytes]:
    """The files as they were at `revision`, leaving out the absent and those over `limit`."""
    found = versions(folder, [(revision, path) for path in paths], limit)
    return {path: data for (_, path), data in found.items()}


def versions(
    folder: Path, wanted: list[tuple[str, str]], limit: int
) -> dict[tuple[str, str], bytes]:
    """The same for any number of (revision, path), in two calls."""
    names = [name for name in wanted if "\n" not in name[1]]
    feed = b"".join(os.fsencode(f"{revision}:./{path}\n") for revision, path in names)
    rows = [row.split() for row in run(folder, "cat-file", "--batch-check", feed=feed).splitlines()]
    blobs = {
        name: (row[0], int(row[2]))
        for name, row in zip(names, rows, strict=True)
        if row[1] == b"blob" and row[-1].isdigit() and int(row[2]) <= limit
    }
    feed = b"".join(blob + b"\n" for blob, _ in blobs.values())
    output, position, found = run(folder, "cat-file", "--batch", feed=feed), 0, {}
    for name, (_, size) in blobs.items():
        position = output.index(b"\n", position) + 1
        found[name] = output[position : position + size]
        position += size + 1
    return found


def changes(folder: Path, *revisions: str) -> dict[str, str | None]:
    """Each path that differs between two revisions, or between one and the working tree.

    The value is the path's new name, or None if it was deleted.
    """
    fields = iter(_fields(run(folder, "diff", *_DIFF, "--name-status", "-z", *revisions, "--")))
    changed: dict[str, str | None] = {}
    for status in fields:
        path = next(fields)
        if status[0] in "RC":
            changed[path] = next(fields)
        else:
            changed[path] = None if status == "D" else path
    return changed


def untracked(folder: Path) -> list[str]:
    return _fields(run(folder, "ls-files", "-z", "--others", "--exclude-standard"))


def file_moves(folder: Path, commits: int) -> list[list[tuple[str | None, str | None]]]:
    """For each of the last `commits` and for what is uncommitted, oldest first, the files that it
    renames (old, new), adds (None, new) and deletes (old, None)."""
    if not find_commit(folder, "HEAD"):
        return []
    options = (*_DIFF, "--diff-filter=ADR", "--name-status", "-z")
    # The filter would make `git log -n` walk all history, so the commits are chosen first.
    recent = run(folder, "rev-list", f"--max-count={commits}", "--topo-order", "--reverse", "HEAD")
    committed = _fields(run(folder, "diff-tree", "--stdin", "-r", *options, feed=recent))
    fields = iter([*committed, "now", *_fields(run(folder, "diff", *options, "HEAD", "--"))])
    steps: list[list[tuple[str | None, str | None]]] = []
    for field in fields:
        if field[0] in "ADR":
            old = None if field == "A" else next(fields)
            steps[-1].append((old, None if field == "D" else next(fields)))
        else:  # A commit's id.
            steps.append([])
    steps[-1] += [(None, path) for path in untracked(folder)]
    return steps


class Revision(NamedTuple):
    commit: str
    date: str
    author: str
    subject: str
    path: str  # The file's name then.


def history(folder: Path, path: str) -> list[Revision]:
    """A file's commits across renames, newest first."""
    if not find_commit(folder, "HEAD"):
        return []
    layout = "--format=%x00%x00%H%x00%aI%x00%an%x00>%s"
    arguments = ("log", *_DIFF, "--follow", "--name-status", "-z", layout)
    output = run(folder, *arguments, "--", f":(literal){path}")
    revisions = []
    for entry in filter(None, output.split(b"\0\0")):
        sha, date, author, subject, *change = (
            entry.strip(b"\0").decode(errors="replace").split("\0")
        )
        revisions.append(Revision(sha, date, author, subject[1:], change[-1] if change else path))
        if change and change[0].strip().startswith("C"):
            break  # A copy begins a new file; earlier commits belong to the original.
    return revisions


def clean_blobs(folder: Path) -> dict[str, str]:
    """The blob id of each regular tracked file that has no unstaged change."""
    modified = set(_fields(run(folder, "ls-files", "-z", "--modified")))
    entries = (entry.split("\t", 1) for entry in _fields(run(folder, "ls-files", "-z", "--stage")))
    return {
        path: about.split()[1]
        for about, path in entries
        if about.startswith("100") and path not in modified
    }


def blob_ids(folder: Path, paths: list[str]) -> dict[str, str]:
    """The id that each file would have if it were committed now."""
    names = [path for path in paths if "\n" not in path]
    feed = b"".join(os.fsencode(f"{folder / path}\n") for path in names)
    ids = run(folder, "hash-object", "--stdin-paths", feed=feed).decode().split() if names else []
    return dict(zip(names, ids, strict=True))
