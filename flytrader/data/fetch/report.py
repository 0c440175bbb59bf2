"""What a fetch did."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flytrader.core.errors import some
from flytrader.core.text import counted
from flytrader.data.fetch.folder import FILES, Folder
from flytrader.data.fetch.journal import Downloads
from flytrader.data.market import Market


@dataclass(frozen=True)
class Fetched:
    """The outcome of `fetch`. Pass `folder` to `load_market` or `backtest`."""

    folder: Path
    stocks: int
    first: str
    last: str
    written: Sequence[str]  # file names
    failed: Mapping[str, str] = field(default_factory=dict)  # ticker: reason
    vanished: Sequence[str] = ()  # no longer on Yahoo; their stored prices are kept
    rewritten: Sequence[str] = ()  # Yahoo changed their past, as after a split or a dividend
    quotes: int = 0
    news_days: int = 0
    news_companies: int = 0
    news_failed: Mapping[str, str] = field(default_factory=dict)  # "market" or ticker: reason
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"{self.folder}: {counted(self.stocks, 'stock')}, {self.first} to {self.last}"
        yield f"Written: {', '.join(self.written) or 'nothing'}"
        if self.news_days or self.news_companies:
            yield f"News: {self.news_days:,} days for the market; {self.news_companies:,} companies"
        if self.rewritten:
            yield f"History rewritten by Yahoo, and replaced: {some(self.rewritten, 10)}"
        if self.vanished:
            yield f"No longer on Yahoo, and kept: {some(self.vanished, 10)}"
        yield from _by_reason("Failed", self.failed)
        yield from _by_reason("News failed", self.news_failed)
        yield from (f"Note: {note}" for note in self.notes)


def report_of(folder: Folder, market: Market, parts: Iterable[str], notes: list[str]) -> Fetched:
    first, last = str(market.dates[0]), str(market.dates[-1])
    written = [FILES[part] for part in parts if folder.files_of(part)]
    return Fetched(folder.path, len(market.tickers), first, last, written, notes=notes)


def opening_notes(users: list[str], journal: Downloads) -> list[str]:
    notes = [
        f"Your own or edited {part} file is left as it is. Delete it to have it fetched."
        for part in users
        if part != "market"
    ]
    if journal.resumed:
        began = f"{journal.began:%Y-%m-%d %H:%M} UTC"
        notes.append(f"Resumed a fetch begun at {began}. Fetch again for the days since then.")
    return notes


def _by_reason(label: str, failures: Mapping[str, str]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for name, reason in failures.items():
        groups.setdefault(reason, []).append(name)
    for reason, names in groups.items():
        yield f"{label}: {', '.join(names)}: {reason}"
