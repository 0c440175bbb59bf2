"""Kernels that rank rows exactly, around NumPy's vectorised integer sort.

A sort key holds a value's leading bits above its column. Keys whose leading bits agree are
settled on the values themselves, so only equal values tie. A rank code is twice the average
rank, less one: a whole number from 1 to 2n - 1. Code 0 marks a value that is not finite.
"""

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel


@kernel
def pack_keys(values: Floats, column_mask: int, keys: Array, counts: Ints) -> None:
    """Fill `keys`, which sort as the values do with non-finite ones last, and count the finite."""
    lift = 8 * keys.itemsize - 32
    for row in range(values.shape[0]):
        count = 0
        for column in range(values.shape[1]):
            value = values[row, column] + 0.0  # minus zero becomes zero
            finite = abs(value) < np.inf
            bits = np.float32(value).view(np.int32)
            ordered = np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)) if finite else 0x7FFFFFFF
            keys[row, column] = ((ordered << lift) & ~column_mask) | column
            count += finite
        counts[row] = count


@inlined
def _column(key: int, column_mask: int) -> np.uint64:
    return np.uint64(key & column_mask)  # unsigned, so that no index is tested for its sign


@kernel
def _settle(values: Floats, keys: Array, column_mask: int, before: int, codes: Array) -> None:
    """Rank a run of keys that share their leading bits and follow `before` smaller ones."""
    size = len(keys)
    head = values[_column(keys[0], column_mask)]
    end = 1
    while end < size and values[_column(keys[end], column_mask)] == head:
        end += 1
    gap = size if end < size else 1
    while gap > 1:  # Shell's sort: a long run must not take quadratic time
        gap = (gap + 1) // 3
        for start in range(gap, size):
            key, place = keys[start], start
            value = values[_column(key, column_mask)]
            while place >= gap and values[_column(keys[place - gap], column_mask)] > value:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
        end = 0
    first = 0
    while first < size:
        head = values[_column(keys[first], column_mask)]
        while end < size and values[_column(keys[end], column_mask)] == head:
            end += 1
        for place in range(first, end):
            codes[_column(keys[np.uint64(place)], column_mask)] = 2 * before + first + end
        first = end


@kernel
def unpack_codes(values: Floats, keys: Array, column_mask: int, counts: Ints, codes: Array) -> None:
    """Turn sorted keys into rank codes. `codes` starts as zeros."""
    for row in range(values.shape[0]):
        order, ranked, count = keys[row], codes[row], counts[row]
        close = 0
        for place in range(count):
            ranked[_column(order[place], column_mask)] = 2 * place + 1
        for place in range(count - 1):
            close += (order[place] ^ order[place + 1]) & ~column_mask == 0
        first = 0
        while close:
            while (order[np.uint64(first)] ^ order[np.uint64(first + 1)]) & ~column_mask:
                first += 1
            end = first + 2
            while end < count and (order[first] ^ order[np.uint64(end)]) & ~column_mask == 0:
                end += 1
            _settle(values[row], order[first:end], column_mask, first, ranked)
            close -= end - first - 1
            first = end


@kernel
def correlate_codes(left: Array, right: Array, counts: Ints, out: Floats) -> None:
    """Pearson's correlation of each row's codes, which are 0 in the same places on both sides."""
    for row in range(left.shape[0]):
        both = left_squares = right_squares = np.int64(0)
        for column in range(left.shape[1]):
            a, b = np.int64(left[row, column]), np.int64(right[row, column])
            both += a * b
            left_squares += a * a
            right_squares += b * b
        centre = counts[row] ** 3  # the mean of n codes is n
        spread = np.sqrt(float(left_squares - centre) * float(right_squares - centre))
        out[row] = (both - centre) / spread


@kernel
def keep_codes(codes: Array, kept: Array, tally: Array, out: Array, counts: Ints) -> None:
    """Rank again among the places where `kept` is not 0. Codes are counted, and not sorted."""
    for row in range(len(codes)):
        old, new = codes[row], out[row]
        count = total = stop = np.int64(0)
        for column in range(len(old)):
            code = old[column] * np.uint16(kept[row, column] != 0)
            new[column] = code
            count += code != 0
            total += np.int64(code)
            stop = np.maximum(stop, np.int64(code) + 1)
        counts[row] = count
        if total > count * count:  # else they are the codes of so many stocks already
            tally[:stop] = 0
            for column in range(len(new)):
                tally[new[column]] += 1
            below = tally[0] = 0
            for code in range(1, stop):
                tied = tally[code]
                tally[code] = 2 * below + tied
                below += tied
            for column in range(len(new)):
                new[column] = tally[new[column]]


@kernel
def spread_segments(a: Floats, b: Floats, starts: Ints, out: Floats) -> None:
    """Lay each segment of `a` and of `b` on a row of `out`, keeping pairs that are both finite."""
    for segment in range(len(starts) - 1):
        for place in range(starts[segment + 1] - starts[segment]):
            x, y = a[starts[segment] + place], b[starts[segment] + place]
            if abs(x) < np.inf and abs(y) < np.inf:
                out[0, segment, place], out[1, segment, place] = x, y
