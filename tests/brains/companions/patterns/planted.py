"""Textbook patterns planted in random walks. It knows nothing of the detector's tolerances.

python -m tests.brains.companions.patterns.planted    the share found, and finds in random walks
"""

import numpy as np
import pandas as pd

import flytrader as ft

DAYS = 400
NOISE = (0.03, 0.08)  # a day's deviation, as a share of the pattern's height


def between(top, bottom, turns):
    """Turns that touch two lines by turns, the top first. A line is its first and last level."""
    places = np.linspace(0, 1, turns)
    return [np.interp(at, [0, 1], bottom if n % 2 else top) for n, at in enumerate(places)]


def sketches(u):
    """Each pattern's side, the level that prices come from, and its turns, in heights."""
    shoulder, drift, apex = u(0.5, 0.7), u(0, 0.8), u(0.25, 0.45)
    climb, turns = u(1.0, 1.5), int(u(5, 7))
    return {
        "double top": (-1, -u(0.7, 1.5), [1, 0, 1]),
        "triple top": (-1, -u(0.7, 1.5), [1, 0, 1, 0, 1]),
        "head and shoulders": (-1, -u(0.7, 1.5), [shoulder, 0, 1, 0, shoulder]),
        "ascending triangle": (1, -u(0.5, 1.5), between((1, 1), (0, 1 - apex), turns)),
        "rising wedge": (
            -1,
            -u(0.5, 1.5),
            between((1, climb + apex + 0.2), (0, climb + 0.2), turns),
        ),
        "bull flag": (1, 1 - u(3, 5), between((1, 1 - drift), (0, -drift), 4)),
        "bull pennant": (1, 1 - u(3, 5), between((1, 0.5 + apex / 2), (0, 0.5 - apex / 2), 4)),
        "symmetrical triangle": (
            1,
            -u(0.5, 1.5),
            between((1, 0.5 + apex / 2), (0, 0.5 - apex / 2), turns),
        ),
        "rectangle": (1, -u(0.5, 1.5), between((1, 1), (0, 0), 6)),
        "cup and handle": (1, -u(0, 1), [1, 0, 1, 1 - u(0.25, 0.45)]),
    }


UPSIDE_DOWN = {
    "double bottom": "double top",
    "triple bottom": "triple top",
    "inverse head and shoulders": "head and shoulders",
    "descending triangle": "ascending triangle",
    "falling wedge": "rising wedge",
    "bear flag": "bull flag",
    "bear pennant": "bull pennant",
}
NAMES = [*sketches(lambda low, high: low), *UPSIDE_DOWN]


def plant(name, random, noise=NOISE):
    """Log closes, the side, the first and last turn's day, and the usual days between turns.

    The closes are a random walk that is tied to pass through the turns, each a little misplaced.
    """
    u = random.uniform
    side, origin, turns = sketches(u)[UPSIDE_DOWN.get(name, name)]
    either_way = name in ("symmetrical triangle", "rectangle")
    sign = -1 if name in UPSIDE_DOWN or (either_way and u() < 0.5) else 1
    has_pole = name.endswith(("flag", "pennant"))
    height, leg = (u(0.03, 0.1), u(4, 8)) if has_pole else (u(0.08, 0.35), u(5, 20))
    legs = leg * u(0.75, 1.25, len(turns) - 1)
    if name == "cup and handle":
        legs *= [2, 2, 0.7]
    lead = u(5, 15) if has_pole else leg * u(1.5, 3)
    days = (u(50, 100) + np.cumsum([0, lead, *legs, leg])).astype(int)
    leaves = turns[-1] + np.sign(turns[-2] - turns[-1]) * u(1, 1.5)
    levels = np.array([origin, *turns, leaves]) + random.normal(0, 0.03, len(days))
    every = np.arange(DAYS)
    path = np.interp(every, days, levels)
    if name == "cup and handle":
        for rim in (1, 3):
            wall = np.linspace(0, 1, abs(days[rim] - days[2]) + 1)
            bowl = levels[2] + (levels[rim] - levels[2]) * wall**2
            path[days[2] + (rim - 2) * np.arange(len(wall))] = bowl
    walk = random.normal(0, u(*noise), DAYS).cumsum()
    path += walk - np.interp(every, days, walk[days])
    return sign * height * path, sign * side, days[1], days[-2], leg


def market_of(logs):
    """Days by stocks."""
    days = pd.bdate_range("2015-01-01", periods=len(logs))
    tickers = [f"S{number:05}" for number in range(logs.shape[1])]
    return ft.Market.from_frames(pd.DataFrame(100 * np.exp(logs), days, tickers))


def planted_market(each, seed, noise=NOISE):
    """A market with one pattern in each stock, and the table of what was planted."""
    random = np.random.default_rng(seed)
    names = np.repeat(NAMES, each)
    logs, sides, firsts, lasts, legs = zip(*(plant(n, random, noise) for n in names), strict=True)
    market = market_of(np.array(logs).T)
    truth = {"ticker": market.tickers, "pattern": names, "first": firsts, "last": lasts}
    sides = np.where(np.array(sides) > 0, "bullish", "bearish")
    return market, pd.DataFrame(truth).assign(side=sides, leg=legs)


def random_walks(days, stocks, seed):
    return market_of(np.random.default_rng(seed).normal(0, 0.02, (days, stocks)).cumsum(axis=0))


def share_found(market, truth):
    """By pattern. A find has the planted name and side, and spans most of the planted days.

    Of the days that either of the two spans, both must span two thirds.
    """
    finds = ft.lab_patterns(market).finds
    pairs = truth.merge(finds, on=["ticker", "pattern", "side"])
    first, last = (market.dates.searchsorted(pairs[n]) for n in ("first_pivot", "last_pivot"))
    both = np.minimum(last, pairs["last"]) - np.maximum(first, pairs["first"])
    either = np.maximum(last, pairs["last"]) - np.minimum(first, pairs["first"])
    found = truth["ticker"].isin(pairs["ticker"][both >= 2 / 3 * either])
    return found.groupby(truth["pattern"], sort=False).mean()


if __name__ == "__main__":
    market, truth = planted_market(1000, seed=3)
    counts = ft.lab_patterns(random_walks(2520, 1000, seed=3)).finds["pattern"].value_counts()
    table = {
        "found": share_found(market, truth),
        "twice the noise": share_found(*planted_market(1000, 3, 2 * np.array(NOISE))),
        "nothing planted": share_found(random_walks(DAYS, len(truth), seed=3), truth),
        "finds a year in a random walk": counts / 10_000,
    }
    table = pd.DataFrame(table).loc[NAMES]
    print(table.round(3).to_string(), table.agg(["mean", "sum"]).round(3).to_string(), sep="\n")
