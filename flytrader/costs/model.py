"""The cost model: from the settings and a panel to the coefficients that the ledger charges."""

from collections.abc import Mapping

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.settings.general import GeneralSettings
from flytrader.costs.charges import Charges
from flytrader.costs.given import constant, given_table, key_of
from flytrader.costs.impact import illiquidities, square_roots
from flytrader.costs.spreads import half_spreads
from flytrader.costs.volatility import volatilities
from flytrader.data.panel.panel import Panel

_FREE = constant(0.0)
_UNLIMITED = constant(np.inf)


def charges_of(panel: Panel, settings: GeneralSettings) -> tuple[Charges, tuple[str, ...]]:
    """The coefficients, and notes for the user on where they come from.

    Only the tables that these settings need are built, and they are kept with the panel.
    """
    costs, rules = settings.costs, settings.rules
    assert panel.money.account == settings.ledger.currency
    assert panel.money.turnover == "USD" or not costs.count_dollars
    notes: list[str] = []
    half_spread = _half_spread(panel, settings, notes)
    commission, buy_tax, sell_tax, borrow = (
        given_table(panel, costs, name) for name in ("commission", "buy_tax", "sell_tax", "borrow")
    )
    notes += commission.notes + buy_tax.notes + sell_tax.notes + borrow.notes
    if isinstance(costs.min_turnover, Mapping):
        notes += given_table(panel, costs, "min_turnover").notes
    if rules.basket_borrow and settings.book.short == "basket" and borrow.table.size > 1:
        notes.append(
            f"costs.borrow differs by stock; a short basket pays {borrow.general:.2%} a year, "
            'which the entry "*" of a table sets.'
        )
    illiquidity, square_root = _impact(panel, settings, notes)
    rooted, participation = square_root.any(), _participation(panel, settings, notes)
    turnover = panel.median_turnover if rooted or participation < np.inf else _UNLIMITED
    if panel.money.account != panel.money.turnover and rules.actual_order_size:
        illiquidity, turnover = _in_account_currency(panel, illiquidity, turnover)
    charges = Charges(
        half_spread=half_spread,
        illiquidity=illiquidity,
        square_root=square_root,
        volatility=volatilities(panel) if rooted else _FREE,
        commission=commission.table,
        buy_tax=buy_tax.table,
        sell_tax=sell_tax.table,
        borrow=borrow.table,
        turnover=turnover,
        spread_scale=costs.spread_scale,
        impact_scale=costs.impact_scale,
        max_impact=costs.max_impact,
        min_commission=costs.min_commission,
        fixed_fee=costs.fixed_fee,
        participation=participation,
        margin=costs.margin,
        basket_fee=costs.basket_fee,
        basket_borrow=borrow.general if rules.basket_borrow else 0.0,
        actual_size=rules.actual_order_size,
    )
    return charges, tuple(notes)


def _in_account_currency(panel: Panel, illiquidity: Floats, turnover: Floats) -> list[Floats]:
    """The two tables that meet an order's size, at the rate that is known on each row."""
    dollars = panel.turnover_rates((panel.money.account,))

    def converted(table: Floats, by: np.ufunc) -> Floats:
        def build() -> Floats:
            values: Floats = by(table, dollars)
            return frozen(values)

        if table.size == 1:
            return build() if 0 < table[0, 0] < np.inf else table
        # The table is kept too, so that its id is no other's.
        return panel.memo.keep(("converted", id(table)), lambda: (build(), table))[0]

    return [converted(illiquidity, np.multiply), converted(turnover, np.divide)]


def _half_spread(panel: Panel, settings: GeneralSettings, notes: list[str]) -> Floats:
    costs, rules = settings.costs, settings.rules
    if costs.spread_scale == 0:
        return _FREE
    given = given_table(panel, costs, "half_spread")
    if isinstance(costs.half_spread, float):
        return given.table
    key = ("half_spread", rules.dated_spreads, rules.invariant_spreads, key_of(costs.half_spread))
    table, sources = panel.memo.keep(key, lambda: half_spreads(panel, given.table, rules))
    notes += given.notes + sources
    return table


def _impact(panel: Panel, settings: GeneralSettings, notes: list[str]) -> tuple[Floats, Floats]:
    """`Charges.illiquidity` and `Charges.square_root`."""
    costs, actual_size = settings.costs, settings.rules.actual_order_size
    if costs.impact_scale == 0 or costs.max_impact == 0:
        return _FREE, _FREE
    given, multiple = given_table(panel, costs, "impact"), costs.square_root if actual_size else 0.0
    notes += given.notes

    def build() -> tuple[Floats, Floats]:
        return illiquidities(panel, given.table, actual_size), square_roots(given.table, multiple)

    if given.table.size == 1:
        return build()
    return panel.memo.keep(("impact", actual_size, multiple, key_of(costs.impact)), build)


def _participation(panel: Panel, settings: GeneralSettings, notes: list[str]) -> float:
    if not settings.rules.actual_order_size or settings.costs.max_participation is None:
        return np.inf
    if panel.market.volume is None:
        notes.append("The market has no volume, so orders of any size fill in a day.")
        return np.inf
    return settings.costs.max_participation
