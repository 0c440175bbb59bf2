"""Excel workbooks. Each sheet is spelled out as CSV and read as such."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string

from flytrader.core.errors import DataError
from flytrader.core.limits import require_text_size
from flytrader.data.tables.delimited import DelimitedSheet

_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):\1(\d+)"')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


class WorkbookSheet(DelimitedSheet):
    row_word = "row"


def _shown(cell: Any) -> Any:
    """The cell's value, with the percent sign or the leading zeros that its format shows."""
    value = cell.value
    if isinstance(value, int | float):
        shape = cell.number_format or ""
        if shape.endswith("%"):
            return f"{Decimal(str(value)).scaleb(2):f}%"
        if isinstance(value, int) and set(shape) == {"0"}:
            return f"{value:0{len(shape)}}"
    return value


def _fill_merged(rows: list[list[Any]], source: bytes) -> None:
    """Repeat each cell that is merged down a column, as pandas writes an index of two levels."""
    filled: dict[int, int] = {}  # column: the row that it is filled to
    for letters, top, bottom in sorted(_MERGED_DOWN.findall(source), key=lambda m: int(m[1])):
        column = column_index_from_string(letters.decode()) - 1
        for row in range(max(int(top), filled.get(column, 1)), min(int(bottom), len(rows))):
            rows[row][column : column + 1] = rows[row - 1][column : column + 1]
            filled[column] = row + 1


def _mark_uncalculated(rows: list[list[Any]], source: bytes) -> None:
    """A formula that a program wrote has no value yet, and must not pass for an empty cell."""
    for letters, number in _UNCALCULATED.findall(source):
        row, column = int(number) - 1, column_index_from_string(letters.decode()) - 1
        rows[row][column] = "a formula never calculated"


def _as_csv(origin: str, sheet: Any, archive: zipfile.ZipFile) -> bytes:
    sheet.reset_dimensions()  # some programs record a wrong size
    rows, size = [], 0
    for cells in sheet.iter_rows():
        rows.append([_shown(cell) for cell in cells])
        size += 8 * len(cells)
        require_text_size(origin, size)
    width = max(map(len, rows), default=0)
    require_text_size(origin, width * len(rows))
    rows = [row + [None] * (width - len(row)) for row in rows]
    source = archive.read(sheet._worksheet_path)  # openpyxl's streaming mode hides both of these
    _mark_uncalculated(rows, source)
    _fill_merged(rows, source)
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def workbook_sheets(path: Path, known: Callable[[str], bool]) -> Iterator[WorkbookSheet]:
    """The visible sheets, in order."""
    try:
        content = io.BytesIO(path.read_bytes())
        archive = zipfile.ZipFile(content)
        require_text_size(str(path), sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for place, sheet in enumerate(visible):
            origin = f"{path}, sheet {sheet.title}" if len(book.worksheets) > 1 else str(path)
            own = WorkbookSheet(origin, _as_csv(origin, sheet, archive), known, ",")
            own.later_sheets = tuple(later.title for later in visible[place + 1 :])
            yield own
    except DataError:
        raise
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes it meet
        raise DataError(
            f"{path} is not a readable xlsx workbook ({error}). Unpack it, or save it again."
        ) from None
