"""Columns of numbers. The decimal mark is settled from the whole table, or refused."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flytrader.core.arrays import Floats
from flytrader.core.errors import DataError
from flytrader.core.pool import ahead
from flytrader.data.tables.cells import Cells, as_numpy, texts
from flytrader.data.tables.schema import Column
from flytrader.data.tables.spelled_numbers import (
    Reading,
    is_spreadsheet_error,
    ratio_reading,
    reading,
)
from flytrader.data.tables.table import Pieces, Where

_PROOF_OF_POINT = r"^[-+]?(0?|\d{4,})\.|\.(\d{0,2}|\d{4,})$|\..*[eE]"
_LETTER_CODE = r"^\.?[A-Z]$"  # why CRSP has no return
_BLANK = Reading(math.nan, math.nan)
_ROWS_WORTH_THREADS = 100_000
_SCORE_WORDS = {
    word: Reading(value, value) for word, value in (("true", 1), ("false", 0), ("-inf", -math.inf))
}


class NumberColumn(NamedTuple):
    cells: list[Cells]  # end to end: a wide table has one for each ticker
    where: Where
    rules: Column


def _is_typed(cells: Cells) -> bool:
    kind = cells.type
    return bool(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    )


def _floats(chunk: Any) -> Floats:
    return as_numpy(chunk.cast(pa.float64(), safe=False), np.float64, np.nan)


def _plain(chunk: Any, has_codes: bool = False) -> Floats | None:
    """The values, if all are written as a program writes them."""
    try:
        return _floats(chunk)
    except pa.ArrowInvalid:
        return _plain(pc.replace_substring_regex(chunk, _LETTER_CODE, "nan")) if has_codes else None


def _reading(text: str, rules: Column) -> Reading:
    if rules.score and (word := _SCORE_WORDS.get(text.strip().lower())):
        return word
    if rules.junk == "strict" and is_spreadsheet_error(text):
        return Reading()
    read = (rules.ratio and ratio_reading(text)) or reading(text)
    if read.percent and not rules.percent:
        read = Reading()
    return _BLANK if rules.junk == "blank" and read == Reading() else read


def _finite(pieces: Iterable[Floats], column: NumberColumn) -> Iterator[Floats]:
    start = 0
    for piece in pieces:
        infinite = np.isposinf(piece) if column.rules.score else np.isinf(piece)
        if (any_infinite := infinite.any()) and column.rules.junk != "blank":
            place = column.where(start + int(infinite.argmax()))
            raise DataError(f"{place}: the value is infinite. Correct it, or leave it empty.")
        start += len(piece)
        yield np.where(infinite, np.nan, piece) if any_infinite else piece


def _typed_pieces(column: NumberColumn) -> Iterator[Floats]:
    chunks = (chunk for cells in column.cells for chunk in cells.chunks())
    return _finite(map(_floats, chunks), column)


class _TextColumn:
    """Arrow converts the chunks that it can. The others are read a distinct spelling at a time."""

    def __init__(self, column: NumberColumn) -> None:
        self.column = column
        self.chunks = [
            chunk if _is_typed(cells) else chunk.cast(pa.string())
            for cells in column.cells
            for chunk in cells.chunks()
            if len(chunk)
        ]
        run = ahead if sum(map(len, self.chunks)) > _ROWS_WORTH_THREADS else map
        self.values = list(
            run(partial(_plain, has_codes=column.rules.junk == "blank"), self.chunks)
        )
        self.proofs: dict[str, int] = {}  # decimal mark: a spelling that fits it alone
        self.doubtful: int | None = None
        self.plain_proof = False

    @property
    def is_plain(self) -> bool:
        return all(values is not None for values in self.values)

    def examine(self) -> None:
        """Find what the cells show of their decimal mark."""
        written = [i for i, chunk in enumerate(self.chunks) if chunk.type == pa.string()]
        self.plain_proof = any(
            pc.any(pc.match_substring_regex(self.chunks[i], _PROOF_OF_POINT)).as_py()
            for i in written
            if self.values[i] is not None
        )
        self.open = [
            i
            for i in written
            if self.values[i] is None
            or (not self.plain_proof and pc.any(pc.match_substring(self.chunks[i], ".")).as_py())
        ]
        distinct, self.indices = Cells(
            pa.string(), lambda: [self.chunks[i] for i in self.open]
        ).distinct()
        self.spelled = texts(distinct)
        self.read = [_reading(text, self.column.rules) for text in self.spelled]
        if self.column.rules.incidental and self._holds_only_words():
            self.read = [_BLANK] * len(self.read)
        for index, (point, comma, _, _) in enumerate(self.read):
            if point is None and comma is None:
                raise DataError(f"{self.shown(index)} is not a number. Correct it or empty it.")
            if point is None or comma is None:
                self.proofs.setdefault("comma" if point is None else "point", index)
            elif self.doubtful is None and point != comma and not math.isnan(point):
                self.doubtful = index
        if len(self.marks) > 1:
            raise DataError(
                f"{self.shown(self.proofs['comma'])} has a decimal comma, but other values in its "
                "column have a decimal point. Write them all one way."
            )

    def _holds_only_words(self) -> bool:
        """As when `split` is train or test."""
        plain = (values for values in self.values if values is not None)
        return all(np.isnan(values).all() for values in plain) and not any(
            map(str.isdigit, "".join(self.spelled))
        )

    @property
    def marks(self) -> set[str]:
        return set(self.proofs) | ({"point"} if self.plain_proof else set())

    def shown(self, index: int) -> str:
        """Where a spelling first occurs, and the spelling."""
        chunk, found = next(
            (chunk, indices == index)
            for chunk, indices in zip(self.open, self.indices, strict=True)
            if index in indices
        )
        row = sum(map(len, self.chunks[:chunk])) + int(found.argmax())
        return f"{self.column.where(row)}: {self.spelled[index][:40]!r}"

    def settle(self, table_mark: str | None) -> None:
        mark = next(iter(self.marks), table_mark)
        if mark is None and self.doubtful is not None:
            point, comma, _, _ = self.read[self.doubtful]
            raise DataError(
                f"{self.shown(self.doubtful)} may be {point:g} or {comma:g}, and no other number "
                "settles it. Give --decimal point or --decimal comma."
            )
        lookup = np.array([*(r.comma if mark == "comma" else r.point for r in self.read), np.nan])
        for chunk, indices in zip(self.open, self.indices, strict=False):
            self.values[chunk] = lookup[indices]


class Numbers(NamedTuple):
    pieces: dict[str, Pieces]
    signs: frozenset[str]  # currency marks that were met
    percents: frozenset[str]  # columns whose cells have their own percent signs


def read_numbers(
    columns: Mapping[str, NumberColumn], decimal: str | None, trust_point: bool
) -> Numbers:
    """`trust_point` says that a table of plain numbers such as 1.234 needs no further proof."""
    written = {
        name: _TextColumn(column)
        for name, column in columns.items()
        if not all(map(_is_typed, column.cells))
    }
    read: dict[str, list[Reading]] = {}
    if not trust_point or not all(c.is_plain for c in written.values()):
        for text in written.values():
            text.examine()
        marks = {mark for text in written.values() for mark in text.marks}
        if not marks and decimal is None and trust_point:
            commas = any("," in cell for text in written.values() for cell in text.spelled)
            marks = set() if commas else {"point"}
        table_mark = marks.pop() if len(marks) == 1 else decimal
        for name, text in written.items():
            text.settle(table_mark)
            read[name] = text.read
    pieces: dict[str, Pieces] = {}
    for name, column in columns.items():
        if name in written:
            values = [piece for piece in written[name].values if piece is not None]
            pieces[name] = list(_finite(values, column)).copy
        else:
            pieces[name] = partial(_typed_pieces, column)
    return Numbers(
        pieces,
        frozenset(
            cell.sign
            for name in read
            if not columns[name].rules.incidental
            for cell in read[name]
            if cell.sign
        ),
        frozenset(name for name, cells in read.items() if any(cell.percent for cell in cells)),
    )
