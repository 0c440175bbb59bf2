import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import flytrader as ft
from tests import hand_made

DAYS = pd.bdate_range("2015-01-01", periods=1500)


def market(late=0.0, ticker="A", beta=1.2, days=DAYS):
    """The share `late` of the stock's beta answers the benchmark's previous day."""
    rng = np.random.default_rng(0)
    moves = rng.normal(0.0005, 0.01, len(days))
    own = beta * ((1 - late) * moves + late * np.roll(moves, 1)) + rng.normal(0, 0.004, len(days))
    levels, close = (pd.Series(np.cumprod(1 + each), days) for each in (moves, own))
    return ft.Market.from_frames(close.to_frame(ticker), benchmark=levels, currency="USD")


def run(prices, weight=0.8, rules=None, **settings):
    weights = pd.DataFrame(weight, prices.dates[::5], prices.tickers)
    settings |= {"costs.commission": 0.002}
    return ft.backtest(prices, weights=weights, costs="none", rules=rules, settings=settings)


def fitted(own, others):
    lags = int(4 * (len(own) / 100) ** (2 / 9))
    return sm.OLS(own, sm.add_constant(others)).fit(cov_type="HAC", cov_kwds={"maxlags": lags})


@pytest.mark.parametrize("rate", [0, 0.04])
@pytest.mark.parametrize("how", ["close", "next_close", "published"])
def test_beta_and_alpha_equal_statsmodels(how, rate):
    settings = {"rules": how} if how == "published" else {"fills.at": how}
    result = run(market(), **settings, **{"ledger.cash_rate": rate})
    summary, own, other = result.summary, result.returns, result.benchmark_returns
    nights = pd.Series(DAYS, DAYS).diff().dt.days.fillna(0)
    grown = (1 + rate * nights / 365).cumprod()[own.index]
    riskless = grown / grown.shift(fill_value=1) - 1
    fit, per_year = fitted(own - riskless, other - riskless), len(own) / summary["years"]
    assert summary["beta"] == approx(fit.params.iloc[1], rel=1e-9)
    assert summary["alpha"] == approx(fit.params["const"] * per_year, rel=1e-9)
    assert summary["alpha_t"] == approx(fit.tvalues["const"], rel=1e-9)
    tracking = (own - other).std(ddof=0) * per_year**0.5
    assert summary["tracking_error"] == approx(tracking, rel=1e-9)
    assert summary["information_ratio"] == approx((own - other).mean() * per_year / tracking)
    days = result.days.iloc[1:]
    assert summary["cash_share"] == approx((days["cash"] / days["equity"]).mean())
    assert summary["cash_share"] == approx(0.2, abs=0.01)


def test_stocks_that_close_before_the_benchmark_keep_their_beta():
    result = run(market(late=0.7, ticker="7203.T", beta=1), 1)
    summary, own, other = result.summary, result.returns, result.benchmark_returns
    assert fitted(own, other).params.iloc[1] < 0.4
    fit = fitted(own.iloc[1:], pd.DataFrame({"now": other, "before": other.shift()}).iloc[1:])
    assert summary["beta"] == approx(fit.params.iloc[1:].sum(), rel=1e-9) == approx(1, abs=0.03)
    assert summary["alpha"] == approx(fit.params["const"] * len(own) / summary["years"], rel=1e-9)
    assert summary["alpha_t"] == approx(fit.tvalues["const"], rel=1e-9)
    assert (own - other).std() * 261**0.5 > 0.15
    assert summary["tracking_error"] == approx(0.004 * 261**0.5, abs=0.02)


def test_what_is_undefined_is_none():
    flat = pd.Series(1.0, DAYS)
    assert run(market().replace(benchmark=flat)).summary["beta"] is None
    short = run(market(days=DAYS[:10])).summary
    assert short["beta"] is not None and short["alpha_t"] is None
    one_day = hand_made.run({"A": [10, 11]}, {0: {"A": 1}}).summary
    assert [one_day[key] for key in ("beta", "alpha", "tracking_error")] == [None] * 3
    in_cash = run(market(), 0).summary
    assert [in_cash[key] for key in ("beta", "alpha", "alpha_t", "cash_share")] == [0, 0, 0, 1]


def test_the_verdict_says_when_a_mean_lead_was_lost_in_compounding():
    def verdict(closes):
        prices = hand_made.market({"A": closes}, benchmark=hand_made.table({"B": [1] * 5})["B"])
        result = hand_made.run(prices, {day: {"A": 1} for day in range(4)})
        return result.summary["annual_excess"] > 0, "in compounding" in " ".join(
            repr(result).split()
        )

    assert verdict([100, 150, 90, 135, 81]) == (True, True)
    assert verdict([100, 150, 120, 135, 130]) == (True, False)
    assert verdict([100, 99, 98, 97, 96]) == (False, False)
