"""Real files, against pandas told exactly how to read each."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flytrader import load_market

JAPANESE = ("日付", "終値", "出来高")
ENGLISH, LOWER = ("Date", "Close", "Volume"), ("date", "close", "volume")
RECIPES = {
    "investing_com_RETYPED": (("Date", "Price", None), {}),
    "investing_com_japanese": (("日付", "終値", None), {}),
    "japanese_headers_cp932_REENCODED": (JAPANESE, {"encoding": "cp932"}),
    "japanese_headers_utf8": (JAPANESE, {}),
    "jquants_derived_excel_errors": (ENGLISH, {"na_values": "#VALUE!"}),
    "kabuoji_cp932_title_row": (("date", "close", None), {"encoding": "cp932", "skiprows": 1}),
    "kaggle_sp500_5yr": (LOWER, {}),
    "nasdaq_com": (("Date", "Close/Last", "Volume"), {"skipinitialspace": True}),
    "nasdaq_nordic_semicolon": (
        ("Date", "Closing price", "Total volume"),
        {"sep": ";", "skiprows": 1},
    ),
    "quandl_wiki_long": (LOWER, {"nrows": 75}),
    "stooq_polish": (("Data", "Zamkniecie", "Wolumen"), {}),
    "yahoo_download_aapl": (ENGLISH, {}),
    "yahoo_download_null_rows": (ENGLISH, {}),
    "yahoo_web_paste_tabs": (ENGLISH, {"sep": "\t"}),
    "yfinance_100x_error": (ENGLISH, {}),
    "yfinance_bad_split": (ENGLISH, {}),
    "yfinance_history_old_tokyo": (ENGLISH, {}),
    "yfinance_history_tz_london_dst": (("Datetime", "Close", "Volume"), {}),
    "yfinance_history_tz_tokyo": (("Datetime", "Close", "Volume"), {}),
    "yfinance_multirow_multi": (("Price", "Close", "Volume"), {"skiprows": [1, 2]}),
    "yfinance_multirow_single": (("Price", "Close", "Volume"), {"skiprows": [1, 2]}),
    "yfinance_stray_ticker_row": (ENGLISH, {"skiprows": [1]}),
}


@pytest.mark.parametrize("name", RECIPES)
def test_sample_files(shared, name):
    path = shared / "samples" / "files" / f"{name}.csv"
    (date, close, volume), recipe = RECIPES[name]
    frame = pd.read_csv(path, dtype=str, **recipe)
    frame = frame.rename(columns=str.strip)
    frame.index = pd.to_datetime(frame[date].str.replace(r" \d\d:.*", "", regex=True))
    frame = frame.dropna(subset=close).sort_index()
    market = load_market(path, currency="JPY" if "japanese" in name else None)
    priced = ~np.isnan(market.close[:, 0])
    assert_array_equal(market.dates[priced], frame.index.to_numpy("datetime64[D]"))
    comma = "." if "nordic" in name else ""
    for values, header in ((market.close, close), (market.volume, volume)):
        if header:
            expected = [float(cell.lstrip("$").replace(",", comma)) for cell in frame[header]]
            assert_array_equal(values[priced, 0], expected)
    assert all(getattr(market, field) is not None for field in ("open", "high", "low"))


def test_a_real_market_folder(shared):
    folder = shared / "markets" / "us"
    market = load_market(folder)
    long = pd.read_parquet(folder / "prices.parquet", columns=["date", "ticker", "close"])
    assert_array_equal(market.close, long.pivot(index="date", columns="ticker", values="close"))
    assert market.survivors_only and len(market.benchmark.dates) == 6699
    assert any(f.ticker == "BRK.B" and "BRK-B" in f.detail for f in market.findings)
