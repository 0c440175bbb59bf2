"""The inputs in plain pandas, and gappy markets to compare them on."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from flytrader.brains.timeline import Timeline
from flytrader.core.settings.general import Costs
from flytrader.core.settings.rules import REALISTIC
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import News, Series


def feed(rng, dates, columns):
    days = np.arange(dates[0], dates[-1] + 1)
    shape = (len(days), len(columns))
    bullish, bearish, neutral = rng.poisson(0.4, (3, *shape)).astype(float)
    total = bullish + bearish + neutral
    tone = np.where(total > 0, rng.normal(size=shape), np.nan)
    monitored = rng.uniform(1e5, 2e5, shape)
    return News(days, np.array(columns), total, bullish, bearish, monitored, tone)


def gappy_market(seed=0, days=520, stocks=40):
    """Prices with flat days, holes, late listings, suspensions, delistings and news."""
    rng = np.random.default_rng(seed)
    dates = np.busday_offset("2020-01-01", np.arange(days))
    moves = rng.normal(0, 0.01, (days, 1)) + rng.normal(0, 0.015, (days, stocks))
    moves *= rng.random(moves.shape) > rng.uniform(0, 0.35, stocks)
    close = rng.uniform(300, 900, stocks) * np.exp(moves.cumsum(axis=0))
    volume = np.round(rng.lognormal(9, 1, close.shape)) * (rng.random(close.shape) > 0.02)
    close[:, 1:][rng.random((days, stocks - 1)) < 0.02] = np.nan
    volume[:, 0] += 1
    for column in range(3, stocks, 3):
        day = rng.integers(days)
        close[[slice(day), slice(day, day + 30), slice(day, None)][column // 3 % 3], column] = (
            np.nan
        )
    return Market(
        name="gappy",
        dates=dates,
        tickers=tuple(f"S{column:04}" for column in range(stocks)),
        currencies=("USD",) * stocks,
        close=close,
        volume=volume,
        benchmark=Series(dates, 100 * np.exp(rng.normal(0, 0.01, days).cumsum())),
        market_news=feed(rng, dates, [-1]),
        stock_news=feed(rng, dates, range(0, stocks, 2)),
    )


def with_columns(market, columns):
    return replace(
        market,
        tickers=tuple(market.tickers[column] for column in columns),
        currencies=tuple(market.currencies[column] for column in columns),
        close=market.close.take(columns, axis=1),
        volume=market.volume.take(columns, axis=1),
        stock_news=None,
    )


def timeline(market, rows, rules=REALISTIC, *, news=True, scaling_row=None, own=None, costs=None):
    universe = universe_of(panel_of(market, rules), costs or Costs())
    return Timeline(universe, np.array(rows, np.int64), news, scaling_row, own or {})


def finite(frame):
    return frame.where(np.isfinite(frame))


def scores(frame):
    frame = finite(frame)
    count = frame.count(axis=1)
    quantiles = ndtri((frame.rank(axis=1) - 0.5).div(count, axis=0))
    return quantiles.clip(-2.5, 2.5).where(count >= 3, axis=0).fillna(0.0)


def news(feed, dates, subjects):
    total, bullish, bearish, monitored, tone = (
        pd.DataFrame(values, pd.DatetimeIndex(feed.dates), feed.columns).reindex(columns=subjects)
        for values in feed[2:]
    )
    volume = finite(total / monitored * 1e6).fillna(0).rolling(5, 1).sum()
    total, bullish, bearish = (c.fillna(0).rolling(5, 1).sum() for c in (total, bullish, bearish))
    measures = (
        np.log((volume + 1) / (volume.rolling(60, 20).mean() + 1)),
        tone.rolling(5, 1).mean(),
        bullish / (1 + total),
        bearish / (1 + total),
    )
    days = pd.DatetimeIndex(dates)
    return [m.shift(1).reindex(days, method="ffill").reset_index(drop=True) for m in measures]


def forecast(raw, returns, market):
    predictors = np.stack([np.ones(returns.shape)] + [scores(raw[i]) for i in (2, 1, 0, 4, 3)], -1)
    forecasts = np.full(returns.shape, np.nan)
    history = []
    for day in range(260, len(returns), 5):
        if len(history) >= 26:
            x, y = (np.concatenate(part) for part in zip(*history[-104:], strict=True))
            forecasts[day:] = predictors[day] @ np.linalg.solve(
                x.T @ x + 0.001 * np.eye(6), x.T @ y
            )
        week = slice(day + 1, day + 6)
        target = returns.iloc[week].sum(min_count=1) - market.iloc[week].sum()
        history.append((predictors[day][target.notna()], target.dropna().to_numpy()))
    return pd.DataFrame(forecasts)


def payoff(signal, returns):
    usable = finite(signal).shift(5).notna() & returns.notna()
    sides = signal.shift(5), returns.fillna(0).rolling(5).sum()
    left, right = (side.where(usable).rank(axis=1) for side in sides)
    left, right = (side.sub(side.mean(axis=1), axis=0) for side in (left, right))
    spread = np.sqrt((left**2).sum(axis=1) * (right**2).sum(axis=1))
    daily = ((left * right).sum(axis=1) / spread).where(usable.sum(axis=1) > 10)
    return (10 * daily.rolling(60, 20).mean()).fillna(0).clip(-2.5, 2.5)


@np.errstate(all="ignore")
def raw_stock_inputs(universe):
    """The 20 raw tables and the 2 pay-offs, on every day."""
    panel = universe.panel
    close, r, turnover = map(pd.DataFrame, (panel.close, panel.returns, panel.turnover))
    m = pd.Series(universe.market_return)
    sigma = r.rolling(60, 40).std()
    moving = close.rolling(20, 15).max() > close.rolling(20, 15).min()
    raw = [
        r.rolling(231, 180).sum().shift(21),
        r.rolling(21, 15).sum(),
        r.rolling(5, 4).sum(),
        np.log(close / close.rolling(252, 180).max()),
        np.log(sigma),
        r.rolling(21, 15).max(),
        np.log(finite(r.abs() / turnover).rolling(60, 30).mean()),
        np.log(turnover.rolling(20, 10).mean() / turnover.rolling(120, 60).mean()),
        r.rolling(63, 45).sum().sub(m.rolling(63, 45).sum(), axis=0),
        (r == 0).astype(float).where(r.notna()).rolling(60, 40).mean(),
        np.log(close.rolling(50, 40).mean() / close.rolling(200, 150).mean()),
        r.rolling(252, 180).sum() / (sigma * np.sqrt(252)),
        ((close - close.rolling(20, 15).mean()) / close.rolling(20, 15).std()).where(moving),
    ]
    raw += [
        forecast(raw, r, m),
        0.5 * np.log((r**2).ewm(alpha=0.06, min_periods=30).mean()),
        r.rolling(120, 80).cov(m).div(m.rolling(120, 80).var(), axis=0),
    ]
    feed = panel.market.stock_news
    raw += news(feed, panel.dates, close.columns) if feed else [close * np.nan] * 4
    return raw, [payoff(raw[10], r), payoff(-raw[12], r)]


def stock_inputs(universe, rows):
    raw, payoffs = raw_stock_inputs(universe)
    eligible = universe.eligible[rows]
    ranked = [scores(table.iloc[rows].where(eligible)).to_numpy()[eligible] for table in raw]
    shared = [np.repeat(values.to_numpy()[rows], eligible.sum(axis=1)) for values in payoffs]
    return np.column_stack(ranked + shared)


def market_inputs(universe, rows, scaling_row):
    panel = universe.panel
    m, level = pd.Series(universe.market_return), np.log(pd.Series(panel.known_benchmark))
    basket, sigma = pd.Series(universe.basket_return).fillna(0).cumsum(), m.rolling(60, 40).std()
    raw = [measure[-1] for measure in news(panel.market.market_news, panel.dates, [-1])] + [
        basket.rolling(50).mean() - basket.rolling(200).mean(),
        m.rolling(252, 180).sum() / (sigma * np.sqrt(252)),
        m.rolling(21).sum() / (sigma * np.sqrt(21)),
        np.log(sigma),
        level.diff(21),
        level.rolling(50).mean() - level.rolling(200).mean(),
    ]
    raw = pd.concat(raw, axis=1, ignore_index=True)
    past = raw.expanding() if scaling_row is None else raw.iloc[: scaling_row + 1]
    scaled = (raw - past.mean()) / past.std().replace(0, 1).fillna(1)
    return scaled.clip(-2.5, 2.5).fillna(0).to_numpy()[rows]
