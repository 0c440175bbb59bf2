"""`read_chart_labels`: the charts that a user has accepted, rejected or not yet judged."""

from typing import Any

import numpy as np
import pandas as pd

from flytrader.core.errors import DataError
from flytrader.data.loading.duplicates import distinct_rows
from flytrader.data.loading.matching import Matcher
from flytrader.data.market import Market
from flytrader.data.parts import Finding
from flytrader.data.tables import DATE, TICKER, Column, Schema, read_table
from flytrader.data.tables.labels import tidy
from flytrader.data.tables.schema import words

_UNNAMED_PATTERN = "unnamed"
_MEANINGS = (
    dict.fromkeys(words("accepted accept yes y true 1 1.0"), 1.0)
    | dict.fromkeys(words("rejected reject no n false 0 0.0 -1 -1.0"), 0.0)
    | {"": np.nan}
)
_LABELS = Schema(
    "labels",
    (
        TICKER,
        DATE._replace(aliases=("end", "end_date", "last_day", *DATE.aliases)),
        Column("label", "text", aliases=words("accepted verdict"), blanks=True),
        Column("pattern", "text", False, words("class shape")),
    ),
)


def _loosely(pattern: str) -> str:
    return tidy(pattern).casefold().rstrip(".")


def read_chart_labels(
    source: Any, market: Market, *, dates: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A table of ticker, column, date, pattern and label; and notes on what was dropped.

    A label is 1, 0 or NaN. A pattern is empty only where the label is NaN too.
    """
    table = read_table(source, _LABELS, dates=dates, encoding=encoding)
    spelled = pd.Series(table["label"], dtype=str).str.lower()
    if (unknown := ~spelled.isin(_MEANINGS)).any():
        row = int(unknown.argmax())
        raise DataError(
            f"{table.where(row)}: {spelled[row]!r:.40} is no label. Write accepted or rejected "
            "(or 1 or 0), or leave it empty to have the chart ranked."
        )
    spellings: dict[str, str] = {}
    for pattern in table.coded["pattern"].values if "pattern" in table else ():
        if (other := spellings.setdefault(_loosely(pattern), pattern)) != pattern:
            raise DataError(
                f"{table.origin} has both {other!r} and {pattern!r}. Spell the pattern one way."
            )
    matcher, tickers = Matcher(market.tickers), table.coded["ticker"]
    columns = matcher.columns(tickers.values)
    if len(strangers := tickers.values[columns < 0]):
        raise matcher.refusal(table.origin, "labels", list(strangers), market.name)
    charts = pd.DataFrame(
        {
            "ticker": np.array(market.tickers, object)[columns][tickers.codes],
            "column": columns[tickers.codes],
            "date": table["date"],
            "pattern": table.get("pattern", ""),
            "label": spelled.map(_MEANINGS),
        }
    )
    charts.loc[charts["label"].notna() & (charts["pattern"] == ""), "pattern"] = _UNNAMED_PATTERN
    findings: list[Finding] = list(table.findings)
    keys = charts.groupby(["pattern", "column", "date"]).ngroup().to_numpy().astype(np.int64)
    rows = distinct_rows(table, np.arange(table.size), keys, [charts["label"].to_numpy()], findings)
    return charts.iloc[rows], tuple(finding.detail for finding in findings)
