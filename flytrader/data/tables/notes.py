"""Tells rows of data from empty rows, notes, totals and repeated headers."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from flytrader.core.arrays import Bools, Ints
from flytrader.core.errors import DataError
from flytrader.data.parts import Finding
from flytrader.data.tables.cells import Cells, texts
from flytrader.data.tables.spelled_numbers import is_number
from flytrader.data.tables.table import Coded, Where

_SUMMARY = re.compile(
    r"\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|mean|highest|lowest|合計|平均)\b",
    re.IGNORECASE,
)
_BEGINS_AS_DATE = re.compile(r"\s*\d")


class Sifter:
    """`numbers` and `dates` are the places of such columns among `cells`."""

    def __init__(
        self, cells: Mapping[int, Cells], numbers: list[int], dates: list[int], where: Where
    ) -> None:
        self._cells, self._numbers, self._dates, self._where = cells, numbers, dates, where
        self.findings: list[Finding] = []

    def data_rows(
        self, key: Coded, place: int, header: str | None, short_rows: Mapping[int, int]
    ) -> Bools | None:
        """The rows to keep, or None for all. One with values but a bad key stays, to be refused."""
        suspect = key.codes < 0
        if key.values.dtype == object and header:
            suspect |= np.isin(key.codes, np.flatnonzero(key.values == header))
        self._require_whole_rows(~suspect, short_rows)
        if not suspect.any():
            return None
        if self._numbers:
            has_data = self._matching(self._numbers, suspect, is_number)
        else:
            has_data = self._matching(self._dates, suspect, _BEGINS_AS_DATE.match)
        worded = list(self._cells.keys() - set(self._numbers))
        has_data &= ~self._matching(worded, suspect, _SUMMARY.match)
        if header and place in self._dates:  # a wide table's header may be numbers: 7203, 6758
            has_data &= ~self._matching([place], suspect, header.__eq__)
        has_text = self._matching(list(self._cells), suspect, str.strip)
        suspects = np.flatnonzero(suspect)
        self._report("empty_rows", "empty row(s)", suspects[~has_text])
        self._report("note_rows", "row(s) of notes or totals", suspects[has_text & ~has_data])
        keep = np.ones(len(suspect), bool)
        keep[suspects[~has_data]] = False
        return keep

    def _matching(self, places: list[int], rows: Bools, test: Callable[[str], object]) -> Bools:
        """For each of the rows, whether its text passes the test in any of these columns."""
        passed = np.zeros(np.count_nonzero(rows), bool)
        for place in places:
            distinct, indices = self._cells[place].kept(rows).distinct()
            passes = np.array([*(bool(test(text)) for text in texts(distinct)), False])
            passed |= passes[np.concatenate(indices)]
        return passed

    def _require_whole_rows(self, keyed: Bools, short_rows: Mapping[int, int]) -> None:
        """A row that ends before its numbers do may have lost a cell anywhere."""
        last = max(self._numbers, default=-1)
        short = np.zeros(len(keyed), bool)
        short[[row for row, count in short_rows.items() if count <= last]] = True
        short &= keyed
        if short.any() and (cut := self._matching(self._numbers, short, is_number)).any():
            row = int(np.flatnonzero(short)[cut.argmax()])
            raise DataError(
                f"{self._where(row)} has {short_rows[row]} cells, fewer than the header. "
                "Complete the row or remove it."
            )

    def _report(self, kind: str, what: str, rows: Ints) -> None:
        if len(rows):
            first = self._where(int(rows[0]))
            self.findings.append(Finding(kind, f"Dropped {len(rows):,} {what}, first at {first}."))
