"""Gaussian tuning curves, from plain arithmetic that gives the same bits on every processor."""

import math

import numpy as np

from flytrader.core.arrays import Array, Floats, frozen
from flytrader.core.compile import inlined, kernel

_LOG2_HIGH, _LOG2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_SERIES = tuple(1 / math.factorial(power) for power in range(13))


class Tuning:
    """Evenly spaced curves from -span to span, each as wide as their spacing."""

    def __init__(self, curves: int, span: float) -> None:
        self.centres = frozen(np.linspace(-span, span, curves))
        self.width = float(self.centres[1] - self.centres[0])
        self._start = -span
        self._decays = tuple(_exp.py_func(-0.5 * curve**2) for curve in range(curves))  # type: ignore[attr-defined]

    def fill(self, inputs: Floats, responses: Array) -> None:
        """Write input f's response on curve i to column `curves * f + i` of float32 `responses`."""
        _respond(frozen(inputs.ravel()), self._start, self.width, self._decays, responses.ravel())


@inlined
def _exp(x: float) -> float:
    """exp(x) for |x| < 700, within a few units in the last place."""
    shifted = x * (1 / _LOG2_HIGH) + _ROUNDER
    doublings = shifted - _ROUNDER
    r = x - doublings * _LOG2_HIGH - doublings * _LOG2_LOW
    c, r2 = _SERIES, r * r
    r4 = r2 * r2
    low = c[1] + c[2] * r + (c[3] + c[4] * r) * r2
    middle = c[5] + c[6] * r + (c[7] + c[8] * r) * r2
    high = c[9] + c[10] * r + (c[11] + c[12] * r) * r2
    power = ((np.float64(shifted).view(np.int64) & 0x7FF) + 1023 & 0x7FF) << 52
    return float((1 + r * (low + r4 * (middle + r4 * high))) * np.int64(power).view(np.float64))


@kernel
def _respond(
    inputs: Floats, start: float, width: float, decays: tuple[float, ...], responses: Array
) -> None:
    # exp(-(z - i)²/2) = exp(-z²/2) · exp(z)^i · exp(-i²/2): two exponentials serve every curve.
    per_width = 1 / width
    for at in range(len(inputs)):
        z = (inputs[at] - start) * per_width
        z = z if z > -16.0 else -16.0  # every curve is zero in float32 out here
        z = z if z < 31.0 else 31.0
        response, growth = _exp(-0.5 * z * z), _exp(z)
        for curve in range(len(decays)):
            responses[at * len(decays) + curve] = response * decays[curve]
            response *= growth
