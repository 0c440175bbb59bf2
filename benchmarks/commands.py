"""Time every offline command and its Python twin, on a tiny market and on a large one.

python benchmarks/commands.py [tiny] [large]

Each job runs twice and the quicker run counts, so kernels are compiled and schools are cached. A
Python call starts from a loaded market that has computed nothing yet, and writes nothing.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from timing import best_of

import flytrader as ft
from flytrader.data.loading.save import save_market

SIZES = {"tiny": (40, "2020-01-01"), "large": (1000, "2015-01-01")}
OUT = ("--out", "out", "--overwrite")
COSTS = [0.0, 0.001, 0.002, 0.005]


def jobs(run):
    """For each job, the words of its command, and its Python twin given a market."""
    grid = f"costs.commission={','.join(map(str, COSTS))}"
    return {
        "check": (("check", "market"), ft.check),
        "backtest": (("backtest", "market", *OUT), ft.backtest),
        "backtest, momentum": (
            ("backtest", "market", "--brain", "momentum", *OUT),
            lambda market: ft.backtest(market, brain="momentum"),
        ),
        "school": (("school",), lambda market: ft.school()),
        "train": (("train", "market", *OUT), ft.train),
        "replay, a run": (("replay", run, *OUT), lambda market: ft.replay(run, market)),
        "replay published": (("replay", "published", *OUT), lambda market: ft.replay("published")),
        "sweep, 4 costs": (
            ("sweep", "market", "--grid", grid, "--fresh", *OUT),
            lambda market: ft.sweep(market, {"costs.commission": COSTS}),
        ),
        "audit": (("audit", "market", *OUT), ft.audit),
        "update": (("update", run, *OUT), lambda market: ft.update(run, market)),
        "report": (("report", run), lambda market: ft.report(run)),
    }


def main(size):
    stocks, start = SIZES[size]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "market")).mkdir()
        save_market(ft.simulated_market(stocks=stocks, start=start), folder)
        loading, market = best_of(2, lambda: ft.load_market(folder))
        run = ft.backtest(market, end="2026-06-30").save(Path(scratch, "run"))
        print(f"{stocks:,} stocks x {len(market.dates):,} days, loaded in {loading:.2f} s")
        print(f"{'':<22}{'command, s':>11}{'Python, s':>11}")
        for name, (words, call) in {"--help": (("--help",), None), **jobs(run)}.items():
            command = [sys.executable, "-m", "flytrader", *map(str, words)]
            typed, _ = best_of(
                2, lambda c=command: subprocess.run(c, cwd=scratch, check=True, capture_output=True)
            )
            called = f"{best_of(2, call, lambda: (replace(market),))[0]:.2f}" if call else ""
            print(f"{name:<22}{typed:>11.2f}{called:>11}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SIZES:
        main(chosen)
