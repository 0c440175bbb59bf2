"""DataFrames of dates by tickers, seen as arrays without a copy where their form allows."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Dates, Floats
from flytrader.core.days import PLAUSIBLE_DAYS
from flytrader.core.limits import require_fit
from flytrader.data.zones import Dating, Stamps

if TYPE_CHECKING:
    import pandas as pd


class Grid(NamedTuple):
    """Distinct dates and tickers, each in any order. `values` may be the user's own memory."""

    dates: Dates
    tickers: tuple[str, ...]
    values: Floats
    stamps: tuple[Stamps, ...] = ()  # the dates, if they have a zone


def _are_tidy(tickers: tuple[Any, ...]) -> bool:
    """Whether they are distinct texts that the reader would leave as they are."""
    try:
        joined = "|".join(("", *tickers, ""))
    except TypeError:
        return False
    if any(gap in joined for gap in ("||", "| ", " |")):
        return False
    return joined.isascii() and joined.isprintable() and len(set(tickers)) == len(tickers)


def _stamps(index: "pd.DatetimeIndex") -> Stamps:
    utc, local = (
        naive.to_numpy("datetime64[s]").view(np.int64)
        for naive in (index.tz_convert(None), index.tz_localize(None))
    )
    name = getattr(index.tz, "key", None) or getattr(index.tz, "zone", None)
    return Stamps(utc, local - utc, name)


def grid_of(
    origin: str, frame: "pd.DataFrame", known: tuple[str, ...] = (), dating: Dating | None = None
) -> Grid | None:
    """None if the frame needs reading cell by cell. `known` are tickers that are tidy."""
    import pandas as pd

    index = frame.index
    if not isinstance(index, pd.DatetimeIndex) or not frame.size:
        return None
    require_fit(origin, *frame.shape)
    tickers = tuple(np.asarray(frame.columns).tolist())
    if tickers != known and not _are_tidy(tickers):
        return None
    dates = (index if index.tz is None else index.tz_localize(None)).to_numpy("datetime64[D]")
    days = np.sort(dates)
    if not PLAUSIBLE_DAYS[0] < days[0] <= days[-1] < PLAUSIBLE_DAYS[1]:
        return None
    stamps = () if index.tz is None else (_stamps(index),)
    if stamps and dating:
        dates = dating(stamps[0]).view("datetime64[D]")
        days = np.sort(dates)
    values = frame.to_numpy()
    if values.dtype.kind not in "fiub" or (days[1:] == days[:-1]).any():
        return None
    return Grid(dates, tickers, values.astype(np.float64, copy=False), stamps)
