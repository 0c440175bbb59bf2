"""How often a factor study finds a signal on copies of a market that have none, or a planted one.

factor_alarms.py MARKET [PLACEBOS] [PLANTED] [WITH_INPUTS]

Each copy is studied with each of a few factors alone, and the first WITH_INPUTS with all built-in
inputs at once. A fixed factor never changes: the hardest case for a test of overlapping returns.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.placebo import placebo_of
from flytrader.reports.measures.statistics import newey_west

STRENGTHS = (0.01, 0.02, 0.04)


def factors_of(market, rng):
    close = market.frame()
    returns = close / close.shift() - 1
    fixed = np.broadcast_to(rng.random(close.shape[1]), close.shape)
    tables = {
        "momentum": close.shift(21) / close.shift(252),
        "reversal": close.shift(5) / close,
        "volatility": returns.rolling(252, 60).std(),
        "fixed": pd.DataFrame(fixed, close.index, close.columns),
        "events": returns > 0.05,
    }
    return {name: table.iloc[260:] for name, table in tables.items()}


def studies_of(market, rng, with_inputs):
    if with_inputs:
        yield "all inputs", ft.factor(market)
    tables = factors_of(market, rng)
    for name, table in tables.items():
        yield name, ft.factor(market, scores=table.iloc[::5])
    yield "momentum, daily", ft.factor(market, scores=tables["momentum"])
    yield "momentum, 3 years", ft.factor(market, scores=tables["momentum"].iloc[-756::5])
    for name in ("momentum", "volatility", "fixed"):
        yield f"{name}, 252 days", ft.factor(market, scores=tables[name].iloc[::5], horizons=252)


def main(path, placebos=100, planted=20, with_inputs=100):
    panel, seen = panel_of(ft.load_market(path), ft.Rules()), defaultdict(list)
    for number in range(int(placebos)):
        rng = np.random.default_rng(number)
        for name, study in studies_of(placebo_of(panel, rng), rng, number < int(with_inputs)):
            found = study.summary["factors"].values()
            verdicts, usual = {one["verdict"] for one in found}, np.nan
            if len(found) == 1:
                usual = abs(newey_west(study.ic.iloc[:, -1].dropna())[0]) > 1.96
            alarms = {kind: kind in verdicts for kind in ("signal", "ranks only", "leak")}
            seen[name].append(
                alarms | {"pays": any(one["pays"] for one in found), "Newey-West": usual}
            )
        if (number + 1) % 10 == 0 or number + 1 == int(placebos):
            rates = {name: pd.DataFrame(one).astype(float).mean() for name, one in seen.items()}
            print(f"False alarms on {number + 1} placebos\n{pd.DataFrame(rates).T.round(3)}")
    for signal in ("momentum", "reversal") if int(planted) else ():
        for strength in STRENGTHS:
            found = []
            for number in range(int(planted)):
                rng = np.random.default_rng(number)
                market = placebo_of(panel, rng, strength, signal)
                table = factors_of(market, rng)[signal].iloc[::5]
                found += ft.factor(market, scores=table).summary["factors"].values()
            hits = [one for one in found if one["verdict"] == "signal" and one["direction"] > 0]
            lasts = pd.Series([one["lasts"] for one in hits]).value_counts().to_dict()
            print(f"{signal} at {strength}: found in {len(hits)} of {planted}; lasts {lasts}")


if __name__ == "__main__":
    main(*sys.argv[1:])
