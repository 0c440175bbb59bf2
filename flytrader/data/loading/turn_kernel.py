"""Turns a frame's columns, as pandas stores them, into the rows of a price table."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.vectors import (
    absolute,
    as_bits,
    greater,
    halves,
    load_some,
    store_some,
    zipped,
)

_TILE = 8
_LARGEST = np.finfo(np.float64).max


@inlined
def _shuffled(tile: Any) -> Any:
    """A perfect shuffle of eight vectors. Three of them turn rows into columns."""
    a, b = halves(zipped(tile[0], tile[4])), halves(zipped(tile[1], tile[5]))
    c, d = halves(zipped(tile[2], tile[6])), halves(zipped(tile[3], tile[7]))
    return a[0], a[1], b[0], b[1], c[0], c[1], d[0], d[1]


@inlined
def _days(by_column: Floats, columns: Ints, place: int, day: int) -> Any:
    """Up to eight days of one column. Past the last column, that one stands in."""
    column, days = columns[min(place, len(columns) - 1)], by_column.shape[1]
    return load_some(by_column, column * days + day, _TILE, days - day)


@kernel
def turn(by_column: Floats, first: int, columns: Ints, out: Floats) -> bool:
    """`out[i, j] = by_column[columns[j], first + i]`. Returns whether any value is infinite."""
    infinite, width = 0, len(columns)
    for left in range(0, width, _TILE):
        for top in range(0, len(out), _TILE):
            day = first + top
            tile = (
                _days(by_column, columns, left, day),
                _days(by_column, columns, left + 1, day),
                _days(by_column, columns, left + 2, day),
                _days(by_column, columns, left + 3, day),
                _days(by_column, columns, left + 4, day),
                _days(by_column, columns, left + 5, day),
                _days(by_column, columns, left + 6, day),
                _days(by_column, columns, left + 7, day),
            )
            tile = _shuffled(_shuffled(_shuffled(tile)))
            for row in range(_TILE):
                if top + row < len(out):
                    store_some(out, (top + row) * width + left, tile[row], width - left)
                    infinite |= as_bits(greater(absolute(tile[row]), _LARGEST))
    return infinite != 0
