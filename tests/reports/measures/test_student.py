import itertools
import math
import subprocess
import sys

import pytest
from pytest import approx
from scipy import stats

from flytrader.reports.measures.student import student_bar, student_tail

FREEDOMS = (0.5, 1, 1.5, 2, 4, 9, 37.25, 130, 2899, 30_000)


def test_the_tail_agrees_with_scipy():
    sizes = (0, 1e-200, 1e-9, 0.01, 0.5, 1, 1.7, 1.73, 1.75, 2, 3, 8, 30, 1e4, 1e12, math.inf)
    for size, sign, freedom in itertools.product(sizes, (1, -1), FREEDOMS):
        expected = stats.t.sf(sign * size, freedom)
        assert student_tail(sign * size, freedom) == approx(expected, rel=1e-9, abs=1e-300)


def test_with_one_degree_of_freedom_it_is_cauchys():
    assert student_tail(1, 1) == approx(0.25, rel=1e-14)
    assert student_bar(1 / 6, 1) == approx(math.sqrt(3), rel=1e-14)


@pytest.mark.parametrize(("t", "freedom"), [(math.nan, 3), (1, 0), (1, math.nan)])
def test_an_unknown_gives_nan(t, freedom):
    assert math.isnan(student_tail(t, freedom))


def test_the_bar_agrees_with_scipy():
    for level, freedom in itertools.product((0.2, 0.05, 0.01), FREEDOMS):
        assert student_bar(level, freedom) == approx(stats.t.isf(level, freedom), rel=1e-9)


def test_a_backtest_and_its_report_do_not_import_scipys_functions(tmp_path):
    program = (
        f"import sys, flytrader as ft; ft.backtest(brain='momentum').save({str(tmp_path)!r}, "
        "overwrite=True); print('scipy.special' in sys.modules)"
    )
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True) for _ in "12"]
    assert runs[-1].stdout.strip() == b"False"  # the first may compile, which loads all of Numba
