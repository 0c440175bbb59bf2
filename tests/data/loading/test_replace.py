"""`Market.replace` changes what it is given, and nothing else."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from tests.hand_made import rough_market

FRAMES = rough_market(0, yen=True)
CLOSE = FRAMES["close"]
SIDES = {
    "benchmark": CLOSE["S000"].rename("Index"),
    "membership": pd.DataFrame({"ticker": ["S000", "S003"], "start_date": None, "end_date": None}),
    "spreads": {"S000": 0.01},
    "features": {"old": CLOSE * 2},
    "news": pd.DataFrame({"date": CLOSE.index, "total": 1}),
    "survivors_only": True,
}
MARKET = ft.Market.from_frames(**FRAMES, **SIDES)


def test_a_new_feature_joins_all_that_the_market_had():
    richer = MARKET.replace(features={"size": CLOSE})
    assert list(richer.features) == ["old", "size"] and list(MARKET.features) == ["old"]
    for name in {field.name for field in fields(MARKET)} - {"features", "memo"}:
        kept, before = getattr(richer, name), getattr(MARKET, name)
        assert kept is before or kept == before, name


@pytest.mark.parametrize(
    "change",
    [
        {"volume": CLOSE.iloc[::-1, ::-1]},
        {"close": CLOSE * 2} | dict.fromkeys(("adj_close", "open", "high", "low")),
        {"benchmark": CLOSE["S003"].dropna(), "membership": None, "news": None},
        {"features": {"old": CLOSE}, "spreads": {"S003": 0.02}},
        {"features": None, "fx": None, "currency": "USD"},
    ],
    ids=" ".join,
)
def test_it_equals_the_market_built_with_that_change(change):
    built, changed = ft.Market.from_frames(**FRAMES | SIDES | change), MARKET.replace(**change)
    assert changed.fingerprint == built.fingerprint != MARKET.fingerprint
    assert changed.benchmark is None or changed.benchmark_name == built.benchmark_name


def test_a_changed_market_is_not_read_again_from_the_old_file(tmp_path):
    CLOSE.to_csv(tmp_path / "prices.csv")
    market = ft.load_market(tmp_path / "prices.csv").replace(volume=FRAMES["volume"])
    weights = pd.DataFrame(1.0, CLOSE.index[:1], ["S000"])
    folder = ft.backtest(market, weights=weights).save(tmp_path / "run", report=False)
    with pytest.raises(ft.SettingsError, match="Give the market"):
        ft.update(folder)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"feature": {}}, "Did you mean features"),
        ({"close": CLOSE, "adj_close": None}, "also use open, high, low,"),
        ({"close": None}, "needs its close"),
        ({"volume": np.ones(3)}, "must be a DataFrame"),
    ],
)
def test_a_change_that_cannot_be_meant_is_refused(change, words):
    with pytest.raises(ft.DataError, match=words):
        MARKET.replace(**change)
