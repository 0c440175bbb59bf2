"""How often tuning cries wolf on placebo copies of a market, and whether it finds a planted signal.

    FLYTRADER_THREADS=1 python benchmarks/tuning_placebos.py [MARKET] [--placebos N] [--planted N]

It takes the last ten years of 120 stocks. Without MARKET they are simulated, and move together.
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from factor_market import factor_market

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.placebo import SIGNALS, placebo_of

STOCKS, DAYS, STRENGTHS = 120, 2520, (0.05, 0.1)
PLANTED = SIGNALS["momentum"]
GRID = {
    "params.lookback": [42, 63, 84, 126, 168, 210, PLANTED.since, 315, 378, 504],
    "book.size": [10, 20, 30],
}


def trend(week, lookback):
    return week.close[-1 - PLANTED.until] / week.close[-1 - lookback]


trend.history = 505


def sliced(folder):
    market = ft.load_market(folder)
    close, volume = (market.frame(name).iloc[-DAYS:] for name in ("adj_close", "volume"))
    whole = close.columns[close.notna().mean() > 0.95]
    kept = whole[np.linspace(0, len(whole) - 1, min(STOCKS, len(whole))).astype(int)]
    return ft.Market.from_frames(close[kept], volume=volume[kept], currency="USD")


def tuned(panel, number, strength=0.0, keep=3):
    copy = placebo_of(panel, np.random.default_rng([number, *b"tuning"]), strength)
    return ft.tune(copy, GRID, brain=trend, settings={"luck.draws": 20, "book.keep": keep})


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("market", nargs="?")
    parser.add_argument("--placebos", type=int, default=200)
    parser.add_argument("--planted", type=int, default=20)
    asked = parser.parse_args()
    market = sliced(asked.market) if asked.market else factor_market(0, STOCKS, DAYS)
    panel = panel_of(market, ft.Rules())

    runs = pd.DataFrame(tuned(panel, number).summary for number in range(asked.placebos))
    passes = runs[["p_selection", "p_selection_matched", "p_best", "p_best_excess"]] < 0.05
    skilled = passes["p_selection"] & passes["p_selection_matched"]
    print(f"Of {len(runs)} placebos, called skilled: {skilled.sum()}")
    print(f"Under 5%: {passes.sum().to_dict()}")
    for name in ("pbo", "pbo_excess"):
        print(f"Mean {name}: {runs[name].mean():.3f} (standard error {runs[name].sem():.3f})")
    for name in ("annual_return", "median_annual_return", "hindsight_annual_return"):
        print(f"Mean {name}: {runs[name].mean():+.1%}", flush=True)

    for keep, strength in product((1, 3), STRENGTHS):
        found = [tuned(panel, number, strength, keep) for number in range(asked.planted)]
        latest = Counter(int(each.choices["params.lookback"].iloc[-1]) for each in found)
        runs = pd.DataFrame(each.summary for each in found)
        skilled = (runs[["p_selection", "p_selection_matched"]] < 0.05).all(axis=1).sum()
        print(
            f"Planted at {strength} with a look-back of {PLANTED.since}, book.keep={keep}: "
            f"latest choices {dict(sorted(latest.items()))}, called skilled {skilled} of "
            f"{len(runs)}, mean pbo {runs['pbo'].mean():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
