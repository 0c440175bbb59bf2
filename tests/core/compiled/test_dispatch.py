import numba
import numpy as np

from flytrader.core.compiled.dispatch import repeatedly


def scaled_total(values, scale):
    return values.sum() * scale


def test_later_calls_see_their_own_arguments():
    total = repeatedly(numba.njit(scaled_total))
    assert [total(np.arange(float(size)), 2.0) for size in (3, 4, 5)] == [6.0, 12.0, 20.0]


def test_a_kernel_compiled_for_other_types_too_runs_the_right_version():
    compiled = numba.njit(scaled_total)
    compiled(np.arange(3), 2)
    total = repeatedly(compiled)
    assert [total(np.full(size, 0.5), 3.0) for size in (1, 2, 3)] == [1.5, 3.0, 4.5]
