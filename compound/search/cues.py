"""What a record says outright about when it applies: its commands, symptoms and paths.

The index holds each cue as a line of text, which can be tried without loading the record.
"""

import json
from collections.abc import Callable
from typing import Literal

CueKind = Literal["command", "symptom", "path"]
# What fits, in words for a reader, or None.
Matcher = Callable[[str], str | None]


def in_command(command: str) -> Matcher:
    from compound.shell import patterns

    run = patterns.run_by(command)
    return lambda cue: cue if patterns.matches(cue, run) else None


def in_output(output: str) -> Matcher:
    """A symptom's cue is its phrase's key and then its words, parted by tabs."""
    from compound.base.text import without_colour
    from compound.search import phrases

    text = without_colour(output).lower()
    present: dict[str, bool] = {}

    def shown(cue: str) -> str | None:
        key, _, words = cue.partition("\t")
        if key not in present:
            present[key] = key in text
        if present[key] and phrases.is_in(phrase := words.split("\t"), text):
            return " ".join(map(phrases.bare, phrase))
        return None

    return shown


def in_paths(paths: list[str]) -> Matcher:
    """A path cue is all of a record's globs, as JSON. A folder has the globs that start in it."""
    from compound.base import globs

    def covering(cue: str) -> str | None:
        written: list[str] = json.loads(cue)
        inside = (glob for glob in written for path in paths if glob.startswith(f"{path}/"))
        fitting = filter(None, (globs.matching(written, path) for path in paths))
        return next(fitting, None) or next(inside, None)

    return covering
