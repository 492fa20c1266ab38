"""Whether a command's output shows a record's symptom.

A symptom has wording, and things that it is about: names, paths and values. The wording must be
there, in order. A thing may be another only if the lesson never speaks of it, and what is left
still tells this error from others.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from compound.base.text import without_colour
from compound.read import cues
from compound.read.cues import ANYTHING, NAME, NEAR, TIGHT, Phrase
from compound.read.languages import FRAME, is_commonplace
from compound.read.query import PASSING
from compound.read.terms import is_unspaced, terms
from compound.records.record import Record

_LINES, _LINE_LENGTH, _LESSON_LENGTH = 40, 600, 4000
_TELLING_WORDS = 3  # So many uncommon words tell an error from others, whatever it is about.
_LONG_WORDING = 3
_LEAST_PART = 4
# What a runner or a shell puts before the message, and the place in a file that it is about.
_LABEL = (
    r"^(?:(?:E|npm (?:ERR!|error)|\S+:\d+:?|\S+\(\d+,\d+\):|line \d+:"
    r"|(?i:error|fatal|warning|(?:\S*/)?(?:ba|z)?sh):) +)+(?=\S+ +\S)"
)
# These say only that something is missing or wrong, so all depends on what it is.
_OF_A_THING = (
    r"(?i)\b(?:(?<!matches )found|no (?!matches)|unknown"
    r"|un(?:defined|recogni|resolved|expected|able)|missing|invalid|fail"
    r"|can(?:not|'t)|could|not (?:exist|defined|set|installed|a )|denied|refused|assert|expect)"
    r"|(?:Error|Exception)\b(?<!\berror)|[^\x00-\u2e7f]"
)
_BARE_FAILURE = """build code command completed error errors exit exited failed failure finished
    non-zero process returned script status test tests the was with"""
_PIECE = (
    r"(?P<gap>…+|(?<![/.])\.{3,}+(?!/))"
    r"|(?<![A-Za-z0-9])['\"`“‘](?P<quoted>[^'\"`”’…]{1,200})(?<!\.\.\.)['\"`”’](?![A-Za-z0-9])"
    r"|(?P<chunk>(?:(?!\.{3}(?!/))[^\s…\u2e80-\uffef])+)|(?P<unspaced>[\u3040-\ud7ff]+)"
)
_WORD = r"\w+(?:[-.]\w+)*"
_MEASURE = r"(?i)\d[\d.,]*[a-zµ]{1,3}|v?\d+(?:\.\d+)+"
# Within a path or a name, what passes is left to `_is_passing`.
_TIME_OR_PLACE = (
    rf"(?:(?<![\w./\\-])|(?<=\dT))(?:{PASSING})(?![/\\])"
    r"|(?<=[A-Za-z])(?<!localhost):\d+(?::\d+)?\b|\(\d+,\d+\)"
)
# Words that go when the thing does: "value of `x` is unused" becomes "value is unused".
_BESIDE_A_THING = r"(?<=\w) (?:of|for)(?= [`'\"])"
_CODE_BEFORE = r"(?i)(?:errno|error|code|status|http|signal|port|localhost|[\d\]]:)\W{0,2}$"
_MEASURE_AFTER = r" ?(?:[mµn]?s|sec|seconds?|min|minutes?|[kKMG]i?B|bytes|%|秒|毫秒)(?![A-Za-z])"
_PATH = r"[\w.~\]][/\\]+[\w.@\[]|^\W*/\w"
_IDENTIFIER = r"\w[._]\w|\b[a-z]+[A-Z]"
_ERROR_TYPE = r"(?:Error|Exception|Warning|Expired)\b|^\W*ERR_"


class _Piece(NamedTuple):
    kind: str  # word, name, path, number or gap
    words: tuple[str, ...] = ()


def shown(record: Record, output: str) -> str | None:
    """The line of the record's symptoms that the output shows, if it shows one."""
    text = without_colour(output).lower()
    return next((line for line, phrase in of(record) if cues.is_in(phrase, text)), None)


@lru_cache(4)  # The index asks for its cues, and again for its card.
def of(record: Record) -> list[tuple[str, Phrase]]:
    """Each line of the symptoms that is more than a commonplace, with a phrase to look for."""
    if not (lines := re.sub(FRAME, "", "\n".join(record.symptoms)).splitlines()[:_LINES]):
        return []
    told = [record.title, record.part("rootCause"), record.part("resolution") or record.lead]
    lesson = "\n".join((text or "")[:_LESSON_LENGTH] for text in told).lower()
    made = ((line, _phrase(line.strip()[:_LINE_LENGTH], lesson)) for line in lines)
    return [(line.strip(), phrase) for line, phrase in made if phrase]


def _phrase(line: str, lesson: str) -> Phrase:
    line = re.sub(_TIME_OR_PLACE, " … ", re.sub(_LABEL, "", line))
    pieces = list(_pieces(re.sub(_BESIDE_A_THING, "", line)))
    wording = [word for piece in pieces if piece.kind == "word" for word in piece.words]
    uncommon = [word for word in wording if _is_uncommon(word)]
    held = [_spoken_of(piece, lesson) for piece in pieces]
    is_telling = (
        sum(map(_worth, uncommon)) >= _TELLING_WORDS
        or any(_is_in(word, lesson) for word in uncommon)
        or any(piece.words for piece in held if piece.kind in ("name", "path"))
        or (len(wording) >= _LONG_WORDING and not re.search(_OF_A_THING, line))
    )
    said = {word.lower() for piece in pieces for word in piece.words if not word.isdigit()}
    if said.issubset(_BARE_FAILURE.split()):
        return []
    if is_telling and sum(map(_worth, wording)) >= _TELLING_WORDS:
        return _marked(held)
    # A number beside uncommon words is a count. Beside none, it is all that is known of the error.
    exact = [_exact(piece, keeps_numbers=not uncommon) for piece in pieces]
    words = [word for piece in exact for word in piece.words]
    things = [word for piece in exact if piece.kind != "word" for word in piece.words]
    size = sum(map(_worth, words))
    has_subject = bool(uncommon) or any(not word.isdigit() for word in things) or len(things) > 1
    is_code = any(re.fullmatch(r"[A-Z]+-?\d{3,}|[A-Z][A-Z_]{7,}", word) for word in uncommon)
    if is_code or len(said) >= _TELLING_WORDS or (has_subject and size >= 2):
        return _marked(exact)
    return []


def _pieces(line: str) -> Iterator[_Piece]:
    for found in re.finditer(_PIECE, line):
        text = found[found.lastgroup or 0]
        if found["chunk"] and text.isalpha() and text.islower() and found.end() < len(line):
            yield _Piece("word", (text,))  # As most are, and the tests below are slow.
            continue
        words = tuple(re.findall(_WORD, text))
        if found["gap"]:
            yield _Piece("gap")
        elif found["unspaced"]:
            yield _Piece("word", (text,))
        elif re.search(_PATH, text) and not text.startswith("@"):
            lasting = (word for word in words if not (word.isdigit() or _is_passing(word)))
            yield _Piece("path", tuple(lasting))
        elif found["quoted"] or _is_name(text, line[: found.start()], line[found.end() :]):
            is_lasting = words and not any(map(_is_passing, words))
            yield _Piece("name", words) if is_lasting else _Piece("gap")
        else:
            for word in re.finditer(_WORD, text):
                start = found.start() + word.start()
                yield _word(word[0], line[:start], line[start + len(word[0]) :])


def _is_name(chunk: str, before: str, after: str) -> bool:
    if re.search(_ERROR_TYPE, chunk) or not re.match(r"\W*[^\W\d]", chunk):
        return False
    is_last = before.endswith(": ") and not after
    return is_last or chunk.startswith("-") or re.search(_IDENTIFIER, chunk) is not None


def _word(word: str, before: str, after: str) -> _Piece:
    if not word.isdigit():
        return _Piece("gap") if re.fullmatch(_MEASURE, word) else _Piece("word", (word,))
    if re.search(_CODE_BEFORE, before[-20:]):
        return _Piece("word", (word,))
    if re.match(_MEASURE_AFTER, after) or before.lower().endswith(("pid ", "column ")):
        return _Piece("gap")
    return _Piece("number", (word,))


def _is_passing(word: str) -> bool:
    """A name with a long number in it changes on every run."""
    return bool(re.fullmatch(_MEASURE, word) or re.search(rf"\d{{3}}|{PASSING}", word))


def _spoken_of(piece: _Piece, lesson: str) -> _Piece:
    """The piece, or as much of it as the lesson depends on."""
    if piece.kind == "path":
        return _Piece("path", tuple(word for word in piece.words if _is_a_path_in(word, lesson)))
    if piece.kind == "name":
        parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", " ".join(piece.words))
        telling = (part for part in parts if len(part) >= _LEAST_PART and _is_uncommon(part))
        if _names(" ".join(piece.words), lesson) or any(p.lower() in lesson for p in telling):
            return piece
    return piece if piece.kind == "word" else _Piece("gap")


def _exact(piece: _Piece, keeps_numbers: bool) -> _Piece:
    if piece.kind == "path":
        return _Piece("path", piece.words[-1:])  # Its folders differ between machines.
    return _Piece("gap") if piece.kind == "number" and not keeps_numbers else piece


def _marked(pieces: list[_Piece]) -> Phrase:
    marked, mark = [], ANYTHING
    for kind, words in pieces:
        for word in map(str.lower, words):
            if kind == "path":
                marked.append(ANYTHING + NAME + word)
            elif kind == "name":
                marked.append((ANYTHING if mark == ANYTHING else TIGHT) + NAME + word)
            else:
                marked.append(mark + word)
            mark = NEAR
        if kind in ("gap", "path"):
            mark = ANYTHING
    return marked


def _names(word: str, lesson: str) -> bool:
    return cues.is_in([ANYTHING + word.lower()], lesson)


def _is_a_path_in(word: str, lesson: str) -> bool:
    """A folder's name alone, such as `home`, may be a word of the prose."""
    word = word.lower()
    is_written_so = "." in word or f"{word}/" in lesson or f"/{word}" in lesson
    return is_written_so and _names(word, lesson)


def _is_in(word: str, lesson: str) -> bool:
    return len(word) >= _LEAST_PART and word.lower() in lesson


@lru_cache(10_000)
def _is_uncommon(word: str) -> bool:
    return not all(map(is_commonplace, terms(word)))


def _worth(word: str) -> int:
    """Text without spaces has a word in about every two characters."""
    return max(len(word) // 2, 1) if is_unspaced(word) else 1
