"""What limits a result: the things that a reader must know before believing it."""

from collections import Counter

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.errors import some
from flytrader.data.loading.targets import Targets
from flytrader.data.market import Market
from flytrader.data.panel.listings import undeclared_survivorship
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import (
    CORRECTION,
    DOUBTED,
    IDLE,
    RESUMED,
    TRADE,
    WRITE_OFF,
)
from flytrader.engine.ledger.write_offs import DOUBTFUL_JUMP
from flytrader.engine.record import Record
from flytrader.reports.measures.doubts import REPAIRS, price_limits
from flytrader.reports.measures.unfilled import PAST_CAPACITY, held_back_share, unfilled_share
from flytrader.reports.render.units import money, percent

_MOST_NAMED = 5
# Findings that can change a result, and so are given in full.
_GRAVE = (
    "changed_file",
    "shifted_dates",
    "doubtful_fx",
    "doubtful_benchmark",
    "doubtful_currency",
    "assumed_currency",
)
_MONTH = np.timedelta64(31, "D")
_NOTABLE_UNFILLED = 0.01
_NOTABLE_OPEN = 0.1  # a share of equity
_LONG_WAIT, _RECENT = 20, 5  # trading days


def limits_of(record: Record) -> list[str]:
    """Plain sentences, the gravest first."""
    market, account = record.panel.market, record.ledger.account
    limits = []
    if account["ruined"]:
        limits.append(
            f"Equity reached zero on {record.panel.dates[account['day']]}: the run ends there."
        )
    limits += setup_limits(market, record.settings)
    limits += price_limits(record) + _corrections(record) + _halted_holdings(record)
    limits += _unfilled_orders(record) + _waiting_orders(record)
    limits += [*record.notes, *currency_limits(record.panel, int(account["day"]))]
    return limits + data_limits(record.panel)


def setup_limits(market: Market, settings: Settings) -> list[str]:
    """Those of the market's kind, and of the rules."""
    limits = []
    if market.simulated:
        limits.append("The prices are simulated. They say nothing about any real market.")
    if market.survivors_only:
        limits.append(
            "The market holds survivors only. Failed companies are missing, which flatters "
            "any strategy."
        )
    if not settings.rules.positions_ledger:
        limits.append(
            "The published rules fill at the signal's own close, re-balance for free and drop "
            "gaps. They reproduce the study; the realistic rules measure."
        )
    elif settings.fills_at == "close":
        limits.append(
            "Orders fill at the close on which they were decided. Nobody can trade so on a signal "
            "that uses that close."
        )
    return limits


def data_limits(panel: Panel) -> list[str]:
    findings = (*panel.market.findings, *panel.findings)
    limits = [finding.detail for finding in findings if finding.kind in _GRAVE][:_MOST_NAMED]
    if sign := undeclared_survivorship(panel):
        limits.append(
            f"The market seems to hold survivors only, which flatters any strategy. {sign}"
        )
    kinds = Counter(finding.kind for finding in findings if finding.kind not in (*_GRAVE, *REPAIRS))
    if kinds:
        listed = some(f"{kind.replace('_', ' ')} ({count:,})" for kind, count in kinds.items())
        limits.append(f"Notes on the data: {listed}. `flytrader check` lists them.")
    return limits


def currency_limits(panel: Panel, last: int) -> list[str]:
    """Of a study that ends on that row."""
    market, limits = panel.market, list(panel.exchange.notes(panel.dates[last]))
    abroad = {*panel.currencies, panel.money.account} != {"USD"}
    unstated = market.benchmark_currency is None and "S&P 500" not in market.benchmark_name
    if abroad and unstated and market.benchmark is not None and not market.simulated:
        limits.append(
            "Nothing states the benchmark's currency, so it is read as USD. "
            "--benchmark-currency names it."
        )
    if market.benchmark is None and market.benchmark_currency not in (None, panel.money.account):
        limits.append(
            f"The benchmark's currency is given as {market.benchmark_currency}, but there is no "
            "benchmark. The account's currency is ledger.currency."
        )
    return limits


def membership_limits(share: float | None) -> list[str]:
    """`share` is the part of equity that given weights held outside the market's membership."""
    if not share:
        return []
    shown = percent(share, False) if share >= 0.001 else "under 0.1%"
    return [
        f"On average {shown} of equity was held outside the membership. A stock that only joins "
        "later is a known winner, and holding it early flatters the result."
    ]


def given_limits(record: Record, given: Targets, kind: str) -> list[str]:
    """What to know about given weights or scores; `kind` is that word."""
    limits = [finding.detail for finding in given.findings[:_MOST_NAMED]]
    if given.fixed:
        limits.append("A mix that is chosen today is chosen with hindsight, which no test can see.")
    end = record.panel.dates[record.ledger.account["day"]]
    if len(given.dates) > 1 and end - given.dates[-1] > max(2 * np.diff(given.dates).max(), _MONTH):
        limits.append(
            f"The {kind} stop on {given.dates[-1]}, and the last ones were used until {end}. "
            "--end stops the run earlier."
        )
    return limits


def _corrections(record: Record) -> list[str]:
    panel, named = record.panel, []
    for entry in np.sort(record.ledger.entries_of(CORRECTION), order="row")[::-1]:
        how = f"{entry['shares']:+,.6g} shares" if entry["shares"] else "in cash"
        where = f"{panel.market.tickers[entry['stock']]} on {panel.dates[entry['row']]}"
        gain = money(entry["held"] - entry["value"], panel.money.account, signed=True)
        named.append(f"{where} ({how}, {gain})")
    sentence = f"Newer data corrected the past, and the difference was booked: {some(named)}."
    return [sentence] if named else []


def _halted_holdings(record: Record) -> list[str]:
    """Those that were written off, those of them that traded again, and those still held."""
    ledger, panel, terms = record.ledger, record.panel, record.settings.ledger
    account, tickers, currency = ledger.account, panel.market.tickers, panel.money.account
    if not ledger.tape.terms.keeps_positions:
        return []

    def gains(kind: int) -> str:
        entries = ledger.entries_of(kind)
        largest = entries[np.argsort(-np.abs(entries["value"]), kind="stable")]
        return some(
            f"{tickers[stock]} on {panel.dates[row]} ({money(-value, currency, signed=True)})"
            for row, stock, value in largest[["row", "stock", "value"]].tolist()
        )

    limits = []
    if len(gone := ledger.entries_of(WRITE_OFF)["stock"]):
        limits.append(
            f"After {terms.write_off_days} days without a trade, these were closed at "
            f"{1 + terms.delisting_return:.0%} of their last price: "
            f"{some(tickers[stock] for stock in gone)}."
        )
        if booked := gains(RESUMED):
            limits.append(
                f"These traded again after their write-off, and the difference was booked then: "
                f"{booked}."
            )
        if doubted := gains(DOUBTED):
            limits.append(
                f"These traded again after their write-off, but {DOUBTFUL_JUMP:g} or more times "
                "higher or lower, as a reused ticker may. The difference was not booked: "
                f"{doubted}. A line in splits.csv settles each: its ratio, or 1 if it was real."
            )
    slots = ledger.slots
    stale = slots[(slots["units"] != 0) & (account["day"] - slots["traded_day"] > _RECENT)]
    if len(stale) and not account["ruined"]:
        rates = panel.fx_rate[account["day"], panel.currency_of[stale["stock"]]]
        values = np.abs(stale["units"] * stale["price"] * rates)
        named = some(
            f"{tickers[slot['stock']]} (last traded on {panel.dates[slot['traded_day']]})"
            for slot in stale[np.argsort(-values, kind="stable")]
        )
        limits.append(
            f"Holdings of {money(values.sum(), currency)} have no recent price at the end, and "
            f"count in full at their last one: {named}."
        )
    return limits


def _unfilled_orders(record: Record) -> list[str]:
    limits = []
    if (held_back := held_back_share(record)) > PAST_CAPACITY:
        limits.append(
            f"The portfolio is past its capacity: on average the size cap held back orders for "
            f"{held_back:.0%} of equity, so this is not the strategy's own return."
        )
    if (unfilled := unfilled_share(record)) > _NOTABLE_UNFILLED:
        limits.append(
            f"{unfilled:.0%} of the value ordered was never filled; unfilled.csv gives the reasons."
        )
    return limits


def _waiting_orders(record: Record) -> list[str]:
    """Orders that filled late or are still open. `unfilled.csv` lists only those given up."""
    ledger, panel = record.ledger, record.panel
    entries, account, tickers = ledger.entries, ledger.account, panel.market.tickers
    if not ledger.tape.terms.keeps_positions or account["ruined"]:
        return []
    limits = []
    waits = entries["row"] - ledger.plan.rows[entries["week"]]
    if len(late := np.unique(entries["stock"][(entries["kind"] == TRADE) & (waits > _LONG_WAIT)])):
        limits.append(
            f"Some orders filled more than {_LONG_WAIT} trading days after their decision: "
            f"{some(tickers[stock] for stock in late)}."
        )
    slots = ledger.slots[ledger.slots["status"] != IDLE]
    rates = panel.fx_rate[account["day"], panel.currency_of[slots["stock"]]]
    short_of = np.abs(slots["weight"] - slots["units"] * slots["price"] * rates / account["equity"])
    if not account["rolling"] and short_of.sum() > _NOTABLE_OPEN:  # rolling: none was tried yet
        largest = slots["stock"][np.argsort(-short_of, kind="stable")]
        limits.append(
            f"Orders for {short_of.sum():.0%} of equity were still open at the end: "
            f"{some(tickers[stock] for stock in largest)}."
        )
    return limits
