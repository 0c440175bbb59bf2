"""`fetch`: a market folder from Yahoo Finance, with news from GDELT."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from flytrader.core.errors import DataError, SettingsError, some
from flytrader.data.fetch.folder import FETCHED_AGAIN, FILES, Folder
from flytrader.data.fetch.into import complete_market, folder_for
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.news import fetch_news
from flytrader.data.fetch.pacing import Outage
from flytrader.data.fetch.presets import PRESETS, draw_sample
from flytrader.data.fetch.queries import read_queries
from flytrader.data.fetch.reference import (
    coverage_notes,
    require_room_for_the_benchmark,
    with_references,
)
from flytrader.data.fetch.report import Fetched, opening_notes, report_of
from flytrader.data.fetch.request import Day, FetchRequest, company_names, request_of
from flytrader.data.fetch.spreads import accumulated, fetch_quotes
from flytrader.data.fetch.stocks import Stocks
from flytrader.data.fetch.yahoo import connect
from flytrader.data.loading.load import read_market
from flytrader.data.market import Market

PathLike = str | Path


def fetch(
    preset: str | None = None,
    *,
    tickers: PathLike | Iterable[str] | None = None,
    into: PathLike | None = None,
    start: Day | None = None,
    end: Day | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    news: bool = False,
    companies: Mapping[str, str] | None = None,
    overwrite: bool = False,
    currency: str | None = None,
    columns: str | Mapping[str, str] | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Fetched:
    """Fetch a `preset` or `tickers` into the folder `out`, or refresh a folder fetched before.

    With `into`, add the benchmark and FX to prices of your own instead; `currency`, `columns`,
    `dates`, `decimal` and `encoding` then say how to read them, as in `load_market`. `news` adds
    GDELT's counts for the market, and `companies` (ticker: name) for those stocks too.
    `overwrite` starts a fetched folder afresh, and replaces your own benchmark, FX or news file.

    A failure raises `DataError` and changes no market; the same call then resumes. Single
    tickers that fail, and news that fails, are listed in the result instead.
    """
    named = company_names(companies)
    news = news or bool(named)
    options = {"currency": currency, "columns": columns, "dates": dates, "decimal": decimal}
    options["encoding"] = encoding
    if into is None:
        if any(options.values()):
            raise SettingsError(
                "--currency, --columns, --dates, --decimal and --encoding describe your own "
                "prices, so they go only with --into."
            )
        request = request_of(preset, tickers, start, end, out, seed)
        folder = Folder(request.out)
        folder.require_replaceable()
    else:
        if any(given is not None for given in (preset, tickers, start, end, seed)):
            raise SettingsError(
                "--into takes its stocks and dates from that market: leave out the preset, "
                "--tickers, --start, --end and --seed."
            )
        folder = folder_for(Path(into).expanduser(), out)
    if news:
        read_queries(folder.path)  # a slip in them should show now, not after all the prices

    journal = Downloads(folder.path, "prices")
    try:
        if into is None:
            market, report = _fetch_market(request, folder, journal, overwrite)
        else:
            own = read_market(into, options, FETCHED_AGAIN if out is None else ())
            market, report = complete_market(own, folder, journal, overwrite, copy=out is not None)
    except Outage as outage:
        raise DataError(
            f"{outage}. No market was changed. Run the same command later: it will resume."
        ) from outage
    if news:
        folder.record.companies |= named
        folder.claim([], folder.path)
        report = fetch_news(folder, market, overwrite, report)
    journal.discard()
    return report


def _fetch_market(
    request: FetchRequest, folder: Folder, journal: Downloads, overwrite: bool
) -> tuple[Market, Fetched]:
    record = folder.record
    old = read_market(folder.path, {}, FETCHED_AGAIN) if record.tickers and not overwrite else None
    request = request.continuing(record, old)
    editable = ("market", "actions", "benchmark", "fx", "spreads")
    users = [] if overwrite else folder.users_parts(editable)
    if old is not None and "benchmark" not in users:
        require_room_for_the_benchmark(folder.path)
    notes = opening_notes(users, journal)
    if old is not None and (added := sorted(set(request.tickers) - set(record.tickers))):
        notes.append(f"{some(added)} joined the stocks that {folder.path} already had.")
    with connect() as yahoo:
        wanted = sorted({*request.tickers, *(record.tickers if old else ())})
        if request.preset and not wanted:
            wanted = draw_sample(request.preset, request.seed or 0, yahoo, journal)
        stocks = Stocks(yahoo, journal, request.first, request.last, old)
        name = PRESETS[request.preset].title if request.preset else folder.path.resolve().name
        market = with_references(stocks.fetch(wanted, name), old, users, yahoo, journal)
        quotes, remarks = (
            ([], []) if "spreads" in users else fetch_quotes(list(stocks.received), yahoo)
        )
    if old is not None and "market" in users:
        _require_stated_currency(market, old)
    if "spreads" not in users:
        market = replace(market, spreads=accumulated(market, old, quotes))

    record.preset, record.seed, record.start = request.preset, request.seed, request.first
    # A misspelt ticker is forgotten; a sampled or unanswered one is asked for again next time.
    record.tickers = sorted({*market.tickers, *(wanted if request.preset else stocks.unanswered)})
    record.failed, record.vanished = stocks.failed, stocks.vanished
    parts = [part for part in FILES if part not in users and part != "news"]
    if overwrite and not folder.is_users("news"):
        parts.append("news")  # it belongs to the market that is being discarded
        record.companies, record.news_queries = {}, {}
    notes += folder.replace(market, parts)
    notes += remarks + coverage_notes(market, parts) + _notes_on_stocks(stocks)
    report = report_of(folder, market, parts, notes)
    return market, replace(
        report,
        failed=stocks.failed,
        vanished=stocks.vanished,
        rewritten=stocks.rewritten,
        quotes=len(quotes),
    )


def _require_stated_currency(market: Market, old: Market) -> None:
    """Prices in a single currency take it from market.toml, which the user has taken over."""
    if len(set(market.currencies)) == 1 and set(market.currencies) != set(old.currencies):
        raise DataError(
            f"Yahoo now quotes these stocks in {market.currencies[0]}, which your market.toml does "
            f'not say. Write currency = "{market.currencies[0]}" in it, and fetch again.'
        )


def _notes_on_stocks(stocks: Stocks) -> list[str]:
    notes: list[str] = []
    if (old := stocks.old) is None:
        return notes
    if behind := [ticker for ticker in stocks.unanswered if ticker in old.column_of]:
        notes.append(
            f"The stored prices of {some(behind)} are kept, but end early. "
            "Fetch again before a run covers the days that they lack."
        )
    split = set() if old.splits is None else {old.tickers[c] for c in old.splits.columns}
    if both := sorted(split & set(stocks.rewritten)):
        notes.append(
            f"Yahoo rewrote {some(both)}: check that splits.csv does not now count a split twice."
        )
    return notes
