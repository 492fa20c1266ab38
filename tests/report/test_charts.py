"""The chart of use, whatever the length of its history."""

import pytest

from compound.report import page


@pytest.mark.parametrize(
    ("days", "unit", "bars", "cards"),
    [
        ({}, "day", 28, 0),
        ({"2026-03-01": 2, "2026-03-29": 1}, "week", 12, 3),
        ({"2026-03-02": 2, "2026-03-29": 1}, "day", 28, 3),
        ({"2026-03-30": 4}, "day", 28, 4),
        ({"2020-01-01": 9, "2025-06-01": 2, "2026-03-29": 1}, "week", 52, 3),
    ],
)
def test_every_card_of_the_last_year_is_in_one_bar(days, unit, bars, cards):
    found_unit, found = page.timeline(days, "2026-03-29")
    assert (found_unit, len(found)) == (unit, bars)
    assert sum(count for _, count in found) == cards
