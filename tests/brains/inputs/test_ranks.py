from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri
from scipy.stats import rankdata

from flytrader.brains.inputs.ranks import (
    normal_scores,
    rank_correlations,
    ranks_among,
    ranks_of,
    shared_correlations,
)
from flytrader.core.errors import DataError


def plain_codes(values):
    ranks = rankdata(np.where(np.isfinite(values), values, np.nan), axis=-1, nan_policy="omit")
    return np.nan_to_num(2 * ranks - 1)


def test_scores_by_hand():
    quantile = NormalDist().inv_cdf
    found = normal_scores(np.array([5.0, np.nan, 1.0, 5.0, np.inf, 2.0]))
    top = quantile(3 / 4)
    assert found == pytest.approx([top, 0, quantile(1 / 8), top, 0, quantile(3 / 8)], abs=1e-15)


@pytest.mark.parametrize("values", [[], [1], [1, 2], [1, 2, np.nan], [7, 7, 7, 7], [0.0, -0.0, 0]])
def test_too_few_or_equal_values_score_zero(values):
    assert normal_scores(np.array(values)).tolist() == [0.0] * len(values)


@pytest.mark.parametrize("count", [3, 100, 499, 30_000])
def test_scores_agree_with_scipy(count):
    values = np.round(np.random.default_rng(0).normal(size=(2, count)), 3)
    expected = ndtri((rankdata(values, axis=1) - 0.5) / count).clip(-2.5, 2.5)
    np.testing.assert_allclose(normal_scores(values), expected, rtol=0, atol=2e-15)


@given(st.lists(st.floats(), min_size=1, max_size=60))
def test_any_floats_are_ranked_exactly(values):
    values = np.array(values)
    assert (ranks_of(values).codes == plain_codes(values)).all()


@pytest.mark.parametrize("width", [2, 5, 128, 129, 2_048, 2_049, 30_000])
def test_values_one_bit_apart_do_not_tie(width):
    rng = np.random.default_rng(width)
    centres = rng.choice([-1e300, -3.0, -1e-300, 1e-300, 0.1, 1e300, np.nan], (4, width))
    values = centres + np.spacing(centres) * rng.integers(0, width // 8 + 2, centres.shape)
    assert (ranks_of(values).codes == plain_codes(values)).all()


def test_strided_and_whole_number_input():
    values = np.array([[3, 1], [1, 2], [2, 3]]).T
    assert ranks_of(values).codes.tolist() == [[5, 1, 3], [1, 3, 5]]


def test_too_many_stocks_are_refused():
    with pytest.raises(DataError, match="at most 30,000"):
        normal_scores(np.zeros(30_001))


def test_correlations_agree_with_pandas():
    rng = np.random.default_rng(1)
    starts = np.cumsum([0, *rng.integers(10, 300, 400)])
    a, b = np.round(rng.normal(size=(2, starts[-1])), 1)
    a[::7], b[::11] = np.nan, np.nan
    pairs = pd.DataFrame({"a": a, "b": b})
    expected = [pairs[i:j].corr("spearman").iloc[0, 1] for i, j in pairwise(starts)]
    np.testing.assert_allclose(rank_correlations(a, b, starts), expected, rtol=0, atol=1e-15)


def test_empty_and_constant_segments_have_no_correlation():
    a, b = np.array([1.0, 1, 1, 1, 2, 3, 9]), np.array([1.0, 2, 3, 9, 5, 4, np.inf])
    np.testing.assert_equal(rank_correlations(a, b, np.array([0, 0, 3, 7])), [np.nan, np.nan, -1])
    assert rank_correlations(a, b, np.array([0])).shape == (0,)


def test_codes_are_ranked_again_among_those_that_are_kept():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((2, 50, 90)) < 0.1, np.nan, rng.integers(0, 40, (2, 50, 90)))
    left, right = ranks_of(values).codes
    for columns in (np.arange(90), np.arange(0, 90, 11)):
        for kept in (right[:, columns], np.ones((50, len(columns)), np.uint16)):
            found = ranks_among(left.take(columns, axis=1), np.ascontiguousarray(kept))
            expected = plain_codes(np.where(kept > 0, values[0][:, columns], np.nan))
            assert found.codes.tolist() == expected.tolist()
            assert found.counts.tolist() == np.count_nonzero(expected, axis=1).tolist()
    flat = rank_correlations(*values.reshape(2, -1), np.arange(51) * 90)
    assert shared_correlations(left, right, 2).tolist() == flat.tolist()
    assert np.isnan(shared_correlations(left, right, 90)).all()
