"""The book at each close, packed for the report. A run stores it, since it stores no prices."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array, Floats
from flytrader.core.text import printable
from flytrader.reports.packing import packed

if TYPE_CHECKING:
    import pandas as pd

# What ten years may take of a page. A longer run gets more in proportion.
MOST_VALUES, MOST_BYTES, _TEN_YEARS = 1_600_000, 1_900_000, 2520
_SAMPLED = 20_000
_CENTS = -2


def _whole(values: Floats, power: int) -> Array:
    """Cents are cut off, so that rounding them to whole money rounds only once."""
    scaled = values * 10.0**-power
    return (scaled if power < 0 else np.rint(scaled)).astype(np.int64)


def _finest_power(values: Floats, most_bytes: float) -> int:
    """The power of ten to which the values must be rounded, as judged from a sample."""
    every = len(values) // _SAMPLED + 1
    changes = values[1::every] - values[:-1:every]
    power = max(_CENTS, math.ceil(math.log10(np.abs(values).max(initial=1))) - 15)
    while every * len(packed(_whole(changes, power))) > most_bytes:
        power += 1
    return power


def packed_book(dates: Array, tickers: Sequence[str], values: Floats, **by_day: Floats) -> bytes:
    """`values` are days by tickers. Each holding is a run of days, and of changes in its value."""
    decades = max(len(dates) / _TEN_YEARS, 1)
    every = math.ceil(np.count_nonzero(held := values != 0) / (MOST_VALUES * decades)) or 1
    kept = slice((len(dates) - 1) % every, None, every)
    held = np.ascontiguousarray(held[kept].T)
    edges = np.flatnonzero(np.diff(held, prepend=False, append=False))
    stocks, firsts = np.divmod(edges[::2], held.shape[1] + 1)
    named, stocks = np.unique(stocks, return_inverse=True)
    amounts = np.nan_to_num(values[kept].T[held], copy=False, posinf=0, neginf=0)
    power = _finest_power(amounts, MOST_BYTES * decades)
    content: dict[str, Any] = {
        "dates": dates[kept],
        "every": every,
        "power": power,
        "tickers": [printable(tickers[stock]) for stock in named],
        "stocks": stocks,
        "firsts": firsts,
        "lengths": edges[1::2] - edges[::2],
        "changes": np.diff(_whole(amounts, power), prepend=0),
    }
    return packed(content | {name: each[kept] for name, each in by_day.items()})


def account_book(days: "pd.DataFrame", positions: "pd.DataFrame") -> bytes:
    """From a result's tables of those names, which have the same rows."""
    return packed_book(
        days["date"].to_numpy(),
        positions.columns.tolist(),
        positions.to_numpy(),
        equity=days["equity"].to_numpy(),
        cash=(days["cash"] - days["owed"]).to_numpy(),
    )
