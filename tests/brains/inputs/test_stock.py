import json
from dataclasses import replace

import numpy as np
import pytest

from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.inputs.stock import put_raw_inputs
from flytrader.core.settings.general import Costs
from flytrader.core.settings.rules import PUBLISHED, REALISTIC
from flytrader.data.synthetic.worlds import make_world
from tests.brains.inputs import oracle
from tests.brains.inputs.oracle import gappy_market, timeline, with_columns


def inputs(market, rows, *rules, **options):
    return timeline(market, rows, *rules, **options).inputs(0, len(rows))


def raw_inputs(market, rows, *rules):
    weeks = timeline(market, rows, *rules)
    raw = np.full((20, len(rows), len(market.tickers)), np.nan)

    def put(name, first, values):
        raw[FEATURES.index(name), first : first + len(values)] = values

    return raw, put_raw_inputs(weeks.universe, weeks.rows, True, put)


@pytest.mark.parametrize(
    ("rules", "days", "stocks", "step"), [(PUBLISHED, 1000, 40, 1), (REALISTIC, 620, 700, 3)]
)
def test_inputs_agree_with_pandas_on_gappy_prices(rules, days, stocks, step):
    market, rows = gappy_market(1, days, stocks), np.arange(days - 1, 30, -step)[::-1]
    weeks = timeline(market, rows, rules)
    expected = oracle.stock_inputs(weeks.universe, rows)
    assert (expected.std(axis=0) > 0.01).all()
    np.testing.assert_allclose(weeks.inputs(0, len(rows)), expected, rtol=0, atol=1e-13)


def test_raw_values_agree_with_pandas_for_ineligible_stocks_too():
    market, rows = gappy_market(2), np.arange(520)
    raw, payoffs = raw_inputs(market, rows, PUBLISHED)
    expected = oracle.raw_stock_inputs(timeline(market, rows, PUBLISHED).universe)
    np.testing.assert_allclose(raw, np.stack(expected[0]), rtol=1e-9, atol=1e-10)
    np.testing.assert_allclose(payoffs.T, expected[1], rtol=0, atol=1e-13)


def test_ties_in_a_news_world_agree_with_pandas():
    rows = np.arange(260, 1300, 5)
    weeks = timeline(make_world("news", 7).market, rows, PUBLISHED)
    expected = oracle.stock_inputs(weeks.universe, rows)
    np.testing.assert_allclose(weeks.inputs(0, len(rows)), expected, rtol=0, atol=1e-13)


def test_inputs_match_the_original_program(shared):
    trace = json.loads((shared / "expected" / "school_trace.json").read_text())["inputs"]
    for world, traced in trace.items():
        market = make_world(world, traced["seed"]).market
        for day in traced["days"]:
            found = inputs(market, [day["row"]], PUBLISHED)
            assert len(found) == day["eligible"]
            for stock, expected in day["stock_inputs"].items():
                np.testing.assert_allclose(found[int(stock)], expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("last", [70, 389, 390, 392, 455])
def test_cutting_the_data_changes_no_bit(last):
    market, rows = gappy_market(), np.arange(last % 5, 520, 5)
    kept = rows[rows <= last]
    whole = timeline(market, rows).inputs(0, len(kept))
    assert whole.any()
    assert inputs(market.until(market.dates[last]), kept).tobytes() == whole.tobytes()


def test_stocks_that_list_later_change_no_earlier_bit():
    market, rows = gappy_market(), np.arange(300, 500, 5)
    close = market.close.copy()
    close[:500, 1::4] = np.nan
    market = replace(market, close=close, stock_news=None)
    early = [column for column in range(40) if column % 4 != 1]
    raw, payoffs = raw_inputs(market, rows)
    alone, payoffs_alone = raw_inputs(with_columns(market, early), rows)
    np.testing.assert_array_equal(raw[:, :, early], alone)
    np.testing.assert_array_equal(payoffs, payoffs_alone)


def test_neither_the_rows_asked_for_nor_the_threads_change_a_bit(monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "3")
    raw, payoffs = raw_inputs(gappy_market(3, 1000, 400), np.arange(1000))
    monkeypatch.setenv("FLYTRADER_THREADS", "1")
    for rows in ([999], [3, 391, 802], np.arange(941, 1000, 7)):
        few, few_payoffs = raw_inputs(gappy_market(3, 1000, 400), rows)
        np.testing.assert_array_equal(few, raw[:, rows])
        np.testing.assert_array_equal(few_payoffs, payoffs[rows])


def test_any_span_of_weeks_can_be_filled():
    weeks = timeline(gappy_market(), np.arange(0, 520, 5))
    whole = weeks.inputs(0, len(weeks))
    assert weeks.count(0) == 0
    for first, stop in [(0, 3), (5, 20), (50, 50), (103, 104)]:
        part = whole[weeks.starts[first] : weeks.starts[stop]]
        np.testing.assert_array_equal(weeks.inputs(first, stop), part)


def test_without_news_only_the_news_inputs_are_zero():
    expected = inputs(gappy_market(), [400, 405]).copy()
    assert expected[:, 16:20].any(axis=0).all()
    expected[:, 16:20] = 0
    np.testing.assert_array_equal(inputs(gappy_market(), [400, 405], news=False), expected)


def test_without_volume_only_the_inputs_that_need_it_are_zero():
    costs = Costs(min_turnover=0)
    expected = inputs(gappy_market(), [400, 405], costs=costs).copy()
    expected[:, 6:8] = 0
    found = inputs(replace(gappy_market(), volume=None), [400, 405], costs=costs)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("days", "stocks"), [(1, 5), (4, 5), (62, 5), (450, 1), (450, 2)])
def test_tiny_markets(days, stocks):
    weeks = timeline(gappy_market(0, days, stocks), np.arange(days))
    found = weeks.inputs(0, days)
    assert found.shape == (weeks.universe.eligible.sum(), 22)
    assert found.any() == (days > 60 and stocks > 2)
    assert np.isfinite(weeks.market_inputs).all()


def test_a_timeline_without_weeks():
    weeks = timeline(gappy_market(), [])
    assert (weeks.inputs(0, 0).shape, weeks.market_inputs.shape) == ((0, 22), (0, 10))
