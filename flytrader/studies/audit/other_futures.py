"""A market that has the same past and another future."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Dates, Floats
from flytrader.data.market import Market

_MOST_CHANGE = 0.2  # far more than a day's move, and far less than a spike that is set aside
_NEWS_FIELDS = ("total", "bullish", "bearish", "monitored", "tone")


def replaced_after(market: Market, day: np.datetime64, seed: int = 0) -> Market:
    """The market with the same days and stocks, and every value dated after `day` drawn anew.

    Later splits, dividends and changes of membership or group are gone.
    """
    random = np.random.default_rng(seed)

    def factors(shape: tuple[int, ...]) -> Floats:
        return random.uniform(1 - _MOST_CHANGE, 1 + _MOST_CHANGE, shape)

    def later(dates: Dates) -> slice:
        return slice(int(np.searchsorted(dates, day, side="right")), None)

    def redrawn(table: Any, names: tuple[str, ...] = ("values",), signed: bool = False) -> Any:
        if table is None:
            return None
        copies = {name: getattr(table, name).copy() for name in names}
        for name, values in copies.items():
            future = values[later(table.dates)]
            future *= factors(future.shape)
            if signed or name == "tone":  # a factor alone would keep every sign and zero
                future += random.normal(size=future.shape)
        return table._replace(**copies)

    rows = later(market.dates)
    closing, opening = (factors(market.close[rows].shape) for _ in range(2))
    by_field: dict[str, Callable[[], Floats]] = {
        "close": lambda: closing,
        "adj_close": lambda: closing,
        "open": lambda: opening,
        "high": lambda: np.maximum(opening, closing),
        "low": lambda: np.minimum(opening, closing),
        "volume": lambda: factors(closing.shape) ** 4,
    }
    prices: dict[str, Any] = {}
    for name, factor in by_field.items():
        values: Array | None = getattr(market, name)
        if values is not None:
            prices[name] = values.copy()
            prices[name][rows] *= factor()
    known = market.until(day)
    return replace(
        market,
        **prices,
        fx={name: redrawn(series) for name, series in market.fx.items()},
        benchmark=redrawn(market.benchmark),
        spreads=redrawn(market.spreads),
        membership=known.membership,
        groups=known.groups,
        rates=redrawn(market.rates),
        splits=known.splits,
        actions=known.actions,
        market_news=redrawn(market.market_news, _NEWS_FIELDS),
        stock_news=redrawn(market.stock_news, _NEWS_FIELDS),
        features={name: redrawn(facts, signed=True) for name, facts in market.features.items()},
    )
