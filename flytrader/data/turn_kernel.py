"""Turns a frame's columns, as pandas stores them, into the rows of a price table."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compile import kernel

_TILE = 8  # columns that are read in step, so that each row gets a whole cache line


@kernel
def turn(by_column: Floats, rows: Ints, columns: Ints, out: Floats) -> bool:
    """`out[i, j] = by_column[columns[j], rows[i]]`. Returns whether any value is infinite."""
    infinite = False
    for left in range(0, len(columns), _TILE):
        tile = columns[left : left + _TILE]
        for i in range(len(rows)):
            row, line = np.uint64(rows[i]), out[i, left : left + _TILE]
            for j in range(len(tile)):
                line[j] = value = by_column[np.uint64(tile[j]), row]
                infinite |= abs(value) == np.inf
    return infinite
