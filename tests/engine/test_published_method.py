"""The published rules on a made-up market, week for week against a plain restatement of the method.

The fly and its inputs have oracles of their own, so a scripted learner stands in for them here.
"""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft

DAYS, STOCKS, FIRST, TAX = 330, 70, 70, 0.001


def made_up():
    """Gaps, a jump, stale and thin stocks, a near holiday, and weeks with too few stocks."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=DAYS)
    moves = rng.normal(0, 0.02, (DAYS, STOCKS)) + rng.normal(0, 0.01, (DAYS, 1))
    moves[100, 3], moves[120:, 4] = 1.2, 0
    close = pd.DataFrame(900 * np.exp(moves.cumsum(axis=0)), days).rename(columns="S{:02}".format)
    volume = rng.lognormal(17.5, 0.8, STOCKS) * rng.lognormal(0, 0.3, close.shape) / close
    volume.iloc[170:215, 8:] /= 1e4
    close = close.mask(rng.random(close.shape) < 0.01)
    close.iloc[140:, 5] = close.iloc[90, 10:] = np.nan
    yen = pd.Series(110 * np.exp(rng.normal(0, 0.005, DAYS).cumsum()), days)
    return close, volume, yen, pd.Series(rng.uniform(0.001, 0.01, STOCKS), close.columns)


def score_of(day, ticker):
    return np.sin(day.day_of_year / 23 + int(ticker[1:]) ** 2)


def is_short(day):
    return day.month % 3 == 0


def the_method(close, volume, yen, spreads, short):
    """Each week's date, eligible count, long book and net return; and what the brains learn."""
    close = close[close.count(axis=1) > 0.2 * STOCKS]
    returns = np.log(close).diff().where(lambda moves: moves.abs() < 1)
    traded = close * volume.loc[close.index] / yen.iloc[-1]
    flat = (returns == 0).where(returns.notna()).rolling(60, 40).mean()
    eligible = (traded.rolling(60, 40).median() >= 1e5) & (flat < 0.3)
    eligible &= returns.rolling(60).count() >= 50
    impact = (1e4 * (returns.abs() / traded).rolling(60, 30).mean()).clip(upper=0.05)
    costs = (impact + spreads / 2 + 0.001).fillna(0.05)
    of_yesterday = returns.where(eligible.shift(fill_value=False))
    basket = np.log1p(np.expm1(of_yesterday).mean(axis=1))
    volatility, market = returns.rolling(60, 40).std(), of_yesterday.mean(axis=1)

    books, was, weeks, lessons = {1: set(), -1: set()}, 1, [], []
    for row in range(FIRST, len(close) - 5, 5):
        day, held_days = close.index[row], slice(row + 1, row + 6)
        pool = list(close.columns[eligible.iloc[row]])
        if len(pool) < 12:
            continue
        size, side, before = min(20, len(pool) // 3), -1 if is_short(day) else 1, dict(books)
        for sign in (1, -1) if short == "names" else (1,):
            ranked = sorted(pool, key=lambda ticker, sign=sign: -sign * score_of(day, ticker))
            kept = books[sign] & set(ranked[: 3 * size])
            others = [ticker for ticker in ranked if ticker not in kept]
            books[sign] = kept | set(others[: max(size - len(kept), 0)])

        def cost(tickers, taxed=False, row=row, size=size):
            return (costs.iloc[row][list(tickers)].sum() + TAX * taxed * len(tickers)) / size

        local = np.expm1(returns.iloc[held_days].sum())
        dollar = yen[day] / yen[close.index[row + 5]]
        book, named = list(books[side]), {1: True, -1: short == "names"}
        if side == 1:
            gross = ((1 + local[book]) * dollar - 1).sum() / size
        elif short == "names":
            gross = (-local[book] * dollar - 0.03 * 5 / 252).sum() / size
        else:
            gross = -local[pool].mean() * dollar
        switch = 0.0
        if side != was:
            paid = cost(books[side]) if named[side] else 0.001
            switch = paid = paid + (cost(before[was], was == 1) if named[was] else 0.001)
        else:
            paid = cost(books[side] - before[side]) + cost(before[side] - books[side], side == 1)
        weeks.append((day, len(pool), " ".join(sorted(books[1])), gross - paid))

        unit = volatility.iloc[row][pool] * np.sqrt(5)
        market_unit = market.iloc[row - 60 : row].std(ddof=0) * np.sqrt(5)
        entered = [ticker in books[side] - before[side] for ticker in pool]
        lessons.append(
            (
                [side * (ticker in books[side]) for ticker in pool],
                (returns.iloc[held_days].sum()[pool] - basket.iloc[held_days].sum()) / unit,
                costs.iloc[row][pool] * entered / unit,
                [side, basket.iloc[held_days].sum() / market_unit, switch / market_unit],
            )
        )
        was = side
    return pd.DataFrame(weeks, columns=["date", "eligible", "long_book", "net"]), lessons


class Scripted:
    def __init__(self, decide):
        self.decide, self.outcomes = decide, []

    def __call__(self, week):
        return self.decide(week)

    def learn(self, outcome):
        self.outcomes.append(outcome)


@pytest.mark.parametrize("short", ["basket", "names"])
def test_every_week_and_every_lesson_is_the_methods(short):
    close, volume, yen, spreads = made_up()
    expected, lessons = the_method(close, volume, yen, spreads, short)
    market = ft.Market.from_frames(close, volume=volume, currency="JPY", fx=yen, spreads=spreads)
    picker = Scripted(lambda week: [score_of(week.date, ticker) for ticker in week.tickers])
    timer = Scripted(lambda week: not is_short(week.date))
    found = ft.backtest(
        market,
        brain=picker,
        market_brain=timer,
        rules="published",
        start=close.index[FIRST],
        settings={"book.short": short, "costs.sell_tax": TAX, "learning.warm_up": False},
    ).weeks
    assert 35 < len(expected) < (DAYS - FIRST) // 5 - 2 and expected["eligible"].max() < STOCKS
    for name in ("date", "eligible", "long_book"):
        assert found[name].tolist() == expected[name].tolist()
    assert found["net"].tolist() == approx(expected["net"].tolist(), abs=1e-12)

    assert len(picker.outcomes) == len(timer.outcomes) == len(lessons) - 1
    for own, other, lesson in zip(picker.outcomes, timer.outcomes, lessons, strict=False):
        whole = [other.position[0], other.excess[0], other.cost[0]]
        for ours, theirs in zip((own.position, own.excess, own.cost, whole), lesson, strict=True):
            assert list(ours) == approx(list(theirs), abs=1e-10)
