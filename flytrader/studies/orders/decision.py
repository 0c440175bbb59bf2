"""One decision, on the last day, for a real account."""

from dataclasses import replace

from flytrader.brains.settings import Settings
from flytrader.core.errors import DataError
from flytrader.data.panel.panel import Panel
from flytrader.engine.portfolio.given import given_record
from flytrader.engine.portfolio.registry import portfolio_kind
from flytrader.engine.real_account import take_up
from flytrader.engine.record import Record
from flytrader.engine.trader import Trader
from flytrader.studies.orders.account import Valued
from flytrader.studies.orders.members import seat_members
from flytrader.studies.run.driver import Past, drive, shortfall_notes
from flytrader.studies.run.given_dates import fitted_to
from flytrader.studies.run.job import Job
from flytrader.studies.run.scheduled_mix import require_plausible
from flytrader.studies.run.stages import BACKTEST


def decide(
    job: Job, past: Past | None, panel: Panel, row: int, valued: Valued, settings: Settings
) -> Record:
    """A record whose orders are all open. `settings` have the real account's lots and costs."""
    weights = fitted_to(panel, job.strategy, settings).weights
    if weights is None:
        return _by_brains(job, past, row, valued, settings)
    if weights.fixed:
        require_plausible(weights, settings)
    record = given_record(panel, settings, weights, row, row, BACKTEST)
    take_up(record, valued.account(), row)
    record.ledger.follow()
    record.notes = ()
    return record


def _by_brains(job: Job, past: Past | None, row: int, valued: Valued, settings: Settings) -> Record:
    """They trade and learn up to that day as in a backtest, and then meet the real account."""
    course = drive(replace(job, leaves_last_day=True), past)
    earlier, brains = course.trader, course.brains
    assert earlier is not None and brains is not None
    timeline, simulated, number = earlier.timeline, earlier.record, len(earlier.timeline) - 1
    if not timeline.count(number):
        raise DataError(
            f"No stock is eligible on {timeline.panel.dates[row]}. A stock needs 60 days of "
            "prices, few days without a change, and a daily value traded of costs.min_turnover. "
            "See whether the last day's prices are complete."
        )
    decided_already = simulated.weeks[-1:] == [number]
    if not decided_already:
        earlier.learn(settings.learning.online)

    trader = Trader(timeline, earlier.untils, brains.picker, brains.timer, settings)
    trader.next_week = number
    kind = portfolio_kind(job.strategy.portfolio, brains.picker, settings)
    record = trader.open_account(kind=kind, allocator=brains.allocator)
    take_up(record, valued.account(simulated), row)
    trader.prepare()
    week = trader.observe(number)
    assert week is not None
    sees_account = any(brain.sees_account for brain in brains[:2])
    if decided_already and not sees_account:
        scores, direction = simulated.scores[-1], simulated.taken_directions[-1]
    else:
        scores, direction = trader.score(week, None)
    before = len(simulated.weeks) - 1 - decided_already
    seat_members(record, simulated, before, week, scores, direction)
    trader.place(week, BACKTEST, scores, direction, trader.portfolio(week, scores, direction))
    trader.advance()
    record.notes = (*brains.picker.notes, *shortfall_notes(trader.shortfalls))
    return record
