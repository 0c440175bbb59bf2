"""`read_holdings`: what an account really holds, as its owner or a broker lists it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints
from flytrader.core.errors import DataError, some
from flytrader.core.labels import BASKET_NAME
from flytrader.data.loading.matching import Matcher
from flytrader.data.loading.price_columns import PRICES, TARGET_NAMES
from flytrader.data.loading.target_table import CASH_WORDS, signed_by_side
from flytrader.data.market import Market
from flytrader.data.tables import TICKER, Column, Schema, Table, read_table
from flytrader.data.tables.schema import folded, words

_TICKER = words(
    "symbol/cusip financial_instrument kürzel 銘柄コード・ティッカー 銘柄（コード） wkn"
)
_SHARES = words(
    "quantity qty qty_(quantity) shares_held number_of_shares no_of_shares share_quantity units "
    "position pos holding stück stk stückzahl anzahl bestand menge stück/nominale stück/nom "
    "nominal 保有数量 保有株数 保有数 株数 数量 残高数量"
)
_PRICE_PAID = words(
    "entry_price average_cost avg_cost average_cost_basis average_price avg_price cost_price "
    "cost_per_share cost/share unit_cost purchase_price buy_price einstandskurs kaufkurs "
    "einstandspreis kaufpreis 平均取得価額 平均取得単価 取得単価"
)
_BOUGHT = words(
    "date_bought date_acquired acquired purchase_date open_date entry_date kaufdatum 取得日 買付日"
)
_PRICE = words(
    "last_price last current_price market_price close_price share_price mark_price kurs "
    "aktueller_kurs 現在値 時価単価"
)
_VALUE = words(
    "market_value mkt_val_(market_value) current_value total_value position_value wert kurswert "
    "評価額 時価評価額"
)
_NAME = words("security_description investment_name name bezeichnung 銘柄名")
_SCHEMA = Schema(
    "holdings",
    (
        TICKER._replace(blanks=True, aliases=(*TICKER.aliases[:-3], *_TICKER, "銘柄")),
        Column("shares", "number", aliases=_SHARES, percent=False, junk="blank"),
        *(
            Column(name, "number", False, aliases, junk="blank")
            for name, aliases in (
                ("price_paid", _PRICE_PAID),
                ("cost_basis", words("cost_basis_total total_cost einstandswert 取得金額")),
                ("price", _PRICE),
                ("value", _VALUE),
            )
        ),
        Column("side", "text", False, words("long/short 売買 売買区分")),
        Column("description", "text", False, _NAME),
        Column("bought", "date", False, _BOUGHT),
    ),
    may_be_empty=True,
    stand_ins={"ticker": "description"},
    mappable=True,
    foreign=(*PRICES.by_name, *TARGET_NAMES),
)
_TOTAL = re.compile(r"\b((sub)?totals?|sum|summe|gesamt\w*|pending activity)\b|合計|小計", re.I)
_CASH = re.compile(
    rf"{CASH_WORDS.pattern}|^(usd|eur|gbp|jpy|chf|cad|aud)$|\*\*$|guthaben|verrechnungskonto|預り金",
    re.IGNORECASE,
)
_TRADE = re.compile(
    r"(buy|sell|bought|sold|bot|sld|purchase|sale|kauf|verkauf)( to \w+| short)?"
    r"|(market|limit) (buy|sell)|you (bought|sold) .*|(株式)?(現物)?[買売]付?",
    re.IGNORECASE,
)
_ADVICE = re.compile(
    "rating|recommend|analyst|consensus|rank|opinion|outlook|advice", re.IGNORECASE
)
_REPORT_DATE = re.compile(
    r"((report|statement|position|valuation|snapshot|as.?of).?)?date|as.?of|datum|stichtag|日付|基準日",
    re.IGNORECASE,
)


class Holdings(NamedTuple):
    """A row for each stock, by ascending column. What the file does not say is NaN or NaT."""

    origin: str
    columns: Ints
    shares: Floats  # negative for a short
    prices_paid: Floats
    bought: Dates
    prices: Floats  # as the file quotes them
    unknown: tuple[str, ...] = ()  # held, but not in the market
    basket: float = 0.0  # the value of the short basket
    cash: float | None = None  # in its rows of cash
    notes: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()  # taken for cash or a total, though they may be stocks


def _with_others(
    source: Any, schema: Schema, reading: Mapping[str, Any]
) -> tuple[Table, dict[str, Array]]:
    """The table, and the text of its other columns by header."""
    table = read_table(source, schema, **reading)
    headers = {f"other_{at}": header for at, header in enumerate(table.unused) if folded(header)}
    if not headers:
        return table, {}
    others = (
        Column(name, "text", False, (folded(header),), junk="blank")
        for name, header in headers.items()
    )
    table = read_table(source, replace(schema, columns=(*schema.columns, *others)), **reading)
    return table, {header: table[name] for name, header in headers.items() if name in table}


def _table(source: Any, reading: Mapping[str, Any]) -> tuple[Table, dict[str, Array], list[str]]:
    """Brokers write Various for the date of several purchases, which no order depends on."""
    if source is None or isinstance(source, Mapping | pd.Series):
        given = {} if source is None else source
        pairs = [(str(ticker), shares) for ticker, shares in given.items()]
        source = pd.DataFrame(pairs, columns=["ticker", "shares"])
    elif isinstance(source, pd.DataFrame) and source.index.names == [None]:
        named = {_SCHEMA.headers.get(folded(str(header)), ("",))[0] for header in source.columns}
        if "ticker" not in named and not isinstance(source.index, pd.RangeIndex):
            source = source.rename_axis("ticker")
    try:
        return *_with_others(source, _SCHEMA, reading), []
    except DataError as error:
        undated = replace(_SCHEMA, columns=_SCHEMA.columns[:-1])
        return *_with_others(source, undated, reading), [f"The dates bought were not used. {error}"]


def _saying(pattern: re.Pattern[str], *columns: Any) -> Bools:
    rows = zip(*columns, strict=True)
    return np.array([any(map(pattern.search, texts)) for texts in rows], np.bool_)


def _counted_once(table: Table, others: dict[str, Array], columns: Ints, listed: Bools) -> Bools:
    """The `listed` rows, less the lots of a stock that has a summary. A history is refused."""
    for header, texts in others.items():
        trades = listed & np.array([bool(_TRADE.fullmatch(text)) for text in texts], np.bool_)
        if trades.any() and not _ADVICE.search(header):
            row = int(trades.argmax())
            raise DataError(
                f"{table.where(row)} says {texts[row]!r:.40} under {header}, as a list of trades "
                "does. Give a list of all that you hold; if this is one, remove that column."
            )
    for header, texts in others.items():
        if _REPORT_DATE.fullmatch(header):
            dated = listed & (texts != "")
            days = pd.Series(texts[dated]).groupby(columns[dated]).transform("nunique")
            if len(again := table["ticker"][dated][days.to_numpy() > 1]):
                raise DataError(
                    f"{table.origin} lists {some(dict.fromkeys(again))} under several dates. Keep "
                    "only the last report's rows. If each row is a purchase that you still hold, "
                    f"give --columns bought={header}."
                )
        levels = np.array([text.lower() for text in texts], object)
        summarised = np.isin(columns, columns[listed & (levels == "summary")])
        listed = listed & ~(summarised & (levels == "lot"))
    return listed


def read_holdings(source: Any, market: Market, **reading: Any) -> Holdings:
    """From a path, a DataFrame, a mapping or Series of shares by ticker, or None for none.

    Several rows of one stock add up. `reading` is as for `read_targets`.
    """
    table, others, notes = _table(source, reading)

    if {"decided", "status"} <= others.keys():
        raise DataError(
            f"{table.origin} lists orders. Give --holdings a list of all that you hold."
        )

    def numbers(name: str) -> Floats:
        return table[name] if name in table else np.full(table.size, np.nan)

    names, values = table["ticker"], numbers("value")
    shares = signed_by_side(table, "shares") if "side" in table else table["shares"]
    texts = (names, table["description"]) if "description" in table else (names,)
    columns = Matcher(market.tickers).spelled_loosely(table.origin, list(names))
    counted, is_basket = ~np.isnan(shares), names == BASKET_NAME
    is_cash, is_total = _saying(_CASH, *texts), _saying(_TOTAL, names)
    is_total |= (names == "") & _saying(_TOTAL, *texts)
    # CASH and USD are tickers too, but only beside a number of shares.
    listed = (columns >= 0) & (counted | ~(_saying(_CASH, names) | is_total))
    strange = ~(listed | is_cash | is_total | is_basket)
    named = (names != "") & (abs(shares) > 0) & ~(listed | strange | _saying(_CASH, names))
    passed_over = named & ~is_basket & ~np.isclose(shares, np.nansum(shares[listed | strange]))
    is_cash &= ~(listed | is_total)
    listed = _counted_once(table, others, columns, listed)
    for faulty, fault in (
        (listed & ~np.isfinite(shares), "has no number of shares that can be read. Fill it in"),
        (strange & (names == "") & counted, "has no ticker. Fill it in, or remove the row"),
    ):
        if faulty.any():
            raise DataError(f"{table.where(int(faulty.argmax()))} {fault}.")
    sums = np.where(np.isnan(values), shares, values)[is_cash]

    with np.errstate(divide="ignore", invalid="ignore"):
        paid = np.abs(numbers("cost_basis") / shares)
    lots = pd.DataFrame(
        {
            "shares": shares,
            "paid": shares * np.where(numbers("price_paid") > 0, numbers("price_paid"), paid),
            "bought": table["bought"] if "bought" in table else np.datetime64("NaT", "s"),
            "price": numbers("price"),
        }
    )[listed].groupby(columns[listed])
    held = lots.agg({"shares": "sum", "bought": "min", "price": "first"})
    held["paid"] = (lots["paid"].sum() / held["shares"]).where(lots["paid"].count() == lots.size())
    if summed := [market.tickers[column] for column in held.index[lots.size() > 1]]:
        notes.append(
            f"Several rows of {table.origin} were added up for {some(summed, len(summed))}."
        )
    held = held[held["shares"] != 0]
    return Holdings(
        table.origin,
        held.index.to_numpy(np.int64),
        held["shares"].to_numpy(np.float64),
        held["paid"].where(held["paid"] > 0).to_numpy(np.float64),
        held["bought"].to_numpy().astype("datetime64[D]"),
        held["price"].to_numpy(np.float64),
        tuple(dict.fromkeys(names[strange & (names != "") & ((abs(shares) > 0) | (values > 0))])),
        float(np.nansum(np.abs(values[is_basket]))),
        None if np.isnan(sums).all() else float(np.nansum(sums)),
        tuple(notes),
        tuple(dict.fromkeys(names[passed_over])),
    )
