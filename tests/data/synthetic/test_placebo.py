"""Placebo copies keep all but the direction of prices; planted ones have the stated strength."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.core.settings.rules import PUBLISHED, REALISTIC
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic import placebo
from flytrader.data.synthetic.placebo import STRONGEST, placebo_of
from flytrader.data.synthetic.simulated import exchangeable_market
from tests.hand_made import market as hand_market
from tests.hand_made import rough_market, table


def copy_of(market, seed=0, *planted, rules=REALISTIC):
    return placebo_of(panel_of(market, rules), np.random.default_rng(seed), *planted)


class GivenSigns:
    def __init__(self, signs):
        self.signs = np.array(signs, float)

    def choice(self, values, shape):
        return self.signs.reshape(shape)


def test_simple_returns_are_flipped_across_gaps_and_large_moves_are_cut():
    market = hand_market({"A": [100, 110, np.nan, 88, 264], "B": [np.nan, 10, 11, 11, 9.9]})
    signs = GivenSigns([(sign, sign) for sign in (1, -1, 1, -1, -1)])
    close = placebo_of(panel_of(market, REALISTIC), signs).close
    assert close[:, 0] == approx([100, 90, np.nan, 108, 54], nan_ok=True)
    assert close[:, 1] == approx([np.nan, 10, 11, 11, 12.1], nan_ok=True)


@pytest.mark.parametrize(("opening", "close"), [(110, 104), (90, 400), (60, 20), (103, 100)])
def test_over_all_signs_neither_the_night_nor_the_day_has_a_drift(opening, close):
    market = hand_market({"A": [100, close]}, open={"A": [100, opening]})
    panel = panel_of(market, REALISTIC)
    for night in (-1, 1):
        up, down = (placebo_of(panel, GivenSigns([1, 1, night, day])) for day in (-1, 1))
        assert up.open[1, 0] == down.open[1, 0]
        assert (up.close[1, 0] + down.close[1, 0]) / 2 == approx(up.open[1, 0])
        assert min(up.close[1, 0], down.close[1, 0]) > 100 / np.e  # the published rules book it
    opens = [placebo_of(panel, GivenSigns([1, 1, night, 1])).open[1, 0] for night in (-1, 1)]
    assert np.mean(opens) == approx(100)
    assert (opens[0] == opens[1]) == (close == 100)


@pytest.mark.parametrize("rules", [REALISTIC, PUBLISHED])
@pytest.mark.parametrize("planted", [(), (STRONGEST, "reversal")])
def test_gaps_turnover_dividends_and_bars_are_kept(rules, planted):
    market = ft.Market.from_frames(**rough_market(1, stocks=20, days=200, yen=True))
    copy = copy_of(market, 0, *planted, rules=rules)
    old, new = panel_of(market, rules), panel_of(copy, rules)
    assert not np.allclose(old.close, new.close, equal_nan=True)
    assert (np.isnan(old.close) == np.isnan(new.close)).all()
    assert (np.isnan(old.fill_prices("next_open")) == np.isnan(new.fill_prices("next_open"))).all()
    assert new.turnover == approx(old.turnover, nan_ok=True)
    assert new.raw_close / new.close == approx(old.raw_close / old.close, nan_ok=True)
    priced = ~np.isnan(copy.close)
    assert (copy.high >= np.maximum(copy.open, copy.close))[priced].all()
    assert ((copy.low > 0) & (copy.low <= np.minimum(copy.open, copy.close)))[priced].all()


def test_a_split_is_no_move_in_the_copy():
    splits = pd.DataFrame({"date": ["2024-01-03"], "ticker": "A", "ratio": 2.0})
    market = ft.Market.from_frames(close=table({"A": [100, 100, 50, 50]}), splits=splits)
    copy = copy_of(market)
    assert panel_of(copy, REALISTIC).close[:, 0].tolist() == [100] * 4
    assert copy.close[:, 0].tolist() == [100, 100, 50, 50]


def test_volatility_and_correlation_are_kept():
    market = exchangeable_market(0, 30, 2000)
    old, new = (m.frame().pct_change() for m in (market, copy_of(market)))
    assert new.std().to_numpy() == approx(old.std().to_numpy(), rel=0.08)
    pairs = np.triu_indices(30, 1)
    assert new.corr().values[pairs].mean() == approx(old.corr().values[pairs].mean(), rel=0.25)


def rank_correlation(market, since, until):
    close = market.frame()
    signal, following = close.shift(until) / close.shift(since), close.shift(-5) / close
    ranks = (table.iloc[260:-5:5].rank(axis=1) for table in (signal, following))
    return next(ranks).corrwith(next(ranks), axis=1).mean()


@pytest.mark.parametrize(
    ("signal", "window", "expected"), [("momentum", (252, 21), 0.1), ("reversal", (5, 0), -0.1)]
)
def test_a_planted_signal_has_its_strength_and_a_placebo_of_it_has_none(signal, window, expected):
    planted = copy_of(exchangeable_market(0, 200, 2000), 0, 0.1, signal)
    assert rank_correlation(planted, *window) == approx(expected, rel=0.2)
    assert abs(rank_correlation(copy_of(planted, 1), *window)) < 0.015


def test_chunks_change_nothing(monkeypatch):
    market = ft.Market.from_frames(**rough_market(2))
    whole = copy_of(market, 0, 0.1, "reversal")
    monkeypatch.setattr(placebo, "_CELLS_PER_CALL", 30)
    assert copy_of(market, 0, 0.1, "reversal").fingerprint == whole.fingerprint


def test_wicks_keep_their_length():
    bar = {"open": [100, 104], "high": [100, 121], "low": [100, 93.6]}
    market = hand_market({"A": [100, 110]}, **{name: {"A": values} for name, values in bar.items()})
    copy = placebo_of(panel_of(market, REALISTIC), GivenSigns([1, 1, -1, -1]))
    assert copy.high[1, 0] == approx(copy.open[1, 0] * 1.1)
    assert copy.low[1, 0] == approx(copy.close[1, 0] * 0.9)
