"""Time the panel, the universe and the cost tables, from a fresh market each time."""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.pool import thread_count, work_alone
from flytrader.core.settings.general import Costs
from flytrader.core.settings.rules import PUBLISHED
from flytrader.costs.model import charges_of
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.simulated import simulated_market
from flytrader.data.synthetic.worlds import make_world

DAYS = 2900
REPEATS = 15


def prices(market: Market, settings: Settings) -> None:
    panel_of(market, settings.rules).fill_kinds(settings.fills_at)


def all_tables(market: Market, settings: Settings) -> None:
    prices(market, settings)
    panel = panel_of(market, settings.rules)
    _ = universe_of(panel, settings.costs).basket_return
    charges_of(panel, settings)


def report(
    label: str, work: Callable[[Market, Settings], None], market: Market, settings: Settings
) -> None:
    work(market, settings)  # compiles
    seconds = []
    for _ in range(REPEATS):
        fresh = replace(market)
        gc.collect()
        start = time.perf_counter()
        work(fresh, settings)
        seconds.append(time.perf_counter() - start)
    days, stocks = market.close.shape
    print(f"{label}, {days:,} days by {stocks:,} stocks: {statistics.median(seconds) * 1e3:.1f} ms")


def main() -> None:
    print(f"Medians of {REPEATS} runs on {thread_count()} threads")
    bars = simulated_market()
    bars = replace(bars.until(bars.dates[DAYS - 1]), spreads=None)
    report("All tables, spreads estimated", all_tables, bars, Settings())

    close = np.exp(np.random.default_rng(0).normal(0, 0.02, (DAYS, 5000)).cumsum(axis=0))
    tickers = tuple(f"S{column:04}" for column in range(5000))
    wide = Market("Closes", bars.dates, tickers, ("USD",) * len(tickers), close)
    report("Closes and fill prices", prices, wide, Settings())

    work_alone()
    school = Settings(rules=PUBLISHED, costs=Costs(half_spread=0.001))
    report("A school world on one thread", all_tables, make_world("random", 1).market, school)


if __name__ == "__main__":
    main()
