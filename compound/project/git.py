"""Running git, and asking it about the checkout."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from compound.base.errors import CompoundError
from compound.project.workspace import is_git_root

# A repository's own settings must not start programs or change the output that is parsed here.
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotepath=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.diffMerges=separate",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
DIFF = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--ignore-submodules=untracked",
)
_PATHS_PER_CALL = 50  # Windows limits the length of a command line.
# Git sets these inside hooks, where they would point every call at one repository.
_HOOK_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}
# And these would change what a path means.
_HOOK_VARIABLES |= {f"GIT_{way}_PATHSPECS" for way in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}


def find_root(folder: Path) -> Path | None:
    return next(filter(is_git_root, (folder, *folder.parents)), None)


def is_usable(folder: Path) -> bool:
    """Whether `folder` is in a repository and git is installed."""
    return find_root(folder) is not None and bool(program())


def program() -> str:
    # Left to itself, Windows would first look in the current folder, which is the repository's.
    name = "git.exe" if os.name == "nt" else "git"
    places = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next(filter(os.path.isfile, places), "")


def _command(folder: Path, arguments: tuple[str, ...]) -> list[str]:
    if not is_usable(folder):
        raise CompoundError("GIT_ERROR", f"This needs git, and a repository at {folder}.")
    return [program(), *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]


def environment() -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    return inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}


def run(folder: Path, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    command, variables = _command(folder, arguments), environment()
    # `git commit -a` stages in an index of its own, which it names to its hooks.
    if "--staged" in arguments and (index := os.environ.get("GIT_INDEX_FILE")):
        variables["GIT_INDEX_FILE"] = os.path.join(find_root(folder) or folder, index)
    done = subprocess.run(command, cwd=folder, input=feed, capture_output=True, env=variables)
    if done.returncode not in ok:
        cause = done.stderr.decode(errors="replace").strip()
        raise CompoundError("GIT_ERROR", f"git {arguments[0]} failed in {folder}: {cause}")
    return done.stdout


def start(folder: Path, *arguments: str) -> Popen[bytes]:
    """A git process to talk to through its pipes."""
    command = _command(folder, arguments)
    return Popen(command, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment())


def fields(output: bytes) -> list[str]:
    return os.fsdecode(output).removesuffix("\0").split("\0") if output else []


def compare(
    folder: Path, command: str, *arguments: str, renames: bool = True, feed: str = ""
) -> list[str]:
    """The fields that `diff` or `log` prints."""

    def ask(detection: str) -> list[str]:
        return fields(run(folder, command, *DIFF, detection, *arguments, feed=os.fsencode(feed)))

    if not renames:
        return ask("--no-renames")
    try:
        return ask("-M")
    except CompoundError:
        # A partial clone lacks the old contents, which an exact rename does not need.
        return ask("-M100%")


def is_shallow(folder: Path) -> bool:
    return run(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"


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
    return sorted(set(fields(listed)))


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
        # With the index, git would die of a path in a submodule that is not checked out.
        output = run(root, "check-ignore", "-z", "--no-index", "--stdin", feed=feed, ok=(0, 1))
        if matching := {name.removeprefix("./") for name in fields(output)}:
            matching.difference_update(fields(run(root, "ls-files", "-z")))
            found.update(names[name] for name in matching)
    return found


def left_out(folder: Path, paths: Iterable[str]) -> dict[str, str]:
    """Of these absent files, those that this checkout would not have anyway, with the cause."""
    paths = list(paths)
    causes = dict.fromkeys(ignored(folder, paths), "it is git-ignored, and not in this checkout")
    for root, names in by_repository(folder, paths).items():
        places = {name: _empty_folder_above(root, name) or name for name in names}
        asked = [f":(literal){place}" for place in sorted(set(places.values()))]
        entries: dict[str, str] = {}
        for at in range(0, len(asked), _PATHS_PER_CALL):
            listed = run(root, "ls-files", "-zts", "--", *asked[at : at + _PATHS_PER_CALL])
            entries |= {row.partition("\t")[2]: row for row in fields(listed)}
        for name, place in places.items():
            if entries.get(name, "").startswith("S"):
                causes[names[name]] = "this sparse checkout leaves it out"
            elif entries.get(place, "")[2:].startswith("160000"):
                causes[names[name]] = f"the submodule {place} is not checked out"
    return causes


def _empty_folder_above(root: Path, name: str) -> str | None:
    above = next(place for place in Path(name).parents if os.path.isdir(root / place))
    return None if os.listdir(root / above) else above.as_posix()


def uncommitted(folder: Path) -> set[str]:
    """Tracked files that differ from HEAD. Unlike `diff`, `status` leaves git's index unlocked."""
    prefix = os.fsdecode(run(folder, "rev-parse", "--show-prefix")).removesuffix("\n")
    quick = ("--no-renames", "--untracked-files=no", "--ignore-submodules=dirty")
    listed = fields(run(folder, "status", "--porcelain", "-z", *quick, "--", "."))
    return {entry[3:].removeprefix(prefix) for entry in listed}


def untracked(folder: Path) -> list[str]:
    return fields(run(folder, "ls-files", "-z", "--others", "--exclude-standard"))


def unmerged(folder: Path) -> set[str]:
    listed = run(folder, "ls-files", "-z", "--unmerged")
    return {row.partition("\t")[2] for row in fields(listed)}


def clean_blobs(folder: Path) -> dict[str, str]:
    """The blob id of each regular tracked file that has no unstaged change."""
    modified = set(fields(run(folder, "ls-files", "-z", "--modified")))
    entries = (entry.split("\t", 1) for entry in fields(run(folder, "ls-files", "-z", "--stage")))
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
