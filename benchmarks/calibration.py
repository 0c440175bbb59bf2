"""Power on identical stocks, and how often a sweep certifies the best of 20 random pickers.

python benchmarks/calibration.py [--planted 400] [--sweeps 200]

Each market is tested by the paired test and by 2,000 drawn pickers, which are exact on such stocks.
"""

import argparse
import math
from dataclasses import replace

import numpy as np

import flytrader as ft
from flytrader.brains.inputs.ranks import normal_scores
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.studies.configure import changed
from flytrader.studies.luck.luck import SELECTION_TESTS, luck_of

STOCKS, WEEKS, HISTORY = 200, 136, 260
DAYS = HISTORY + 5 * WEEKS + 1
RANK_CORRELATIONS = (0, 0.015, 0.03, 0.06)
NO_LUCK = {"luck.draws": 0}


def informed_scores(market, seed, correlation):
    """Scores that have this rank correlation with each next week."""
    closes = market.frame("close").iloc[HISTORY::5]
    following = (closes.shift(-1) / closes - 1).iloc[:-1]
    share = 2 * math.sin(math.pi * correlation / 6)  # Pearson's, for that Spearman's
    noise = np.random.default_rng([seed, 1]).standard_normal(following.shape)
    known = normal_scores(np.ascontiguousarray(following))
    scores = 0 * following + share * known + math.sqrt(1 - share**2) * noise
    return scores.reindex(closes.index, method="ffill")  # a last decision ends the last week


def p_values(seed, correlation):
    """The paired test's plain and matched p, then the drawn pickers'."""
    market = exchangeable_market(seed, STOCKS, DAYS)
    scores = informed_scores(market, seed, correlation)
    record = ft.backtest(market, scores=scores, seed=seed, settings=NO_LUCK).record
    assert len(record.net) == WEEKS
    drawn = replace(record, settings=changed(record.settings, {"rules.paired_test": False}))
    found = [luck_of(each, draws=2000) for each in (record, drawn)]
    return [luck.p(test) for luck in found for test in SELECTION_TESTS]


def certified(seed):
    """By the deflated Sharpe ratio, and by both selection tests after Holm's correction."""
    close = exchangeable_market(seed, 100, DAYS).frame()
    rising = ft.Market.from_frames(close.mul(1.001 ** np.arange(DAYS), axis=0))
    cells = ft.sweep(rising, seeds=20, seed=20 * seed, brain="random", costs="none").cells
    holm = cells[["p_selection_holm", "p_selection_matched_holm"]].max(axis=1)
    return cells["deflated_sharpe"].max() > 0.95, holm.min() < 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planted", type=int, default=400)
    parser.add_argument("--sweeps", type=int, default=200)
    asked = parser.parse_args()
    print("| Rank correlation | Paired | Paired, matched | Drawn | Drawn, matched |")
    for correlation in RANK_CORRELATIONS if asked.planted else ():
        found = np.array([p_values(seed, correlation) for seed in range(asked.planted)])
        shares = " | ".join(f"{share:.1%}" for share in (found < 0.05).mean(axis=0))
        print(f"| {correlation} | {shares} |", flush=True)
    if asked.sweeps:
        deflated, holm = np.sum([certified(seed) for seed in range(asked.sweeps)], axis=0)
        print(f"Of {asked.sweeps} sweeps, deflation certified {deflated}, and Holm {holm}.")


if __name__ == "__main__":
    main()
