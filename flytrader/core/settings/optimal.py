"""Settings of the optimal portfolio."""

from typing import Literal

from flytrader.core.settings.section import Section, setting


class OptimalSettings(Section):
    scores: Literal["ranks", "returns"] = setting(
        "ranks", "read scores as ranks, or as expected returns over the holding days"
    )
    ic: float = setting(
        0.05, "the assumed correlation of ranks with returns over the holding days", ge=0, le=1
    )
    holding_days: int = setting(
        63, "trading days within which a trade must earn its cost", ge=1, le=2520
    )
    risk_aversion: float = setting(
        5.0, "variance counts half this much against return", ge=0.001, le=1e6
    )
    gross: float = setting(1.0, "longs plus shorts, in times equity", ge=0.01, le=20)
    factors: int = setting(10, "factors of the risk model", ge=0, le=40)
    risk_days: int = setting(250, "trading days of returns behind the risk model", ge=20, le=2520)
