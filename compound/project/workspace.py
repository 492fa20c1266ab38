"""The workspace: where its records and state live, and which paths belong to it."""

from __future__ import annotations

import os
from functools import cached_property

from compound.base import disk, limits
from compound.base.errors import CompoundError, as_compound_error
from compound.base.light import TYPE_CHECKING, suppress
from compound.base.text import composed, short_hash
from compound.project import config

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from contextlib import AbstractContextManager
    from pathlib import Path
    from typing import Any

    from compound.project.packs import Shelf

SUFFIXES = (".md", ".mdx", ".mdc", ".markdown")
_DEFAULT_RECORDS = "docs/solutions"
ENGINEERING_FILE = ".compound-engineering/config.yaml"
_PERSONAL_ENGINEERING_FILE = ".compound-engineering/config.local.yaml"
_MARKS = (_DEFAULT_RECORDS, config.PROJECT_FILE, ENGINEERING_FILE)
_CREDENTIAL_FOLDERS = {".ssh", ".aws", ".gnupg"}


class Workspace:
    """One project. Paths inside it are passed around relative to `root`, with `/`."""

    is_shelf = False

    def __init__(self, folder: str | Path) -> None:
        self.folder = os.fspath(folder)
        self.real_folder = os.path.realpath(folder)
        self._real_root = os.path.normcase(self.real_folder).rstrip(os.sep) + os.sep
        file = self._checked(config.PROJECT_FILE)
        state = self.state_folder(create=False) if os.path.exists(file) else None
        self.settings, self.warnings = config.load_project(file, state)
        self.records = self.relative(self.settings.root or self._engineering_records())
        records = os.path.join(folder, self.records)
        # The usual folder is absent until the first capture. Any other may be mistyped.
        is_expected = self.records != _DEFAULT_RECORDS or os.path.lexists(records)
        if is_expected and not os.path.isdir(records):
            self.warnings.append(self._no_folder())

    @cached_property
    def root(self) -> Path:
        """`folder`, for code that can afford to load pathlib."""
        from pathlib import Path

        return Path(self.folder)

    def _no_folder(self) -> str:
        told = f"There is no folder {self.records}, so no records were read from it."
        if self.settings.root:
            return f"{told} Check `root` in {config.PROJECT_FILE}."
        if self.records != _DEFAULT_RECORDS:
            return f"{told} Check `docs_root` in {ENGINEERING_FILE}."
        return f"{told} A file or a broken link has its name."

    @classmethod
    def open(
        cls, given: str | os.PathLike[str] | None, start: str | Path | None = None
    ) -> Workspace:
        """The given folder, or else the one found from `start`."""
        if given is None:
            return cls(_discover(os.path.abspath(start or ".")))
        if not str(given).strip():
            raise CompoundError("INVALID_WORKSPACE", "The workspace is blank. Name a folder.")
        root = os.path.abspath(given)
        if not os.path.exists(root):
            raise CompoundError("ENOENT", f"The workspace {root} does not exist.")
        if not os.path.isdir(root):
            raise CompoundError("UNSAFE_PATH", f"The workspace {root} is not a folder.")
        return cls(root)

    def has_lessons(self) -> bool:
        """Where there are none, compound writes nothing."""
        top = os.path.join(self.folder, self.records)
        return bool(self.settings.documents or self.declared_packs) or any(
            name.lower().endswith(SUFFIXES) and (folder != top or name.lower() != "readme.md")
            for folder, _, names in os.walk(top)
            for name in names
        )

    def resolve(self, path: str | Path) -> str | None:
        """Where `path` leads after links, or None if that is outside the workspace or in `.git`."""
        if "\0" in str(path):
            return None
        real = os.path.realpath(os.path.join(self.folder, path)).rstrip(os.sep) + os.sep
        if not os.path.normcase(real).startswith(self._real_root):
            return None
        inside = real[len(self._real_root) : -1].replace(os.sep, "/")
        return None if ".git" in _parts(inside) else inside

    def path(self, relative: str) -> Path:
        """The absolute path, refused if it leads outside the workspace or into `.git`."""
        self._checked(relative)
        return self.root / relative

    def _checked(self, relative: str) -> str:
        if self.resolve(relative) is None:
            raise CompoundError(
                "UNSAFE_PATH",
                f"{relative} leads outside the workspace {self.folder}, or into .git. "
                "Use a path inside the workspace.",
            )
        return os.path.join(self.folder, relative)

    def relative(self, typed: str) -> str:
        """The usual spelling of a path as a person typed it: `./a`, `a\\b` or absolute."""
        slashed = typed.strip().replace("\\", "/")
        if os.name != "nt" and (slashed[1:3] == ":/" or slashed[:2] == "~/"):
            slashed = "/" + slashed  # Another system's absolute path, or a home folder.
        full = os.path.normpath(os.path.join(self.folder, slashed))
        self._checked(full if os.path.isabs(slashed) else slashed)
        if not slashed.isascii():
            full = _as_on_disk(full)
        top = os.path.join(self.folder, "")
        is_below = os.path.normcase(full).startswith(os.path.normcase(top))
        if is_below and self.resolve(full) is not None:
            return full[len(top) :].replace(os.sep, "/") or "."
        return self.resolve(slashed) or "."

    def private(self, paths: list[str]) -> set[str]:
        """Those of `paths` that are never excerpted: git-ignored, or in a credential folder."""
        from compound.project import git

        real = {path: self.resolve(path) for path in paths}
        ignored = git.ignored(self.root, filter(None, real.values()))
        return {
            path
            for path, target in real.items()
            if not target or target in ignored or _CREDENTIAL_FOLDERS & _parts(f"{path}/{target}")
        }

    def state_folder(self, create: bool = True) -> str | None:
        """This checkout's own folder under `.compound/`, or None if there can be none.

        It is named after the inode and time of a stamp file. Git keeps neither, so state that
        someone committed is never the state that is opened.
        """
        try:
            outer = self._outer_state() if create else os.path.join(self.folder, ".compound")
            stamp = os.lstat(os.path.join(outer, "stamp"))
            name = f"{stamp.st_ino:x}-{stamp.st_mtime_ns:x}"
            folder = os.path.join(outer, name)
            if self.resolve(folder) != f".compound/{name}":
                return None
            if create and not os.path.isdir(folder):
                os.makedirs(folder, exist_ok=True)
        except (OSError, CompoundError):
            return None
        return folder if os.path.isdir(folder) else None

    def _outer_state(self) -> str:
        outer = os.path.join(self.folder, ".compound")
        if self.resolve(outer) != ".compound" or os.path.isfile(outer):
            raise CompoundError("UNSAFE_PATH", f"{outer} is not a plain folder. Remove it.")
        if not os.path.lexists(os.path.join(outer, ".gitignore")):
            disk.write_atomic(self.root / ".compound" / ".gitignore", b"*\n")
        if not os.path.lexists(stamp := os.path.join(outer, "stamp")):
            os.close(os.open(stamp, os.O_CREAT | os.O_WRONLY, 0o666))
        return outer

    def git_root(self) -> str | None:
        return next(filter(is_git_root, _upwards(os.path.realpath(self.folder))), None)

    def git_folder(self) -> str | None:
        """This worktree's own, found without running git."""
        if not (top := self.git_root()):
            return None
        own = os.path.join(top, ".git")
        if os.path.isfile(own):
            return os.path.join(top, _first_line(own).removeprefix("gitdir:").strip())
        return own

    def folder_in_git(self, kind: str) -> str | None:
        """A folder in git's own, which all worktrees share. It may not exist yet."""
        if not (own := self.git_folder()):
            return None
        if os.path.isfile(common := os.path.join(own, "commondir")):
            own = os.path.join(own, _first_line(common))
        if not os.path.exists(os.path.join(own, "HEAD")):
            return None
        inside = os.path.relpath(os.path.realpath(self.folder), self.git_root())
        name = "root" if inside == "." else short_hash(inside.replace(os.sep, "/"))
        return os.path.join(os.path.realpath(own), "compound", kind, name)

    def shared_folder(self, kind: str) -> str | None:
        """As `folder_in_git`. Without git, it is in the checkout's own state, if there is any."""
        if common := self.folder_in_git(kind):
            return common
        state = self.state_folder(create=False)
        return state and os.path.join(state, kind)

    def lock(self) -> AbstractContextManager[object]:
        """Held around each read-then-write."""
        self._outer_state()
        return disk.locked(self.path(".compound/write.lock"))

    def write(self, relative: str, data: bytes, old: bytes | None = None) -> None:
        """Write a new file, or one that still holds `old`."""
        self.write_all({relative: disk.Change(old, data)})

    def write_all(self, changes: Mapping[str, disk.Change]) -> None:
        """Every change or none. The lock keeps out compound alone, so each file is compared too."""
        real = {self.path(path): one for path, one in changes.items() if one.old != one.new}
        if real:
            with self.lock():
                disk.write_all(real)

    def _engineering(self, file: str, key: str) -> Any:
        """One of Compound Engineering's settings. Its template has each of them as a comment."""
        if not os.path.isfile(os.path.join(self.folder, file)):
            return None
        data = disk.read_bytes(self._checked(file), limits.SETTINGS_BYTES)
        if not any(key.encode() in line.partition(b"#")[0] for line in data.split(b"\n")):
            return None
        text, state = disk.decode(data, file, "INVALID_SETTINGS"), self.state_folder(create=False)
        answer = state and os.path.join(state, f"{os.path.basename(file)}.json")
        return config.kept(text, lambda text: yaml_settings(text, file), answer).get(key)

    def _engineering_records(self) -> str:
        docs_root = self._engineering(ENGINEERING_FILE, "docs_root")
        return f"{docs_root}/solutions" if docs_root else _DEFAULT_RECORDS

    @cached_property
    def declared_packs(self) -> list[tuple[str, object]]:
        """Each entry as it is written, or the fault of its file, after that file's name."""
        found = [(config.PROJECT_FILE, entry) for entry in self.settings.packs]
        for file in (ENGINEERING_FILE, _PERSONAL_ENGINEERING_FILE):
            try:
                entries = self._engineering(file, "packs") or []
            except (CompoundError, OSError) as error:
                entries = [as_compound_error(error)]
            found += [(file, one) for one in (entries if isinstance(entries, list) else [entries])]
        return found

    @cached_property
    def shelf(self) -> Shelf | None:
        """The packs, if the project declares any."""
        if not self.declared_packs:
            return None
        from compound.project.packs import Shelf

        return Shelf(self)

    def pack_name(self, path: str) -> str:
        """That of the pack which has this lesson. Only a shelf has any."""
        return ""

    @property
    def contents(self) -> list[object]:
        """What decides which files are its lessons."""
        return [self.folder, self.records, self.settings.documents]


def yaml_settings(text: str, file: str) -> dict[str, Any]:
    from compound.base import plain_yaml

    try:
        settings, _ = plain_yaml.load(text)
    except plain_yaml.YamlError as error:
        message = f"{file}, line {error.line}: {error.cause}. Mend the YAML."
        raise CompoundError("INVALID_SETTINGS", message) from None
    return settings if isinstance(settings, dict) else {}


def _as_on_disk(path: str) -> str:
    """A name that came from macOS may be decomposed, and is typed composed."""
    parent, typed = os.path.split(path)
    if os.path.lexists(path) or not typed:
        return path
    folder = _as_on_disk(parent)
    with suppress(OSError):
        for name in os.listdir(folder):
            if composed(name) == composed(typed):
                return os.path.join(folder, name)
    return os.path.join(folder, typed)


def _parts(path: str) -> set[str]:
    # Windows ignores case, and dots and spaces at the end of a name.
    return {part.rstrip(". ") for part in path.lower().split("/")}


def _discover(start: str) -> str:
    git_root = None
    for folder in _upwards(start):
        if any(os.path.exists(os.path.join(folder, mark)) for mark in _MARKS):
            return folder
        if is_git_root(folder):
            git_root = git_root or folder
            link = os.path.join(folder, ".git")
            # A submodule with no records of its own uses its parent's.
            if not (os.path.isfile(link) and "/modules/" in _first_line(link)):
                break
    return git_root or start


def is_git_root(folder: str | Path) -> bool:
    # Sandboxes leave empty folders named `.git`, which git ignores.
    own = os.path.join(folder, ".git")
    return os.path.isfile(own) or os.path.exists(os.path.join(own, "HEAD"))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _first_line(file: str) -> str:
    return os.fsdecode(disk.read_bytes(file, limits.SETTINGS_BYTES)).partition("\n")[0].strip()
