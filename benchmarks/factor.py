"""Run a factor job beside polars and alphalens, check that the answers agree, and print the ratios.

The job, on the shared closes: each day's rank IC of 12-1 momentum at 1, 5 and 21 days, and the
mean returns by quintile. Every side starts from prices in memory and works out the momentum.
Our settings are the defaults, so the market has a volume and orders fill at the next close. What
is timed is `ft.factor`, `.ic` and `.quantile_returns`; the row "all tables" also reads what the
peers do not make: costs, decay, turnover, the leak check, the splits and the verdict.

Without --peer-python it prints our times alone. --memory runs the whole study on 5,000 stocks by
5,000 days, and prints the process's peak.
"""

import argparse
import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
import shared_job as job
from factor_peers import HORIZONS
from peers import output_of
from timing import best_of

import flytrader as ft

TARGETS = {"polars": 8, "tuned polars": 8, "alphalens": 100}
TOLERANCE = 1e-9


def volume_of(close):
    return close * 0 + 1e7


def market_of(close):
    return ft.Market.from_frames(close, volume=volume_of(close))


def study(market):
    close = market.frame()
    known = len(close) - max(HORIZONS) - 1  # the peers drop the days that lack any horizon
    scores = close.iloc[: known - 252].set_axis(close.index[252:known])
    scores = close.iloc[231 : known - 21].to_numpy() / scores
    return ft.factor(market, scores=scores, horizons=HORIZONS)


def answers(market):
    found = study(market)
    return found.ic.to_numpy(), found.quantile_returns.to_numpy()


def compare(stocks, python, peers):
    close = job.closes(stocks)
    market, volume = market_of(close), volume_of(close)
    seconds, ours = best_of(7, lambda: answers(market), seconds=2)
    times = {
        "market loaded": seconds,
        "loaded, never run before": best_of(5, answers, lambda: (replace(market),))[0],
        "from DataFrames": best_of(5, lambda: answers(ft.Market.from_frames(close, volume=volume)))[
            0
        ],
        "market loaded, all tables": best_of(3, lambda: study(market).run)[0],
    }
    theirs = {}
    for peer in peers:
        answer = output_of([python, Path(__file__).with_name("factor_peers.py"), peer, stocks])
        gap = max(
            abs(answer[key] - own).max() for key, own in zip(("ic", "returns"), ours, strict=True)
        )
        if not gap <= TOLERANCE:
            raise SystemExit(f"The answers differ from those of {peer} by {gap:.1e}.")
        theirs[peer] = answer["seconds"]
        print(
            f"{stocks:,} stocks, {peer}: {theirs[peer]:.3f} s; the answers agree within {gap:.0e}"
        )
    for name, own in times.items():
        line = f"{stocks:,} stocks, {name}: {own:.4f} s"
        for peer, other in theirs.items():
            met = "met" if other / own >= TARGETS[peer] else "MISSED"
            judged = f" ({TARGETS[peer]}x {met})" * (name == "market loaded")
            line += f", {other / own:.1f}x {peer}{judged}"
        print(line, flush=True)
    return seconds


def memory():
    job.DAYS = 5000
    market = market_of(job.closes(5000))
    close = market.frame()
    found = ft.factor(market, scores=close.shift(21) / close.shift(252))
    assert np.isfinite(found.run.tables["by_liquidity"]["net_spread"]).all()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"5,000 stocks by 5,000 days, all tables: {peak:.2f} GB at the peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="a Python that has polars and alphalens-reloaded")
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    if options.memory:
        memory()
    else:
        peers = list(TARGETS) if options.peer_python else []
        small = compare(500, options.peer_python, peers)
        large = compare(5000, options.peer_python, peers[:2])  # alphalens takes minutes
        print(f"Ten times the stocks take {large / small:.1f} times as long.")
