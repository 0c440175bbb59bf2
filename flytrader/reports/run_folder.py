"""The run folder: `run.json`, tables as CSV, and whatever else a study stores."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from flytrader.core.errors import DataError, SettingsError
from flytrader.core.files import atomic_folder, recover
from flytrader.core.text import plain, to_json
from flytrader.reports.older_formats import upgrade_format_1

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
DOCUMENT, REPORT = "run.json", "report.html"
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

    def rows(self, name: str) -> Rows:
        """A small table, in JSON's own types."""
        if name in self.listed:
            return cast(Rows, plain(self.listed[name]))
        table = self.tables[name]
        days = {str(key): table[key].dt.date for key in table.select_dtypes("datetime")}
        known = table.assign(**days).astype(object).where(table.notna(), None)
        return cast(Rows, plain(known.to_dict("records")))


def _own_names(folder: Path) -> set[str] | None:
    """The names in a run folder that we wrote, or None if it is no run folder."""
    try:
        listed = read_document(folder)["files"]
        return {DOCUMENT, REPORT, *(Path(name).as_posix() for name in listed)}
    except (DataError, KeyError, TypeError):
        return None


def claim(folder: str | Path | None, kind: str, overwrite: bool = False) -> Path:
    """Where a run may be written. Call it before slow work, to be refused early."""
    if folder is None:
        stem = f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        return next(path for name in names if not (path := Path("runs", name)).exists())
    recover(folder := Path(folder))
    if not (nearest := next(filter(Path.exists, (folder, *folder.parents)), Path())).is_dir():
        raise SettingsError(f"{nearest} is a file. Give a new or empty folder to write to.")
    if folder.resolve() == Path.cwd():
        raise SettingsError("A run needs a folder of its own, not the current one. Name one.")
    if folder.exists() and any(folder.iterdir()):
        if (own := _own_names(folder)) is None:
            raise SettingsError(f"{folder} holds other files. Give a new or empty folder.")
        if not overwrite:
            raise SettingsError(f"{folder} holds a run. Give another folder, or --overwrite.")
        present = (path for path in folder.rglob("*") if not path.is_dir())
        for path in present:
            if path.relative_to(folder).as_posix() not in own and not path.name.startswith("."):
                raise SettingsError(f"{path} is not part of the run. Move it, then overwrite.")
    return folder


def write_run(
    run: Run, folder: str | Path | None, report: str | None = None, overwrite: bool = False
) -> Path:
    """Write the whole folder or nothing. Without `folder`, a new one under `runs/`."""
    from flytrader.reports.csv_tables import csv_bytes

    contents = {f"{name}.csv": csv_bytes(table) for name, table in run.tables.items()} | run.files
    document = {"format_version": FORMAT_VERSION, **run.document, "files": sorted(contents)}
    contents[DOCUMENT] = to_json(document).encode()
    if report is not None:
        contents[REPORT] = report.encode()
    target = claim(folder, run.document["kind"], overwrite)
    with atomic_folder(target, replace=overwrite) as draft:
        for name, content in contents.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
    return target


def read_document(folder: str | Path) -> dict[str, Any]:
    recover(Path(folder))
    path = Path(folder, DOCUMENT)
    try:
        document: dict[str, Any] = json.loads(path.read_bytes())
        version, _ = int(document["format_version"]), document["kind"]
        if version == 1:
            upgrade_format_1(document)
    except OSError:
        raise DataError(f"{folder} is not a run folder: it has no {DOCUMENT}.") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Copy it again.") from None
    if version > FORMAT_VERSION:
        raise DataError(f"{path} has format version {version}. Upgrade flytrader to read it.")
    return document


def read_run(folder: str | Path) -> Run:
    """A stored run's document and tables. Its other files stay on disk."""
    from flytrader.reports.csv_tables import read_csv_table

    document = read_document(folder)
    names = [name for name in document.get("files", ()) if name == f"{Path(name).stem}.csv"]
    return Run(document, {Path(name).stem: read_csv_table(Path(folder, name)) for name in names})
