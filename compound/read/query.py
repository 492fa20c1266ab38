"""A question or a pasted log, reduced to the terms worth searching for."""

from __future__ import annotations

import math
import re
from collections import Counter
from itertools import pairwise

from compound.base import masking
from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.base.text import without_colour
from compound.read.languages import ENGLISH, GRAMMAR_CHARACTERS, LIGHT_CHARACTERS
from compound.read.terms import Part, grammar_terms, is_unspaced, marked_terms

if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection

_PROSE_LINES = 2  # More lines than this are read as a program's output.
_LINE_LENGTH = 600  # Longer lines are cut into pieces.
_SCORED_LINES = 16
_SCORED_TERMS = 160
_QUOTABLE_LINES = 300
_ROUTINE_REPEATS = 12  # So many lines of one shape are progress reports.
_COUNTER_REPEATS = 100  # And so are so many that differ only in their numbers.

# What each part of a query counts for, where a word counts 1.
_MINOR = 0.6  # A part of an identifier, a number, or a Chinese character.
_PAIR = 0.5  # Two neighbouring words or characters, on top of each by itself.
_KATAKANA, _THAI = 0.4, 0.2  # Three letters, of which a word has about three, or six.
_GRAMMAR_WEIGHT = 0.15
_LONGEST_NAME = 2  # In words. So short a query may mean a listed word as a noun.

# Patterns stay strings so that a one-line question compiles none of them.
_PASSING = (
    r"^(?:\S+ ){0,2}?\W{0,20}(?:[✓✔√]|\(pass\)|PASS(?:ED)?\b|=== (?:RUN|CONT|PAUSE))|^ok\s"
    r"|\s(?:PASSED|SKIPPED|XFAIL)\b|\.\. ?(?:ok|OK|Passed)\b|^\S+ [.s]+ *(?:\[ *\d+%\])?$"
    r"|^\[ +(?:OK|RUN) +\]"
)
_PASSING_HINTS = ("✓", "✔", "√", "pass", "Pass", "PASS", "ok", "OK", "RUN", "SKIP", "XFAIL", "%]")
_FAILING = (
    r"(?<!\b0 )(?<!\bno )(?:error|exception|fail|fatal|panic)|^e |err!|[✗✘×✕●]|cannot|can't"
    r"|could ?n|not found|no such|denied|refused|timed out|unable|错误|失败|异常|无法|超时"
)
# Times, durations, sizes, addresses and ids differ on every run. Symptoms leave them out too.
PASSING = (
    r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|"
    r"\d{4}-\d\d-\d\d(?:T|\b)|\d\d:\d\d:\d\d[\d.,]*Z?|\b\d+(?:\.\d+)? ?(?:ms|s|[kKM]i?B)\b"
    r"|\bline \d+|\b0x[0-9a-fA-F]{6,}|\b(?=[a-f]{0,6}\d)[0-9a-f]{7,}\b"
)
# So do places in a file, and the folders of absolute paths.
_INCIDENTAL = (
    rf"{PASSING}|(?<=\w):\d+(?::\d+)?\b"
    r"|(?<![\w.:/\\])(?:[A-Z]:)?(?:(?:/|\\\\?)[\w.@+-]+){2,}(?=[/\\]{1,2}\w)"
)
_INCIDENTAL_MARKS = frozenset("/\\0123456789")


class Query(NamedTuple):
    text: str  # The lines that are scored, with credentials masked.
    weights: dict[str, float]  # Terms, Chinese characters, and neighbouring terms as "a b".
    lines: list[set[str]]  # The terms of each line in which a symptom may be quoted.
    terms: set[str]  # Those of all the lines.
    is_log: bool
    written: list[str]  # The lines themselves.
    language: str  # The one that they were read in.


def parse(text: str) -> Query:
    lines = [
        line[start : start + _LINE_LENGTH]
        for line in map(str.strip, masking.mask(without_colour(text)).splitlines())
        for start in range(0, len(line), _LINE_LENGTH)
    ]
    is_log = len(lines) > _PROSE_LINES
    is_short = len(lines) <= _SCORED_LINES and len(text.split()) <= _SCORED_TERMS // 2
    if is_log and (not is_short or any(hint in text for hint in _PASSING_HINTS)):
        lines = _telling_lines(lines)
    return _read(lines, is_log, ENGLISH)


def in_language(query: Query, language: str) -> Query:
    """A query is too short to tell its language, so each record reads it in its own."""
    return query if language == ENGLISH else _read(query.written, query.is_log, language)


def _read(lines: list[str], is_log: bool, language: str) -> Query:
    text = "\n".join(lines[:_SCORED_LINES])
    split = [line_terms(line, language) for line in lines]
    weights = _weights(split[:_SCORED_LINES])
    if not weights and len(text.split()) <= _LONGEST_NAME:
        listed = grammar_terms(text, language)[:_SCORED_TERMS]
        weights = {str(term): _GRAMMAR_WEIGHT / len(listed) for term in listed}
    asked = [set(line) for line in split]
    return Query(text, weights, asked, set().union(*asked), is_log, lines, language)


def forms(term: str) -> set[str]:
    """The phrases that count as `term`: neighbours may stand in either order."""
    return {term, " ".join(reversed(term.split()))}


def line_terms(line: str, language: str = ENGLISH) -> list[str]:
    """The terms of a line of output, without those that change from one run to the next."""
    if not _INCIDENTAL_MARKS.isdisjoint(line):
        return marked_terms(re.sub(_INCIDENTAL, " ", line), language) or marked_terms(
            line, language
        )
    return marked_terms(line, language)


def _telling_lines(lines: list[str]) -> list[str]:
    """What is left of a log without its routine, with failures first and then their neighbours."""
    passing, failing = re.compile(_PASSING).search, re.compile(_FAILING).search
    keys = {line: re.sub(r"\d+", "0", line) for line in dict.fromkeys(lines) if not passing(line)}
    unnumbered = {key: line for line, key in keys.items()}
    lines = list(unnumbered.values())
    shapes = list(map(_shape, unnumbered))
    repeats, counted = Counter(shapes), Counter(keys.values())
    routine = [
        repeats[shape] >= _ROUTINE_REPEATS or counted[key] >= _COUNTER_REPEATS
        for key, shape in zip(unnumbered, shapes, strict=True)
    ]
    failures = {at for at, line in enumerate(lines) if failing(line.lower())}
    kept = [at for at in range(len(lines)) if at in failures or not routine[at]]
    if any(not routine[at] for at in failures):
        failures = {at for at in failures if not routine[at]}

    # Without any failure the end counts most, as a program's last words.
    distance = list(range(len(lines), 0, -1))
    if failures:
        for order in (range(len(lines)), reversed(range(len(lines)))):
            gap = len(lines)
            for at in order:
                gap = 0 if at in failures else gap + 1
                distance[at] = min(distance[at], gap)
    ordered = sorted(kept, key=lambda at: (routine[at], distance[at]))
    return [lines[at] for at in ordered[:_QUOTABLE_LINES]] or lines[-_SCORED_LINES:]


def _shape(line: str) -> str:
    """A line's first word, after any time or counter, and its punctuation."""
    first, _, rest = re.sub(r"^(?:[^\w\s]*0[\W0TZ]*\s)?", "", line).partition(" ")
    return (first if first.isalpha() else "") + re.sub(r"[\w\s/.-]+", "w", f"{first} {rest}")[:12]


def _weights(lines: list[list[str]]) -> dict[str, float]:
    mentions: dict[str, list[float]] = {}
    room = _SCORED_TERMS
    for line in lines:
        line = line[:room]
        room -= len(line)
        for term in (*line, *_characters(line)):
            mentions.setdefault(str(term), []).append(_weight(term))
        for first, second in pairwise(line):
            # Chinese terms are pairs already, and an identifier stands for its own parts.
            if not (is_unspaced(first) and is_unspaced(second)) and not isinstance(second, Part):
                mentions.setdefault(" ".join(sorted((first, second))), []).append(_PAIR)
    return {term: math.hypot(*weights) for term, weights in mentions.items()}


def _characters(line: list[str]) -> list[str]:
    """Each Chinese character once, though it stands in two overlapping pairs."""
    found: list[str] = []
    for before, term in pairwise(["-", *line]):
        if len(term) == 2 and is_unspaced(term):
            found += term[1] if before[-1] == term[0] else term
    return found


def _weight(term: str) -> float:
    if term in LIGHT_CHARACTERS or not GRAMMAR_CHARACTERS.isdisjoint(term):
        return _GRAMMAR_WEIGHT
    if is_unspaced(term):
        if term < "\u3041":
            return _THAI
        return (_MINOR, _PAIR, _KATAKANA)[min(len(term), 3) - 1]
    return _MINOR if isinstance(term, Part) or term.isdigit() else 1


_LONGEST_QUERY = 5  # In terms. A longer query has enough other words to go on.
_SHORTEST_WORD = 4
_GUESS_WEIGHT = 0.5


def corrected(db: Connection, query: Query, count: Callable[[str], int]) -> Query:
    """The query, with the commonest near spelling added for each word that no record has."""
    words = [term for term in query.weights if " " not in term]
    if query.is_log or len(words) > _LONGEST_QUERY:
        return query
    weights = dict(query.weights)
    sql = "SELECT term FROM vocabulary WHERE term > ?1 AND term < ?1 || '~' ORDER BY doc DESC"
    for word in words:
        if len(word) >= _SHORTEST_WORD and word.isascii() and word.isalpha() and not count(word):
            known = (term for (term,) in db.execute(sql, (word[0],)).fetchall())
            if guess := next((term for term in known if _one_slip_apart(word, term)), None):
                weights.setdefault(guess, weights.pop(word) * _GUESS_WEIGHT)
    return query._replace(weights=weights)


def _one_slip_apart(typed: str, known: str) -> bool:
    """One letter missing, extra or swapped with its neighbour, or wrong, as length allows."""
    same = next((at for at, (a, b) in enumerate(zip(typed, known, strict=False)) if a != b), None)
    if same is None:
        return abs(len(typed) - len(known)) == 1 and len(typed) > _SHORTEST_WORD
    left, right = typed[same:], known[same:]
    swapped = left[1::-1] + left[2:] == right
    miscounted = (left[1:] == right or left == right[1:]) and len(typed) > _SHORTEST_WORD
    wrong = left[1:] == right[1:] and len(typed) > _SHORTEST_WORD + 2
    return swapped or miscounted or wrong
