"""What explaining a run costs, and how often it credits the stocks' own part without a signal.

python benchmarks/explain.py [PLACEBOS]
"""

import sys
import tracemalloc

import shared_job as job
from timing import best_of

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.reports.measures.performance import riskless_returns, valuations
from flytrader.reports.measures.relative import against_benchmark

NO_LUCK = {"luck.draws": 0, "luck.seeds": 0}


def summary_figures():
    close = job.closes(500)
    market, weights = ft.Market.from_frames(close), job.weights(close)
    whole, result = best_of(
        20, lambda: ft.backtest(market, weights=weights, costs="none", settings=NO_LUCK), seconds=1
    )
    rows, equity = valuations(result.record, slice(None))
    given = result.record, rows, equity, riskless_returns(result.record, rows[:-1], rows[1:]), 10.0
    part, _ = best_of(1000, lambda: against_benchmark(*given))
    print(f"Beta and the like: {part * 1e6:.0f} µs, {part / whole:.1%} of a run of given weights")


def explanation(stocks):
    market = exchangeable_market(0, stocks, job.DAYS)
    market = market.replace(groups={name: at % 60 for at, name in enumerate(market.tickers)})
    result = ft.backtest(market, brain="momentum", settings=NO_LUCK)
    seconds, _ = best_of(2, lambda: ft.explain(result))
    tracemalloc.start()
    ft.explain(result)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{stocks:>6,} stocks x {job.DAYS:,} days: {seconds:5.2f} s, {megabytes:.0f} MB at most")


def false_alarms(placebos):
    alarms = dict.fromkeys(("momentum", "reversal"), 0)
    for seed in range(placebos):
        market = exchangeable_market(seed, 150, 900)
        for brain in alarms:
            parts = ft.explain(ft.backtest(market, brain=brain, settings=NO_LUCK)).parts
            alarms[brain] += int(parts["p"]["own"] < 0.05)
    print(f"p < 0.05 for the stocks' own part, of {placebos} markets without a signal: {alarms}")


if __name__ == "__main__":
    summary_figures()
    for size in (500, 5000):
        explanation(size)
    false_alarms(int(sys.argv[1]) if sys.argv[1:] else 400)
