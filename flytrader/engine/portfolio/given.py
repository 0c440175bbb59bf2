"""Given weights: a whole plan in advance, so no Python runs between decisions."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Dates, Ints, sums_between
from flytrader.core.errors import DataError, some
from flytrader.core.memo import Memo
from flytrader.costs.model import charges_of
from flytrader.data.loading.targets import Targets
from flytrader.data.panel.panel import Panel
from flytrader.engine.events import Announcer, Listener
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.ledger.ledger import Ledger, tape_of
from flytrader.engine.portfolio.portfolio import exceeds, too_levered
from flytrader.engine.record import Record


def standing_targets(panel: Panel, dates: Dates, first: int, last: int) -> tuple[Ints, Ints]:
    """The rows from `first` to `last` on which a target takes effect, and which target that is.

    One dated on a closed day waits for the next close, so it is never used before its date. The
    latest one before `first` takes effect on `first`.
    """
    rows = np.maximum(np.searchsorted(panel.dates, dates), first)
    latest = np.flatnonzero((np.diff(rows, append=len(panel.dates) + 1) > 0) & (rows <= last))
    if not len(latest):
        raise DataError(
            f"The given targets start on {dates[0]}, after the run's last day, "
            f"{panel.dates[last]}. Give targets or dates that overlap."
        )
    return rows[latest], latest


def plan_of(
    panel: Panel, targets: Targets, first: int, last: int, settings: Settings
) -> tuple[Plan, list[str]]:
    """The plan for given weights, and notes on whatever could not be taken as given.

    Without a ledger of positions, no order can wait for a stock's first price.
    """
    rows, used = standing_targets(panel, targets.dates, first, last)
    sizes = np.diff(targets.starts)[used]
    starts = np.append(0, np.cumsum(sizes))
    entries: slice | Ints = slice(targets.starts[used[0]], targets.starts[used[-1] + 1])
    if len(used) <= used[-1] - used[0]:
        entries = np.arange(starts[-1]) + np.repeat(targets.starts[used] - starts[:-1], sizes)
    weights, notes = targets.values[entries].copy(), []
    if moved := np.count_nonzero(panel.dates[rows[1:]] != targets.dates[used[1:]]):
        notes.append(
            f"The market was closed on {moved} of the weights' dates; each waited for the next "
            "trading day."
        )
    gross = sums_between(np.abs(weights), starts)
    if exceeds(gross.max(), settings.ledger.max_leverage):
        day = targets.dates[used[gross.argmax()]]
        raise DataError(f"The weights of {day} {too_levered(gross.max(), settings)}")
    stocks = targets.columns[entries].astype(np.int64)
    waits = settings.rules.positions_ledger
    if (
        not waits
        and (unlisted := np.isnan(panel.share_price(np.repeat(rows, sizes), stocks))).any()
    ):
        names = (panel.market.tickers[stock] for stock in np.unique(stocks[unlisted]))
        notes.append(f"Weights dated before a stock's first price stayed in cash: {some(names)}.")
        stocks, weights = stocks[~unlisted], weights[~unlisted]
        starts = np.append(0, np.cumsum(~unlisted))[starts]
    plan = Plan(
        rows=rows,
        untils=np.append(rows[1:], last),
        starts=starts,
        stocks=stocks[np.newaxis],
        weights=weights,
        drifts=np.full(len(weights), settings.book.drift or 0.0),
        basket=np.zeros(len(rows)),
        leaver_weight=np.full(len(rows), np.nan),
    )
    return plan, notes


def given_record(
    panel: Panel, settings: Settings, targets: Targets, first: int, last: int, stage: str
) -> Record:
    """An account that is ready to follow the weights."""
    terms = (settings.rules.positions_ledger, settings.book.drift, settings.ledger.max_leverage)
    # Keeping the targets too keeps their id from passing to other ones.
    _, plan, notes, plan_memo = panel.memo.keep("given plans", lambda: Memo(2)).keep(
        (id(targets), first, last, *terms),
        lambda: (targets, *plan_of(panel, targets, first, last, settings), Memo()),
    )
    charges, cost_notes = charges_of(panel, settings)
    ledger = Ledger(tape_of(panel, settings, charges), plan, settings.ledger.capital)
    stages = [stage] * len(plan.rows)
    return Record(panel, settings, ledger, (*notes, *cost_notes), stages, plan_memo=plan_memo)


def follow_weights(record: Record, listener: Listener | None = None) -> None:
    ledger = record.ledger
    if listener is None:
        ledger.follow()
        return
    announcer = Announcer(listener, record.panel, ledger)
    for week in range(record.decisions, len(ledger.plan.rows)):
        if not ledger.account["ruined"]:
            announcer.rebalance(week, {})
            ledger.follow(week + 1)
            announcer.days(week)
