"""Daily timelines from the GDELT DOC 2.0 service."""

import json
from datetime import date, timedelta
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pandas as pd

from flytrader.core.errors import DataError
from flytrader.core.version import VERSION
from flytrader.data.fetch.pacing import Outage, Pacer, RateLimit

URL = "https://api.gdeltproject.org/api/v2/doc/doc"
FIRST_DAY = date(2017, 1, 1)
GAP_SECONDS = 6.0
TIMEOUT_SECONDS = 60
SHORTEST_SPAN = timedelta(days=14)  # up to a week would come in hours, not days
SHORTEST_SPLIT = timedelta(days=90)  # GDELT documents daily points for three months
WEEK = timedelta(days=7)
COUNT_SERIES = "Article Count"
SERIES = {"timelinevolraw": COUNT_SERIES, "timelinetone": "Average Tone"}


class QueryRefused(DataError):
    """GDELT will not run this query, however often it is asked."""


class _TooCoarse(QueryRefused):
    """Each point stands for a week or more."""


def timeline(pacer: Pacer, query: str, mode: str, first: date, last: date) -> pd.DataFrame:
    """`value` and `norm` (all articles monitored) by UTC day. Empty if nothing matches."""
    try:
        return _one_request(pacer, query, mode, first, last)
    except _TooCoarse:
        if last - first <= SHORTEST_SPLIT:
            raise
    # GDELT chooses its step by the length of the span.
    middle = first + (last - first) // 2
    halves = ((first, middle), (middle + timedelta(days=1), last))
    return end_to_end(*(timeline(pacer, query, mode, *half) for half in halves))


def end_to_end(*tables: pd.DataFrame) -> pd.DataFrame:
    """Their rows as one table. Empty ones are left out, as pandas 2 warns of them."""
    return pd.concat([table for table in tables if len(table)] or tables[:1])


def _one_request(pacer: Pacer, query: str, mode: str, first: date, last: date) -> pd.DataFrame:
    start = max(min(first, last - SHORTEST_SPAN), FIRST_DAY)
    asked = {
        "query": query,
        "mode": mode,
        "format": "json",
        "startdatetime": f"{start:%Y%m%d}000000",
        "enddatetime": f"{max(last, start + SHORTEST_SPAN):%Y%m%d}235959",
    }
    request = Request(f"{URL}?{urlencode(asked)}", headers={"User-Agent": f"flytrader/{VERSION}"})
    points = pacer.ask(lambda: _points(_download(request), SERIES[mode]))
    return points.loc[pd.Timestamp(first) : pd.Timestamp(last)]


def _download(request: Request) -> str:
    try:
        with urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
            body: bytes = reply.read()
    except HTTPError as error:
        error.close()
        if error.code == 429:
            raise RateLimit("GDELT is limiting requests (HTTP 429)") from None
        raise Outage(f"GDELT gave no usable answer (HTTP {error.code})") from None
    except (OSError, HTTPException) as error:
        raise Outage(f"GDELT cannot be reached ({error!s:.120})") from None
    return body.decode(errors="replace").strip()


def _points(body: str, series: str) -> pd.DataFrame:
    # Errors come as plain text with status 200.
    if body[:1] not in ("", "{", "<"):
        if "limit requests" in body.lower():
            raise RateLimit("GDELT is limiting requests")
        raise QueryRefused(f"GDELT refused the query: {' '.join(body.split()):.200}")
    try:
        reply = json.loads(body)
        lines, step = reply.get("timeline"), reply.get("query_details", {}).get("date_resolution")
        rows = {line["series"]: line["data"] for line in lines}[series] if lines else []
        table = pd.DataFrame(rows, columns=["date", "value", "norm"])
        days = pd.DatetimeIndex(pd.to_datetime(table.pop("date"), format="%Y%m%dT%H%M%SZ"))
        points = table.astype(float).set_axis(days).sort_index()
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Outage(f"GDELT gave no usable answer ({body[:60]!r})") from None
    if days.has_duplicates or not days.is_normalized:
        raise QueryRefused("GDELT did not answer in whole days")
    if len(days) and _is_coarse(days, step, series):
        raise _TooCoarse("GDELT answered in weeks or months, not in days")
    return points


def _is_coarse(days: pd.DatetimeIndex, stated_step: str | None, series: str) -> bool:
    if stated_step not in ("day", None):
        return True
    if stated_step == "day" and series != COUNT_SERIES:
        return False  # a rare subject may have a tone on few days, but has a count on all
    return len(days) > 1 and bool(days.sort_values().to_series().diff().min() >= WEEK)
