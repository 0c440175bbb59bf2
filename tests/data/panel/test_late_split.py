from types import FunctionType

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.panel import moves
from flytrader.data.panel.panel import panel_of
from flytrader.studies.configure import configure


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_a_split_after_the_last_day_reads_nothing_beyond_the_prices(monkeypatch, rules):
    # Python checks an index, and a kernel does not.
    names = vars(moves) | {"_last_close": moves._last_close.py_func}
    checked = FunctionType(moves._skip_halts.py_func.__code__, names)
    monkeypatch.setattr(moves, "_skip_halts", checked)
    close = pd.DataFrame({"A": [10.0, 11, 12]}, pd.bdate_range("2024-01-01", periods=3))
    splits = pd.DataFrame({"date": ["2024-02-01"], "ticker": "A", "ratio": 2})
    market = ft.Market.from_frames(close, splits=splits, currency="USD")
    np.testing.assert_array_equal(panel_of(market, configure({"rules": rules}).rules).close, close)
