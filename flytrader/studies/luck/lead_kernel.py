"""Holds each stake against the average picker's."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import kernel
from flytrader.engine.ledger.arrays import Tape
from flytrader.engine.ledger.price_marks import mark


class Blocks(NamedTuple):
    """A block's stakes run from the fills of `rows + fill_lag` to those of `ends`."""

    rows: Ints
    ends: Ints
    equity: Floats
    late: Ints  # the spells that begin inside a block: by block, by stock, and then by time
    late_starts: Ints  # where each block's lie in `late`


@kernel
def add_up_leads(
    tape: Tape,
    last: int,
    spells: tuple[Ints, Ints, Floats],
    blocks: Blocks,
    groups: Array,
    growth: Floats,
    held: Floats,
    leads: Floats,
    strays: Floats,
) -> None:
    """Fill `leads`, by block: over the pool, and over each stock's group.

    `growth` is by day: each group's, that of a stock without a group, and the pool's. `held` is
    zeros, by stock. `strays`, if it has rows, gets the opening stakes that have no group.
    """
    (stocks, firsts, units), begun, width = spells, 0, len(held)
    for block, row in enumerate(blocks.rows):
        start, end = row + tape.terms.fill_lag, blocks.ends[block]
        while begun < len(firsts) and firsts[begun] <= start:
            held[stocks[begun]] = units[begun]
            begun += 1
        late = blocks.late[blocks.late_starts[block] : blocks.late_starts[block + 1]]
        over_pool = over_group = 0.0
        place = -1
        while True:
            place += 1
            while place < width and held[place] == 0:
                place += 1
            if place < width:
                stock, day, stake = place, start, held[place]
            elif place < width + len(late):
                spell = late[place - width]
                stock, day = stocks[spell], firsts[spell]
                stake, held[stock] = units[spell] - held[stock], units[spell]
            else:
                break
            stake /= blocks.equity[block]
            put_in, group = stake * mark(tape, day, stock, last), groups[block, stock]
            if len(strays) and group < 0 and place < width:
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
