"""Refuses a run whose tables cannot fit, before it builds the first."""

from flytrader.core.limits import require_memory
from flytrader.data.panel.panel import Panel
from flytrader.studies.run.job import Job


def require_room(job: Job, panel: Panel) -> None:
    """It counts only the tables of days by stocks that are certain, and not yet built."""
    if "returns" in vars(panel):
        return
    costs, rules, picks = job.settings.costs, job.settings.rules, job.strategy.weights is None
    has_volume = panel.market.volume is not None
    impact = has_volume and costs.impact is None and bool(costs.impact_scale and costs.max_impact)
    capped = rules.actual_order_size and costs.max_participation is not None
    filtered = picks and bool(costs.min_turnover) and isinstance(costs.min_turnover, float)
    tables = {
        "returns": picks or impact or not rules.positions_ledger,
        "turnover": has_volume and (capped or filtered) and "median_turnover" not in vars(panel),
        "illiquidity": impact,
        "volatility": impact and rules.actual_order_size and bool(costs.square_root),
    }
    days, stocks = panel.close.shape
    size = days * stocks * (8 * sum(tables.values()) + picks)  # and a byte for eligibility
    require_memory(f"A run on {days:,} days by {stocks:,} stocks", size)
