"""Slips of the keyboard in a short query."""

import sqlite3
from collections.abc import Callable

from compound.search.query import Query

_LONGEST_QUERY = 5  # In terms. A longer query has enough other words to go on.
_SHORTEST_WORD = 4
_GUESS_WEIGHT = 0.5


def corrected(db: sqlite3.Connection, query: Query, count: Callable[[str], int]) -> Query:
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
