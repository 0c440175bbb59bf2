"""Which return to show: compounding a few weeks into a yearly rate gives absurd figures."""

from collections.abc import Iterable
from typing import NamedTuple

_A_QUARTER = 0.25


class Earnings(NamedTuple):
    key: str  # in a summary
    title: str
    period: str


ANNUAL = Earnings("annual_return", "Annual return", "a year")
TOTAL = Earnings("total_return", "Total return", "in all")


def earnings_over(years: Iterable[float | None]) -> Earnings:
    """For runs of these lengths that are shown together. A failed run has None or NaN."""
    known = [span for span in years if span is not None and span == span]
    annual = known and max(known) >= 1 and min(known) >= _A_QUARTER
    return ANNUAL if annual else TOTAL


def shown_sum(yearly: float, years: float) -> float:
    """A figure that adds up over time, as a run of this length shows it: a year, or in all."""
    return yearly if earnings_over([years]) == ANNUAL else yearly * years


def shown_growth(annual_return: float, years: float) -> float:
    """Likewise for a rate that compounds."""
    return annual_return if earnings_over([years]) == ANNUAL else (1 + annual_return) ** years - 1


def has_yearly_risk(years: float | None) -> bool:
    """Volatility and the ratios made from it do not compound, so a quarter is enough for them."""
    return years is not None and years >= _A_QUARTER
