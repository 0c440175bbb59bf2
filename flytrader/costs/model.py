"""The cost model: from the settings and a panel to the coefficients that the ledger charges."""

from collections.abc import Mapping

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.settings.general import GeneralSettings
from flytrader.costs.charges import Charges
from flytrader.costs.given import constant, given_table, key_of
from flytrader.costs.impact import illiquidities
from flytrader.costs.spreads import half_spreads
from flytrader.data.panel.panel import Panel

_FREE = constant(0.0)
_UNLIMITED = constant(np.inf)


def charges_of(panel: Panel, settings: GeneralSettings) -> tuple[Charges, tuple[str, ...]]:
    """The coefficients, and notes for the user on where they come from.

    Only the tables that these settings need are built, and they are kept with the panel.
    """
    costs, rules = settings.costs, settings.rules
    notes: list[str] = []
    half_spread = _half_spread(panel, settings, notes)
    commission, sell_tax, borrow = (
        given_table(panel, costs, name) for name in ("commission", "sell_tax", "borrow")
    )
    notes += commission.notes + sell_tax.notes + borrow.notes
    if isinstance(costs.min_turnover, Mapping):
        notes += given_table(panel, costs, "min_turnover").notes
    if rules.basket_borrow and settings.book.short == "basket" and borrow.table.size > 1:
        notes.append(
            f"costs.borrow differs by stock; a short basket pays {borrow.general:.2%} a year, "
            'which the entry "*" of a table sets.'
        )
    charges = Charges(
        half_spread=half_spread,
        illiquidity=_illiquidity(panel, settings, notes),
        commission=commission.table,
        sell_tax=sell_tax.table,
        borrow=borrow.table,
        turnover=_capping_turnover(panel, settings, notes),
        spread_scale=costs.spread_scale,
        impact_scale=costs.impact_scale,
        max_impact=costs.max_impact,
        min_commission=costs.min_commission,
        participation=costs.max_participation or 1.0,
        basket_fee=costs.basket_fee,
        basket_borrow=borrow.general if rules.basket_borrow else 0.0,
        actual_size=rules.actual_order_size,
    )
    return charges, tuple(notes)


def _half_spread(panel: Panel, settings: GeneralSettings, notes: list[str]) -> Floats:
    costs, dated = settings.costs, settings.rules.dated_spreads
    if costs.spread_scale == 0:
        return _FREE
    given = given_table(panel, costs, "half_spread")
    if isinstance(costs.half_spread, float):
        return given.table
    key = ("half_spread", dated, key_of(costs.half_spread))
    table, sources = panel.memo.keep(key, lambda: half_spreads(panel, given.table, dated))
    notes += given.notes + sources
    return table


def _illiquidity(panel: Panel, settings: GeneralSettings, notes: list[str]) -> Floats:
    costs, complete = settings.costs, settings.rules.actual_order_size
    if costs.impact_scale == 0 or costs.max_impact == 0:
        return _FREE
    given = given_table(panel, costs, "impact")
    notes += given.notes
    if given.table.size == 1:
        return illiquidities(panel, given.table, complete)
    key = ("impact", complete, key_of(costs.impact))
    return panel.memo.keep(key, lambda: illiquidities(panel, given.table, complete))


def _capping_turnover(panel: Panel, settings: GeneralSettings, notes: list[str]) -> Floats:
    if not settings.rules.actual_order_size or settings.costs.max_participation is None:
        return _UNLIMITED
    if panel.market.volume is None:
        notes.append("The market has no volume, so orders of any size fill in a day.")
        return _UNLIMITED
    return panel.median_turnover
