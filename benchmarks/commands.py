"""Time every offline command and its Python twin, on a tiny market and on a large one.

python benchmarks/commands.py [tiny] [large]

Each job runs twice and the quicker run counts, so kernels are compiled and schools are cached. A
Python call starts from a loaded market that has computed nothing yet, reads the result's summary,
and writes nothing.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from timing import best_of

import flytrader as ft
from flytrader.data.loading.save import save_market

SIZES = {"tiny": (60, "2021-01-01"), "large": (1800, "2018-01-01")}
OUT = ("--out", "out", "--overwrite")
COSTS = {"costs.commission": [0.0, 0.001, 0.002, 0.005]}
BOOKS = {"book.size": [5, 10, 20, 40]}


def on_market(name, twin=None, grid=None, **options):
    """A command that takes the market, and its twin with the same options."""
    words = [*name.split(), "market", *OUT, *(f"--{key}={value}" for key, value in options.items())]
    for key, values in (grid or {}).items():
        words += ["--fresh", f"--grid={key}={','.join(map(str, values))}"]
    return words, partial(twin or getattr(ft, name), **options, **({"grid": grid} if grid else {}))


def jobs(run, weights):
    """For each job, the words of its command, and its Python twin given a market."""
    return {
        "check": (("check", "market"), ft.check),
        "backtest": on_market("backtest"),
        "backtest, momentum": on_market("backtest", brain="momentum"),
        "backtest, gated": on_market("backtest", brain="gated"),
        "backtest, optimiser": on_market("backtest", brain="momentum", portfolio="optimal"),
        "backtest, weights": on_market("backtest", weights=weights),
        "factor": on_market("factor"),
        "factor, momentum": on_market("factor", brain="momentum"),
        "sweep, 4 costs": on_market("sweep", grid=COSTS),
        "tune, 4 books": on_market("tune", grid=BOOKS, brain="momentum"),
        "audit": on_market("audit"),
        "calibrate, 10 copies": on_market("calibrate", brain="momentum", placebos=10, planted=0),
        "orders": on_market("orders", cash=100_000),
        "train": on_market("train"),
        "lab patterns": on_market("lab patterns", ft.lab_patterns),
        "explain": (("explain", run, *OUT), partial(ft.explain, run)),
        "update": (("update", run, *OUT), partial(ft.update, run)),
        "replay, a run": (("replay", run, *OUT), partial(ft.replay, run)),
        "report": (("report", run), lambda market: ft.report(run)),
        "school": (("school",), lambda market: ft.school()),
        "replay published": (("replay", "published", *OUT), lambda market: ft.replay("published")),
    }


def summary_of(call, market):
    return getattr(call(market), "summary", None)


def main(size):
    stocks, start = SIZES[size]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "market")).mkdir()
        save_market(ft.simulated_market(stocks=stocks, start=start), folder)
        loading, market = best_of(2, lambda: ft.load_market(folder))
        result, weights = ft.backtest(market, end="2026-06-30"), Path(scratch, "weights.csv")
        run = result.save(Path(scratch, "run"))
        result.targets[result.targets["weight"] > 0].to_csv(weights, index=False)
        print(f"{stocks:,} stocks x {len(market.dates):,} days, loaded in {loading:.2f} s")
        print(f"{'':<22}{'command, s':>11}{'Python, s':>11}")
        for name, (words, call) in {"--help": (("--help",), None), **jobs(run, weights)}.items():
            command = [sys.executable, "-m", "flytrader", *map(str, words)]
            typed, _ = best_of(
                2, lambda c=command: subprocess.run(c, cwd=scratch, check=True, capture_output=True)
            )
            twin = partial(summary_of, call)
            called = f"{best_of(2, twin, lambda: (replace(market),))[0]:.2f}" if call else ""
            print(f"{name:<22}{typed:>11.2f}{called:>11}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SIZES:
        main(chosen)
