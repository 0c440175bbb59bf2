import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flytrader.data.panel.rolling import (
    Derived,
    carry_forward,
    window_mean,
    window_median,
    window_minimum,
    window_sd,
    window_sum,
)

STATISTICS = {"sum": window_sum, "mean": window_mean, "std": window_sd, "min": window_minimum}


def ragged(seed, days, stocks):
    random = np.random.default_rng(seed)
    values = random.normal(size=(days, stocks))
    values[random.random(values.shape) < 0.2] = np.nan
    values[random.random(values.shape) < 0.02] = np.inf
    values[random.random(values.shape) < 0.02] = -np.inf
    return values


@pytest.mark.parametrize("name", STATISTICS)
@given(days=st.integers(1, 90), stocks=st.integers(1, 20), window=st.integers(1, 40), at=st.data())
def test_matches_pandas(name, days, stocks, window, at):
    least = at.draw(st.integers(1, window))
    rows = np.array(at.draw(st.lists(st.integers(0, days - 1))), np.int64)
    values = ragged(days, days, stocks)
    expected = getattr(pd.DataFrame(values).rolling(window, least), name)().to_numpy()[rows]
    np.testing.assert_allclose(STATISTICS[name](values, window, least, rows), expected, atol=1e-9)


@pytest.mark.parametrize("name", STATISTICS)
def test_bits_depend_only_on_the_window(name):
    statistic, values = STATISTICS[name], ragged(0, 1000, 700)
    whole = statistic(values, 21, 15, np.arange(1000))
    expected = getattr(pd.DataFrame(values).rolling(21, 15), name)()
    np.testing.assert_allclose(whole, expected, atol=1e-12)
    rows = np.arange(403, 800, 7)
    values[: 403 - 20] = 1e300
    np.testing.assert_array_equal(statistic(values[:800], 21, 15, rows), whole[rows])
    derived = Derived((1000, 9), lambda start, stop: values[start:stop, 600:609])
    np.testing.assert_array_equal(statistic(derived, 21, 15, rows), whole[rows, 600:609])


def test_zeros_and_constants_are_exact():
    values, rows = ragged(1, 100, 30), np.arange(70, 100)
    values[50:] = np.where(np.isfinite(values[50:]), 0.0, np.nan)
    assert (window_sum(values, 20, 2, rows) == 0).all()
    assert (window_sd(values + 1234.567, 20, 2, rows) == 0).all()


def test_a_small_deviation_survives_a_large_level():
    values = 1e9 + np.array([[1.0], [2.0], [3.0], [4.0]])
    assert window_sd(values, 3, 3, np.array([2, 3])).tolist() == [[1.0], [1.0]]


def test_rows_outside_the_table():
    values = np.ones((3, 1))
    np.testing.assert_array_equal(window_sum(values, 2, 1, np.array([-4, 1])), [[np.nan], [2]])
    with pytest.raises(IndexError):
        window_sum(values, 2, 1, np.array([3]))


@pytest.mark.parametrize(
    ("days", "stocks", "window"), [(1, 1, 5), (40, 3, 1), (90, 70, 7), (1200, 600, 60)]
)
def test_median_matches_pandas(days, stocks, window):
    values = ragged(2, days, stocks).round(1)
    values[10:30, 0] = np.nan
    least = window * 3 // 4 + 1
    medians, enough = window_median(values, window, least)
    windows = pd.DataFrame(values).rolling(window, 1)
    np.testing.assert_array_equal(medians, windows.median())
    counts = pd.DataFrame(np.isfinite(values)).rolling(window, 1).sum()
    np.testing.assert_array_equal(enough, counts >= least)


def test_carry_forward():
    table = np.array([[np.nan, 1], [2, np.nan], [np.nan, np.nan]])
    assert carry_forward(table, 9.0).tolist() == [[9, 1], [2, 1], [2, 1]]
