"""The stationary bootstrap's inner loop."""

import math

from numpy.random import Generator

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import allocating_kernel


@allocating_kernel
def resample_sums(rng: Generator, running: Floats, mean_block: float, out: Floats) -> None:
    """Fill `out` with sums of resamples of a series, made of blocks of geometric length.

    `running` is 0, then the running sum of the series written twice, so that a block may wrap
    and costs one subtraction.
    """
    periods = len(running) // 2
    scale = -1 / math.log1p(-1 / mean_block)
    for draw in range(len(out)):
        total, left = 0.0, periods
        while left:
            start = int(rng.random() * periods)
            length = min(1 + int(scale * rng.standard_exponential()), left)
            total += running[start + length] - running[start]
            left -= length
        out[draw] = total
