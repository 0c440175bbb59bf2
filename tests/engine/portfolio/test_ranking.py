import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from flytrader.engine.portfolio.ranking import list_contenders, rank_best


@numba.njit
def best_first(scores, claims, side, listed, wanted):
    rank_best(scores, claims, side, listed, list_contenders(scores, side, wanted, listed), wanted)


@given(st.integers(0, 2**32), st.integers(1, 300), st.integers(0, 1), st.integers(0, 3))
def test_the_best_scores_are_those_of_a_sort(seed, stocks, side, digits):
    random = np.random.default_rng(seed)
    scores = random.normal(size=stocks).round(digits)
    if seed % 3 == 0:
        scores.sort()
    odd = random.random(stocks) < random.random() ** 2
    scores[odd] = random.choice([np.nan, np.inf, -np.inf], odd.sum())
    claims, listed = random.permutation(stocks), np.empty(stocks, np.int64)
    wanted = int(random.integers(0, (~np.isnan(scores)).sum() + 1))
    best_first(scores, claims, side, listed, wanted)
    expected = np.lexsort((-claims, scores if side else -scores))
    np.testing.assert_array_equal(listed[:wanted], expected[:wanted])
