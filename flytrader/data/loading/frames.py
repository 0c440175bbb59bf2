"""The fields of a `Market` from DataFrames of dates by tickers: all of them, or some."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from flytrader.core.arrays import Dates, Floats, Ints, aligned_zeros, frozen
from flytrader.core.errors import DataError, nearest, some
from flytrader.core.limits import require_fit
from flytrader.core.pool import in_chunks, thread_count
from flytrader.data.loading.currencies import currency_code, settle_currencies
from flytrader.data.loading.grids import Grid, grid_of
from flytrader.data.loading.weekdays import shifted_dates
from flytrader.data.parts import (
    PRICE_FIELDS,
    Actions,
    Finding,
    joined_actions,
    whole_currency,
)
from flytrader.data.zones import checked_zone, days_in, zone_of

_FIELD_LABELS = {*PRICE_FIELDS, *(name.replace("_", " ").title() for name in PRICE_FIELDS)}
_SIDE_TABLES = (
    *("benchmark", "fx", "spreads", "membership", "splits", "actions", "news", "features"),
    *("groups", "rates", "benchmark_currency"),
)
_LABELS = ("name", "survivors_only", "vouched", "lacks_dividends", "zone")
_REPLACEABLE = (*PRICE_FIELDS, *_SIDE_TABLES, *_LABELS, "dividends", "currency")
_BY_NAME = {"fx", "features"}
_FIELDS = {
    "news": ("market_news", "stock_news"),
    "benchmark": ("benchmark", "benchmark_ticker", "benchmark_currency"),
    "rates": ("rates", "rates_currency"),
}
_ABOUT_ONE_PART = {
    "assumed_currency": "currency",
    "doubtful_currency": "currency",
    "doubtful_fx": "fx",
    "never_member": "membership",
    "vendor_returns": "adj_close",
    "vendor_actions": "actions",
    "volume_in_lots": "volume",
    "adjusted_volume": "volume",
}
_MOST_ROWS = 2048
_CHUNK_CELLS = 1 << 19


def _grid(name: str, frame: Any, zone: str | None, findings: list[Finding]) -> Grid:
    dating = partial(days_in, zone) if zone else None
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("STOCK" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise DataError(
            f"{name} must be a DataFrame of dates by tickers, not {type(frame).__name__}."
        )
    if frame.empty:
        raise DataError(f"The {name} DataFrame has no rows or no columns.")
    fields = [label for label in frame.columns[:12] if label in _FIELD_LABELS]
    if len(fields) > 1:
        raise DataError(
            f"{name} has the columns {some(fields)}, which are one stock's bars. Give it dates by "
            "tickers, or pass the frame to load_market."
        )
    if fields and frame.shape[1] == 1:
        frame = frame.set_axis(["STOCK"], axis=1)
    if grid := grid_of(f"the {name} DataFrame", frame, dating=dating):
        return grid
    from flytrader.data.loading.prices import prices_of
    from flytrader.data.tables import DATE, TICKER, Column, Schema, read_table

    schema = Schema(name, (DATE, TICKER, Column(name, "number")), wide=("ticker", name))
    table = read_table(frame, schema, dating=dating)
    prices = prices_of(table, keep_empty=True)
    findings += prices.findings
    return Grid(prices.dates, prices.tickers, prices.fields[name], table.stamps)


def _copied(name: str, grid: Grid, rows: Ints | None, columns: Ints | None) -> Floats:
    """`grid.values[rows][:, columns]` in C order. None takes all, as they are; -1 gives NaN."""
    values = grid.values
    height = values.shape[0] if rows is None else len(rows)
    width = values.shape[1] if columns is None else len(columns)
    require_fit(f"the {name} DataFrame", height, width, 8)
    out = aligned_zeros((height, width), np.float64)
    if values.strides[0] < values.strides[1]:
        from flytrader.data.loading.turn_kernel import turn

        by_column = values.T if rows is None else values.T.take(rows, axis=1)
        by_column = frozen(np.ascontiguousarray(by_column).view())
        own_columns = np.arange(out.shape[1]) if columns is None else np.maximum(columns, 0)

        def copy(start: int, stop: int) -> bool:
            return turn(by_column, start, own_columns, out[start:stop])
    else:

        def copy(start: int, stop: int) -> bool:
            source = values[start:stop] if rows is None else values[rows[start:stop]]
            if columns is None:
                out[start:stop] = source
            else:
                np.take(source, columns, axis=1, out=out[start:stop], mode="wrap")
            return bool(np.isinf(out[start:stop]).any())

    # Long runs of a column are read fastest, and a copy is the same however it is cut.
    size = max(min(-(-height // thread_count()), _MOST_ROWS), _CHUNK_CELLS // out.shape[1])
    if any(in_chunks(copy, height, size)):
        row, column = np.argwhere(np.isinf(values))[0]
        raise DataError(
            f"{name} is infinite for {grid.tickers[column]} on {grid.dates[row]}. "
            "Correct it, or make it NaN."
        )
    if rows is not None:
        out[rows < 0] = np.nan
    if columns is not None:
        out[:, columns < 0] = np.nan
    return out


def _places(name: str, unit: str, own: Any, wanted: Any, findings: list[Finding]) -> Ints | None:
    """Where each wanted label is among a frame's own; None if they are the same."""
    if own == wanted if isinstance(own, tuple) else np.array_equal(own, wanted):
        return None
    place_of = dict(zip(own, range(len(own)), strict=True))
    places = np.array([place_of.pop(label, -1) for label in wanted], np.int64)
    if len(place_of) == len(own):
        raise DataError(
            f"{name} shares no {unit} with close: it has {some(own, 3)}, and close has "
            f"{some(wanted, 3)}. Give both as dates by tickers."
        )
    if place_of:
        detail = f"{name} has {unit}s that the market lacks, which were left out: {some(place_of)}."
        findings.append(Finding(f"unmatched_{unit}", detail))
    return places


def _fx_frame(fx: Any, currencies: tuple[str, ...]) -> Any:
    """A mapping of Series, or the one Series of a market's one currency, as a long table."""
    if isinstance(fx, pd.Series):
        foreign = sorted({whole_currency(code) for code in currencies} - {"USD"})
        if len(foreign) != 1:
            raise DataError('Say which currency the fx Series is for: fx={"JPY": series}.')
        fx = {foreign[0]: fx}
    if not isinstance(fx, Mapping):
        return fx
    if not all(isinstance(rates, pd.Series) for rates in fx.values()):
        raise DataError("Each value of fx must be a Series of units per USD, indexed by date.")
    tables = [
        pd.DataFrame({"date": r.index.astype(str), "currency": code, "units_per_usd": r.to_numpy()})
        for code, r in fx.items()
    ]
    return pd.concat(tables, ignore_index=True) if tables else None


def _price_parts(
    grids: Mapping[str, Grid], dates: Dates, tickers: tuple[str, ...], findings: list[Finding]
) -> dict[str, Any]:
    return {
        name: _copied(
            name,
            grid,
            _places(name, "date", grid.dates, dates, findings),
            _places(name, "ticker", grid.tickers, tickers, findings),
        )
        for name, grid in grids.items()
    }


def _currencies(currency: Any, tickers: tuple[str, ...]) -> tuple[tuple[str, ...], list[Finding]]:
    own = {}
    if isinstance(currency, Mapping | pd.Series):
        own, currency = {str(t).strip(): currency_code(code) for t, code in currency.items()}, None
    return settle_currencies("the close DataFrame", tickers, own, currency)


def _side_parts(
    given: Mapping[str, Any],
    prices: Mapping[str, Any],
    tickers: tuple[str, ...],
    currencies: tuple[str, ...],
    zone: str | None,
    findings: list[Finding],
) -> dict[str, Any]:
    """The fields of a `Market` that hold these side tables; None is no table."""
    sources, parts = dict(given, fx=_fx_frame(given["fx"], currencies)), dict[str, Any]()
    benchmark, quoted = sources.pop("benchmark"), sources.pop("benchmark_currency")
    if isinstance(spreads := given["spreads"], Mapping | pd.Series):
        sources["spreads"] = pd.DataFrame(list(spreads.items()), columns=["ticker", "spread"])
    sources = {name: source for name, source in sources.items() if source is not None}
    if sources or benchmark is not None or quoted is not None:
        from flytrader.data.loading.benchmarks import benchmark_parts, stated_currency
        from flytrader.data.loading.side_tables import SideTables

        sides = SideTables(tickers, zone, prices)
        if benchmark is not None:
            parts |= benchmark_parts(benchmark, stated_currency(quoted), currencies, sides)
        elif quoted is not None:
            parts["benchmark_currency"] = stated_currency(quoted)
        parts |= sides.read(sources)
        findings += sides.findings
    return parts


def _dividends(source: Any, tickers: tuple[str, ...], findings: list[Finding]) -> Actions | None:
    from flytrader.data.loading.side_tables import SideTables

    if isinstance(source, pd.Series) and source.index.nlevels == 1 and len(tickers) == 1:
        source = source.to_frame(tickers[0])
    sides = SideTables(tickers)
    dividends = sides.dividends(source)
    findings += sides.findings
    return dividends


def _with_dividends(parts: Mapping[str, Any], paid: Actions | None) -> Actions | None:
    """A market's splits with these dividends, which are applied if its adj_close shows them."""
    from flytrader.data.loading.vendor.actions import against_adj_close

    paid = paid and against_adj_close(paid, parts)
    if splits := parts.get("actions"):
        splits = splits._replace(dividends=np.zeros_like(splits.dividends))
    return joined_actions(splits, paid)


def fields_from_frames(
    close: pd.DataFrame,
    *,
    open: pd.DataFrame | None = None,
    high: pd.DataFrame | None = None,
    low: pd.DataFrame | None = None,
    volume: pd.DataFrame | None = None,
    adj_close: pd.DataFrame | None = None,
    currency: "str | Mapping[str, str] | pd.Series[str] | None" = None,
    fx: Any = None,
    benchmark: Any = None,
    benchmark_currency: str | None = None,
    spreads: Any = None,
    membership: Any = None,
    splits: Any = None,
    dividends: Any = None,
    actions: Any = None,
    news: Any = None,
    features: Any = None,
    groups: Any = None,
    rates: Any = None,
    name: str = "DataFrame",
    survivors_only: bool | None = None,
    vouched: bool = False,
    lacks_dividends: bool = False,
    zone: str | None = None,
) -> dict[str, Any]:
    findings: list[Finding] = []
    frames = {"open": open, "high": high, "low": low, "volume": volume, "adj_close": adj_close}
    zone = checked_zone(zone)
    grids = {"close": _grid("close", close, zone, findings)}
    grids |= {key: _grid(key, f, zone, findings) for key, f in frames.items() if f is not None}
    zone = zone or zone_of(grids["close"].stamps)
    dates, tickers = np.sort(grids["close"].dates), tuple(sorted(grids["close"].tickers))
    parts = _price_parts(grids, dates, tickers, findings) | {"dates": dates}
    parts["benchmark_name"] = "Benchmark"
    currencies, assumed = _currencies(currency, tickers)
    sources = {"benchmark": benchmark, "fx": fx, "spreads": spreads, "membership": membership}
    sources |= {"splits": splits, "actions": actions, "news": news, "features": features}
    sources |= {"groups": groups, "rates": rates, "benchmark_currency": benchmark_currency}
    parts |= _side_parts(sources, parts, tickers, currencies, zone, findings)
    if dividends is not None:
        parts["actions"] = _with_dividends(parts, _dividends(dividends, tickers, findings))
    return dict(
        name=name,
        tickers=tickers,
        currencies=currencies,
        survivors_only=survivors_only,
        vouched=vouched,
        lacks_dividends=lacks_dividends,
        zone=zone,
        findings=(*findings, *shifted_dates(dates), *assumed),
        **parts,
    )


def replaced_fields(market: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `Market.replace` gives anew."""
    if unknown := [name for name in changes if name not in _REPLACEABLE]:
        guess = nearest(unknown[0], _REPLACEABLE)
        raise DataError(f"A market has no {unknown[0]} to replace. Did you mean {guess}?")
    for name in ("close", "currency", "name"):
        if name in changes and changes[name] is None:
            raise DataError(f"A market needs its {name}. Give another, or leave it out.")
    prices = (name for name in PRICE_FIELDS if name != "volume" and name not in changes)
    if "close" in changes and (stale := [n for n in prices if getattr(market, n) is not None]):
        raise DataError(
            f"Fills and returns also use {some(stale)}, which a new close would no longer fit. "
            "Give each of them too, or None to remove it."
        )
    findings = [
        finding for finding in market.findings if _ABOUT_ONE_PART.get(finding.kind) not in changes
    ]
    parts: dict[str, Any] = {"vouched": market.vouched and "adj_close" not in changes}
    parts["lacks_dividends"] = market.lacks_dividends and changes.get("dividends") is None
    parts |= {name: changes[name] for name in _LABELS if name in changes}
    parts |= {name: bool(parts[name]) for name in ("vouched", "lacks_dividends")}
    zone = parts["zone"] = checked_zone(changes.get("zone", market.zone))
    for name in (n for n in changes.keys() - {*_LABELS, "dividends"} if changes[n] is None):
        parts |= {part: {} if part in _BY_NAME else None for part in _FIELDS.get(name, (name,))}
    given = {name: source for name, source in changes.items() if source is not None}
    grids = {
        name: _grid(name, given[name], None, findings) for name in PRICE_FIELDS if name in given
    }
    parts |= _price_parts(grids, market.dates, market.tickers, findings)
    currencies = market.currencies
    if "currency" in given:
        currencies, assumed = _currencies(given["currency"], market.tickers)
        findings += assumed
    sources = {name: given.get(name) for name in _SIDE_TABLES}
    if "benchmark" not in changes:  # a ticker follows its currency
        sources["benchmark"] = market.benchmark_ticker
    sides = _side_parts(sources, vars(market) | parts, market.tickers, currencies, zone, findings)
    parts |= sides | {
        name: {**getattr(market, name), **sides[name]} for name in _BY_NAME & {*sides}
    }
    now = vars(market) | parts
    if "dividends" in changes:
        paid = (
            _dividends(given["dividends"], market.tickers, findings)
            if "dividends" in given
            else None
        )
        parts["actions"] = _with_dividends(now, paid)
    elif "adj_close" in changes and "actions" not in changes and (own := market.actions):
        # An adj_close that comes or goes takes its dividends with it.
        applied = own.applied & (market.adj_close is None)
        paid = own._replace(ratios=np.ones_like(own.ratios), applied=applied)
        parts["actions"] = _with_dividends(now, joined_actions(paid))
    # No file holds the new market, so an update or a replay must be given it.
    parts |= {"source": None, "load_options": {}, "findings": tuple(dict.fromkeys(findings))}
    return parts | {"currencies": currencies}
