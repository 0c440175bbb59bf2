"""A cost by ticker, read from a file."""

from pathlib import Path

import numpy as np

from flytrader.core.errors import DataError
from flytrader.data.tables import TICKER, Column, Schema, read_table


def read_rates(path: Path, setting: str) -> dict[str, float]:
    """Two columns: the ticker, and one named for the setting (or `value`, `rate` or `cost`)."""
    column = Column(setting, "number", aliases=("value", "rate", "cost"))
    table = read_table(path, Schema(f"rates for costs.{setting}", (TICKER, column)))
    rates: dict[str, float] = {}
    for ticker, rate in zip(table["ticker"].tolist(), table[setting].tolist(), strict=True):
        if not np.isnan(rate) and rates.setdefault(ticker, rate) != rate:
            raise DataError(
                f"{path} gives {ticker} two rates: {rates[ticker]} and {rate}. Keep one."
            )
    return rates
