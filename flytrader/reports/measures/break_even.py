"""The cost at which a return is used up."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any


def break_even(
    costs: Sequence[float], returns: Sequence[float], hurdles: Sequence[float]
) -> float | None:
    """The cost at which the return first falls to the hurdle; None if the costs do not span it.

    Charges compound, so log growth is nearly linear in them, and that is what is interpolated.
    """
    leads = [_growth(own) - _growth(other) for own, other in zip(returns, hurdles, strict=True)]
    if leads[0] <= 0:
        return costs[0] if leads[0] == 0 else None
    for (low, before), (high, after) in pairwise(zip(costs, leads, strict=True)):
        if after <= 0:
            return low + (high - low) * before / (before - after)
    return None


def break_even_points(key: str, line: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Of a sweep's cells that differ in that cost alone, from the cheapest."""
    costs, returns, hurdles = (
        [row[name] for row in line] for name in (key, "annual_return", "benchmark_annual_return")
    )
    return {
        "benchmark_annual_return": hurdles[0],
        "benchmark_total_return": line[0]["benchmark_total_return"],
        "break_even_cash": break_even(costs, returns, [0.0] * len(costs)),
        "break_even_benchmark": break_even(costs, returns, hurdles),
    }


def _growth(annual_return: float) -> float:
    return math.log(max(1 + annual_return, 1e-9))
