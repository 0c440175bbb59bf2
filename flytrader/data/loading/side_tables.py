"""The tables that lie beside the prices, from the benchmark to the interest rates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.errors import DataError, some
from flytrader.core.limits import require_fit
from flytrader.data.loading.currencies import currency_code, shown_currency
from flytrader.data.loading.duplicates import distinct_rows
from flytrader.data.loading.matching import Matcher
from flytrader.data.loading.price_columns import CURRENCY, EXTRAS, FIELDS
from flytrader.data.loading.vendor.actions import against_adj_close
from flytrader.data.parts import (
    ALWAYS,
    FOREVER,
    MINOR_UNITS,
    Actions,
    Facts,
    Finding,
    Groups,
    Membership,
    News,
    Quotes,
    Series,
    joined_actions,
    whole_currency,
)
from flytrader.data.ratios import is_unpaid, matches
from flytrader.data.tables import DATE, TICKER, Column, Schema, Table, read_table
from flytrader.data.tables.schema import words
from flytrader.data.zones import days_in

NEWS_VALUES = ("total", "bullish", "bearish", "monitored", "tone")
_ANY_TICKER = TICKER._replace(required=False)
_START = words("start from from_date date_added added entry_date begin_date 開始日")
_END = words("end ending to to_date thru date_removed removed exit_date 終了日")
_PAIR = re.compile(r"USD/?([A-Z]{3})(?:=X)?|([A-Z]{3})=X|([A-Z]{3})/?USD(?:=X)?", re.IGNORECASE)
_BELOW_A_DOLLAR = words("CNY DKK HKD IDR INR JPY KRW MXN NOK SEK THB TWD VND")
_RATIO = Column(
    "ratio", "number", aliases=("split", *EXTRAS["split"].aliases), percent=False, ratio=True
)
_DIVIDEND = Column(
    "dividend", "number", aliases=(*EXTRAS["dividend"].aliases, "amount"), percent=False
)
_RATIO_RULE = "it must be new shares per old share: 2 for a 2-for-1 split"
_GROUP = words("groups sector gics_sector sector_name industry_group industry category 業種 行业")
_RATE = words("rates interest_rate cash_rate risk_free_rate interest yield value 金利")
_FRED_RATES = words("DTB3 DTB4WK TB3MS DGS1MO DGS3MO DFF EFFR FEDFUNDS SOFR")  # all in percent
# Bounds that real rates keep to, and that a percentage without its sign soon passes.
_LOWEST_RATE, _HIGHEST_RATE = -0.05, 0.25
_HIGHEST_RATES = {
    **dict.fromkeys(words("CHF EUR JPY SGD TWD"), 0.099),
    **dict.fromkeys(words("ARS BRL EGP GHS IDR MXN NGN RON RUB TRY UAH"), 2.0),
}


def _schema(what: str, *columns: Column, **options: Any) -> Schema:
    return Schema(what, columns, may_be_empty=what not in ("benchmark", "membership"), **options)


SCHEMAS = {
    schema.what: schema
    for schema in (
        _schema(
            "benchmark",
            DATE,
            _ANY_TICKER,
            FIELDS["close"],
            FIELDS["adj_close"],
            CURRENCY,
            wide=("ticker", "close"),
            stand_ins={"close": "adj_close"},
        ),
        _schema(
            "fx",
            DATE,
            CURRENCY._replace(required=True),
            Column("units_per_usd", "number", aliases=("per_usd",), percent=False),
            wide=("currency", "units_per_usd"),
        ),
        _schema(
            "spreads",
            TICKER,
            Column("spread", "number", aliases=words("bid_ask_spread full_spread スプレッド")),
            DATE._replace(required=False),
            Column("market_open", "flag", required=False),
        ),
        _schema(
            "membership",
            TICKER,
            Column("start_date", "date", aliases=_START, blanks=True),
            Column("end_date", "date", aliases=_END, blanks=True),
        ),
        _schema("splits", DATE, TICKER, _RATIO),
        _schema(
            "actions",
            DATE,
            TICKER,
            _RATIO._replace(required=False, junk="strict"),
            _DIVIDEND._replace(required=False, junk="strict", aliases=EXTRAS["dividend"].aliases),
            Column("applied", "flag", required=False),
        ),
        _schema(
            "news",
            DATE,
            _ANY_TICKER,
            *(Column(name, "number", name == "total") for name in NEWS_VALUES),
        ),
        _schema("features", DATE, TICKER, rest="number"),
        _schema(
            "groups",
            TICKER,
            Column("group", "text", aliases=_GROUP, blanks=True),
            DATE._replace(required=False, aliases=(*DATE.aliases, "start_date", "from_date")),
        ),
        _schema(
            "rates",
            DATE._replace(aliases=(*DATE.aliases, "observation_date")),
            Column("rate", "number", aliases=(*_RATE, *_FRED_RATES)),
            CURRENCY,
        ),
    )
}
_ONE_FEATURE = _schema("feature", DATE, TICKER, Column("value", "number"), wide=("ticker", "value"))
_DIVIDENDS = _schema("dividends", DATE, TICKER, _DIVIDEND, wide=("ticker", "dividend"))
_DATED_WHEN_KNOWN = ("news", "features", "feature")


def _require(table: Table, name: str, values: Array, wrong: Bools, rule: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise DataError(f"{table.where(row)}: {name} is {values[row]}, but {rule}.")


def _dates_or_always(table: Table) -> Array:
    dates = table.get("date", np.full(table.size, ALWAYS))
    dates[np.isnat(dates)] = ALWAYS
    return dates


def groups_table(groups: Any) -> Any:
    """A mapping or a Series of groups as a table; any other source as it is."""
    if not hasattr(groups, "items") or hasattr(groups, "columns"):
        return groups
    import pandas as pd

    return pd.DataFrame(list(groups.items()), columns=["ticker", "group"], dtype=object)


def _rates_table(rates: Any) -> Any:
    """A Series as a table. FRED's name for it says that it is in percent."""
    if not hasattr(rates, "to_frame"):
        return rates
    return rates.to_frame(rates.name if str(rates.name).upper() in _FRED_RATES else "rate")


def leap_by_points(rates: Series) -> bool:
    """As percentages with two decimals do, if they are read as fractions."""
    dates, values = rates
    leaps = (np.diff(values) != 0) & (np.diff(dates) <= np.timedelta64(31, "D"))
    return bool(np.count_nonzero(leaps) >= 5 and np.allclose(values, values.round(2), 0, 1e-9))


def _quoted(text: str, table: Table) -> tuple[str, bool]:
    """The currency of JPY, JPY=X, USDJPY or EUR/USD, and whether its rates are USD per unit."""
    if table.wide and (pair := _PAIR.fullmatch(text)):
        return "".join(pair.groups("")).upper(), pair[3] is not None
    return currency_code(text, table.origin), False


def _currency_of(table: Table) -> str | None:
    """The one that its currency column gives."""
    spelled = table.coded["currency"].values if "currency" in table else ()
    named = sorted({whole_currency(currency_code(text, table.origin)) for text in spelled})
    if len(named) > 1:
        raise DataError(f"{table.origin} has rows in {some(named)}. Keep those of one currency.")
    return named[0] if named else None


def _upside_down(origin: str, currency: str, rate: float) -> Iterator[Finding]:
    if (currency in _BELOW_A_DOLLAR and rate < 1) or (currency == "GBP" and rate > 1):
        yield Finding(
            "doubtful_fx",
            f"{origin} gives {rate:g} {currency} per USD, which looks like USD per {currency}. "
            "If so, write 1 divided by each rate.",
        )


class SideTables:
    """Reads each table against the market's tickers, and gathers what it finds."""

    def __init__(
        self,
        tickers: Sequence[str],
        zone: str | None = None,
        prices: Mapping[str, Any] | None = None,
        **reading: Any,
    ) -> None:
        self._prices = prices or {}  # the market's dates and price fields
        self.tickers, self._matcher = tickers, Matcher(tickers)
        self._dating = partial(days_in, zone) if zone else None
        self._reading = reading  # options of `read_table`
        self.findings: list[Finding] = []
        self.unstated: Actions | None = None  # dividends of which nothing says if they are applied

    def read(self, sources: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of a `Market`, from sources under the names of `SCHEMAS`."""
        parts: dict[str, Any] = {}
        for name, source in sources.items():
            if name == "features" and isinstance(source, Mapping):
                parts[name] = {
                    str(key): self._facts(self._table(frame, _ONE_FEATURE), ["value"])["value"]
                    for key, frame in source.items()
                }
            elif name == "groups":
                parts[name] = self._groups(self._table(groups_table(source), SCHEMAS[name]))
            elif name == "rates":
                parts |= self._rates(self._table(_rates_table(source), SCHEMAS[name]))
            elif name == "news":
                parts |= self._news(self._table(source, SCHEMAS[name]))
            else:
                parts[name] = getattr(self, f"_{name}")(self._table(source, SCHEMAS[name]))
        return parts

    def benchmark(self, source: Any, stated: str | None) -> dict[str, Any]:
        """Its levels, and the currency that the table shows or else the one `stated`."""
        table = self._table(source, SCHEMAS["benchmark"])
        if "ticker" in table and len(names := table.coded["ticker"].values) > 1:
            raise DataError(f"{table.origin} holds {some(names)}. Keep one, as date and close.")
        column = table.coded["currency"].values if "currency" in table else ()
        currency = shown_currency(table.origin, [*table.signs, *map(str.upper, column)], stated)
        return {"benchmark": self._levels(table), "benchmark_currency": currency}

    def dividends(self, source: Any) -> Actions | None:
        """Dividends that the prices do not include: long, or dates by tickers."""
        return self._actions(self._table(source, _DIVIDENDS))

    def _table(self, source: Any, schema: Schema) -> Table:
        dating = self._dating if schema.what in _DATED_WHEN_KNOWN else None
        table = read_table(source, schema, dating=dating, **self._reading)
        self.findings += table.findings
        return table

    def _columns(self, table: Table) -> Ints:
        """Each row's column in the market, or -1."""
        codes, names = table.coded["ticker"]
        columns = self._matcher.columns(names)
        self.findings += self._matcher.unmatched(Path(table.origin).name, list(names[columns < 0]))
        found: Ints = np.append(columns, -1)[codes]
        return found

    def _distinct(
        self, table: Table, used: Bools, dates: Array, columns: Ints | int, *values: Array
    ) -> Ints:
        """The used rows, one for each date and column, in that order."""
        rows = np.flatnonzero(used)
        keys = dates.view(np.int64) * (len(self._matcher.tickers) + 1) + columns
        return distinct_rows(table, rows, keys[rows], (v[rows] for v in values), self.findings)

    def _series(self, table: Table, name: str, values: Floats, used: Bools) -> Series:
        _require(table, name, values, used & (values <= 0), "it must be above zero")
        dates = table["date"]
        rows = self._distinct(table, used & ~np.isnan(values), dates, 0, values)
        return Series(dates[rows], values[rows])

    def _levels(self, table: Table) -> Series:
        adjusted = "adj_close" in table and not np.isnan(table["adj_close"]).all()
        name = "adj_close" if adjusted else "close"
        series = self._series(table, name, table[name], np.ones(table.size, bool))
        if not len(series.dates):
            raise DataError(f"{table.origin} has no values. Fill it in, or remove it.")
        return self._without_unpaid_steps(table, series) if adjusted else series

    def _without_unpaid_steps(self, table: Table, series: Series) -> Series:
        """The prices' rule for adj_close against close."""
        rows = np.flatnonzero((table["close"] > 0) & (table["adj_close"] > 0))
        days, first = np.unique(table["date"][rows], return_index=True)
        quoted, total = (table[name][rows[first]] for name in ("close", "adj_close"))
        move = total[1:] / total[:-1]
        step = move * quoted[:-1] / quoted[1:]
        unpaid = is_unpaid(
            np.rec.fromarrays([move, move, step], formats="f8,f8,f8", names="move,gap,step")
        )
        values, beside = series.values.copy(), np.r_[1, move / step, 1]
        for at in np.flatnonzero(unpaid):
            if not matches(beside[[at, at + 2]], step[at]).any():  # the close falls a day off
                values[series.dates >= days[at + 1]] /= step[at]
                detail = (
                    f"adj_close in {table.origin} jumps ×{step[at]:.3g} and close does not; "
                    "nobody was paid that, and it is dropped."
                )
                self.findings.append(Finding("unpaid_jump", detail, date=str(days[at + 1])))
        return Series(series.dates, values)

    def _fx(self, table: Table) -> dict[str, Series]:
        codes, spelled = table.coded["currency"]
        quoted = [_quoted(text, table) for text in spelled]
        named = np.array([currency for currency, _ in quoted], object)
        rates, fx = table["units_per_usd"], {}
        inverse = np.array([is_inverse for _, is_inverse in quoted], bool)[codes] & (rates > 0)
        rates[inverse] = 1 / rates[inverse]
        rule = "a dollar is 1 USD. These rates are per unit of another currency: convert them"
        _require(table, "USD", rates, (named == "USD")[codes] & (abs(rates - 1) > 1e-9), rule)
        for currency in sorted(set(named)):
            if currency in MINOR_UNITS:
                raise DataError(
                    f"{table.origin} has rates for {currency}, which is only part of a currency. "
                    f"Give whole {MINOR_UNITS[currency].whole} per USD."
                )
            series = self._series(table, "units_per_usd", rates, (named == currency)[codes])
            if len(series.dates):
                fx[currency] = series
                self.findings += _upside_down(table.origin, currency, series.values[-1])
        return fx

    def _spreads(self, table: Table) -> Quotes | None:
        columns, spreads = self._columns(table), table["spread"]
        if table.signs:
            raise DataError(
                f"{table.origin} gives spreads in {some(sorted(table.signs))}. Divide each by the "
                "price, to give a fraction."
            )
        dates = _dates_or_always(table)
        is_open = table.get("market_open", np.ones(table.size)) != 0
        rule = "it must be a fraction from 0 to 1: write 20 basis points as 0.002"
        _require(table, "spread", spreads, (spreads < 0) | ((spreads > 1) & is_open), rule)
        used = (columns >= 0) & ~np.isnan(spreads)
        rows = self._distinct(table, used, dates, columns, spreads, is_open)
        return (
            Quotes(dates[rows], columns[rows], spreads[rows], is_open[rows]) if len(rows) else None
        )

    def _require_a_match(self, table: Table, columns: Ints) -> None:
        if not (columns >= 0).any():
            raise DataError(
                f"No ticker in {table.origin} ({some(table.coded['ticker'].values, 3)}) is among "
                f"the prices' ({some(self._matcher.tickers, 3)}). Spell them alike."
            )

    def _groups(self, table: Table) -> Groups | None:
        if not table.size:
            return None
        columns, dates = self._columns(table), _dates_or_always(table)
        self._require_a_match(table, columns)
        spelling: dict[str, str] = {}  # "ENERGY" is "Energy", whichever came first
        names = np.array(
            [spelling.setdefault(" ".join(n.casefold().split()), n) for n in table["group"]], object
        )
        rows = self._distinct(table, columns >= 0, dates, columns, names)
        return Groups(dates[rows], columns[rows], names[rows].astype(str))

    def _rates(self, table: Table) -> dict[str, Any]:
        dates, rates, currency = table["date"], table["rate"], _currency_of(table)
        if in_percent := bool({header.upper() for header in table.headers} & set(_FRED_RATES)):
            rates, currency = rates / 100, currency or "USD"
        highest = _HIGHEST_RATES.get(currency or "USD", _HIGHEST_RATE)
        rule = "it must be a yearly fraction: write 5% or 0.05 for five percent"
        if currency is None:
            rule += ". If it is one, and not for dollars, add a currency column"
        _require(table, "rate", rates, (rates < _LOWEST_RATE) | (rates > highest), rule)
        rows = self._distinct(table, ~np.isnan(rates), dates, 0, rates)
        dates, rates = dates[rows], rates[rows]
        unit_stated = in_percent or table.percents or any("%" in h for h in table.headers)
        if not unit_stated and highest <= _HIGHEST_RATE and leap_by_points(Series(dates, rates)):
            raise DataError(
                f"The rates in {table.origin} leap by whole points within weeks, so they look like "
                'percentages. Head the column "rate (%)", and write five percent as 5.'
            )
        return {"rates": Series(dates, rates) if len(rows) else None, "rates_currency": currency}

    def _membership(self, table: Table) -> Membership:
        columns, starts, ends = self._columns(table), table["start_date"], table["end_date"]
        starts[np.isnat(starts)], ends[np.isnat(ends)] = ALWAYS, FOREVER
        _require(table, "end_date", ends, ends < starts, "the spell starts after that")
        tickers = self._matcher.tickers
        self._require_a_match(table, columns)
        spells = np.stack([columns, starts.view(np.int64), ends.view(np.int64)], axis=1)
        rows = np.flatnonzero(columns >= 0)
        keys = np.unique(spells[rows], axis=0, return_inverse=True)[1]
        rows = distinct_rows(table, rows, keys, (), self.findings)
        if outside := [tickers[c] for c in np.setdiff1d(np.arange(len(tickers)), columns)]:
            detail = f"{len(outside):,} stock(s) have prices but no membership: {some(outside)}."
            self.findings.append(Finding("never_member", detail))
        return Membership(columns[rows], starts[rows], ends[rows])

    def _facts(self, table: Table, names: Sequence[str]) -> dict[str, Facts]:
        dates, columns, facts = table["date"], self._columns(table), {}
        for name in names:
            values = table[name]
            rows = self._distinct(table, (columns >= 0) & ~np.isnan(values), dates, columns, values)
            facts[name] = Facts(dates[rows], columns[rows], values[rows])
        return facts

    def _splits(self, table: Table) -> Facts | None:
        """Rows of one stock and day all stay: the prices show whether each of them happened."""
        dates, columns, ratios = table["date"], self._columns(table), table["ratio"]
        _require(table, "ratio", ratios, ~(ratios > 0), _RATIO_RULE)
        rows = np.lexsort((ratios, columns, dates))
        rows = rows[columns[rows] >= 0]
        return Facts(dates[rows], columns[rows], ratios[rows]) if len(rows) else None

    def _actions(self, table: Table) -> Actions | None:
        if "ratio" not in table and "dividend" not in table:
            raise DataError(f"{table.origin} has no column for ratio or dividend. Rename yours.")
        ratios, dividends, applied = (
            np.nan_to_num(table.get(name, np.zeros(table.size)))
            for name in ("ratio", "dividend", "applied")
        )
        _require(table, "ratio", ratios, ratios < 0, _RATIO_RULE)
        _require(table, "dividend", dividends, dividends < 0, "it must be cash paid per share")
        ratios[ratios == 0] = 1
        dates, columns = table["date"], self._columns(table)
        rows = np.flatnonzero((columns >= 0) & ((ratios != 1) | (dividends != 0)))
        listed = Actions(dates, columns, ratios, dividends, applied != 0)
        keys = np.stack([values[rows].astype(np.float64) for values in listed], axis=1)
        rows = distinct_rows(
            table, rows, np.unique(keys, axis=0, return_inverse=True)[1], (), self.findings
        )
        listed = Actions._make(values[rows] for values in listed)
        unstated = np.isnan(table.get("applied", np.full(table.size, np.nan)))[rows]
        return self._settled(listed, unstated & (listed.dividends > 0))

    def _settled(self, listed: Actions, unstated: Bools) -> Actions | None:
        """Where a dividend's row does not say whether adj_close includes it, adj_close does."""
        if unstated.any():
            paid = Actions._make(own[unstated] for own in listed)
            self.unstated = paid if self._prices.get("adj_close") is None else None
            paid = against_adj_close(paid, self._prices)
            if paid.applied.any():
                others = listed._replace(dividends=np.where(unstated, 0, listed.dividends))
                return joined_actions(others, paid)
        return joined_actions(listed)

    def _features(self, table: Table) -> dict[str, Facts]:
        if not table.numbers:
            raise DataError(f"{table.origin} has no columns besides date and ticker. Add yours.")
        return self._facts(table, list(table.numbers))

    def _news(self, table: Table) -> dict[str, News | None]:
        values = {name: table.get(name, np.full(table.size, np.nan)) for name in NEWS_VALUES}
        for name in NEWS_VALUES[:-1]:
            _require(table, name, values[name], values[name] < 0, "a count cannot be negative")
            values[name] = np.nan_to_num(values[name])
        if "ticker" not in table:
            columns, general = np.full(table.size, -1), np.ones(table.size, bool)
        else:
            columns, general = self._columns(table), table.coded["ticker"].codes < 0
        return {
            "market_news": self._feed(table, general, columns, values),
            "stock_news": self._feed(table, columns >= 0, columns, values),
        }

    def _feed(
        self, table: Table, used: Bools, columns: Ints, values: dict[str, Floats]
    ) -> News | None:
        dates = table["date"]
        rows = self._distinct(table, used, dates, columns, *values.values())
        if not len(rows):
            return None
        days = (dates[rows] - dates[rows[0]]).astype(np.int64)
        subjects, subject_of = np.unique(columns[rows], return_inverse=True)
        shape = (int(days[-1]) + 1, len(subjects))
        require_fit(table.origin, *shape, 8 * len(values))
        grids = {name: np.full(shape, np.nan if name == "tone" else 0.0) for name in values}
        for name, grid in grids.items():
            grid[days, subject_of] = values[name][rows]
        return News(dates[rows[0]] + np.arange(shape[0]), subjects, **grids)
