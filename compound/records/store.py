"""The records folder: finding, naming and loading its files."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

from compound.base import disk, limits
from compound.base.errors import CompoundError, as_compound_error
from compound.base.text import composed, counted
from compound.project import packs
from compound.project.workspace import SUFFIXES as SUFFIXES
from compound.project.workspace import Workspace
from compound.records import documents, validity
from compound.records.record import Document, Record

OWN_FOLDER = "dsh-compound"
_READMES = frozenset(f"readme{suffix}" for suffix in SUFFIXES)
_TEMPLATES = frozenset(f"template{suffix}" for suffix in SUFFIXES)
_DEVICE = r"con|prn|aux|nul|com\d|lpt\d"


def scan(workspace: Workspace, warnings: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each record's path and status, in no order. What cannot be entered adds a warning."""
    if isinstance(workspace, packs.Shelf):
        for path in (path for pack in workspace.packs for path in packs.files(pack, warnings)):
            with suppress(OSError):
                yield path, os.stat(path)
        return
    for path, entry in _walk(workspace, warnings):
        try:
            if not entry.is_dir():
                yield path, entry.stat()
        except OSError as error:
            warnings.append(as_compound_error(error).message)


def folders(workspace: Workspace) -> list[str]:
    """Those that `scan` looks in."""
    if isinstance(workspace, packs.Shelf):
        return workspace.live_folders()
    return [workspace.records, *(path for path, entry in _walk(workspace, []) if entry.is_dir())]


def _walk(workspace: Workspace, warnings: list[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    top = workspace.path(workspace.records)
    prefix = "" if workspace.records == "." else f"{workspace.records}/"
    waiting = [(str(top), prefix)] if top.is_dir() else []
    entered = {workspace.resolve(top)}
    while waiting:
        folder, prefix = waiting.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            warnings.append(as_compound_error(error).message)
            continue
        # A topic's README may be its lesson. That of the records folder is not.
        skipped = _TEMPLATES | _READMES if folder == str(top) else _TEMPLATES
        for entry in entries:
            name, path = entry.name.lower(), prefix + entry.name
            is_record = name.endswith(SUFFIXES) and name not in skipped
            try:
                # The usual file, which needs none of the tests below.
                if is_record and path.isascii() and entry.is_file(follow_symlinks=False):
                    yield path, entry
                    continue
                is_folder = entry.is_dir()
                if not (is_folder or is_record):
                    continue
                if not path.isascii():
                    path.encode()
                # A Windows junction is a link that does not say so.
                if entry.is_symlink() or (is_folder and (os.name == "nt" or name == ".git")):
                    if not _may_follow(workspace, path, is_folder, entered):
                        warnings.append(f"{path} is skipped: it links to a place that is not read.")
                        continue
                    entered.add(workspace.resolve(path))
                if is_folder:
                    waiting.append((entry.path, f"{path}/"))
                yield path, entry
            except OSError as error:
                warnings.append(as_compound_error(error).message)
            except UnicodeEncodeError:
                warnings.append(f"{path!a} is skipped: its name is not UTF-8. Rename it.")


def _may_follow(workspace: Workspace, path: str, is_folder: bool, entered: set[str | None]) -> bool:
    target = workspace.resolve(path)
    if target == path:
        return True
    return not (is_folder and target in entered) and not workspace.private([path])


def paths(workspace: Workspace) -> list[str]:
    return sorted(path for path, _ in scan(workspace, []))


def id_of(workspace: Workspace, path: str) -> str:
    pack = workspace.pack(path) if isinstance(workspace, packs.Shelf) else None
    inside = without_suffix(path.removeprefix(pack.folder if pack else f"{workspace.records}/"))
    return inside.removeprefix(f"{OWN_FOLDER}/")


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] if path.lower().endswith(SUFFIXES) else path


def escaped(record_id: str) -> str:
    """The id with `%XX` for whatever a card cannot show as it is. `unquote` undoes it."""
    if re.fullmatch(r"[\w./#-]+( [\w./#-]+)*", record_id):
        return record_id
    return "".join(c if c.isalnum() or c in "_./#-" else quote(c, safe="") for c in record_id)


def as_argument(record_id: str) -> str:
    """As one word that no shell expands and no command takes for a flag."""
    word = escaped(record_id).replace(" ", "%20")
    return f"%{ord(word[0]):02X}{word[1:]}" if word.startswith(("-", "#")) else word


def own_path(workspace: Workspace, record_id: str) -> str:
    return f"{workspace.records}/{OWN_FOLDER}/{record_id}.md".removeprefix("./")


def read(workspace: Workspace, path: str) -> bytes:
    """The bytes of a file that `scan` gave, and so has checked for links."""
    return disk.read_bytes(os.path.join(workspace.folder, path), limits.RECORD_BYTES)


def parse(workspace: Workspace, path: str, data: bytes, is_document: bool = False) -> Record:
    name = path if is_document else id_of(workspace, path)
    record = (Document if is_document else Record)(name, path, data)
    record.unit = documents.unit(workspace, path)
    return record


def load(workspace: Workspace, path: str, is_document: bool = False) -> Record:
    return parse(workspace, path, read(workspace, path), is_document)


def load_all(
    workspace: Workspace, failures: dict[str, CompoundError], warnings: list[str] | None = None
) -> Iterator[Record]:
    """Every record in path order. A file that cannot be read goes into `failures`."""
    for path in sorted(path for path, _ in scan(workspace, [] if warnings is None else warnings)):
        try:
            yield load(workspace, path)
        except (CompoundError, OSError) as error:
            failures[path] = as_compound_error(error)


def archive_advice(workspace: Workspace, withdrawn: list[str]) -> list[str]:
    """A folder's name retires its files without any mark in them, so that is said."""
    if not (archived := sorted(p for p in withdrawn if validity.is_archived(id_of(workspace, p)))):
        return []
    return [
        f"An archive folder retires {counted(len(archived), 'file')}, such as {archived[0]}. "
        "To have one searched, move it out or give it `status: active`."
    ]


def save(workspace: Workspace, edits: Iterable[tuple[Record | None, Record]]) -> None:
    """Each record as it was read (None if it is new), and as it is to be. All, or none."""
    changes = {
        new.path: disk.Change(old.whole.data if old else None, new.whole.data) for old, new in edits
    }
    workspace.write_all(changes)


def stem(name: str) -> str:
    """What an id or a path has in common with each file that it may name."""
    return composed(without_suffix(name.strip().replace("\\", "/"))).rpartition("/")[2]


def matching(workspace: Workspace, wanted: str, among: list[str]) -> list[str]:
    """The paths that `wanted` names: by id, else by path, else by file name."""
    typed = composed(wanted.strip().replace("\\", "/").removeprefix("./"))
    name = without_suffix(typed)
    ending = "/" + name.rpartition("/")[2]
    stems = ((path, "/" + composed(without_suffix(path))) for path in among)
    near = {path: stem for path, stem in stems if stem.endswith(ending)}
    if own_path(workspace, name) in near and typed in (name, f"{name}.md"):
        return [own_path(workspace, name)]
    root = composed(workspace.root.as_posix())
    found = (
        [path for path in near if composed(id_of(workspace, path)) == name]
        or [path for path, stem in near.items() if name == root + stem]
        or [path for path, stem in near.items() if stem.endswith(f"/{name}")]
    )
    suffix = typed[len(name) :]
    return [path for path in found if path.endswith(suffix)] or found


def find(workspace: Workspace, wanted: str, among: list[str] | None = None) -> Record:
    among = paths(workspace) if among is None else among
    found = matching(workspace, wanted, among) or matching(workspace, unquote(wanted), among)
    if len(found) > 1:
        message = f"Several records are named {wanted}: {', '.join(found)}. Give one of the paths."
        raise CompoundError("AMBIGUOUS_ID", message)
    if not found and (shelf := workspace.shelf) and (shared := in_packs(shelf, wanted)):
        raise _read_only(shelf, shared[0])
    if not found:
        hint = _hint(wanted, [id_of(workspace, path) for path in among])
        message = f"There is no record {wanted} in {workspace.root / workspace.records}. {hint}"
        raise CompoundError("ENOENT" if is_slug(wanted) else "INVALID_ID", message)
    return load(workspace, found[0])


def in_packs(shelf: packs.Shelf, wanted: str, name: str | None = None) -> list[str]:
    """The files that an id, a path or `PACK/ID` names, in one pack or in all."""
    among = [path for path in paths(shelf) if name in (None, shelf.pack_name(path))]
    for typed in (wanted, unquote(wanted), wanted.rpartition("#")[0]):
        typed = typed.replace("\\", "/")
        pack, _, inside = typed.partition("/")
        its_own = [path for path in among if shelf.pack_name(path) == pack]
        whole = [path for path in among if path in (typed, f"{shelf.own.root.as_posix()}/{typed}")]
        if found := whole or matching(shelf, inside, its_own) or matching(shelf, typed, among):
            return found
    return []


def _read_only(shelf: packs.Shelf, path: str) -> CompoundError:
    pack, lesson = shelf.pack(path), id_of(shelf, path)
    assert pack
    return CompoundError(
        "READ_ONLY",
        f"{lesson} is a lesson of the pack {pack.name}. Change it in {pack.source.shown}, or set "
        f"it aside here with `compound retire {as_argument(f'{pack.name}/{lesson}')}`.",
    )


def _hint(wanted: str, ids: list[str]) -> str:
    wanted = wanted.lower()[: 2 * limits.ID_LENGTH]
    near = [name for name in ids if len(wanted) > 2 and wanted in name.lower()]
    near = near[:3] or difflib.get_close_matches(wanted, ids, 1, 0.75)
    return f"Did you mean {' or '.join(near)}?" if near else "`compound list` shows the ids."


def slug_of(title: str) -> str:
    """An id made of the title's first words, or "" if it is not mostly in Latin letters."""
    plain = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", title))
    words = re.findall("[a-z0-9]+", plain.lower())[:8]
    is_mostly_latin = 2 * sum(map(str.isascii, title)) > len(title) and len(words) > 1
    slug = "-".join(words)[: limits.ID_LENGTH].rstrip("-")
    return slug if (plain.isascii() or is_mostly_latin) and is_slug(slug) else ""


def require_slug(record_id: str) -> None:
    if not is_slug(record_id):
        raise CompoundError(
            "INVALID_ID",
            f"An id is up to {limits.ID_LENGTH} lower-case letters, digits and single "
            "hyphens, such as redis-pool-exhausted, and not a Windows device name.",
        )


def is_slug(record_id: str) -> bool:
    return (
        len(record_id) <= limits.ID_LENGTH
        and re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", record_id) is not None
        and not re.fullmatch(_DEVICE, record_id)
    )
