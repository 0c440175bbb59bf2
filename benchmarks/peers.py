"""Run the shared job beside vectorbt and bt, check that the answers agree, and print the ratios.

`make bench` installs the peers in an environment of their own and runs this. Luck tests are off,
since the peers run none; the leak check is on.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import shared_job as job
from timing import best_of

import flytrader as ft

SETTINGS = {"fills.at": "next_close", "ledger.capital": job.CAPITAL, "luck.draws": 0}
CHARGES = {"costs.commission": job.COMMISSION, "costs.half_spread": job.HALF_SPREAD}
BOOK = {"book.keep": 1, "book.drift": 0}


def output_of(command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def daily_equity(market, charges=CHARGES, settings=None, **strategy):
    chosen = SETTINGS | charges | (settings or {})
    return ft.backtest(market, costs="none", settings=chosen, **strategy).days["equity"]


def report(name, ours, theirs, target, final, peer, free=None):
    """One row. The answers must agree: to the cent without costs, and within 0.6% with them."""
    gap = abs(final / peer["final"] - 1)
    if gap > 0.006 or (free is not None and abs(free - peer["free"]) >= 0.005):
        raise SystemExit(f"{name}: the answers differ. Ours: {final}, {free}. Theirs: {peer}.")
    verdict = f"{target}x {'met' if theirs / ours >= target else 'MISSED'}" if target else ""
    print(
        f"{name:<48}{ours:>9.4f}{theirs:>9.3f}{theirs / ours:>8.1f}x  {verdict:<12}{gap:>7.2%}",
        flush=True,
    )


def given_weights(peer, stocks):
    close = job.closes(stocks)
    weights, market = job.weights(close, 1), ft.Market.from_frames(close=close)
    free = daily_equity(market, {}, weights=weights).iloc[-1]
    theirs = output_of([*peer, "warm", stocks])
    for name, target, work, prepare in (
        ("market loaded", 10, lambda: market, tuple),
        ("loaded, never run before", None, lambda fresh: fresh, lambda: (replace(market),)),
        ("from DataFrames", 2, lambda: ft.Market.from_frames(close=close), tuple),
    ):
        seconds, equity = best_of(
            9, lambda *given, work=work: daily_equity(work(*given), weights=weights), prepare, 2
        )
        name = f"Weights, {stocks:,} stocks, {name}"
        report(name, seconds, theirs["seconds"], target, equity.iloc[-1], theirs, free)


def cost_settings(peer):
    close = job.closes(500)
    weights, market = job.weights(close, 1), ft.Market.from_frames(close=close)
    grid = {"costs.commission": job.COMMISSIONS.tolist()}
    seconds, equity = best_of(
        5,
        lambda: (
            ft.sweep(
                market, grid=grid, weights=weights, costs="none", settings=SETTINGS | CHARGES
            ).equity
        ),
    )
    theirs = output_of([*peer, "sweep"])
    final = equity.iloc[-1, -1]
    report("100 cost settings", seconds, theirs["seconds"], 20, final, theirs)


def python_brain(peer):
    market = ft.Market.from_frames(close=job.closes(500))

    def run(charges=CHARGES):
        return daily_equity(
            market,
            charges,
            BOOK,
            brain=lambda week: week.close[-22] / week.close[-253],
            start=market.dates[job.FIRST_FILL - 1],
        )

    seconds, equity = best_of(7, run)
    theirs = output_of([*peer, "bt"])
    name = "A momentum brain in Python, against bt"
    report(name, seconds, theirs["seconds"], 30, equity.iloc[-1], theirs, run({}).iloc[-1])


def whole_process(peer, first):
    close = job.closes(500).rename_axis("date")
    with tempfile.TemporaryDirectory() as scratch:
        prices, ours, theirs = (Path(scratch, f"{n}.parquet") for n in ("prices", "ours", "theirs"))
        close.to_parquet(prices)
        job.weights(close, 1).to_parquet(ours)
        job.weights(close).to_parquet(theirs)
        command = [sys.executable, "-m", "flytrader", "backtest", prices, "--weights", ours]
        command += ["--costs", "none", "--no-report", "--json", "--overwrite"]
        command += ["--out", Path(scratch, "run")]
        command += [f"--set={key}={value}" for key, value in (SETTINGS | CHARGES).items()]
        rival = [
            *peer,
            "process",
            "numba" if first else "rust",
            prices,
            theirs,
            f"{scratch}/out.csv",
        ]
        cold = {name: f"{scratch}/{name}" for name in ("FLYTRADER_CACHE", "NUMBA_CACHE_DIR")}
        rounds, caches = (1, cold) if first else (4, {})
        seconds, summary = best_of(rounds, lambda: output_of(command, **caches))
        peer_seconds, answer = best_of(rounds, lambda: output_of(rival, **caches))
    name = "Whole process, " + ("first run ever, against Numba" if first else "second run")
    report(name, seconds, peer_seconds, 1 if first else 2, summary["final_equity"], answer)


JOBS = {
    "500": lambda peer: given_weights(peer, 500),
    "5000": lambda peer: given_weights(peer, 5000),
    "sweep": cost_settings,
    "brain": python_brain,
    "second": lambda peer: whole_process(peer, first=False),
    "first": lambda peer: whole_process(peer, first=True),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="a Python that has vectorbt and bt")
    parser.add_argument("jobs", nargs="*", help=f"some of: {' '.join(JOBS)}")
    options = parser.parse_args()
    print(f"{'Job':<48}{'ours, s':>9}{'peer, s':>9}{'ratio':>9}{'target':>7}{'gap with costs':>15}")
    for chosen in options.jobs or JOBS:
        JOBS[chosen]([options.peer_python, Path(__file__).with_name("peer_side.py")])
