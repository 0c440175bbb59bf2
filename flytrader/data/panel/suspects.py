"""Moves that runs book as they stand, because they may be real, but that a user should see."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Ints, frozen
from flytrader.data.panel import inferred
from flytrader.data.panel.moves import is_heavy, overnight
from flytrader.data.panel.panel import Panel
from flytrader.data.ratios import is_unpaid, size_of

_LARGE = 1 / 0.6
_SMALL_SPLIT = 1.5  # news often moves a price so far, but not on the usual trade
_BUSY, _LOCKED = 2.0, 0.25  # times the usual value; hardly any trades at a price limit


class Suspect(NamedTuple):
    """One large move, from the stock's last close to its close on a panel's `row`.

    - `doubtful_move`: nothing settles whether it was real. `ratio` is the new total-return close
      over the old.
    - `suspected_split`: a doubtful move on a calm day. `split_ratio` is the nearest usual number of
      new shares per old share, for splits.csv.
    - `large_move`: beyond ×0.6 or ×1.67, and taken to be real.
    - `adjustment_mismatch`: `ratio` is a step in adj_close over close that nothing explains.
    """

    kind: str
    row: int
    column: int
    ratio: float
    split_ratio: float | None = None

    @property
    def is_doubtful(self) -> bool:
        return self.kind in ("doubtful_move", "suspected_split")


def suspect_moves(panel: Panel) -> tuple[Suspect, ...]:
    """Every suspect move of the panel, by day and then by stock."""
    return panel.memo.keep("suspect_moves", lambda: _suspects(panel))


def real_jumps(panel: Panel) -> Ints:
    """The row and the column of each large move that is not doubtful."""

    def build() -> Ints:
        real = [move[1:3] for move in suspect_moves(panel) if move.kind == "large_move"]
        return frozen(np.array(real, np.int64).reshape(-1, 2))

    return panel.memo.keep("real_jumps", build)


def _suspects(panel: Panel) -> tuple[Suspect, ...]:
    if not len(panel.jumps):
        return ()
    jumps = np.sort(panel.jumps, order=["row", "column"])
    sudden = jumps["days"] < inferred.LONG_ABSENCE
    gap, calm = overnight(jumps), sudden & (jumps["reach"] < inferred.CALM)
    small_split = calm & (size_of(size_of(gap) / _SMALL_SPLIT) < inferred.NEAR)
    small_split &= ~(is_heavy(jumps, _BUSY) | (jumps["traded"] < _LOCKED))
    large = size_of(gap) > np.where(jumps["reach"] >= inferred.CALM, inferred.BEYOND_NEWS, _LARGE)
    doubtful = np.where(
        sudden,
        (large | small_split) & ~is_heavy(jumps, inferred.HEAVY),
        size_of(jumps["move"]) > inferred.BEYOND_NEWS,
    )
    stated = _stated(panel, jumps)
    kinds = np.select(
        (doubtful & ~stated & calm, doubtful & ~stated, size_of(jumps["move"]) > _LARGE),
        ("suspected_split", "doubtful_move", "large_move"),
        "",
    )
    small = inferred.usual_ratio(gap, np.array([_SMALL_SPLIT]))
    splits = np.where(small_split, small, inferred.usual_ratio(gap)).tolist()
    unpaid, found = is_unpaid(jumps) & ~stated, []
    for place, (row, column, move, step) in enumerate(
        jumps[["row", "column", "move", "step"]].tolist()
    ):
        if kind := str(kinds[place]):
            split = splits[place] if kind == "suspected_split" else None
            found.append(Suspect(kind, row, column, move, split))
        if unpaid[place]:
            found.append(Suspect("adjustment_mismatch", row, column, step))
    return tuple(found)


def _stated(panel: Panel, jumps: Array) -> Bools:
    """Where a vendor's own return, or a ratio of 1 in splits.csv, says that the move was real."""
    stated = np.full(len(jumps), panel.market.vouched)
    if (splits := panel.market.splits) is not None:
        since, until = panel.dates[jumps["before"]], panel.dates[jumps["row"]]
        for day, column in zip(*(part[splits.values == 1] for part in splits[:2]), strict=True):
            stated |= (jumps["column"] == column) & (since < day) & (day <= until)
    return stated
