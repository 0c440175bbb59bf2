import numpy as np
import pandas as pd
import pytest
from pytest import approx

from flytrader.core.settings.rules import REALISTIC
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.data.panel.suspects import suspect_moves, suspects_among
from flytrader.data.parts import Facts


def panel(close, **others):
    days, stocks = close.shape
    dates = np.busday_offset("2024-01-01", np.arange(days))
    tickers = tuple(f"S{j:03}" for j in range(stocks))
    return panel_of(Market("test", dates, tickers, ("USD",) * stocks, close, **others), REALISTIC)


def one_stock(closes, reach=0.01, **others):
    close = np.column_stack([closes, np.full(len(closes), 10.0)])
    return panel(close, high=close * (1 + reach), low=close * (1 - reach), **others)


@pytest.mark.parametrize(
    ("after", "reach", "expected"),
    [
        (61, 0.01, []),
        (166, 0.01, []),
        (59, 0.01, [("large_move", None)]),
        (181, 0.01, [("large_move", None)]),
        (49, 0.06, [("large_move", None)]),
        (49, 0.01, [("suspected_split", 2)]),
        (32, 0.01, [("suspected_split", 3)]),
        (10.6, 0.01, [("suspected_split", 10)]),
        (520, 0.01, [("suspected_split", 0.2)]),
    ],
)
def test_moves_by_size_and_by_the_days_range(after, reach, expected):
    found = suspect_moves(one_stock([100, 100, after, after], reach))
    assert found == tuple((kind, 2, 0, approx(after / 100), split) for kind, split in expected)


def test_the_suggested_ratio_settles_the_split():
    (found,) = suspect_moves(one_stock([100, 100, 26, 26]))
    day = np.array(["2024-01-03"], "datetime64[D]")
    splits = Facts(day, np.array([found.column]), np.array([found.split_ratio]))
    assert suspect_moves(one_stock([100, 100, 26, 26], splits=splits)) == ()


def test_a_move_spans_a_gap_but_a_listing_is_none():
    found = suspect_moves(one_stock([np.nan, 100, np.nan, 0, 50]))
    assert found == (("suspected_split", 4, 0, 0.5, 2),)


@pytest.mark.parametrize(("gap", "kind"), [(20, "suspected_split"), (21, "large_move")])
def test_a_move_over_a_long_absence_is_no_split(gap, kind):
    assert suspect_moves(one_stock([100, *[np.nan] * gap, 50]))[0].kind == kind


def test_a_spike_that_is_set_aside_is_no_suspect():
    assert suspect_moves(one_stock([400, 404, 4.08, 412])) == ()


def test_without_high_and_low_a_halving_is_a_large_move():
    assert suspect_moves(panel(np.array([[100.0], [50]])))[0].kind == "large_move"


def test_adjusted_and_raw_closes_that_disagree():
    raw, adjusted = np.array([[100.0], [96], [48]]), np.full((3, 1), 48.0)
    assert suspect_moves(panel(raw, adj_close=adjusted)) == (
        ("adjustment_mismatch", 2, 0, 2, None),
    )


def test_bars_are_read_on_the_right_day_when_days_are_removed():
    close = np.array([[100.0], [np.nan], [100], [50], [50]])
    high = np.array([[200.0], [200], [200], [51], [200]])
    (found,) = suspect_moves(panel(close, high=high, low=close))
    assert found[:2] == ("suspected_split", 2)


def test_the_scan_agrees_with_pandas_and_held_days_with_the_scan():
    rng = np.random.default_rng(0)
    close = np.exp(rng.normal(0, 0.2, (700, 200)).cumsum(axis=0))
    close[rng.random(close.shape) < 0.1] = np.nan
    moves = close / pd.DataFrame(close).ffill().shift().to_numpy()
    noisy = panel(close)
    everything = suspect_moves(noisy)
    assert [list(s[1:3]) for s in everything] == np.argwhere(
        (moves < 0.6) | (moves > 1.67)
    ).tolist()
    assert suspect_moves(noisy) is everything
    held = rng.random(close.shape) < 0.3
    expected = tuple(s for s in everything if held[s.row, s.column])
    assert len(expected) > 100
    assert suspects_among(noisy, *np.nonzero(held)) == expected
    assert suspects_among(noisy, [], []) == ()
