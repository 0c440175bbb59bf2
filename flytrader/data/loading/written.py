"""The record that `check --out` leaves in a market folder: the hash of each file that it wrote."""

import json
from contextlib import suppress
from pathlib import Path

from flytrader.core.seals import digest, is_unchanged
from flytrader.core.text import to_json
from flytrader.data.parts import Finding

WRITTEN = "written.json"


def record_files(folder: Path) -> None:
    hashes = {path.name: digest(path.read_bytes()) for path in sorted(folder.iterdir())}
    (folder / WRITTEN).write_text(to_json({"hashes": hashes}), encoding="utf-8")


def recorded_hashes(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        hashes = dict(json.loads((folder / WRITTEN).read_bytes())["hashes"])
        return {name: hashes[name] for name in hashes if Path(name).name == name}
    return {}


def changed_files(folder: Path) -> list[Finding]:
    """A market is the user's to edit, so a change is named. Parquet pages check themselves."""
    findings = []
    for name, expected in recorded_hashes(folder).items():
        if not (path := folder / name).is_file():
            change = "is missing"
        elif path.suffix == ".parquet" or is_unchanged(path.read_bytes(), expected):
            continue
        else:
            change = "has changed"
        detail = (
            f"{name} {change} since `flytrader check` wrote this market. If you did not mean "
            f"that, write the market again; if you did, delete {WRITTEN}."
        )
        findings.append(Finding("changed_file", detail))
    return findings
