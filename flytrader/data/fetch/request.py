"""What the user asks `fetch` for, checked before anything is downloaded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from flytrader.core.days import parse_day
from flytrader.core.errors import SettingsError
from flytrader.data.fetch import clock
from flytrader.data.fetch.folder import FetchRecord
from flytrader.data.fetch.presets import PRESETS, known_preset
from flytrader.data.fetch.tickers import tickers_of
from flytrader.data.market import Market

Day = str | date

DEFAULT_START = date(2010, 1, 1)
EARLIEST_START = date(1900, 1, 1)
DEFAULT_FOLDER = "market"


@dataclass(frozen=True)
class FetchRequest:
    preset: str | None
    tickers: list[str]
    start: date | None
    last: date | None
    out: Path
    seed: int | None

    @property
    def first(self) -> date:
        return self.start or DEFAULT_START

    def continuing(self, record: FetchRecord, old: Market | None) -> "FetchRequest":
        """With the folder's own choices where none is given. A refresh may drop nothing."""
        request = self
        if not (self.preset or self.tickers):
            if not record.tickers:
                raise SettingsError(
                    f"Say what to fetch: a preset ({', '.join(PRESETS)}), --tickers, --into, "
                    "or --out with a folder that was fetched before."
                )
            tickers = [] if record.preset else record.tickers
            request = replace(self, preset=record.preset, tickers=tickers)
        if old is not None or request is not self:
            seed = record.seed if self.seed is None else self.seed
            request = replace(request, seed=seed, start=self.start or record.start)
        if request.preset:
            request = replace(request, seed=request.seed or 0)
        elif self.seed is not None:
            raise SettingsError("--seed draws a preset's sample, so it goes only with a preset.")
        if old is not None:
            request._require_same_market(record, old)
        if request.first > (request.last or date.max):
            raise SettingsError(
                f"The first day, {request.first}, is after --end {request.last}. "
                "Give an earlier --start."
            )
        return request

    def _require_same_market(self, record: FetchRecord, old: Market) -> None:
        if (self.preset, self.seed) != (record.preset, record.seed):
            held = f"{record.preset} with seed {record.seed}" if record.preset else "listed tickers"
        elif self.first > old.dates[0].item() or (self.last or date.max) < old.dates[-1].item():
            held = f"{old.dates[0]} to {old.dates[-1]}, and a refresh drops no day"
        else:
            return
        raise SettingsError(
            f"{self.out} holds {held}. Choose another --out, or start afresh with --overwrite."
        )


def request_of(
    preset: str | None,
    tickers: str | Path | Iterable[str] | None,
    start: Day | None,
    end: Day | None,
    out: str | Path | None,
    seed: int | None,
) -> FetchRequest:
    if preset is not None and tickers is not None:
        raise SettingsError("Give a preset or --tickers, not both.")
    name = None if preset is None else known_preset(preset)
    first, last = _day(start), _day(end)
    if first is not None and not EARLIEST_START <= first <= clock.now().date():
        raise SettingsError(f"--start must lie between {EARLIEST_START} and today, not {first}.")
    listed = [] if tickers is None else tickers_of(tickers)
    return FetchRequest(
        name, listed, first, last, Path(out or name or DEFAULT_FOLDER).expanduser(), seed
    )


def company_names(companies: Mapping[str, str] | None) -> dict[str, str]:
    if companies is None:
        return {}
    if not hasattr(companies, "items") or not all(
        isinstance(text, str) and text.strip() for pair in companies.items() for text in pair
    ):
        raise SettingsError('Name a company as TICKER=NAME, such as "7203.T=Toyota Motor".')
    return {ticker.strip(): name.strip() for ticker, name in companies.items()}


def _day(given: Day | None) -> date | None:
    return None if given is None else date.fromisoformat(str(parse_day(given)))
