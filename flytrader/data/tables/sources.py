"""Opens a source as sheets. A file's first bytes say what it is; its name does not."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from flytrader.core import limits
from flytrader.core.errors import DataError
from flytrader.data.tables.cells import Sheet
from flytrader.data.tables.schema import Schema

SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".txt", ".xlsx", ".csv.gz")


def table_stem(path: Path) -> str | None:
    """The file's name without its ending, if that is a table's."""
    endings = [suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)]
    return path.name[: -len(endings[0])] if endings else None


def path_of(source: Any) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if not str(source).strip() or "\0" in str(source):
        raise DataError(f"{str(source)!r} is not a path. Name a file or a folder.")
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises for ~nobody)


def sheets_of(
    source: Any, schema: Schema, known: Callable[[str], bool], encoding: str | None
) -> Iterator[Sheet]:
    if path := path_of(source):
        try:
            yield from _file_sheets(path, known, encoding)
        except FileNotFoundError:
            raise DataError(f"There is no file {path}. Check the path.") from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"Cannot read {path}: {cause}.") from None
        return

    import pandas as pd

    from flytrader.data.tables.dataframe import FrameSheet

    if not isinstance(source, pd.DataFrame | pd.Series):
        raise DataError(
            f"Give the {schema.what} as a path or a DataFrame, not {type(source).__name__}."
        )
    if isinstance(source, pd.Series):
        is_long = source.name is None or source.index.nlevels > 1
        name = schema.wide[1] if schema.wide and is_long else source.name
        source = source.to_frame(name)
    yield FrameSheet(f"the {schema.what} DataFrame", source)


def _file_sheets(path: Path, known: Callable[[str], bool], encoding: str | None) -> Iterator[Sheet]:
    if path.exists() and not path.is_file():
        raise DataError(f"{path} is not a file. Give a CSV, Parquet or xlsx file.")
    with path.open("rb") as file:
        magic = file.read(4)
    if not magic:
        raise DataError(f"{path} is empty. Export it again.")
    if magic == b"\xd0\xcf\x11\xe0":
        raise DataError(f"{path} is an old or locked Excel workbook. Save it as xlsx or CSV.")
    if magic == b"ARRO" and path.suffix.lower() in (".feather", ".arrow"):
        raise DataError(f"{path} is a Feather file. Save it as Parquet or CSV.")
    if magic == b"PAR1":
        from flytrader.data.tables.parquet import ParquetSheet

        yield ParquetSheet(path).as_meant()
        return
    limits.require_text_size(str(path), path.stat().st_size)
    if magic == b"PK\x03\x04":
        from flytrader.data.tables.workbook import workbook_sheets

        yield from workbook_sheets(path, known)
    else:
        from flytrader.core.decoding import recoded
        from flytrader.data.tables.delimited import DelimitedSheet

        read = _unpacked if magic.startswith(b"\x1f\x8b") else Path.read_bytes
        content, encoding = recoded(read(path), encoding)
        sheet = DelimitedSheet(str(path), content, known)
        sheet.encoding = encoding
        yield sheet


def _unpacked(path: Path) -> bytes:
    blocks, size = [], 0
    with gzip.open(path) as file:
        while block := file.read(1 << 24):
            blocks.append(block)
            limits.require_text_size(str(path), size := size + len(block))
    return b"".join(blocks)
