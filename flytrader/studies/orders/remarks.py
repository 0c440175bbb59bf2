"""What shaped the orders without showing in them: dates, lots, eligibility and turnover."""

import numpy as np
import pandas as pd

from flytrader.core.errors import some
from flytrader.engine.record import Record
from flytrader.reports.measures.portfolio_limits import TOO_SMALL
from flytrader.reports.render.units import SHARE, Unit
from flytrader.studies.orders.account import Valued
from flytrader.studies.orders.doubts import stale_prices
from flytrader.studies.run.given_dates import fitted_to
from flytrader.studies.run.job import Job


def dates_used(job: Job, record: Record, day: np.datetime64) -> list[str]:
    """Which of the dated weights or scores count, unless they are the last and of `day` itself."""
    asked = job.strategy
    strategy = fitted_to(record.panel, asked, record.settings if asked.weights else job.settings)
    given, fitted = asked.weights or asked.scores, strategy.weights or strategy.scores
    if given is None or fitted is None or given.fixed:
        return []
    name, known = "weights" if asked.weights else "scores", np.count_nonzero(fitted.dates <= day)
    used, later = given.dates[:known], given.dates[known:]
    if not known or (used[-1] == day and not len(later)):
        return []
    note = f"The {name} used are those of {used[-1]}."
    if len(later):
        note += f" Later ones are left out, as the orders are decided on {day}: "
        note += f"{some(map(str, later), 3)}."
    return [note]


def dear_lots(record: Record, money: Unit) -> tuple[list[str], list[str]]:
    """An alarm if many stocks were passed over for the price of a lot, or a note if a few were."""
    top, lot = record.top_books, record.settings.ledger.lot
    if top is None or not (passed := top.books.passed[:1].sum()):
        return [], []
    sentence = (
        f"{SHARE(passed)} of the stocks were passed over, since a lot of {lot:,} costs more than "
        f"its part of the account, {money(top.books.ceilings[0] * lot)}."
    )
    if passed > TOO_SMALL:
        return [
            f"The capital is too small for this portfolio. {sentence} Try a smaller book.size."
        ], []
    return [], [sentence]


def dropped_unpriced(record: Record, valued: Valued, positions: pd.DataFrame) -> list[str]:
    """For a strategy that chooses among the eligible stocks."""
    held, eligible = valued.held.columns, record.choices(record.plan.rows)[-1]
    stale = stale_prices(record.panel, valued.row, held[~eligible[held]])
    closed = positions["ticker"][positions["ticker"].isin(stale) & (positions["shares_after"] == 0)]
    sentence = (
        "A stock without a price on the last day is not eligible, and that alone closes your "
        f"holding of {some(closed, 50)}. If the price is only missing from your file, add it and "
        "run this again."
    )
    return [sentence] * bool(len(closed))


def beyond_cap(record: Record, row: int, traded: pd.DataFrame, money: Unit) -> list[str]:
    charges, column_of = record.ledger.tape.charges, record.panel.market.column_of
    if charges.participation == np.inf:
        return []
    caps = charges.turnover[row] * charges.participation
    named = [
        f"{ticker} ({money(value)} against {money(cap)})"
        for ticker, value in zip(traded["ticker"], traded["value"], strict=True)
        if value > (cap := caps[column_of[ticker]])
    ]
    sentence = (
        f"These orders are above {SHARE(charges.participation)} of a usual day's value traded, the "
        f"most that a backtest fills in a day: {some(named, 50)}. Spread them over several days."
    )
    return [sentence] * bool(named)
