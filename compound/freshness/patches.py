"""The edits in a log: their net effect, and the text that a file had before them."""

import re
from collections.abc import Iterable, Iterator

from compound.base import diffing
from compound.base.masking import MASK

Hunk = tuple[str, str]  # Text before and after.
_CONTEXT = 3


def net(hunks: Iterable[Hunk]) -> list[Hunk]:
    """One file's hunks, with rewrites of the same text joined and reverted ones left out."""
    kept: list[Hunk] = []
    for old, new in hunks:
        for index, (first, middle) in reversed(list(enumerate(kept))):
            if old and middle.count(old) == 1:
                kept[index] = (first, middle.replace(old, new))
                break
            if middle and old.count(middle) == 1:
                kept[index] = (old.replace(middle, first), new)
                break
        else:
            kept.append((old, new))
    return [(old, new) for old, new in kept if old != new]


def changes(hunk: Hunk) -> Iterator[tuple[list[str], Hunk, list[str]]]:
    """Each run of changed lines, with the unchanged lines above and below it."""
    old, new = (f"{text}\n".splitlines(keepends=True) if text else [] for text in hunk)
    found = diffing.hunks(old, new)
    for index, (gone, come) in enumerate(found):
        above = new[found[index - 1][1].stop if index else 0 : come.start]
        below = new[come.stop : found[index + 1][1].start if index + 1 < len(found) else None]
        texts = "".join(old[gone.start : gone.stop]), "".join(new[come.start : come.stop])
        yield above[-_CONTEXT:], texts, below[:_CONTEXT]


def undone(text: str, hunks: Iterable[Hunk]) -> tuple[str, bool]:
    """`text` with the hunks taken back, and whether all of them were found in it."""
    complete = True
    for hunk in reversed(list(hunks)):
        for above, (old, new), below in changes(hunk):
            earlier = _undo(text, above, old, new, below)
            if earlier is None:
                complete = False
            else:
                text = earlier
    return text, complete


def _undo(text: str, above: list[str], old: str, new: str, below: list[str]) -> str | None:
    """Context is given up line by line, since the code around a fix may have changed since."""
    sizes = {(up, down) for up in range(len(above) + 1) for down in range(len(below) + 1)}
    for up, down in sorted(sizes, key=lambda size: (-sum(size), size)):
        before, after = "".join(above[len(above) - up :]), "".join(below[:down])
        if not (before + new + after).strip():
            continue
        # The call's own arguments may begin and end within a line.
        pattern = f"{_loose(before)}({_loose(new)}){_loose(after)}"
        places = [found.span(1) for found in re.finditer(pattern, text + "\n")]
        if not places and not (above or below):
            old, new = old.strip("\n"), new.strip("\n")
            places = [found.span() for found in re.finditer(_loose(new), text)]
        if len(places) == 1:
            return text[: places[0][0]] + old + text[places[0][1] :]
    return None


def _loose(text: str) -> str:
    """A pattern for `text`. Hosts may log tabs as spaces, and a credential was masked."""
    pattern = ""
    for piece in re.split(rf"([ \t]+|{re.escape(MASK)})", text):
        if piece == MASK:
            pattern += r"\S{1,300}?"
        elif piece.startswith((" ", "\t")):
            pattern += r"[ \t]{1,200}+"
        else:
            pattern += re.escape(piece)
    return pattern
