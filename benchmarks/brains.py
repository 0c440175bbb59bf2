"""Every built-in brain on your markets, after standard costs, as one Markdown table.

    python benchmarks/brains.py MARKET... [--start 2022-01-01] [--seeds 20]
                                [--brains NAME...] [--keep FOLDER]

Seeds trade the same prices, so they are not independent tests. The excess test is Newey and West's,
on the weekly excess averaged over seeds. A luck test's p is twice the median over seeds, which is
valid however they depend on each other. Each column is one Holm family, across all markets.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from flytrader import backtest, load_market
from flytrader.brains.registry import STOCK_BRAINS
from flytrader.core.files import write_atomically
from flytrader.reports.measures.statistics import holm, newey_west

SEEDLESS = ("momentum", "reversal", "low-volatility", "equal")
LUCK_TESTS = {"p selection": "p_selection", "p matched": "p_selection_matched"}


def one_run(market, brain, seed, arguments):
    """A run's summary and weekly excess. With --keep, a finished run is not repeated."""
    name = f"{market.name} {brain} {seed} {arguments.start}.json"
    if arguments.keep and (arguments.keep / name).exists():
        return json.loads((arguments.keep / name).read_bytes())
    settings = {"luck.seeds": 0}
    result = backtest(market, brain=brain, start=arguments.start, seed=seed, settings=settings)
    run = {**result.summary, "excess": (result.weeks["net"] - result.weeks["benchmark"]).tolist()}
    if arguments.keep:
        write_atomically(arguments.keep / name, json.dumps(run).encode())
    return run


def combined(p_values):
    """Twice the upper median (Rüger's rule); a single run's p as it is."""
    ordered = np.sort(p_values.to_numpy(float))
    return ordered[0] if len(ordered) == 1 else np.minimum(2 * ordered[len(ordered) // 2], 1)


def row_of(runs):
    returns = runs["annual_return"]
    return {
        "Seeds": len(runs),
        "Annual return": f"{returns.mean():+.1%}",
        "Range": f"{returns.min():+.1%} to {returns.max():+.1%}" if len(runs) > 1 else "",
        "Turnover": f"{runs['turnover'].mean():.1f}",
        "Costs": f"{runs['annual_cost'].mean():.1%}",
        "p excess": newey_west(pd.DataFrame(runs["excess"].tolist()).mean(), True)[1],
        **{column: combined(runs[key]) for column, key in LUCK_TESTS.items()},
    }


def print_table(table):
    for column in ("p excess", *LUCK_TESTS):
        raw = table[column].dropna()
        cells = [f"{adjusted:.2f} ({p:.3f})" for adjusted, p in zip(holm(raw), raw, strict=True)]
        table[column] = pd.Series(cells, raw.index, object)
    for cells in (table.columns, ["---"] * table.shape[1], *table.fillna("").to_numpy()):
        print("|", " | ".join(map(str, cells)), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("markets", nargs="+", type=Path)
    parser.add_argument("--start", default="2022-01-01")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--brains", nargs="+", choices=STOCK_BRAINS, default=list(STOCK_BRAINS))
    parser.add_argument("--keep", type=Path, help="a folder of finished runs, to resume from")
    arguments = parser.parse_args()
    markets = {path.stem: load_market(path) for path in arguments.markets}
    found = {(name, brain): [] for name in markets for brain in arguments.brains}
    for brain in arguments.brains:
        for seed in range(1 if brain in SEEDLESS else arguments.seeds):
            for name, market in markets.items():
                found[name, brain].append(one_run(market, brain, seed, arguments))
        print(brain, "is done", file=sys.stderr)
    rows = [
        {"Market": name, "Brain": f"`{brain}`", **row_of(pd.DataFrame(runs))}
        for (name, brain), runs in found.items()
    ]
    print_table(pd.DataFrame(rows))
    for name in markets:
        run = found[name, arguments.brains[0]][0]
        print(
            f"{name}: {run['start']} to {run['end']}, "
            f"benchmark {run['benchmark_annual_return']:+.1%} a year"
        )


if __name__ == "__main__":
    main()
