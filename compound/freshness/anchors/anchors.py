"""Finding an anchor again by its content.

A `match` is a mode, then one checksum for each run of statements: `code 1f0c22aa 3*9b7e0d41`.
Whole lines may be inserted between runs, unless the mode ends in `/tight`.
An anchor's `refined` is the same in the mode `syntax`, with more runs and shorter checksums.
"""

import difflib
import re
import textwrap
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from compound.base import diffing
from compound.base.masking import MASK, find_secrets, mask_lines
from compound.freshness.anchors import statements
from compound.freshness.anchors.statements import MODES, Statement
from compound.records.citations import Anchor

GAP = 10  # Statements that may be inserted between two runs.
RUNS, _REFINED_RUNS = 6, 48
_CANDIDATES = 2000  # Bounds the work in a file of identical lines.
_EXCERPT_WIDTH = 160
_MATCH = rf"({'|'.join(MODES)})(/tight)?((?: (?:[1-9]\d{{0,6}}\*)?[0-9a-f]{{8}}){{1,20}})"
_REFINED = rf"{statements.SYNTAX}(/tight)? [0-9a-f]{{8}}( ([1-9]\d{{0,6}}\*)?[0-9a-f]{{4}}){{0,99}}"

Lines = tuple[int, int]


def is_valid(anchor: Anchor) -> bool:
    return re.fullmatch(_MATCH, anchor.match) is not None


def is_newer(anchor: Anchor) -> bool:
    """Whether its mode is one that only a later release knows."""
    mode = re.match(r"([a-z][a-z0-9_-]*)(/\w+)* \S", anchor.match)
    return mode is not None and mode[1] not in MODES


def pinned_lines(anchor: Anchor) -> Lines:
    numbers = [int(number) for number in re.findall(r"\d{1,9}", anchor.lines)] or [1]
    return numbers[0], numbers[-1]


def show_lines(lines: Lines) -> str:
    return "-".join(map(str, dict.fromkeys(lines)))


def describe(run: list[Statement], mode: str, tight: bool) -> str:
    """The `match` that finds these statements."""
    most, digits = (_REFINED_RUNS, 4) if mode == statements.SYNTAX else (RUNS, 8)
    size = -(-(len(run) - 1) // (most - 1)) or 1
    runs = [run[:1], *(run[start : start + size] for start in range(1, len(run), size))]
    sums = [_checksum(runs[0], run[0].depth)]
    for part in runs[1:]:
        sums.append(f"{len(part)}*{_checksum(part, run[0].depth)[:digits]}".removeprefix("1*"))
    return " ".join([f"{mode}/tight" if tight and len(run) > 1 else mode, *sums])


def _checksum(run: list[Statement], base: int) -> str:
    # Depth is relative, so a block that is wrapped in another still matches.
    text = "\n".join(f"{statement.depth - base} {statement.key}" for statement in run)
    return f"{zlib.crc32(text.encode()):08x}"


class Source:
    """One version of a file."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        self.lines = self.text.removesuffix("\n").split("\n")
        self._statements: dict[str, list[Statement]] = {}
        self._starts: dict[str, dict[str, list[int]]] = {}

    def statements(self, mode: str) -> list[Statement]:
        if mode not in self._statements:
            self._statements[mode] = statements.split(self.text, self.path, mode)
            self._starts[mode] = defaultdict(list)
            for index, statement in enumerate(self._statements[mode]):
                self._starts[mode][_checksum([statement], statement.depth)].append(index)
        return self._statements[mode]

    def find(self, match: str, near: int = 1) -> Iterator[Lines]:
        """Each place where `match` is found, nearest first."""
        label, first, *rest = match.split()
        mode, _, tight = label.partition("/")
        found = self.statements(mode)
        runs = [(int(size or 1), digest) for size, _, digest in (r.rpartition("*") for r in rest)]
        starts = sorted(self._starts[mode].get(first, ()), key=lambda i: abs(found[i].first - near))
        length = 1 + sum(size for size, _ in runs)
        for start in starts[: max(2, _CANDIDATES * RUNS // max(length, RUNS))]:
            if end := _follow(found, start, runs, 0 if tight else GAP):
                yield found[start].first, found[end - 1].last

    def locate(self, anchor: Anchor) -> Lines | None:
        match = anchor.refined if re.fullmatch(_REFINED, anchor.refined) else anchor.match
        return next(self.find(match, pinned_lines(anchor)[0]), None)

    def holds(self, anchor: Anchor) -> bool:
        return (self.locate(anchor) is None) == anchor.removed

    def at_its_excerpt(self, anchor: Anchor) -> Lines | None:
        """A quick `locate`, which reads only as many lines as the anchor had, and may miss it."""
        opening, (first, last) = anchor.text.partition("\n")[0].strip(), pinned_lines(anchor)
        starts = (n for n, line in enumerate(self.lines) if line.strip() == opening)
        if anchor.removed or (start := next(starts, None)) is None:
            return None
        part = "\n".join(self.lines[start : start + last - first + 1])
        found = Source(self.path, part.encode()).locate(anchor)
        return found and (found[0] + start, found[1] + start)

    def lacks(self, anchor: Anchor) -> str:
        """The lines of a broken anchor's excerpt that are nowhere in this version."""
        present = {"…", *(line.strip() for line in (*self.lines, *self.masked_lines))}
        lost = [line for line in anchor.text.split("\n") if line.strip() not in present]
        return "" if anchor.removed else self.without_its_credentials("\n".join(lost))

    @cached_property
    def masked_lines(self) -> list[str]:
        """The only form to store or show: what names a credential may be on any other line."""
        return mask_lines(self.text)

    def without_its_credentials(self, excerpt: str) -> str:
        """For lines that were stored earlier, perhaps without regard to the rest of the file."""
        for secret in find_secrets(self.text):
            for part in self.text[secret.start : secret.end].split("\n"):
                if part.strip():
                    excerpt = excerpt.replace(part.strip()[:_EXCERPT_WIDTH], MASK)
        return excerpt

    def excerpt(self, lines: Lines, most: int) -> str:
        shown = self.masked_lines[lines[0] - 1 : lines[1]][:most]
        kept = [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line.expandtabs(4)).rstrip() for line in shown]
        kept = textwrap.dedent("\n".join(kept)).strip("\n").split("\n")
        cut = [f"{line[:_EXCERPT_WIDTH]}…" if len(line) > _EXCERPT_WIDTH else line for line in kept]
        if lines[1] - lines[0] >= most:
            cut.append("…")
        return "\n".join(cut)

    def likely_place(self, anchor: Anchor) -> Lines:
        """Where to look for a broken anchor: at lines like it, or else where it was."""
        first, last = self.resembling(anchor) or pinned_lines(anchor)
        return min(first, len(self.lines)), min(last, len(self.lines))

    def resembling(self, anchor: Anchor) -> Lines | None:
        """Where a broken anchor's lines seem to be now, if anything there is like them."""
        if anchor.removed:
            return self.locate(anchor)
        first, last = pinned_lines(anchor)
        wanted = [line.strip() for line in anchor.text.split("\n")]
        offset = max(range(len(wanted)), key=lambda index: len(wanted[index]))
        by_distance = sorted(range(len(self.lines)), key=lambda n: abs(n + 1 - first - offset))
        matcher = difflib.SequenceMatcher(None, b=wanted[offset][: 2 * _EXCERPT_WIDTH])
        best, best_score = None, 0.5
        for rank, number in enumerate(by_distance[:_CANDIDATES]):
            matcher.set_seq1(self.lines[number].strip()[:_EXCERPT_WIDTH])
            penalty = 0.2 * rank / (rank + 20)
            if matcher.quick_ratio() - penalty <= best_score:
                continue
            if (score := matcher.ratio() - penalty) > best_score:
                best, best_score = max(number + 1 - offset, 1), score
        return (best, min(best + last - first, len(self.lines))) if best else None


def what_went(then: Source, now: Source, anchor: Anchor, most: int) -> tuple[str, range] | None:
    """The lines of a broken anchor that `now` lacks, and the indexes of those in their place."""
    if anchor.removed or not (held := then.at_its_excerpt(anchor) or then.locate(anchor)):
        return None
    old, new = ([line.strip() for line in side.lines] for side in (then, now))
    parts, places = [], []
    for gone, come in diffing.hunks(old, new):
        first, last = max(gone.start + 1, held[0]), min(gone.stop, held[1])
        if first <= last:
            parts += then.excerpt((first, last), most).split("\n")
            places.append(come)
    if not parts:
        return None
    shown = [*parts[:most], "…"] if len(parts) > most else parts
    return "\n".join(shown), range(places[0].start, places[-1].stop)


def _follow(found: list[Statement], start: int, runs: list[tuple[int, str]], gap: int) -> int:
    """The index after the last run, or 0 if one is missing."""
    position, base = start + 1, found[start].depth
    for size, digest in runs:
        for place in range(position, min(position + gap, len(found) - size) + 1):
            # What shares a line with the anchor has changed that line.
            own_lines = place == position or (
                found[position].first > found[position - 1].last
                and found[place].first > found[place - 1].last
            )
            if own_lines and _checksum(found[place : place + size], base).startswith(digest):
                block = min(found[position - 1].depth, found[place].depth)
                if any(skipped.depth < block for skipped in found[position:place]):
                    return 0  # It lies in another block.
                position = place + size
                break
        else:
            return 0
    return position
