"""Text as search terms. Records and queries both pass through here, so that they agree."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from compound.search import languages
from compound.search.characters import Grammar, pairs, simplified
from compound.search.languages import ENGLISH
from compound.search.vocabulary import ENGLISH_GRAMMAR

_LONGEST_TERM = 48  # Longer runs are hashes or encoded data.
_REMEMBERED_CHUNKS, _REMEMBERED_WORDS = 200_000, 50_000

# Scripts written without spaces: kana, Han and Hangul (whose particles join their words).
# Patterns stay strings until needed, since compiling these ranges costs milliseconds.
_UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
_SOUTHEAST_ASIAN = "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_OPTIONAL_MARKS = "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]"
_INDIC_WORD = r"[\w\u0900-\u0963\u0966-\u0dff]+"  # `\w` leaves out their vowel signs.
_SYMBOL_NAME = r"(?i)(?<![\w.])(?:[cg]\+\+|[cf]#(?![a-z]))"
SYMBOL_NAMES = {"c++": "cpp", "g++": "gpp", "c#": "csharp", "f#": "fsharp"}
_WORD = re.compile(r"\w+(?:'[a-z]{1,2}\b)?")
_WORD_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")


class Part(str):
    """A term that is one piece of an identifier, whose whole comes just before it."""


def terms(text: str, language: str = ENGLISH) -> list[str]:
    """The terms of `text` in order, repeats included.

    Words are case-folded and stemmed, and grammar words dropped. An identifier gives its whole
    and then its parts. Chinese gives overlapping pairs of Simplified characters.
    """
    return spaced(text, language).split()


def spaced(text: str, language: str = ENGLISH) -> str:
    """The terms with a space on each side, so that `" a b "` finds a phrase."""
    return "".join(map(_known(language).__getitem__, text.split())) + " "


def marked_terms(text: str, language: str = ENGLISH) -> list[str]:
    """The terms, with each piece of an identifier as a `Part`. Slower, so meant for queries."""
    found = (term for chunk in text.split() for term in _chunk_terms(chunk, language))
    return [term for term in found if not isinstance(term, Grammar)]


def grammar_terms(text: str, language: str) -> list[str]:
    """What `terms` drops from languages other than English, each once."""
    chunks = dict.fromkeys(text.split())
    found = (term for chunk in chunks for term in _chunk_terms(chunk, language))
    return list(dict.fromkeys(term for term in found if isinstance(term, Grammar)))


def is_unspaced(term: str) -> bool:
    """Whether a term is a few characters of a run, not a word."""
    first = term[0]
    if first < "\u3041":
        return first >= "\u0e00" and (
            first <= "\u0eff" or "\u1000" <= first <= "\u109f" or "\u1780" <= first <= "\u17ff"
        )
    return first <= "\u9fff" or "\uac00" <= first <= "\ud7a3" or first >= "\U00020000"


class _KnownChunks(dict[str, str]):
    """Terms by whitespace-separated chunk. Most chunks repeat, so most cost one lookup."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, chunk: str) -> str:
        kept = [term for term in _chunk_terms(chunk, self._language) if type(term) is not Grammar]
        found = " ".join(["", *kept])
        if len(self) >= _REMEMBERED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_TERM:
            self[chunk] = found
        return found


_known = cache(_KnownChunks)


def _chunk_terms(chunk: str, language: str) -> list[str]:
    if not chunk.isascii():
        return _unicode_terms(chunk, language)
    return list(_word_terms(chunk, language)) if chunk.isalpha() else _words(chunk, language)


def _words(text: str, language: str, word: re.Pattern[str] = _WORD) -> list[str]:
    if "++" in text or "#" in text:
        text = re.sub(_SYMBOL_NAME, lambda name: f" {SYMBOL_NAMES[name[0].lower()]} ", text)
    return [term for written in word.findall(text) for term in _word_terms(written, language)]


@lru_cache(_REMEMBERED_WORDS)
def _word_terms(written: str, language: str) -> tuple[str, ...]:
    if written.endswith("n't"):
        return ()
    word = written.partition("'")[0]
    if word.isascii():
        parts = _WORD_PART.findall(word)
    elif (plain := languages.unaccented(word)).isascii():
        parts = [word[part.start() : part.end()] for part in _WORD_PART.finditer(plain)]
    else:
        parts = word.split("_")
    if len(parts) > 1:
        parts.insert(0, word.replace("_", ""))
    found: list[str] = []
    for position, part in enumerate(parts):
        part = part.replace("İ", "i").casefold()
        if 1 < len(part) <= _LONGEST_TERM and part not in ENGLISH_GRAMMAR:
            own = languages.of_word(part, language)
            stem = languages.stem(part, own)
            if languages.is_grammar(part, own):
                found.append(Grammar(stem))
            else:
                found.append(Part(stem) if position else stem)
    return tuple(found)


def _unicode_terms(chunk: str, language: str) -> list[str]:
    import unicodedata

    folded = unicodedata.normalize("NFKC", chunk).replace("\u2019", "'")
    if max(folded) < "\u3041":
        return _alphabetic_terms(folded, language)
    found: list[str] = []
    for position, run in enumerate(re.split(f"([{_UNSPACED}]+)", folded)):
        if not position % 2:
            found += _words(run, language) if run.isascii() else _alphabetic_terms(run, language)
        elif min(run) < "\u3400" or "\uac00" <= max(run) <= "\ud7a3":
            from compound.search import unspaced

            found += unspaced.east_asian(run)
        else:
            found += pairs(simplified(run))
    return found


def _alphabetic_terms(text: str, language: str) -> list[str]:
    if not any("\u0300" <= letter < "\u1800" for letter in text):
        return _words(text, language)
    found: list[str] = []
    runs = re.split(f"([{_SOUTHEAST_ASIAN}]+)", re.sub(_OPTIONAL_MARKS, "", text))
    for position, run in enumerate(runs):
        if position % 2:
            from compound.search import unspaced

            found += unspaced.southeast_asian(run)
        else:
            found += _words(run, language, re.compile(_INDIC_WORD))
    return found
