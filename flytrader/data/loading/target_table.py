"""A table of weights or scores, as people and funds write them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from flytrader.core.arrays import Bools, Floats
from flytrader.core.errors import DataError
from flytrader.data.loading.price_columns import PRICES, TARGET_NAMES
from flytrader.data.parts import Finding
from flytrader.data.tables import DATE, TICKER, Column, Schema, Table, read_table
from flytrader.data.tables.schema import words

_WEIGHT = words(
    "weights target_weight portfolio_weight target allocation wgt weighting ウェイト ウエイト 比率 "
    "構成比 权重 gewicht"
)
_SCORE = words("scores prediction pred predicted_return signal alpha forecast スコア 予測")
_SCHEMAS = {
    value.name: Schema(
        f"{value.name}s",
        (DATE, ticker, value, *others),
        wide=("ticker", value.name),
        mappable=True,
        foreign=(*PRICES.by_name, *TARGET_NAMES),
    )
    for ticker, value, *others in (
        (
            TICKER._replace(blanks=True),
            Column("weight", "number", aliases=_WEIGHT, junk="strict"),
            Column("side", "text", False, ("direction", "long/short")),
        ),
        (TICKER, Column("score", "number", aliases=_SCORE, score=True)),
    )
}
_SIDES = dict.fromkeys(("long", "l", "buy", "1", "1.0", "買建", "買"), 1)
_SIDES |= dict.fromkeys(("short", "s", "-1", "-1.0", "売建", "売"), -1)
_NO_TICKER = ("-", "--", "—")
CASH_WORDS = re.compile(
    r"\b(cash|money market|mmkt|liquidity|t-?bills?|treasury (bills?|oblig\w*)|us dollars?"
    r"|other assets|receivables?|payables?)\b|現金|现金",
    re.IGNORECASE,
)


def signed_by_side(table: Table, name: str) -> Floats:
    """A number beside the word short is a short, with or without its minus sign."""
    (codes, spelled), weights = table.coded["side"], table[name]
    signs = np.array([*(_SIDES.get(text.lower(), 0) for text in spelled), 1])[codes]
    if (unclear := (signs == 0) & (weights > 0)).any():
        row = int(unclear.argmax())
        raise DataError(
            f"{table.where(row)}: the side is {spelled[codes[row]]!r:.40}. Write long or short, "
            f"or remove the column and give shorts negative {name.removesuffix('s')}s."
        )
    return np.where(signs < 0, -abs(weights), weights)


def _without_cash(table: Table, unnamed: Bools, whole: Table) -> Table:
    """A fund lists its cash without a ticker. `whole` is the table with all its other columns."""
    is_cash = np.zeros(table.size, bool)
    for codes, texts in (whole.coded[name] for name in whole.coded.keys() - {"date"}):
        says_cash = np.array([*(bool(CASH_WORDS.search(text)) for text in texts), False])[codes]
        if not says_cash[~unnamed].all() or unnamed.all():  # else it is the fund's own name
            is_cash |= says_cash
    weights = table["weight"]
    held = unnamed & (np.abs(weights) > 0)
    if (lost := held & ~is_cash).any():
        raise DataError(
            f"{table.where(int(lost.argmax()))} has no ticker. Fill it in, or remove the row if "
            "it is cash."
        )
    detail = (
        f"{np.count_nonzero(held):,} row(s) of {table.origin} without a ticker are held as cash."
    )
    return replace(
        table,
        numbers={"weight": [np.where(unnamed, weights * 0, weights)].copy},
        findings=(*table.findings, Finding("cash_rows", detail)) if held.any() else table.findings,
    )


def target_table(source: Any, kind: str, **options: Any) -> tuple[Table, Bools]:
    """The table with signed weights, and which of its rows name a stock."""
    table = read_table(source, _SCHEMAS[kind], **options)
    codes, tickers = table.coded["ticker"]
    named: Bools = np.array([*(ticker not in _NO_TICKER for ticker in tickers), False])[codes]
    if kind == "weight" and not named.all() and not table.melted:
        whole = read_table(source, replace(_SCHEMAS[kind], rest="text"), **options)
        table = _without_cash(table, ~named, whole if whole.size == table.size else table)
    if "side" in table:
        table = replace(table, numbers={"weight": [signed_by_side(table, "weight")].copy})
    return table, named
