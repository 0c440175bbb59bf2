"""The CPU time of a tuning, against that of the sweep under it. It may be 20% more.

    FLYTRADER_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/tuning_cost.py [MARKET]

One thread keeps every cell in this process, where its time is counted.
"""

import sys
import time
from dataclasses import replace

import flytrader as ft

ROUNDS = 5


def trend(week, lookback):
    return week.close[-1] / week.close[-lookback]


def cpu_seconds(study, market, grid, draws):
    fresh, started = replace(market), time.process_time()
    assert study(fresh, grid, brain=trend, settings={"luck.draws": draws}).summary["pbo"] >= 0
    return time.process_time() - started


def main():
    market = ft.load_market(*sys.argv[1:])
    for lookbacks in (range(25, 251, 25), (60, 250)):
        grid = {"params.lookback": lookbacks, "book.size": [10, 20, 30]}
        for draws in (2000, 0):
            times = [
                [cpu_seconds(study, market, grid, draws) for study in (ft.sweep, ft.tune)]
                for _ in range(ROUNDS)
            ]
            swept, tuned = map(min, zip(*times, strict=True))
            print(
                f"{3 * len(lookbacks)} cells, luck.draws={draws}: sweep {swept:.2f} s, tune "
                f"{tuned:.2f} s, {tuned / swept - 1:+.0%}"
            )


if __name__ == "__main__":
    main()
