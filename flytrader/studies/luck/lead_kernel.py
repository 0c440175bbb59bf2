"""Holds each stake against the average picker's."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.bits import lowest_bit, prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.engine.ledger.arrays import Tape
from flytrader.engine.ledger.price_marks import mark


class Blocks(NamedTuple):
    """A block's stakes run from the fills of `rows + fill_lag` to those of `ends`."""

    rows: Ints
    ends: Ints
    equity: Floats
    late: Ints  # the spells that begin inside a block: by block, by stock, and then by time
    late_starts: Ints  # where each block's lie in `late`


class Held(NamedTuple):
    """Scratch for the positions as they stand. The first two start as zeros."""

    units: Floats  # by stock
    bits: Ints  # one for each stock that has any
    stocks: Ints


@inlined
def _list_held(tape: Tape, held: Held, day: int) -> int:
    """Write their stocks in order, and count them. Their prices of `day` start to arrive."""
    count = 0
    for word in range(len(held.bits)):
        left = held.bits[word]
        while left:
            held.stocks[count] = 64 * word + lowest_bit(left)
            prefetch(tape.close, day * len(held.units) + held.stocks[count])
            left &= left - 1
            count += 1
    return count


@kernel
def add_up_leads(
    tape: Tape,
    last: int,
    spells: tuple[Ints, Ints, Floats],
    blocks: Blocks,
    groups: Array,
    growth: Floats,
    held: Held,
    leads: Floats,
    strays: Floats,
) -> None:
    """Fill `leads`, by block: over the pool, and over each stock's group.

    `growth` is by day: each group's, that of a stock without a group, and the pool's.
    `strays`, if it has rows, gets the opening stakes that have no group.
    """
    (stocks, firsts, units), begun = spells, 0
    for block, row in enumerate(blocks.rows):
        start, end = row + tape.terms.fill_lag, blocks.ends[block]
        while begun < len(firsts) and firsts[begun] <= start:
            stock, bit = stocks[begun], 1 << (stocks[begun] & 63)
            held.units[stock] = units[begun]
            held.bits[stock >> 6] = held.bits[stock >> 6] & ~bit | bit * (units[begun] != 0)
            begun += 1
        openers = _list_held(tape, held, end)
        late = blocks.late[blocks.late_starts[block] : blocks.late_starts[block + 1]]
        over_pool = over_group = 0.0
        for place in range(openers + len(late)):
            if place < openers:
                stock, day, stake = held.stocks[place], start, held.units[held.stocks[place]]
            else:
                spell = late[place - openers]
                stock, day = stocks[spell], firsts[spell]
                stake, held.units[stock] = units[spell] - held.units[stock], units[spell]
            stake /= blocks.equity[block]
            put_in, group = stake * mark(tape, day, stock, last), groups[block, stock]
            if len(strays) and group < 0 and place < openers:
                strays[block, stock] = put_in
            # A holding without a price at either end of a block is as good as cash.
            if np.isnan(tape.close[row, stock]) and np.isnan(tape.close[min(end, last), stock]):
                continue
            got_out = stake * mark(tape, end, stock, last)
            gain = got_out - put_in * growth[day, -1]
            over_pool += gain if gain == gain else 0.0
            gain = got_out - put_in * growth[day, group if group >= 0 else -2]
            over_group += gain if gain == gain else 0.0
        leads[0, block], leads[1, block] = over_pool, over_group
