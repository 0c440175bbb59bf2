"""Reads the published figures."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from flytrader.studies.published.comparison import Weeks
from flytrader.studies.school.school import Exam

FOLDER = Path(__file__).parent
CREDIT = "Peganov (2026), github.com/MikhailPeganov/fly-brain-trader, results/v3"


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((FOLDER / name).read_text(encoding="utf-8").splitlines()))


def exams() -> list[Exam]:
    return [
        Exam(
            int(row["seed"]),
            int(row["lesson"]),
            int(row["round"]),
            row["world"],
            float(row["fly_ic"]),
            float(row["oracle_ic"]),
            row["passed"] == "true",
        )
        for row in _rows("school_exams.csv")
    ]


def tokyo_weeks() -> Weeks:
    rows = _rows("tokyo_weekly.csv")
    return Weeks(
        np.array([row["date"] for row in rows], "datetime64[D]"),
        np.array([row["direction"] for row in rows]),
        np.array([float(row["net"]) for row in rows]),
    )


def tokyo_benchmark() -> list[float]:
    return [float(row["benchmark"]) for row in _rows("tokyo_weekly.csv")]


def results() -> dict[str, Any]:
    found: dict[str, Any] = json.loads((FOLDER / "blind_test.json").read_bytes())
    return found


def tokyo_table() -> dict[str, float]:
    table: dict[str, float] = results()["test"]["tokyo"]["full"]
    return table
