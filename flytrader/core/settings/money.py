"""The currencies that a run counts in."""

from typing import NamedTuple


class Money(NamedTuple):
    account: str = "USD"  # of capital, cash, fees and every figure
    turnover: str = "USD"  # dollars, unless no cost has a threshold in them


IN_DOLLARS = Money()
