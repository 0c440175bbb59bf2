"""A market folder as `fetch` sees it: what was asked for, and whose each file is."""

import shutil
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from flytrader.core.errors import DataError
from flytrader.core.files import write_atomically
from flytrader.core.folders import atomic_folder, recover, visible_files
from flytrader.core.seals import digest, is_unchanged
from flytrader.data.fetch import clock
from flytrader.data.loading.save import save_market
from flytrader.data.loading.written import WRITTEN, record_files
from flytrader.data.market import Market
from flytrader.data.tables.sources import table_stem

RECORD = "fetch.json"
FILES = {
    "prices": "prices.parquet",
    "market": "market.toml",
    "actions": "actions.csv",
    "benchmark": "benchmark.csv",
    "fx": "fx.csv",
    "spreads": "spreads.csv",
    "news": "news.csv",
}
FETCHED_AGAIN = tuple(name for part, name in FILES.items() if part != "prices")  # once deleted


class FetchRecord(BaseModel):
    """The content of fetch.json. Without `tickers`, the folder's prices are the user's own."""

    format: Literal["flytrader-fetch-1"]
    preset: str | None = None
    seed: int | None = None
    start: date | None = None
    tickers: list[str] = []
    failed: dict[str, str] = {}
    vanished: list[str] = []
    companies: dict[str, str] = {}
    news_queries: dict[str, list[str]] = {}  # what each subject's stored rows answer
    written: dict[str, str] = {}  # the SHA-256 of each part as fetch left it


class Folder:
    def __init__(self, path: Path, stock_files: Collection[Path] = ()) -> None:
        recover(path)
        self.path = path
        self._stock_files = frozenset(stock_files)  # FX.csv and NEWS.csv may be stocks
        self.record = FetchRecord(format="flytrader-fetch-1")
        if (path / RECORD).is_file():
            try:
                self.record = FetchRecord.model_validate_json((path / RECORD).read_bytes())
            except ValidationError:
                raise DataError(
                    f"{path / RECORD} is damaged, or was not written by flytrader fetch. "
                    "Restore it, or fetch into another folder with --out."
                ) from None

    def is_taken(self) -> bool:
        return self.path.is_file() or bool(visible_files(self.path))

    def require_replaceable(self) -> None:
        """Refuse anything but a new or empty folder, or a market that `fetch` made."""
        if self.is_taken() and not self.record.tickers:
            raise DataError(
                f"{self.path} exists and is not a fetched market, so it is left alone. Choose "
                "another --out, or use --into to add the benchmark and FX to your own prices."
            )
        if Path.cwd().is_relative_to(self.path.resolve()):
            raise DataError(
                f"{self.path} is replaced as a whole, so it cannot be the working folder. "
                "Run the command from outside it."
            )

    def files_of(self, part: str) -> list[Path]:
        """The files that hold a part, in whichever format."""
        files = set(self.path.iterdir()) - self._stock_files if self.path.is_dir() else ()
        if part == "market":
            return [file for file in files if file.name.lower() == FILES[part]]
        return [file for file in files if (table_stem(file) or "").lower() == part]

    def is_users(self, part: str) -> bool:
        """Whether the user supplied this part, or has edited it since it was fetched."""
        ours = self.record.written.get(part)
        return any(
            ours is None or file.is_symlink() or not is_unchanged(file.read_bytes(), ours)
            for file in self.files_of(part)
        )

    def users_parts(self, parts: Collection[str]) -> list[str]:
        return [part for part in parts if self.is_users(part)]

    def put(self, part: str, content: bytes | str) -> None:
        """Replace one part in place."""
        target = self.path / FILES[part]
        if target.exists() and any(map(target.samefile, self._stock_files)):
            raise DataError(f"{target} holds a stock's prices. Write a new folder with --out.")
        write_atomically(target, content)
        self.claim([part], self.path)
        for file in self.files_of(part):
            if not file.samefile(target):
                file.unlink()

    def claim(self, parts: Collection[str], place: Path) -> None:
        """Save the record in `place`, noting these parts there as written by `fetch`."""
        for part in parts:
            if (place / FILES[part]).exists():
                self.record.written[part] = digest((place / FILES[part]).read_bytes())
        if parts and (self.record.tickers or (self.path / WRITTEN).exists()):  # not the user's own
            record_files(place, [FILES[part] for part in parts], self.path)
        write_atomically(place / RECORD, self.record.model_dump_json(indent=2))

    def replace(self, market: Market, parts: Collection[str]) -> list[str]:
        """Replace these parts by those of `market`, and leave every other file as it is.

        Prices that the user has edited are kept under another name; notes say which.
        """
        edited = self.files_of("prices") if self.is_users("prices") else []
        kept = {file: f"edited-{clock.now():%Y%m%d-%H%M%S}-{file.name}" for file in edited}
        replaced = {RECORD, WRITTEN} | {file.name for part in parts for file in self.files_of(part)}
        with atomic_folder(self.path, replaced) as draft:
            save_market(market, draft)
            for part, name in FILES.items():
                if part not in parts:
                    (draft / name).unlink(missing_ok=True)
            deleted = [part for part in FILES if not self.files_of(part)]
            self.claim({*parts, *deleted}, draft)
            for file, name in kept.items():
                shutil.copy2(file, draft / name)
        return [f"You had edited {file.name}; it is kept as {name}." for file, name in kept.items()]
