"""Parquet files. A long one is read a column at a time, in batches."""

from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from flytrader.core.errors import DataError
from flytrader.core.limits import require_rows
from flytrader.data.tables.cells import Cells, Sheet, texts

_BATCH_ROWS = 1 << 17
_MOST_STREAMED_COLUMNS = 64  # each opens the file again, at a cost that grows with its width


class ParquetSheet(Sheet):
    named = True

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.origin = str(path)
        self._metadata = None
        with self._opened() as file:
            self._metadata, self._schema, self._rows = (
                file.metadata,
                file.schema_arrow,
                file.metadata.num_rows,
            )
            self._names = self._schema.names
        require_rows(self.origin, self._rows)
        self.is_large = self._rows > _BATCH_ROWS
        self.head = [["" if name.startswith("__index_level_") else name for name in self._names]]

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        try:
            with pq.ParquetFile(
                self.origin,
                metadata=self._metadata,
                pre_buffer=False,
                buffer_size=1 << 20,
                page_checksum_verification=True,  # of a file that has them, as ours do
                **options,
            ) as file:
                yield file
        except MemoryError:  # Arrow's own is an ArrowException too
            raise
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DataError(
                f"{self.origin} is not a readable Parquet file ({error}). Save it again."
            ) from None

    def as_meant(self) -> Sheet:
        """pandas stores its periods as counts, which would pass for a spreadsheet's days."""
        if b'"period[' not in (self._schema.metadata or {}).get(b"pandas", b""):
            return self
        import pandas as pd

        from flytrader.data.tables.dataframe import FrameSheet

        with self._opened():
            return FrameSheet(self.origin, pd.read_parquet(self.origin))

    def sample(self, first: int) -> list[list[str]]:
        return self._top

    @cached_property
    def _top(self) -> list[list[str]]:
        with self._opened() as file:
            for batch in file.iter_batches(5, use_threads=False):
                columns = (
                    texts(column) if Cells.of(column).has_text() else ["object"] * len(column)
                    for column in batch.columns
                )
                return [list(row) for row in zip(*columns, strict=True)]
        return []

    def read(
        self, first: int, width: int, wanted: Sequence[int], numbers: Set[int]
    ) -> dict[int, Cells]:
        if len(set(self._names)) < len(self._names):
            raise DataError(f"{self.origin} has two columns of the same name. Rename one.")
        if self.is_large and len(wanted) <= _MOST_STREAMED_COLUMNS:
            return {index: self._streamed(index) for index in wanted}
        with self._opened() as file:
            table = file.read([self._names[index] for index in wanted])
        return {index: Cells.of(table[self._names[index]]) for index in wanted}

    def _streamed(self, index: int) -> Cells:
        kind = self._schema.field(index).type
        is_text = kind in (pa.string(), pa.large_string())
        coded = pa.dictionary(pa.int32(), pa.string())
        return Cells(coded if is_text else kind, partial(self._batches, index, is_text))

    def _batches(self, index: int, is_text: bool) -> Iterator[Any]:
        names = [self._names[index]]
        with self._opened(read_dictionary=names if is_text else None) as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                column = batch.column(0)
                yield column.cast(pa.dictionary(pa.int32(), pa.string())) if is_text else column
