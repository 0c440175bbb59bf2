"""Sparse codes: which Kenyon cells a pattern of responses drives hardest."""

import math
import threading

import numpy as np
from numpy.typing import ArrayLike

from flytrader.brains.sparse.screening import WORD
from flytrader.brains.sparse.selection import FEW, WIDEST_SHIFT, Workspace, select
from flytrader.brains.sparse.unrolled import BLOCK, BUNDLE, BUNDLE_TYPE, GROUP, HALF
from flytrader.brains.sparse.wiring import LARGEST_VALUE, Wiring
from flytrader.core.arrays import Array, aligned_zeros, frozen
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.memo import Memo
from flytrader.core.pool import chunks

_SYNAPSES_PER_CALL = 100_000_000  # times rows; keeps each kernel call short
_SPARSE = 0.065  # the share of active cells up to which a shortlist seldom misses one
_TOP_LEVEL = 32767.0
_LEAST_WEIGHT = 1 / LARGEST_VALUE
_this_thread = threading.local()


def active_cells(wiring: Wiring, responses: ArrayLike, active: int) -> Array:
    """The `active` most driven cells of each row, ascending, as uint16.

    `responses` is float32, rows by neurons. A cell's drive is a chain of float32 fused
    multiply-adds over its neurons in ascending order. Of equal drives the lowest cell wins.
    """
    responses = np.ascontiguousarray(responses, np.float32)
    if responses.ndim != 2 or responses.shape[1] != wiring.neurons:
        raise DataError(f"Responses must be rows by {wiring.neurons}, not {responses.shape}.")
    if not 1 <= active <= wiring.cells:
        raise SettingsError(f"Between 1 and {wiring.cells:,} cells can be active, not {active:,}.")
    lowest = float(responses.min(initial=0))
    reach = max(float(responses.max(initial=0)), -lowest)
    if not reach <= LARGEST_VALUE:
        raise DataError(f"Responses must be numbers within ±{LARGEST_VALUE:g}.")
    codes = np.empty((len(responses), active), np.uint16)
    fill_active_cells(wiring, responses, reach, codes, signed=lowest < 0)
    return codes


def fill_active_cells(
    wiring: Wiring, responses: Array, reach: float, codes: Array, *, signed: bool
) -> None:
    """`active_cells` without its checks, for responses from 0 to `reach`, or within ±`reach`."""
    if not hasattr(_this_thread, "workspaces"):
        _this_thread.workspaces = Memo(4)
    shape = codes.shape[1], signed
    space = _this_thread.workspaces.keep((wiring.key, shape), lambda: _workspace(wiring, *shape))
    # Either way the levels fill int16.
    shift = 0.0 if signed else -_TOP_LEVEL
    scale = (_TOP_LEVEL - shift) / max(reach, 1 / LARGEST_VALUE)
    rows = BLOCK * max(1, _SYNAPSES_PER_CALL // (BLOCK * BUNDLE * len(space.bundles)))
    for start, stop in chunks(len(responses), rows):
        select(space, frozen(responses[start:stop]), scale, shift, codes[start:stop])


def _workspace(wiring: Wiring, active: int, signed: bool) -> Workspace:
    words = -(-wiring.cells // WORD)
    keys, leaders = (aligned_zeros((2, words * size, HALF), np.int8) for size in (WORD, WORD // 4))
    keys[:, wiring.cells :] = leaders[:] = -128
    return Workspace(
        bundles=_bundles(wiring, signed),
        cells=wiring.cells,
        is_sparse=active <= _SPARSE * wiring.cells,
        # Per input: 1 for flooring the product, 0.5 for rounding the weight, and under 0.01 for
        # float32 itself. Cutting the responses to integers adds under 3 in all, and the bias 1.
        error=math.ceil(1.51 * wiring.weights.shape[1]) + 4,
        window=np.array([0, WIDEST_SHIFT]),
        levels=aligned_zeros((2 * wiring.neurons * BLOCK,), np.int16),
        keys=keys,
        leaders=leaders,
        cuts=aligned_zeros((BLOCK,), np.int8),
        marks=aligned_zeros((2, words, HALF), np.int64),
        entries=np.empty(HALF * words * WORD, np.uint32),
        places=np.empty(HALF * words * WORD, np.uint16),
        # The eight spare places put neighbouring rows into different cache sets.
        standings=aligned_zeros((HALF, words * WORD + FEW + 8), np.int64),
        tallies=aligned_zeros((4 * HALF,), np.int64),
    )


def _scaled_weights(wiring: Wiring, signed: bool) -> tuple[Array, Array]:
    """The weights, as large as int16 drives allow, and each cell's bias.

    Responses from 0 up are shifted down to fill int16. The bias makes up for that, but for a
    constant that puts the lowest possible drive near the bottom of int16.
    """
    weights, margin = wiring.weights.astype(np.float64), 2 * wiring.weights.shape[1] + 2
    up, down = (np.maximum(sign * weights, 0).sum(axis=1).max() for sign in (1, -1))
    span = np.abs(weights).sum(axis=1).max() if signed else up + down
    limits = (32767, np.abs(weights).max()), (65534 - 2 * margin, span)
    scale = min(most / max(size, _LEAST_WEIGHT) for most, size in limits)
    weights *= scale
    biases = weights.sum(axis=1) * _TOP_LEVEL / 65536 + down * scale + margin - 32767
    return weights, biases * (not signed)


def _bundles(wiring: Wiring, signed: bool) -> Array:
    """A bundle for each cell of whole groups, and then those of the cells that need more."""
    extra = np.maximum(-(-wiring.fan_ins // BUNDLE) - 1, 0)
    firsts = -(-wiring.cells // GROUP) * GROUP
    seconds = firsts + np.cumsum(extra) - extra
    bundles = aligned_zeros((firsts + int(extra.sum()),), BUNDLE_TYPE)
    cells, slots = np.nonzero(wiring.weights)
    places = np.where(slots < BUNDLE, cells, seconds[cells] + slots // BUNDLE - 1), slots % BUNDLE
    scaled, biases = _scaled_weights(wiring, signed)
    bundles["neurons"][places] = wiring.sources[cells, slots]
    bundles["rounded"][places] = np.rint(scaled[cells, slots])
    bundles["exact"][places] = wiring.weights[cells, slots]
    bundles["bias"][:firsts] = -32768  # so that the padding beats no cell
    bundles["bias"][: wiring.cells] = np.rint(biases)
    (begins,) = np.nonzero((slots % BUNDLE == 0) & (slots > 0))
    bundles["more"][places[0][begins - 1]] = places[0][begins]
    return bundles
