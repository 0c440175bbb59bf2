"""Returns over holding periods, in volatility units."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.weights import period_return

MARKET_VOLATILITY_DAYS = 60


@inlined
def _per_unit(daily_volatility: float, days: int) -> float:
    spread: float = daily_volatility * np.sqrt(days)
    return 1 / spread if spread > 0 else np.nan


@kernel
def market_outcomes(
    market_return: Floats,
    basket_return: Floats,
    rows: Ints,
    untils: Ints,
    returns: Floats,
    excess: Floats,
    per_unit: Floats,
) -> None:
    """The basket's return, over the population sd of the market's in the 60 days before."""
    for week in range(len(rows)):
        row, until = rows[week], untils[week]
        past = market_return[max(row - MARKET_VOLATILITY_DAYS, 0) : row]
        count = total = squares = returns[week] = 0.0
        for value in past:
            if not np.isnan(value):
                count += 1
                total += value
        for value in past:
            if not np.isnan(value):
                squares += (value - total / count) ** 2
        for value in basket_return[row + 1 : until + 1]:
            if not np.isnan(value):
                returns[week] += value
        per_unit[week] = _per_unit(np.sqrt(squares / count), until - row)
        excess[week] = returns[week] * per_unit[week]


@kernel
def stock_outcomes(
    daily_returns: Floats,
    volatility: Floats,
    market: Floats,
    periods: tuple[Ints, Ints, Ints, Ints],
    returns: Floats,
    excess: Floats,
    per_unit: Floats,
) -> None:
    rows, untils, starts, columns = periods
    for week in range(len(rows)):
        row, until = rows[week], untils[week]
        for entry in range(starts[week], starts[week + 1]):
            stock = columns[entry]
            returns[entry] = period_return(daily_returns, row, until, stock)
            per_unit[entry] = _per_unit(volatility[week, stock], until - row)
            excess[entry] = (returns[entry] - market[week]) * per_unit[entry]
