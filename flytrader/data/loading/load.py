"""`load_market`: a market from a folder, a file or a DataFrame."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from flytrader.core.errors import DataError
from flytrader.data.market import Market
from flytrader.data.parts import Finding


@cache
def _simulated() -> Market:
    from flytrader.data.synthetic.simulated import simulated_market

    return simulated_market()


def load_market(
    source: Any = None,
    *,
    currency: str | None = None,
    columns: Mapping[str, Any] | str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    groups: Any = None,
    benchmark: Any = None,
    benchmark_currency: str | None = None,
) -> Market:
    """Load a market folder, a price file, a folder of one file per ticker, or a DataFrame.

    A `Market` is returned as it is, and None gives the simulated market. The options come
    before those of market.toml:

    - `currency`: of the prices, where the files have no currency column
    - `columns`: headers that are not recognised, as {"close": "Last"} or "close=Last"
    - `dates`: "day-first" or "month-first", for a file in which either could be meant
    - `decimal`: "point" or "comma", likewise
    - `encoding`: such as "gbk", for text files that are not UTF-8 and have no byte-order mark

    `groups`, such as sectors, take the place of the market's own: a mapping or a Series by ticker,
    or a table of ticker, group and perhaps date. So does `benchmark`: one of the market's tickers,
    or a file, DataFrame or Series of total-return levels. `benchmark_currency` is theirs, or that
    of the market's own benchmark.
    """
    reading = {"dates": dates, "decimal": decimal, "encoding": encoding}
    if source is None or isinstance(source, Market):
        market = source or _simulated()
    else:
        given = {"currency": currency, "columns": columns, **reading}
        if benchmark is None:
            given["benchmark_currency"], benchmark_currency = benchmark_currency, None
        market = read_market(source, given)
    if benchmark is not None or benchmark_currency is not None:
        market = _compared(market, benchmark, benchmark_currency, reading)
    return market if groups is None else _grouped(market, groups, reading)


def read_market(source: Any, options: dict[str, Any], may_lack: Collection[str] = ()) -> Market:
    """`may_lack` names files that were written there, and are about to be written again."""
    given = {key: value for key, value in options.items() if value is not None}
    try:
        return _loaded(source, given, may_lack)
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or source}: {error.strerror}.") from None


def _compared(market: Market, source: Any, currency: str | None, reading: dict[str, Any]) -> Market:
    """With another benchmark, or with the currency of its own stated."""
    from flytrader.data.loading.benchmarks import benchmark_parts, stated_currency, to_load_again
    from flytrader.data.loading.side_tables import SideTables

    stated, options = stated_currency(currency), dict(market.load_options)
    source = market.benchmark_ticker if source is None else source
    if source is None:
        options["benchmark_currency"] = stated
        return replace(market, benchmark_currency=stated, load_options=options)
    if market.benchmark is None and not market.benchmark_ticker:  # market.toml can mean no other
        stated = stated or market.benchmark_currency
    sides = SideTables(market.tickers, **reading)
    parts = benchmark_parts(source, stated, market.currencies, sides)
    options.pop("benchmark_currency", None)
    options |= to_load_again(source, parts) | ({"benchmark_currency": stated} if stated else {})
    findings = (*market.findings, *sides.findings)
    return replace(market, **parts, findings=findings, load_options=options)


def _grouped(market: Market, source: Any, reading: dict[str, Any]) -> Market:
    """Its `load_options` hold the groups or their path, for an update or a replay."""
    import pandas as pd

    from flytrader.data.loading.side_tables import SideTables, groups_table
    from flytrader.data.tables.sources import path_of

    source = pd.DataFrame(source) if isinstance(source, list) else groups_table(source)
    sides = SideTables(market.tickers, **reading)
    groups = sides.read({"groups": source})["groups"]
    again: Any
    if path := path_of(source):
        again = str(path.resolve())
    else:
        numbered = not any(source.index.names) and source.index.dtype.kind == "i"
        rows = source.reset_index(drop=numbered)
        again = rows.convert_dtypes().astype(str).where(rows.notna(), "").to_dict("records")
    findings = (*market.findings, *sides.findings)
    options = {**market.load_options, "groups": again or None}
    return replace(market, groups=groups, findings=findings, load_options=options)


def _loaded(source: Any, given: dict[str, Any], may_lack: Collection[str]) -> Market:
    from flytrader.data.loading.benchmarks import UNNAMED, stated_currency, ticker_parts
    from flytrader.data.loading.currencies import settle_currencies
    from flytrader.data.loading.folder import Contents, contents_of
    from flytrader.data.loading.prices import folder_table, price_table, prices_of
    from flytrader.data.loading.series import shares_only
    from flytrader.data.loading.side_tables import SideTables
    from flytrader.data.loading.vendor.reading import vendor_parts
    from flytrader.data.loading.written import changed_files, is_as_written
    from flytrader.data.tables import ReadOptions
    from flytrader.data.tables.sources import path_of, table_stem
    from flytrader.data.zones import checked_zone, days_in, zone_of

    path = path_of(source)
    changed = changed_files(path, may_lack) if path else []
    contents = contents_of(path) if path else Contents(source, {}, {})
    stated = contents.stated | given
    options = ReadOptions.checked(*map(stated.get, ReadOptions._fields))
    zone = checked_zone(stated.get("zone"))
    dating = partial(days_in, zone) if zone else None
    if path and isinstance(contents.prices, list):
        table = folder_table(path, contents.prices, options, dating)
    else:
        table = price_table(contents.prices, options, dating)
    table, zone = shares_only(table), zone or zone_of(table.stamps)
    prices = prices_of(table, stated.get("keep_empty", False))
    for key in sorted(options.columns.keys() & {"date", "ticker"} - table.chosen):
        detail = f"--columns {key}={options.columns[key][0]} names no column of {table.origin}."
        prices.findings.append(Finding("unused_option", detail))
    currencies, assumed = settle_currencies(
        table.origin,
        prices.tickers,
        prices.currency_of,
        stated.get("currency"),
        table.signs,
        table.headers,
    )
    sides = SideTables(
        prices.tickers,
        zone,
        {"dates": prices.dates, **prices.fields},
        dates=options.dates,
        decimal=options.decimal,
        encoding=options.encoding,
    )
    files, quoted = dict(contents.sides), stated_currency(stated.get("benchmark_currency"))
    parts: dict[str, Any] = {"benchmark_name": stated.get("benchmark") or UNNAMED}
    parts["benchmark_currency"] = quoted
    index = files.pop("benchmark", None)
    if ticker := stated.get("benchmark_ticker"):
        if index:
            raise DataError(f"{path} has {index.name} and a benchmark_ticker. Keep one of them.")
        parts |= ticker_parts(ticker, quoted, prices.tickers, currencies)
    elif index:
        parts |= sides.benchmark(index, quoted)
        if not parts["benchmark_currency"] and is_as_written(index):
            parts["benchmark_currency"] = "USD"
    parts |= sides.read(files)
    keep_volume = stated.get("keep_volume", contents.is_saved(table))
    parts |= vendor_parts(table, prices, parts, currencies, keep_volume, sides.unstated)
    parts |= {key: stated[key] for key in ("vouched", "lacks_dividends") if key in stated}
    columns = {ours: own[0] if len(own) == 1 else own for ours, own in options.columns.items()}
    whole_path = Path(os.path.abspath(path)) if path else None  # noqa: PTH100 (keeps links' names)
    own_name = (table_stem(whole_path) or whole_path.name) if whole_path else "DataFrame"
    return Market(
        name=stated.get("name") or own_name,
        dates=prices.dates,
        tickers=prices.tickers,
        currencies=currencies,
        **parts,
        survivors_only=stated.get("survivors_only"),
        simulated=stated.get("simulated", False),
        zone=zone,
        findings=(*changed, *prices.findings, *assumed, *sides.findings),
        source=str(whole_path) if whole_path else None,
        load_options=given | ({"columns": columns} if "columns" in given else {}),
    )
