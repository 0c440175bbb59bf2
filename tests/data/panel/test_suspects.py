from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.core.settings.rules import PUBLISHED
from flytrader.data.panel.panel import panel_of
from flytrader.data.panel.suspects import suspect_moves
from tests.data.panel.bars import DATES, calm, market_of, moved, panel

DAY = 10  # too early for a split to be inferred


def flat(factor, volume=None, reach=1.0):
    bars = moved(calm(sd=0), factor, DAY, volume=volume)
    bars.loc[DATES[DAY], "high"] *= reach
    return bars


@pytest.mark.parametrize(
    ("bars", "expected"),
    [
        (flat(0.75), []),
        (flat(0.66), [("suspected_split", 1.5)]),
        (flat(0.66, volume=4), []),
        (flat(0.49), [("suspected_split", 2)]),
        (flat(0.106), [("suspected_split", 10)]),
        (flat(5.2), [("suspected_split", 0.2)]),
        (flat(0.49, volume=20), [("large_move", None)]),
        (flat(0.49, reach=1.3), [("large_move", None)]),
        (flat(10, reach=1.3), [("doubtful_move", None)]),
        (flat(10, volume=1), [("suspected_split", 0.1)]),
        (flat(0.49)[["close"]], [("doubtful_move", None)]),
        (flat(0.66)[["close"]], []),
    ],
)
def test_moves_by_size_by_range_and_by_volume(bars, expected):
    move = approx(bars["close"].iloc[-1] / 100)
    assert suspect_moves(panel(bars)) == tuple((k, DAY, 0, move, split) for k, split in expected)


def test_a_line_in_splits_or_a_vendors_return_settles_a_move():
    bars = flat(0.26)
    (found,) = suspect_moves(panel(bars))
    assert suspect_moves(panel(bars, splits=[(DAY, found.split_ratio)])) == ()
    vouched = panel_of(replace(market_of(bars), vouched=True), ft.Rules())
    for real in (panel(bars, splits=[(DAY, 1)]), vouched):
        assert [move.kind for move in suspect_moves(real)] == ["large_move"]


@pytest.mark.parametrize(
    ("absent", "factor", "kind"),
    [(19, 0.45, "suspected_split"), (21, 0.45, "large_move"), (21, 3, "doubtful_move")],
)
def test_a_move_over_a_long_absence_is_doubtful_only_if_it_is_huge(absent, factor, kind):
    bars = flat(factor)
    bars.iloc[DAY : DAY + absent] = np.nan
    assert [move[:2] for move in suspect_moves(panel(bars))] == [(kind, DAY + absent)]


def test_a_step_in_adj_close_that_the_rules_leave_in():
    bars = flat(0.5, volume=20).assign(adj_close=np.where(np.arange(len(DATES)) < 30, 50.0, 60.0))
    assert suspect_moves(panel(bars, PUBLISHED)) == (
        ("adjustment_mismatch", 30, 0, approx(1.2), None),
    )
    assert suspect_moves(panel(bars)) == ()


def test_bars_are_read_on_the_right_day_when_days_are_removed():
    bars = flat(0.49)
    market = market_of(bars.assign(volume=bars["volume"]))
    close = market.frame("close").drop(DATES[3])
    thinned = market.replace(
        close=close, **{n: market.frame(n) for n in ("open", "high", "low", "volume")}
    )
    (found,) = suspect_moves(panel_of(thinned, ft.Rules()))
    assert found[:2] == ("suspected_split", DAY - 1)


def test_the_scan_agrees_with_pandas():
    rng = np.random.default_rng(0)
    close = pd.DataFrame(np.exp(rng.normal(0, 0.2, (700, 200)).cumsum(axis=0)))
    close = close.mask(rng.random(close.shape) < 0.1).rename(columns="S{:03}".format)
    moves = (close / close.ffill().shift()).to_numpy()
    market = ft.Market.from_frames(close.set_axis(pd.bdate_range("2020-01-01", periods=700)))
    found = [list(move[1:3]) for move in suspect_moves(panel_of(market, ft.Rules()))]
    assert found == np.argwhere((moves < 0.6) | (moves > 1 / 0.6)).tolist() and len(found) > 100
