"""`MarketFacts`: what `check` found out about a market."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flytrader.data.panel.faults import Fault

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DayRange:
    """Two days, both included."""

    first: str
    last: str


@dataclass(frozen=True)
class Year:
    """A calendar year. `priced` and `eligible` are medians over its trading days."""

    year: int
    days: int
    priced: int
    eligible: int | None  # None while no stock can have enough history
    joined: int
    left: int


@dataclass(frozen=True, repr=False)
class MarketFacts:
    """Coverage, usable dates and faults of a market under one set of rules."""

    name: str
    simulated: bool
    rules: str
    stocks: int
    trading_days: int
    dates: DayRange
    coverage: float  # the share of days between a stock's first and last price that have one
    columns: tuple[str, ...]
    currencies: tuple[str, ...]
    benchmark: str | None
    usable: DayRange | None  # where exchange rates and the benchmark cover the prices
    usable_by_fly: DayRange | None  # and there are history and eligible stocks too
    min_turnover: float | None  # the filter behind `eligible`; None unless it is one number
    years: tuple[Year, ...]
    late_starts: dict[str, str]  # ticker: first price
    early_ends: dict[str, str]  # ticker: last price
    missing: tuple[str, ...]
    survivorship: tuple[str, ...]
    suspected_splits: tuple[dict[str, Any], ...]  # rows for splits.csv: date, ticker, ratio
    faults: tuple[Fault, ...]
    saved_to: Path | None = None

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self) | {"faults": [fault._asdict() for fault in self.faults]}

    def frame(self) -> "pd.DataFrame":
        """The faults, one a row."""
        import pandas as pd

        return pd.DataFrame(list(self.faults), columns=list(Fault._fields))
