"""What limits a result: the things that a reader must know before believing it."""

from collections import Counter

import numpy as np

from flytrader.core.errors import some
from flytrader.data.suspects import Suspect, suspects_among
from flytrader.engine.record import Record
from flytrader.engine.records import BIG_MOVE, NO_PRICE, TRADE, WRITE_OFF

_MOST_NAMED = 5
_NOTABLE_UNFILLED = 0.01


def limits_of(record: Record) -> list[str]:
    """Plain sentences, the gravest first."""
    market, account = record.panel.market, record.ledger.account
    limits = []
    if account["ruined"]:
        limits.append(
            f"Equity reached zero on {record.panel.dates[account['day']]}: the run ends there."
        )
    if market.simulated:
        limits.append("The prices are simulated. They say nothing about any real market.")
    if market.survivors_only:
        limits.append(
            "The market holds survivors only. Failed companies are missing, which flatters "
            "any strategy."
        )
    if not record.settings.rules.positions_ledger:
        limits.append(
            "The published rules fill at the signal's own close, re-balance for free and drop "
            "gaps. They reproduce the study; the realistic rules measure."
        )
    limits += _suspect_prices(record) + _trading(record) + _small_universe(record)
    limits += record.notes
    kinds = Counter(finding.kind for finding in (*market.findings, *record.panel.findings))
    if kinds:
        listed = some(f"{kind.replace('_', ' ')} ({count:,})" for kind, count in kinds.items())
        limits.append(f"Notes on the data: {listed}. `flytrader check` lists them.")
    return limits


def _suspect_prices(record: Record) -> list[str]:
    panel, entries = record.panel, record.ledger.entries
    moves = entries[entries["kind"] == BIG_MOVE]
    if not len(moves):
        return []
    effects = {(int(move["row"]), int(move["stock"])): float(move["value"]) for move in moves}
    found: dict[tuple[int, int], Suspect] = {}
    for suspect in suspects_among(panel, moves["row"], moves["stock"]):
        if suspect.split_ratio or (suspect.row, suspect.column) not in found:
            found[suspect.row, suspect.column] = suspect
    splits, others = [], []
    for place in sorted(found, key=lambda place: -abs(effects[place])):
        suspect, effect = (
            found[place],
            f"{'-' if effects[place] < 0 else '+'}${abs(effects[place]):,.0f}",
        )
        day, ticker = panel.dates[suspect.row], panel.market.tickers[suspect.column]
        move = f"{ticker} on {day} (×{suspect.ratio:.2f}, {effect})"
        if suspect.split_ratio:
            splits.append(
                f"A suspected split was held and booked as a real move: {move}. If it was a "
                f"split, add this line to splits.csv: {day},{ticker},{suspect.split_ratio:g}"
            )
        else:
            others.append(move)
    if len(splits) > _MOST_NAMED:
        rest = len(splits) - _MOST_NAMED
        splits[_MOST_NAMED:] = [f"{rest:,} more suspected splits were held; see `flytrader check`."]
    return splits + (
        [f"Very large moves were held and booked: {some(others, 3)}."] if others else []
    )


def _trading(record: Record) -> list[str]:
    entries, tickers = record.ledger.entries, record.panel.market.tickers
    kinds, sizes = entries["kind"], np.abs(entries["value"])
    limits = []
    if len(gone := entries["stock"][kinds == WRITE_OFF]):
        ledger = record.settings.ledger
        limits.append(
            f"After {ledger.write_off_days} days without a trade, these were closed at "
            f"{1 + ledger.delisting_return:.0%} of their last price: "
            f"{some(tickers[stock] for stock in gone)}."
        )
    unfilled, filled = sizes[kinds >= NO_PRICE].sum(), sizes[kinds == TRADE].sum()
    if unfilled > _NOTABLE_UNFILLED * (filled + unfilled):
        limits.append(
            f"{unfilled / (filled + unfilled):.0%} of the value ordered was never filled; "
            "unfilled.csv gives the reasons."
        )
    return limits


def _small_universe(record: Record) -> list[str]:
    if record.books is None:
        return []
    sizes, wanted = record.books.sizes[: record.decisions], record.settings.book.size
    limits = []
    if empty := np.count_nonzero(sizes == 0):
        limits.append(f"No stock could be chosen at {empty} of {len(sizes)} decisions.")
    held = np.diff(record.books.starts[0, : record.decisions + 1])
    small = (sizes > 0) & (sizes < wanted) & (held < record.choices(record.plan.rows).sum(axis=1))
    if small.any():
        limits.append(
            f"A book holds at most a third of the stocks scored, so at {small.sum()} of "
            f"{len(sizes)} decisions it had fewer than {wanted} (as few as {sizes[small].min()})."
        )
    return limits
