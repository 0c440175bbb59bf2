"""How the return changes along one axis, with the others held at the central cell's values."""

from itertools import accumulate
from typing import Any

from flytrader.reports.measures.break_even import break_even_points
from flytrader.reports.measures.unfilled import PAST_CAPACITY
from flytrader.studies.sweep.grid import moved
from flytrader.studies.sweep.plan import SweepPlan

_NOT_CHARGES = ("costs.min_turnover", "costs.max_participation", "costs.max_volume_share")
_SPREADS = ("seed", "schedule.offset")


def curves_of(plan: SweepPlan, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """`cost_curve` is the first of `cost_curves`, one for each charge that was varied."""
    lines = {key: line for key in plan.labels if len(line := _line(plan, rows, key)) > 1}

    def along(key: str, name: str = "values") -> dict[str, Any]:
        columns = {name: key, "annual_returns": "annual_return", "total_returns": "total_return"}
        return {title: [row[column] for row in lines[key]] for title, column in columns.items()}

    def cost_curve(key: str) -> dict[str, Any]:
        return {"setting": key, **along(key), **break_even_points(key, lines[key])}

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
