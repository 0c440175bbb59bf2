"""How the return changes along one axis, with the others held at the central cell's values."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from flytrader.reports.measures.unfilled import PAST_CAPACITY
from flytrader.studies.sweep.grid import moved
from flytrader.studies.sweep.plan import SweepPlan

_NOT_CHARGES = ("costs.min_turnover", "costs.max_participation", "costs.max_volume_share")
_SPREADS = ("seed", "schedule.offset")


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


def _growth(annual_return: float) -> float:
    return math.log(max(1 + annual_return, 1e-9))


def curves_of(plan: SweepPlan, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """`cost_curve` is the first of `cost_curves`, one for each charge that was varied."""
    lines = {key: line for key in plan.labels if len(line := _line(plan, rows, key)) > 1}

    def along(key: str, name: str = "values") -> dict[str, Any]:
        columns = {name: key, "annual_returns": "annual_return", "total_returns": "total_return"}
        return {title: [row[column] for row in lines[key]] for title, column in columns.items()}

    def cost_curve(key: str) -> dict[str, Any]:
        curve, hurdles = along(key), [row["benchmark_annual_return"] for row in lines[key]]
        costs, returns = curve["values"], curve["annual_returns"]
        return {
            "setting": key,
            **curve,
            "benchmark_annual_return": hurdles[0],
            "benchmark_total_return": lines[key][0]["benchmark_total_return"],
            "break_even_cash": break_even(costs, returns, [0.0] * len(costs)),
            "break_even_benchmark": break_even(costs, returns, hurdles),
        }

    def capital_curve(key: str) -> dict[str, Any]:
        """Money that could not be invested pays no costs, so it may seem to do better."""
        worst_yet = accumulate((row["held_back"] for row in lines[key]), max)
        past = [share > PAST_CAPACITY for share in worst_yet]
        return along(key, "capitals") | {"past_capacity": past}

    charges = [key for key in lines if key.startswith("costs.") and key not in _NOT_CHARGES]
    cost_curves = list(map(cost_curve, charges))
    return {
        "cost_curve": next(iter(cost_curves), None),
        "cost_curves": cost_curves,
        "capital_curve": capital_curve("ledger.capital") if "ledger.capital" in lines else None,
        "spreads": {key: along(key) for key in _SPREADS if key in lines},
    }


def _line(plan: SweepPlan, rows: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """The finished cells that differ from the central one in this number alone, in its order."""
    position, centre = list(plan.labels).index(key), plan.points[plan.centre]
    wanted = {moved(centre, position, place) for place in range(len(plan.labels[key]))}
    line = [
        row
        for point, row in zip(plan.points, rows, strict=True)
        if point in wanted
        and isinstance(row[key], int | float)
        and None not in (row["annual_return"], row["benchmark_annual_return"])
    ]
    return sorted(line, key=lambda row: row[key])
