"""The book at each close, packed for the report. A run stores it, since it stores no prices."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array, Floats, by_radix
from flytrader.core.labels import BASKET_NAME
from flytrader.core.text import printable
from flytrader.reports.packing import packed

if TYPE_CHECKING:
    import pandas as pd

# What ten years may take of a page. A longer run gets more in proportion.
MOST_VALUES, MOST_BYTES, _TEN_YEARS = 1_600_000, 1_700_000, 2520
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


def _by_stock(cells: Array, values: Floats, width: int, kept: slice) -> tuple[Array, Array, Floats]:
    """The stocks, places among the `kept` days, and values of such flat cells as lie on those."""
    days, stocks = np.divmod(cells, max(width, 1))
    if kept.step > 1:
        is_kept = days % kept.step == kept.start
        days, stocks, values = days[is_kept] // kept.step, stocks[is_kept], values[is_kept]
    order = by_radix(stocks)
    return stocks[order], days[order], values[order]


def packed_book(
    dates: Array, tickers: Sequence[str], parts: Iterable[Floats], equity: Floats | None = None
) -> bytes:
    """`parts`, one below the other, are days by tickers.

    Each holding is a run of days, and of changes in its value. Cash is the `equity` that is not
    in stocks: under the published rules, that of `days` is from before the day's trades.
    """
    cells, values, invested, before = [], [], [], 0
    is_stock = np.array([ticker != BASKET_NAME for ticker in tickers])
    for part in parts:
        places = np.flatnonzero(part != 0)
        cells.append((before + places).astype(np.uint32))
        values.append(part.take(places))
        rows, columns = np.divmod(places, len(tickers))
        invested.append(np.bincount(rows, values[-1] * is_stock[columns], len(part)))
        before += part.size
    decades = max(len(dates) / _TEN_YEARS, 1)
    every = math.ceil(sum(map(len, values)) / (MOST_VALUES * decades)) or 1
    kept = slice((len(dates) - 1) % every, None, every)
    stocks, days, amounts = _by_stock(
        np.concatenate(cells), np.concatenate(values), len(tickers), kept
    )
    begins = np.flatnonzero(np.diff(stocks, prepend=-1) | (np.diff(days, prepend=0) != 1))
    named, stocks = np.unique(stocks[begins], return_inverse=True)
    amounts = np.nan_to_num(amounts, copy=False, posinf=0, neginf=0)
    power = _finest_power(amounts, MOST_BYTES * decades)
    content: dict[str, Any] = {
        "dates": dates[kept],
        "every": every,
        "power": power,
        "tickers": [printable(tickers[stock]) for stock in named],
        "stocks": stocks,
        "firsts": days[begins].astype(np.int64),
        "lengths": np.diff(begins, append=len(days)),
        "changes": np.diff(_whole(amounts, power), prepend=0),
    }
    if equity is not None:
        content |= {"equity": equity[kept], "cash": (equity - np.concatenate(invested))[kept]}
    return packed(content)


def account_book(days: "pd.DataFrame", positions: Iterator["pd.DataFrame"]) -> bytes:
    """From a result's tables of those names, which have the same rows. The second is in parts."""
    first = next(positions)
    return packed_book(
        days["date"].to_numpy(),
        first.columns.tolist(),
        (part.to_numpy() for part in chain([first], positions)),
        days["equity"].to_numpy(),
    )
