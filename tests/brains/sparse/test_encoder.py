from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flytrader.brains.fly.tuning import Tuning
from flytrader.brains.sparse.encoder import active_cells
from flytrader.brains.sparse.wiring import Wiring
from flytrader.core.errors import DataError, SettingsError
from tests.brains.fly.plain import fused_multiply_add, hard_cases, plain_cells, plain_responses

CASES = hard_cases()


@pytest.mark.parametrize("name", CASES)
def test_codes_equal_the_plain_ones(name):
    wiring, responses, active = CASES[name]
    codes = active_cells(wiring, responses, active)
    assert codes.dtype == np.uint16
    np.testing.assert_array_equal(codes, plain_cells(wiring.dense(), responses, active))


@given(
    st.integers(0, 2**32), st.integers(1, 400), st.integers(1, 30), st.floats(0, 1), st.booleans()
)
def test_any_small_brain_gives_the_plain_codes(seed, cells, neurons, share, coarse):
    generator = np.random.default_rng(seed)
    matrix = generator.normal(1, 1, (neurons, cells)) * (generator.random((neurons, cells)) < 0.4)
    responses = generator.normal(size=(generator.integers(0, 200), neurons))
    responses = np.abs(responses) if seed % 2 else responses
    matrix, responses = (
        (x.round() if coarse else x).astype(np.float32) for x in (matrix, responses)
    )
    active = max(1, round(share**3 * cells))
    codes = active_cells(Wiring.from_dense(matrix), responses, active)
    np.testing.assert_array_equal(codes, plain_cells(matrix, responses, active))


def test_a_hand_worked_code():
    wiring = Wiring([[0, 1], [2, 0], [1, 0], [2, 0]], [[1, 1], [3, 0], [2, 0], [1, -1]], neurons=3)
    # The drives are 3, 3, 4, 0 and then 0, 6, 0, 2.
    assert active_cells(wiring, [[1, 2, 1], [0, 0, 2]], 2).tolist() == [[0, 2], [1, 3]]


def test_a_drive_is_rounded_once_at_each_step():
    # 1 + 2^-23 + (2^-24 - 2^-70) is just under halfway to 1 + 2^-22. Rounding the product first,
    # or the sum to float64 first, lands on the halfway point and goes up.
    start, left, right = np.float32([[1 + 2**-23], [2**-24 * (1 + 2**-23)], [1 - 2**-23]])
    exact = Fraction(start.item()) + Fraction(left.item()) * Fraction(right.item())
    assert exact < 1 + Fraction(3, 2**24)
    assert fused_multiply_add(left, right, start) == start
    assert (left.astype(float) * right + start).astype(np.float32) > start
    wiring = Wiring([[0, 1], [0, 1]], [[1, 0], [1, left.item()]], neurons=2)
    assert active_cells(wiring, [[start.item(), right.item()]], 1).tolist() == [[0]]


def test_a_row_is_encoded_alike_in_any_company_and_on_any_thread():
    wiring, responses, active = CASES["published"]
    whole = active_cells(wiring, responses, active)
    with ThreadPoolExecutor(3) as pool:
        parts = pool.map(
            lambda part: active_cells(wiring, part, active), np.array_split(responses, 23)
        )
    np.testing.assert_array_equal(np.vstack(list(parts)), whole)


@pytest.mark.parametrize(
    ("responses", "active", "error", "words"),
    [
        (np.zeros((2, 109)), 5, DataError, "rows by 110"),
        (np.full((2, 110), np.nan), 5, DataError, "must be numbers"),
        (np.full((2, 110), -np.inf), 5, DataError, "must be numbers"),
        (np.zeros((2, 110)), 0, SettingsError, "Between 1 and 2,000"),
        (np.zeros((2, 110)), 2001, SettingsError, "Between 1 and 2,000"),
    ],
)
def test_unusable_requests_are_refused(responses, active, error, words):
    with pytest.raises(error, match=words):
        active_cells(CASES["published"][0], responses, active)


@pytest.mark.parametrize(
    ("shape", "curves", "span", "spread"),
    [((9000, 22), 5, 2.4, 1), ((1, 10), 5, 2.4, 1), ((0, 10), 5, 2.4, 1), ((301, 7), 3, 1.0, 40)],
)
def test_tuning_curves_equal_numpys_in_float32(shape, curves, span, spread):
    inputs = spread * np.random.default_rng(1).normal(size=shape)
    responses = np.full((shape[0], shape[1] * curves), np.nan, np.float32)
    Tuning(curves, span).fill(inputs, responses)
    np.testing.assert_array_equal(responses, plain_responses(inputs, curves, span))
