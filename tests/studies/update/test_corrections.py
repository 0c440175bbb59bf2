import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.engine.state import AccountState
from tests.hand_made import NAN, market, run

RAW = [50, 50, 50, 12.5, 12.5, 12.5, 15, 15]  # a split of 4 for 1 on the fourth day
LISTED = pd.DataFrame({"date": ["2024-01-04"], "ticker": "A", "ratio": [4]})
CORRECTED = {
    "listed": market({"A": RAW}, splits=LISTED),
    "adjusted": market({"A": [12.5] * 3 + RAW[3:]}),
    "adj_close": market({"A": RAW}, adj_close={"A": [12.5] * 3 + RAW[3:]}),
}
each_way = pytest.mark.parametrize("newer", CORRECTED.values(), ids=CORRECTED)


def first(weights=None, at="close"):
    """200 shares, whose split is booked as a loss of $7,500."""
    return run(market({"A": RAW[:5]}), weights or {0: {"A": 1}}, 10_000, at)


def corrections(result):
    found = result.trades[result.trades["kind"] == "correction"]
    return [
        (day.day, shares, value) for day, shares, value in found[["date", "shares", "value"]].values
    ]


@each_way
@pytest.mark.parametrize("at", ["close", "next_close"])
def test_a_holding_gets_its_true_shares_and_the_past_stays(newer, at):
    sell = pd.DataFrame({"A": [0.0]}, pd.to_datetime(["2024-01-09"]))
    updated = ft.update(first(at=at), newer, weights=sell)
    assert updated.days["equity"].tolist() == approx(
        [*[10_000] * 3, 2500, 2500, 10_000, 12_000, 12_000]
    )
    assert corrections(updated) == [(8, approx(600), 0)]
    assert updated.trades["shares"].iloc[-1] == approx(-800)
    assert any("A on 2024-01-08 (+600 shares, +$7,500)" in limit for limit in updated.limits)
    assert not any("kept their value" in limit for limit in updated.limits)


@each_way
def test_without_a_new_day_the_last_one_is_restated_and_only_once(newer):
    same_day = ft.update(first(), newer.until("2024-01-05"))
    assert same_day.summary["final_equity"] == same_day.days["equity"].iloc[-1] == approx(10_000)
    assert same_day.holdings["shares"].tolist() == approx([800])
    later = ft.update(same_day, newer)
    assert corrections(later) == [(5, approx(600), 0)]
    assert later.summary["final_equity"] == approx(12_000)


@each_way
def test_trades_after_the_split_count_as_they_were_made(newer):
    updated = ft.update(first({0: {"A": 1}, 4: {"A": 0.5}}), newer)
    assert updated.holdings["shares"].tolist() == approx([700])


@each_way
def test_a_closed_position_is_paid_in_cash_once(newer):
    once = ft.update(first({0: {"A": 1}, 4: {"A": 0}}), newer, end="2024-01-08")
    twice = ft.update(once, newer)
    assert corrections(twice) == [(8, 0, approx(-7500))]
    assert twice.summary["final_equity"] == approx(10_000) and twice.holdings.empty


def test_a_revised_last_close_changes_no_shares():
    updated = ft.update(first(), market({"A": [*RAW[:4], 13, 13]}))
    assert updated.holdings["shares"].tolist() == approx([200])


@pytest.mark.parametrize("scale", [1, 0.99, 0.5])
def test_prices_that_are_only_rescaled_correct_nothing(scale):
    updated = ft.update(
        first({0: {"A": 1}, 1: {"A": 0}, 2: {"A": 1}}), market({"A": [scale * p for p in RAW]})
    )
    assert not corrections(updated) and updated.summary["final_equity"] == approx(3000)


@pytest.mark.parametrize("sold", [False, True])
def test_a_chain_of_updates_keeps_what_a_rescaling_gave(sold):
    result = run(market({"A": [100] * 10}), {0: {"A": 1}}, 10_000)
    sell = pd.DataFrame({"A": [0.0]}, pd.to_datetime(["2024-01-17"])) if sold else None
    for days, price in ((15, 98), (20, 98), (25, 97)):
        result = ft.update(result, market({"A": [price] * days}), weights=sell)
        assert not corrections(result) and result.summary["final_equity"] == approx(10_000)


@pytest.mark.parametrize(
    "closes", [[40] * 3 + [NAN] * 70 + [10] * 5, [40] * 3 + [10] * 2 + [NAN] * 73]
)
def test_a_holding_that_was_written_off(closes):
    result = run(market({"A": closes}), {0: {"A": 1}}, 10_000)
    assert result.summary["final_equity"] == approx(2500)
    once = ft.update(result, market({"A": closes}, splits=LISTED))
    assert ft.update(once).summary["final_equity"] == approx(10_000) and len(corrections(once)) == 1


def test_newer_data_that_begins_after_the_purchase():
    later = ft.Market.from_frames(market({"A": RAW}).frame()[1:], splits=LISTED)
    assert ft.update(first(), later).holdings["shares"].tolist() == approx([800])


def test_a_restated_day_keeps_its_week_when_a_decision_fell_on_it():
    same_day = ft.update(first({0: {"A": 1}, 4: {"A": 1}}), CORRECTED["listed"].until("2024-01-05"))
    assert ft.update(same_day, CORRECTED["listed"]).weeks["net"].tolist() == approx([0, 0.2])


@pytest.mark.parametrize("weights", [{0: {"A": 1}}, {0: {"A": 1}, 4: {"A": 0}}])
def test_a_state_without_fill_prices_is_corrected_by_its_trades(monkeypatch, weights):
    take_up = AccountState.__init__
    monkeypatch.setattr(
        AccountState,
        "__init__",
        lambda self, state: take_up(self, {k: v for k, v in state.items() if k != "fill_prices"}),
    )
    assert not corrections(ft.update(first(weights), market({"A": [0.9 * p for p in RAW]})))
    updated = ft.update(first(weights), CORRECTED["listed"], end="2024-01-08")
    assert updated.summary["final_equity"] == approx(10_000)
