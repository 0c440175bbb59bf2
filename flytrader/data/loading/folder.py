"""What a market's path holds: its price files, the tables beside them, and market.toml."""

from pathlib import Path
from typing import Any, NamedTuple

from flytrader.core.errors import DataError, SettingsError, nearest, some
from flytrader.core.folders import recover
from flytrader.data.loading.side_tables import SCHEMAS
from flytrader.data.parts import PRICE_FIELDS
from flytrader.data.tables import Table
from flytrader.data.tables.sources import table_stem

_KEYS: dict[str, tuple[type | tuple[type, ...], str]] = {
    **dict.fromkeys(
        (
            *("name", "currency", "dates", "decimal", "encoding", "zone"),
            *("benchmark", "benchmark_currency", "benchmark_ticker"),
        ),
        (str, "text in quotes"),
    ),
    **dict.fromkeys(
        ("survivors_only", "simulated", "vouched", "lacks_dividends", "keep_empty", "keep_volume"),
        (bool, "true or false"),
    ),
    "columns": ((str, dict), 'text such as "close=Last"'),
}


class Contents(NamedTuple):
    prices: Path | list[Path]  # one file, or one for each ticker
    sides: dict[str, Path]
    stated: dict[str, Any]  # market.toml

    def is_saved(self, table: Table) -> bool:
        """Whether it is as `save_market` writes it, and so must load to the same fingerprint."""
        is_parquet = isinstance(self.prices, Path) and self.prices.name == "prices.parquet"
        is_standard = {*table.headers, *table.unused} <= {
            "date",
            "ticker",
            "currency",
            *PRICE_FIELDS,
        }
        return is_parquet and is_standard and "name" in self.stated


def _stated(path: Path) -> dict[str, Any]:
    from flytrader.core.settings.file import read_toml

    stated = {key.strip().lower(): value for key, value in read_toml(path).items()}
    for key, value in stated.items():
        if key not in _KEYS:
            raise SettingsError(
                f"{path} has an unknown key {key!r}. Did you mean {nearest(key, _KEYS)}?"
            )
        if not isinstance(value, _KEYS[key][0]):
            raise SettingsError(f"{path}: {key} is {value!r}; give {_KEYS[key][1]}.")
    return stated


def _tables_in(folder: Path) -> dict[Path, str]:
    """Table files and their stems, without hidden files, Excel's lock files and read-me notes."""
    stems = {path: table_stem(path) for path in sorted(folder.iterdir())}
    return {
        path: stem
        for path, stem in stems.items()
        if stem
        and not stem.startswith((".", "~$"))
        and stem.lower() not in ("readme", "license")
        and path.is_file()
    }


def _only(files: dict[Path, str], name: str) -> Path | None:
    found = [path for path, stem in files.items() if stem == name]
    if len(found) > 1:
        raise DataError(f"{found[0].parent} has {some(p.name for p in found)}. Keep one of them.")
    return found[0] if found else None


def contents_of(path: Path) -> Contents:
    recover(path)
    if not path.exists():
        raise DataError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return Contents(path, {}, {})
    files = _tables_in(path)
    caseless = {file: stem.lower() for file, stem in files.items()}
    prices: Path | list[Path] | None = _only(caseless, "prices")
    if prices is None and (path / "prices").is_dir():
        prices = list(_tables_in(path / "prices"))
    if prices is not None:
        files = caseless
    else:  # among files named after tickers, FX.csv and NEWS.csv are stocks
        files = {file: stem if stem.isupper() else stem.lower() for file, stem in files.items()}
        prices = [file for file, stem in files.items() if stem not in SCHEMAS]
    if not prices:
        raise DataError(
            f"{path} has no prices. Add prices.csv, prices.parquet, or a file for each ticker."
        )
    sides = {name: file for name in SCHEMAS if (file := _only(files, name))}
    settings = [file for file in path.iterdir() if file.name.lower() == "market.toml"]
    return Contents(prices, sides, _stated(settings[0]) if settings else {})
