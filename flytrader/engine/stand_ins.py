"""Random pickers: a plan's shape and turnover, filled with stocks drawn by chance."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Ints
from flytrader.core.compile import inlined, kernel
from flytrader.engine.records import Plan

QUICK_TRIES = 12


class Pools(NamedTuple):
    """Where the stand-ins are drawn from."""

    allowed: Bools  # decisions by stocks
    stocks: Ints  # each decision's allowed stocks, end to end, like ones side by side
    starts: Ints
    peers: Ints  # plan entries by 2: the range of `stocks` that is like the entry's own stock


@kernel
def trace_positions(plan: Plan, entry_of: Ints, continues: Ints, ends: Bools) -> None:
    """For each entry: the one of the week before that it continues, or -1; and whether it ends."""
    for week in range(len(plan.rows)):
        previous = plan.starts[max(week - 1, 0)]
        for entry in range(plan.starts[week], plan.starts[week + 1]):
            before = entry_of[plan.stocks[0, entry]]
            kept = before >= previous and plan.weights[before] * plan.weights[entry] > 0
            continues[entry], ends[entry] = before if kept else -1, True
            if kept:
                ends[before] = False
            entry_of[plan.stocks[0, entry]] = entry


@inlined
def _below(state: Array, count: int) -> int:
    """A uniform draw from range(count), by SplitMix64 (Steele, Lea and Flood, 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(((mixed >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))


@inlined
def _draw(state: Array, stocks: Ints, held_in: Ints, since: int) -> int:
    """One of `stocks` that has not been held since week `since`, or -1."""
    count = len(stocks)
    for _ in range(QUICK_TRIES if count else 0):
        stock: int = stocks[_below(state, count)]
        if held_in[stock] < since:
            return stock
    start = _below(state, count)
    for step in range(count):
        stock = stocks[(start + step) % count]
        if held_in[stock] < since:
            return stock
    return -1


@kernel
def draw_stand_ins(
    plan: Plan,
    pools: Pools,
    continues: Ints,
    ends: Bools,
    seeds: Array,
    held_in: Ints,
    drawn: Ints,
) -> None:
    """Fill each row of `drawn` with a random picker's stocks, entry by entry.

    A stand-in stays as long as the position that it stands for. If it stops being allowed, one
    that was about to be sold takes its place, so the picker trades no more than the plan does.
    """
    for picker in range(len(drawn)):
        state, own = seeds[picker : picker + 1], drawn[picker]
        held_in[:] = -2
        for week in range(len(plan.rows)):
            first, stop = plan.starts[week], plan.starts[week + 1]
            for entry in range(first, stop):
                own[entry] = -1
                if continues[entry] < 0:
                    continue
                stock = own[continues[entry]]
                if not pools.allowed[week, stock] and pools.allowed[week, plan.stocks[0, entry]]:
                    stock = -1
                    for leaver in range(plan.starts[week - 1], first):
                        spare = own[leaver]
                        free = ends[leaver] and pools.allowed[week, spare] and held_in[spare] < week
                        if free and plan.weights[leaver] * plan.weights[entry] > 0:
                            stock = spare
                            break
                if stock >= 0:
                    own[entry], held_in[stock] = stock, week
            everyone = pools.stocks[pools.starts[week] : pools.starts[week + 1]]
            for entry in range(first, stop):
                if own[entry] >= 0:
                    continue
                peers = pools.stocks[pools.peers[entry, 0] : pools.peers[entry, 1]]
                stock = -1
                for attempt in range(4):  # prefer peers, and stocks that were not just sold
                    if stock < 0:
                        among = peers if attempt < 2 else everyone
                        stock = _draw(state, among, held_in, week - 1 + attempt % 2)
                if stock < 0:  # the plan holds more stocks than are allowed
                    stock = _draw(state, plan.stocks[0, first:stop], held_in, week)
                own[entry], held_in[stock] = stock, week
