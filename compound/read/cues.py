"""What a record says outright about when it applies: its commands, symptoms and paths.

The index holds each cue as a line of text, which can be tried without loading the record.
"""

from collections.abc import Callable, Iterator, Sequence

from compound.base import quick_json
from compound.base.text import without_colour

# What fits, in words for a reader, or None.
Matcher = Callable[[str], str | None]
# Each word of a phrase opens with a mark for what may stand between it and the word before.
TIGHT, NEAR, ANYTHING = "=", " ", "*"
NAME = "'"  # Follows the mark of a word that must not be part of a longer name.
_NEAR_WORDS, _NEAR_LENGTH = 3, 200
_NEGATIONS = {"not", "no", "never", "without"}
_LINE_LENGTH = 4000
_FIRST_UNSPACED = "\u2e80"  # From here on, scripts put no spaces between words.

Phrase = Sequence[str]


def in_command(command: str) -> Matcher:
    from compound.shell import patterns

    run = patterns.run_by(command)
    return lambda cue: cue if patterns.matches(cue, run) else None


def in_output(output: str) -> Matcher:
    """A symptom's cue is its phrase's key and then its words, parted by tabs."""

    text = without_colour(output).lower()
    present: dict[str, bool] = {}

    def shown(cue: str) -> str | None:
        key, _, words = cue.partition("\t")
        if key not in present:
            present[key] = key in text
        if present[key] and is_in(phrase := words.split("\t"), text):
            return " ".join(map(bare, phrase))
        return None

    return shown


def in_paths(paths: list[str]) -> Matcher:
    """A path cue is all of a record's globs, as JSON. A folder has the globs that start in it."""
    from compound.base import globs

    def covering(cue: str) -> str | None:
        written: list[str] = quick_json.loads(cue)
        inside = (glob for glob in written for path in paths if glob.startswith(f"{path}/"))
        fitting = filter(None, (globs.matching(written, path) for path in paths))
        return next(fitting, None) or next(inside, None)

    return covering


def on_files(kind: str, paths: list[str]) -> Callable[[str], bool]:
    """The cue of a `guard` opens with its globs, and that of an `anchor` with its file.

    Each is JSON. After a tab come the guard itself, or the file's anchors.
    """
    if kind == "anchor":
        keys = tuple(f"{quick_json.dumps(path)}\t" for path in paths)
        return lambda cue: cue.startswith(keys)
    known: dict[str, bool] = {}

    def covers(cue: str) -> bool:
        from compound.base import globs

        if (key := cue.partition("\t")[0]) not in known:
            known[key] = any(globs.matching(quick_json.loads(key), path) for path in paths)
        return known[key]

    return covers


def is_commit(command: str) -> bool:
    return "commit" in command and bool(in_command(command)("git commit"))


def key(phrase: Phrase) -> str:
    """Its longest word. Output that lacks this needs no closer look."""
    return max(map(bare, phrase), key=len)


def bare(word: str) -> str:
    return word[1:].removeprefix(NAME)


def is_in(phrase: Phrase, text: str) -> bool:
    """Whether a line of the lower-case `text` has the phrase's words, in order."""
    needle, words, stop = key(phrase), list(map(bare, phrase)), 0
    if not all(word in text for word in words):
        return False
    while (at := text.find(needle, stop)) >= 0:
        start = text.rfind("\n", max(at - _LINE_LENGTH, 0), at) + 1 or max(at - _LINE_LENGTH, 0)
        stop = text.find("\n", at, at + 2 * _LINE_LENGTH)
        if stop < 0:
            line, stop = text[start : at + 2 * _LINE_LENGTH], at + _LINE_LENGTH
        else:
            line = text[start:stop]
        if all(word in line for word in words) and _holds(line, phrase):
            return True
    return False


def _holds(line: str, phrase: Phrase) -> bool:
    ends = [0]
    for word in phrase:
        reached, before = [], 0
        for at in _places(line, word):
            # Only the nearest end counts: a farther one has all the same text in between.
            while before + 1 < len(ends) and ends[before + 1] <= at:
                before += 1
            if ends[before] <= at and _may_part(word[0], line, ends[before], at):
                reached.append(at + len(bare(word)))
        if not (ends := reached):
            return False
    return True


def _places(line: str, word: str) -> Iterator[int]:
    text, at = bare(word), -1
    joiners = "-." if word[1] == NAME else ""
    while (at := line.find(text, at + 1)) >= 0:
        before, after = line[max(at - 2, 0) : at][::-1], line[at + len(text) : at + len(text) + 2]
        if not (_goes_on(text[0], before, joiners) or _goes_on(text[-1], after, joiners)):
            yield at


def _goes_on(edge: str, beyond: str, joiners: str) -> bool:
    if beyond and beyond[0] in joiners:
        beyond = beyond[1:]
    return is_spaced_letter(edge) and is_spaced_letter(beyond[:1])


def is_spaced_letter(character: str) -> bool:
    return character == "_" or (character.isalnum() and character < _FIRST_UNSPACED)


def _may_part(mark: str, line: str, start: int, stop: int) -> bool:
    if mark == ANYTHING:
        return True
    if stop - start > _NEAR_LENGTH:
        return False
    between = line[start:stop]
    if mark == TIGHT:
        return not any(map(str.isalpha, between))
    words = [word for word in between.split() if word.strip(",:").isalpha()]
    return len(words) <= _NEAR_WORDS and _NEGATIONS.isdisjoint(words)
