"""False alarms and power of the selection test, on markets of identical stocks.

python benchmarks/calibration.py [--placebos 400] [--planted 100] [--draws 2000]

Market n has seed n, and so have its random pickers. The fly is that of seed 0 throughout.
"""

import argparse
import math
from dataclasses import replace

import numpy as np
from scipy.stats import binom

import flytrader as ft
from flytrader.brains.inputs.ranks import normal_scores, rank_correlations
from flytrader.core.configure import changed
from flytrader.data.simulated import exchangeable_market
from flytrader.studies.luck import luck_of

STOCKS, WEEKS, HISTORY = 200, 136, 260
DAYS = HISTORY + 5 * WEEKS + 1
RANK_CORRELATION = 0.06
TESTS = ("selection", "selection_matched", "timing")


def p_values(market, seed, draws, rules, **strategy):
    record = ft.backtest(market, rules=rules, settings={"luck.draws": 0}, **strategy).record
    assert len(record.net) == WEEKS
    luck = luck_of(replace(record, settings=changed(record.settings, {"seed": seed})), draws=draws)
    return [luck.p(test) for test in TESTS]


def informed_scores(market, seed):
    """Scores that know a little of each next week, and their mean rank correlation with it."""
    closes = market.frame("close").iloc[HISTORY::5]
    following = (closes.shift(-1) / closes - 1).iloc[:-1]
    share = 2 * math.sin(math.pi * RANK_CORRELATION / 6)  # Pearson's, for that Spearman's
    noise = np.random.default_rng([seed, 1]).standard_normal(following.shape)
    known = normal_scores(np.ascontiguousarray(following))
    scores = 0 * following + share * known + math.sqrt(1 - share**2) * noise
    flat = (table.to_numpy().flatten() for table in (scores, following))
    closed = scores.reindex(closes.index, method="ffill")  # a last decision ends the last week
    return closed, rank_correlations(*flat, np.arange(WEEKS + 1) * STOCKS).mean()


def counts(found):
    significant = np.array(found, float) < 0.05
    applied = np.isfinite(np.array(found, float))
    return ", ".join(
        f"{test} {hits} of {tried}"
        for test, hits, tried in zip(TESTS, significant.sum(0), applied.sum(0), strict=True)
        if tried
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--placebos", type=int, default=400)
    parser.add_argument("--planted", type=int, default=100)
    parser.add_argument("--draws", type=int, default=2000)
    asked = parser.parse_args()
    low, high = binom.interval(0.995, asked.placebos, 0.05)
    print(f"An exact test gives {low:.0f} to {high:.0f} false alarms, 199 times in 200.")
    for rules in ("realistic", "published"):
        found, correlations = [], []
        for seed in range(asked.planted):
            market = exchangeable_market(seed, STOCKS, DAYS)
            scores, correlation = informed_scores(market, seed)
            found.append(p_values(market, seed, asked.draws, rules, scores=scores))
            correlations.append(correlation)
        if found:
            print(f"{rules}, rank correlation {np.mean(correlations):.4f}: {counts(found)}")
        found = [
            p_values(exchangeable_market(seed, STOCKS, DAYS), seed, asked.draws, rules)
            for seed in range(asked.placebos)
        ]
        if found:
            print(f"{rules}, the fly with no signal: {counts(found)}", flush=True)


if __name__ == "__main__":
    main()
