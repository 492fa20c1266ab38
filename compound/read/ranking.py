"""How well a record answers a query, and whether that is enough to interrupt someone with.

`benchmarks/recall_cross_validate.py` checks the constants.
"""

from __future__ import annotations

import math

from compound.base.light import TYPE_CHECKING, NamedTuple
from compound.read import quotes
from compound.read.languages import GRAMMAR_CHARACTERS, is_everyday
from compound.read.query import Query, forms
from compound.read.terms import is_unspaced

if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator

# BM25F. Each field has a weight, a usual length in terms, and how much its length counts.
# Fixed lengths, not the collection's averages, let scores compare across collections.
FIELDS = (("head", 2.5, 50, 0.5), ("opening", 2.5, 100, 0.5), ("body", 1.0, 700, 1.0))
SHORTEST_FIELD = 0.3  # As a share of the usual length. A word in a terse record is still one word.
SATURATION = 3.5

# Rarity is estimated as if the collection had a few more records, of ordinary prose.
PRIOR_RECORDS = 20
PRIOR_SHARE, PRIOR_EVERYDAY_SHARE = 0.01, 0.3
RAREST_SHARE, RAREST_EVERYDAY_SHARE = 0.003, 0.05
RARITY_POWER = 0.6

# A match is strong when its `margin` reaches the bar.
FOCUS_WEIGHT, RIVAL_DISCOUNT = 0.3, 0.65
LEAST_RIVAL = 0.35  # What chance alone gives, were there other records.
BAR, LOG_BAR, FEW_RECORDS_BAR, MANY_RECORDS_BAR = 0.57, 0.2, 0.3, 0.2

# To be listed, a record needs this score or this share of the query. The fewer specific words
# it has in common with the query (0, 1, 2, or more), the likelier they are chance.
RELATED = ((0.45, 0.8), (0.42, 0.5), (0.42, 0.5), (0.25, 0.4))
HEAD_LENIENCE = 1.3  # Less of the query will do when the record is named after one of its words.

# A log is known by its exact words, so its meaning counts for less.
MEANING_WEIGHT, LOG_MEANING_WEIGHT = 1.5, 0.5
RELATED_MEANING = 0.35

LANGUAGE_MARK = "§"
_FEW_WORDS = 12  # Looking for each of so many is quicker than splitting a text.


class Fields(NamedTuple):
    """Terms, as `terms.spaced` gives them."""

    head: str  # Title, file name, tags, symptoms and aliases.
    opening: str  # The statement of the problem.
    body: str
    characters: str  # Each distinct Chinese character.
    quotable: str  # See `quotes`.
    language: str  # `LANGUAGE_MARK` and its code, as a term. Empty for English.


class Likeness(NamedTuple):
    score: float
    terms: dict[str, float]  # What each matched term adds to the score.
    focus: float  # The share of the query that is in the head or the opening.
    quoted: bool  # Whether the query repeats the title, a symptom or an alias.
    related: bool  # Whether the record is worth listing at all.
    near_miss: bool  # Whether the query has a symptom's wording, about something else.


class Scorer:
    """Scores records for one query. `count` gives the number of records with a term or phrase."""

    def __init__(self, query: Query, records: int, count: Callable[[str], int]) -> None:
        self._query, self._records, self._count = query, records, count
        self._weights: dict[str, float] = {}
        self._pairs = [(term, *term.split()) for term in query.weights if " " in term]
        self._characters = [term for term in query.weights if len(term) == 1 and is_unspaced(term)]
        self._words = set(" ".join(query.weights).split())
        self._units = [term for term in query.weights if _is_unit(term)]
        self._mass = sum(map(self.weight, self._units)) or 1.0
        # Few records cannot show which words are common, and many offer chance likenesses.
        self._few = 10 / (10 + records)
        many = min(max(math.log10(max(records, 1) / 100), 0), 1)
        self.bar = BAR + FEW_RECORDS_BAR * self._few + MANY_RECORDS_BAR * many
        if query.is_log:
            self.bar += LOG_BAR

    def weight(self, term: str) -> float:
        if term not in self._weights:
            everyday = all(map(is_everyday, term.split()))
            prior = PRIOR_RECORDS * (PRIOR_EVERYDAY_SHARE if everyday else PRIOR_SHARE)
            share = (self._count(term) + prior) / (self._records + PRIOR_RECORDS)
            rarest = RAREST_EVERYDAY_SHARE if everyday else RAREST_SHARE
            rarity = math.log(min(max(share, rarest), 0.99), RAREST_SHARE)
            self._weights[term] = self._query.weights[term] * rarity**RARITY_POWER
        return self._weights[term]

    def score(self, fields: Fields) -> Likeness:
        texts = [
            (text, weight / (1 - slope + slope * max(text.count(" ") / usual, SHORTEST_FIELD)))
            for text, (_, weight, usual, slope) in zip(fields, FIELDS, strict=False)
        ]
        frequencies: dict[str, float] = {}
        prominent: set[str] = set()
        for text, weight in texts:
            prominent = set(frequencies)  # The body comes last.
            for term, count in self._occurrences(text):
                frequencies[term] = frequencies.get(term, 0) + count * weight
        scale = math.sqrt(self._mass)
        found = {
            term: self.weight(term) * frequency / (frequency + SATURATION) / scale
            for term, frequency in frequencies.items()
        }
        quote = quotes.best(fields.quotable, self._query)
        score = sum(found.values()) + quote.share**2
        related = quote.whole or self._is_related(score, found, fields.head)
        return Likeness(score, found, self._share(prominent), quote.whole, related, quote.near_miss)

    def _occurrences(self, text: str) -> Iterator[tuple[str, float]]:
        if len(self._words) <= _FEW_WORDS:
            present = {word for word in self._words if f" {word} " in text}
        else:
            present = self._words.intersection(text.split())
        for word in sorted(present.difference(self._characters) & self._query.weights.keys()):
            yield word, text.count(f" {word} ")
        for pair, first, second in self._pairs:
            is_possible = first in present and second in present
            if is_possible and (count := sum(text.count(f" {form} ") for form in forms(pair))):
                yield pair, count
        for character in self._characters:
            if count := text.count(character):
                yield character, count / 2  # It stands in two pairs.

    def _is_related(self, score: float, found: dict[str, float], head: str) -> bool:
        specific = list(filter(is_specific, found))
        least_score, least_share = RELATED[min(len(specific), len(RELATED) - 1)]
        if any(f" {term} " in head for term in specific):
            least_share /= HEAD_LENIENCE + self._few
        return score >= least_score or self._share(found) >= least_share

    def _share(self, matched: Container[str]) -> float:
        return sum(self.weight(term) for term in self._units if term in matched) / self._mass

    def is_strong(self, likeness: Likeness, rival: float) -> bool:
        """`rival` is the best score of any other lesson."""
        clear = margin(likeness, rival) >= self.bar and not likeness.near_miss
        return likeness.quoted or (clear and any(map(is_specific, likeness.terms)))


def margin(likeness: Likeness, rival: float) -> float:
    """How far a match stands out: by its score, its focus, and the distance to the next lesson."""
    return likeness.score + FOCUS_WEIGHT * likeness.focus - RIVAL_DISCOUNT * max(rival, LEAST_RIVAL)


def with_meaning(score: float, similarity: float, query: Query) -> float:
    """Meaning decides where words say little, and only breaks ties where they say much."""
    weight = LOG_MEANING_WEIGHT if query.is_log else MEANING_WEIGHT
    return math.sqrt(score**2 + weight * max(similarity, 0))


def is_specific(term: str) -> bool:
    is_word = len(term) > 1 and " " not in term and GRAMMAR_CHARACTERS.isdisjoint(term)
    return is_word and not is_everyday(term)


def _is_unit(term: str) -> bool:
    """Words and single characters measure a query's size; pairs would count them again."""
    return " " not in term and not (len(term) == 2 and is_unspaced(term))
