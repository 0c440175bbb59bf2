"""`Market`: raw, aligned, read-only arrays. Each run applies its own rules to them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array, Dates, Floats, frozen
from flytrader.core.errors import DataError
from flytrader.core.memo import Memo
from flytrader.core.pool import ahead
from flytrader.core.text import counted
from flytrader.data.parts import (
    FOREVER,
    PRICE_FIELDS,
    Actions,
    Facts,
    Finding,
    Groups,
    Membership,
    News,
    Quotes,
    Series,
)

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """Prices of days by stocks, as given, with all else that is known about them.

    Price arrays are C-ordered float64 with NaN for missing values; dates are ascending
    `datetime64[D]`; tickers are sorted. Build one with `load_market` or `Market.from_frames`.
    """

    name: str
    dates: Dates
    tickers: tuple[str, ...]
    currencies: tuple[str, ...]  # one per ticker, as quoted: "GBp" is pence
    close: Floats
    adj_close: Floats | None = None
    open: Floats | None = None
    high: Floats | None = None
    low: Floats | None = None
    volume: Floats | None = None
    fx: Mapping[str, Series] = field(default_factory=dict)  # whole units per USD
    benchmark: Series | None = None
    benchmark_name: str = "S&P 500 total return"
    benchmark_currency: str | None = None  # if it is stated; otherwise USD is assumed
    benchmark_ticker: str | None = None  # the stock that serves in place of `benchmark`
    spreads: Quotes | None = None
    membership: Membership | None = None
    splits: Facts | None = None  # new shares per old share
    actions: Actions | None = None
    market_news: News | None = None
    stock_news: News | None = None
    features: Mapping[str, Facts] = field(default_factory=dict)  # dated when they became known
    groups: Groups | None = None
    rates: Series | None = None  # the yearly interest on cash
    rates_currency: str | None = None  # of that cash, if it is stated
    survivors_only: bool | None = None
    simulated: bool = False
    vouched: bool = False  # adj_close follows a vendor's returns or factors; nothing overrules it
    lacks_dividends: bool = False  # its vendor is known to adjust for splits alone
    zone: str | None = None  # of the prices' time stamps, such as "Asia/Tokyo" or "+09:00"
    findings: tuple[Finding, ...] = ()
    source: str | None = None  # the path that it was loaded from
    load_options: Mapping[str, Any] = field(default_factory=dict)  # JSON, to load it again
    memo: Memo = field(default_factory=lambda: Memo(8), init=False)

    def __post_init__(self) -> None:
        for _, part in self._parts():
            for array in _arrays(part):
                frozen(array)

    def __repr__(self) -> str:
        span = f"{self.dates[0]} to {self.dates[-1]}"
        return f"<Market {self.name!r}: {counted(len(self.tickers), 'stock')}, {span}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # arrays arrive writable in another process

    @staticmethod
    def from_frames(close: "pd.DataFrame", **others: Any) -> "Market":
        """A market with the dates and tickers of `close`. The values are copied.

        `open`, `high`, `low`, `volume` and `adj_close` are like it. `currency` is one code, or one
        for each ticker. `benchmark`, `fx`, `spreads`, `membership`, `splits`, `actions`, `news`,
        `features`, `groups` and `rates` are DataFrames or paths with the columns of a market
        folder's files. Besides, `benchmark` and `rates` may be a Series, `fx` a mapping from
        currency to Series, `spreads` and `groups` a Series or mapping by ticker, and `features` a
        mapping from name to a frame of dates by tickers. `benchmark` may also be a ticker, and
        `benchmark_currency` states its currency.
        `dividends` is cash per share by ex-date, long or like `close`. It also takes a `name`,
        `survivors_only`, `vouched`, `lacks_dividends` and `zone`.
        """
        from flytrader.data.loading.frames import fields_from_frames

        return Market(**fields_from_frames(close, **others))

    def replace(self, **changes: Any) -> "Market":
        """This market with its own days and stocks, and all that `changes` does not name.

        They are the arguments of `from_frames`, and None removes a part. `features` and `fx` join
        those that the market has, and take the place of any of the same name.
        """
        from flytrader.data.loading.frames import replaced_fields

        return replace(self, **replaced_fields(self, changes))

    def frame(self, name: str = "adj_close", **choices: Any) -> "pd.DataFrame":
        """One price field as a DataFrame of dates by tickers.

        "eligible" gives the stocks that a decision at each close may pick. It alone takes the
        `costs`, `rules`, `config` and `settings` of a backtest.
        """
        import pandas as pd

        if name == "eligible":  # that is for the rules and the costs to say, which build on this
            values = import_module("flytrader.studies.eligible").eligible_in(self, **choices)
        elif choices:
            raise DataError(f'Only frame("eligible") takes choices. Leave out {min(choices)}.')
        else:
            values = getattr(self, name) if name in PRICE_FIELDS else None
        if values is None and name != "adj_close":
            raise DataError(f"{self.name} has no {name} column.")
        return pd.DataFrame(
            self.close if values is None else values,
            index=pd.DatetimeIndex(self.dates, name="date"),
            columns=list(self.tickers),
            copy=False,
        )

    @property
    def assumes_dollars(self) -> bool:
        """Whether some prices are read as USD only because nothing states their currency."""
        return not self.simulated and any(f.kind == "assumed_currency" for f in self.findings)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {ticker: column for column, ticker in enumerate(self.tickers)}

    def without_benchmark(self) -> "Market":
        return replace(self, benchmark=None, benchmark_ticker=None, benchmark_currency=None)

    def until(self, last: np.datetime64 | str) -> "Market":
        """The market as it was known on `last`: every later value of every table is gone."""
        day = np.datetime64(last).astype("datetime64[D]")

        def cut(table: Any) -> Any:
            if table is None:
                return None
            count = np.searchsorted(table.dates, day, side="right")
            whole = ("columns",) if isinstance(table, News) else ()
            return table._replace(
                **{k: v[:count] for k, v in table._asdict().items() if k not in whole}
            )

        days = np.searchsorted(self.dates, day, side="right")
        changes: dict[str, Any] = {
            name: getattr(self, name)[:days]
            for name in ("dates", *PRICE_FIELDS)
            if getattr(self, name) is not None
        }
        for name in _DATED_TABLES:
            changes[name] = cut(getattr(self, name))
        for name in ("fx", "features"):
            changes[name] = {key: cut(table) for key, table in getattr(self, name).items()}
        if (spells := self.membership) is not None:
            begun = spells.starts <= day
            ends = np.where(spells.ends > day, FOREVER, spells.ends)
            changes["membership"] = Membership(
                spells.columns[begun], spells.starts[begun], ends[begun]
            )
        return replace(self, **changes)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the data, whatever files it came from."""

        def digest(named: tuple[str, Any]) -> bytes:
            name, part = named
            hashed = hashlib.sha256(name.encode())
            if isinstance(part, Mapping):
                hashed.update(repr(sorted(part)).encode())
            for array in _arrays(part):
                if array.dtype.kind == "U":  # its width may be that of a name which was cut off
                    array = np.array(array.tolist(), str)
                hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            return hashed.digest()

        labels = repr((self.tickers, self.currencies)).encode()
        meanings = (
            self.benchmark_ticker,
            *(  # left out for dollars, as older hashes lack them
                None if series is None or currency == "USD" else currency
                for series, currency in (
                    (self.benchmark, self.benchmark_currency),
                    (self.rates, self.rates_currency),
                )
            ),
        )
        labels += repr(meanings).encode() if any(meanings) else b""
        labels += b"vouched" * self.vouched  # the same prices then go unrepaired
        return hashlib.sha256(labels + b"".join(ahead(digest, self._parts()))).hexdigest()[:32]

    def _parts(self) -> Iterator[tuple[str, Any]]:
        """The fields that hold arrays."""
        for part in fields(self):
            value = getattr(self, part.name)
            if part.name not in _LABELS and (part.name not in _HASHED_IF_THERE or value):
                yield part.name, value


_HASHED_IF_THERE = ("actions", "groups", "rates")  # so that older hashes stay as they were
_DATED_TABLES = ("benchmark", "spreads", "splits", "market_news", "stock_news", *_HASHED_IF_THERE)
_LABELS = frozenset(
    {"name", "tickers", "currencies", "benchmark_name", "survivors_only", "simulated"}
    | {"vouched", "lacks_dividends", "zone", "findings", "source", "load_options", "memo"}
    | {"benchmark_currency", "benchmark_ticker", "rates_currency"}
)


def _arrays(part: Any) -> Iterator[Array]:
    if isinstance(part, np.ndarray):
        yield part
    elif isinstance(part, Mapping):
        for key in sorted(part):
            yield from _arrays(part[key])
    elif part is not None:
        yield from part
