"""`Table`: typed columns of equal length, each row knowing where it came from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.data.parts import Finding
from flytrader.data.zones import Stamps

BLANK, UNREADABLE = -1, -2
Pieces = Callable[[], Iterable[Floats]]
Where = Callable[[int], str]


class Coded(NamedTuple):
    """Dates or text: an int32 for each row, which indexes sorted, distinct values or is BLANK."""

    codes: Array
    values: Array

    def decoded(self) -> Array:
        """A value for each row. A blank is NaT or the empty string."""
        blank = np.array(["NaT" if self.values.dtype.kind == "M" else ""], self.values.dtype)
        return np.concatenate([self.values, blank])[self.codes]

    def kept(self, rows: Array | slice) -> "Coded":
        """These rows only, without the values that they do not use."""
        codes = self.codes[rows]
        used = np.zeros(len(self.values) + 2, bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-2]) - 1, [UNREADABLE, BLANK]).astype(np.int32)
        return Coded(renumbered[codes], self.values[used[:-2]])


def coded_texts(texts: Sequence[str]) -> Coded:
    values = sorted(set(texts) - {""})
    code_of = {text: code for code, text in enumerate(values)} | {"": BLANK}
    return Coded(np.array([code_of[text] for text in texts], np.int32), np.array(values, object))


@dataclass(frozen=True, eq=False)
class Table(Mapping[str, Array]):
    """Columns by name: `datetime64[D]`, float64, or text in object arrays.

    A wide table arrives here as a long one. Optional columns that the source lacks are absent.
    """

    origin: str  # for messages: the path, or "the prices DataFrame"
    size: int
    coded: Mapping[str, Coded]
    numbers: Mapping[str, Pieces]  # in pieces, so that a large file is never held twice
    where: Where  # for messages: "prices.csv, line 7"
    findings: tuple[Finding, ...] = ()
    signs: frozenset[str] = frozenset()  # currency marks on its numbers or headers
    headers: tuple[str, ...] = ()  # of the columns that were read
    unused: tuple[str, ...] = ()  # of those that were not
    wide: bool = False  # each header was taken for a ticker
    melted: bool = False  # each of the source's rows became one for each ticker
    chosen: frozenset[str] = frozenset()  # the columns that the user named
    stamps: tuple[Stamps, ...] = ()  # some of its dates that have a zone
    percents: frozenset[str] = frozenset()  # the columns whose cells have percent signs

    def __getitem__(self, name: str) -> Array:
        if name in self.coded:
            return self.coded[name].decoded()
        return np.concatenate([np.empty(0), *self.numbers[name]()])

    def __contains__(self, name: object) -> bool:
        return name in self.coded or name in self.numbers

    def __iter__(self) -> Iterator[str]:
        return iter((*self.coded, *self.numbers))

    def __len__(self) -> int:
        return len(self.coded) + len(self.numbers)

    def kept(self, rows: Ints) -> "Table":
        def pieces(name: str) -> list[Floats]:
            return [self[name][rows]]

        return replace(
            self,
            size=len(rows),
            coded={name: coded.kept(rows) for name, coded in self.coded.items()},
            numbers={name: partial(pieces, name) for name in self.numbers},
            where=lambda row: self.where(int(rows[row])),
        )


def _stacked_codes(tables: Sequence[Table], name: str) -> Coded:
    known = np.concatenate([table.coded[name].values for table in tables if name in table])
    values = np.unique(known)
    parts = []
    for table in tables:
        if (own := table.coded.get(name)) is None:
            parts.append(np.full(table.size, BLANK, np.int32))
        else:
            renumbered = np.append(np.searchsorted(values, own.values), BLANK)
            parts.append(renumbered.astype(np.int32)[own.codes])
    return Coded(np.concatenate(parts), values)


def stacked(origin: str, tables: Sequence[Table]) -> Table:
    """The rows of all the tables. A column that one of them lacks is blank there."""
    starts = np.cumsum([0, *(table.size for table in tables)])

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[part].where(row - int(starts[part]))

    def pieces(name: str) -> Iterator[Floats]:
        for table in tables:
            yield from table.numbers[name]() if name in table else [np.full(table.size, np.nan)]

    coded = dict.fromkeys(name for table in tables for name in table.coded)
    return Table(
        origin,
        int(starts[-1]),
        {name: _stacked_codes(tables, name) for name in coded},
        {name: partial(pieces, name) for table in tables for name in table.numbers},
        where,
        tuple(finding for table in tables for finding in table.findings),
        frozenset(sign for table in tables for sign in table.signs),
        tuple(dict.fromkeys(header for table in tables for header in table.headers)),
        tuple(dict.fromkeys(header for table in tables for header in table.unused)),
        chosen=frozenset(name for table in tables for name in table.chosen),
        stamps=tuple(stamps for table in tables for stamps in table.stamps),
    )
