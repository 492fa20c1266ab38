"""Where each mark of the page's charts goes, in percent, so that they fit any width."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from compound.results import Freshness

MEANINGS: dict[Freshness, str] = {
    "fresh": "files unchanged",
    "intact": "the fix is still there",
    "drifted": "a cited file changed",
    "stale": "the fix changed or is gone",
    "unknown": "could not be checked",
    "unpinned": "tied to no code",
}
_DAYS, _LEAST_WEEKS, _MOST_WEEKS = 28, 12, 52


class Share(NamedTuple):
    name: Freshness
    meaning: str
    lessons: int
    x: float
    width: float


class Bar(NamedTuple):
    label: str
    cards: int
    x: float
    width: float
    height: float


class Timeline(NamedTuple):
    unit: str
    most: int
    bars: list[Bar]


def freshness(counts: Mapping[Freshness, int]) -> list[Share]:
    shares, x, total = [], 0.0, sum(counts.values())
    for name, meaning in MEANINGS.items():
        if count := counts.get(name):
            shares.append(Share(name, meaning, count, round(x, 2), round(100 * count / total, 2)))
            x += 100 * count / total
    return shares


def use(days: Mapping[str, int], today: str) -> Timeline:
    """By day while there are few of them, and then by week, for a year at most."""
    given = {date.fromisoformat(day): cards for day, cards in days.items()}
    last = max([date.fromisoformat(today), *given])  # The log's days are in UTC.
    span = (last - min(given, default=last)).days + 1
    if span <= _DAYS:
        unit, step, count = "day", 1, _DAYS
    else:
        unit, step, count = "week", 7, min(max(-(-span // 7), _LEAST_WEEKS), _MOST_WEEKS)
    first = last - timedelta(step * count - 1)
    totals = Counter[int]()
    for day, cards in given.items():
        totals[(day - first).days // step] += cards
    most, slot = max(totals[at] for at in range(count)), 100 / count
    bars = []
    for at in range(count):
        start = first + timedelta(at * step)
        place = (slot * (at + 0.14), slot * 0.72, 100 * totals[at] / max(most, 1))
        bars.append(Bar(f"{start.day} {start:%b}", totals[at], *(round(n, 2) for n in place)))
    return Timeline(unit, most, bars)
