"""What a run's result owes to prices that were repaired, and to moves that may not be real."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from flytrader.core.errors import some
from flytrader.core.text import counted
from flytrader.data.panel.suspects import Suspect, suspect_moves
from flytrader.data.parts import Finding
from flytrader.engine.ledger.arrays import BIG_MOVE, BIG_MOVE_RATIO
from flytrader.engine.record import Record
from flytrader.reports.measures import metrics
from flytrader.reports.measures.performance import curve_of
from flytrader.reports.render.units import money

REPAIRS = {
    "split_inferred": "unlisted split",
    "unit_change": "change of unit",
    "unpaid_jump": "false jump in adj_close",
    "missed_adjustment": "missed adjustment",
    "split_moved": "split a day off",
    "split_moved_back": "split a day off",
    "spike_set_aside": "spike",
}
_MOST_NAMED = 5
_NOTABLE_MOVE = 0.005  # a share of equity


def repairs_of(record: Record) -> list[Finding]:
    """Those up to the run's last day, by date: a brain also reads the prices before its first."""
    last = str(record.panel.dates[record.ledger.account["day"]])
    made = [
        each for each in record.panel.findings if each.kind in REPAIRS and str(each.date) <= last
    ]
    return sorted(made, key=lambda repair: str(repair.date))


def _basket_moves(record: Record) -> Iterator[tuple[int, int, float]]:
    """(row, stock, gain) of the notable moves inside the short basket, on their starting weight."""
    ledger, timeline = record.ledger, record.timeline
    plan, lag = ledger.plan, ledger.tape.terms.fill_lag
    for number in np.flatnonzero(plan.basket[: record.decisions]):
        assert timeline is not None
        members, first = timeline.eligible(record.weeks[number]), plan.rows[number] + lag + 1
        last = min(plan.untils[number] + lag, ledger.account["day"])
        moves = record.panel.returns[first : last + 1, members]
        gains = np.expm1(moves) * -plan.basket[number] / len(members)
        big = (np.abs(moves) > np.log(BIG_MOVE_RATIO)) & (np.abs(gains) > _NOTABLE_MOVE)
        for day, place in np.argwhere(big):
            gain = gains[day, place] * ledger.accounts.marks[0, number]
            yield int(first + day), int(members[place]), float(gain)


def held_suspects(record: Record) -> list[tuple[Suspect, float]]:
    """The suspect moves that the account held, with what each made it; largest first."""
    if not (found := {each[1:3]: each for each in reversed(suspect_moves(record.panel))}):
        return []
    entries = record.ledger.entries
    held = entries[entries["kind"] == BIG_MOVE][["row", "stock", "value"]].tolist()
    effects: dict[Suspect, float] = defaultdict(float)
    for row, stock, gain in (*held, *_basket_moves(record)):
        if suspect := found.get((row, stock)):
            effects[suspect] += gain
    return sorted(effects.items(), key=lambda pair: -abs(pair[1]))


def without_doubtful(record: Record, weeks: slice, years: float) -> dict[str, float | None]:
    """The returns of these weeks, had each doubtful move been none and all else been the same.

    They are None if no such move was held. An account that one ruined stops the day before.
    """
    firsts, lasts = (rows[weeks] for rows in record.boundaries)
    doubtful = [
        (suspect.row, gain)
        for suspect, gain in held_suspects(record)
        if suspect.is_doubtful and firsts[0] < suspect.row <= lasts[-1]
    ]
    total = annual = None
    if doubtful:
        curve, (rows, gain) = curve_of(record), np.array(doubtful).T
        effects = np.bincount(curve.rows.searchsorted(rows), gain, len(curve.rows))
        alive, growth = curve.equity > 0, np.prod(1 + record.net[weeks])
        if not alive[-1] and effects[-1]:
            growth = curve.equity[-2] / record.ledger.accounts.marks[0, weeks.start or 0]
        returns = [growth * np.prod(np.maximum(1 - effects[alive] / curve.equity[alive], 0)) - 1]
        total, annual = metrics.total_return(returns), metrics.annual_return(returns, years)
    return {"total_return_without_doubtful": total, "annual_return_without_doubtful": annual}


def price_limits(record: Record) -> list[str]:
    panel, limits = record.panel, list[str]()
    named: dict[str, list[str]] = defaultdict(list)
    for suspect, gain in held_suspects(record):
        day, ticker = panel.dates[suspect.row], panel.market.tickers[suspect.column]
        made = money(gain, panel.money.account, signed=True)
        move = f"{ticker} on {day} (×{suspect.ratio:.2f}, {made})"
        named[suspect.kind].append(move)
        if suspect.split_ratio and len(limits) < _MOST_NAMED:
            limits.append(
                f"A suspected split was held and booked as a real move: {move}. If it was a "
                f"split, add this line to splits.csv: {day},{ticker},{suspect.split_ratio:g}"
            )
    if rest := len(named["suspected_split"]) - len(limits):
        limits.append(f"{rest:,} more suspected splits were held; see `flytrader check`.")
    if doubtful := named["doubtful_move"]:
        limits.append(
            f"Doubtful moves were held and booked: {some(doubtful, 3)}. A line in splits.csv "
            "settles each: its ratio, or 1 if the move was real."
        )
    if others := named["large_move"] + named["adjustment_mismatch"]:
        limits.append(f"Very large moves were held and booked: {some(others, 3)}.")
    if repairs := repairs_of(record):
        latest = (f"{each.ticker} on {each.date} ({REPAIRS[each.kind]})" for each in repairs[::-1])
        limits.append(
            f"The prices had {counted(len(repairs), 'repair')}: {some(latest, 3)}. repairs.csv "
            "lists them, and a ratio of 1 in splits.csv undoes one in a stock."
        )
    return limits
