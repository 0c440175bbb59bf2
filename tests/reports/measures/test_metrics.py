import json
import math

import empyrical
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from flytrader.reports.measures import metrics

pytestmark = pytest.mark.filterwarnings("error")


def test_a_first_period_loss_is_a_drawdown():
    assert metrics.max_drawdown([1, 0.9, 0.945]) == approx(-0.1)


@pytest.mark.parametrize("scale", [1, 100])
def test_drawdown_invents_no_starting_peak(scale):
    assert metrics.drawdowns(scale * np.array([40, 44, 42])) == approx([0, 0, -1 / 22])


def test_annual_return_by_weeks_and_by_the_calendar():
    returns = np.full(104, 1.21 ** (1 / 104) - 1)
    years = metrics.calendar_years("2020-01-03", np.datetime64("2020-01-03") + 104 * 7)
    assert metrics.weekly_metrics(returns, returns)["annual_return"] == approx(0.1)
    assert metrics.annual_return(returns, years) == approx(0.1004, abs=5e-5)


def test_sharpe_has_no_risk_free_rate_and_divides_by_n():
    returns = np.array([0.02, 0, 0.02, 0])
    assert metrics.sharpe(returns, 52) == approx(52**0.5)
    assert metrics.sharpe(returns - 0.052 / 52, 52) * (3 / 4) ** 0.5 == approx(5.62, abs=0.005)


def test_sortino_counts_gains_as_no_downside():
    assert metrics.sortino([0.03, -0.01, 0.03, -0.01], 1) == approx(2**0.5)


@pytest.mark.parametrize("seed", range(3))
def test_agreement_with_empyrical(seed):
    returns = np.random.default_rng(seed).normal(0.002, 0.03, 200)
    sample, weekly = (200 / 199) ** 0.5, {"returns": returns, "period": "weekly"}
    assert metrics.annual_return(returns, 200 / 52) == approx(empyrical.annual_return(**weekly))
    assert metrics.volatility(returns, 52) * sample == approx(empyrical.annual_volatility(**weekly))
    assert metrics.sharpe(returns, 52) / sample == approx(empyrical.sharpe_ratio(**weekly))
    assert metrics.sortino(returns, 52) == approx(empyrical.sortino_ratio(**weekly))
    equity = np.append(1, np.cumprod(1 + returns))
    assert metrics.max_drawdown(equity) == approx(empyrical.max_drawdown(returns))


def test_the_published_weeks_give_the_published_table(shared):
    weeks = pd.read_csv(shared / "published/tokyo_weekly.csv")
    table = json.loads((shared / "published/blind_test.json").read_text())["test"]["tokyo"]["full"]
    ours = metrics.weekly_metrics(weeks.net, weeks.benchmark)
    for name, published in {
        "weeks": "weeks",
        "total_return": "total_usd",
        "annual_return": "cagr_usd",
        "benchmark_total_return": "spx_total",
        "benchmark_annual_return": "spx_cagr",
        "volatility": "vol_ann",
        "sharpe": "sharpe",
        "max_drawdown": "max_drawdown",
        "annual_excess": "excess_vs_spx_ann",
    }.items():
        assert ours[name] == approx(table[published], abs=1e-12), name


def test_the_published_drawdown_starts_at_the_first_week_end():
    assert metrics.weekly_metrics([-0.1, 0.05], [0, 0])["max_drawdown"] == 0


@pytest.mark.parametrize("returns", [[0.1, -1, 0.2], [-1.5, -1.5], [-1]])
def test_ruin_is_a_total_loss(returns):
    measured = metrics.weekly_metrics(returns, returns)
    assert [measured[key] for key in ("total_return", "annual_return", "max_drawdown")] == [-1] * 3


def test_negative_equity_is_a_total_loss():
    assert metrics.max_drawdown([100, 50, -20]) == -1


@pytest.mark.parametrize("returns", [[], [0.1, math.nan], [math.inf, 0.1]])
def test_nothing_is_measured_without_sound_returns(returns):
    measured = metrics.weekly_metrics(returns, returns)
    assert measured.pop("weeks") == len(returns)
    assert np.isnan(list(measured.values())).all()


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_constant_returns_have_no_risk_and_no_ratio(value):
    measured = metrics.weekly_metrics([value] * 7, [0] * 7)
    assert measured["volatility"] == approx(0, abs=1e-15)
    assert measured["max_drawdown"] == 0
    assert math.isnan(measured["sharpe"]) and math.isnan(measured["sortino"])


def test_limits_of_time():
    assert math.isnan(metrics.annual_return([0.1], 0))
    assert metrics.annual_return([100.0], 1 / 365) == math.inf
    assert math.isnan(metrics.max_drawdown([]))
