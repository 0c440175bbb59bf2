"""A market's total-return closes while they are being repaired."""

from dataclasses import replace
from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.data.market import Market
from flytrader.data.panel.moves import Moves
from flytrader.data.panel.price_kernels import Bars
from flytrader.data.parts import BAR_FIELDS, MINOR_UNITS, Finding


class Mending:
    """A repair scales the closes from its own day on, so the earlier ones stay as they were.

    `settled` holds the (row, column) of each move that a listed action speaks for.
    """

    def __init__(self, market: Market, bars: Bars, close: Floats, jumpers: Ints) -> None:
        self.market, self.bars, self.close = market, bars, close
        self.dates, self.scaled = market.dates[bars.rows], False
        self.findings: list[Finding] = []
        self.settled: set[tuple[int, int]] = set()
        self.unit_changes: list[tuple[int, int, float]] = []
        self._jumpers: set[int] = set(jumpers.tolist())
        self._jumps: Array | None = None

    @property
    def moves(self) -> Moves:
        return Moves(self.market, self.bars, self.close)

    @property
    def jumpers(self) -> Ints:
        return np.array(sorted(self._jumpers), np.int64)

    def open_jumps(self) -> Array:
        """The jumps that nothing has settled."""
        if self._jumps is None:
            self._jumps = self.moves.jumps(self.jumpers)
        places = self._jumps[["row", "column"]].tolist()
        return self._jumps[np.array([place not in self.settled for place in places], np.bool_)]

    def writable(self) -> Floats:
        """The closes, to be changed. They are the market's own table until then."""
        if not self.close.flags.writeable:
            self.close = self.close.copy()
        self._jumps = None
        return self.close

    def scale(self, move: Any, factor: float) -> None:
        self.writable()[move["row"] :, move["column"]] *= factor
        self._jumpers.add(int(move["column"]))
        self.scaled = True

    def note(self, move: Any, kind: str, detail: str) -> None:
        ticker, day = self.market.tickers[move["column"]], self.dates[move["row"]]
        self.findings.append(Finding(kind, detail, ticker, str(day)))

    def in_pence(self) -> Market:
        """The market, with prices in pounds among pence made pence, so that shares count truly."""
        market, changes = self.market, dict[str, Any]()
        quoted = [name for name in BAR_FIELDS if getattr(market, name) is not None]
        for column in {column for _, column, _ in self.unit_changes}:
            if market.currencies[column] not in MINOR_UNITS:
                continue
            changes = changes or {name: getattr(market, name).copy() for name in quoted}
            factor = 1.0
            for row, _, ratio in (each for each in self.unit_changes if each[1] == column):
                # A stock that began in pounds is left in pence once it gets there.
                factor, days = max(factor * ratio, 1.0), slice(self.bars.rows[row], None)
                for name, table in changes.items():
                    table[days, column] = getattr(market, name)[days, column] * factor
        return replace(market, **changes) if changes else market
