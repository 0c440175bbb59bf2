"""NumPy's default random stream, drawn inside kernels.

The values are those of a `Generator` in the same state. A Generator costs a call through a
pointer for every number; here the state stays in registers. The algorithms are PCG64 (O'Neill
2014), the ziggurat (Marsaglia and Tsang 2000) and Hörmann's (1993) transformed rejection.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.random import Generator
from numpy.typing import NDArray

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import RANDOM_TABLES, inlined, kernel
from flytrader.core.compiled.vectors import I64, IntType

Stream = NDArray[np.uint64]  # the high and low words of the state, then of the increment
_State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_REJECTION_FROM = 10.0  # the Poisson mean at which NumPy changes its algorithm


def stream_of(rng: Generator) -> Stream:
    """A stream that carries on from where `rng` is now. `rng` itself does not advance."""
    state = rng.bit_generator.state["state"]
    return np.array([*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64)], np.uint64)


@intrinsic  # type: ignore[untyped-decorator]
def _advanced(typing_context: Any, state: Any) -> Any:
    """state · multiplier + increment, in 128 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, wide = I64, IntType(128)
        parts = [builder.zext(builder.extract_value(arguments[0], i), wide) for i in range(4)]
        current, increment = (
            builder.or_(builder.shl(high, wide(64)), low) for high, low in (parts[:2], parts[2:])
        )
        new = builder.add(builder.mul(current, wide(_MULTIPLIER)), increment)
        high = builder.trunc(builder.lshr(new, wide(64)), word)
        result = builder.insert_value(arguments[0], high, 0)
        return builder.insert_value(result, builder.trunc(new, word), 1)

    return types.UniTuple(types.uint64, 4)(state), generate


@inlined
def _word(state: _State) -> tuple[np.uint64, _State]:
    state = _advanced(state)
    mixed, turn = state[0] ^ state[1], state[0] >> np.uint64(58)
    return (mixed >> turn) | (mixed << (-turn & np.uint64(63))), state


@inlined
def _uniform(state: _State) -> tuple[float, _State]:
    word, state = _word(state)
    return float(np.int64(word >> np.uint64(11))) * 2.0**-53, state


@inlined
def _normal(state: _State) -> tuple[float, _State]:
    while True:
        word, state = _word(state)
        layer = word & np.uint64(255)
        size = (word >> np.uint64(9)) & np.uint64(2**52 - 1)
        sign = 1 - np.int64((word >> np.uint64(7)) & np.uint64(2))
        value = float(sign * np.int64(size)) * RANDOM_TABLES.wi_double[layer]
        if size < RANDOM_TABLES.ki_double[layer]:
            return value, state
        while layer == 0:
            first, state = _uniform(state)
            second, state = _uniform(state)
            beyond = -RANDOM_TABLES.ziggurat_nor_inv_r * math.log1p(-first)
            if -2 * math.log1p(-second) > beyond * beyond:
                tail = RANDOM_TABLES.ziggurat_nor_r + beyond
                return (-tail if size & np.uint64(256) else tail), state
        height, state = _uniform(state)
        upper, lower = RANDOM_TABLES.fi_double[layer - np.uint64(1)], RANDOM_TABLES.fi_double[layer]
        if (upper - lower) * height + lower < math.exp(-0.5 * value * value):
            return value, state


@inlined
def _large_poisson(state: _State, mean: float) -> tuple[float, _State]:
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        position, state = _uniform(state)
        height, state = _uniform(state)
        position -= 0.5
        margin = 0.5 - abs(position)
        count = float(np.floor((2 * a / margin + b) * position + mean + 0.43))
        if margin >= 0.07 and height <= 0.9277 - 3.6224 / (b - 2):
            return count, state
        if count < 0 or (margin < 0.013 and height > margin):
            continue
        hat = height * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
        if math.log(hat) <= -mean + count * math.log(mean) - math.lgamma(count + 1):
            return count, state


@kernel
def fill_normal(stream: Stream, mean: float, sd: float, out: Floats) -> None:
    state = (stream[0], stream[1], stream[2], stream[3])
    for i in range(len(out)):
        value, state = _normal(state)
        out[i] = mean + sd * value
    stream[0], stream[1] = state[:2]


@kernel
def skip_normals(stream: Stream, count: int) -> None:
    state = (stream[0], stream[1], stream[2], stream[3])
    for _ in range(count):
        state = _normal(state)[1]
    stream[0], stream[1] = state[:2]


@kernel
def fill_poisson(stream: Stream, means: Floats, run: int, out: Floats) -> None:
    """Draw `run` values in turn for each of the positive `means`, until `out` is full."""
    state = (stream[0], stream[1], stream[2], stream[3])
    for start in range(0, len(out), run):
        mean, part = means[start // run], out[start : start + run]
        if mean >= _REJECTION_FROM:
            for i in range(len(part)):
                part[i], state = _large_poisson(state, mean)
            continue
        # Count the uniforms whose product stays above exp(−mean). One loop over uniforms
        # serves all the draws, because the end of each would be a mispredicted branch.
        floor = math.exp(-mean)
        done, count, product = 0, 0, 1.0
        while done < len(part):
            factor, state = _uniform(state)
            product *= factor
            part[done] = count
            more = product - floor > 0  # a second comparison lets `product` stay in its register
            done += 1 - more
            count = (count + 1) * more
            product = product if product > floor else 1.0
    stream[0], stream[1] = state[:2]
