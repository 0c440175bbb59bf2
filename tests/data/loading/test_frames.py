import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flytrader import DataError, Market

DAYS = pd.bdate_range("2024-01-01", periods=3)
CLOSE = pd.DataFrame({"B": [1.0, 2, 3], "A": [4.0, np.nan, 6]}, DAYS)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shuffled", [False, True])
def test_values_are_copied_in_sorted_order(order, shuffled):
    rng = np.random.default_rng(0)
    values = np.asarray(rng.random((1500, 400)), order=order)
    days, names = pd.bdate_range("2010-01-01", periods=1500), [f"S{n:03}" for n in range(400)]
    if shuffled:
        days, names = days[rng.permutation(1500)], list(map(str, rng.permutation(names)))
    frame = pd.DataFrame(values, days, names, copy=False)
    expected = frame.sort_index().sort_index(axis=1).copy()
    market = Market.from_frames(frame)
    values[:] = 0
    assert_array_equal(market.close, expected)
    assert market.tickers == tuple(expected.columns) and market.close.flags.c_contiguous


@pytest.mark.parametrize(
    "frame",
    [
        CLOSE.tz_localize("Asia/Tokyo"),
        CLOSE.set_axis(DAYS.strftime("%Y/%m/%d")),
        CLOSE.set_axis(DAYS.date),
        CLOSE.to_period("D"),
        CLOSE.astype("Float64"),
        CLOSE.astype(object),
        CLOSE.astype("float32"),
        CLOSE.rename(columns=" {} ".format),
        pd.concat([CLOSE, CLOSE]),
    ],
)
def test_other_types_give_the_same_market(frame):
    assert Market.from_frames(frame).fingerprint == Market.from_frames(CLOSE).fingerprint


def test_numeric_tickers_are_text():
    assert Market.from_frames(CLOSE.set_axis([7203, 50], axis=1)).tickers == ("50", "7203")


def test_other_fields_are_aligned_with_close():
    market = Market.from_frames(CLOSE, volume=pd.DataFrame({"B": [7, 8], "Z": 1}, DAYS[1:]))
    assert_array_equal(market.volume, [[np.nan, np.nan], [np.nan, 7], [np.nan, 8]])
    assert market.findings[0].kind == "unmatched_ticker"


def test_side_tables_as_series_and_mappings():
    series = pd.Series([1.0, 2, 3], DAYS.tz_localize("Asia/Tokyo"), name="TOPIX")
    market = Market.from_frames(
        CLOSE,
        currency={"A": "GBp", "B": "USD"},
        fx=series / 4,
        benchmark=series,
        spreads={"B": 0.01},
        features={"size": CLOSE},
    )
    assert market.currencies == ("GBp", "USD") and market.benchmark_name == "TOPIX"
    assert_array_equal(market.fx["GBP"].dates, market.dates)
    assert_array_equal(market.benchmark.dates, market.dates)
    assert list(market.spreads.columns) == [1] and not market.findings
    assert list(market.features["size"].values) == [4, 1, 2, 6, 3]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ({"close": CLOSE.to_numpy()}, "must be a DataFrame"),
        ({"close": CLOSE.reset_index(drop=True)}, "no column for date"),
        ({"close": CLOSE.iloc[:0]}, "no rows"),
        ({"close": CLOSE.replace(2, np.inf)}, "infinite for B on 2024-01-02"),
        ({"close": CLOSE.set_axis(["A", "A"], axis=1)}, "several columns for A"),
        ({"close": CLOSE.set_axis(DAYS[[0, 0, 1]])}, "given twice"),
        ({"close": CLOSE.set_axis([DAYS[0], pd.NaT, DAYS[2]])}, "no date"),
        ({"close": CLOSE.add_suffix(".T")}, "currency"),
        ({"close": CLOSE, "volume": CLOSE.add_suffix("X")}, "shares no ticker"),
        ({"close": CLOSE, "fx": {"JPY": 140}}, "must be a Series"),
    ],
)
def test_refusals(frames, message):
    with pytest.raises(DataError, match=message):
        Market.from_frames(**frames)


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (8, 8), (17, 25), (2051, 300)])
def test_pandas_column_order_is_turned_exactly(shape):
    rng = np.random.default_rng(0)
    dates = pd.bdate_range("2010-01-01", periods=shape[0])
    tickers = [f"S{number}" for number in rng.permutation(shape[1])]
    close = pd.DataFrame(np.asfortranarray(1 + rng.random(shape)), dates, tickers, copy=False)
    for frame in (close, close.iloc[::-1].copy()):
        assert (Market.from_frames(frame).close == close.sort_index(axis=1).to_numpy()).all()
