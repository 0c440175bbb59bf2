"""Which return to show: compounding a few weeks into a yearly rate gives absurd figures."""

from collections.abc import Iterable
from typing import NamedTuple

_SHORTEST_BESIDE_A_YEAR = 0.25


class Earnings(NamedTuple):
    key: str  # in a summary
    title: str
    period: str


ANNUAL = Earnings("annual_return", "Annual return", "a year")
TOTAL = Earnings("total_return", "Total return", "in all")


def earnings_over(years: Iterable[float | None]) -> Earnings:
    """For runs of these lengths that are shown together. A failed run has None or NaN."""
    known = [span for span in years if span is not None and span == span]
    annual = known and max(known) >= 1 and min(known) >= _SHORTEST_BESIDE_A_YEAR
    return ANNUAL if annual else TOTAL
