"""Builds news.csv: counts and tone by day, for the market and for named companies."""

from dataclasses import replace
from datetime import date, timedelta

import pandas as pd

from flytrader.core.progress import tracked
from flytrader.core.text import guarded
from flytrader.data.fetch import gdelt
from flytrader.data.fetch.folder import FILES, Folder
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.pacing import Outage, Pacer
from flytrader.data.fetch.presets import PRESETS
from flytrader.data.fetch.queries import (
    GENERAL_QUERY,
    QUERIES_FILE,
    THE_MARKET,
    NewsTopic,
    offer_queries,
    read_queries,
    subjects_of,
)
from flytrader.data.fetch.report import Fetched
from flytrader.data.loading.side_tables import NEWS_VALUES, SCHEMAS
from flytrader.data.market import Market
from flytrader.data.tables import read_table

LEAD = timedelta(days=90)  # the news inputs compare a day with the 60 before it
COUNTS = ["total", "bullish", "bearish", "monitored"]


def fetch_news(folder: Folder, market: Market, overwrite: bool, report: Fetched) -> Fetched:
    """Update news.csv and the report. A subject that fails keeps the rows that it had."""
    preset = PRESETS.get(folder.record.preset or "")
    offer_queries(folder.path, preset.news_query if preset else GENERAL_QUERY)
    subjects = subjects_of(read_queries(folder.path), folder.record.companies)
    users = folder.is_users("news")
    if users and not overwrite:
        reason = "the folder's news is your own; --overwrite replaces it"
        return replace(report, news_failed={"market": reason})
    tables = {} if users else _stored(folder)
    journal = Downloads(folder.path, "news")
    first = max(market.dates[0].item() - LEAD, gdelt.FIRST_DAY)
    last = min(market.dates[-1].item(), journal.began.date() - timedelta(days=1))
    failed = {
        key: "no such stock in this market" for key in subjects if key not in market.column_of
    }
    del failed[THE_MARKET]
    waiting = [key for key in subjects if key not in failed]
    if last < first:
        reason = f"GDELT's archive begins on {gdelt.FIRST_DAY}"
        return replace(report, news_failed={"market": reason})

    received = interrupted = False
    with Pacer("GDELT", gdelt.GAP_SECONDS) as pacer:
        for done, key in enumerate(tracked("Fetching news", waiting)):
            try:
                table = _download(subjects[key], first, last, pacer, journal)
            except gdelt.QueryRefused as refusal:
                failed[key] = f"{str(refusal).rstrip('.')}; edit {QUERIES_FILE}"
            except Outage as outage:
                failed |= dict.fromkeys(waiting[done:], str(outage))
                interrupted = True
                break
            else:
                # Counts of different queries do not belong in one series.
                if key in tables and folder.record.news_queries.get(key) == list(subjects[key]):
                    table = gdelt.end_to_end(tables[key].drop(table.index, errors="ignore"), table)
                tables[key] = table.sort_index()
                folder.record.news_queries[key] = list(subjects[key])
                received = True
    tables = {key: tables[key] for key in subjects if key in tables}
    if received:
        folder.put("news", _as_csv(tables))
    if not interrupted:
        journal.discard()
    return replace(
        report,
        written=[*report.written, FILES["news"]] if received else report.written,
        news_days=len(tables.pop(THE_MARKET, ())),
        news_companies=len(tables),
        news_failed={key or "market": reason for key, reason in failed.items()},
    )


def _download(
    subject: NewsTopic, first: date, last: date, pacer: Pacer, journal: Downloads
) -> pd.DataFrame:
    def timeline(query: str, mode: str = "timelinevolraw") -> pd.DataFrame:
        key = (query, mode, first, last)
        return journal.table(key, lambda: gdelt.timeline(pacer, *key))

    volume = timeline(subject.total)
    volume = volume[volume["norm"] > 0]
    if volume.empty:
        raise gdelt.QueryRefused(f"GDELT has no article for {subject.total}")
    table = pd.DataFrame({"total": volume["value"]})
    for name, query in (("bullish", subject.bullish), ("bearish", subject.bearish)):
        points = timeline(query)
        # No timeline means that nothing matched; a day missing from one is unknown.
        table[name] = 0 if points.empty else points["value"]
    table["monitored"] = volume["norm"]
    table["tone"] = timeline(subject.total, "timelinetone")["value"]
    table["tone"] = table["tone"].where(table["total"] > 0)
    return table.dropna(subset=COUNTS)


def _stored(folder: Folder) -> dict[str, pd.DataFrame]:
    if not folder.files_of("news"):
        return {}
    columns = read_table(folder.path / FILES["news"], SCHEMAS["news"])
    rows = pd.DataFrame({name: columns[name] for name in NEWS_VALUES}, columns["date"])
    return {str(key): table for key, table in rows.groupby(columns["ticker"])}


def _as_csv(tables: dict[str, pd.DataFrame]) -> str:
    rows = pd.concat(table.assign(ticker=guarded(key)) for key, table in tables.items())
    rows = rows.astype(dict.fromkeys(COUNTS, "int64"))
    return rows.to_csv(index_label="date", date_format="%Y-%m-%d", lineterminator="\n")
