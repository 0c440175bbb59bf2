import numpy as np
import pytest

from flytrader.core.errors import SettingsError
from flytrader.core.settings.general import Costs
from flytrader.core.settings.rules import PUBLISHED, REALISTIC
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.simulated import exchangeable_market, simulated_market


@pytest.fixture(scope="module")
def market():
    return simulated_market()


def t_of_mean(values):
    return values.mean() / values.std() * np.sqrt(len(values))


def test_it_is_like_tokyos_small_caps(market):
    assert market.close.shape[1] == 500
    assert (str(market.dates[0]), str(market.dates[-1])) == ("2015-01-01", "2026-10-30")
    assert 0.27 < np.log(market.frame()).diff().std().median() * 252**0.5 < 0.33
    assert 0.008 < np.median(market.spreads.values) < 0.009
    eligible = universe_of(panel_of(market, REALISTIC), Costs()).eligible
    assert 175 < eligible[60:].sum(axis=1).mean() < 205
    assert set(market.currencies) == {"JPY"}


def test_it_is_labelled_as_simulated(market):
    assert market.simulated
    assert "simulated" in market.name.lower()
    assert "simulated" in market.benchmark_name.lower()


def test_stocks_list_late_pause_and_leave(market):
    priced = np.isfinite(market.close)
    assert (~priced[0]).sum() > 50
    assert (~priced[-1]).sum() > 30
    assert (priced[0] & priced[-1] & ~priced.all(axis=0)).sum() > 50


def test_bars_are_sound_and_nothing_is_set_aside(market):
    priced = np.isfinite(market.close)
    assert ((market.low > 0) & (market.volume > 0))[priced].all()
    assert (market.low <= np.minimum(market.open, market.close))[priced].all()
    assert (market.high >= np.maximum(market.open, market.close))[priced].all()
    assert panel_of(market, REALISTIC).findings == ()


def test_fx_benchmark_and_news_cover_it(market):
    panel = panel_of(market, REALISTIC)
    assert np.isfinite(panel.known_fx_rate).all() and np.isfinite(panel.known_benchmark).all()
    news = market.market_news
    assert (news.dates[0], news.dates[-1]) == (market.dates[0], market.dates[-1])
    assert (news.bullish + news.bearish <= news.total).all()


def test_neither_past_returns_nor_volume_predict_returns(market):
    returns = market.frame().pct_change()
    ahead = returns.sub(returns.mean(axis=1), axis=0).shift(-1)
    for signal in (returns, returns.rolling(20).sum(), returns.abs(), market.frame("volume")):
        payoff = (ahead * (signal.rank(axis=1, pct=True) - 0.5)).mean(axis=1).dropna()
        assert abs(t_of_mean(payoff)) < 3


def test_the_seed_alone_decides():
    first, again, other = (simulated_market(seed, 20, end="2016-01-01") for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint


@pytest.mark.parametrize("stocks", [1, 7, 1200])
@pytest.mark.parametrize("end", ["1990-03-05", "1990-03-06", "1990-06-01"])
def test_any_size_has_a_price_for_every_stock_and_day(stocks, end):
    market = simulated_market(0, stocks, "1990-03-03", end)
    priced = np.isfinite(market.close)
    assert priced.any(axis=0).all() and priced.any(axis=1).all()
    assert sorted(set(market.tickers)) == list(market.tickers)
    assert (str(market.dates[0]), str(market.dates[-1])) == ("1990-03-05", end)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stocks": 0}, "stocks is 0"),
        ({"stocks": 2.5}, "whole number"),
        ({"stocks": 10**7}, "fewer stocks"),
        ({"seed": -1}, "seed is -1"),
        ({"start": "soon"}, "2024-01-31"),
        ({"start": "2030-01-01"}, "later end"),
    ],
)
def test_impossible_requests_are_refused(arguments, message):
    with pytest.raises(SettingsError, match=message):
        simulated_market(**arguments)


@pytest.mark.parametrize("rules", [REALISTIC, PUBLISHED])
def test_exchangeable_stocks_are_always_eligible(rules):
    panel = panel_of(exchangeable_market(0, 50, 400), rules)
    assert universe_of(panel, Costs()).eligible[59:].all()


def test_exchangeable_prices_are_martingales_by_night_and_by_day():
    night, day, logs = [], [], []
    for seed in range(8):
        market = exchangeable_market(seed, 10, 40_000)
        night.append((market.open[1:] / market.close[:-1] - 1).mean(axis=1))
        day.append((market.close / market.open - 1).mean(axis=1))
        logs.append(np.log(market.close / market.open).mean(axis=1))
    assert abs(t_of_mean(np.concatenate(night))) < 3
    assert abs(t_of_mean(np.concatenate(day))) < 3
    assert t_of_mean(np.concatenate(logs)) < -5  # enough data to see half a variance of drift
    deviations = (market.close / market.open).std(axis=0)
    assert deviations.max() / deviations.min() < 1.03
