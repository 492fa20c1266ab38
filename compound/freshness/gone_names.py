"""Names that a record uses, that the code had then and has no longer.

This is the method of Tan, Wagner and Treude's DOCER: what never existed is an example.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from compound.base import diffing, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.freshness import past as kinds
from compound.freshness.history_cache import Gone
from compound.freshness.names import Subject
from compound.freshness.past import Past, Paths, culprit
from compound.freshness.versions import PARTIAL, Writing
from compound.project import git, git_objects
from compound.project.files import is_code
from compound.project.git_log import Commit, Edit
from compound.project.workspace import is_git_root

_SPACES = bytes(
    byte if chr(byte).isascii() and re.match(r"\w", chr(byte)) else 32 for byte in range(256)
)
_HOLDERS = 3  # Files in which a name is followed.
_MOST_HOPS = 5
_SNIFFED_BYTES = 8000  # As git does, to tell a binary file.


def words_in(data: bytes | None, wanted: frozenset[bytes]) -> frozenset[bytes]:
    if not data or b"\0" in data[:_SNIFFED_BYTES] or kinds.is_report(data):
        return frozenset()
    return wanted.intersection(data.translate(_SPACES).split())


def is_searched(past: Past, path: str) -> bool:
    return is_code(past.workspace, path) and not kinds.is_writing(path)


def rank(path: str) -> tuple[bool, bool]:
    """Sorts the files where a name is likely to be defined before those that only use it."""
    return kinds.is_test(path), path.lower().endswith(".md")


class Search:
    """For all the records together, so that each version of a file is read once."""

    def __init__(self, past: Past, subjects: list[Subject]) -> None:
        self._past = past
        paths = {path for subject in subjects for path in subject.paths}
        self._present = past.paths(None).matching(paths)
        # What is on disk and not in git, such as a build's output, is neither gone nor watched.
        self._absent_paths = {
            p for p in paths if p not in self._present and not os.path.lexists(past.root / p)
        }
        self._binaries: set[str] = set()
        self._unreadable: set[str] = set()  # Old blobs that git lacks, and their commits.
        # Those that were searched, and records, which are no code wherever they once lay.
        records = f"{past.workspace.records}/"
        self._current_blobs = {blob for path, blob in past.now.items() if path.startswith(records)}
        self._is_blind = False  # Some file cannot be read, so no identifier is known to be gone.
        named = {file for files in self._present.values() for file in files[:_HOLDERS]}
        identifiers = {name.encode() for subject in subjects for name in subject.identifiers}
        self._absent = self._nowhere(frozenset(identifiers), named)
        self._holders = cache(self._find_holders)
        self._fitting = cache(lambda commit: past.paths(commit).matching(self._absent_paths))
        self._in_blob: dict[str, frozenset[bytes]] = {}

    def _nowhere(self, wanted: frozenset[bytes], likely: set[str]) -> frozenset[bytes]:
        past = self._past
        searched = [path for path in past.now if wanted and is_searched(past, path)]
        self._current_blobs.update(past.now[path] for path in searched)
        # A module is named by its file.
        wanted -= words_in(os.fsencode("\n".join(searched)), wanted)
        for path in sorted(searched, key=lambda path: path not in likely):
            if wanted:
                text = self._text(path)
                wanted -= words_in(text, wanted)
                if text and path in past.dirty:  # It may be a version that git has, too.
                    self._current_blobs.add(git_objects.blob_id(text))
        return wanted

    def _text(self, path: str) -> bytes | None:
        past = self._past
        if not past.now[path] and path not in past.dirty:
            return None  # A link or a submodule.
        with suppress(OSError, CompoundError):
            file = past.workspace.path(path)
            if file.is_file():
                with file.open("rb") as stream:
                    start = stream.read(_SNIFFED_BYTES)
                if b"\0" in start:
                    self._binaries.add(path)
                    return None
                if len(start) < _SNIFFED_BYTES:
                    return start
        data = past.read_now(path, limits.CITED_FILE_BYTES)
        if data is None and past.now[path] and past.blobs.size(past.now[path]) is None:
            self._is_blind = True
        return data

    def present(self, subject: Subject) -> list[str]:
        def is_there(name: str) -> bool:
            return name.encode() not in self._absent or (self._is_blind and name in subject.stored)

        paths = [path for path in subject.paths if path in self._present]
        return paths + list(filter(is_there, subject.identifiers))

    def gone(self, subject: Subject, writing: Writing) -> tuple[tuple[Gone, ...], str]:
        """The names that are gone, and why there may be more."""
        paths = [path for path in subject.paths if path in self._absent_paths]
        words = [name for name in subject.identifiers if name.encode() in self._absent]
        if self._is_blind:
            words = []
        held: dict[str, list[str]] = {}
        is_unreadable = False
        for version in writing.versions:
            sought = [
                [n for n in names if n in version.names and n not in held]
                for names in (paths, words)
            ]
            if version.commit and any(sought):
                held |= self._held(version.commit, *sought)
                is_unreadable = is_unreadable or version.commit in self._unreadable
        is_unsure = is_unreadable and not held.keys() >= set(words)
        found, doubt = [], PARTIAL if is_unsure or self._is_blind else ""
        for name in (*paths, *words):
            if name in held:
                commit, one = (self._path if name in paths else self._identifier)(name, held[name])
                home = taking(self._past, one, commit)
                if home is None:
                    found.append(one)
                elif not is_git_root(self._past.root / home):
                    doubt = doubt or ABSENT
            elif name in subject.stored or name in subject.accepted:
                found.append(Gone(name, name in paths))
        return tuple(found), doubt

    def _held(self, commit: str, paths: list[str], words: list[str]) -> dict[str, list[str]]:
        """A few of the files that each name stood for, or stood in, at that commit."""
        key = ("held", commit, *paths, "", *words)
        held: dict[str, list[str]] | None = self._past.memory.get(*key)
        if held is not None:
            return held
        held = {path: files for path in paths if (files := self._fitting(commit).get(path))}
        held |= {word: files for word in words if (files := self._holders(commit).get(word))}
        held = {name: sorted(files, key=rank)[:_HOLDERS] for name, files in held.items()}
        if commit not in self._unreadable:
            self._past.memory.put(*key, value=held)
        return held

    def _find_holders(self, commit: str) -> dict[str, list[str]]:
        holders = defaultdict(list)
        for path, blob in self._past.tree(commit).items():
            # A file that is the same today cannot have what is nowhere today.
            is_ruled_out = blob in self._current_blobs or path in self._binaries
            if not is_ruled_out and is_searched(self._past, path):
                for word in self._words(blob):
                    holders[word.decode()].append(path)
                if blob in self._unreadable:
                    self._unreadable.add(commit)
        return holders

    def _words(self, blob: str) -> frozenset[bytes]:
        if blob not in self._in_blob:
            data = self._past.read(blob, limits.NAME_SEARCH_BYTES)
            if data is None and blob and self._past.blobs.size(blob) is None:
                self._unreadable.add(blob)
            self._in_blob[blob] = words_in(data, self._absent)
        return self._in_blob[blob]

    def _path(self, name: str, files: list[str]) -> tuple[Commit | None, Gone]:
        commit, new = self._past.departure(files[0])
        inside = f"/{files[0]}/".rpartition(f"/{name}/")[2].removesuffix("/")
        if new and inside:  # The name is a folder's.
            new = new.removesuffix(f"/{inside}") if new.endswith(f"/{inside}") else None
        return commit, Gone(name, True, files[0], culprit(commit), new)

    def _identifier(self, name: str, files: list[str]) -> tuple[Commit | None, Gone]:
        losses = list(filter(None, (self._loss(name.encode(), path) for path in files)))
        if not losses:
            return None, Gone(name, False, files[0])
        # What is not committed yet is the latest of all.
        commit, edit = max(losses, key=lambda loss: (not loss[0], loss[0] and loss[0].date))
        after = self._past.read(edit.blob) if commit else self._past.read_now(edit.path)
        new = renamed(name, self._past.read(edit.old_blob) or b"", after or b"")
        return commit, Gone(name, False, edit.path, culprit(commit), new)

    def _loss(self, word: bytes, path: str) -> tuple[Commit | None, Edit] | None:
        """The change that removed `word`, following it when a commit took it to another file."""
        found = None
        for _ in range(_MOST_HOPS):
            if not (loss := self._past.loss(path, lambda blob: word in self._words(blob))):
                break
            found = loss
            if not (moved := self._holding(word, loss[0].edits if loss[0] else [])):
                break
            path = moved
        return found

    def _holding(self, word: bytes, edits: Iterable[Edit]) -> str | None:
        for _, path, _, blob in sorted(edits, key=lambda edit: rank(edit.path)):
            is_candidate = blob not in self._current_blobs and is_searched(self._past, path)
            if blob and is_candidate and word in self._words(blob):
                return path
        return None


ABSENT = "names may be in a submodule that is not checked out (`git submodule update --init`)"


def taking(past: Past, gone: Gone, removal: Commit | None) -> str | None:
    """A submodule that changed as the name went, and that has it or cannot be seen."""
    changed = [edit.path for edit in removal.edits] if removal else sorted(past.dirty)
    for folder in filter(past.is_submodule, changed):
        if not is_git_root(past.root / folder) or _has(past, folder, gone):
            return folder
    return None


def _has(past: Past, folder: str, gone: Gone) -> bool:
    root = past.root / folder
    if gone.is_path:
        return bool(Paths(f"{folder}/{path}" for path in git.files(root)).matching([gone.name]))
    return bool(git.run(root, "grep", "-IlwF", "-e", gone.name, ok=(0, 1)))


def line_now(name: str, before: bytes, after: bytes | None) -> int:
    """The line of `after` that stands where `name` first stood in `before`."""
    old, new = _lines(before), _lines(after or b"")
    first = next((n for n, line in enumerate(old) if name in re.findall(r"\w+", line, re.ASCII)), 0)
    for gone, come in diffing.hunks(old, new):
        if first in gone:
            return min(come.start + min(first - gone.start, max(len(come) - 1, 0)) + 1, len(new))
    return 1


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in data.decode(errors="replace").removesuffix("\n").split("\n")]


def renamed(name: str, before: bytes, after: bytes) -> str | None:
    """The new word that took the place of `name` in most of its lines, if one did."""
    old, new = _lines(before), _lines(after)
    votes: Counter[str] = Counter()
    uses = 0
    for gone, come in diffing.hunks(old, new):
        for number in gone:
            words = re.findall(r"\w+|\S", old[number]) if name in old[number] else []
            if name not in words:
                continue
            uses += 1
            # Only a line in the same place is the same line.
            if len(gone) == len(come) and sum(map(str.isidentifier, words)) > 1:
                later = re.findall(r"\w+|\S", new[come[number - gone.start]])
                swaps = {pair for pair in zip(words, later, strict=False) if pair[0] != pair[1]}
                if len(later) == len(words) and len(swaps) == 1:
                    votes.update(to for was, to in swaps if was == name and to.isidentifier())
    for word, count in votes.most_common(1):
        if 2 * count >= uses and word not in re.findall(r"\w+", "\n".join(old), re.ASCII):
            return word if word in mask(after.decode(errors="replace")) else None
    return None
