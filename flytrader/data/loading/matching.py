"""Matches another table's tickers with the market's, and reports those that match nothing."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from flytrader.core.arrays import Ints
from flytrader.core.errors import DataError, nearest, some
from flytrader.data.parts import Finding

_EXCHANGE = re.compile(r"\.(?![ABC]$)[A-Z]{1,4}$", re.IGNORECASE)  # BRK.B is a class of shares
_JAPANESE_NAME = re.compile(r"(?<=^\d{3}\w)\s+\S.*")  # after its code, in the same cell


def _evenly_marked(ticker: str) -> str:
    return re.sub(r"[-./ ]", ".", ticker.upper())


def _loose_keys(ticker: str) -> tuple[str, str]:
    """Without punctuation (BRK.B, BRK-B), and without suffix or leading zeros (7203.T, 7203)."""
    upper = ticker.upper()
    return re.sub(r"[\W_]", "", upper), re.split(r"[. ]", upper)[0].lstrip("0")


class Matcher:
    def __init__(self, tickers: Sequence[str]) -> None:
        self.tickers = tickers

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {ticker: column for column, ticker in enumerate(self.tickers)}

    @cached_property
    def _caseless(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for column, ticker in enumerate(self.tickers):
            found[ticker.casefold()] = -1 if ticker.casefold() in found else column
        return found

    @cached_property
    def _loose(self) -> list[dict[str, str]]:
        keys = [_loose_keys(ticker) for ticker in self.tickers]
        return [dict(zip(kind, self.tickers, strict=True)) for kind in zip(*keys, strict=True)]

    def columns(self, names: Iterable[str]) -> Ints:
        """Each name's column, or -1. Letter case counts only where it tells two stocks apart."""
        exact = self._column_of
        found = [exact[n] if n in exact else self._caseless.get(n.casefold(), -1) for n in names]
        return np.array(found, np.int64)

    def spelled_loosely(self, origin: str, names: Sequence[str]) -> Ints:
        """As `columns`, and also where only punctuation or the exchange's suffix is lacking."""
        columns, known = self.columns(names), dict[str, set[int]]()
        for column, ticker in enumerate(self.tickers if (columns < 0).any() else ()):
            for spelling in (ticker, _EXCHANGE.sub("", ticker)):
                known.setdefault(_evenly_marked(spelling), set()).add(column)
        for place in np.flatnonzero(columns < 0).tolist():
            found = sorted(known.get(_evenly_marked(_JAPANESE_NAME.sub("", names[place])), ()))
            if len(found) > 1:
                raise DataError(
                    f"{origin} has {names[place]}, which may be "
                    f"{' or '.join(self.tickers[column] for column in found)}. Write it in full."
                )
            columns[place] = found[0] if found else -1
        return columns

    def near(self, name: str) -> str | None:
        """The market's ticker that is probably the same one, spelled another way."""
        pairs = zip(self._loose, _loose_keys(name), strict=False)
        return next((known[key] for known, key in pairs if key and key in known), None)

    def refusal(self, origin: str, what: str, names: Sequence[str], market: str) -> DataError:
        """For a table that cannot do without the names that match nothing."""
        if names[0].lower() in ("cash", "total", "sum"):
            remedy = f"Remove {names[0]}: what is not in stocks is held as cash."
        elif len(self.tickers) == 1 and not self.near(names[0]) and names[0].isascii():
            remedy = f"It has only {self.tickers[0]}. For several price files, give their folder."
        else:
            guess = self.near(names[0]) or nearest(names[0], self.tickers)
            remedy = f"Is {names[0]} meant to be {guess}?"
            if not (names[0] + guess).isascii():
                remedy += " If either is garbled, give the --encoding of its file."
        return DataError(
            f"{origin} has {what} for {some(names)}, but {market} has no prices for them. {remedy}"
        )

    def unmatched(self, origin: str, names: Sequence[str]) -> list[Finding]:
        """A finding for each name with a near match, and one for all the others."""
        findings, strangers = [], []
        for name in names:
            if near := self.near(name):
                detail = f"{name} in {origin} has no prices and was left out. Is it {near}?"
                findings.append(Finding("unmatched_ticker", detail, name))
            else:
                strangers.append(name)
        if strangers:
            detail = f"{len(strangers):,} ticker(s) in {origin} have no prices: {some(strangers)}."
            findings.append(Finding("unmatched_ticker", detail))
        return findings
