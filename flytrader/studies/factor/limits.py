"""What a reader must know before believing a factor study."""

from collections.abc import Sequence

import numpy as np

from flytrader.core.errors import some
from flytrader.costs.model import charges_of
from flytrader.data.panel.suspects import suspect_moves
from flytrader.reports.measures.limits import data_limits, setup_limits
from flytrader.studies.factor.sample import Sample

_GOOD_COVER = 0.9


def _stopped(sample: Sample) -> list[str]:
    """Stocks whose prices end for good. One that was only halted is sold at its next price."""
    panel, terms = sample.panel, sample.settings.ledger
    stocks = np.flatnonzero(sample.chosen.any(axis=0))
    gone = stocks[panel.last_priced(sample.last, stocks) <= sample.last - terms.write_off_days]
    sentence = (
        f"{len(gone):,} stock(s) stopped trading, and count as sold at "
        f"{1 + terms.delisting_return:.0%} of their last price, which ledger.delisting_return "
        f"sets: {some(panel.market.tickers[stock] for stock in gone)}."
    )
    return [sentence] if len(gone) else []


def _doubtful(sample: Sample) -> list[str]:
    panel, reach = sample.panel, sample.horizons[-1] + 1
    moves = [
        f"{panel.market.tickers[move.column]} on {panel.dates[move.row]} (×{move.ratio:.2f})"
        for move in suspect_moves(panel)
        if move.is_doubtful and move.row <= sample.last
        if sample.chosen[
            slice(*sample.rows.searchsorted((move.row - reach, move.row))), move.column
        ].any()
    ]
    sentence = (
        f"Doubtful moves count in the mean returns, though hardly in the IC: {some(moves, 3)}. A "
        "line in splits.csv settles each: its ratio, or 1 if the move was real."
    )
    return [sentence] if moves else []


def _partial(sample: Sample) -> list[str]:
    eligible = np.count_nonzero(sample.chosen, axis=1)
    covers = {
        name: np.count_nonzero(factor.members) / eligible[factor.decided].sum()
        for name, factor in sample.factors.items()
    }
    named = [f"{name} ({share:.0%})" for name, share in covers.items() if share < _GOOD_COVER]
    sentence = f"These score only some of the eligible stocks, and rank just those: {some(named)}."
    return [sentence] if named else []


def limits_of(sample: Sample, notes: Sequence[str]) -> list[str]:
    """`notes` are those of the factors' sources."""
    panel, settings = sample.panel, sample.settings
    limits = setup_limits(panel.market, settings) + _stopped(sample) + _doubtful(sample)
    limits += [*_partial(sample), *notes, *charges_of(panel, settings)[1], *data_limits(panel)]
    return list(dict.fromkeys(limits))
