import numpy as np
import pytest
from numpy.testing import assert_array_equal

from flytrader.data.synthetic.stream import fill_normal, fill_poisson, skip_normals, stream_of


@pytest.mark.parametrize("seed", [0, 1, 10**15])
def test_normals_are_numpys_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    stream, drawn = stream_of(rng), np.empty(500_000)
    fill_normal(stream, 0.0, 1.0, drawn)
    assert drawn.min() < -3.66 and drawn.max() > 3.66  # both tails, which have their own sampler
    assert_array_equal(drawn, rng.standard_normal(len(drawn)))
    assert_array_equal(stream, stream_of(rng))


def test_skipping_leaves_the_stream_where_drawing_would():
    rng = np.random.default_rng(2)
    stream = stream_of(rng)
    skip_normals(stream, 100_000)
    rng.standard_normal(100_000)
    assert_array_equal(stream, stream_of(rng))


@pytest.mark.parametrize("run", [1, 7])
def test_poisson_counts_are_numpys_for_small_and_large_means(run):
    rng = np.random.default_rng(3)
    means = np.append(rng.lognormal(2, 1.5, 30_000), [10.0, 1e-9, 3.0])
    stream, drawn = stream_of(rng), np.empty(len(means) * run - run // 2)
    fill_poisson(stream, means, run, drawn)
    assert_array_equal(drawn, rng.poisson(means.repeat(run)[: len(drawn)]))
    assert_array_equal(stream, stream_of(rng))
