"""The ECB's rates, and what they and the prices expose in a user's rates and benchmark."""

import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from currency_converter import CurrencyConverter
from pytest import approx

import flytrader as ft
from flytrader.core.settings.money import Money
from flytrader.data import ecb
from flytrader.data.panel.misread_money import local_currency_of_benchmark, misread_rates
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import Series


def ecb_rates(currency, first, last):
    return pd.Series(*ecb.reference_rates(currency)[::-1])[first:last]


def as_series(rates):
    return Series(rates.index.to_numpy("datetime64[D]"), rates.to_numpy())


def test_rates_are_those_of_the_packages_own_reader():
    peer = CurrencyConverter()
    for currency in ("EUR", "JPY", "INR", "ISK"):
        dates, rates = ecb.reference_rates(currency)
        assert (dates[0].item(), dates[-1].item()) == peer.bounds[currency]
        for day, rate in zip(dates[::97].tolist(), rates[::97], strict=True):
            assert rate == approx(peer.convert(1, "USD", currency, day), rel=1e-14)
    assert date(2012, 6, 1) not in ecb.reference_rates("ISK").dates.tolist()
    assert ecb.reference_rates("VND") is None


def test_the_package_is_never_imported(monkeypatch):
    monkeypatch.delitem(sys.modules, "currency_converter")
    assert ecb.reference_rates.__wrapped__("JPY").values[0] == 133.73 / 1.1789
    assert "currency_converter" not in sys.modules


def test_a_day_without_a_rate_has_the_one_before():
    days = pd.bdate_range("2024-03-27", "2024-04-02")  # the ECB is shut over Easter
    market = ft.Market.from_frames(pd.DataFrame({"A": 1.0}, days), currency="GBp")
    panel = panel_of(market, ft.Rules(), Money("EUR"))
    pounds_per_euro = [0.85768, 0.8551, 0.8551, 0.8551, 0.8551]
    assert 0.01 / panel.fx_rate[:, 0] == approx(pounds_per_euro, rel=1e-12)
    assert panel.known_fx_rate[1:, 0].tolist() == panel.fx_rate[:-1, 0].tolist()


@pytest.mark.parametrize(
    ("currency", "first", "last"),
    [
        ("JPY", "2020-01", "2022-12"),
        ("GBP", "2023-01", "2023-01"),
        ("EUR", "2015-01", "2024-06"),
        ("EUR", "2022-07", "2022-11"),  # either side of parity
        ("CHF", "2019-01", "2019-12"),  # likewise
    ],
)
def test_another_vendors_rates_pass_unless_inverted_or_scaled(currency, first, last):
    rates = ecb_rates(currency, first, last)
    rates *= np.exp(np.random.default_rng(0).normal(0, 0.002, len(rates)))
    for true in (rates, rates.shift().dropna()):
        assert misread_rates(currency, as_series(true)) is None
    for wrong, words in [
        (1 / rates, "inverted.* Write 1 divided"),
        (100 / rates, "inverted.* Write 100 divided"),
        (rates * 100, "100 times too high.* Divide"),
        (rates / 10, "10 times too low.* Multiply"),
    ]:
        assert pd.Series([misread_rates(currency, as_series(wrong))]).str.contains(words).all()


@pytest.mark.parametrize(("currency", "level"), [("EUR", 0.9), ("CHF", 1.0), ("JPY", 120)])
def test_made_up_rates_pass(currency, level):
    days, rng = ecb_rates(currency, "2012-01", "2024-06").index, np.random.default_rng(0)
    for first in range(0, len(days) - 250, 50):
        walk = level * np.exp(rng.normal(0, 0.005, 250).cumsum())
        assert misread_rates(currency, as_series(pd.Series(walk, days[first:][:250]))) is None
    assert misread_rates(currency, as_series(pd.Series(1.0, days[300:400]))) is None


def exchange(seed, currency, days, with_new_york, risk_on):
    """30 stocks, their index by size, and a US index that the market's factor correlates with.

    Tails are fat, and turbulence is shared. The currency correlates `risk_on` with the US index.
    """
    rng, dates = np.random.default_rng(seed), pd.bdate_range("2015-01-01", periods=days)
    storms = np.exp(0.5 * np.sin(np.arange(days) / 40 + seed))
    us, own, other = rng.standard_t(4, (3, days)) / np.sqrt(2) * storms

    def beside_us(correlation, rest):
        return correlation * us + np.sqrt(1 - correlation**2) * rest

    moves = 0.01 * beside_us(with_new_york, own)[:, None] * rng.uniform(0.6, 1.4, 30)
    moves = moves + 0.014 * rng.standard_t(4, (days, 30)) / np.sqrt(2)
    sizes = rng.lognormal(0, 0.8, 30)
    levels = {
        "local": moves @ sizes / sizes.sum(),
        "us": 0.01 * us,
        "rate": -0.005 * beside_us(risk_on, other),
    }
    local, us, rate = (pd.Series(np.exp(each.cumsum()), dates) for each in levels.values())
    close = pd.DataFrame(100 * np.exp(moves.cumsum(0)), dates).add_prefix("S")
    market = ft.Market.from_frames(close, currency=currency, fx=rate * 3)
    return market, local, us, local / rate


@pytest.mark.parametrize("days", [250, 1500])
@pytest.mark.parametrize(
    ("currency", "with_new_york", "risk_on"),
    [("CAD", 0.85, 0.5), ("CAD", 0.8, 0), ("GBp", 0.7, 0.2), ("INR", 0.3, 0.2), ("JPY", 0.2, -0.3)],
)
def test_only_a_local_index_is_refused(currency, with_new_york, risk_on, days):
    def fault(market, **benchmark):
        return panel_of(market.replace(**benchmark), ft.Rules()).misread_money

    for seed in range(5):
        market, local, us, local_in_dollars = exchange(seed, currency, days, with_new_york, risk_on)
        assert f"--benchmark-currency {currency.upper()}" in fault(market, benchmark=local)
        assert fault(market, benchmark=us) is None
        assert fault(market, benchmark=local_in_dollars) is None
        assert fault(market, benchmark=local, benchmark_currency="USD") is None


def test_tokyo_passes_beside_the_s_and_p_but_not_beside_its_own_index(shared):
    market = ft.load_market(shared / "markets/tokyo")
    assert panel_of(market, ft.Rules()).misread_money is None
    index = market.frame("close").loc["2017":].iloc[:, ::4].ffill().dropna(axis=1).mean(axis=1)
    yen = pd.Series(*market.fx["JPY"][::-1]).reindex(index.index, method="ffill")
    assert "in JPY" in panel_of(market.replace(benchmark=index), ft.Rules()).misread_money
    assert panel_of(market.replace(benchmark=index / yen), ft.Rules()).misread_money is None


def test_a_year_of_tokyos_busiest_stocks_passes_in_dollars_but_not_in_yen(shared):
    market = ft.load_market(shared / "markets/tokyo")
    close = market.frame()
    traded = (market.frame("close") * market.frame("volume")).rolling(250, 20).median().shift()
    busiest = traded.rank(axis=1, ascending=False) <= 30
    index = (close / close.shift()).clip(0.7, 1.3).where(busiest).mean(axis=1).cumprod()
    yen = pd.Series(*market.fx["JPY"][::-1]).reindex(index.index, method="ffill")

    def currency(levels):
        compared = replace(market, benchmark=as_series(levels))
        return local_currency_of_benchmark(compared, market.dates, close.to_numpy())

    for first in range(60, len(index) - 250, 25):
        assert currency(index.iloc[first : first + 250]) == "JPY"
        assert currency((index / yen).iloc[first : first + 250]) is None
