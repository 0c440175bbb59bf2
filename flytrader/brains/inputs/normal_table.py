"""The normal score of every rank code among n values."""

import math
from functools import lru_cache
from itertools import accumulate

import numpy as np

from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.compiled.compile import kernel

CLIP = 2.5

# Numerators and denominators of Wichura's algorithm AS 241 (Applied Statistics 37, 1988).
_CENTRE = (
    (2.5090809287301226727e3, 5.2264952788528545610e3),
    (3.3430575583588128105e4, 2.8729085735721942674e4),
    (6.7265770927008700853e4, 3.9307895800092710610e4),
    (4.5921953931549871457e4, 2.1213794301586595867e4),
    (1.3731693765509461125e4, 5.3941960214247511077e3),
    (1.9715909503065514427e3, 6.8718700749205790830e2),
    (1.3314166789178437745e2, 4.2313330701600911252e1),
    (3.3871328727963666080e0, 1.0),
)
_TAIL = (
    (7.74545014278341407640e-4, 1.05075007164441684324e-9),
    (2.27238449892691845833e-2, 5.47593808499534494600e-4),
    (2.41780725177450611770e-1, 1.51986665636164571966e-2),
    (1.27045825245236838258e0, 1.48103976427480074590e-1),
    (3.64784832476320460504e0, 6.89767334985100004550e-1),
    (5.76949722146069140550e0, 1.67638483018380384940e0),
    (4.63033784615654529590e0, 2.05319162663775882187e0),
    (1.42343711074968357734e0, 1.0),
)


@kernel
def _fill_quantiles(table: Floats) -> None:
    for code in range(1, len(table)):
        share = code / len(table)
        offset = share - 0.5
        if abs(offset) <= 0.425:
            terms, at, scale = _CENTRE, 0.180625 - offset * offset, offset
        else:
            at = math.sqrt(-math.log(min(share, 1 - share))) - 1.6
            terms, scale = _TAIL, math.copysign(1.0, offset)
        top = bottom = 0.0
        for above, below in terms:
            top, bottom = top * at + above, bottom * at + below
        table[code] = min(max(scale * top / bottom, -CLIP), CLIP)


@lru_cache(maxsize=512)
def _table(count: int) -> Floats:
    table = np.zeros(max(2 * count, 1))
    if count >= 3:
        _fill_quantiles(table)
    return frozen(table)


def score_tables(counts: Ints) -> tuple[Floats, Ints]:
    """Tables end to end, and where each count's begins: a score is `table[offset + code]`."""
    occurrences = np.bincount(counts.ravel(), minlength=1)
    distinct = occurrences.nonzero()[0]
    tables = [_table(0), *map(_table, distinct.tolist())]
    offsets = np.zeros(len(occurrences), np.int64)
    offsets[distinct] = list(accumulate(map(len, tables[:-1])))
    return np.concatenate(tables), offsets[counts]
