"""The largest inputs that are accepted. Each is checked before memory is set aside for it."""

from flytrader.core.errors import DataError
from flytrader.core.memory import hand_back, least_room

MOST_STOCKS = 30_000  # rank codes and columns fit 16 bits
MOST_DAYS = 30_000
MOST_CELLS = 200_000_000  # five tables of this size are 8 GB
MOST_TEXT_BYTES = 2_000_000_000  # of a CSV or xlsx file, unpacked
LARGE_MARKET = 10_000_000  # cells, beyond which some time is spent to save memory
KEPT_BYTES = 512 << 20  # of a brain's codes are kept for later runs; more are made as needed
_NOTABLE_BYTES = 64 << 20  # for less, asking the system would take longer than the work
_NO_ROOM = "failed to map segment", "cannot map zero-fill pages", "Cannot allocate memory"
_REMEDY = "Keep fewer stocks or a shorter period, or give it more memory."


def make_room(size: int) -> None:
    """Call it where so many bytes are about to be kept, or have just been worked through."""
    if size >= _NOTABLE_BYTES:
        hand_back()


def require_memory(what: str, size: int) -> None:
    """Refuse work that needs at least `size` bytes more than the process holds, if none can."""
    make_room(size)
    if size >= _NOTABLE_BYTES and size > (room := least_room()).size:
        raise DataError(
            f"{what} needs at least {size / 1e9:,.2f} GB more memory, and {room.limit} leaves "
            f"{max(room.size, 0) / 1e9:.2f} GB. {_REMEDY}"
        )


def is_out_of_memory(error: BaseException) -> bool:
    """A library that finds no room to load says so only in the words of Linux's loader."""
    if isinstance(error, ImportError):
        return any(words in str(error) for words in _NO_ROOM) or (
            (cause := error.__cause__ or error.__context__) is not None and is_out_of_memory(cause)
        )
    return isinstance(error, MemoryError)


def out_of_memory(error: Exception) -> str:
    """What to tell the user. NumPy and Arrow say how much they asked for."""
    return f"There is not enough memory{f' ({error})' if str(error) else ''}. {_REMEDY}"


def require_fit(origin: str, days: int, stocks: int, cell_bytes: int = 0) -> None:
    """Refuse a table of days by stocks that is too large, at `cell_bytes` for each pair."""
    for count, most, unit in (
        (stocks, MOST_STOCKS, "stocks"),
        (days, MOST_DAYS, "days"),
        (days * stocks, MOST_CELLS, "cells (days times stocks)"),
    ):
        if count > most:
            raise DataError(
                f"{origin} has {count:,} {unit}; the limit is {most:,}. "
                "Keep fewer stocks or a shorter period."
            )
    what = f"Reading {origin}, of {days:,} days by {stocks:,} stocks,"
    require_memory(what, days * stocks * cell_bytes)


def require_rows(origin: str, rows: int) -> None:
    if rows > MOST_CELLS:
        raise DataError(
            f"{origin} has {rows:,} rows; the limit is {MOST_CELLS:,}. "
            "Keep fewer stocks or a shorter period."
        )


def require_text_size(origin: str, size: int) -> None:
    if size > MOST_TEXT_BYTES:
        raise DataError(
            f"{origin} holds more than {MOST_TEXT_BYTES / 1e9:g} GB of text, which is the limit. "
            "Save it as Parquet."
        )
