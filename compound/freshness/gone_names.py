"""Names that a record uses, that the code had then and has no longer.

This is the method of Tan, Wagner and Treude's DOCER: what never existed is an example.
"""

import difflib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

from compound.base import diffing, limits
from compound.base.errors import CompoundError
from compound.base.masking import mask
from compound.freshness.anchors import traces
from compound.freshness.history_cache import Gone, Known
from compound.freshness.names import Subject
from compound.freshness.past import Past, culprit, is_report, is_test, is_writing
from compound.project import git
from compound.project.files import is_code
from compound.project.git_log import Commit, Edit

_SPACES = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))
_HOLDERS = 3  # Files in which a name is followed.
_MOST_MOVES, _MOST_USERS, _BODY_LINES = 5, 50, 12
_SNIFFED_BYTES = 8000  # As git does, to tell a binary file.
_PROSE = re.compile(r"(?i)\.(md|mdx|markdown|rst|adoc)$|(^|/)(readme|readme.*\.txt|notes\.txt)$")
_SHORT_COMMENT = rb"/\*(?<![^\s(]/\*).{0,400}?\*/|<!--.{0,400}?-->"  # Perhaps after code.
_TRIPLE_QUOTED = rb"""(?ms)(^[ \t]*r?)?("{3}|'{3}).*?\2"""
# A function, a type or a constant that is no local one: after a keyword, or as C and Java have it.
_DEFINITION = (
    rb"(?m)^(?: {0,4}|\t)(?:[\w()]+ ){0,3}(?:def|class|fn|fun|func(?: \([^)\n]*\))?|function"
    rb"|struct|enum|trait|interface|type) NAME\b"
    rb"|^(?:(?:export |pub )?(?:const|static|var|let) )?NAME\b[^=\n]{0,80}="
    rb"|^(?: {0,4}|\t)(?:[\w<>\[\]*&]+ ){0,5}\*?NAME\([^;\n]*\)[^;\n]{0,80}\{"
)
_LONGEST_HUNK = 400  # Words and signs. A longer one is a rewrite.

Loss = tuple[Commit | None, Edit]


def words_in(data: bytes | None) -> set[bytes]:
    if not data or b"\0" in data[:_SNIFFED_BYTES] or is_report(data):
        return set()
    return set(data.translate(_SPACES).split())


def used_in(path: str, data: bytes | None) -> set[bytes]:
    """The words of a file's code. A README, a comment or a docstring only tells of names."""
    if not data or _PROSE.search(path) or is_report(data):
        return set()
    if path.endswith(".py"):
        data = re.sub(_TRIPLE_QUOTED, lambda text: text[0] if text[1] is None else b"", data)
    return words_in(re.sub(_SHORT_COMMENT, b" ", traces.without_comments(path, data)))


def is_searched(past: Past, path: str) -> bool:
    return is_code(past.workspace, path) and not is_writing(path)


class Search:
    """For all the records together, so that each version of a file is read once."""

    def __init__(self, past: Past, subjects: list[Subject]) -> None:
        self._past = past
        paths = {path for subject in subjects for path in subject.names.paths}
        self._present = past.paths(None).matching(paths)
        # What is on disk and not in git, such as a build's output, is neither gone nor watched.
        self._absent_paths = {
            p for p in paths if p not in self._present and not os.path.lexists(past.root / p)
        }
        self._is_blind = False  # A program cannot be read, so no identifier is known to be gone.
        self._is_partial = False  # An old version of one cannot be read.
        self._told_in: dict[str, str] = {}
        self._witness: dict[bytes, str] = {}  # A file that uses the word.
        words = {name.encode() for subject in subjects for name in subject.names.words}
        self._absent = self._nowhere(words)
        self._holders, self._words = cache(self._find_holders), cache(self._find_words)
        self._identifier = cache(self._follow)
        self._fitting = cache(lambda commit: past.paths(commit).matching(self._absent_paths))

    def _nowhere(self, wanted: set[bytes]) -> set[bytes]:
        searched = [path for path in self._past.now if wanted and is_searched(self._past, path)]
        # A module is named by its file.
        for path in searched:
            self._witness |= dict.fromkeys(wanted & words_in(os.fsencode(path)), path)
        wanted = wanted.difference(self._witness)
        for path in searched:
            if wanted and (found := wanted & words_in(text := self._text(path))):
                self._witness |= dict.fromkeys(used := found & used_in(path, text), path)
                wanted -= used
                for word in found & wanted:
                    self._told_in.setdefault(word.decode(), path)
        return set() if self._is_blind else wanted

    def _text(self, path: str) -> bytes | None:
        past = self._past
        with suppress(OSError, CompoundError):
            if (file := past.workspace.path(path)).is_file():
                with file.open("rb") as stream:
                    if b"\0" in stream.read(_SNIFFED_BYTES):
                        return None
        data = past.read_now(path, limits.CITED_FILE_BYTES)
        if data is None and traces.is_program(path) and past.lacks(past.now[path]):
            self._is_blind = True
        return data

    def names_of(self, subject: Subject, tried: list[tuple[str, list[str]]]) -> Known:
        """`tried` has the commits that the record knew, each with the names that it used then."""
        names = subject.names
        paths = [path for path in names.paths if path in self._absent_paths]
        words = [name for name in names.words if name.encode() in self._absent]
        held: dict[str, list[str]] = {}
        for commit, used in tried:
            wanted = set(used).difference(held)
            if any(sought := [[n for n in kind if n in wanted] for kind in (paths, words)]):
                held |= self._held(commit, *sought)
        gone = []
        for name in (*paths, *words):
            if name in held and name in paths:
                gone.append(self._path(name, held[name][0]))
            elif name in held:
                blob, *files = held[name]
                was_defined = self._words(files[0], blob).get(name, False)
                # In a code block, anything else is a local variable or a word in a string.
                if was_defined or name in names.identifiers:
                    gone.append(self._identifier(name, *files)._replace(was_defined=was_defined))
            elif name in subject.accepted or (name in subject.stored and name not in self._told_in):
                gone.append(Gone(name, name in paths))
        real = [path for path in names.paths if path in self._present]
        real += [name for name in names.identifiers if name.encode() in self._witness]
        real += [one.name for one in gone if one.name in (*names.paths, *names.identifiers)]
        witnesses = [self._present.get(path, [path])[0] for path in names.paths]
        shown = (self._witness.get(w.encode()) or self._told_in.get(w) for w in names.words)
        witnesses += filter(None, shown)
        return Known(subject.prose, (), tuple(gone), tuple(real), witnesses=tuple(set(witnesses)))

    def may_miss(self, subject: Subject, known: Known) -> bool:
        """Whether a word that seems an example may have been in a file that git cannot read."""
        unfound = {word.encode() for word in subject.names.words}.difference(self._witness)
        unfound.difference_update(one.name.encode() for one in known.gone)
        return bool(unfound) and (self._is_blind or self._is_partial)

    def _held(self, commit: str, paths: list[str], words: list[str]) -> dict[str, list[str]]:
        """A few of the files that each name stood for, or stood in, at that commit."""
        key = ("held", commit, *paths, "", *words)
        held: dict[str, list[str]] | None = self._past.cache.get(*key)
        if held is None:
            held = {path: files[:1] for path in paths if (files := self._fitting(commit).get(path))}
            held |= {word: blobs for word in words if (blobs := self._holders(commit).get(word))}
            if not self._is_partial:
                self._past.cache.put(*key, value=held)
        return held

    def _find_holders(self, commit: str) -> dict[str, list[str]]:
        """For each word, the blob that is likeliest to define it, and then the files."""
        past, found = self._past, defaultdict(list)
        for path, blob in past.tree(commit).items():
            # A file that is the same today cannot have what is nowhere today.
            if blob == past.now.get(path) or not is_searched(past, path):
                continue
            for word, is_defined in self._words(path, blob).items():
                found[word].append((not is_defined, is_test(path), path, blob))
        best = {word: sorted(files)[:_HOLDERS] for word, files in found.items()}
        return {word: [files[0][3], *(file[2] for file in files)] for word, files in best.items()}

    def _find_words(self, path: str, blob: str) -> dict[str, bool]:
        """The absent words that this version of a file uses, and whether it defines each."""
        data = self._past.read(blob, limits.NAME_SEARCH_BYTES)
        if data is None:
            self._is_partial |= traces.is_program(path) and self._past.lacks(blob)
        if not (data and (found := self._absent & words_in(data))):
            return {}
        may_define = traces.is_program(path) and not is_test(path)
        return {
            word.decode(): may_define and _body(data, word) is not None
            for word in found & used_in(path, data)
        }

    def _has(self, name: str, path: str, blob: str) -> bool:
        return name in self._words(path, blob)

    def _path(self, name: str, file: str) -> Gone:
        commit, new = self._past.departure(file)
        if inside := f"/{file}/".rpartition(f"/{name}/")[2].removesuffix("/"):  # It is a folder's.
            new = new.removesuffix(f"/{inside}") if new and new.endswith(f"/{inside}") else None
        elif not new and self._past.paths(None).matching([stem := os.path.splitext(file)[0]]):
            new = f"{stem}/"  # The module became a package.
        return Gone(name, True, file, culprit(commit), new)

    def _follow(self, name: str, *files: str) -> Gone:
        gone = Gone(name, False, files[0], told_in=self._told_in.get(name))
        if not (losses := list(filter(None, (self._loss(name, path) for path in files)))):
            return gone
        (commit, edit), new = losses[0], self._renamed(name, losses)
        return gone._replace(file=edit.path, culprit=culprit(commit), successor=new)

    def _loss(self, name: str, path: str) -> Loss | None:
        """The change that removed `name`, following it when a commit took it to another file."""
        found = None
        for _ in range(_MOST_MOVES):
            if not (loss := self._past.loss(path, partial(self._has, name, path))):
                break
            found = loss
            homes = (
                other
                for _, other, _, blob, _ in (loss[0].edits if loss[0] else [])
                if blob and is_searched(self._past, other) and self._has(name, other, blob)
            )
            if not (path := min(homes, key=is_test, default="")):
                break
        return found

    def _renamed(self, name: str, losses: list[Loss]) -> str | None:
        """The word that took its place in most lines, if it is a new name for the same code."""
        past = self._past
        swaps: list[tuple[str | None, Commit | None]] = []
        for commit, edit in losses:
            if after := self._read(commit, past.renames(commit).get(edit.path, edit.path)):
                swaps += ((new, commit) for new in _swaps(name, past.read(edit.old_blob), after))
        successors = Counter(word for word, _ in swaps if word)
        if len(successors) > 1:  # It was split, and each use needs a look.
            return None
        for word, count in successors.items():
            commit = next(commit for new, commit in swaps if new == word)
            is_new = not self._users(word, commit.parents[0] if commit else "HEAD")
            if 2 * count < len(swaps) or not (is_new and self._users(word, None)):
                return None
            files = self._users(word, commit and commit.id)[:_MOST_USERS]
            kept = {line for path in files for line in _lines(self._read(commit, path) or b"")}
            body = _body(past.read(losses[0][1].old_blob) or b"", name.encode()) or []
            if 2 * sum(line.replace(name, word) in kept for line in body) >= len(body):
                return word
        return None

    def _read(self, commit: Commit | None, path: str) -> bytes | None:
        return self._past.read(f"{commit.id}:./{path}") if commit else self._past.read_now(path)

    def _users(self, word: str, revision: str | None) -> list[str]:
        asked = ("grep", "-IlwFz", "-e", word, revision or "--untracked", "--")
        listed = git.fields(git.run(self._past.root, *asked, ok=(0, 1, 128)))
        paths = (path.partition(":")[2] if revision else path for path in listed)
        return [p for p in paths if is_searched(self._past, p) and not _PROSE.search(p)]


def _body(data: bytes, word: bytes) -> list[str] | None:
    """The first lines that say something after the word's definition, or None if it has none."""
    lines, definition = data.split(b"\n"), _DEFINITION.replace(b"NAME", word)
    for number, line in enumerate(lines):
        if word in line and re.match(definition, line[:300]):
            below = _lines(b"\n".join(lines[number + 1 : number + _BODY_LINES]))
            return [line for line in below if re.search(r"\w", line)]
    return None


def _swaps(name: str, before: bytes | None, after: bytes) -> Iterator[str | None]:
    """For each use of `name`, the one word that stands there in lines that are much the same."""
    old, new = _lines(before or b""), _lines(after)
    for gone, come in diffing.hunks(old, new):
        was, now = (
            re.findall(r"\w+|\S", " ".join(lines[span.start : span.stop]))
            for lines, span in ((old, gone), (new, come))
        )
        swapped = []
        if name in was and len(was) + len(now) < 2 * _LONGEST_HUNK:
            matcher = difflib.SequenceMatcher(None, was, now, autojunk=False)
            pairs = ((was[a:b], now[c:d]) for _, a, b, c, d in matcher.get_opcodes())
            if matcher.ratio() > 0.6:
                swapped = [to[0] for words, to in pairs if words == [name] and len(to) == 1]
        yield from (
            word if word.isidentifier() and mask(word) == word else None for word in swapped
        )
        yield from [None] * (was.count(name) - len(swapped))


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
