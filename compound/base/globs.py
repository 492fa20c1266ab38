"""Globs over paths. They come from a repository, so nothing here can backtrack without end.

Not pathspec: its import would add two Python starts to the hook, and its patterns can.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_MOST_ALTERNATIVES = 64
_BRACES = r"\{([^{}]*,[^{}]*)\}"


def reached(glob: list[str], parts: list[str]) -> set[int]:
    """Each number of leading `parts` that the glob names. `**` spans any number of folders."""
    counts = {0}
    for piece in glob:
        if piece == "**":
            counts = set(range(min(counts), len(parts) + 1))
        else:
            counts = {at + 1 for at in counts if at < len(parts) and fnmatchcase(parts[at], piece)}
        if not counts:
            break
    return counts


def matching(globs: Iterable[str], path: str) -> str | None:
    """The glob that takes in a file, as in `.gitignore`: the last that fits decides."""
    found, parts = None, path.split("/")
    for glob in globs:
        if any(_takes_in(one, parts) for one in _alternatives(glob.removeprefix("!"))):
            found = None if glob.startswith("!") else glob
    return found


def _takes_in(glob: str, parts: list[str]) -> bool:
    glob = glob.replace("\\", "/")
    pieces = [piece for piece in glob.split("/") if piece not in ("", ".")]
    if not pieces:
        return False
    if pieces[-1] == "**":
        pieces.append("*")  # What is inside the folder, not a file of that name.
    if "/" not in glob.rstrip("/"):
        pieces.insert(0, "**")
    return bool(reached(pieces, parts[:-1] if glob.endswith("/") else parts))


def _alternatives(glob: str) -> list[str]:
    """Other tools write `*.{ts,tsx}`."""
    done: list[str] = []
    waiting = [glob]
    while waiting and len(done) < _MOST_ALTERNATIVES:
        one = waiting.pop()
        if "{" in one and (braces := re.search(_BRACES, one)):
            before, after = one[: braces.start()], one[braces.end() :]
            waiting += [before + choice + after for choice in braces[1].split(",")]
        else:
            done.append(one)
    return done
