"""Random pickers: a plan's shape and turnover, filled with stocks drawn by chance."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Ints
from flytrader.core.compiled.bits import scrambled
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import Plan

ATTEMPTS = 4  # among peers, then among all; each first without the stocks that were just sold


class Pools(NamedTuple):
    """Where the stand-ins are drawn from."""

    allowed: Bools  # decisions by stocks
    stocks: Array  # int32: each decision's allowed stocks, end to end, group by group
    edges: Ints  # decisions by groups + 1: where each group lies in `stocks`
    groups: Array  # int8: the group of each plan entry's own stock; -1 if that is not allowed
    must_sell: bool  # a stock may not be kept once it stops being allowed


class Scratch(NamedTuple):
    held_in: Ints  # by stock: the last week in which the picker held it
    spent_in: Ints  # attempts by groups: the last week in which nothing was left to draw
    next_leaver: Ints  # by side: the first entry that may still be spare


@kernel
def trace_positions(plan: Plan, entry_of: Ints, continues: Ints, ends: Bools) -> None:
    """For each entry: the one of the week before that it continues, or -1; and whether it ends.

    A position that changes sides continues, so its stand-in changes sides too.
    """
    for week in range(len(plan.rows)):
        previous = plan.starts[max(week - 1, 0)]
        for entry in range(plan.starts[week], plan.starts[week + 1]):
            before = entry_of[plan.stocks[0, entry]]
            continues[entry], ends[entry] = before if before >= previous else -1, True
            if before >= previous:
                ends[before] = False
            entry_of[plan.stocks[0, entry]] = entry


@inlined
def _below(state: Array, count: int) -> int:
    """A uniform draw from range(count)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    high = scrambled(state[0]) >> np.uint64(32)
    high ^= high >> np.uint64(31)  # undoes SplitMix64's last step, which stored draws did not take
    return int(np.int64((high * np.uint64(count)) >> np.uint64(32)))


@inlined
def _draw(state: Array, stocks: Array, held_in: Ints, since: int) -> int:
    """A uniform draw from those of `stocks` not held since week `since`; -1 if there is none."""
    any_free = True
    while any_free:
        for _ in range(len(stocks)):
            stock = int(stocks[_below(state, len(stocks))])
            if held_in[stock] < since:
                return stock
        any_free = False
        for candidate in stocks:
            any_free |= held_in[candidate] < since
    return -1


@inlined
def _newcomer(state: Array, pools: Pools, scratch: Scratch, week: int, group: int) -> int:
    """An allowed stock that the picker does not hold, from `group` if it can be; or -1."""
    edges = pools.edges[week]
    for attempt in range(0 if group >= 0 else 2, ATTEMPTS):
        low, high = (group, group + 1) if attempt < 2 else (0, len(edges) - 1)
        if scratch.spent_in[attempt, low] < week:
            among = pools.stocks[edges[low] : edges[high]]
            stock = _draw(state, among, scratch.held_in, week - 1 + attempt % 2)
            if stock >= 0:
                return stock
            scratch.spent_in[attempt, low] = week
    return -1


@inlined
def _spare(
    plan: Plan, pools: Pools, ends: Bools, scratch: Scratch, own: Ints, week: int, short: bool
) -> int:
    """A stand-in on that side which is about to be sold and could be kept instead; or -1."""
    side = int(short)
    while scratch.next_leaver[side] < plan.starts[week]:
        leaver = scratch.next_leaver[side]
        scratch.next_leaver[side] += 1
        stock: int = own[leaver]
        free = ends[leaver] and pools.allowed[week, stock] and scratch.held_in[stock] < week
        if free and (plan.weights[leaver] < 0) == short:
            return stock
    return -1


@kernel
def draw_stand_ins(
    plan: Plan,
    pools: Pools,
    continues: Ints,
    ends: Bools,
    seeds: Array,
    scratch: Scratch,
    drawn: Ints,
) -> None:
    """Fill each row of `drawn` with a random picker's stocks, entry by entry.

    A stand-in stays as long as the position that it stands for. If it stops being allowed, one
    that was about to be sold takes its place. Where there is none and it must go, the picker
    makes up for that extra trade by leaving out a later one: chance must not pay more costs.
    """
    held_in = scratch.held_in
    for picker in range(len(drawn)):
        state, own = seeds[picker : picker + 1], drawn[picker]
        held_in[:] = -2
        scratch.spent_in[:] = -1
        extra_trades = 0
        for week in range(len(plan.rows)):
            first, stop = plan.starts[week], plan.starts[week + 1]
            scratch.next_leaver[:] = plan.starts[max(week - 1, 0)]
            for entry in range(first, stop):
                own[entry], before = -1, continues[entry]
                if before < 0:
                    continue
                stock = own[before]
                if not pools.allowed[week, stock] and pools.groups[entry] >= 0:
                    spare = _spare(plan, pools, ends, scratch, own, week, plan.weights[before] < 0)
                    if spare >= 0 or pools.must_sell:
                        stock = spare
                        extra_trades += spare < 0
                if stock >= 0:
                    own[entry], held_in[stock] = stock, week
            for entry in range(first, stop):
                if own[entry] >= 0:
                    continue
                stock = -1
                if extra_trades:
                    stock = _spare(plan, pools, ends, scratch, own, week, plan.weights[entry] < 0)
                    extra_trades -= stock >= 0
                if stock < 0 and pools.groups[entry] < 0 and held_in[plan.stocks[0, entry]] < week:
                    stock = plan.stocks[0, entry]  # the plan cannot buy it, so nor may chance
                if stock < 0:
                    stock = _newcomer(state, pools, scratch, week, pools.groups[entry])
                if stock < 0:  # the plan holds more stocks than are allowed
                    stock = _draw(state, plan.stocks[0, first:stop], held_in, week)
                own[entry], held_in[stock] = stock, week
