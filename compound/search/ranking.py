"""How well a record answers a query, and whether that is enough to interrupt someone with.

`benchmarks/cross_validate.py` checks the constants; docs/search.md explains the formula.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from compound.search import quotes
from compound.search.fields import Fields
from compound.search.query import Query, forms
from compound.search.tokens import is_unspaced
from compound.search.vocabulary import is_everyday

# BM25F. Each field has a weight, a usual length in terms, and how much its length counts.
# Fixed lengths, not the collection's averages, let scores compare across collections.
FIELDS = (("head", 3.0, 50, 0.5), ("opening", 2.0, 100, 0.5), ("body", 1.0, 700, 0.9))
SHORTEST_FIELD = 0.3  # As a share of the usual length. A word in a terse record is still one word.
SATURATION = 3.0

# Rarity is estimated as if the collection had a few more records, of ordinary prose.
PRIOR_RECORDS = 20
PRIOR_SHARE, PRIOR_EVERYDAY_SHARE = 0.01, 0.3
RAREST_SHARE = 0.003
RARITY_POWER = 0.8

RIVAL_DISCOUNT = 0.65
BAR, LOG_BAR, FEW_RECORDS_BAR, MANY_RECORDS_BAR = 0.39, 0.22, 0.45, 0.17

RELATED = 0.4


class Evidence(NamedTuple):
    score: float
    terms: dict[str, float]  # What each matched term adds to the score.
    quoted: bool  # Whether the query repeats the title, a symptom or an alias.
    related: bool  # Whether the record is worth listing at all.


class Scorer:
    """Scores records for one query. `count` gives the number of records with a term or phrase."""

    def __init__(self, query: Query, records: int, count: Callable[[str], int]) -> None:
        self._query, self._records, self._count = query, records, count
        self._weights: dict[str, float] = {}
        self._needles = [(term, *each) for term in query.weights for each in _needles(term)]
        self._units = [term for term in query.weights if _is_unit(term)]
        self._mass = sum(map(self.weight, self._units)) or 1.0
        self.bar = (
            BAR
            + LOG_BAR * query.is_log
            # Few records offer no rival to compare with, and many offer more chance likenesses.
            + FEW_RECORDS_BAR * 10 / (10 + records)
            + MANY_RECORDS_BAR * min(max(math.log10(max(records, 1) / 100), 0), 1)
        )

    def weight(self, term: str) -> float:
        if term not in self._weights:
            everyday = all(map(is_everyday, term.split()))
            prior = PRIOR_RECORDS * (PRIOR_EVERYDAY_SHARE if everyday else PRIOR_SHARE)
            share = (self._count(term) + prior) / (self._records + PRIOR_RECORDS)
            rarity = math.log(min(max(share, RAREST_SHARE), 0.99), RAREST_SHARE)
            self._weights[term] = self._query.weights[term] * rarity**RARITY_POWER
        return self._weights[term]

    def score(self, fields: Fields) -> Evidence:
        texts = [
            (text, weight / (1 - slope + slope * max(text.count(" ") / usual, SHORTEST_FIELD)))
            for text, (_, weight, usual, slope) in zip(fields, FIELDS, strict=False)
        ]
        frequencies: dict[str, float] = {}
        for term, needle, worth in self._needles:
            for text, weight in texts:
                if count := text.count(needle):
                    frequencies[term] = frequencies.get(term, 0) + count * worth * weight
        found = {
            term: self.weight(term) * frequency / (frequency + SATURATION) / math.sqrt(self._mass)
            for term, frequency in frequencies.items()
        }
        quote = quotes.best(fields.quotable, self._query)
        score = sum(found.values()) + quote.share**2
        share = sum(self.weight(term) for term in self._units if term in found) / self._mass
        # One word in common with a longer query is chance, unless the record is about that word.
        related = quote.whole or max(share, score * min(max(_specific(found), 1), 2)) >= RELATED
        return Evidence(score, found, quote.whole, related)

    def is_strong(self, evidence: Evidence, rival: float) -> bool:
        """`rival` is the best score of any other lesson."""
        clear = margin(evidence.score, rival) >= self.bar
        return evidence.quoted or (clear and _specific(evidence.terms) > 0)


def margin(score: float, rival: float) -> float:
    return score - RIVAL_DISCOUNT * rival


def _specific(terms: Iterable[str]) -> int:
    return sum(len(term) > 1 and " " not in term and not is_everyday(term) for term in terms)


def _needles(term: str) -> list[tuple[str, float]]:
    """What to count in a field, and what each occurrence is worth."""
    if len(term) == 1 and is_unspaced(term):
        return [(term, 0.5)]  # It stands in two pairs.
    return [(f" {form} ", 1) for form in forms(term)]


def _is_unit(term: str) -> bool:
    """Words and single characters measure a query's size; pairs would count them again."""
    return " " not in term and not (len(term) == 2 and is_unspaced(term))
