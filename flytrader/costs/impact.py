"""The coefficients of impact: Amihud's (2002) move per USD ordered, and the square root's."""

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.pool import in_chunks
from flytrader.costs.charges import REFERENCE_ORDER
from flytrader.costs.given import constant, require_volume
from flytrader.costs.volatility import ASSUMED_VOLATILITY
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rolling import carry_forward, rows_per_chunk

# Any order of a dollar or more then pays `costs.max_impact`.
_UNTRADED = 1.0


def illiquidities(panel: Panel, given: Floats, complete: bool) -> Floats:
    """The user's own impacts of a reference order, per USD; where they are NaN, the estimate.

    If `complete`, the estimate uses however little history there is, and is never NaN.
    """
    unknown = np.isnan(given)
    if not unknown.any():
        return frozen(given / REFERENCE_ORDER)
    require_volume(panel, "the impact estimate")
    estimate = panel.memo.keep(("illiquidity", complete), lambda: _estimate(panel, complete))
    if unknown.all():
        return estimate
    return frozen(np.where(unknown, estimate, given / REFERENCE_ORDER))


def square_roots(given: Floats, multiple: float) -> Floats:
    """`multiple` where the user's own impacts are NaN, and 0 where they replace the estimate."""
    unknown = np.isnan(given)
    if multiple == 0 or not unknown.any():
        return constant(0.0)
    return frozen(unknown * multiple)


def _estimate(panel: Panel, complete: bool) -> Floats:
    rows = np.arange(len(panel.dates))
    if not complete:
        return frozen(panel.illiquidity(rows))
    table, turnover = panel.illiquidity(rows, least=1), panel.turnover_parts

    def assume_first_days(start: int, stop: int) -> None:
        values, traded = table[start:stop], turnover.part(start, stop)
        unseen = np.isnan(values) & (traded > 0)
        values[unseen] = ASSUMED_VOLATILITY / traded[unseen]

    in_chunks(assume_first_days, len(rows), rows_per_chunk(table.shape[1]))
    return frozen(carry_forward(table, _UNTRADED))
