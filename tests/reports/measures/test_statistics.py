import json
import math

import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import StationaryBootstrap
from pytest import approx
from scipy import signal, stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from flytrader.reports.measures.statistics import (
    binomial_interval,
    binomial_tail,
    bootstrap_interval,
    deflated_sharpe,
    holm,
    newey_west,
    null_p,
    overlapping_t,
)

pytestmark = pytest.mark.filterwarnings("error")


def persistent_returns(periods):
    return signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(0.001, 0.02, periods))


@pytest.fixture
def published(shared):
    return json.loads((shared / "published/blind_test.json").read_text())


@pytest.mark.parametrize(("periods", "lags"), [(5, 2), (99, 3), (136, 4), (1000, 6)])
def test_newey_west_agrees_with_statsmodels(periods, lags):
    excess = persistent_returns(periods)
    fit = OLS(excess, np.ones(periods)).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    assert newey_west(excess) == approx((fit.tvalues[0], stats.norm.sf(fit.tvalues[0])))


def test_newey_west_without_variance_or_data():
    assert newey_west([0.1] * 7) == newey_west([0.3]) == (0, 0.5)
    assert np.isnan([newey_west([]), newey_west([0.1, math.nan])]).all()


@pytest.mark.parametrize(("every", "days"), [(5, 1), (1, 21), (5, 63), (5, 252)])
def test_the_t_of_overlapping_windows_has_its_stated_size(every, days):
    walks = np.random.default_rng(0).normal(size=(2000, 2600)).cumsum(axis=1)
    rows = np.arange(0, 2600 - days, every)
    windows = walks[:, rows + days] - walks[:, rows]
    assert 0.035 < np.mean([overlapping_t(one, rows, days)[1] < 0.05 for one in windows]) < 0.065


def test_the_t_of_windows_apart_is_the_plain_one_and_needs_enough_of_them():
    values, rows = np.random.default_rng(0).normal(0.1, 1, 20_000), np.arange(20_000) * 5
    assert overlapping_t(values, rows, 5)[0] == approx(stats.ttest_1samp(values, 0)[0], rel=0.1)
    assert np.isnan(overlapping_t(values[:80], rows[:80], 63)).all()
    assert np.isnan(overlapping_t(values[:80] * np.nan, rows[:80], 1)).all()


def test_the_published_t_is_recomputed(shared, published):
    weeks = pd.read_csv(shared / "published/tokyo_weekly.csv")
    table = published["test"]["tokyo"]["full"]
    expected = (table["nw_t"], table["p_beats_spx"])
    assert newey_west(weeks.net - weeks.benchmark) == approx(expected, abs=1e-12)


def test_the_published_holm_tables_are_recomputed(published):
    full = {market: runs["full"] for market, runs in published["test"].items()}
    excess = [full[market]["p_beats_spx"] for market in published["holm_h1"]]
    assert holm(excess) == approx(list(published["holm_h1"].values()), abs=1e-12)
    keys = [key.split("_") for key in published["holm_h2"]]
    nulls = [full[market][f"p_{test}"] for market, test in keys]
    assert holm(nulls) == approx(list(published["holm_h2"].values()), abs=1e-12)


def test_small_samples_keep_the_false_alarms_of_newey_west_near_their_level():
    draws = np.random.default_rng(0).standard_normal((8000, 26))
    plain, corrected = (np.array([newey_west(row, small)[1] for row in draws]) for small in (0, 1))
    assert (plain < 0.01).mean() > 0.02
    assert (corrected < 0.05).mean() == approx(0.05, abs=0.008)
    assert (corrected < 0.01).mean() == approx(0.01, abs=0.004)


def test_holm_agrees_with_statsmodels():
    raw = np.random.default_rng(0).random(30).round(2) ** 4
    assert holm(raw) == approx(multipletests(raw, method="holm")[1])


def test_holm_counts_an_undefined_test_as_one():
    assert holm([0.04, math.nan, 0.01]) == approx([0.08, 1, 0.03])
    assert len(holm([])) == 0


def test_null_p_counts_ties_and_undefined_draws_against():
    assert null_p(5, [1, 2, 3]) == 1 / 4
    assert null_p(2, [1, 2, 3]) == 3 / 4
    assert null_p(5, [1, 2, math.nan]) == 2 / 4
    assert math.isnan(null_p(5, [])) and math.isnan(null_p(math.nan, [1]))


@pytest.mark.parametrize("level", [0.95, 0.6])
def test_the_bootstrap_agrees_with_arch(level):
    returns = persistent_returns(512)
    expected = StationaryBootstrap(8, returns, seed=0).conf_int(
        lambda sample: np.prod(1 + sample) ** 0.1 - 1, 8000, "percentile", level
    )[:, 0]
    ours = bootstrap_interval(returns, 10, 50_000, 0, level)
    assert ours == approx(expected, abs=0.03 * np.ptp(expected))


def test_the_bootstrap_is_seeded():
    first, again, other = (bootstrap_interval(persistent_returns(99), 2, 99, s) for s in (1, 1, 2))
    assert first == again != other


def test_the_bootstrap_at_its_limits():
    assert bootstrap_interval([0.1, 0.1], 2, 10, 0) == approx((0.1, 0.1))
    for returns, draws in (([], 9), ([0.1], 9), ([0.1, -1], 9), ([0.1, math.nan], 9), ([0, 1], 0)):
        assert np.isnan(bootstrap_interval(returns, 1, draws, 0)).all()


def test_the_deflated_sharpe_gives_the_papers_example():
    # 1,250 days at a yearly Sharpe ratio of 2.5, with skewness −3 and kurtosis 10, were the best
    # of 100 trials whose ratios had variance 0.5.
    returns = 0.01 * (stats.zscore(np.repeat([0.0, 1.0], [105, 1145])) + 2.5 / 250**0.5)
    assert (stats.skew(returns), stats.kurtosis(returns) + 3) == approx((-3, 10), abs=0.01)
    trials = stats.zscore(np.arange(100), ddof=1) * 0.5**0.5
    assert deflated_sharpe(returns, trials, 250) == approx(0.9004, abs=2e-4)
    assert deflated_sharpe(returns, trials / 250**0.5) == approx(0.9004, abs=2e-4)


def test_the_best_of_many_skill_free_trials_is_not_significant():
    trials = np.random.default_rng(0).normal(0, 0.02, (200, 300))
    ratios = trials.mean(axis=1) / trials.std(axis=1)
    best = trials[ratios.argmax()]
    assert deflated_sharpe(best, [ratios.max()]) > 0.99
    assert 0.2 < deflated_sharpe(best, ratios) < 0.8
    assert deflated_sharpe(best, [*ratios, math.nan]) < deflated_sharpe(best, ratios)
    assert math.isnan(deflated_sharpe([0.1] * 5, ratios))


@pytest.mark.parametrize(("hits", "n"), [(0, 10), (2, 40), (20, 400), (7, 7)])
def test_the_binomial_interval_agrees_with_statsmodels(hits, n):
    assert binomial_interval(hits, n) == approx(proportion_confint(hits, n, method="wilson"))


@pytest.mark.parametrize(("hits", "n"), [(0, 0), (1, 2), (10, 100), (7, 7), (5100, 100_000)])
def test_the_binomial_tail_agrees_with_scipy(hits, n):
    assert binomial_tail(hits, n, 0.05) == approx(stats.binom.sf(hits - 1, n, 0.05))


def test_no_tries_tell_nothing():
    assert binomial_interval(0, 0) == (0, 1)
