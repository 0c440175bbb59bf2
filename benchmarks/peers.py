"""Run the shared jobs beside the peers, check that the answers agree, and print the ratios.

`make bench` installs the peers in an environment of their own and runs this. A row "by default"
has our estimated costs, fills at the open, luck tests and the leak check, of which the peers run
none; the row after it checks the answer, with the peers' costs and fills and no luck tests.

Unless its name says otherwise, a row is a later run on a loaded market. That has kept its price
checks, benchmark and cost tables, and what the leak check and the luck tests need for these
decision days. The weights are read, traded and tested each time.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import brain_step
import other_seeds
import pandas as pd
import pyarrow as pa
import shared_job as job
from first_run import first_runs
from pyarrow import csv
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


def backtest(market, charges=CHARGES, settings=None, **strategy):
    chosen = SETTINGS | charges | (settings or {})
    return ft.backtest(market, costs="none", settings=chosen, **strategy)


def daily_equity(market, charges=CHARGES, settings=None, **strategy):
    return backtest(market, charges, settings, **strategy).days["equity"]


def report(name, ours, theirs, target=None, gap=None):
    verdict = f"{target:.3g}x {'met' if theirs / ours >= target else 'MISSED'}" if target else ""
    gap = "" if gap is None else f"{gap:.2%}"
    print(
        f"{name:<58}{ours:>10.4g}{theirs:>10.4g}{theirs / ours:>8.2f}x  {verdict:<14}{gap:>6}",
        flush=True,
    )


def compare(name, ours, peer, target, final, free=None):
    """The answers must agree: to the cent without costs, and within 0.6% with them."""
    gap = abs(final / peer["final"] - 1)
    if gap > 0.006 or (free is not None and abs(free - peer["free"]) >= 0.005):
        raise SystemExit(f"{name}: the answers differ. Ours: {final}, {free}. Theirs: {peer}.")
    report(name, ours, peer["seconds"], target, gap)


def by_default(market, weights):
    result = ft.backtest(market, weights=weights)
    assert result.summary["p_selection_matched"] and result.summary["cost_impact"]
    return result.days["equity"]


def given_weights(peer, stocks):
    close = job.closes(stocks)
    weights, name = job.weights(close, 1), f"Weights, {stocks:,} stocks"
    theirs = output_of([*peer, "warm", stocks])
    market = ft.Market.from_frames(close=close, **job.bars(close))
    seconds, _ = best_of(9, lambda: by_default(market, weights), seconds=2)
    report(f"{name}, by default", seconds, theirs["seconds"], 2)
    seconds, _ = best_of(3, partial(by_default, weights=weights), lambda: (replace(market),), 1)
    report("  the first run on a market", seconds, theirs["seconds"])

    market = ft.Market.from_frames(close=close)
    free, run = (
        daily_equity(market, {}, weights=weights).iloc[-1],
        partial(daily_equity, weights=weights),
    )
    seconds, equity = best_of(9, lambda: run(market), seconds=2)
    final = equity.iloc[-1]
    compare(f"{name}, their costs", seconds, theirs, 15, final, free)
    for rival, task, target in (
        ("polars-backtest", "polars", 15),
        ("polars-backtest, on the held rows alone", "trimmed-polars", 2),
    ):
        compare(
            f"  against {rival}", seconds, output_of([*peer, task, stocks]), target, final, free
        )
    seconds, equity = best_of(9, run, lambda: (replace(market),), 1)
    compare("  the first run on a market", seconds, theirs, None, equity.iloc[-1])
    seconds, equity = best_of(9, lambda: run(ft.Market.from_frames(close=close)), seconds=2)
    compare("  from DataFrames", seconds, theirs, 5, equity.iloc[-1])


def daily_long_short(peer):
    close = job.closes(500)
    weights, theirs = job.daily_weights(close, 1), output_of([*peer, "daily"])
    market = ft.Market.from_frames(close=close, **job.bars(close))
    seconds, _ = best_of(7, lambda: len(by_default(market, weights)))
    report("Daily long-short weights, by default", seconds, theirs["seconds"], 2)
    market = ft.Market.from_frames(close=close)
    free = daily_equity(market, {}, weights=weights).iloc[-1]
    seconds, equity = best_of(9, lambda: daily_equity(market, weights=weights))
    compare("Daily long-short weights, their costs", seconds, theirs, 5, equity.iloc[-1], free)


def saving(peer):
    close = job.closes(500)
    run = partial(backtest, ft.Market.from_frames(close=close), weights=job.daily_weights(close, 1))
    tables = {name: pa.table(table) for name, table in run().run.tables.items()}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")

        def emptied(*arguments):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            return arguments

        def write_tables():
            for name, table in tables.items():
                csv.write_csv(table, folder / f"{name}.csv")

        ours, _ = best_of(5, lambda made: made.save(folder, report=False), lambda: emptied(run()))
        theirs, _ = best_of(5, write_tables, emptied)
    report(f"Saving {len(tables['trades']):,} trades, against pyarrow", ours, theirs, 1 / 1.5)


def momentum(week, look_back=253):
    return week.close[-22] / week.close[-look_back]


def as_brain(market):
    return {"brain": momentum, "start": market.dates[job.FIRST_FILL - 1]}


def swept_equity(market, choices):
    swept = ft.sweep(market, costs="none", **choices)
    assert not swept.summary["failed"]
    return swept.equity


def sweeps(peer):
    close = job.closes(500)
    market, values = ft.Market.from_frames(close=close), [*job.LOOK_BACKS]
    brain = {"grid": {"params.look_back": values}, "settings": SETTINGS | CHARGES | BOOK}
    costs = {"grid": {"costs.commission": job.COMMISSIONS.tolist()}, "settings": SETTINGS | CHARGES}
    for name, task, target, choices in (
        ("200 values of a Python brain's parameter", "look-backs", 6, brain | as_brain(market)),
        ("100 cost settings", "costs", 2, costs | {"weights": job.weights(close, 1)}),
    ):
        seconds, equity = best_of(3, partial(swept_equity, market, choices), seconds=2)
        compare(name, seconds, output_of([*peer, task]), target, equity.iloc[-1, -1])


def python_brain(peer):
    market = ft.Market.from_frames(close=job.closes(500))
    run = partial(daily_equity, market, settings=BOOK, **as_brain(market))
    seconds, equity = best_of(7, run, seconds=1)
    name, theirs = "A momentum brain in Python, against bt", output_of([*peer, "bt"])
    compare(name, seconds, theirs, 2, equity.iloc[-1], run(charges={}).iloc[-1])


def whole_process(peer, first):
    close = job.closes(500).rename_axis(index="date", columns="ticker")
    with tempfile.TemporaryDirectory() as scratch:
        bars, closes, ours, theirs = (Path(scratch, f"{number}.parquet") for number in range(4))
        fields = {"close": close, **job.bars(close)}
        pd.DataFrame({k: v.stack() for k, v in fields.items()}).reset_index().to_parquet(bars)
        close.to_parquet(closes)
        job.weights(close, 1).to_parquet(ours)
        job.weights(close).to_parquet(theirs)
        command = [sys.executable, "-m", "flytrader", "backtest", "--weights", ours]
        command += ["--json", "--overwrite", "--out", Path(scratch, "run")]
        alike = [closes, "--costs", "none", "--no-report"]
        alike += [f"--set={key}={value}" for key, value in (SETTINGS | CHARGES).items()]
        rival = [*peer, "process", "numba" if first else "rust", closes, theirs, f"{scratch}/e.csv"]

        def timed(process):
            def caches():
                names = ("FLYTRADER_CACHE", "NUMBA_CACHE_DIR") if first else ()
                return (dict.fromkeys(names, tempfile.mkdtemp(dir=scratch)),)

            return best_of(3 if first else 5, lambda cold: output_of(process, **cold), caches)

        name = "The first process ever, against Numba" if first else "The whole command"
        peer_seconds, answer = timed(rival)
        target = 2 if first else 2.5
        report(f"{name}, by default", timed([*command, bars])[0], peer_seconds, target)
        seconds, summary = timed([*command, *alike])
    answer["seconds"] = peer_seconds
    compare("  their costs, no report", seconds, answer, 2, summary["final_equity"])


def first_backtest(peer):
    report("The fly's first backtest, one seed, against the release", *first_runs(), 2)


def fly(peer):
    steps = brain_step.measure_apart(*brain_step.TARGETS)
    for (stocks, target), (plain, ours) in zip(brain_step.TARGETS.items(), steps, strict=True):
        report(f"The fly's step, {stocks:,} stocks, against NumPy", ours, plain, target)
    one, further = other_seeds.measure()
    report("Four further seeds, against one run", further, one, 1 / other_seeds.MOST_RATIO)


JOBS = {
    "500": partial(given_weights, stocks=500),
    "5000": partial(given_weights, stocks=5000),
    "daily": daily_long_short,
    "saving": saving,
    "sweeps": sweeps,
    "bt": python_brain,
    "second": partial(whole_process, first=False),
    "first": partial(whole_process, first=True),
    "release": first_backtest,
    "fly": fly,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="a Python that has the peers")
    parser.add_argument("jobs", nargs="*", help=f"some of: {' '.join(JOBS)}")
    options = parser.parse_args()
    compileall.compile_dir(Path(ft.__file__).parent, quiet=1)  # as pip has for the peers
    print(f"{'Job':<58}{'ours, s':>10}{'peer, s':>10}{'ratio':>9}  {'target':<14}{'gap':>6}")
    for chosen in options.jobs or JOBS:
        JOBS[chosen]([options.peer_python, Path(__file__).with_name("peer_side.py")])
