"""Adds the benchmark and FX to prices of the user's own."""

from pathlib import Path
from tempfile import TemporaryDirectory

from flytrader.core.errors import DataError, SettingsError
from flytrader.core.folders import atomic_folder
from flytrader.core.settings.rules import REALISTIC
from flytrader.data.fetch.folder import FILES, Folder
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.reference import (
    BENCHMARK_NAME,
    coverage_notes,
    foreign_currencies,
    require_room_for_the_benchmark,
    with_references,
)
from flytrader.data.fetch.report import Fetched, opening_notes, report_of
from flytrader.data.fetch.yahoo import connect
from flytrader.data.loading.currencies import currency_code
from flytrader.data.loading.folder import contents_of
from flytrader.data.loading.save import save_market
from flytrader.data.loading.written import record_files
from flytrader.data.market import Market
from flytrader.data.panel.misread_money import local_currency_of_benchmark
from flytrader.data.panel.panel import panel_of


def folder_for(into: Path, out: str | Path | None) -> Folder:
    """Where the result goes: the user's own folder, or else a new one."""
    if out is not None:
        folder = Folder(Path(out).expanduser())
        if folder.is_taken():
            raise DataError(
                f"{out} exists already. Choose a new --out, or add to it with --into {out} alone."
            )
        folder.require_replaceable()
        return folder
    if into.is_file():
        raise SettingsError(
            f"{into} is a single file, and has no room for a benchmark. "
            "Add --out DIR to write a market folder with its prices."
        )
    return _own_folder(into)


def complete_market(
    own: Market, folder: Folder, journal: Downloads, overwrite: bool, copy: bool
) -> tuple[Market, Fetched]:
    """Write to the folder that `own` came from, or, with `copy`, make a new one of it."""
    source = _own_folder(Path(str(own.source))) if copy else folder
    needed = ["benchmark", "fx"] if foreign_currencies(own) else ["benchmark"]
    users = [] if overwrite else source.users_parts(needed)
    # A stock that serves as the benchmark is the user's choice, as a file would be.
    chosen = [*users, "benchmark"] if own.benchmark_ticker and not overwrite else users
    parts = [part for part in needed if part not in chosen]
    if "benchmark" in parts and not copy:
        require_room_for_the_benchmark(folder.path)
    market = own
    if parts:
        # Values of the user's own are replaced, never mixed with Yahoo's.
        earlier = None if overwrite else own
        with connect() as yahoo:
            market = with_references(own, earlier, chosen, yahoo, journal)
    notes = opening_notes(users, journal) + coverage_notes(market, parts)
    if market.benchmark_ticker:
        notes.append(f"{market.benchmark_ticker} stays the benchmark, as market.toml says.")
    if copy:
        if "benchmark" in users:
            _require_benchmark_currency(market)
        with atomic_folder(folder.path) as draft:
            save_market(market, draft)
            written = [file.name for file in draft.iterdir()]
            folder.claim(parts, draft)
            record_files(draft, written)
        return market, report_of(folder, market, FILES, notes)

    for part, content in _as_files(market, parts).items():
        folder.put(part, content)
    if "benchmark" in parts:
        if not folder.files_of("market"):
            folder.put("market", _first_settings(own))
            parts.append("market")
        elif contents_of(folder.path).stated.get("benchmark", BENCHMARK_NAME) != BENCHMARK_NAME:
            notes.append(f"The benchmark is now the {BENCHMARK_NAME}: correct market.toml.")
    return market, report_of(folder, market, parts, notes)


def _require_benchmark_currency(market: Market) -> None:
    """Once it is written, a benchmark that states no currency counts as dollars."""
    panel = panel_of(market, REALISTIC)
    if currency := local_currency_of_benchmark(panel.market, panel.bar_ends, panel.close):
        raise DataError(
            f"Your benchmark moves with the stocks' prices in {currency}. Write benchmark_currency "
            f'= "{currency}" in market.toml; or USD, if it really is in dollars.'
        )


def _own_folder(path: Path) -> Folder:
    prices = contents_of(path).prices
    return Folder(path, prices if isinstance(prices, list) else ())


def _as_files(market: Market, parts: list[str]) -> dict[str, bytes]:
    """The parts as `save_market` writes them, beside a single price so as to cost little."""
    corner = market.dates[:1], market.tickers[:1], market.currencies[:1], market.close[:1, :1]
    with TemporaryDirectory() as scratch:
        save_market(Market(market.name, *corner, fx=market.fx, benchmark=market.benchmark), scratch)
        return {part: Path(scratch, FILES[part]).read_bytes() for part in parts}


def _first_settings(own: Market) -> str:
    """A market.toml that names the benchmark, and the currency if an option gave it."""
    given = own.load_options.get("currency")
    currency = f'currency = "{currency_code(given)}"\n' if given else ""
    return f'{currency}benchmark = "{BENCHMARK_NAME}"\n'
