"""A source's cells before they have a meaning, held in Arrow arrays.

`pa.array`, `pa.scalar` and `to_numpy` all import pandas, which takes longer than reading most
files. So arrays pass between Arrow and NumPy by their buffers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flytrader.core.arrays import Array, Bools

LEVELS = "\x1f"  # joins the levels of a header that has several


class Cells(NamedTuple):
    """One column, whose chunks may be read only when they are asked for."""

    type: Any
    chunks: Callable[[], Iterable[Any]]

    @staticmethod
    def of(array: Any) -> "Cells":
        chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
        return Cells(array.type, lambda: chunks)

    def whole(self) -> Any:
        return pa.chunked_array(list(self.chunks()), self.type)

    def kept(self, rows: Bools) -> "Cells":
        bits = pa.py_buffer(np.packbits(rows, bitorder="little"))
        mask = pa.Array.from_buffers(pa.bool_(), len(rows), [None, bits])
        return Cells.of(self.whole().filter(mask))

    def has_text(self) -> bool:
        """Whether its values can be spelled, as lists and most bytes cannot."""
        try:
            texts(self.distinct()[0])
        except pa.ArrowException:
            return False
        return True

    def text_at(self, row: int) -> str:
        return texts(self.whole().slice(row, 1))[0]

    def distinct(self) -> tuple[Any, list[Array]]:
        """The distinct values, and each row's index among them (-1 for null), in chunks."""
        whole = self.whole()
        if not len(whole):
            return pa.nulls(0, pa.string()), [np.empty(0, np.int32)]
        if pa.types.is_dictionary(self.type):
            whole = whole.unify_dictionaries()
        else:
            whole = pc.dictionary_encode(whole)
        indices = [as_numpy(chunk.indices.cast(pa.int32()), np.int32, -1) for chunk in whole.chunks]
        return whole.chunk(0).dictionary, indices


def as_numpy(array: Any, dtype: Any, null: float) -> Array:
    """A fixed-width Arrow array, without a copy unless it has nulls."""
    if not len(array):
        return np.empty(0, dtype)
    valid, data = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, dtype, span.stop)[span]
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(valid, np.uint8), count=span.stop, bitorder="little")
    return np.where(present[span].view(bool), values, dtype(null))


def texts(array: Any) -> list[str]:
    """Any values as text; a null is the empty string."""
    return [text or "" for text in array.cast(pa.large_string()).to_pylist()]


class Sheet(ABC):
    """A source's rows. The header is somewhere in `head`, the first of them."""

    origin: str
    head: list[list[str]]
    encoding: str | None = None  # of a text file that does not show its own
    row_word = "row"
    is_large = False  # worth the use of threads
    later_sheets: tuple[str, ...] = ()  # of the same workbook
    named = False  # `head` is one row of names, and the source has no titles or notes
    decimal_point = True  # whether 1.234 may be trusted to be less than two

    def __init__(self) -> None:
        self.short_rows: dict[int, int] = {}  # after `read`: cells in each row that ended early

    def sample(self, first: int) -> list[list[str]]:
        """A few rows from `first` on."""
        return self.head[first:]

    @abstractmethod
    def read(
        self, first: int, width: int, wanted: Sequence[int], numbers: Set[int]
    ) -> dict[int, Cells]:
        """The wanted columns of the rows from `first` on, under a header of `width` cells.

        Those in `numbers` may come as floats, if every cell of them is a plain number.
        """

    def locator(self) -> Callable[[int], str]:
        """Names a row, counted from the top of `head`."""
        start, offset = f"{self.origin}, {self.row_word}", 0 if self.named else 1
        return lambda row: f"{start} {row + offset}"
