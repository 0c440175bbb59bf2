"""Copies of a market in which nothing can be predicted, or only a signal of known strength."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.pool import chunks
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel
from flytrader.data.synthetic.placebo_kernel import Copy, Flips, Original, flip_days

STRONGEST = 0.3  # a stronger signal could take a price below zero
_WEEK = 5
_CELLS_PER_CALL = 1 << 20


class Signal(NamedTuple):
    """The return from `since` to `until` days ago. `direction` is 1 if it goes on, else -1."""

    since: int
    until: int
    direction: int


SIGNALS = {"momentum": Signal(252, 21, 1), "reversal": Signal(_WEEK, 0, -1)}


def placebo_of(
    panel: Panel, rng: np.random.Generator, strength: float = 0.0, signal: str = "momentum"
) -> Market:
    """The panel's market with the signs of its simple returns drawn anew.

    All stocks share each sign, so those that moved together still do. Gaps, the value traded,
    dividends and all other tables are kept. With `strength`, the signal has about that
    correlation with the next five days' returns.
    """
    market, (days, stocks) = panel.market, panel.close.shape
    since, until, direction = SIGNALS[signal]
    lasting = 1 - (_WEEK - 1) / 2 / (since - until)  # a short window forgets within the week
    tilt = direction * strength * math.sqrt(math.pi / 2 / _WEEK) / lasting
    design = Flips(rng.choice((-1.0, 1.0), (days, 2)), since, until, tilt)
    original = Original(panel.fill_prices("next_open"), panel.close, panel.returns)
    opens, closes = np.empty((days, stocks)), np.empty((days, stocks))
    copy = Copy(opens, closes, np.full((2, stocks), np.nan), np.zeros(stocks))
    tables = {
        name: np.empty((days, stocks))
        for name in ("high", "low", "volume")
        if getattr(market, name) is not None
    }
    tables["close"] = closes if panel.raw_close is panel.close else np.empty((days, stocks))
    for first, stop in chunks(days, max(_CELLS_PER_CALL // stocks, 1)):
        flip_days(original, design, copy, first, stop)
        _fill_bars(panel, original, copy, slice(first, stop), tables)
    return replace(
        market,
        name=f"{'Planted' if strength else 'Placebo'} copy of {market.name}",
        dates=panel.dates,
        adj_close=None if tables["close"] is closes else closes,
        open=None if market.open is None else opens,
        splits=None,
        actions=None,
        vouched=True,  # a move whose sign was turned is no split
        findings=(),
        source=None,
        simulated=True,
        **tables,  # type: ignore[arg-type]
    )


def _fill_bars(
    panel: Panel, original: Original, copy: Copy, days: slice, tables: dict[str, Floats]
) -> None:
    """Put these days on the scale of one share, and give them their wicks and volume."""
    rows, opens, closes = panel.market_rows[days], copy.open[days], copy.close[days]
    old_opens, old_closes = original.open[days], original.close[days]
    if tables["close"] is not copy.close:
        per_share = panel.raw_close[days] / old_closes
        opens *= per_share
        old_opens, old_closes = old_opens * per_share, panel.raw_close[days]
        closes = np.multiply(closes, per_share, out=tables["close"][days])
    for name, further in (("high", np.fmax), ("low", np.fmin)):
        if name in tables:
            tip = getattr(panel.market, name)[rows]
            wick = further(np.where(tip > 0, tip, np.nan) / further(old_opens, old_closes), 1.0)
            np.multiply(further(opens, closes), wick, out=tables[name][days])
    if (volume := panel.market.volume) is not None:
        np.multiply(volume[rows], old_closes / closes, out=tables["volume"][days])
