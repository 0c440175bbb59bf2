"""False alarms of every luck test, on markets that have no edge and whose stocks move together.

    python benchmarks/false_alarms.py MARKET... [--placebos 1000] [--stocks 300] [--out FILE.csv]

Each placebo draws its stocks afresh from a real market and gives each day random signs. A simulated
market with sectors, skew and changing volatility joins them. The benchmark is the placebo's own
stocks and exchange rates stand still, since the real ones have a drift. The fly trades every fourth
placebo. `--portfolios` tries the shaped books, a stop-loss and the optimiser instead.
"""

import argparse
import multiprocessing
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from factor_market import factor_market

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import PRICE_FIELDS
from flytrader.data.synthetic.placebo import placebo_of
from flytrader.reports.measures.performance import performance
from flytrader.studies.luck.luck import luck_of

WEEKS = (26, 136, 500)
FIRST, DAYS = 62, 62 + 5 * WEEKS[-1] + 1
TIMING_DRAWS = 199
SIMULATED = "simulated"
BOUNDS = {0.05: (0.065, 0.09), 0.01: (0.015, 0.025)}  # level: pooled, and in a single case


def momentum(week):
    """Over 12 months less the last, or over as many as there are."""
    return week.close[-22] / week.close[-min(253, len(week.close))]


def high_volatility(week):
    return np.nansum(week.returns[-60:] ** 2, axis=0)


def trend(week):
    return np.nanmean(week.close[-1] / week.close[-60]) - 1


def contrary(week):
    return 1 - np.nanmean(week.close[-1] / week.close[-20])


BOOKS = {
    "momentum": {"brain": momentum},
    "reversal": {"brain": "reversal"},
    "low volatility": {"brain": "low-volatility"},
    "high volatility": {"brain": high_volatility},
    "long-short": {"brain": momentum, "settings": {"book.sides": "both", "book.short": "names"}},
}


def stopped(week):
    """Levered, in volatile stocks, which it keeps until they fall or are a quarter old."""
    wild = np.argsort(np.argsort(-high_volatility(week))) < 20
    ends = (week.close[-1] < 0.9 * week.entry_price) | (week.days_held > 60)
    weights = np.where(week.weights > 0, np.where(ends, 0, np.nan), 0.0)
    room = max(int((1.5 - week.weights.sum()) / 0.06), 0)
    weights[np.flatnonzero(wild & (week.weights == 0))[:room]] = 0.06
    return weights


SHAPES = {
    "score": {"weighting": "score", "max_weight": 0.1},
    "inverse volatility": {"weighting": "inverse_volatility"},
    "groups": {"neutral": True, "max_group_weight": 0.15},
    "volatility target": {"target_volatility": 0.2},
    "both sides": {"sides": "both", "target_volatility": 0.1},
}
PORTFOLIOS = {
    **{name: {"brain": momentum, "settings": {"book": book}} for name, book in SHAPES.items()},
    "stop-loss": {"weights": stopped},
    "optimal": {"brain": momentum, "portfolio": "optimal"},
}
TIMERS = {"trend timer": trend, "contrary timer": contrary}


@cache
def real_market(path):
    market = ft.load_market(path)
    steady = {
        currency: rates._replace(values=np.full(len(rates.values), rates.values.mean()))
        for currency, rates in market.fx.items()
    }
    return replace(market, benchmark=None, membership=None, fx=steady)


def placebo(source, number, stocks):
    if source == SIMULATED:
        return factor_market(number, stocks, DAYS)
    market = real_market(source)
    rng = np.random.default_rng([number, *market.name.encode()])
    columns = np.sort(rng.choice(len(market.tickers), stocks, replace=False))
    rows = panel_of(market, ft.Rules()).market_rows[-DAYS:, np.newaxis]
    tables = {name: getattr(market, name) for name in PRICE_FIELDS}
    some = replace(
        market,
        dates=market.dates[rows[:, 0]],
        tickers=tuple(market.tickers[column] for column in columns),
        currencies=tuple(market.currencies[column] for column in columns),
        **{name: table[rows, columns] for name, table in tables.items() if table is not None},
    )
    return placebo_of(panel_of(some, ft.Rules()), rng)


def ten_names(market, number):
    """Brought back to equal weights every week."""
    names = market.frame().iloc[FIRST].dropna().sample(10, random_state=number).index
    return pd.DataFrame(0.1, market.dates[FIRST::5], names)


def windows(record, number):
    """Weeks of each length. The shorter ones lie anywhere in the run."""
    for weeks in WEEKS:
        first = np.random.default_rng([number, weeks]).integers(max(record.periods - weeks, 0) + 1)
        yield weeks, slice(first, first + weeks)


def trial(job):
    source, number, stocks, portfolios = job
    market, found = placebo(source, number, stocks), []

    def run(settings=None, **choices):
        untested = {"luck.draws": 0} | (settings or {})
        return ft.backtest(market, start=market.dates[FIRST], settings=untested, **choices).record

    def note(strategy, weeks, test, p):
        found.append((Path(source).name, number, strategy, weeks, test, p))

    def note_luck(strategy, record, tests):
        for weeks, window in windows(record, number):
            luck = luck_of(record, window, TIMING_DRAWS)
            for test in tests:
                note(strategy, weeks, test, luck.p(test))

    if portfolios:
        groups = {ticker: str(place % 8) for place, ticker in enumerate(market.tickers)}
        market = market.replace(groups=groups)
        for name, choices in PORTFOLIOS.items():
            note_luck(name, run(**choices), ("selection", "selection_matched"))
        book = {"book": SHAPES["volatility target"] | {"short": "cash"}}
        note_luck("cash timer", run(book, brain=momentum, market_brain=trend), ["timing"])
        return found
    books = BOOKS | {"ten names": {"weights": ten_names(market, number)}}
    for name, choices in (books | ({} if number % 4 else {"fly": {}})).items():
        tests = ("selection", "selection_matched", *["timing"] * (name == "fly"))
        note_luck(name, run(**choices), tests)
        free = run(costs="none", **choices)
        for weeks, window in windows(free, number):
            note(name, weeks, "excess", performance(free, window)["p_excess"])
    for name, timer in TIMERS.items():
        note_luck(name, run(brain=momentum, market_brain=timer), ["timing"])
    return found


def report(found):
    found = found.dropna().assign(fly=found["strategy"] == "fly")
    print("| Test | Level | Pooled | Worst case | Its rate | The fly | Within bounds |")
    print("|---|---|---|---|---|---|---|")
    for test, rows in found.groupby("test", sort=False):
        for level, (most_pooled, most_alone) in BOUNDS.items():
            alarms = rows.assign(alarm=rows["p"] < level)
            fly, others = alarms[alarms["fly"]], alarms[~alarms["fly"]]
            cases = others.groupby(["market", "strategy", "weeks"])["alarm"].mean()
            rates = others["alarm"].mean(), fly["alarm"].mean()
            held = max(rates) <= most_pooled and cases.max() <= most_alone
            worst = "{}, {}, {} weeks".format(*cases.idxmax())
            print(
                f"| `p_{test}` | {level:.0%} | {rates[0]:.1%} | {worst} | {cases.max():.1%} | "
                f"{'' if fly.empty else format(rates[1], '.1%')} | {'yes' if held else 'NO'} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("markets", nargs="*")
    parser.add_argument("--placebos", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first placebo's seed")
    parser.add_argument("--stocks", type=int, default=300)
    parser.add_argument("--out", help="a CSV file for every p-value")
    parser.add_argument("--portfolios", action="store_true")
    asked = parser.parse_args()
    numbers = range(asked.first, asked.first + asked.placebos)
    jobs = [
        (source, n, asked.stocks, asked.portfolios)
        for source in (*asked.markets, SIMULATED)
        for n in numbers
    ]
    os.environ |= {"FLYTRADER_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with multiprocessing.get_context("spawn").Pool() as pool:
        rows = [row for part in pool.imap(trial, jobs, 4) for row in part]
    found = pd.DataFrame(rows, columns=["market", "number", "strategy", "weeks", "test", "p"])
    if asked.out:
        found.to_csv(asked.out, index=False)
    report(found)


if __name__ == "__main__":
    main()
