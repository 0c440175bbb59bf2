"""The networks' eleven inputs, from 22 daily bars."""

from collections.abc import Mapping

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.data.market import Market

BAR_INPUTS = (
    "return_1d",
    "return_5d",
    "return_21d",
    "volume_change",
    "range",
    "open_to_close",
    "volatility_21d",
    "average_5_to_20",
    "rsi_14",
    "close_to_average_20",
    "return_10d",
)
BAR_DAYS = 22
_OPTIONAL_FIELDS = ("open", "high", "low", "volume")


def bar_fields(market: Market) -> tuple[str, ...]:
    """What the market has, beside closes."""
    return tuple(name for name in _OPTIONAL_FIELDS if getattr(market, name) is not None)


def bar_notes(market: Market) -> tuple[str, ...]:
    absent = " or ".join(name for name in _OPTIONAL_FIELDS if name not in bar_fields(market))
    note = f"The prices have no {absent}, so the network's inputs that need it are zero."
    return (note,) if absent else ()


def bar_inputs(closes: Floats, others: Mapping[str, Floats]) -> Floats:
    """Charts by `BAR_INPUTS`, not finite where unknown.

    Each argument is days by charts: `BAR_DAYS` closes, and the last two days of `bar_fields`.
    A missing close counts as the one before it.
    """
    closes = np.array(closes, order="C")
    for day in np.flatnonzero(np.isnan(closes[1:]).any(axis=1)) + 1:
        np.copyto(closes[day], closes[day - 1], where=np.isnan(closes[day]))
    unknown = np.full_like(closes[-2:], np.nan)
    opens, highs, lows, volumes = (others.get(name, unknown) for name in _OPTIONAL_FIELDS)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(closes)
        average = np.log(closes[-20:].mean(axis=0))
        moves = np.diff(closes[-15:], axis=0)
        return np.column_stack(
            (
                logs[-1] - logs[-2],
                logs[-1] - logs[-6],
                logs[-1] - logs[-22],
                np.log(volumes[-1] / volumes[-2]),
                np.log(highs[-1] / lows[-1]),
                np.log(closes[-1] / opens[-1]),
                np.diff(logs, axis=0).std(axis=0, ddof=1),
                np.log(closes[-5:].mean(axis=0)) - average,
                moves.sum(axis=0) / np.abs(moves).sum(axis=0),  # (RSI − 50) / 50
                logs[-1] - average,
                logs[-1] - logs[-11],
            )
        )
