"""What a stock's inputs are worth over the time for which it will be held."""

import numpy as np

from flytrader.brains.gated.lasting_kernels import add_pairs, add_period, find_pays
from flytrader.core.arrays import Floats, Ints, State

_WEEKLY_PAY = 0.02  # the prior sd of a pay; like an information coefficient, it grows with √time
_PAY_SHARE = 0.5  # of the next period's forecast; the readouts, which follow styles, give the rest
_JUST_SEEN, _PAIRED, _UNSEEN = range(3)


class Lasting:
    """Learns, in the present market alone, what each input pays and how long it and a holding last.

    An input that keeps φ of itself from one decision to the next is worth its pay times
    sφ + (sφ)² + … in the later periods of a holding that survives each with the chance s
    (after Gârleanu and Pedersen, 2013). Errors grow by as much, so only a proven pay counts.
    """

    def __init__(self, inputs: int, horizon_days: float) -> None:
        self._horizon = horizon_days
        self.weights = np.zeros(inputs)
        self._proven = np.zeros(1)  # the chance that any input pays
        self._moments, self._squares = np.zeros((inputs, inputs + 1)), np.zeros(inputs)
        self._periods = np.zeros(2)  # their number, and the sum of 1 / stocks
        self._pairs = np.zeros((2, inputs))  # Σ 2ab and Σ (a² + b²), a decision apart
        self._pace = np.zeros(2)  # fading sums of decisions, and of the days between them
        self._holdings = np.zeros(2)  # fading sums of holdings, and of those that were kept
        self.make_room(0)

    @property
    def readouts_share(self) -> float:
        return 1 - _PAY_SHARE * float(self._proven[0])

    def make_room(self, stocks: int) -> None:
        self._inputs = np.zeros((stocks, len(self.weights)))
        self._positions = np.zeros(stocks)
        self._ages = np.full(stocks, _UNSEEN)

    def forget(self, stocks: int) -> None:
        for values in self.arrays().values():
            values[...] = 0
        self.make_room(stocks)

    def arrive(self, places: Ints | None, days_passed: int) -> None:
        """Go on to stocks that had these places, or -1, at the last decision; None if the same."""
        self._ages = np.minimum(self._ages + 1, _UNSEEN)
        if places is not None:
            self._inputs, self._positions = self._inputs.take(places, 0), self._positions[places]
            self._ages = np.where(places < 0, _UNSEEN, self._ages[places])
        fading = np.exp(-days_passed / self._horizon)
        self._holdings *= fading
        self._pace *= fading
        self._pace += (1, days_passed)

    def learn(self, inputs: Floats, positions: Floats, moments: Floats, stocks: int) -> None:
        """`moments` are XᵀX and Xᵀy over the `stocks` whose return is known."""
        before, paired = (self._inputs, self._positions), self._ages == _PAIRED
        add_pairs(inputs, positions, *before, paired, self._pairs, self._holdings)
        self._inputs[:], self._positions[:], self._ages[:] = inputs, positions, _JUST_SEEN
        add_period(moments, stocks, self._moments, self._squares, self._periods)
        (decisions, days), (held, kept) = self._pace.tolist(), self._holdings.tolist()
        if not days:
            return
        period, pays = days / decisions, np.zeros(len(self.weights))
        prior = _WEEKLY_PAY**2 * period / 7
        evidence, scratch = (self._moments, self._squares, self._periods), np.empty((3, len(pays)))
        self._proven[0] = find_pays(*evidence, prior, scratch, pays)
        survival = np.exp(-period / self._horizon) * (kept / held if held else 1.0)
        products, squares = self._pairs
        carried = survival * products / np.where(squares > 0, squares, 1.0)
        self.weights[:] = pays * (_PAY_SHARE + carried / (1 - carried))

    def arrays(self) -> State:
        return {
            "weights": self.weights,
            "proven": self._proven,
            "moments": self._moments,
            "squares": self._squares,
            "periods": self._periods,
            "pairs": self._pairs,
            "pace": self._pace,
            "holdings": self._holdings,
            "inputs": self._inputs,
            "positions": self._positions,
            "ages": self._ages,
        }
