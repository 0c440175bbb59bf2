import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports.foresight import foresight_of

_MOVES = np.random.default_rng(0).normal(0, 0.02, (300, 20))
CLOSE = pd.DataFrame(
    50 * np.exp(_MOVES.cumsum(axis=0)),
    pd.bdate_range("2020-01-01", periods=300),
    [f"S{number:02}" for number in range(20)],
)


def traded(weights):
    market = ft.Market.from_frames(CLOSE)
    return ft.backtest(market, weights=weights, costs="none", settings={"luck.draws": 0})


def best_over(days):
    return ((CLOSE.shift(-days) / CLOSE).rank(axis=1) > 16).iloc[5:-5:5] / 4


def test_foresight_is_the_weighted_centred_rank_over_the_best_possible():
    draws = np.random.default_rng(1)
    weights = (CLOSE * 0 + draws.normal(0, 0.05, CLOSE.shape) * (draws.random(CLOSE.shape) < 0.5))[
        ::5
    ]
    for found in foresight_of(traded(weights).record):
        ranks = ((CLOSE.shift(-found.days) / CLOSE).rank(axis=1) - 10.5).loc[weights.index].dropna()
        held = weights.loc[ranks.index].to_numpy()
        shares = (held * ranks).sum(axis=1) / (np.sort(held) * np.sort(ranks)).sum(axis=1)
        assert (found.mean, found.standard_error) == pytest.approx((shares.mean(), shares.sem()))
        assert found.decisions == len(shares) and not found.suspect


@pytest.mark.parametrize(("days", "figure"), [(1, "foresight_1_day"), (5, "foresight_5_days")])
def test_weights_from_later_prices_are_called_a_leak_above_the_result(days, figure):
    result = traded(best_over(days))
    assert result.summary[figure] == pytest.approx(1)
    assert result.summary["suspected_leak"] and repr(result).startswith("!! Suspected leak")


def test_a_leak_needs_26_decisions_and_a_view_of_the_future():
    assert traded(best_over(1)[:26]).summary["suspected_leak"]
    assert not traded(best_over(1)[:25]).summary["suspected_leak"]
    assert not traded(best_over(-1)).summary["suspected_leak"]
