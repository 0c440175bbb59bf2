"""`save_market`: writes a market folder that loads to the same `fingerprint`."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints
from flytrader.core.pool import chunks
from flytrader.core.progress import task
from flytrader.core.text import guarded
from flytrader.data.loading.side_tables import NEWS_VALUES, leap_by_points
from flytrader.data.loading.vendor.volume import looks_split_adjusted
from flytrader.data.loading.written import MARK
from flytrader.data.market import Market
from flytrader.data.parts import ALWAYS, FOREVER, PRICE_FIELDS, News, Series

_GROUP_CELLS = 1 << 20
_NAN_BITS = np.array(np.nan).view(np.int64)


def save_market(market: Market, folder: Path | str) -> None:
    """Write into an existing, empty folder; `atomic_folder` makes that all or nothing."""
    folder = Path(folder)
    has_empty_parts = _write_prices(market, folder / "prices.parquet")
    has_one_currency = len(set(market.currencies)) == 1 and not market.assumes_dollars
    stated = {
        "name": market.name,
        "currency": market.currencies[0] if has_one_currency else None,
        "benchmark": market.benchmark_name if _has_levels(market) else None,
        "benchmark_ticker": market.benchmark_ticker,
        "survivors_only": market.survivors_only,
        "simulated": market.simulated or None,
        "vouched": market.vouched or None,
        "lacks_dividends": market.lacks_dividends or None,
        "zone": market.zone,
        "keep_empty": has_empty_parts or None,
        "keep_volume": looks_split_adjusted(market.close, market.adj_close, market.volume) or None,
    }
    lines = [f"{key} = {_toml(value)}\n" for key, value in stated.items() if value is not None]
    (folder / "market.toml").write_text("".join(lines), encoding="utf-8", errors="replace")
    for name, header, blocks in _side_tables(market):
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header.split())
            for block in blocks:
                writer.writerows(zip(*map(_cells, block), strict=True))
    if market.features:
        _write_features(market, folder / "features.parquet")


def _toml(value: str | bool) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _cells(values: Array) -> list[Any]:
    if values.dtype.kind == "M":
        return list(np.where((values == ALWAYS) | (values == FOREVER), "", values.astype(str)))
    if values.dtype.kind == "f":
        return ["" if value != value else value for value in values.tolist()]
    if values.dtype.kind == "b":  # a spreadsheet would translate True and False
        values = values.astype(np.int8)
    return list(values.tolist())


def _has_levels(market: Market) -> bool:
    return market.benchmark is not None and not market.benchmark_ticker


def _labelled(
    header: str, series: Series, currency: str | None
) -> tuple[str, list[tuple[Array, ...]]]:
    """The currency goes in a column, so that it does not outlive the file."""
    if currency is None:
        return header, [series]
    return f"{header} currency", [(*series, np.full(len(series.dates), currency))]


def _side_tables(market: Market) -> Iterator[tuple[str, str, Iterable[tuple[Array, ...]]]]:
    """Each file's name, its header, and its columns in blocks of rows."""
    tickers = np.array([*map(guarded, market.tickers), ""], object)
    if market.benchmark and _has_levels(market):
        foreign = None if market.benchmark_currency == "USD" else market.benchmark_currency
        yield "benchmark", *_labelled("date close", market.benchmark, foreign)
    if market.fx:
        rates = [
            (s.dates, np.full(len(s.dates), c), s.values) for c, s in sorted(market.fx.items())
        ]
        yield "fx", "date currency units_per_usd", rates
    if quotes := market.spreads:
        block = (tickers[quotes.columns], quotes.values, quotes.dates, quotes.market_open)
        yield "spreads", "ticker spread date market_open", [block]
    if spells := market.membership:
        yield "membership", "ticker start_date end_date", [(tickers[spells.columns], *spells[1:])]
    if splits := market.splits:
        yield (
            "splits",
            "date ticker ratio",
            [(splits.dates, tickers[splits.columns], splits.values)],
        )
    if actions := market.actions:
        rows = (actions.dates, tickers[actions.columns], *actions[2:])
        yield "actions", "date ticker ratio dividend applied", [rows]
    if groups := market.groups:
        names = np.array(list(map(guarded, groups.names.tolist())), object)
        yield "groups", "ticker group date", [(tickers[groups.columns], names, groups.dates)]
    if interest := market.rates:
        if leap_by_points(interest):  # which are read only with their unit
            spelled = [f"{Decimal(repr(rate)).scaleb(2):f}%" for rate in interest.values.tolist()]
            interest = interest._replace(values=np.array(spelled))
        yield "rates", *_labelled("date rate", interest, market.rates_currency)
    if feeds := [feed for feed in (market.market_news, market.stock_news) if feed]:
        blocks = (block for feed in feeds for block in _news_blocks(feed, tickers))
        yield "news", f"date {' '.join(NEWS_VALUES)} ticker", blocks


def _news_blocks(feed: News, tickers: Array) -> Iterator[tuple[Array, ...]]:
    for subject, column in enumerate(feed.columns if len(feed.dates) else ()):
        values = [getattr(feed, name)[:, subject] for name in NEWS_VALUES]
        told = np.any(values[:-1], axis=0) | ~np.isnan(values[-1])
        told[[0, -1]] = True  # these two rows keep the feed's span
        names = np.full(np.count_nonzero(told), tickers[column], object)
        yield feed.dates[told], *(series[told] for series in values), names


def _keys(market: Market, dates: Dates, columns: Ints) -> dict[str, Any]:
    return {"date": pa.array(dates), "ticker": pa.array(market.tickers).take(columns)}


def _write_prices(market: Market, path: Path) -> bool:
    """Returns whether some day, stock or field has no value, and must be kept all the same."""
    fields: Mapping[str, Floats] = {
        name: values for name in PRICE_FIELDS if (values := getattr(market, name)) is not None
    }
    written = np.zeros(market.close.shape, bool)
    valued = np.zeros(market.close.shape, bool)
    empty_field = False
    for values in fields.values():
        written |= values.view(np.int64) != _NAN_BITS  # the fingerprint tells NaN from -NaN
        present: Bools = values == values
        valued |= present
        empty_field |= not present.any()
    empty_days, empty_stocks = ~valued.any(axis=1), ~valued.any(axis=0)
    written[empty_days, 0] = written[0, empty_stocks] = True

    def group(start: int, stop: int) -> Any:
        columns, rows = np.nonzero(written[:, start:stop].T)
        columns += start
        table = _keys(market, market.dates[rows], columns)
        table |= {name: values[rows, columns] for name, values in fields.items()}
        if len(set(market.currencies)) > 1:
            table["currency"] = pa.array(market.currencies).take(columns)
        return pa.table(table)

    spans = chunks(len(market.tickers), max(1, _GROUP_CELLS // len(market.dates)))
    with (
        task("Writing prices", len(spans)) as advance,
        pq.ParquetWriter(
            path,
            group(0, 0).schema.with_metadata({MARK: market.fingerprint}),
            use_dictionary=["ticker", "currency"],
            write_page_checksum=True,
        ) as writer,
    ):
        for span in spans:
            writer.write_table(group(*span))
            advance(1)
    return bool(empty_field or empty_days.any() or empty_stocks.any())


def _write_features(market: Market, path: Path) -> None:
    width = len(market.tickers)
    own = {n: f.dates.view(np.int64) * width + f.columns for n, f in market.features.items()}
    keys = np.unique(np.concatenate(list(own.values())))
    table = _keys(market, (keys // width).view("datetime64[D]"), keys % width)
    for name, facts in market.features.items():
        table[name] = np.full(len(keys), np.nan)
        table[name][np.searchsorted(keys, own[name])] = facts.values
    pq.write_table(
        pa.table(table, metadata={MARK: market.fingerprint}), path, write_page_checksum=True
    )
