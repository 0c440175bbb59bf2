"""Kernels for eligibility, and for the mean returns of the eligible stocks."""

import numpy as np

from flytrader.core.arrays import Bools, Floats, Ints
from flytrader.core.compiled.compile import kernel

LEAST_RETURNS = 50


@kernel
def mark_active(returns: Floats, window: int, counts: Ints, out: Bools) -> None:
    """Mark the last rows where the window has enough returns, and under 30% of them are 0.

    `counts` is scratch space of zeros, 2 by stocks.
    """
    present, flat, skipped = counts[0], counts[1], len(returns) - len(out)
    for t in range(len(returns)):
        newest, oldest, full = returns[t], returns[max(t - window, 0)], t >= window
        for j in range(len(newest)):
            new, old = newest[j], oldest[j]
            present[j] += (1 if new == new else 0) - (1 if full & (old == old) else 0)
            flat[j] += (1 if new == 0 else 0) - (1 if full & (old == 0) else 0)
        if t >= skipped:
            active = out[t - skipped]
            for j in range(len(active)):
                active[j] = (present[j] >= LEAST_RETURNS) & (10 * flat[j] < 3 * present[j])


@kernel
def chosen_means(logs: Floats, simple: Floats, chosen: Bools, out: Floats) -> None:
    """Each row's mean log and mean simple return over the chosen stocks that have one."""
    for t in range(len(logs)):
        row, simple_row, picks = logs[t], simple[t], chosen[t]
        total = simple_total = 0.0
        count = 0
        for j in range(len(row)):
            value, simple_value = row[j], simple_row[j]
            counted = picks[j] & (value == value)
            total += value if counted else 0.0
            simple_total += simple_value if counted else 0.0
            count += counted
        out[t, 0] = total / count if count else np.nan
        out[t, 1] = simple_total / count if count else np.nan
