"""The speed of sweeps: python benchmarks/sweep.py [weights] [charges] [seeds]

Each timing starts with compiled kernels and without a cached school.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import shared_job as job
from timing import best_of

import flytrader as ft
from flytrader.core.files import cache_folder

NO_LUCK = {"luck.draws": 0}
SEEDS = int(os.environ.get("SEEDS", "10"))


def weights():
    close = job.closes(500)
    targets, market = job.weights(close, 1), ft.Market.from_frames(close=close)
    settings = NO_LUCK | {"fills.at": "next_close", "costs.half_spread": job.HALF_SPREAD}
    settings["ledger.capital"] = job.CAPITAL

    def run():
        grid = {"costs.commission": job.COMMISSIONS}
        return ft.sweep(market, grid, weights=targets, costs="none", settings=settings).equity

    seconds, equity = best_of(7, run)
    print(f"{equity.shape[1]} commissions on given weights, daily equity out: {seconds:.3f} s")


def charges():
    market = ft.load_market()
    ft.backtest(market, settings=NO_LUCK, seed=100)  # loads the kernels

    def run(seed, count):
        grid = {"costs.commission": job.COMMISSIONS[:count]}
        return best_of(1, lambda: ft.sweep(replace(market), grid, settings=NO_LUCK, seed=seed))[0]

    first, more = run(0, 1), run(1, 41)
    each = (more - first) / 40
    print(f"The fly: first run {first:.2f} s, each further commission {each:.3f} s")
    print(f"  a further setting takes {each / first:.1%} of the first run (at most 20% is the aim)")


def timed_seeds():
    market = ft.load_market()
    ft.backtest(market, settings=NO_LUCK | {"school.rounds": 1}, seed=100)
    started = time.perf_counter()
    swept = ft.sweep(market, seeds=SEEDS, settings=NO_LUCK)
    print(time.perf_counter() - started, swept.cells["final_equity"].sum().hex())


def seeds():
    cores, answers = sorted(os.sched_getaffinity(0)), []
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        answers.append(subprocess.check_output([sys.executable, __file__, "timed_seeds"]).split())
    os.sched_setaffinity(0, cores)
    (one, total), (two, same_total) = answers
    if total != same_total:
        raise SystemExit("One core and two gave different results.")
    one, two = float(one), float(two)
    print(
        f"{SEEDS} seeds of the fly: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f}x"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (kernels := cache_folder() / "kernels").mkdir(parents=True, exist_ok=True)
        Path(scratch, "kernels").symlink_to(kernels.resolve())
        os.environ["FLYTRADER_CACHE"] = scratch
        for name in sys.argv[1:] or ("weights", "charges", "seeds"):
            {each.__name__: each for each in (weights, charges, seeds, timed_seeds)}[name]()
