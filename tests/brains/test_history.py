import numpy as np
import pytest

import flytrader as ft
from flytrader.brains.history import History
from flytrader.data.synthetic.simulated import exchangeable_market

FORMULAS = [
    lambda a, b: a * b,
    lambda a, b: (1 - a / b) ** 2 + -abs(b - 3),
    lambda a, b: (a > b) & ~(a == 1),
    lambda a, b: a / a[-1] * b[:],
    lambda a, b: np.log(a * b),
]
INDICES = [
    *np.s_[-1, -4:, [0, -2]],
    *(np.s_[:2, 1], np.s_[..., 0], np.s_[-1, ...], np.s_[np.int64(-2), [2, 0]], np.s_[[0, -2], 1:]),
    *(np.s_[-1, :, None], np.s_[-3:, None], np.s_[[-1, -5, -2], np.arange(3)]),
    np.s_[(-1, -5), :],
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_arithmetic_is_numpys(formula):
    tables, columns = np.random.default_rng(0).lognormal(size=(2, 9, 6)), np.array([0, 2, 5])
    lazy = formula(*(History(table, columns, {}) for table in tables))
    plain = formula(*tables[:, :, columns])
    for index in (*INDICES, plain > 0):
        np.testing.assert_array_equal(lazy[index], plain[index], strict=True)
    np.testing.assert_array_equal(lazy.mean(axis=0), plain.mean(axis=0))
    before, in_order = lazy + 0, lazy + 0
    in_order.sort(axis=0)
    np.testing.assert_array_equal(in_order[-1], plain.max(axis=0))
    lazy[lazy > 0.5] = 0
    np.testing.assert_array_equal(before, plain)
    np.testing.assert_array_equal(lazy + 0, np.where(plain > 0.5, 0, plain))


def test_a_look_back_beyond_the_history_says_how_to_ask_for_more():
    market = exchangeable_market(0, 12, 400)

    def row(week):
        return week.close[-1] / week.close[-300]

    with pytest.raises(ft.BrainError, match=r"300 days back.*only 261.*`history = 300`"):
        ft.backtest(market, brain=row)
    row.history = 300
    assert ft.backtest(market, brain=row).summary["start"] == str(market.dates[300])
    sliced = ft.backtest(market, brain=lambda week: week.close[-300:].mean(axis=0))
    assert any("`history = 300`" in limit for limit in sliced.limits)
