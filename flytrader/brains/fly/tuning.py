"""Gaussian tuning curves, from plain arithmetic that gives the same bits on every processor."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from numba import types

from flytrader.core.arrays import Array, Floats, frozen
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.vectors import (
    F32,
    Typed,
    Vector,
    VectorType,
    add,
    at_least,
    at_most,
    halves,
    joined,
    load,
    multiply,
    operation,
    pick,
    reinterpret,
    repeated,
    shift_left,
    store,
)

_LANES = 32  # enough independent polynomials to hide each one's latency
_LOG2_HIGH, _LOG2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_PER_LOG2 = 1 / (_LOG2_HIGH + _LOG2_LOW)
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased exponent in the low bits
_SERIES = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])


class Tuning:
    """Evenly spaced curves from -span to span, each as wide as their spacing."""

    def __init__(self, curves: int, span: float) -> None:
        self.centres = frozen(np.linspace(-span, span, curves))
        self.width = float(self.centres[1] - self.centres[0])
        decays = tuple(float((Decimal(-(curve**2)) / 2).exp()) for curve in range(curves))
        self._shape = (-float(span), 1 / self.width, decays)

    def fill(self, inputs: Floats, responses: Array) -> None:
        """Write input f's response on curve i to column `curves * f + i` of float32 `responses`."""
        if inputs.size >= _LANES:
            _respond(frozen(inputs.ravel()), *self._shape, responses.ravel())
        else:
            padded = np.empty(_LANES * len(self.centres), np.float32)
            self.fill(np.resize(inputs, _LANES), padded)
            responses.ravel()[:] = padded[: responses.size]


@operation
def _curves(typing: Any, first: Any, growth: Any, decays: Any) -> Typed:
    """first · growth^i · decays[i] in float32, with each lane's values side by side."""
    lanes, curves = first.lanes, len(decays)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power, parts = values[0], []
        for curve in range(curves):
            decay = repeated(builder, builder.extract_value(values[2], curve), lanes)
            response = builder.fmul(power, decay)
            parts.append(builder.fptrunc(response, VectorType(F32, lanes)))
            power = builder.fmul(power, values[1])
        while len(parts) > 2:
            parts += parts[-1:] * (len(parts) % 2)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [pick(builder, x, y, range(2 * x.type.count)) for x, y in pairs]
        order = (curve * lanes + lane for lane in range(lanes) for curve in range(curves))
        return pick(builder, parts[0], parts[1], order)

    return Vector(types.float32, lanes * curves)(first, growth, decays), emit


@inlined
def _exp(x: Any) -> Any:
    """exp(x) for |x| < 700, within a few units in the last place."""
    shifted = add(multiply(x, _PER_LOG2), _ROUNDER)
    doublings = add(shifted, -_ROUNDER)
    rest = add(add(x, multiply(doublings, -_LOG2_HIGH)), multiply(doublings, -_LOG2_LOW))
    series = add(multiply(rest, _SERIES[0]), _SERIES[1])
    for term in range(2, len(_SERIES)):
        series = add(multiply(series, rest), _SERIES[term])
    return multiply(series, reinterpret(shift_left(reinterpret(shifted, np.int64), 52), np.float64))


@kernel
def _respond(
    inputs: Floats, start: float, per_width: float, decays: tuple[float, ...], responses: Array
) -> None:
    # exp(-(z - i)²/2) = exp(-z²/2) · exp(z)^i · exp(-i²/2): two exponentials serve every curve.
    for step in range(0, len(inputs), _LANES):
        at = min(step, len(inputs) - _LANES)
        z = multiply(add(load(inputs, at, _LANES), -start), per_width)
        z = at_most(at_least(z, -16.0), 31.0)  # beyond, every curve is zero in float32
        first, growth = halves(_exp(joined(multiply(multiply(z, -0.5), z), z)))
        store(responses, at * len(decays), _curves(first, growth, decays))
