"""Packs: other people's lessons that a project declares, read where they lie and never edited.

The entries and the layout of rule packs are those of Compound Engineering's Compound Packs.
Only a project that declares a pack loads this.
"""

from __future__ import annotations

import os

from compound.base import disk, limits
from compound.base.errors import CompoundError
from compound.base.light import TYPE_CHECKING, NamedTuple, suppress
from compound.base.text import checksum
from compound.project import config
from compound.project.workspace import SUFFIXES, Workspace

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_KEYS = ("source", "ref", "path", "pack", "id")
_REMOTE = ("https://", "ssh://", "file://")
_FRONT_MATTER_BYTES = 64 * limits.KIB
_NOT_LESSONS = ("readme", "template")


class Source(NamedTuple):
    """One entry of the settings. With a `ref` it is fetched, and without one it is a folder."""

    file: str  # The settings that declare it.
    address: str  # For git alone: it may hold a credential.
    shown: str
    ref: str
    path: str
    wanted: tuple[str, ...] | None
    rename: str

    @property
    def label(self) -> str:
        return f"{self.shown} at {self.ref}" if self.ref else self.shown

    @property
    def is_records_folder(self) -> bool:
        return "solutions" in self.path.split("/")


class Pack(NamedTuple):
    name: str
    folder: str  # It ends in `/`.
    has_records: bool  # Lessons at any depth. Otherwise rules, at the top alone.
    boundary: str  # No link is followed out of this.
    source: Source


class Problem(NamedTuple):
    """Why a declared pack is not read."""

    file: str
    message: str
    unsynced: Source | None = None  # If all that it needs is a `sync`.


class Receipt:
    """What `sync` last did for a source, in the cache that all of a user's projects share."""

    def __init__(self, own: Workspace, source: Source) -> None:
        # A folder is named for one project, so that another cannot read it unasked.
        self.key = [source.shown, source.ref or own.folder, source.path]
        name = f"{checksum(ascii(self.key).encode()):016x}"
        self.folder = os.path.join(config.user_folder(), "packs", name)
        self.file = os.path.join(self.folder, "synced.json")

    def read(self) -> dict[str, Any]:
        """`root` is the folder to read. A copy has its `commit` and `packs` too."""
        found = disk.read_state(self.file)
        is_ours = isinstance(found, dict) and found.get("key") == self.key
        return found if is_ours and os.path.isdir(found["root"]) else {}

    def write(self, **facts: object) -> None:
        disk.write_state(self.file, {"key": self.key, **facts})


class Shelf(Workspace):
    """All of a project's packs as one workspace, so that one index serves them.

    A lesson's path is absolute, and the shelf has no code: what a lesson cites is never opened.
    """

    is_shelf = True

    def __init__(self, own: Workspace) -> None:
        self.own, self.folder = own, os.path.join(own.folder, ".compound", "packs")
        self.settings, self.records = config.ProjectSettings(), "."
        self.declared_packs = []
        self.sources: list[Source] = []
        self.packs: list[Pack] = []
        self.problems: list[Problem] = []
        for file, entry in own.declared_packs:
            try:
                if isinstance(entry, CompoundError):
                    raise ValueError(f"No pack is read from {entry}")
                self.sources.append(source := _source(own, file, entry))
                self._add(source)
            except (ValueError, OSError) as error:
                self.problems.append(Problem(file, str(error)))
        self.warnings = [problem.message for problem in self.problems]

    def _add(self, source: Source) -> None:
        root = None if source.ref else inside(self.own, source)
        receipt = {} if root else Receipt(self.own, source).read()
        if not (root := root or receipt.get("root")):
            how = "fetches" if source.ref else "lets this project read"
            told = f"A pack's lessons and guards are missing. `compound sync` {how} {source.label}."
            self.problems.append(Problem(source.file, told, source))
            return
        if source.ref:  # Its layout was looked at once, when it was fetched.
            found = [
                Pack(name, folder, has_records, boundary, source)
                for name, folder, has_records, boundary in receipt["packs"]
            ]
        elif os.path.isdir(root):
            found = published(source, root)
        else:
            raise ValueError(f"{source.file}: there is no folder {source.label}.")
        found, taken = _chosen(source, found), {pack.name for pack in self.packs}
        self.packs += [pack for pack in found if pack.name not in taken]
        if twice := taken.intersection(pack.name for pack in found):
            message = f"A second pack named {min(twice)} is not read. Give it another `id`."
            raise ValueError(f"{source.file}: {message}")

    @property
    def contents(self) -> list[object]:
        return [pack[1:4] for pack in self.packs]

    def has_lessons(self) -> bool:
        return bool(self.packs)

    def pack(self, path: str) -> Pack | None:
        holding = (pack for pack in self.packs if path.startswith(pack.folder))
        return max(holding, key=lambda pack: len(pack.folder), default=None)

    def pack_name(self, path: str) -> str:
        return pack.name if (pack := self.pack(path)) else ""

    def place(self, path: str) -> str | None:
        """The shelf's name for this file of the project, if it lies in a pack."""
        real = os.path.realpath(os.path.join(self.own.folder, path)).replace(os.sep, "/")
        pack = self.pack(real)
        return real if pack and (pack.has_records or "/" not in real[len(pack.folder) :]) else None

    def live_folders(self) -> list[str]:
        """Those whose files may change. A fetched copy never does."""
        live = (pack for pack in self.packs if not pack.source.ref)
        return [folder for pack in live for folder, _ in _walk(pack)]

    def resolve(self, path: object) -> None:
        return None

    def _checked(self, relative: str) -> str:
        raise CompoundError("UNSAFE_PATH", "it is in the pack's own repository")

    def git_root(self) -> None:
        return None

    def state_folder(self, create: bool = True) -> str | None:
        if outer := self.own.state_folder(create):
            with suppress(OSError):
                if not os.path.isdir(folder := os.path.join(outer, "packs")):
                    os.mkdir(folder)
                return folder
        return None


def _source(own: Workspace, file: str, entry: Any) -> Source:
    def refuse(cause: str) -> ValueError:
        return ValueError(f"{file}: a pack is not read, since {cause}.")

    if not isinstance(entry, dict) or not entry.get("source"):
        raise refuse("each entry under `packs` needs a `source`")
    if unknown := entry.keys() - _KEYS:
        raise refuse(f"`{min(unknown)}` is not one of {', '.join(_KEYS)}")
    wanted = [chosen] if isinstance(chosen := entry.get("pack"), str) else chosen
    texts = [entry.get(key) or "" for key in _KEYS if key != "pack"]
    words = [*texts, *wanted] if isinstance(wanted, list) else [*texts, wanted or ""]
    if not all(isinstance(word, str) and word.isprintable() for word in words):
        raise refuse("each of its values must be one line of text")
    address, ref, path, rename = texts
    path = path.replace("\\", "/").strip("/")
    repository, is_page, place = address.partition("/tree/")
    if is_page and repository.startswith("https://github.com/") and repository.count("/") == 4:
        its_ref, _, its_path = place.strip("/").partition("/")
        if ref not in ("", its_ref) or path not in ("", its_path):
            raise refuse("its address names another `ref` or `path`. Remove one")
        address, ref, path = repository, its_ref, its_path
    host, colon, _ = address.partition(":")
    is_remote = bool(colon) and len(host) > 1 and not {"/", "\\"} & set(host)
    if is_remote and not (address.startswith(_REMOTE) or ("@" in host and "::" not in address)):
        raise refuse("its source is not https, ssh or local")
    if address[0] == "-" or "://-" in address or "@-" in address:
        raise refuse("git would take its source for an option")
    if ref.startswith(("-", "+")) or set(ref) & set(" :*?[^~\\"):
        raise refuse("its `ref` is not a tag, a branch or a commit")
    if ".." in path.split("/") or ":" in path:
        raise refuse("its `path` leads out of its source")
    if not (shown := _without_credentials(address)):
        raise refuse("its source has an ssh password, or a sign before `@` that needs %-encoding")
    if is_remote and not ref:
        raise refuse(f"{shown} needs a `ref`: a tag, a branch or a commit")
    if not is_remote:
        if (ref or path) and file != config.PROJECT_FILE:
            raise refuse("`ref` and `path` are for a git address, and a folder is read as it is")
        address = os.path.abspath(os.path.join(own.folder, os.path.expanduser(address)))
    path = "/".join(part for part in path.split("/") if part not in ("", "."))
    selection = tuple(wanted) if isinstance(wanted, list) else None
    return Source(file, address, shown if is_remote else address, ref, path, selection, rename)


def _without_credentials(address: str) -> str | None:
    """A token may stand as the user, as the password or in the query. An ssh user is no secret.

    Projects share a copy by this name, so it is None unless git is sure to reach the same host.
    """
    scheme, _, rest = address.partition("://")
    user, _, place = rest.rpartition("@")
    if scheme == "https":
        return None if set(user) & set("/?#@\\") else f"https://{place.partition('?')[0]}"
    return None if scheme == "ssh" and ":" in user else address


def inside(own: Workspace, source: Source) -> str | None:
    """The source's real folder, if it is in the workspace. Any other is not even looked at."""
    is_below = os.path.join(source.address, "").startswith(os.path.join(own.folder, ""))
    if is_below and (path := own.resolve(source.address)) is not None:
        return os.path.join(own.real_folder, path)
    return None


def published(source: Source, root: str) -> list[Pack]:
    """Every pack in `root`, which is the real folder of the source."""
    root = root.replace(os.sep, "/").rstrip("/") + "/"
    top = f"{root}{source.path}/" if source.path else root
    if not (os.path.isdir(top) and _stays(root, top)):
        return []
    tail = source.shown.replace("\\", "/").replace(":", "/").rstrip("/").removesuffix("/.git")
    repository = tail.rpartition("/")[2].removesuffix(".git")
    name = source.path.rpartition("/")[2] or repository
    found = _rule_packs(Pack(name, top, False, root, source))
    if not os.path.isdir(records := f"{top}docs/solutions/"):
        if not (source.is_records_folder or (source.path and not found)):
            return found
        name, records = repository, top
    if _stays(root, records):
        found.append(Pack(name, real := _real(root, records), True, real, source))
    return found


def _chosen(source: Source, found: list[Pack]) -> list[Pack]:
    """Compound Engineering's settings take only rules, and a records folder holds none."""
    is_ours = source.file == config.PROJECT_FILE
    if not is_ours or source.is_records_folder:
        found = [pack for pack in found if pack.has_records == is_ours]
    names = {pack.name for pack in found}
    if not found:
        where = f" under {source.path}" if source.path else ""
        what = "docs/solutions, and no " if is_ours else ""
        cause = f"has{where} no {what}rule: a top-level .md file with `title` and `applies_when`"
    elif missing := set(source.wanted or ()) - names:
        cause = f"has no pack {min(missing)}, only {', '.join(sorted(names))}"
    elif source.rename and len(names if source.wanted is None else set(source.wanted)) > 1:
        cause = "gives several packs, and `id` names one. Choose it with `pack`"
    else:
        chosen = [one for one in found if source.wanted is None or one.name in source.wanted]
        return [pack._replace(name=source.rename) for pack in chosen] if source.rename else chosen
    raise ValueError(f"{source.file}: {source.label} {cause}.")


def _rule_packs(whole: Pack) -> list[Pack]:
    """A folder with a rule is one pack. Otherwise each folder in it that has a rule is one."""
    if any(files(whole, [])):
        return [whole]
    with os.scandir(whole.folder) as entries:
        names = sorted(one.name for one in entries if one.is_dir() and one.name[0] != ".")
    packs = (whole._replace(name=name, folder=f"{whole.folder}{name}/") for name in names)
    return [one for one in packs if _stays(one.boundary, one.folder) and any(files(one, []))]


def files(pack: Pack, warnings: list[str]) -> Iterator[str]:
    """The path of each lesson or rule."""
    for folder, names in _walk(pack):
        for name in names:
            path, stem = folder + name, name.rpartition(".")[0].lower()
            if pack.has_records:
                unread = _NOT_LESSONS if folder == pack.folder else _NOT_LESSONS[1:]
                if not name.lower().endswith(SUFFIXES) or stem in unread:
                    continue
            elif not name.endswith(".md") or stem == "readme":
                continue
            if not path.isprintable():
                cause = "its name is not plain text"
            elif os.path.islink(path) and not _stays(pack.boundary, path):
                cause = "it links out of the pack"
            elif not os.path.isfile(path):
                continue
            elif not (pack.has_records or _is_rule(path)):
                cause = "a rule needs `title` and `applies_when`"
            else:
                yield path
                continue
            warnings.append(f"{path[len(pack.folder) :]!r} of {pack.name} is skipped: {cause}.")


def _walk(pack: Pack) -> Iterator[tuple[str, list[str]]]:
    if not pack.has_records:
        with suppress(OSError):
            yield pack.folder, os.listdir(pack.folder)
        return
    for folder, folders, names in os.walk(pack.folder):
        folder = folder.replace(os.sep, "/").rstrip("/") + "/"
        folders[:] = [one for one in folders if _stays(pack.boundary, folder + one)]
        yield folder, names


def _real(boundary: str, path: str) -> str:
    """Where `path` leads, with a `/` after it. It is below `boundary`, which is real already."""
    place = boundary
    for part in filter(None, path[len(boundary) :].split("/")):
        # A Windows junction is a link that does not say so.
        if os.name == "nt" or os.path.islink(place + part):
            return os.path.realpath(path).replace(os.sep, "/") + "/"
        place += f"{part}/"
    return place


def _stays(boundary: str, path: str) -> bool:
    real = _real(boundary, path)
    return real.startswith(boundary) and "/.git/" not in real[len(boundary) - 1 :].lower()


def _is_rule(path: str) -> bool:
    try:
        with open(path, "rb", 0) as file:
            opening = file.read(_FRONT_MATTER_BYTES)
    except OSError:
        return True  # Reading it will say what is wrong.
    first, *lines = opening.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    keys: set[bytes] = set()
    for line in map(bytes.strip, lines) if first.strip() == b"---" else ():
        if line == b"---":
            return {b"title", b"applies_when"} <= keys
        keys.add(line.partition(b":")[0])
    return False
