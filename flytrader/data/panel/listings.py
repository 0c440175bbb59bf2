"""When stocks join and leave a panel, and whether too few leave for it to be a whole market."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Bools, Ints
from flytrader.data.panel.faults import HOLE_DAYS
from flytrader.data.panel.panel import Panel

_YEAR = np.timedelta64(365, "D")
_LEAST_LEAVING = 0.005  # a year


class Listings(NamedTuple):
    first: Ints  # each stock's first and last row with a price
    last: Ints
    joined: Bools  # later than the market's first days
    left: Bools
    priced: Ints  # stocks on each day
    coverage: float


def listings_of(panel: Panel) -> Listings:
    present = np.isfinite(panel.close)
    ever, priced = present.any(axis=0), present.sum(axis=1)
    first, last = present.argmax(axis=0), len(present) - 1 - present[::-1].argmax(axis=0)
    # Files often have ragged edges: days that only a few of the stocks reach.
    usual = np.flatnonzero(priced >= np.median(priced) / 5)
    joined, left = first >= usual[0] + HOLE_DAYS, last <= usual[-1] - HOLE_DAYS
    coverage = float(priced.sum() / (last - first + 1)[ever].sum())
    return Listings(first, last, ever & joined, ever & left, priced, coverage)


def survivorship_signs(panel: Panel, listings: Listings) -> Iterator[str]:
    """Reasons to think that companies which failed or were bought are absent."""
    if panel.market.survivors_only:
        yield "The market is declared to hold survivors only."
    for found in panel.market.findings:
        if found.kind == "unmatched_ticker" and not found.ticker and "membership" in found.detail:
            yield "Some past members have no prices, so no run can pick them."
    # A list of today's stocks is often some months old, so the last year proves nothing.
    stop = int(np.searchsorted(panel.dates, panel.dates[-1] - _YEAR))
    years = (panel.dates[stop] - panel.dates[0]) / _YEAR
    if years >= 1:
        stocks = listings.priced[:stop].mean()
        leavers = int((listings.left & (listings.last < stop)).sum())
        if leavers < _LEAST_LEAVING * stocks * years:
            yield (
                f"In the {years:.1f} years before the last, {leavers or 'none'} of the stocks "
                "stopped trading. A whole market loses a few percent a year."
            )
