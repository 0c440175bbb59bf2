from typing import NamedTuple

import numba
import numpy as np
import pytest

from flytrader.core.compiled.dispatch import repeatedly, unchecked


class Held(NamedTuple):
    values: np.ndarray


def scaled_total(values, scale):
    return values.sum() * scale


def held_total(held, scale):
    return held.values.sum() * scale


def test_later_calls_see_their_own_arguments():
    total = repeatedly(numba.njit(scaled_total))
    assert [total(np.arange(float(size)), 2.0) for size in (3, 4, 5)] == [6.0, 12.0, 20.0]


def test_a_kernel_compiled_for_other_types_too_runs_the_right_version():
    compiled = numba.njit(scaled_total)
    compiled(np.arange(3), 2)
    total = repeatedly(compiled)
    assert [total(np.full(size, 0.5), 3.0) for size in (1, 2, 3)] == [1.5, 3.0, 4.5]


@pytest.mark.parametrize(
    ("values", "scale", "expected"),
    [
        (np.array([1, 2, 3]), 1, 6),
        (np.array([1, 2, 3], np.float32), 1, 6),
        (np.arange(6.0)[::2], 1, 6),
        (np.ones((2, 3)), 1, 6),
        (np.ones(3), 0.5, 1.5),
        (np.ones(3), np.float32(0.5), 1.5),
    ],
)
def test_other_types_after_floats(values, scale, expected):
    total = repeatedly(numba.njit(scaled_total))
    assert [total(np.ones(3), 1), total(values, scale), total(np.ones(3), 1)] == [3, expected, 3]


def test_a_new_tuple_is_typed_even_where_the_last_one_was_freed():
    total, floats, whole = repeatedly(numba.njit(held_total)), np.ones(3), np.array([1, 2, 3])
    assert [total(Held(values), 1) for values in (floats, floats, whole)] == [3, 3, 6]


def test_an_array_that_became_read_only_is_not_written():
    @repeatedly
    @numba.njit
    def write(out):
        out[0] = 1

    out = np.zeros(3)
    write(out)
    out.flags.writeable = False
    with pytest.raises(numba.TypingError):
        write(out)


def test_only_a_new_tuple_goes_through_numba_again():
    compiled, typed = numba.njit(held_total), []

    def counted(*arguments):
        typed.append(arguments[1])
        return compiled(*arguments)

    counted.overloads = compiled.overloads
    total = repeatedly(counted)
    for held in (Held(np.ones(2)), Held(np.ones(3))):
        assert [total(held, scale) for scale in (1, 2, 3)][-1] == 3 * len(held.values)
    assert typed == [1, 1]


def test_an_unchecked_kernel_takes_new_values_and_serves_several_callers():
    compiled = numba.njit(lambda values, factor: values.sum() * factor)
    floats = unchecked(compiled)
    assert [floats(np.ones(count), 0.5) for count in (2, 6)] == [1, 3]
    whole = unchecked(compiled)
    assert [whole(np.arange(count), 2) for count in (3, 4)] == [6, 12]
    assert floats(np.ones(8), 0.5) == 4
