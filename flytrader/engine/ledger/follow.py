"""The one kernel that does accounting: for a brain, given weights and random pickers alike."""

from collections.abc import Callable

from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import (
    Accounts,
    Journal,
    Part,
    Plan,
    Tape,
    Target,
    Terms,
    recording,
)
from flytrader.engine.ledger.positions import advance_positions, place_orders
from flytrader.engine.ledger.weights import advance_weights, place_weights

PREFETCHED_DAYS = 7
_PRICES_PER_LINE = 8  # of the processor's cache


@inlined
def _prefetch_prices(tape: Tape, plan: Plan, week: int) -> None:
    """A book's prices lie far apart in memory, and waiting for each in turn is most of the work."""
    stocks, row = tape.close.shape[1], plan.rows[week]
    if (plan.starts[week + 1] - plan.starts[week]) * _PRICES_PER_LINE > 2 * stocks:
        return  # so many lie close together
    for day in range(row + 1, min(plan.untils[week], row + PREFETCHED_DAYS) + 1):
        for stock in plan.stocks[0, plan.starts[week] : plan.starts[week + 1]]:
            prefetch(tape.close, day * stocks + stock)


@kernel
def place(plan: Plan, week: int, row: int, until: int, target: Target) -> bool:
    """Make the target decision `week` of the plan, after those before it; false if it is full."""
    terms, first = target.terms[0], plan.starts[week]
    if first + terms.count > len(plan.weights):
        return False
    for entry in range(terms.count):
        plan.stocks[0, first + entry] = target.stocks[entry]
        plan.weights[first + entry] = target.weights[entry]
        plan.drifts[first + entry] = target.drifts[entry]
    plan.rows[week], plan.untils[week], plan.starts[week + 1] = row, until, first + terms.count
    plan.basket[week], plan.leaver_weight[week] = terms.basket, terms.leaver_weight
    return True


@inlined
def _follow(
    tape: Tape,
    plan: Plan,
    accounts: Accounts,
    journal: Journal,
    stop: int,
    by_weights: Part,
    by_positions: Part,
    dividends: Part,
) -> bool:
    """Carry every account through the decisions before `stop`, from wherever it stands.

    Returns false, having lost nothing, if the journal needs more room first. All accounts go
    through a week before any goes on, so that the week's prices stay in the processor's cache.
    """
    positions = by_positions is not None
    for week in range(max(accounts.totals[0].placed - 1, 0), stop):
        first, last = plan.starts[week], plan.starts[week + 1]
        row, until = plan.rows[week], plan.untils[week]
        decides_again = week + 1 < len(plan.rows)
        if by_positions is not None and week + 1 < stop:
            _prefetch_prices(tape, plan, week + 1)
        for number in range(len(accounts.totals)):
            account, slots = accounts.totals[number], accounts.slots[number]
            while not account.ruined:
                placing = account.placed == week
                fills_now = account.rolling and tape.terms.fill_lag == 0
                if not (placing or fills_now or account.day < until):
                    break
                most_entries = (account.count + account.claim_count + last - first + 2) * (
                    7 if positions else until - row + 3
                )
                if recording(journal) and journal.used[0] + most_entries > len(journal.entries):
                    return False
                if placing:
                    stocks, weights = plan.stocks[number, first:last], plan.weights[first:last]
                    account.day, account.basket_target = row, plan.basket[week]
                    slot_of = accounts.slot_of
                    if by_positions is not None:  # an expired order is noted under its own week
                        targets = stocks, weights, plan.drifts[first:last]
                        place_orders(tape, journal, account, slots, slot_of, targets)
                    account.placed += 1
                    if by_weights is not None:
                        aims = stocks, weights, plan.leaver_weight[week]
                        place_weights(tape, journal, account, slots, slot_of, accounts.queue, aims)
                elif by_positions is not None:
                    claims, queue = accounts.claims[number], accounts.queue
                    advance_positions(
                        tape,
                        journal,
                        account,
                        slots,
                        claims,
                        queue,
                        until,
                        decides_again,
                        dividends,
                    )
                elif by_weights is not None:
                    advance_weights(tape, journal, account, slots, row, until)
            accounts.marks[number, week + 1] = account.equity
    return True


@kernel
def _follow_weights(tape: Tape, plan: Plan, held: Accounts, journal: Journal, stop: int) -> bool:
    return _follow(tape, plan, held, journal, stop, True, None, None)


@kernel
def _follow_units(tape: Tape, plan: Plan, held: Accounts, journal: Journal, stop: int) -> bool:
    return _follow(tape, plan, held, journal, stop, None, True, None)


@kernel
def _follow_shares(tape: Tape, plan: Plan, held: Accounts, journal: Journal, stop: int) -> bool:
    return _follow(tape, plan, held, journal, stop, None, True, True)


def follower(terms: Terms) -> Callable[[Tape, Plan, Accounts, Journal, int], bool]:
    """`_follow`, compiled with only the parts that these terms need."""
    if not terms.keeps_positions:
        return _follow_weights
    return _follow_shares if terms.whole_shares else _follow_units
