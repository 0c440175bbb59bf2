import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.reports.render.html import render
from flytrader.reports.run_folder import read_run
from tests.data.panel.bars import DATES, EVENT, calm, market_of, moved
from tests.hand_made import market, run, table


def test_a_doubtful_move_is_booked_and_the_return_is_given_both_ways():
    # 500 in A falls to 200 and then rises by a tenth; the other 500 is cash.
    result = run({"A": [10, 10, 4, 4.4]}, {0: {"A": 0.5}})
    assert result.summary["total_return"] == approx(-0.28)
    assert result.summary["total_return_without_doubtful"] == approx(0.72 * 1000 / 700 - 1)
    for shown in (" ".join(repr(result).split()), render(result.run)):
        assert "with them it returned -28.0% in all, and without them +2.9%" in shown


def test_a_short_that_a_doubtful_move_ruins():
    summary = run({"A": [10, 9, 50, 50]}, {0: {"A": -1}}).summary
    assert (summary["total_return"], summary["total_return_without_doubtful"]) == (-1, approx(0.1))


@pytest.mark.parametrize(("weights", "ratio"), [({"STEADY": 1}, 2), ({"A": 1}, 1)])
def test_a_move_that_is_not_held_or_is_settled_raises_no_doubt(weights, ratio):
    splits = pd.DataFrame({"date": ["2024-01-03"], "ticker": "A", "ratio": 1})
    prices = market({"A": [10, 10, 4, 4]}, splits=splits if ratio == 1 else None)
    assert run(prices, {0: weights}).summary["annual_return_without_doubtful"] is None


def test_each_repair_is_listed(tmp_path):
    result = run(market_of(moved(calm(), 1 / 4)), {0: {"A": 1}})
    assert any(f"A on {DATES[EVENT].date()} (unlisted split)" in limit for limit in result.limits)
    stored = read_run(result.save(tmp_path / "run", report=False)).tables["repairs"]
    assert stored[["ticker", "kind"]].to_numpy().tolist() == [["A", "split_inferred"]]
    assert run(market_of(calm()), {0: {"A": 1}}).repairs.empty


def benchmark(close, **settings):
    prices = ft.Market.from_frames(table(close, "2024-01-29"))
    return run(prices, {0: {"A": 1}}, **settings).days["benchmark"].tolist()


def test_the_default_benchmark_is_re_weighted_at_each_months_end():
    close = {"A": [10, 12, 15, 15, 18], "B": [10, 10, 10, 11, 11], "C": [np.nan, 5, 5, 5, 4]}
    assert benchmark(close) == approx([1000, 1100, 1250, 1250 * 3.1 / 3, 1250 * 3.1 / 3])


def test_it_does_not_collect_the_bounce_between_bid_and_ask():
    close = {"A": [10, 11] * 20 + [10], "B": [11, 10] * 20 + [11]}
    assert benchmark(close)[-1] == approx(
        1000 * ((1.1 + 1 / 1.1) / 2) ** 2
    )  # in two months of three
    assert benchmark(close, rules__monthly_benchmark=False)[-1] > 1150


def test_it_leaves_out_a_doubtful_move_and_keeps_a_stock_through_a_holiday():
    close = {"A": [10] * 5, "B": [1, 20, 22, 22, 22], "C": [10, 10, np.nan, np.nan, 13]}
    assert benchmark(close) == approx([1000, 1000, *[3100 / 3] * 2, 3100 / 3 * 1.1])


def test_prices_that_lack_dividends_say_so_beside_the_benchmark():
    lines = repr(run(market({"A": [10, 11]}, lacks_dividends=True), {0: {"A": 1}})).splitlines()
    place = next(place for place, line in enumerate(lines) if "lack dividends" in line)
    assert "the benchmark" in " ".join(lines[place - 2 : place])
