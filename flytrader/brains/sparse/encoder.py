"""Sparse codes: which Kenyon cells a pattern of responses drives hardest."""

import math
import threading

import numpy as np
from numpy.typing import ArrayLike

from flytrader.brains.sparse.screening import WORD
from flytrader.brains.sparse.selection import FEW, WIDEST_SHIFT, Workspace, select
from flytrader.brains.sparse.unrolled import BLOCK, BUNDLE, BUNDLE_TYPE, HALF
from flytrader.brains.sparse.wiring import LARGEST_VALUE, Wiring
from flytrader.core.arrays import Array, aligned_zeros, frozen
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.memo import Memo
from flytrader.core.pool import chunks

_SYNAPSES_PER_CALL = 100_000_000  # times rows; keeps each kernel call short
_SPARSE = 0.065  # the share of active cells up to which a shortlist seldom misses one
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
    reach = max(float(responses.max(initial=0)), -float(responses.min(initial=0)))
    if not reach <= LARGEST_VALUE:
        raise DataError(f"Responses must be numbers within ±{LARGEST_VALUE:g}.")
    codes = np.empty((len(responses), active), np.uint16)
    fill_active_cells(wiring, responses, reach, codes)
    return codes


def fill_active_cells(wiring: Wiring, responses: Array, reach: float, codes: Array) -> None:
    """`active_cells` without its checks, for responses that are known to lie within ±`reach`."""
    if not hasattr(_this_thread, "workspaces"):
        _this_thread.workspaces = Memo(4)
    active = codes.shape[1]
    space = _this_thread.workspaces.keep((wiring.key, active), lambda: _workspace(wiring, active))
    scale = 32767 / max(reach, 1 / LARGEST_VALUE)
    rows = BLOCK * max(1, _SYNAPSES_PER_CALL // (BLOCK * BUNDLE * len(space.bundles)))
    for start, stop in chunks(len(responses), rows):
        select(space, frozen(responses[start:stop]), scale, codes[start:stop])


def _workspace(wiring: Wiring, active: int) -> Workspace:
    words = -(-wiring.cells // WORD)
    keys = aligned_zeros((2, words * WORD, HALF), np.int8)
    keys[:, wiring.cells :] = -128
    bundles, starts = _bundles(wiring)
    sparse = active <= _SPARSE * wiring.cells
    return Workspace(
        bundles=bundles,
        starts=starts,
        # Per input: 1 for flooring the product, 0.5 for rounding the weight, and under 0.01 for
        # float32 itself. Cutting the responses to integers adds under 3 in all.
        error=math.ceil(1.51 * wiring.weights.shape[1]) + 3,
        window=np.array([0, WIDEST_SHIFT]),
        levels=aligned_zeros((2 * wiring.neurons * BLOCK,), np.int16),
        keys=keys,
        leaders=aligned_zeros((words * WORD // 4 if sparse else 0, HALF), np.int8),
        cuts=aligned_zeros((BLOCK,), np.int8),
        marks=aligned_zeros((2, words, HALF), np.int64),
        entries=np.empty(HALF * words * WORD + 1, np.uint32),
        places=np.empty(HALF * words * WORD, np.uint16),
        # The eight spare places put neighbouring rows into different cache sets.
        standings=aligned_zeros((HALF, words * WORD + FEW + 8), np.int64),
        tallies=aligned_zeros((4, HALF), np.int64),
    )


def _rounded_weights(wiring: Wiring) -> Array:
    """The weights, as large as int16 sums allow."""
    weights = wiring.weights.astype(np.float64)
    sizes = np.maximum(np.abs(weights), 1 / LARGEST_VALUE)
    scale = min(32767 / sizes.max(), (65534 - 4 * weights.shape[1]) / sizes.sum(axis=1).max())
    return np.asarray(np.rint(weights * scale), np.int16)


def _bundles(wiring: Wiring) -> tuple[Array, Array]:
    """Every cell's inputs in whole bundles, end to end, and where each cell's bundles start."""
    counts = np.maximum(-(-wiring.fan_ins // BUNDLE), 1)
    starts = np.concatenate(([0], np.cumsum(counts))).astype(np.int32)
    bundles = aligned_zeros((int(starts[-1]),), BUNDLE_TYPE)
    cells, slots = np.nonzero(wiring.weights)
    places = starts[cells] + slots // BUNDLE, slots % BUNDLE
    bundles["neurons"][places] = wiring.sources[cells, slots]
    bundles["rounded"][places] = _rounded_weights(wiring)[cells, slots]
    bundles["exact"][places] = wiring.weights[cells, slots]
    return bundles, starts
