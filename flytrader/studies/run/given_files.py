"""Given weights or scores as a run stores them, so that it can be replayed without their file."""

import json
from pathlib import Path

import numpy as np

from flytrader.brains.state_files import as_array, from_array, state_bytes, state_from
from flytrader.core.arrays import Array, Ints, State
from flytrader.core.errors import DataError, some
from flytrader.data.loading.targets import Targets
from flytrader.data.market import Market


def given_bytes(targets: Targets, market: Market) -> bytes:
    is_used = np.bincount(targets.columns, minlength=1) > 0
    used, places = np.flatnonzero(is_used), is_used.cumsum(dtype=np.int32) - 1
    fixed: State = {"fixed": np.ones(1, np.int64)} if targets.fixed else {}
    return state_bytes(
        {
            "days": targets.dates.astype(np.int64),
            "starts": targets.starts,
            "columns": places[targets.columns],
            "values": targets.values,
            "tickers": as_array([market.tickers[column] for column in used]),
            **fixed,
        }
    )


def given_in(stored: State, market: Market) -> Targets:
    tickers = from_array(stored["tickers"])
    if absent := [ticker for ticker in tickers if ticker not in market.column_of]:
        raise DataError(f"The run traded {some(absent)}, which {market.name} lacks.")
    columns = np.array([market.column_of[ticker] for ticker in tickers], np.int64)
    dates, starts = stored["days"].astype("datetime64[D]"), stored["starts"]
    return Targets(
        dates, starts, columns[stored["columns"]], stored["values"], (), "fixed" in stored
    )


def given_from(content: bytes, path: Path, market: Market) -> Targets:
    stored = state_from(content, path)
    try:
        return given_in(stored, market)
    except (KeyError, IndexError, json.JSONDecodeError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Copy it again.") from None


def without_borrowing(weights: Targets) -> Targets:
    """As a run before format 3 traded them: with longs that add up to at most 1."""
    decision = np.repeat(np.arange(len(weights.dates)), np.diff(weights.starts))
    longs = np.bincount(decision, np.maximum(weights.values, 0), len(weights.dates))[decision]
    scaled = (weights.values > 0) & (longs > 1 + 1e-9)
    return weights._replace(values=weights.values / np.where(scaled, longs, 1))


def _entries(targets: Targets, decisions: Ints) -> tuple[Array, ...]:
    """The sizes, columns and values of some decisions, in ascending order."""
    sizes = np.diff(targets.starts)
    taken = np.repeat(np.isin(np.arange(len(sizes)), decisions), sizes)
    return sizes[decisions], targets.columns[taken], targets.values[taken]


def spliced(
    stored: Targets, newer: Targets, decided: np.datetime64, ended: np.datetime64, name: str
) -> tuple[Targets, list[str]]:
    """A run's own targets, then the newer ones that come after its last decision; and notes.

    The run `ended` on a later day than it `decided`, perhaps. The days between are past, so the
    latest of their targets waits for the last of them.
    """
    notes = []
    _, ours, theirs = np.intersect1d(
        stored.dates[stored.dates <= decided], newer.dates, return_indices=True
    )
    if not all(map(np.array_equal, _entries(stored, ours), _entries(newer, theirs))):
        notes.append(f"The newer {name} differ up to {decided}; the run keeps those it had.")
    stop = np.searchsorted(newer.dates, ended, side="right")
    added = np.arange(
        max(np.searchsorted(newer.dates, decided, "right"), stop - 1), len(newer.dates)
    )
    if not len(added):
        return stored, [*notes, f"The newer {name} have no date after {decided}."]
    if newer.dates[added[0]] < ended and newer.dates[added[0]] not in stored.dates:
        notes.append(f"The {name} of {newer.dates[added[0]]} came late, and count from {ended}.")
    dates = np.maximum(newer.dates[added], ended)
    kept = np.flatnonzero(stored.dates < dates[0])
    sizes, columns, values = map(
        np.concatenate, zip(_entries(stored, kept), _entries(newer, added), strict=True)
    )
    dates, starts = np.append(stored.dates[kept], dates), np.append(0, np.cumsum(sizes))
    return Targets(dates, starts, columns, values, newer.findings), notes
