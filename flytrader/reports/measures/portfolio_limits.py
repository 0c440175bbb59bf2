"""What a reader must know about how a run's money was put to work."""

import numpy as np

from flytrader.brains.protocol import TRUE_FALSE
from flytrader.core.arrays import Bools, sums_between
from flytrader.core.errors import some
from flytrader.core.text import counted
from flytrader.costs.interest import are_for_the_account, offered_rates
from flytrader.engine.portfolio.weigher import FromScores
from flytrader.engine.record import Record
from flytrader.reports.measures.metrics import calendar_years, volatility
from flytrader.reports.measures.performance import curve_of

_NOTABLE = 0.01  # a share of equity
TOO_SMALL = 0.1  # of the stocks passed over, or of equity left idle


def portfolio_limits(record: Record, given_weights: bool, dated: bool) -> list[str]:
    """`given_weights` come from a mix, from a function of the week, or from a `dated` table."""
    limits = _borrowing(record) + _interest(record) + _idle_settings(record, given_weights, dated)
    limits += _hedge(record) + _dear_lots(record)
    if record.top_books is not None:
        limits += _weights_as_scores(record) + _small_universe(record)
        limits += _binding_caps(record, 1.0, " A larger book.size spreads it further.")
    limits += _optimiser(record)
    if not given_weights and not isinstance(record.portfolio, FromScores):
        limits += _ungrouped(record) + _missed_volatility(record)
    return limits


def _when(record: Record, happened: Bools) -> str:
    """By decision. One on the last day has no period, so a run's count leaves it out."""
    if not (count := np.count_nonzero(happened[: record.periods])):
        return "on the last day"
    return f"at {count:,} of {counted(record.periods, 'decision')}"


def _borrowing(record: Record) -> list[str]:
    plan = record.plan
    longs = sums_between(np.maximum(plan.weights, 0), plan.starts)
    if not (levered := longs > 1 + _NOTABLE).any():
        return []
    return [
        f"The account borrowed {_when(record, levered)}, for longs of up to {longs.max():.0%} "
        f"of equity, at {record.settings.costs.margin:.1%} above the cash rate. No broker's "
        "margin call is modelled."
    ]


def _hedge(record: Record) -> list[str]:
    if not record.ledger.tape.terms.hedged:
        return []
    return [
        "With book.sides=both the currencies were hedged daily, at no cost and with no difference "
        "of interest rates."
    ]


def _missed_volatility(record: Record) -> list[str]:
    target = record.settings.book.target_volatility
    if not target or len((curve := curve_of(record)).rows) < 60 or record.ledger.account["ruined"]:
        return []
    years = calendar_years(*record.panel.dates[curve.rows[[0, -1]]])
    reached = volatility(curve.equity[1:] / curve.equity[:-1] - 1, (len(curve.rows) - 1) / years)
    if 0.8 < reached / target < 1.25:
        return []
    cause = "Caps, cash calls or ledger.max_leverage can keep it lower."
    if reached > target:
        cause = "The last 60 days, by which it is sized, understated the risk."
    return [f"The volatility was {reached:.1%}, against a target of {target:.1%}. {cause}"]


def _interest(record: Record) -> list[str]:
    panel = record.panel
    if (series := offered_rates(panel, record.settings)) is None:
        return []
    if not are_for_the_account(panel):
        return [
            f"The market's interest rates are for {panel.market.rates_currency}, so cash in "
            f"{panel.money.account} earned none. ledger.cash_rate sets a rate for it."
        ]
    first, last = record.plan.rows[0], record.ledger.account["day"]
    limits = []
    if series.dates[0] > record.panel.dates[first] + np.timedelta64(7, "D"):
        limits.append(
            f"The interest rates begin on {series.dates[0]}. Until then cash earned none."
        )
    if series.dates[-1] < record.panel.dates[last] - np.timedelta64(366, "D"):
        limits.append(
            f"The interest rate of {series.dates[-1]} is the last, and held from then on."
        )
    return limits


def _idle_settings(record: Record, given_weights: bool, dated: bool) -> list[str]:
    settings, used = record.settings, {"drift"}
    if isinstance(record.portfolio, FromScores):
        used |= {"short", "sides"}
    elif not given_weights:
        return []
    idle = [
        f"book.{name}" for name in settings.book.model_dump(exclude=used, exclude_defaults=True)
    ]
    if dated:
        idle += [f"schedule.{name}" for name in settings.schedule.model_dump(exclude_defaults=True)]
    return [f"Given weights are traded as they are, whatever {some(idle)} says."] if idle else []


def _optimiser(record: Record) -> list[str]:
    if record.portfolio is None and record.timeline is not None:
        return []  # it follows the targets of other accounts
    settings = record.settings
    own = [f"optimal.{name}" for name in settings.optimal.model_dump(exclude_defaults=True)]
    if record.portfolio is None or not record.portfolio.optimises:
        return [f"{some(own)} had no effect without portfolio=optimal."] if own else []
    unused = {"size", "keep", "weighting"}
    ranks = settings.optimal.scores == "ranks"
    changed = settings.book.model_dump(
        include=unused if ranks else unused | {"neutral"}, exclude_defaults=True
    )
    idle = [f"book.{name}" for name in changed]
    idle += ["optimal.ic"] if "optimal.ic" in own and not ranks else []
    limits = [f"The optimiser takes no notice of {some(idle)}."] if idle else []
    if ranks and settings.book.sides != "both":
        limits += _binding_caps(record, settings.optimal.gross, "")
    return limits


def _weights_as_scores(record: Record) -> list[str]:
    splits_money = False  # one true stock is held in full either way
    for scores in record.scores:
        if np.nan_to_num(scores).any():
            if (scores < 0).any() or not abs(np.nansum(scores) - 1) < 1e-3:
                return []
            splits_money |= np.nanmax(scores) != 1
    if not splits_money:
        return []
    return [
        "These scores look like weights: none is negative, and they add up to 1. They were only "
        "ranked. To trade them as they are, give them as weights= (--weights)."
    ]


def _small_universe(record: Record) -> list[str]:
    assert record.top_books is not None
    books, book = record.top_books.books, record.settings.book
    sizes, wanted = books.sizes[: record.decisions], book.usual_size
    limits = []
    held = np.diff(books.starts[0, : record.decisions + 1])
    if not held.all():
        limits.append(f"No stock could be chosen {_when(record, held == 0)}.")
    ranked = books.scales[: record.decisions] != TRUE_FALSE
    if ranked[-1] and not ranked.all():
        limits.append(
            f"At {np.count_nonzero(~ranked)} early decisions every score was 0 or 1, and was taken "
            "for false or true. Add 2 to the scores to have them ranked throughout."
        )
    small = ranked & (sizes > 0) & (sizes < wanted)
    small &= held < record.choices(record.plan.rows).sum(axis=1)
    if len(books.passed):
        small &= books.passed[: len(small)] == 0
    if small.any():
        cause = "The portfolio holds at most a third of the stocks scored"
        if record.settings.rules.obeyed_size:
            cause = (
                "Too few stocks had a score" if book.size else f"{cause}, unless book.size is set"
            )
        limits.append(
            f"{cause}, so {_when(record, small)} it had fewer than {wanted} "
            f"(as few as {sizes[small].min()})."
        )
    return limits


def _dear_lots(record: Record) -> list[str]:
    lot, top = record.settings.ledger.lot, record.top_books
    if not lot:
        return []
    passed = (
        float(top.books.passed[: record.decisions].mean()) if top and len(top.books.passed) else 0.0
    )
    curve, plan = curve_of(record), record.plan
    week = (plan.rows.searchsorted(curve.rows[1:]) - 1).clip(0)
    planned = 1 - sums_between(plan.weights, plan.starts)[week]
    idle = np.mean(
        curve.cash[1:] / np.where(curve.equity[1:] > 0, curve.equity[1:], np.inf) - planned
    )
    said = []
    if passed > _NOTABLE:
        said.append(
            f"{passed:.0%} of the stocks were passed over, since a lot cost more than its share"
        )
    if idle > TOO_SMALL:
        said.append(f"{idle:.0%} of equity stayed in cash unasked")
    limits = [f"On average {', and '.join(said)}."] if said else []
    if max(passed, idle) > TOO_SMALL:
        advice = "Raise ledger.capital, or hold fewer stocks."
        limits = [
            f"The capital is too small for this portfolio in lots of {lot:,}. {limits[0]} {advice}"
        ]
    if passed > _NOTABLE:
        limits.append(
            "If the closes are adjusted for later splits, as Yahoo's are, the lots that seem to "
            "fit are those of later winners, which flatters the result. Give closes as quoted."
        )
    return limits


def _binding_caps(record: Record, budget: float, remedy: str) -> list[str]:
    book, plan = record.settings.book, record.plan
    if book.target_volatility or not (book.max_weight or book.max_group_weight):
        return []
    idle = budget - sums_between(np.abs(plan.weights), plan.starts) - plan.basket
    bound = (idle > _NOTABLE) & (np.diff(plan.starts) > 0)
    if not bound.any():
        return []
    return [
        f"The caps left room for only part of the money {_when(record, bound)}; "
        f"on average {idle[bound].mean():.0%} of equity then stayed in cash.{remedy}"
    ]


def _ungrouped(record: Record) -> list[str]:
    book, timeline = record.settings.book, record.timeline
    if timeline is None or not (book.neutral or book.max_group_weight):
        return []
    lacking = [timeline.eligible(week)[timeline.group_codes(week) < 0] for week in record.weeks]
    if not len(stocks := np.unique(np.concatenate(lacking))):
        return []
    names = some(record.panel.market.tickers[stock] for stock in stocks)
    return [f"These had no group at some decisions, and so no group's cap or rank: {names}."]
