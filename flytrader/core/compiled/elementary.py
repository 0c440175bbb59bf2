"""exp, log and tanh in plain arithmetic.

A loop that calls the C library cannot be vectorised, and its last digits depend on the platform.
"""

import math
from typing import TypeVar

import numpy as np

from flytrader.core.compiled.compile import inlined

Real = TypeVar("Real", float, np.float32)

_LN2_HIGH = 0.693145751953125  # few enough bits that its whole multiples are exact
_LN2_LOW = 1.4286068203094173e-06
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a whole number in the low bits
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LEAST_NORMAL = float(np.finfo(np.float64).tiny)

# A minimax fit of tanh(x)/x in x², with a relative error of 2e-8 up to 9.
_TANH_LIMIT = np.float32(9)
_TANH_ABOVE = tuple(np.array([1.3419824e-8, 2.0661264e-5, 3.4989962e-3, 0.1338398034, 1], "f4"))
_TANH_BELOW = tuple(np.array([7.8047301e-7, 3.2910385e-4, 2.58902067e-2, 0.4671730182, 1], "f4"))


@inlined
def _polynomial(coefficients: tuple[Real, ...], x: Real) -> Real:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inlined
def exp(x: float) -> float:
    """e to the x, with x held within ±700."""
    x = -700.0 if x < -700.0 else 700.0 if x > 700.0 else x
    shifted = x * _LOG2_E + _ROUNDER
    doublings = shifted - _ROUNDER
    rest = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return _polynomial(_EXP_SERIES, rest) * power


@inlined
def log(x: float) -> float:
    """The natural logarithm of a finite x. Zero counts as the least positive number."""
    bits = np.float64(_LEAST_NORMAL if x < _LEAST_NORMAL else x).view(np.int64)
    doublings = (bits - _ROOT_HALF) >> 52
    near_one = np.int64(bits - (doublings << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    rest = ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return float(doublings * _LN2_HIGH + (rest + doublings * _LN2_LOW))


@inlined
def tanh(x: float) -> float:
    return 1 - 2 / (exp(2 * x) + 1)


@inlined
def tanh32(x: np.float32) -> np.float32:
    """tanh in single precision. It is exactly odd."""
    x = -_TANH_LIMIT if x < -_TANH_LIMIT else _TANH_LIMIT if x > _TANH_LIMIT else x
    square = x * x
    return np.float32(x * _polynomial(_TANH_ABOVE, square) / _polynomial(_TANH_BELOW, square))
