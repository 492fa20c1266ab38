"""How well a record answers a query, and whether that is enough to interrupt someone with.

`benchmarks/cross_validate.py` checks the constants; docs/search.md explains the formula.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from compound.search.fields import Fields
from compound.search.query import Query
from compound.search.tokens import is_unspaced
from compound.search.vocabulary import GRAMMAR_CHARACTERS, is_everyday

# BM25F. Each field has a weight, a usual length in terms, and how much its length counts.
# Fixed lengths, not the collection's averages, let scores compare across collections.
FIELDS = (("head", 3.0, 50, 0.5), ("opening", 2.0, 100, 0.5), ("body", 1.0, 700, 0.9))
SATURATION = 4.0

# Rarity is estimated as if the collection had a few more records, of ordinary prose.
PRIOR_RECORDS = 20
PRIOR_SHARE, PRIOR_EVERYDAY_SHARE = 0.01, 0.3
RAREST_SHARE = 0.003

ZM = 1
QUOTE_BONUS = 0.5
FULL_QUOTE = 0.85
EVERYDAY_IN_QUOTE = 0.2

RIVAL_DISCOUNT = 0.63
BAR, LOG_BAR, FEW_RECORDS_BAR, MANY_RECORDS_BAR = 0.43, 0.27, 0.2, 0.15

RELATED_SCORE, RELATED_SHARE = 0.15, 0.5


class Evidence(NamedTuple):
    score: float
    terms: dict[str, float]  # What each matched term adds to the score.
    quote: float  # The share of the title, a symptom or an alias that one line of the query holds.
    quoted: bool  # Whether that is nearly all of one that is specific.
    related: bool  # Whether the record is worth listing at all.


class Scorer:
    """Scores records for one query. `count` gives the number of records with a term or phrase."""

    def __init__(self, query: Query, records: int, count: Callable[[str], int]) -> None:
        self._query, self._records, self._count = query, records, count
        self._weights: dict[str, float] = {}
        self._asked = set[str]().union(*query.lines)
        self._units = [term for term in query.weights if _is_unit(term)]
        self._mass = sum(self.weight(t) * (ZM if is_unspaced(t) else 1) for t in self._units) or 1.0
        self.bar = (
            BAR
            + LOG_BAR * query.is_log
            # Few records offer no rival to compare with, and many offer more chance likenesses.
            + FEW_RECORDS_BAR * 10 / (10 + records)
            + MANY_RECORDS_BAR * min(max(math.log10(max(records, 1) / 100), 0), 1)
        )

    def weight(self, term: str) -> float:
        if term not in self._weights:
            everyday = len(term) == 1 or all(map(is_everyday, term.split()))
            prior = PRIOR_RECORDS * (PRIOR_EVERYDAY_SHARE if everyday else PRIOR_SHARE)
            share = (self._count(term) + prior) / (self._records + PRIOR_RECORDS)
            rarity = math.log(min(max(share, RAREST_SHARE), 0.99), RAREST_SHARE)
            self._weights[term] = self._query.weights[term] * rarity
        return self._weights[term]

    def score(self, fields: Fields) -> Evidence:
        texts = [
            (text, weight / (1 - slope + slope * text.count(" ") / usual))
            for text, (_, weight, usual, slope) in zip(fields, FIELDS, strict=False)
        ]
        found = {}
        for term in self._query.weights:
            # A Chinese character is counted in the two pairs that hold it.
            needle, each = (term, 0.5) if len(term) == 1 and is_unspaced(term) else (f" {term} ", 1)
            if frequency := each * sum(text.count(needle) * weight for text, weight in texts):
                saturated = frequency / (frequency + SATURATION)
                found[term] = self.weight(term) * saturated / math.sqrt(self._mass)
        quotes = [self._quote(claim.split()) for claim in fields.claims.split("\n")]
        quote, quoted = max(share for share, _ in quotes), any(full for _, full in quotes)
        score = sum(found.values()) + QUOTE_BONUS * quote
        share = sum(self.weight(term) for term in self._units if term in found) / self._mass
        related = quoted or score >= RELATED_SCORE or share >= RELATED_SHARE
        return Evidence(score, found, quote, quoted, related)

    def is_strong(self, evidence: Evidence, rival: float) -> bool:
        """`rival` is the best score of any other lesson."""
        specific = any(not is_everyday(term) for term in evidence.terms if " " not in term)
        return evidence.quoted or (specific and margin(evidence.score, rival) >= self.bar)

    def _quote(self, claim: list[str]) -> tuple[float, bool]:
        weights = {term: _quote_weight(term) for term in claim}
        if len(self._asked.intersection(weights)) < min(2, len(weights)):
            return 0.0, False
        total = sum(weights.values())
        held = max(
            sum(weights[term] for term in line.intersection(weights)) for line in self._query.lines
        )
        return held / (total + 2), held >= FULL_QUOTE * total and total >= 2


def margin(score: float, rival: float) -> float:
    return score - RIVAL_DISCOUNT * rival


def _is_unit(term: str) -> bool:
    """Words and single characters measure a query's size; pairs would count them again."""
    return " " not in term and not (len(term) == 2 and is_unspaced(term))


def _quote_weight(term: str) -> float:
    if is_everyday(term) or not GRAMMAR_CHARACTERS.isdisjoint(term):
        return EVERYDAY_IN_QUOTE
    return 0.5 if is_unspaced(term) else 1.0
