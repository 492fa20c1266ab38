"""The workspace: where its records and state live, and which paths belong to it."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.text import composed
from compound.project import config, git

_DEFAULT_RECORDS = "docs/solutions"
_ENGINEERING_FILE = ".compound-engineering/config.yaml"
_MARKS = (_DEFAULT_RECORDS, config.PROJECT_FILE, _ENGINEERING_FILE)
_CREDENTIAL_FOLDERS = {".ssh", ".aws", ".gnupg"}


class Workspace:
    """One project. Paths inside it are passed around relative to `root`, with `/`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._real_root = os.path.normcase(os.path.realpath(root)).rstrip(os.sep) + os.sep
        self.settings, self.warnings = config.load_project(self.path(config.PROJECT_FILE))
        self.records = self.relative(self.settings.root or self._engineering_records())
        folder = root / self.records
        # The usual folder is absent until the first capture. Any other may be mistyped.
        if not folder.is_dir() and (self.records != _DEFAULT_RECORDS or os.path.lexists(folder)):
            self.warnings.append(self._no_folder())

    def _no_folder(self) -> str:
        told = f"There is no folder {self.records}, so no records were read from it."
        if self.settings.root:
            return f"{told} Check `root` in {config.PROJECT_FILE}."
        if self.records != _DEFAULT_RECORDS:
            return f"{told} Check `docs_root` in {_ENGINEERING_FILE}."
        return f"{told} A file or a broken link has its name."

    @classmethod
    def open(cls, given: str | os.PathLike[str] | None, start: Path | None = None) -> "Workspace":
        """The given folder, or else the one found from `start` or the current folder."""
        if given is None:
            return cls(_discover(Path(os.path.abspath(start or "."))))
        if not str(given).strip():
            raise CompoundError("INVALID_WORKSPACE", "The workspace is blank. Name a folder.")
        root = Path(os.path.abspath(given))
        if not root.exists():
            raise CompoundError("ENOENT", f"The workspace {root} does not exist.")
        if not root.is_dir():
            raise CompoundError("UNSAFE_PATH", f"The workspace {root} is not a folder.")
        return cls(root)

    def found_by(self, start: Path) -> list[Path]:
        """The paths, present or not, that make this the workspace of a folder inside it."""
        between = [one for one in (start, *start.parents) if self.root in one.parents]
        marks = [folder / mark for folder in (*between, self.root) for mark in _MARKS]
        return marks + [folder / ".git" for folder in between]

    def resolve(self, path: str | Path) -> str | None:
        """Where `path` leads after links, or None if that is outside the workspace or in `.git`."""
        if "\0" in str(path):
            return None
        real = os.path.realpath(os.path.join(self.root, path)).rstrip(os.sep) + os.sep
        if not os.path.normcase(real).startswith(self._real_root):
            return None
        inside = real[len(self._real_root) : -1].replace(os.sep, "/")
        return None if ".git" in _parts(inside) else inside

    def path(self, relative: str) -> Path:
        """The absolute path, refused if it leads outside the workspace or into `.git`."""
        if self.resolve(relative) is None:
            raise CompoundError(
                "UNSAFE_PATH",
                f"{relative} leads outside the workspace {self.root}, or into .git. "
                "Use a path inside the workspace.",
            )
        return self.root / relative

    def relative(self, typed: str) -> str:
        """The usual spelling of a path as a person typed it: `./a`, `a\\b` or absolute."""
        slashed = typed.strip().replace("\\", "/")
        if os.name != "nt" and re.match("[A-Za-z]:/|~/", slashed):
            slashed = "/" + slashed  # Another system's absolute path, or a home folder.
        full = Path(os.path.normpath(self.root / slashed))
        self.path(str(full) if os.path.isabs(slashed) else slashed)
        if not slashed.isascii():
            full = _as_on_disk(full)
        if full.is_relative_to(self.root) and self.resolve(full) is not None:
            return full.relative_to(self.root).as_posix()
        return self.resolve(slashed) or "."

    def private(self, paths: list[str]) -> set[str]:
        """Those of `paths` that are never excerpted: git-ignored, or in a credential folder."""
        real = {path: self.resolve(path) for path in paths}
        ignored = git.ignored(self.root, filter(None, real.values()))
        return {
            path
            for path, target in real.items()
            if not target or target in ignored or _CREDENTIAL_FOLDERS & _parts(f"{path}/{target}")
        }

    def state_folder(self, create: bool = True) -> Path | None:
        """This checkout's own folder under `.compound/`, or None if there can be none.

        It is named after the inode and time of a stamp file. Git keeps neither, so state that
        someone committed is never the state that is opened.
        """
        try:
            outer = self._outer_state() if create else self.root / ".compound"
            stamp = (outer / "stamp").lstat()
            folder = outer / f"{stamp.st_ino:x}-{stamp.st_mtime_ns:x}"
            if self.resolve(folder) != f".compound/{folder.name}":
                return None
            if create and not folder.is_dir():
                folder.mkdir(exist_ok=True)
        except (OSError, CompoundError):
            return None
        return folder if folder.is_dir() else None

    def _outer_state(self) -> Path:
        outer = self.root / ".compound"
        if self.resolve(outer) != ".compound" or outer.is_file():
            raise CompoundError("UNSAFE_PATH", f"{outer} is not a plain folder. Remove it.")
        if not outer.is_dir():
            outer.mkdir(exist_ok=True)
        ignore = outer / ".gitignore"
        if not os.path.lexists(ignore):
            disk.write_atomic(ignore, b"*\n")
        if not os.path.lexists(outer / "stamp"):
            os.close(os.open(outer / "stamp", os.O_CREAT | os.O_WRONLY, 0o666))
        return outer

    def lock(self) -> AbstractContextManager[None]:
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

    def _engineering_records(self) -> str:
        if not (self.root / _ENGINEERING_FILE).is_file():
            return _DEFAULT_RECORDS
        data = disk.read_bytes(self.path(_ENGINEERING_FILE), limits.SETTINGS_BYTES)
        text = disk.decode(data, _ENGINEERING_FILE, "INVALID_SETTINGS")
        if not re.search(r"(?m)^[^#\n]*docs_root", text):
            return _DEFAULT_RECORDS
        from compound.base import plain_yaml

        try:
            settings, _ = plain_yaml.load(text)
        except plain_yaml.YamlError as error:
            message = f"{_ENGINEERING_FILE}, line {error.line}: {error.cause}. Mend the YAML."
            raise CompoundError("INVALID_SETTINGS", message) from None
        docs_root = settings.get("docs_root") if isinstance(settings, dict) else None
        return f"{docs_root}/solutions" if docs_root else _DEFAULT_RECORDS


def _as_on_disk(path: Path) -> Path:
    """A name that came from macOS may be decomposed, and is typed composed."""
    if os.path.lexists(path) or not path.name:
        return path
    folder = _as_on_disk(path.parent)
    with suppress(OSError):
        for name in os.listdir(folder):
            if composed(name) == composed(path.name):
                return folder / name
    return folder / path.name


def _parts(path: str) -> set[str]:
    # Windows ignores case, and dots and spaces at the end of a name.
    return {part.rstrip(". ") for part in path.lower().split("/")}


def _discover(start: Path) -> Path:
    git_root = None
    for folder in (start, *start.parents):
        if any(os.path.exists(folder / mark) for mark in _MARKS):
            return folder
        if git.is_root(folder):
            git_root = git_root or folder
            if not _is_submodule(folder):
                break
    return git_root or start


def _is_submodule(folder: Path) -> bool:
    """A submodule with no records of its own uses its parent's."""
    link = folder / ".git"
    return link.is_file() and b"/modules/" in disk.read_bytes(link, limits.SETTINGS_BYTES)
