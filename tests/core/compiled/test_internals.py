"""What kernels may rely on, though they are not compiled in Numba's usual way."""

import pickle
from typing import NamedTuple

import numba
import numpy as np
import pytest

from flytrader.core.compiled.compile import by_reference, inlined, kernel
from flytrader.core.compiled.internals import cache
from flytrader.costs.charges import at, write_impacts


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FLYTRADER_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "module_hash", lambda _: "tests")


@by_reference
class Inner(NamedTuple):
    on: bool
    small: np.float32
    table: np.ndarray


@by_reference
class Outer(NamedTuple):
    count: int
    inner: Inner
    out: np.ndarray


def test_a_tuple_by_reference_gives_each_field_with_its_own_type_and_layout():
    @inlined
    def cell(inner, row):
        return inner.table[row, -1] * inner.small if inner.on else -1.0

    @kernel
    def fill(outer):
        for row in range(outer.count):
            outer.out[row] = cell(outer.inner, row)

    table = np.arange(12).reshape(3, 4)
    for given in (table, table.T, table[:, ::2], table / 8):
        for on in (True, False):
            fill(Outer(3, Inner(on, np.float32(0.5), given), out := np.zeros(3)))
            assert out.tolist() == (given[:3, -1] / 2 if on else -np.ones(3)).tolist()
    assert len(fill.signatures) == 4


def test_a_callee_is_compiled_once_for_all_constants_and_its_errors_reach_python():
    @inlined
    def step(by):
        if by > 5:
            raise ValueError("too far")
        return by

    @kernel
    def walk(last):
        return step(1) + step(2) + step(last)

    assert walk(3) == 6
    assert len(step.signatures) == 1
    with pytest.raises(ValueError, match="too far"):
        walk(6)


def test_a_users_own_numba_code_compiles_as_usual_and_can_share_a_kernels_parts():
    @numba.njit
    def own(table):
        return [at(table, row, 9) for row in range(3)]

    assert own(np.array([[1.0, 2.0], [3.0, 4.0]])) == [2.0, 4.0, 4.0]
    assert type(own.overloads[own.signatures[0]].library).__name__ == "JITCodeLibrary"


def has_fast_math(compiled):
    return " fast " in compiled.inspect_llvm(compiled.signatures[0])


def test_a_users_fast_math_does_not_reach_a_later_kernel():
    def least(a, b):
        return min(a, b)

    def least_again(a, b):
        return min(b, a)

    before, users, after = kernel(least), numba.njit(least, fastmath=True), kernel(least_again)
    for compiled, is_fast in ((before, False), (users, True), (after, False)):
        assert compiled(2.0, 1.0) == 1.0
        assert has_fast_math(compiled) == is_fast


def test_a_part_that_a_users_fast_math_called_first_still_sees_nan():
    @inlined
    def is_known(value):
        return value == value

    users = numba.njit(lambda value: is_known(value), fastmath=True)
    users(1.0)
    assert not kernel(lambda value: is_known(value))(np.nan)


def test_numbas_own_routines_are_not_shared_with_a_users_fast_math():
    def rounded(value, places):
        return round(value, places)

    users, ours = numba.njit(rounded, fastmath=True, error_model="numpy"), kernel(rounded)
    for compiled in (users, ours):
        assert compiled(0.26, np.int32(1)) == pytest.approx(0.3)
    assert has_fast_math(users) and not has_fast_math(ours)


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(write_impacts)) is write_impacts
