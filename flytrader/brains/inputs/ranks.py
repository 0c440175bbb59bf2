"""Average-tie ranks, normal scores and Spearman's correlation. Only equal values tie."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.inputs.normal_table import score_tables
from flytrader.brains.inputs.rank_kernels import (
    correlate_codes,
    keep_codes,
    pack_keys,
    spread_segments,
    unpack_codes,
)
from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.errors import DataError
from flytrader.core.limits import MOST_STOCKS
from flytrader.core.pool import in_chunks

_NARROW = 2_048  # in wider rows, 32-bit keys keep too little of each value
_BLOCK = 65_536  # values that are ranked together


class Ranks(NamedTuple):
    """Along the last axis: twice each average rank less one, 0 if missing; and the finite count."""

    codes: Array
    counts: Ints


def ranks_of(values: Floats) -> Ranks:
    """Rank the finite values along the last axis."""
    width = values.shape[-1]
    if width > MOST_STOCKS:
        raise DataError(
            f"{width:,} stocks cannot be ranked together. Give at most {MOST_STOCKS:,}."
        )
    counts = np.empty(values.shape[:-1], np.int64)
    if not (values.flags.carray and values.dtype == np.float64):
        values = np.array(values, np.float64, order="C")
    rows = values.reshape(counts.size, width)
    keys = np.empty(rows.shape, np.int32 if width <= _NARROW else np.int64)
    codes = np.zeros(rows.shape, np.uint16)
    column_mask = (1 << (width - 1).bit_length()) - 1
    pack_keys(rows, column_mask, keys, counts.reshape(-1))
    keys.sort()
    unpack_codes(rows, keys, column_mask, counts.reshape(-1), codes)
    return Ranks(codes.reshape(values.shape), counts)


def order_of(codes: Array) -> Array:
    """Each row's columns by ascending rank code, the missing last. Ties keep their order."""
    keys = (codes - np.uint16(1)).astype(np.uint32) << np.uint32(16)
    keys |= np.arange(codes.shape[-1], dtype=np.uint32)
    keys.sort()
    return keys.astype(np.uint16)


def normal_scores(values: Floats) -> Floats:
    """Φ⁻¹((rank - ½)/n) among the n finite values along the last axis, clipped to ±2.5.

    Other values score 0, as does everything when n is below 3.
    """
    codes, counts = ranks_of(np.asarray(values))
    table, offsets = score_tables(counts)
    return table.take(codes + offsets[..., None])


def correlations(left: Ranks, right: Ranks) -> Floats:
    """Spearman's correlation of each pair of rows, which must be missing in the same places."""
    out = np.empty(len(left.counts))
    correlate_codes(left.codes, right.codes, left.counts, out)
    return out


def ranks_among(codes: Array, kept: Array) -> Ranks:
    """Rank codes, or some columns of them, ranked again where `kept` is not 0."""
    ranks = Ranks(np.empty(codes.shape, np.uint16), np.empty(len(codes), np.int64))
    keep_codes(codes, kept, np.empty(2 * MOST_STOCKS, np.uint16), *ranks)
    return ranks


def shared_correlations(left: Array, right: Array, fewest: int) -> Floats:
    """`correlations` of rank codes, over the places that both have; NaN with under `fewest`."""
    shared = ranks_among(left, right)
    return np.where(shared.counts < fewest, np.nan, correlations(shared, ranks_among(right, left)))


def rank_correlations(a: Floats, b: Floats, starts: Ints) -> Floats:
    """Spearman's correlation in each segment `starts[i]:starts[i + 1]` of two flat arrays.

    It uses the pairs that are both finite, and is NaN where either side is constant.
    """
    bounds = np.array(starts, np.int64)
    width = int(np.diff(bounds).max(initial=1))

    def block(first: int, stop: int) -> Floats:
        span = slice(bounds[first], bounds[stop])
        pairs = np.full((2, stop - first, width), np.nan)
        spread_segments(
            np.array(a[span], np.float64),
            np.array(b[span], np.float64),
            bounds[first : stop + 1] - bounds[first],
            pairs,
        )
        return correlations(ranks_of(pairs[0]), ranks_of(pairs[1]))

    return np.concatenate([np.empty(0), *in_chunks(block, len(bounds) - 1, _BLOCK // width + 1)])
