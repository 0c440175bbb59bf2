"""The patterns in a table of closes, and the scores that they give."""

import numpy as np

from flytrader.brains.companions.gaps import day_numbers, stretches
from flytrader.brains.companions.patterns.rules import SHAPES
from flytrader.brains.companions.patterns.scan import FIND, WARM_UP, Limits, mark_news, scan
from flytrader.brains.companions.patterns.settings import PatternSettings
from flytrader.core.arrays import Array, Dates, Floats, Ints
from flytrader.core.pool import in_chunks

_SCALE_STEP = 1.2
_STOCKS_PER_TASK = 32


def _in_stretch(close: Floats, rows: Ints, column: int, limits: Limits) -> Array:
    logs, finds = np.log(close[rows, column]), np.zeros(len(rows) // 8, FIND)
    while (count := scan(logs, limits, finds)) > len(finds):
        finds = np.zeros(count, FIND)
    finds, new = finds[np.argsort(finds["row"][:count], kind="stable")], np.empty(count, np.bool_)
    mark_news(finds, new)
    finds = finds[new]
    finds["column"], finds["row"], finds["pivots"] = (
        column,
        rows[finds["row"]],
        rows[finds["pivots"]],
    )
    return finds


def find_patterns(close: Floats, settings: PatternSettings, dates: Dates | None = None) -> Array:
    """`FIND`s by row, then by column. Each uses only the closes up to its row.

    Missing closes are skipped, and after more than `max_gap` in a row the search starts afresh.
    Without `dates`, the rows are taken to leave out no trading day.
    """
    days = np.arange(len(close)) if dates is None else day_numbers(dates)
    swings = settings.swing * _SCALE_STEP ** np.arange(settings.scales)
    limits = Limits(swings, settings.tolerance, settings.shortest, settings.longest)

    def search(start: int, stop: int) -> Array:
        parts = [np.zeros(0, FIND)]
        for column in range(start, stop):
            priced = np.flatnonzero(close[:, column] > 0)
            whole = stretches(priced, days, settings.max_gap)
            parts += [_in_stretch(close, r, column, limits) for r in whole if len(r) > WARM_UP]
        return np.concatenate(parts)

    finds = np.concatenate(in_chunks(search, close.shape[1], _STOCKS_PER_TASK))
    return finds[np.argsort(finds["row"], kind="stable")]


def names_of(finds: Array) -> Array:
    names = np.array([(shape.name, shape.upside_down) for shape in SHAPES], object)
    named: Array = names[finds["shape"], (finds["sign"] < 0).astype(int)]
    return named


def sides_of(finds: Array) -> Ints:
    """1 for bullish, and -1 for bearish."""
    sides: Ints = np.array([shape.side for shape in SHAPES])[finds["shape"]] * finds["sign"]
    return sides


def scores_of(finds: Array, close: Floats, hold_days: int) -> Floats:
    """The sum of the finds' sides, each fading evenly from its own row to 0 after `hold_days`.

    NaN where `close` is. The sums are of whole numbers, so a stock without a find has exactly 0.
    """
    days, stocks = close.shape
    bends, sides = np.zeros((days + hold_days + 1, stocks)), sides_of(finds)
    for later, bend in ((0, hold_days), (1, -hold_days - 1), (hold_days + 1, 1)):
        np.add.at(bends, (finds["row"] + later, finds["column"]), bend * sides)
    scores: Floats = bends[:days].cumsum(axis=0).cumsum(axis=0) / hold_days
    scores[np.isnan(close)] = np.nan
    return scores
