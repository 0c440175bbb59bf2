"""What a brain sees, and what it must offer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from flytrader.brains.account import Account, Positions
from flytrader.brains.history import History
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Array, Floats, Ints, State, frozen
from flytrader.core.pickling import Portable
from flytrader.data.panel.benchmark import known_benchmark_levels

if TYPE_CHECKING:
    import pandas as pd

# What scores of 0 and 1 mean: not yet known, false and true, or numbers like any other.
UNSURE, TRUE_FALSE, GRADED = range(3)
_NO_ACCOUNT = Account()


class Week:
    """Read-only data up to one decision's close. Every array follows `tickers`."""

    __slots__ = ("_account", "_columns", "_row", "_timeline", "number")

    def __init__(self, timeline: Timeline, number: int, account: Account | None = None) -> None:
        self._timeline, self._account = timeline, account or _NO_ACCOUNT
        self.number = number  # its place on the timeline that `Brain.prepare` received
        self._row, self._columns = timeline.days[number]

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def date(self) -> "pd.Timestamp":
        import pandas as pd

        day: np.datetime64 = self._timeline.panel.dates[self._row]
        return pd.Timestamp(day)

    @property
    def dates(self) -> "pd.DatetimeIndex":
        """The days of `close` and of the other histories."""
        import pandas as pd

        return pd.DatetimeIndex(self._timeline.panel.dates[: self._row + 1], copy=True)

    @property
    def tickers(self) -> list[str]:
        """The stocks that are eligible today."""
        tickers = self._timeline.panel.market.tickers
        return [tickers[column] for column in self._columns.tolist()]

    @property
    def inputs(self) -> Floats:
        """Stocks by `input_names`: normal scores, clipped to ±2.5."""
        return self._timeline.inputs(self.number, self.number + 1)

    @property
    def input_names(self) -> tuple[str, ...]:
        return self._timeline.input_names

    def input(self, name: str) -> Floats:
        """One column of `inputs`."""
        if name not in self.input_names:
            raise KeyError(f"There is no input {name!r}; see week.input_names.")
        return self.inputs[:, self.input_names.index(name)]

    @property
    def market_inputs(self) -> Floats:
        """The ten standardised market inputs."""
        inputs: Floats = self._timeline.market_inputs[self.number].copy()
        return frozen(inputs)

    @property
    def features(self) -> Mapping[str, Floats]:
        """The latest known value of each column of the market's features file."""
        return self._timeline.features(self.number)

    @property
    def close(self) -> History:
        """Closes adjusted for splits and dividends, in each stock's own currency."""
        return self._history(self._timeline.panel.seen_close)

    @property
    def open(self) -> History:
        return self._history(self._timeline.panel.seen("open"))

    @property
    def high(self) -> History:
        return self._history(self._timeline.panel.seen("high"))

    @property
    def low(self) -> History:
        return self._history(self._timeline.panel.seen("low"))

    @property
    def volume(self) -> History:
        return self._history(self._timeline.panel.volume)

    @property
    def returns(self) -> History:
        """Daily log returns."""
        return self._history(self._timeline.panel.returns)

    @property
    def benchmark(self) -> Floats:
        """Its level on each of `dates`, in the account's currency, as known at that close."""
        levels: Floats = known_benchmark_levels(self._timeline.panel)[: self._row + 1].copy()
        return levels

    @property
    def groups(self) -> Array:
        """The name of each stock's group; empty if it has none."""
        names: Array = self._timeline.group_names[self._timeline.group_codes(self.number)]
        return names

    @property
    def equity(self) -> float:
        """The account's worth, in its own currency."""
        return float(self._account.positions().equity[0])

    @property
    def weights(self) -> Floats:
        """The share of equity now in each stock; negative for a short."""
        return self._by_ticker(self._account.positions().weights, 0.0)

    @property
    def entry_price(self) -> Floats:
        """The mean price paid for each position, on the scale of `close`; NaN without one."""
        return self._by_ticker(self._account.positions().entry_prices, np.nan)

    @property
    def days_held(self) -> Ints:
        """The trading days since each position's first fill; 0 without one."""
        return self._by_ticker(self._account.positions().days_held, 0)

    @property
    def trade_cost(self) -> Floats:
        """What buying one position of the book would cost in each stock, as a fraction of it."""
        return self._account.trade_costs(self._columns)

    @property
    def holdings(self) -> "pd.DataFrame":
        """Every position by ticker, eligible or not. `close` is its last one."""
        import pandas as pd

        held, panel = self._account.positions(), self._timeline.panel
        columns = {
            "weight": held.weights,
            "entry_price": held.entry_prices,
            "close": panel.close[panel.last_priced(self._row, held.stocks), held.stocks],
            "days_held": held.days_held,
            "eligible": self._timeline.universe.eligible[self._row, held.stocks],
        }
        tickers = [panel.market.tickers[stock] for stock in held.stocks]
        return pd.DataFrame(columns, pd.Index(tickers, name="ticker"))

    def _by_ticker(self, of_positions: Array, otherwise: float) -> Array:
        values = np.full(self._timeline.panel.close.shape[1], otherwise)
        values[self._account.positions().stocks] = of_positions
        taken: Array = values[self._columns]
        return taken

    def _history(self, values: Floats) -> History:
        return History(values[: self._row + 1], self._columns, self._account.shortfalls)


def timeline_behind(week: Week) -> Timeline:
    """For built-in brains only, and so no attribute of the week: a timeline holds the future."""
    return week._timeline


def positions_in(week: Week) -> Positions:
    """For built-in portfolios: every holding by the market's column."""
    return week._account.positions()


def taxes_in(week: Week) -> Floats:
    """For built-in brains: each stock's rates of tax on a purchase and on a sale, together."""
    return week._account.taxes(week._columns)


@dataclass(slots=True)
class Outcome:
    """How the previous decision turned out. Arrays follow `week.tickers`.

    A market brain receives one row, about the equal-weighted eligible stocks.
    """

    week: Week  # the decision, with all that the brain saw then
    returns: Floats  # log return since that close
    excess: Floats  # that, less the market's, in volatility units; NaN if it cannot be known
    position: Floats  # +1 held long, -1 held short, else 0
    cost: Floats  # what entering that position cost, in volatility units
    trade_cost: Floats  # what one side of a trade would have cost, held or not, likewise
    love: float  # 0 to 1, by how far the run leads its benchmark


class Brain(Portable):
    """The base of built-in brains. A user's function or class need not inherit from it.

    A stock brain returns one score per ticker: higher is better, and NaN is never bought. A
    market brain returns one number: below zero means short, and NaN cash. One that learns
    adds `learn(outcome)`, which is called before each decision but the first.
    """

    history: int = 260  # the row on which it can first decide
    schooled: ClassVar[bool] = False  # it goes to school before it trades
    explores: ClassVar[bool] = False  # its scores have unit scale, and take noise in training
    holds_all: ClassVar[bool] = False  # its book is every stock that it scores
    seeded: ClassVar[bool] = False  # another seed makes it another brain
    sees_account: bool = False  # it may read the account in the week
    scale: int = GRADED  # what its latest scores are, if they are all 0 or 1
    keep_factor: float = 1.0  # widens the keep buffer
    notes: tuple[str, ...] = ()  # what a reader of its results should know

    def __call__(self, week: Week) -> Any:
        raise NotImplementedError

    def prepare(self, timeline: Timeline) -> None:
        """Work ahead for the weeks to come, on whatever does not depend on learning.

        The result belongs in `timeline.memo`, so that later runs and other threads share it.
        """

    def release(self, timeline: Timeline) -> None:
        """Free what `prepare` left there for this brain alone."""

    def feelings(self) -> dict[str, float]:
        """Inner quantities that are worth plotting over time."""
        return {}

    def preferences(self) -> Callable[[], Floats] | None:
        """A function that will give how its score now moves with each input, if it can tell."""
        return None

    def synapses(self) -> Floats | None:
        """A copy of the weights by which it learns, if a mean change in them says anything."""
        return None

    def described(self) -> dict[str, Any]:
        """Its entry in a checkpoint's `config.json`, for other programs to read."""
        return {}

    def state(self) -> State:
        """Copies of all that it has learned, as named numeric arrays."""
        return {}

    def restore(self, state: State) -> None:
        """Take up a `state()`."""
