import numpy as np
import pytest
from pytest import approx

from flytrader.core.settings.rules import PUBLISHED
from tests.data.panel.bars import DATES, EVENT, PRICES, calm, closes, kinds, moved

TRUE = calm()["close"].to_numpy()


@pytest.mark.parametrize("ratio", [1.05, 1.2, 1.5, 4, 0.1])
@pytest.mark.parametrize("fields", [[*PRICES, "volume"], ["close"]])
def test_a_listed_split_counts_once(ratio, fields):
    assert closes(moved(calm(), 1 / ratio)[fields], splits=[(EVENT, ratio)]) == approx(TRUE)
    assert closes(calm()[fields], splits=[(EVENT, ratio)]) == approx(TRUE)
    assert kinds(calm()[fields], splits=[(EVENT, ratio)]) == ["split_not_applied"]


@pytest.mark.parametrize("reflected", [False, True])
def test_the_gap_decides_and_not_the_days_own_move(reflected):
    true = moved(calm(), 0.85 if reflected else 1.18)
    true.loc[DATES[EVENT], "open"] = TRUE[EVENT - 1]
    true.loc[DATES[EVENT], ["high", "low"]] = 200, 50
    bars = true if reflected else moved(true, 1 / 1.2)
    assert closes(bars, splits=[(EVENT, 1.2)]) == approx(true["close"].to_numpy())


@pytest.mark.parametrize("carried", [False, True])
def test_a_split_inside_a_halt(carried):
    bars, halt = moved(calm(), 1.25 / 1.5, EVENT + 5), DATES[EVENT - 3 : EVENT + 5]
    bars.loc[halt, PRICES] = TRUE[EVENT - 4] if carried else np.nan
    bars.loc[halt, "volume"] = 0
    assert closes(bars, splits=[(EVENT, 1.5)])[-1] == approx(1.25 * TRUE[-1])


@pytest.mark.parametrize(("off", "kind"), [(-1, "split_moved"), (1, "split_moved_back")])
def test_a_split_that_is_listed_a_day_off(off, kind):
    bars, splits = moved(calm(), 1 / 1.5), [(EVENT + off, 1.5)]
    assert closes(bars, splits=splits) == approx(TRUE) and kinds(bars, splits=splits) == [kind]


@pytest.mark.parametrize(
    ("ratios", "gap"), [((2, 1.5), 3), ((0.5, 3), 1.5), ((2, 2), 4), ((2, 2), 2), ((2, 2), 1)]
)
def test_splits_of_one_day_multiply_but_identical_ones_need_the_gap(ratios, gap):
    assert closes(moved(calm(), 1 / gap), splits=[(EVENT, r) for r in ratios]) == approx(TRUE)


@pytest.mark.parametrize("off", [-1, 0, 1])
def test_a_split_in_both_the_list_and_the_file_counts_once(off):
    listed = {"splits": [(EVENT + off, 3)], "actions": [(EVENT, 3, 0, False)]}
    assert closes(moved(calm(), 1 / 3), **listed) == approx(TRUE)


def test_a_split_that_adj_close_has_is_not_applied_again_whatever_the_gap():
    true = moved(calm(), 0.93)["close"]
    bars = moved(calm(), 0.93 / 1.1).assign(adj_close=true)
    assert closes(bars, splits=[(EVENT, 1.1)]) == approx(true.to_numpy())


def test_a_vendors_applied_split_counts_only_where_it_was_missed():
    fell = moved(calm(), 0.96)
    assert closes(fell, actions=[(EVENT, 1.05, 0, True)]) == approx(fell["close"].to_numpy())
    assert kinds(calm(), actions=[(EVENT, 1.5, 0, True)]) == []
    missed = {"bars": moved(calm(), 1 / 1.5), "actions": [(EVENT, 1.5, 0, True)]}
    assert closes(**missed) == approx(TRUE) and kinds(**missed) == ["missed_adjustment"]


def ex_dividend(*days):
    """Bars that fall by 2% on each of these days, and the dividends that make up for it."""
    bars = calm()
    for day in days:
        bars = moved(bars, 0.98, day)
    return bars, [bars["close"].iloc[day] * (1 / 0.98 - 1) for day in days]


def test_dividends_are_reinvested_unless_the_prices_have_them():
    bars, cash = ex_dividend(20, EVENT)
    for applied, prices in ((False, bars), (True, calm())):
        actions = [(20, 1, cash[0], applied), (EVENT, 1, cash[1], applied)]
        assert closes(prices, actions=actions) == approx(TRUE)


def test_a_dividend_that_adj_close_missed_is_added():
    bars, cash = ex_dividend(20, EVENT)
    bars["adj_close"] = 0.98 * moved(calm(), 0.98)["close"]
    actions = [(20, 1, cash[0], True), (EVENT, 1, cash[1], True)]
    assert closes(bars, actions=actions) == approx(0.98 * TRUE)
    assert kinds(bars, actions=actions) == ["missed_adjustment"]


def test_an_adj_close_that_only_copies_an_adjusted_close_has_missed_nothing():
    bars = calm().assign(adj_close=TRUE)
    assert closes(bars, actions=[(EVENT, 1, 2.0, True)]) == approx(TRUE)


def test_a_dividend_in_the_wrong_unit_is_not_paid():
    wrong = {"bars": calm(), "actions": [(EVENT, 1, 200.0, False)]}
    assert closes(**wrong) == approx(TRUE) and kinds(**wrong) == ["dividend_not_applied"]


def test_the_published_rules_read_no_action_and_repair_nothing():
    bars = moved(calm(), 1 / 4)
    found = closes(bars, rules=PUBLISHED, actions=[(20, 1, 3.0, False), (EVENT, 4, 0, False)])
    assert np.array_equal(found, bars["close"])


@pytest.mark.parametrize(("vendors", "gap"), [(0.333333, 1 / 3), (2, 3)])
def test_the_users_ratio_takes_the_place_of_the_vendors(vendors, gap):
    listed = {"splits": [(EVENT, gap)], "actions": [(EVENT, vendors, 0, False)]}
    assert closes(moved(calm(), 1 / gap), **listed) == approx(TRUE)


@pytest.mark.parametrize("applied", [False, True])
def test_a_ratio_of_one_undoes_a_vendors_split(applied):
    bars = moved(calm(), 1 / 2)
    found = closes(bars, splits=[(EVENT, 1)], actions=[(EVENT, 2, 0, applied)])
    assert np.array_equal(found, bars["close"])


@pytest.mark.parametrize(("ratio", "rise"), [(2, 1.5), (1.3, 1.21)])
def test_a_split_counts_though_the_stock_comes_back_from_a_halt_higher(ratio, rise):
    bars = moved(calm(sd=0.001), rise / ratio)
    bars.iloc[EVENT - 10 : EVENT] = np.nan
    expected = approx(rise * calm(sd=0.001)["close"].iloc[-1])
    assert closes(bars, splits=[(EVENT - 5, ratio)])[-1] == expected
    bars["adj_close"] = moved(bars, ratio)["close"]
    assert closes(bars)[-1] == expected


def test_a_real_fall_beside_a_small_applied_split_stays():
    bars = moved(calm(), 0.88, EVENT + 1)
    assert np.array_equal(closes(bars, actions=[(EVENT, 1.15, 0, True)]), bars["close"])


@pytest.mark.parametrize("off", [-1, 1, 12])
def test_a_dividend_that_is_listed_on_another_day_than_its_step_is_paid_once(off):
    bars, cash = ex_dividend(20, EVENT)
    days = (20, EVENT + off) if abs(off) == 1 else (20 + off, EVENT + off)
    actions = [(day, 1, amount, True) for day, amount in zip(days, cash, strict=True)]
    assert closes(bars.assign(adj_close=TRUE), actions=actions)[-1] == approx(TRUE[-1])


def test_the_published_rules_take_an_identical_row_once():
    found = closes(moved(calm(), 1 / 1.4), rules=PUBLISHED, splits=[(EVENT, 1.4)] * 2)
    assert found == approx(TRUE)


@pytest.mark.parametrize("share", [0.02, 0.15])
@pytest.mark.parametrize("idle", [1, 2, 6])
def test_a_dividend_that_adj_close_pays_while_the_stock_does_not_trade_is_paid_once(idle, share):
    bars = moved(moved(calm(), 1 - share, 20), 1 - share)
    bars.loc[DATES[EVENT : EVENT + idle], PRICES] = bars["close"].iloc[EVENT - 1]
    bars.loc[DATES[EVENT : EVENT + idle], "volume"] = 0
    bars["adj_close"] = moved(moved(bars, 1 / (1 - share), 20), 1 / (1 - share))["close"]
    actions = [(day, 1, share * bars["close"].iloc[day - 1], True) for day in (20, EVENT)]
    assert closes(bars, actions=actions)[-1] == approx(TRUE[-1], rel=share / 10)


@pytest.mark.parametrize("volume", [{}, {"volume": np.nan}])
def test_a_money_funds_dividends_are_paid_though_its_price_never_moves(volume):
    bars = calm()[["close"]].assign(close=1.0, **volume)
    found = closes(bars, actions=[(day, 1, 0.004, False) for day in (20, 41, 62)])
    assert found[[19, 20, 41, -1]] == approx([1, 1.004, 1.004**2, 1.004**3])
