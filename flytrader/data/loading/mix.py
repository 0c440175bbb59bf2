"""A fixed mix: weights by ticker, without dates, as in SPY=0.6,GLD=0.4."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from flytrader.core.errors import DataError
from flytrader.core.text import spelled_number
from flytrader.data.loading.matching import Matcher
from flytrader.data.loading.targets import Targets
from flytrader.data.market import Market

EXAMPLE = "SPY=0.6,GLD=0.4"
_BETWEEN_PAIRS = re.compile(r"[,;](?=[^,;]*=)")  # not a decimal comma


def _is_path(text: str) -> bool:
    """A path may hold = too. It then has a suffix, or is there."""
    return os.path.exists(text) or bool(re.search(r"\.[a-z]{2,7}$", text))  # noqa: PTH110


def lacks_weights(source: Any) -> bool:
    """Whether it is text that is neither a mix nor a path, such as SPY,GLD."""
    return isinstance(source, str) and "=" not in source and not _is_path(source)


def is_mix(source: Any) -> bool:
    if isinstance(source, str):
        return "=" in source and not _is_path(source)
    if isinstance(source, Mapping):
        return not any(map(np.ndim, source.values()))
    index = getattr(source, "index", None) if getattr(source, "ndim", 0) == 1 else None
    return index is not None and index.nlevels == 1 and index.dtype.kind != "M"


def _weight(ticker: str, given: Any) -> float:
    try:
        weight = float(spelled_number(given) if isinstance(given, str) else given)
    except (TypeError, ValueError):
        weight = math.nan
    if not (ticker and math.isfinite(weight)) or re.search(r"=[-\d.]", ticker):
        raise DataError(
            f"The mix cannot be read at {f'{ticker}={given}'.lstrip('=')!r:.60}. Give each ticker "
            f"its share of the account, with commas between them: {EXAMPLE}, or SPY=60%,GLD=40%."
        )
    return weight


def read_mix(source: Any, market: Market) -> Targets:
    if isinstance(source, str):
        pairs = [pair.rpartition("=")[::2] for pair in _BETWEEN_PAIRS.split(source.strip(" ,;"))]
    else:
        pairs = list(source.items())
    if not pairs:
        raise DataError('The mix is empty. Give tickers and weights: {"SPY": 0.6, "GLD": 0.4}.')
    names = [str(name).strip() for name, _ in pairs]
    weights = np.array([_weight(name, pair[1]) for name, pair in zip(names, pairs, strict=True)])
    matcher = Matcher(market.tickers)
    columns = matcher.spelled_loosely("The mix", names)
    if unknown := [name for name, column in zip(names, columns, strict=True) if column < 0]:
        raise matcher.refusal("The mix", "weights", unknown, market.name)
    order = np.argsort(columns)
    if (twice := np.diff(columns[order]) == 0).any():
        raise DataError(f"The mix names {names[order[twice.argmax()]]} twice. Keep one.")
    order = order[weights[order] != 0]
    starts = np.array([0, len(order)])
    return Targets(market.dates[:1], starts, columns[order], weights[order], fixed=True)


def spelled_mix(mix: Targets, market: Market) -> str:
    pairs = zip(mix.columns, mix.values, strict=True)
    return ",".join(f"{market.tickers[column]}={weight:.6g}" for column, weight in pairs)
