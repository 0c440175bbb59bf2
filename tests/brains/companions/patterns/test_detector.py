import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.brains.companions.patterns.detector import (
    find_patterns,
    names_of,
    scores_of,
    sides_of,
)
from flytrader.brains.companions.patterns.rules import PATTERNS, trend_line
from flytrader.brains.companions.patterns.scan import mark_pivots
from flytrader.brains.companions.patterns.settings import PatternSettings
from tests.brains.companions.patterns import planted


def through(turns):
    """A column of closes whose logs run straight between {day: percent}, after 30 quiet days."""
    days = np.arange(30 + max(turns) + 1)
    logs = np.interp(days - 30, list(turns), list(turns.values()))
    logs[:30] += 1 - days[:30] % 2
    return np.exp(logs / 100)[:, None]


def found(close, **settings):
    """(pattern, day found, pivots' days), with days counted as in `through`."""
    finds = find_patterns(close, PatternSettings(**settings))
    return [
        (name, find["row"] - 30, (find["pivots"][: find["count"]] - 30).tolist())
        for name, find in zip(names_of(finds), finds, strict=True)
    ]


def walks(days, stocks):
    return np.exp(np.random.default_rng(5).normal(0, 0.02, (days, stocks)).cumsum(axis=0))


DOUBLE_TOP = {0: 0, 20: 20, 30: 10, 40: 20, 50: 10}


def test_a_pivot_waits_for_a_turn_of_its_own_days_size():
    y = np.array([0, 3, 5, 4, 5, 2, 1, 2, 2.5, 3, 0])
    usual, marks = np.array([1, 1, 1, 0.1, 0.1, 9, 1, 0.1, 0.1, 9, 0.1]), np.zeros((11, 3), int)
    assert marks[: mark_pivots(y, usual, 2.0, 0, marks)].tolist() == [[2, 5, 1], [6, 9, -1]]


@pytest.mark.parametrize("which", [0, 1])
def test_trend_lines_are_least_squares(which):
    y, pivots = np.random.default_rng(0).normal(size=40), np.array([3, 7, 16, 20, 31, 38])
    days = pivots[which::2]
    line = np.poly1d(np.polyfit(days, y[days], 1))
    expected = (line(3), line(38), abs(line(days) - y[days]).max())
    assert trend_line(y, pivots, which) == pytest.approx(expected)


def test_a_pattern_is_dated_when_its_last_pivot_is_confirmed():
    # Every move is 1%, so a turn of 1.2 moves takes two days, and one of 4.5 takes five.
    close = through(DOUBLE_TOP)
    assert found(close) == [("double top", 42, [20, 30, 40])]
    assert found(close, swing=4.5) == [("double top", 45, [20, 30, 40])]
    assert found(close[: 30 + 42]) == []
    assert found(close[: 30 + 43]) == found(close)


@pytest.mark.parametrize(
    "turns",
    [
        {0: 0, 20: 20, 30: 10, 45: 25, 55: 15},  # the peaks differ
        {0: 0, 20: -20, 40: -40, 50: -30, 60: -40, 70: -30, 90: -50},  # no rise led to them
        {0: 0, 20: 20, 23: 10, 43: 20, 53: 10},  # lopsided
        {0: 0, 10: 10, 14: 6, 18: 10, 28: 0},  # too short
    ],
)
def test_near_misses_are_no_double_top(turns):
    assert "double top" not in [name for name, *_ in found(through(turns))]


@pytest.mark.parametrize(("power", "is_cup"), [(2, True), (1, False)])
def test_a_cup_is_round(power, is_cup):
    bowl = {20 + day: 20 * abs(day / 20 - 1) ** power for day in range(41)}
    cups = [f for f in found(through({0: 0, **bowl, 67: 13, 80: 26})) if f[0] == "cup and handle"]
    assert cups == [("cup and handle", 69, [20, 40, 60, 67])] * is_cup


def test_a_flag_needs_a_pole():
    flag = {105: 22, 110: 25, 115: 21, 125: 31}
    assert ("bull flag", 117, [100, 105, 110, 115]) in found(through({90: 6, 100: 26} | flag))
    assert "bull flag" not in [name for name, *_ in found(through({0: 6, 100: 26} | flag))]


def test_short_gaps_are_skipped_and_a_long_one_ends_the_search():
    def with_gap(days):
        return np.insert(through(DOUBLE_TOP), [30 + 35] * days, np.nan, axis=0)

    assert found(with_gap(10)) == [("double top", 52, [20, 30, 50])]
    assert found(with_gap(11)) == []


@pytest.mark.parametrize("value", [np.nan, 5.0])
@pytest.mark.parametrize("days", [1, 2, 21, 300])
def test_missing_or_flat_closes_hold_nothing(days, value):
    assert found(np.full((days, 1), value)) == []


def test_prices_upside_down_give_the_opposite_patterns():
    close, opposite = walks(3000, 20), planted.UPSIDE_DOWN.copy()
    opposite |= {name: other for other, name in opposite.items()}

    def listed(close, turned):
        finds = find_patterns(close, PatternSettings())
        # The search begins by looking for a high, and a cup has no opposite.
        finds = finds[(finds["pivots"][:, 0] > 1000) & (finds["count"] != 4)]
        names = [opposite.get(name, name) if turned else name for name in names_of(finds)]
        sides = sides_of(finds) * (-1 if turned else 1)
        return set(zip(finds["column"], finds["row"], names, sides, strict=True))

    assert len(listed(close, False)) > 500
    assert listed(close, False) == listed(1 / close, True)


def test_a_crowd_of_finds_is_kept_whole():
    close = through({day: [0, 30, 10, 30, 0, 1][day % 6] for day in range(601)})
    finds = found(close, swing=1, shortest=2)
    firsts = [pivots[0] for name, _, pivots in finds if name == "double top"]
    assert firsts == list(range(1, 600, 6))
    assert len(firsts) > len(close) // 8  # the room that is made at first


def test_scores_fade_and_add_up():
    close = np.hstack([through(DOUBLE_TOP), np.ones((81, 1))])
    close[74, 1] = np.nan
    (top,) = find_patterns(close, PatternSettings())
    finds = np.array([top, top])
    finds["row"][1], finds["sign"][1] = 74, -1
    scores = scores_of(finds, close, 4)
    assert scores[71:80, 0].tolist() == [0, -1, -0.75, 0.5, 0.5, 0.5, 0.25, 0, 0]
    assert np.flatnonzero(scores[:, 1]).tolist() == [74] and np.isnan(scores[74, 1])


def test_nine_in_ten_of_each_planted_pattern_are_found():
    market, truth = planted.planted_market(300, seed=2)
    shares = planted.share_found(market, truth)
    assert sorted(shares.index) == sorted(PATTERNS) and len(shares) == 17
    assert shares.min() >= 0.9, shares
    by_chance = planted.share_found(planted.random_walks(planted.DAYS, len(truth), 2), truth)
    assert by_chance.max() < 0.1


def test_a_random_walk_has_some_nine_finds_a_year():
    finds = ft.lab_patterns(planted.random_walks(2520, 50, seed=2)).finds
    assert 8 < len(finds) / 500 < 9.5
    assert not finds.duplicated(["ticker", "date", "pattern"]).any()
    assert not finds.duplicated(["ticker", "last_pivot", "pattern"]).any()
    assert not finds.duplicated(["ticker", "first_pivot", "pattern"]).any()
    pairs = finds.merge(finds, on=["ticker", "pattern", "side"]).query("date_x < date_y")
    firsts, lasts = pairs.filter(like="first_pivot"), pairs.filter(like="last_pivot")
    both, either = lasts.min(axis=1) - firsts.max(axis=1), lasts.max(axis=1) - firsts.min(axis=1)
    assert (both / either).max() < 0.75  # in calendar days, which weekends stretch
    assert (finds["date"] - finds["last_pivot"]).min() > pd.Timedelta(0)


@pytest.mark.parametrize("name", ["lab_patterns", "lab_charts", "lab_forecast"])
def test_an_unknown_keyword_names_the_function_that_was_called(name):
    with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword argument 'start'"):
        getattr(ft, name)(start="2022-01-01")
