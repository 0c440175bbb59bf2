"""When stocks join and leave a panel, and whether too few leave for it to be a whole market."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Bools, Ints
from flytrader.data.panel.faults import HOLE_DAYS
from flytrader.data.panel.panel import Panel

_YEAR = np.timedelta64(365, "D")
_LEAST_LEAVING = 0.005  # a year
_TELLING_STOCK_YEARS = 50  # a few funds, or a short history, may well have no leaver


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
    if found_few := _few_leavers(panel, listings, 0):
        yield found_few


def undeclared_survivorship(panel: Panel) -> str | None:
    """The sign of it in a market that states nothing, and is too large to have no leaver."""
    if panel.market.survivors_only is not None or panel.market.simulated:
        return None
    return panel.memo.keep(
        "few leavers", lambda: _few_leavers(panel, listings_of(panel), _TELLING_STOCK_YEARS)
    )


def _few_leavers(panel: Panel, listings: Listings, fewest_stock_years: float) -> str | None:
    # A list of today's stocks is often some months old, so the last year proves nothing.
    stop = int(np.searchsorted(panel.dates, panel.dates[-1] - _YEAR))
    if (years := (panel.dates[stop] - panel.dates[0]) / _YEAR) < 1:
        return None
    stock_years = listings.priced[:stop].mean() * years
    leavers = int((listings.left & (listings.last < stop)).sum())
    if stock_years < fewest_stock_years or leavers >= _LEAST_LEAVING * stock_years:
        return None
    return (
        f"In the {years:.1f} years before the last, {leavers or 'none'} of the stocks stopped "
        "trading. A whole market loses a few percent a year."
    )
