"""The school's five synthetic worlds. Each but the first hides one known pattern.

The order of the draws is part of the published method: changing it changes every exam.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.days import ONE_DAY
from flytrader.core.errors import SettingsError
from flytrader.data.market import Market
from flytrader.data.parts import ALWAYS, News, Quotes
from flytrader.data.synthetic.stream import Stream, fill_normal, skip_normals, stream_of
from flytrader.data.synthetic.world_kernels import accumulate_returns, autoregress, fill_news

DAYS = 1300
STOCKS = 100
SPREAD = 0.002

_STORIES = DAYS // 5 + 1
_DATES = frozen(np.busday_offset("2001-01-01", np.arange(DAYS), "forward"))
_TICKERS = tuple(f"S{column:03d}" for column in range(STOCKS))
_COLUMNS = frozen(np.arange(STOCKS))
_QUOTES = Quotes(np.full(STOCKS, ALWAYS), _COLUMNS, np.full(STOCKS, SPREAD), np.ones(STOCKS, bool))
_PREVIOUS_WEEK = np.maximum(np.arange(DAYS) // 5 - 1, 0)
_NEWS_DATES = frozen(np.arange(_DATES[0], _DATES[-1] + ONE_DAY))


class World(NamedTuple):
    market: Market
    oracle: Floats  # days by stocks: the score of someone who knows the hidden pattern


class _Cast(NamedTuple):
    """What every world draws before its own process."""

    volatility: Floats  # one row
    stock_story: Floats  # weeks by stocks
    market_story: Floats


class _Pattern(NamedTuple):
    """A world's own process. Tables have a row a day, or one row for all days."""

    alpha: Floats
    volatility: Floats
    oracle: Floats
    market_drift: Floats | float = 0.0


def _normal(stream: Stream, out: Floats, mean: float = 0.0, sd: float = 1.0) -> Floats:
    fill_normal(stream, mean, sd, out.reshape(-1))
    return out


def _autoregressive(stream: Stream, persistence: Floats, sd: Floats) -> Floats:
    path = np.empty((DAYS, len(sd)))
    _normal(stream, path[1:])
    autoregress(persistence, sd, path)
    return path


def _random(stream: Stream, cast: _Cast) -> _Pattern:
    return _Pattern(np.zeros((1, STOCKS)), cast.volatility, np.zeros((DAYS, STOCKS)))


def _momentum(stream: Stream, cast: _Cast) -> _Pattern:
    # The market's drift is drawn after each day's stocks, so it is one more column.
    persistence = np.repeat([0.996, 0.995], [STOCKS, 1])
    sd = np.repeat([0.0012, 0.0006], [STOCKS, 1]) * np.sqrt(1 - persistence**2)
    path = _autoregressive(stream, persistence, sd)
    alpha = path[:, :STOCKS].copy()
    return _Pattern(alpha, cast.volatility, alpha, path[:, STOCKS])


def _reversion(stream: Stream, cast: _Cast) -> _Pattern:
    overshoot = _autoregressive(stream, np.full(STOCKS, 0.85), np.full(STOCKS, 0.012))
    alpha = np.empty_like(overshoot)
    alpha[0] = 0.0
    np.subtract(overshoot[1:], overshoot[:-1], out=alpha[1:])
    return _Pattern(alpha, cast.volatility, np.negative(overshoot, out=overshoot))


def _lowvol(stream: Stream, cast: _Cast) -> _Pattern:
    volatility = _autoregressive(stream, np.full(STOCKS, 0.97), np.full(STOCKS, 0.1))
    np.exp(volatility, out=volatility)
    volatility *= cast.volatility
    return _Pattern(0.0006 - 0.12 * (cast.volatility - 0.021), volatility, -volatility)


def _news(stream: Stream, cast: _Cast) -> _Pattern:
    alpha = (0.004 * cast.stock_story / 5)[_PREVIOUS_WEEK]
    alpha[:5] = 0.0
    drift = 0.0015 * cast.market_story[_PREVIOUS_WEEK] / 5
    return _Pattern(alpha, cast.volatility, cast.stock_story[_PREVIOUS_WEEK], drift)


_PATTERNS: dict[str, Callable[[Stream, _Cast], _Pattern]] = {
    "random": _random,
    "momentum": _momentum,
    "reversion": _reversion,
    "lowvol": _lowvol,
    "news": _news,
}
WORLDS = tuple(_PATTERNS)


def _feed(
    stream: Stream, means: tuple[Floats, ...], tone_sd: float, columns: Ints, monitored: Floats
) -> News:
    """News from weekly means of bullish, bearish, neutral and tone, each subjects by weeks."""
    drawn = np.empty((4, len(_NEWS_DATES), len(columns)))
    scratch = np.empty((8, 4, len(_NEWS_DATES)))
    fill_news(stream, np.ascontiguousarray(np.stack(means, axis=1)), tone_sd, scratch, drawn)
    total, bullish, bearish, tone = drawn
    return News(_NEWS_DATES, columns, total, bullish, bearish, monitored, tone)


def _feeds(stream: Stream, cast: _Cast) -> tuple[News, News]:
    """The stocks' news, then the market's."""
    story = cast.stock_story.T
    means = (np.exp(0.8 * story), np.exp(-0.8 * story), np.full_like(story, 3), 1.5 * story)
    stocks = _feed(stream, means, 1.0, _COLUMNS, _monitored(STOCKS))
    story = cast.market_story[np.newaxis]
    means = (20 * np.exp(0.5 * story), 20 * np.exp(-0.5 * story), np.full_like(story, 60), story)
    return stocks, _feed(stream, means, 0.5, np.array([-1]), _monitored(1))


@cache
def _monitored(subjects: int) -> Floats:
    return frozen(np.full((len(_NEWS_DATES), subjects), 1e6))


def make_world(name: str, seed: int) -> World:
    """One of `WORLDS`: 100 stocks over 1,300 weekdays, with closes and volumes in USD."""
    if name not in _PATTERNS:
        raise SettingsError(f"There is no {name!r} world. Choose from {', '.join(WORLDS)}.")
    rng = np.random.default_rng(seed)
    beta = rng.uniform(0.6, 1.4, STOCKS)
    volatility = rng.uniform(0.012, 0.03, (1, STOCKS))
    shock = rng.normal(0.0002, 0.009, DAYS)
    stream = stream_of(rng)
    stories = _normal(stream, np.empty((_STORIES, STOCKS)))
    cast = _Cast(volatility, stories, _normal(stream, np.empty(_STORIES)))
    pattern = _PATTERNS[name](stream, cast)

    close = _normal(stream, np.empty((DAYS, STOCKS)))
    accumulate_returns(beta, shock + pattern.market_drift, pattern.alpha, pattern.volatility, close)
    np.exp(close, out=close)
    close *= 20

    skip_normals(stream, 3 * close.size)  # the open, high and low, which no lesson reads
    volume = _normal(stream, np.empty_like(close), math.log(2e6), 0.5)
    np.exp(volume, out=volume)
    volume /= close

    stock_news, market_news = _feeds(stream, cast) if name == "news" else (None, None)
    market = Market(
        name=f"{name} world {seed} (simulated)",
        dates=_DATES,
        tickers=_TICKERS,
        currencies=("USD",) * STOCKS,
        close=close,
        volume=volume,
        spreads=_QUOTES,
        market_news=market_news,
        stock_news=stock_news,
        simulated=True,
    )
    return World(market, frozen(pattern.oracle))
