"""The run folder: `run.json`, tables as CSV, and whatever else a study stores."""

import json
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any, cast

from flytrader.core.errors import DataError, SavedElsewhere, SettingsError
from flytrader.core.folders import atomic_folder, new_folder, recover, replaceable, require_writable
from flytrader.core.seals import (
    digest,
    hashes_of,
    is_unchanged,
    read_stored,
    require_sealed,
    sealed,
    write_hashed,
)
from flytrader.core.text import plain, to_json
from flytrader.reports.older_formats import upgrade

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 4
DOCUMENT, REPORT, BOOK = "run.json", "report.html", "book.bin"
RUNS = Path("runs")
GENERATOR = '<meta name="generator" content="flytrader">'
_SIGNED = b"<!-- sha256 "
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Run:
    """A study as it is stored. `tables` are NAME.csv; `files` are other files, by path.

    `listed` holds some of the tables as rows, so that a page's text needs no pandas.
    """

    document: dict[str, Any]
    tables: dict[str, "pd.DataFrame"] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    listed: dict[str, Rows] = field(default_factory=dict)

    @cached_property
    def file_hashes(self) -> dict[str, str]:
        return hashes_of(self.files)

    def rows(self, name: str) -> Rows:
        """A small table, in JSON's own types."""
        if name in self.listed:
            return cast(Rows, plain(self.listed[name]))
        table = self.tables[name]
        days = {str(key): table[key].dt.date for key in table.select_dtypes("datetime")}
        known = table.assign(**days).astype(object).where(table.notna(), None)
        return cast(Rows, plain(known.to_dict("records")))


def settings_hash(settings: dict[str, Any]) -> str:
    return digest(to_json(settings).encode())


def signed(report: str) -> str:
    """A page that ends with its own hash: `flytrader report` may rebuild it apart from its run."""
    return f"{report}{_SIGNED.decode()}{digest(report.encode())} -->"


def is_our_report(content: bytes) -> bool:
    page, mark, rest = content.rpartition(_SIGNED)
    if mark:
        return rest.rstrip()[64:] == b" -->" and is_unchanged(page, rest[:64].decode("latin-1"))
    return GENERATOR.encode() in content


def claim(folder: str | Path | None, overwrite: bool = False) -> list[str]:
    """The files that a run would replace there. Call it before slow work, to be refused early."""
    if folder is None:
        require_writable(RUNS)
        return []
    folder, document = Path(folder), {}
    recover(folder)
    if (folder / DOCUMENT).exists():
        try:
            document = read_document(folder)
        except DataError as error:
            raise SettingsError(
                f"{folder} cannot be replaced, since {error} Or delete the folder."
            ) from None

    def is_ours(name: str) -> bool:
        if name == REPORT:
            return bool(document) and is_our_report((folder / name).read_bytes())
        with suppress(DataError):
            read_stored(folder / DOCUMENT, document, name)
            return bool(document) and name in (DOCUMENT, *document.get("files", ()))
        return False

    return replaceable(folder, is_ours, "a run", DOCUMENT, overwrite)


def new_run_folder(kind: str, parent: Path = RUNS) -> AbstractContextManager[Path]:
    return new_folder(parent, f"{kind}-{datetime.now():%Y%m%d-%H%M%S}")


def write_run(
    run: Run, folder: str | Path | None, report: str | None = None, overwrite: bool = False
) -> Path:
    """Write the whole folder or nothing. Without `folder`, a new one under `runs/`.

    If that fails, the run is written elsewhere, and `SavedElsewhere` says where.
    """
    from flytrader.reports.csv_tables import csv_parts

    def fill(draft: Path) -> None:
        hashes = dict(run.file_hashes)
        for name, content in run.files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        for name, table in run.tables.items():
            hashes[f"{name}.csv"] = write_hashed(draft / f"{name}.csv", csv_parts(table))
        document = {"format_version": FORMAT_VERSION, **run.document, "files": sorted(hashes)}
        whole = sealed(document, dict(sorted(hashes.items())))
        (draft / DOCUMENT).write_bytes(to_json(whole).encode())
        if report is not None:
            (draft / REPORT).write_bytes(report.encode())

    def write(place: AbstractContextManager[Path], old: Collection[str] = ()) -> Path:
        with place as target, atomic_folder(target, old) as draft:
            fill(draft)
        return target

    kind = run.document["kind"]
    try:
        if folder is None:
            return write(new_run_folder(kind))
        return write(nullcontext(Path(folder)), claim(folder, overwrite))
    except OSError as error:
        for parent in (RUNS, Path(gettempdir(), "flytrader-runs")):
            try:
                elsewhere = write(new_run_folder(kind, parent))
            except OSError:
                continue
            raise SavedElsewhere.of(Path(folder or RUNS), error, elsewhere.resolve()) from None
        raise


def read_document(folder: str | Path) -> dict[str, Any]:
    recover(Path(folder))
    path = Path(folder, DOCUMENT)
    try:
        document: dict[str, Any] = json.loads(path.read_bytes())
        version, _ = int(document["format_version"]), document["kind"]
        if version <= FORMAT_VERSION:
            require_sealed(document, path)
        if "settings_hash" in document and "seal" not in document:
            document["settings_edited"] = (
                settings_hash(document["settings"]) != document["settings_hash"]
            )
        upgrade(document)
    except DataError:
        raise
    except OSError:
        raise DataError(f"{folder} is not a run folder: it has no {DOCUMENT}.") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Copy it again.") from None
    if version > FORMAT_VERSION:
        raise DataError(f"{path} has format version {version}. Upgrade flytrader to read it.")
    return document


def stored_table(folder: str | Path, document: dict[str, Any], name: str) -> "pd.DataFrame":
    from flytrader.reports.csv_tables import table_from

    file = f"{name}.csv"
    return table_from(read_stored(Path(folder, DOCUMENT), document, file), Path(folder, file))


def read_run(folder: str | Path, checked: bool = True) -> Run:
    """A stored run's document, tables and book. Its other files stay on disk."""
    document = read_document(folder)
    names = [
        Path(name).stem for name in document.get("files", ()) if name == f"{Path(name).stem}.csv"
    ]
    hashes, books = document if checked else {}, {BOOK} & {*document.get("files", ())}
    tables = {name: stored_table(folder, hashes, name) for name in names}
    return Run(
        document,
        tables,
        {name: read_stored(Path(folder, DOCUMENT), hashes, name) for name in books},
    )
