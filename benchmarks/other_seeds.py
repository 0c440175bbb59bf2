"""Time the fly's four further seeds beside one run whose inputs are computed afresh.

    python benchmarks/other_seeds.py

Schools are cached, and no luck test is in either figure.
"""

import time
from dataclasses import replace

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.studies.luck.other_seeds import OtherSeeds
from flytrader.studies.run.driver import drive

STOCKS, DAYS, SEEDS = 500, 2900, 4
MOST_RATIO = 3


def measure(rounds=4):
    """The best seconds of the one run, and of the further seeds that follow it."""
    market, runs, further = exchangeable_market(0, STOCKS, DAYS), [], []
    for _ in range(1 + rounds):  # the first fills the cache of schools
        fresh = replace(market)  # a copy has computed nothing yet
        started = time.perf_counter()
        result = ft.backtest(fresh, settings={"luck.draws": 0})
        runs.append(time.perf_counter() - started)
        seeds = OtherSeeds(result.job.with_settings({"luck.draws": 1, "luck.seeds": SEEDS}))
        started = time.perf_counter()
        returns = seeds.returns(drive, result.course)
        further.append(time.perf_counter() - started)
        if len({*returns, result.summary["annual_return"]}) != 1 + SEEDS:
            raise SystemExit(f"The seeds did not each make a run of their own: {returns}.")
    return min(runs[1:]), min(further[1:])


if __name__ == "__main__":
    one, others = measure()
    print(f"One run of {STOCKS} stocks by {DAYS:,} days: {one:.3f} s")
    print(f"{SEEDS} further seeds: {others:.3f} s, {others / one:.2f} times (at most {MOST_RATIO})")
