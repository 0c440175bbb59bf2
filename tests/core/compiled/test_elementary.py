import numba
import numpy as np
import pytest

from flytrader.core.compiled.elementary import exp, log, tanh, tanh32


@pytest.fixture(scope="module")
def applied():
    @numba.njit
    def run(x, positive):
        out = np.empty((4, len(x)))
        for i in range(len(x)):
            out[0, i], out[1, i] = exp(x[i]), log(positive[i])
            out[2, i], out[3, i] = tanh(x[i]), tanh32(np.float32(x[i]))
        return out

    return run


def test_each_function_matches_numpy(applied):
    random = np.random.default_rng(0)
    x = np.concatenate([random.normal(0, scale, 5000) for scale in (1e-3, 1, 5, 150)] + [[0.0]])
    positive = np.exp(x)
    exps, logs, tanhs, singles = applied(x, positive)
    np.testing.assert_allclose(exps, positive, rtol=1e-15)
    np.testing.assert_allclose(logs, np.log(positive), rtol=1e-15)
    np.testing.assert_allclose(tanhs, np.tanh(x), rtol=0, atol=1e-15)
    np.testing.assert_allclose(singles, np.tanh(x), rtol=5e-7)


def test_extremes_stay_finite(applied):
    found = applied(np.array([-np.inf, -1e30, 1e30, np.inf]), np.array([0.0, 1e-320, 1e308, 1.0]))
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found[2:], [[-1, -1, 1, 1]] * 2, atol=2e-7)
