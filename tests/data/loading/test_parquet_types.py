"""Parquet's richer types: read where they mean something, and no obstacle elsewhere."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import flytrader as ft
from flytrader.data.loading.holdings import read_holdings
from flytrader.data.loading.targets import read_targets

DAYS = ["2024-01-05"] * 2
MARKET = ft.Market.from_frames(pd.DataFrame({"A": 1.0, "B": 2.0}, pd.to_datetime(DAYS[:1])))


@pytest.mark.parametrize("odd", [[["a"], ["b", "c"]], [{"x": 1}, None], [b"\xff\xfe", b"\x00"]])
def test_a_column_without_text_matters_only_if_it_is_needed(tmp_path, odd):
    def written(**columns):
        pq.write_table(pa.table(columns), path := tmp_path / "table.parquet")
        return path

    both = {"ticker": ["A", "B"], "tags": odd}
    assert read_holdings(written(**both, shares=[3, 4]), MARKET).shares.tolist() == [3, 4]
    assert ft.load_market(written(when=DAYS, **both, close=[5, 6])).close.tolist() == [[5, 6]]
    assert list(MARKET.replace(features=written(date=DAYS, **both, x=[1, 2])).features) == ["x"]
    fund = written(date=DAYS, ticker=["A", None], weight=[0.6, 0.4], kind=["", "Cash"], tags=odd)
    assert read_targets(fund, "weight", MARKET).values.tolist() == [0.6]
    with pytest.raises(ft.DataError, match="not plain dates, text or numbers"):
        read_holdings(written(ticker=odd, shares=[3, 4]), MARKET)


@pytest.mark.parametrize("as_index", [False, True])
@pytest.mark.parametrize(
    ("unit", "days"), [("D", ["2024-01-02", "2024-01-03"]), ("M", ["2024-01-31", "2024-02-29"])]
)
def test_periods_count_for_their_last_day(tmp_path, unit, days, as_index):
    periods = pd.period_range("2024-01-02", periods=2, freq=unit)
    frame = pd.DataFrame({"date": periods, "close": [5.0, 6.0]})
    (frame.set_index("date") if as_index else frame).to_parquet(path := tmp_path / "A.parquet")
    market = ft.load_market(path)
    assert market.tickers == ("A",) and np.datetime_as_string(market.dates).tolist() == days
