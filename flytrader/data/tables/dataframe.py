"""pandas DataFrames and Series. The index counts as the first columns."""

from collections.abc import Sequence, Set
from typing import Any

import pandas as pd
import pyarrow as pa

from flytrader.core.limits import require_rows
from flytrader.data.tables.cells import LEVELS, Cells, Sheet


def _header(label: Any) -> str:
    levels = label if isinstance(label, tuple) else (label,)
    return LEVELS.join(str(level) for level in levels if level is not None and str(level))


def cells_of(values: Any) -> Cells:
    """A Series or an Index. Objects of mixed kinds become their text."""
    if values.dtype != object and not isinstance(values.dtype, pd.PeriodDtype | pd.SparseDtype):
        try:
            return Cells.of(pa.array(values))
        except pa.ArrowException:
            pass
    if isinstance(values.dtype, pd.PeriodDtype):  # a period's value is known at its end
        return cells_of(pd.PeriodIndex(values).to_timestamp(how="end"))
    # Arrow would move timestamps of several zones into one, and so change their days.
    spelled = [None if gap else str(v) for v, gap in zip(values, pd.isna(values), strict=True)]
    return Cells.of(pa.array(spelled, pa.string()))


class FrameSheet(Sheet):
    named = True

    def __init__(self, origin: str, frame: pd.DataFrame) -> None:
        super().__init__()
        require_rows(origin, len(frame))
        self.origin, self._frame = origin, frame
        counts_rows = frame.index.name is None and frame.index.dtype.kind == "i"
        # Whole numbers above this are dates such as 20240131.
        self._levels = 0 if counts_rows and not frame.index.min() > 1e7 else frame.index.nlevels
        names = list(frame.index.names[: self._levels])
        if len(names) == 2:  # `stack` and `concat` leave the tickers' level without a name
            level = 0 if frame.index.get_level_values(1).dtype.kind == "M" else 1
            names[level] = names[level] or "ticker"
        self.head = [[_header(name) for name in (*names, *frame.columns)]]

    def sample(self, first: int) -> list[list[str]]:
        top = self._frame.iloc[:5]
        labels = [label if isinstance(label, tuple) else (label,) for label in top.index]
        return [
            [str(cell) for cell in (*label[: self._levels], *row)]
            for label, row in zip(labels, top.to_numpy(object), strict=True)
        ]

    def read(
        self, first: int, width: int, wanted: Sequence[int], numbers: Set[int]
    ) -> dict[int, Cells]:
        columns = [self._frame.index.get_level_values(level) for level in range(self._levels)]
        everything = [*columns, *(values for _, values in self._frame.items())]
        return {index: cells_of(everything[index]) for index in wanted}
