"""Text files with cells between commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from flytrader.core.errors import DataError
from flytrader.data.tables.cells import Cells, Sheet

HEAD_ROWS = 60
_SEPARATORS = "\t;|,"  # a tie goes to the earliest: commas may be decimal marks
_DECLARED = re.compile(r'"?sep=([\t;|,])', re.IGNORECASE)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _separator(lines: list[str], known: Callable[[str], bool]) -> str:
    """The one that shows the most known headers, or else the most rows of one width."""
    if lines and (declared := _DECLARED.match(lines[0])):
        return declared[1]

    def merit(separator: str) -> tuple[int, int]:
        rows = [line.split(separator, 40) for line in lines if separator in line]
        headers = max(sum(map(known, row[:40])) for row in rows)
        return headers, max(Counter(map(len, rows)).values())

    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or [","]
    return max(present, key=merit) if len(present) > 1 else present[0]


class DelimitedSheet(Sheet):
    row_word = "line"

    def __init__(
        self, origin: str, content: bytes, known: Callable[[str], bool], separator: str = ""
    ) -> None:
        """`content` is UTF-8; `known` says whether a cell is a header that the reader knows."""
        super().__init__()
        self.origin, self._content = origin, content
        self.is_large = len(content) > 1 << 21
        lines = list(islice(_lines(content), HEAD_ROWS))
        self._separator = separator or _separator(lines, known)
        self.decimal_point = self._separator == ","
        self.head, self._starts = [], [0]
        ends = [0]
        for line in lines:
            ends.append(ends[-1] + len(line.encode()))
        for row, line_count in self._rows(lines, strict=False):
            self.head.append(row)
            self._starts.append(ends[line_count])

    def read(
        self, first: int, width: int, wanted: Sequence[int], numbers: Set[int]
    ) -> dict[int, Cells]:
        start = self._starts[first]
        quoted = self._content.find(b'"', start) >= 0
        as_text = {str(place): pa.string() for place in wanted}
        as_floats = as_text | {str(place): pa.float64() for place in numbers}
        # Arrow would let a quote that is not closed swallow the rest of the file.
        if not quoted or self._content.count(b'"', start) % 2 == 0:
            for types in (as_floats, as_text):
                with suppress(pa.ArrowInvalid):
                    return self._parsed(pa.py_buffer(self._content)[start:], width, types, quoted)
        if even := self._evened(self._content[start:], first, width):
            return self._parsed(pa.py_buffer(even), width, as_text, quoted=True)
        return {place: Cells.of(pa.nulls(0, pa.string())) for place in wanted}

    def _rows(
        self, lines: Iterable[str], strict: bool, first: int = 0
    ) -> Iterator[tuple[list[str], int]]:
        """Each row, and the number of lines read so far."""
        rows = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=strict)
        done = 0
        try:
            for row in rows:
                yield row, (done := rows.line_num)
        except csv.Error:
            raise DataError(
                f"{self.locator()(first + done)} cannot be split into cells. "
                "Look for a quotation mark that is not closed."
            ) from None

    def _parsed(
        self, body: Any, width: int, types: dict[str, Any], quoted: bool
    ) -> dict[int, Cells]:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                column_names=[str(index) for index in range(width)],
                block_size=max(1 << 21, width << 13),
                use_threads=body.size > 1 << 21,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator, ignore_empty_lines=False, newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return {
            int(name): Cells.of(cells) for name, cells in zip(types, table.columns, strict=True)
        }

    def _evened(self, body: bytes, first: int, width: int) -> bytes:
        """The rows again, each with as many cells as the header."""
        even = io.StringIO()
        writer = csv.writer(even, delimiter=self._separator)
        for number, (row, _) in enumerate(self._rows(_lines(body), True, first)):
            if len(row) < width and any(row):
                self.short_rows[number] = len(row)
            elif any(map(str.strip, row[width:])) and any(cell[:1].isdigit() for cell in row):
                raise DataError(
                    f"{self.locator()(first + number)} has {len(row)} cells, but the header has "
                    f"{width}. Put quotes around values that hold {self._separator!r}."
                )
            writer.writerow(row[:width] + [""] * (width - len(row)))
        return even.getvalue().encode()
