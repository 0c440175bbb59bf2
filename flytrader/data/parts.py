"""What a market is made of, besides its tables of prices."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints

BAR_FIELDS = ("open", "high", "low", "close")
PRICE_FIELDS = (*BAR_FIELDS, "adj_close", "volume")
ALWAYS = np.datetime64("0001-01-01", "D")
FOREVER = np.datetime64("9999-12-31", "D")


class MinorUnit(NamedTuple):
    """A part of a currency that an exchange quotes in, such as pence."""

    whole: str
    per_whole: int


MINOR_UNITS = {
    "GBp": MinorUnit("GBP", 100),
    "ZAc": MinorUnit("ZAR", 100),
    "ILA": MinorUnit("ILS", 100),
    "KWF": MinorUnit("KWD", 1000),
}


def whole_currency(quoted: str) -> str:
    """The currency whose exchange rate serves prices in `quoted`."""
    return MINOR_UNITS[quoted].whole if quoted in MINOR_UNITS else quoted


class Series(NamedTuple):
    """Values on ascending, distinct days."""

    dates: Dates
    values: Floats


class Facts(NamedTuple):
    """Values about single stocks, sorted by date, then by column."""

    dates: Dates
    columns: Ints
    values: Floats


class Actions(NamedTuple):
    """Splits and dividends as the vendor lists them, sorted by date, then by column."""

    dates: Dates  # the first day without the right
    columns: Ints
    ratios: Floats  # new shares per old share; 1 for none
    dividends: Floats  # per share, on the scale of that day's `close`; 0 for none
    applied: Bools  # the vendor means adj_close, or close without one, to include it already


def joined_actions(*lists: Actions | None) -> Actions | None:
    """All their rows that do something, in order. None if there are none."""
    if not (given := [actions for actions in lists if actions]):
        return None
    whole = Actions(*map(np.concatenate, zip(*given, strict=True)))
    order = np.lexsort((whole.applied, whole.dividends, whole.ratios, whole.columns, whole.dates))
    order = order[((whole.ratios != 1) | (whole.dividends != 0))[order]]
    return Actions._make(values[order] for values in whole) if len(order) else None


class Quotes(NamedTuple):
    """Full bid-ask spreads as fractions, sorted by date. An undated one is dated `ALWAYS`."""

    dates: Dates
    columns: Ints
    values: Floats
    market_open: Bools


class Membership(NamedTuple):
    """Spells in the universe, both ends included. Open ends are `ALWAYS` and `FOREVER`."""

    columns: Ints
    starts: Dates
    ends: Dates


class Groups(NamedTuple):
    """Each stock's sector or other group from a date on, sorted by date, then by column.

    An undated one is dated `ALWAYS`, and the empty name is no group.
    """

    dates: Dates
    columns: Ints
    names: Array


class News(NamedTuple):
    """Consecutive calendar days by subjects. An absent count is 0; an absent tone is NaN."""

    dates: Dates
    columns: Ints  # the stock that each subject is; [-1] for the market as a whole
    total: Floats
    bullish: Floats
    bearish: Floats
    monitored: Floats
    tone: Floats


class Finding(NamedTuple):
    """Something about the data that a user should know."""

    kind: str
    detail: str
    ticker: str | None = None
    date: str | None = None
