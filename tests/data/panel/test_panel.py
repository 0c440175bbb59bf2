from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from flytrader.core.errors import DataError
from flytrader.core.settings.rules import PUBLISHED, REALISTIC, Rules
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import Series
from tests.data.small_markets import days, ragged_market, series, small_market, splits


def beside_a_steady_stock(prices):
    return np.column_stack([prices, np.full(len(prices), 10.0)])


def first_stock(prices, rules=REALISTIC, **others):
    return panel_of(small_market(beside_a_steady_stock(prices), **others), rules)


def listed(panel):
    return [(finding.kind, finding.ticker, finding.date) for finding in panel.findings]


def test_a_clean_market_is_not_copied():
    market = small_market([[10, 1], [11, nan], [12, 20]])
    panel = panel_of(market, REALISTIC)
    assert (
        panel.close is panel.raw_close is market.close and panel.fill_kinds("next_open").size == 1
    )
    assert panel.findings == ()
    adjusted = replace(market, adj_close=market.close / 2)
    assert panel_of(adjusted, REALISTIC).raw_close is market.close


def test_rules_share_a_panel_unless_they_change_it():
    market = ragged_market(0)
    panel = panel_of(market, REALISTIC)
    assert panel_of(market, Rules(next_day_fills=False)) is panel
    assert panel_of(market, Rules(lagged_clock=False)) is not panel
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: panel.returns, range(8)))
    assert all(table is tables[0] for table in tables)


def test_tables_are_read_only_and_c_ordered():
    panel = panel_of(ragged_market(0), REALISTIC)
    names = ("close", "raw_close", "volume", "returns", "turnover", "median_turnover", "fx_rate")
    tables = [getattr(panel, name) for name in names]
    for table in (*tables, panel.adjusted("low"), panel.fill_prices("next_open")):
        assert table.flags.c_contiguous and not table.flags.writeable
        assert len(table) == len(panel.dates) == 259


def test_calendars():
    close = np.full((6, 10), nan)
    for day, stocks in enumerate([1, 1, 10, 2, 3, 10]):
        close[day, :stocks] = 5
    volume = np.ones_like(close)
    volume[5] = 0
    market = small_market(close, volume=volume)
    assert panel_of(market, PUBLISHED).market_rows.tolist() == [2, 4, 5]
    realistic = panel_of(market, REALISTIC)
    assert_array_equal(realistic.dates, days(0, 1, 2, 4))
    assert listed(realistic) == [("no_trading_day", None, "2024-01-04")]


def test_the_calendar_forgets_after_twenty_days():
    close = np.full((23, 10), 5.0)
    close[1:, 1:] = nan
    assert panel_of(small_market(close), REALISTIC).market_rows.tolist() == [0, 21, 22]


def test_a_market_that_never_trades_is_refused():
    with pytest.raises(DataError, match="volume column that holds only zeros"):
        _ = panel_of(small_market([1, 2], volume=[0, 0]), REALISTIC).close


def test_gaps_and_large_moves():
    prices = [100, nan, 80, 20, 21]
    assert_allclose(first_stock(prices).returns[:, 0], np.log([nan, nan, 0.8, 0.25, 1.05]))
    assert_allclose(first_stock(prices, PUBLISHED).returns[:, 0], np.log([nan] * 4 + [1.05]))


def test_negative_adjusted_closes_are_set_aside():
    panel = first_stock([5, 5, 5], adj_close=beside_a_steady_stock([-2, -1, 1]))
    assert_array_equal(panel.close[:, 0], [nan, nan, 1])
    assert_array_equal(panel.raw_close[:, 0], [nan, nan, 5])
    assert listed(panel) == [("price_set_aside", "A", "2024-01-01")]
    assert "1 more up to 2024-01-02" in panel.findings[0].detail


@pytest.mark.parametrize(
    ("prices", "set_aside"),
    [
        ([400, 404, 4.08, 412], [2]),
        ([10, 80, nan, 81, 11, 1, 10], [1, 3, 5]),
        ([100, 1, 1, 1, 1, 1, 100], [1, 2, 3, 4, 5]),
        ([10, 1, 1, 1, 1, 1, 1, 10], []),  # back too late
        ([100, 13, 100], []),  # less than eightfold
        ([100, 10, 25, 60, 100], []),  # a recovery, not a jump
        ([100, 2, 20], []),  # not back
    ],
)
def test_spikes(prices, set_aside):
    panel, expected = first_stock(prices), np.array(prices, float)
    expected[set_aside] = nan
    assert_array_equal(panel.close[:, 0], expected)
    assert listed(panel) == [("spike_set_aside", "A", str(day)) for day in days(*set_aside)]
    assert_array_equal(first_stock(prices, PUBLISHED).close[:, 0], prices)


@pytest.mark.parametrize(
    ("prices", "ratio", "expected"),
    [
        ([100, 51, 52], 2, [100, 102, 104]),
        ([100, nan, 52], 2, [100, nan, 104]),
        ([2, 20, 21], 0.1, [2, 2, 2.1]),
        ([50, 51, 52], 2, [50, 51, 52]),
        ([nan, 51, 52], 2, [nan, 51, 52]),
    ],
)
def test_a_split_is_applied_forward_and_once(prices, ratio, expected):
    panel = first_stock(prices, splits=splits((1, 0, ratio)))
    assert_allclose(panel.close[:, 0], expected)
    assert_array_equal(panel.raw_close[:, 0], prices)
    assert listed(panel) == ([("split_not_applied", "A", "2024-01-02")] if prices[0] == 50 else [])


def test_share_price_is_the_last_known_raw_close():
    panel = first_stock([nan, 100, 0, 50, nan], splits=splits((3, 0, 2)))
    assert_array_equal(panel.share_price(np.arange(5), 0), [nan, 100, 100, 50, 50])
    assert panel.share_price(2, np.array([1, 0])).tolist() == [10, 100]


def test_fill_prices():
    fields = {
        "open": [9, nan, 12, 0, 9, 9],
        "high": [11] * 6,
        "low": [8] * 6,
        "adj_close": [5, 5, 5, 5, 5, nan],
        "volume": [1, 1, nan, 1, 0, 1],
    }
    panel = first_stock(
        [10] * 5 + [nan], **{k: beside_a_steady_stock(v) for k, v in fields.items()}
    )
    assert_array_equal(panel.fill_prices("next_open")[:, 0], [4.5, 5, 5, 5, nan, nan])
    assert_array_equal(panel.fill_prices("next_close")[:, 0], [5, 5, 5, 5, nan, nan])
    assert_array_equal(panel.adjusted("high")[:, 0], [5.5] * 5 + [nan])


def test_an_open_needs_no_high_or_low():
    panel = panel_of(small_market([10, 10], open=[9, 12]), REALISTIC)
    assert panel.fill_prices("next_open").ravel().tolist() == [9, 12]
    with pytest.raises(DataError, match="no high column"):
        panel.adjusted("high")
    with pytest.raises(DataError, match="no volume column"):
        _ = panel.volume
    assert np.isnan(panel.turnover).all()


def test_pence_pounds_and_dollars():
    market = small_market(
        [[200] * 3], currencies=("GBp", "GBP", "USD"), fx={"GBP": series({0: 0.8})}
    )
    panel = panel_of(market, REALISTIC)
    assert_allclose(panel.close[0] * panel.fx_rate[0, panel.currency_of], [2.5, 250, 200])
    with pytest.raises(DataError, match="no KWD exchange rates"):
        _ = panel_of(replace(market, currencies=("KWF",) * 3), REALISTIC).fx_rate


def test_turnover():
    market = small_market(
        [100, 100, 100],
        adj_close=[80, 80, 100],
        volume=[10, 10, 10],
        currencies=("JPY",),
        fx={"JPY": series({0: 100, 1: 50, 2: 200, 3: 1})},
    )
    assert_allclose(panel_of(market, REALISTIC).turnover.ravel(), [10, 10, 20])
    assert_allclose(panel_of(market, PUBLISHED).turnover.ravel(), [4, 4, 5])


@pytest.mark.parametrize(
    ("ticker", "currency", "rules", "known"),
    [
        ("BRK.B", "USD", REALISTIC, [1, 2, 2, 4]),
        ("VOD.L", "USD", REALISTIC, [nan, 1, 2, 2]),
        ("7203", "JPY", REALISTIC, [nan, 1, 2, 2]),
        ("7203", "JPY", PUBLISHED, [1, 2, 2, 4]),
    ],
)
def test_a_decision_knows_only_what_was_struck_before_it(ticker, currency, rules, known):
    levels = series({0: 1, 1: 2, 3: 4})
    market = small_market(
        [5] * 4, tickers=(ticker,), currencies=(currency,), fx={"JPY": levels}, benchmark=levels
    )
    panel = panel_of(market, rules)
    assert_array_equal(panel.benchmark, [1, 2, 2, 4])
    assert_array_equal(panel.known_benchmark, known)
    if currency == "JPY":
        assert_array_equal(1 / panel.fx_rate[:, 0], [1, 2, 2, 4])
        assert_array_equal(1 / panel.known_fx_rate[:, 0], known)


@pytest.mark.parametrize(
    ("offsets", "fault"),
    [
        (range(100), None),
        (range(95), None),
        (range(94), "to 2024-05-09, but the run is from 2024-01-01 to 2024-05-17"),
        (range(5, 100), "runs from 2024-01-08"),
        ([0, 1, *range(40, 100)], "no value between 2024-01-02 and 2024-02-26"),
        ([-300, *range(100), 400], None),
    ],
)
@pytest.mark.parametrize("file", ["fx.csv", "benchmark.csv"])
def test_cover(offsets, fault, file):
    values = Series(days(*offsets), np.ones(len(offsets)))
    given = {"fx": {"JPY": values}, "currencies": ("JPY",)}
    market = small_market([5] * 100, **given if file == "fx.csv" else {"benchmark": values})
    panel = panel_of(market, REALISTIC)
    panel.require_cover(45, 90)
    if fault is None:
        panel.require_cover(0, 99)
    else:
        with pytest.raises(DataError, match=f"{fault}.*{file}"):
            panel.require_cover(0, 99)


def test_a_benchmark_may_open_a_holiday_late():
    panel = panel_of(small_market([5] * 3, benchmark=series({1: 7, 2: 8})), REALISTIC)
    panel.require_cover(0, 2)
    assert_array_equal(panel.benchmark, [7, 7, 8])
    assert_array_equal(panel.known_benchmark, [nan, 7, 8])


def test_published_measures_match_pandas():
    market = replace(ragged_market(1), splits=None)
    panel = panel_of(market, PUBLISHED)
    close = pd.DataFrame(market.adj_close).drop(80)
    returns = np.log(close).diff().where(lambda r: r.abs() < 1)
    rate = np.where(np.array(market.currencies) == "JPY", 1 / market.fx["JPY"].values[-1], 1)
    turnover = close * pd.DataFrame(market.volume).drop(80) * rate
    rows = np.arange(259)
    assert_array_equal(panel.returns, returns)
    assert_allclose(panel.volatility(rows), returns.rolling(60, 40).std())
    flat = (returns == 0).where(returns.notna()).astype(float)
    assert_array_equal(panel.flat_share(rows), flat.rolling(60, 40).mean())
    ratio = returns.abs() / turnover.replace(0, nan)
    assert_allclose(panel.illiquidity(rows), ratio.rolling(60, 30).mean())
