"""Kernels of the pooled regression. Sums run in column order, so absent stocks change no bit."""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel

TERMS = 6  # a constant and five predictors


@inlined
def _terms(codes: Array, table: Floats, offsets: Ints, stock: int) -> tuple[float, ...]:
    return (
        1.0,
        table[np.uint64(offsets[0] + codes[0, stock])],
        table[np.uint64(offsets[1] + codes[1, stock])],
        table[np.uint64(offsets[2] + codes[2, stock])],
        table[np.uint64(offsets[3] + codes[3, stock])],
        table[np.uint64(offsets[4] + codes[4, stock])],
    )


@kernel
def sum_products(codes: Array, table: Floats, offsets: Ints, targets: Floats, out: Floats) -> None:
    """Each fit day's normal equations, over stocks with a target: X'X, then a column of X'y."""
    for fit in range(len(targets)):
        sums = out[fit]
        for i in range(TERMS):
            for j in range(TERMS + 1):
                sums[i, j] = 0.0
        for stock in range(targets.shape[1]):
            target = targets[fit, stock]
            if target == target:
                terms = _terms(codes[fit], table, offsets[fit], stock)
                for i in range(TERMS):
                    for j in range(i, TERMS):
                        sums[i, j] += terms[i] * terms[j]
                    sums[i, TERMS] += terms[i] * target
        for i in range(TERMS):
            for j in range(i):
                sums[i, j] = sums[j, i]


@kernel
def predict(codes: Array, table: Floats, offsets: Ints, weights: Floats, out: Floats) -> None:
    for fit in range(len(out)):
        for stock in range(out.shape[1]):
            terms = _terms(codes[fit], table, offsets[fit], stock)
            forecast = 0.0
            for i in range(TERMS):
                forecast += terms[i] * weights[fit, i]
            out[fit, stock] = forecast
