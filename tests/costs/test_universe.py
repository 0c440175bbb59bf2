from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flytrader.core.settings.general import Costs
from flytrader.core.settings.rules import PUBLISHED, REALISTIC, Rules
from flytrader.costs.universe import universe_of
from flytrader.data.loading.load import load_market
from flytrader.data.panel.panel import panel_of
from tests.data.small_markets import ragged_market, small_market


def zigzag(count, stocks=1):
    return np.tile(10.0 + np.arange(count)[:, np.newaxis] % 2, stocks)


def eligible(market, **costs):
    return universe_of(panel_of(market, REALISTIC), Costs(**costs)).eligible


@pytest.mark.parametrize(
    "rules", [PUBLISHED, Rules(own_calendars=False)], ids=["published", "realistic"]
)
@pytest.mark.parametrize("shape", [(260, 12), (900, 700)])
def test_matches_pandas(rules, shape):
    panel = panel_of(ragged_market(2, *shape), rules)
    returns, turnover = pd.DataFrame(panel.returns), pd.DataFrame(panel.turnover)
    flat = (returns == 0).where(returns.notna()).astype(float).rolling(60, 40).mean()
    expected = (turnover.rolling(60, 40).median() >= 100_000) & (flat < 0.3)
    expected &= returns.notna().rolling(60).sum() >= 50
    if rules.strict_eligibility:
        expected &= ~np.isnan(panel.close)
        expected.iloc[panel.market_rows > 180, 0] = False
        expected.iloc[panel.market_rows < 120, -1] = False
    universe = universe_of(panel, Costs())
    assert 0.05 < expected.to_numpy().mean() < 0.9
    assert_array_equal(universe.eligible, expected)
    held = returns.where(expected.shift(1, fill_value=False))
    assert_allclose(universe.market_return, held.mean(axis=1), atol=1e-15)
    assert_allclose(universe.basket_return, np.log1p(np.expm1(held).mean(axis=1)), atol=1e-15)


def test_a_flat_share_of_exactly_three_tenths_is_too_much():
    close = zigzag(61, 2)
    close[:18, 0], close[:19, 1] = close[17, 0], close[18, 1]
    assert eligible(small_market(close), min_turnover=0)[60].tolist() == [True, False]


def test_the_turnover_filter_as_a_number_a_table_and_a_model():
    volume = np.tile([1000, 20_000, np.nan], (70, 1))
    market = small_market(zigzag(70, 3), volume=volume)
    assert eligible(market)[-1].tolist() == [False, True, False]
    assert eligible(market, min_turnover=10_500)[-1].tolist() == [True, True, False]
    assert eligible(market, min_turnover={"C": 0})[-1].tolist() == [False, True, True]
    rising = eligible(market, min_turnover=lambda m: np.tile(np.arange(70.0) * 165, (3, 1)).T)
    assert np.flatnonzero(rising[:, 0]).tolist() == [59, 60, 61, 62, 63]


def test_runs_with_one_filter_share_a_universe():
    panel = panel_of(ragged_market(0), REALISTIC)
    assert universe_of(panel, Costs(commission=0)) is universe_of(panel, Costs())
    assert universe_of(panel, Costs(min_turnover=5)) is not universe_of(panel, Costs())


def test_no_filter_needs_no_volume():
    market = replace(ragged_market(0), volume=None)
    assert eligible(market, min_turnover=0).any()


def test_published_counts_on_tokyo(shared):
    weeks = pd.read_csv(shared / "expected" / "tokyo_weeks.csv")
    panel = panel_of(load_market(shared / "markets" / "tokyo"), PUBLISHED)
    rows = np.searchsorted(panel.dates, weeks["date"].to_numpy().astype("datetime64[D]"))
    assert_array_equal(universe_of(panel, Costs()).eligible[rows].sum(axis=1), weeks["eligible"])
