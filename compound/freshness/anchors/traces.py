"""The trace of a fix that nobody anchored: a sample of the phrases that it added and removed.

A phrase is four words or operators in a row, without comments, quotes, brackets or layout. A trace
is an `Anchor` whose `match` gives the number of phrases added, then the samples' checksums:
`trace 41 +1f0c22 +9b7e0d -77aa01`. Stored traces depend on `phrases`: a change needs a new name.
"""

import re
import zlib
from functools import lru_cache
from typing import NamedTuple

from compound.base import diffing
from compound.base.diffing import Hunk
from compound.freshness.anchors import anchors
from compound.freshness.anchors.anchors import Source
from compound.records.citations import Anchor

_WORD = re.compile(rb"[\w\x80-\xff]+|[-+*/%<>=!&|^~?]")
_MATCH = r"trace \d{1,9}( [+-][0-9a-f]{6}){1,99}"
_LENGTH = 4
_ADDED, _REMOVED = 20, 10  # The samples' sizes.
_SLASHES = "js jsx mjs cjs ts tsx mts cts css scss less php dart vue svelte c h cc cpp cxx hpp cs"
_SLASHES += " go java kt kts rs scala swift proto zig gradle"
_HASHES = (
    "py pyi bzl rb pl r sh bash zsh ps1 mk makefile dockerfile yaml yml toml cfg ini tf ex exs"
)
# Each choice starts with a plain character, which lets the search skip ahead.
_BLOCK = rb"\n[ \t]*/\*[\s\S]*?(?:\*/|\Z)"
_IGNORED = dict.fromkeys(_SLASHES.split(), rb"//(?<!\S//).*|" + _BLOCK)
_IGNORED |= dict.fromkeys(_HASHES.split(), rb"#(?<!\S#)(?!\S).*|\n[ \t]*#.*")
_IGNORED["sql"] = rb"--(?<!\S--).*|" + _BLOCK
# Rust keeps tests beside the code, and they would outweigh the fix.
_IGNORED["rs"] += rb"|\n#\[cfg\(test\)\]\s*mod \w+ \{.*(?:\n(?!\}).*)*+(?:\n\})?"
_EXCERPT_LINES = 3


class Remains(NamedTuple):
    kept: float  # The share of the phrases that the fix added which is there.
    back: float  # The share of those it removed which is there again.

    @property
    def is_undone(self) -> bool:
        """Code is rewritten all the time, so it is not enough that little is left."""
        return self.kept < 0.5 and self.back > 0.5


def is_valid(trace: Anchor) -> bool:
    return re.fullmatch(_MATCH, trace.match) is not None


def is_program(path: str) -> bool:
    return _suffix(path) in _IGNORED and _suffix(path) not in ("yaml", "yml", "toml", "cfg", "ini")


@lru_cache(16)
def phrases(path: str, data: bytes) -> set[int]:
    words = [*_WORD.findall(without_comments(path, data)), *[b""] * (_LENGTH - 1)]
    runs = zip(*(words[start:] for start in range(_LENGTH)), strict=False)
    return {zlib.crc32(run) & 0xFFFFFF for run in map(b" ".join, runs)}


def of_fix(path: str, before: bytes, after: bytes, reviewed: bytes) -> str | None:
    """The `match` of a change, as far as it still stood in `reviewed`, a later version."""
    old, new = phrases(path, before), phrases(path, after)
    later = new if reviewed == after else phrases(path, reviewed)
    added, removed = (new - old) & later, old - new - later
    if not (added or removed) or 2 * len(added) < len(new - old):
        return None
    # The smallest checksums are a fair sample, and the same one on every machine.
    marks = [f"+{one:06x}" for one in sorted(added)[:_ADDED]]
    marks += [f"-{one:06x}" for one in sorted(removed)[:_REMOVED]]
    return " ".join([f"trace {len(added)}", *marks])


def with_excerpt(match: str, before: Source, source: Source) -> Anchor:
    """The trace as a record stores it, with a few of the fix's lines for people."""
    _, span = change(before, source, match, is_undoing=False)
    lines = min(span.start + 1, len(source.lines)), max(span.stop, 1)
    lines = lines[0], max(lines)
    return Anchor(anchors.show_lines(lines), source.excerpt(lines, _EXCERPT_LINES), match)


def remains(trace: Anchor, found: set[int]) -> Remains:
    added, removed = _samples(trace.match)
    back = len(removed & found) / len(removed) if removed else 0.0
    # A fix that added nothing stands for as long as what it removed stays away.
    kept = len(added & found) / len(added) if added else 1 - back
    if not removed:  # With nothing to come back, losing all that it added is undoing it.
        back = 0.0 if kept else 1.0
    return Remains(kept, back)


def added_among(trace: Anchor, found: set[int]) -> set[int]:
    return _samples(trace.match)[0] & found


def change(before: Source, after: Source, match: str, is_undoing: bool) -> Hunk:
    """The changed lines that do the most to make the fix, or to undo it."""
    added, removed = _samples(match)
    lost, gained = (added, removed) if is_undoing else (removed, added)
    found = diffing.hunks(*([line.strip() for line in side.lines] for side in (before, after)))

    def weight(hunk: Hunk) -> int:
        return len(lost & _around(before, hunk[0])) + len(gained & _around(after, hunk[1]))

    return max(found, key=weight, default=(range(0), range(0)))


def _around(source: Source, span: range) -> set[int]:
    """The phrases of these lines, with those that reach into the next on either side."""
    lines = source.lines[max(span.start - 1, 0) : span.stop + 1]
    return phrases(source.path, "\n".join(lines).encode())


def _samples(match: str) -> tuple[set[int], set[int]]:
    marks = match.split()[2:]
    added, removed = ({int(mark[1:], 16) for mark in marks if mark[0] == sign} for sign in "+-")
    return added, removed


def without_comments(path: str, data: bytes) -> bytes:
    data = data.removeprefix(b"\xef\xbb\xbf")
    ignored = _IGNORED.get(_suffix(path))
    return re.sub(ignored, b" ", b"\n" + data) if ignored else data


def _suffix(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[2].lower()
