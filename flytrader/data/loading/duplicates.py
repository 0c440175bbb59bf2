"""Rows that share a key: exact copies are dropped, and contradictions refused."""

from collections.abc import Iterable

import numpy as np

from flytrader.core.arrays import Array, Ints
from flytrader.core.errors import DataError
from flytrader.data.parts import Finding
from flytrader.data.tables import Table


def _described(table: Table, row: int) -> str:
    parts = [
        str(coded.values[coded.codes[row]])
        for name in ("ticker", "currency", "date")
        if (coded := table.coded.get(name)) is not None and coded.codes[row] >= 0
    ]
    return " ".join(parts)


def distinct_rows(
    table: Table, rows: Ints, keys: Ints, values: Iterable[Array], findings: list[Finding]
) -> Ints:
    """One of `rows` for each key, in the keys' order. `keys` and `values` go with `rows`."""
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    if not len(repeats):
        return rows[order]
    earlier, later = order[repeats], order[repeats + 1]
    for column in values:
        one, other = column[earlier], column[later]
        if (differ := (one != other) & ((one == one) | (other == other))).any():
            at = int(differ.argmax())
            first, second = int(rows[earlier[at]]), int(rows[later[at]])
            stocks = table.coded.get("ticker")
            unkeyed = table.wide or (stocks is not None and len(stocks.values) == 1)
            hint = " If a column names the stocks, call it ticker." if unkeyed else ""
            raise DataError(
                f"{_described(table, first)} is given twice with different values: {one[at]} "
                f"({table.where(first)}) and {other[at]} ({table.where(second)}). "
                f"Keep one row for each day.{hint}"
            )
    place = table.where(int(rows[later.min()]))
    detail = f"Dropped {len(later):,} exact duplicate(s) of other rows: {place}."
    findings.append(Finding("duplicate_rows", detail))
    return rows[np.delete(order, repeats + 1)]
