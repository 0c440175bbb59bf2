"""Foresight on your markets: planted leaks must be flagged, and no built-in brain.

    python benchmarks/leaks.py MARKET...

Each brain runs over the whole market, and over its last 3 and its last 1.5 years.
"""

import argparse

import numpy as np

import flytrader as ft
from flytrader.brains.registry import STOCK_BRAINS
from flytrader.reports.measures.foresight import foresight_of

LEAKS = ((0, 1), (0, 5), (6, 26), (0, 63), (0, 252))  # the return between these days ahead


def measured(market, starts, **strategy):
    """For each start: the mean at each horizon, and whether a leak is suspected."""
    settings = {"luck.draws": 0}
    runs = [ft.backtest(market, start=start, settings=settings, **strategy) for start in starts]
    means = np.array([[found.mean for found in foresight_of(run.record)] for run in runs])
    return means, sum(run.summary["suspected_leak"] for run in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("markets", nargs="+")
    print("The highest foresight at 1, 5, 21, 63 and 252 days for a brain; the lowest for a leak")
    for path in parser.parse_args().markets:
        market = ft.load_market(path)
        close = market.frame().where(lambda close: close > 0)
        starts = [None, market.dates[-756], market.dates[-378]]
        print(market.name)
        for brain in STOCK_BRAINS:
            means, flagged = measured(market, starts, brain=brain)
            print(f"  {brain:<22}{np.fmax.reduce(means).round(2)}  flagged {flagged} of 3")
        for since, until in LEAKS:
            scores = close.shift(-until) / close.shift(-since)
            means, flagged = measured(market, starts[:2], scores=scores)
            name = f"days {since} to {until} ahead"
            print(
                f"  {name:<22}{np.fmin.reduce(means).round(2)}  flagged {flagged} of 2", flush=True
            )


if __name__ == "__main__":
    main()
