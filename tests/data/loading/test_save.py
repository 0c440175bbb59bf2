import numpy as np
import pandas as pd
import pytest

from flytrader import Market, load_market
from flytrader.data.loading.save import save_market
from flytrader.data.synthetic.simulated import simulated_market

DAYS = pd.bdate_range("2024-01-01", periods=6)
TICKERS = ["=CMD()", "NA", "0050", 'a,"b"', "トヨタ", "'+X"]


def full_market():
    rng = np.random.default_rng(0)
    close = pd.DataFrame(rng.random((6, 6)), DAYS, TICKERS)
    close.iloc[:4, 1], close.iloc[2, 2], close.iloc[3, 3] = np.nan, -np.nan, -1
    keys = pd.DataFrame({"date": DAYS, "ticker": TICKERS})
    return Market.from_frames(
        close,
        volume=close * 1000,
        currency=dict(zip(TICKERS, ["GBp", "JPY", "USD"] * 2, strict=True)),
        fx={"JPY": close["0050"] + 100, "GBP": close["0050"]},
        benchmark=close["0050"],
        spreads=keys.assign(
            spread=rng.random(6), market_open=[True, False] * 3, date=[None, *DAYS[1:]]
        ),
        membership=keys.assign(start_date=[None, *DAYS[1:]], end_date=[*DAYS[:-1], None]),
        splits=keys.assign(ratio=1 / 3),
        news=pd.concat([keys, keys.assign(ticker=None)[::2]]).assign(
            total=3, tone=[np.nan, 0.1, -2] * 3
        ),
        features={"size": close, "P/E ratio": close.iloc[::2]},
        name='A "market"\n\\ é',
        survivors_only=False,
    )


@pytest.mark.parametrize(
    "make",
    [
        full_market,
        lambda: full_market().until("2024-01-03"),  # one stock has no prices yet
        lambda: Market.from_frames(pd.DataFrame({"A": [np.nan, 1]}, DAYS[:2]), currency="EUR"),
        lambda: simulated_market(stocks=20),
    ],
)
def test_a_saved_market_loads_the_same(tmp_path, make):
    market = make()
    save_market(market, tmp_path)
    loaded = load_market(tmp_path)
    assert loaded.fingerprint == market.fingerprint
    for label in ("name", "survivors_only", "simulated"):
        assert getattr(loaded, label) == getattr(market, label)


def test_no_cell_is_a_formula(tmp_path):
    save_market(full_market(), tmp_path)
    assert "\n'=CMD()," in (tmp_path / "spreads.csv").read_text(encoding="utf-8")


def test_flags_are_written_as_no_spreadsheet_translates_them(tmp_path):
    days = pd.bdate_range("2024-01-01", periods=3)
    prices = {"date": days, "ticker": "A", "close": [10, 9, 9], "Dividends": [0, 0.5, 0]}
    market = load_market(pd.DataFrame(prices | {"Stock Splits": 0}))
    save_market(market, tmp_path)
    assert (tmp_path / "actions.csv").read_text(encoding="utf-8").endswith(",1\n")
    assert load_market(tmp_path).fingerprint == market.fingerprint
