import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flytrader.core.errors import SettingsError
from flytrader.data.synthetic.worlds import WORLDS, make_world


def plain_world(name, seed):
    """The published recipe, drawn with NumPy's own samplers."""
    rng = np.random.default_rng(seed)
    beta, sd = rng.uniform(0.6, 1.4, 100), rng.uniform(0.012, 0.03, 100)
    shock = rng.normal(0.0002, 0.009, 1300)
    story, mood = rng.normal(0, 1, (261, 100)), rng.normal(0, 1, 261)
    alpha, oracle, drift = np.zeros((1300, 100)), np.zeros((1300, 100)), np.zeros(1300)

    def autoregressive(persistence, step):
        path = np.zeros((1300, 100))
        for row in range(1, 1300):
            path[row] = persistence * path[row - 1] + rng.normal(0, step, 100)
        return path

    if name == "momentum":
        for row in range(1, 1300):
            alpha[row] = 0.996 * alpha[row - 1] + rng.normal(0, 0.0012 * (1 - 0.996**2) ** 0.5, 100)
            drift[row] = 0.995 * drift[row - 1] + rng.normal(0, 0.0006 * (1 - 0.995**2) ** 0.5)
        oracle = alpha
    elif name == "reversion":
        oracle = -autoregressive(0.85, 0.012)
        alpha[1:] = -np.diff(oracle, axis=0)
    elif name == "lowvol":
        alpha += 0.0006 - 0.12 * (sd - 0.021)
        sd = sd * np.exp(autoregressive(0.97, 0.1))
        oracle = -sd
    elif name == "news":
        week = np.maximum(np.arange(1300) // 5 - 1, 0)
        oracle, drift = story[week], 0.0015 * mood[week] / 5
        alpha[5:] = 0.004 * oracle[5:] / 5
    moves = beta * (shock + drift)[:, None] + alpha + sd * rng.normal(0, 1, (1300, 100))
    close = 20 * np.exp(moves.cumsum(axis=0))
    rng.normal(0, 1, (3, 1300, 100))
    volume = np.exp(rng.normal(np.log(2e6), 0.5, (1300, 100))) / close
    return close, volume, oracle, (rng, story, mood)


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("seed", [0, 101_507])
def test_prices_are_those_of_numpys_samplers(name, seed):
    market, oracle = make_world(name, seed)
    close, volume, expected, _ = plain_world(name, seed)
    assert_allclose(market.close, close, rtol=1e-14)
    assert_allclose(market.volume, volume, rtol=1e-14)
    assert_allclose(oracle, expected, rtol=1e-14, atol=1e-17)


@pytest.mark.parametrize("seed", range(4))
def test_news_is_that_of_numpys_samplers(seed):
    market = make_world("news", seed).market
    rng, story, mood = plain_world("news", seed)[3]
    assert np.exp(0.8 * story).max() > 10  # so both of NumPy's Poisson algorithms are compared
    week = (np.searchsorted(market.dates, market.stock_news.dates, side="right") - 1) // 5
    subjects = [(market.stock_news, j, story[week, j], 1, 0.8, 3, 1.5, 1) for j in range(100)]
    subjects.append((market.market_news, 0, mood[week], 20, 0.5, 60, 1, 0.5))
    for news, column, h, scale, tilt, neutral, tone, noise in subjects:
        bullish = rng.poisson(scale * np.exp(tilt * h))
        bearish = rng.poisson(scale * np.exp(-tilt * h))
        assert_array_equal(news.bullish[:, column], bullish)
        assert_array_equal(news.bearish[:, column], bearish)
        assert_array_equal(news.total[:, column], bullish + bearish + rng.poisson(neutral, 1818))
        assert_allclose(news.tone[:, column], tone * h + rng.normal(0, noise, 1818), atol=1e-14)


@pytest.mark.parametrize("name", WORLDS)
def test_worlds_match_the_original_program(shared, name):
    trace = json.loads((shared / "expected/school_trace.json").read_text())["worlds"][name]
    market, oracle = make_world(name, trace["seed"])
    for key, table in {"close": market.close, "volume": market.volume, "oracle": oracle}.items():
        assert_allclose(table[trace["rows"], trace["stocks"]], trace[key], rtol=1e-11)
    if name == "news":
        for subject, news, column in (
            ("stock_0", market.stock_news, 0),
            ("stock_99", market.stock_news, 99),
            ("market", market.market_news, 0),
        ):
            for key, values in trace[f"news_first_4_days_{subject}"].items():
                assert_allclose(getattr(news, key)[:4, column], values, rtol=1e-11)


def test_a_world_is_a_labelled_market():
    market = make_world("random", 0).market
    assert market.simulated
    assert list(market.tickers) == sorted(market.tickers)
    assert [str(market.dates[row]) for row in (0, 5, -1)] == [
        "2001-01-01",
        "2001-01-08",
        "2005-12-23",
    ]
    assert_array_equal(market.spreads.values, np.full(100, 0.002))
    assert market.stock_news is None


def test_an_unknown_world_is_refused():
    with pytest.raises(SettingsError, match="momentum"):
        make_world("trend", 0)
