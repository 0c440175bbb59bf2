"""The three checks behind `reproduces_published_result`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flytrader.data.market import Market
from flytrader.reports.measures.metrics import weekly_metrics
from flytrader.reports.measures.statistics import holm, newey_west
from flytrader.reports.pages.replay import RECOMPUTED
from flytrader.studies.published import figures
from flytrader.studies.published.comparison import Check, Weeks, compare_weeks, outcome_of
from flytrader.studies.school.school import Exam

EXACT = 1e-12
LEARNER_TOLERANCE = 0.005  # ties among Kenyon cells fall differently on other processors
_TABLE = {
    "annual return": ("annual_return", "cagr_usd"),
    "benchmark's annual return": ("benchmark_annual_return", "spx_cagr"),
    "volatility": ("volatility", "vol_ann"),
    "Sharpe ratio": ("sharpe", "sharpe"),
    "worst drawdown": ("max_drawdown", "max_drawdown"),
    "share of weeks short": ("share_short", "share_short_weeks"),
    "Newey-West t": ("t", "nw_t"),
}


class Evidence(NamedTuple):
    school: list[Check]
    table: list[Check]
    blind_test: list[Check]

    @property
    def checks(self) -> list[Check]:
        return [*self.school, *self.table, *self.blind_test]

    @property
    def reproduces(self) -> bool | None:
        return outcome_of(self.checks)


def evidence_of(exams: Sequence[Exam], blind_test: Weeks | None) -> Evidence:
    """Without exams, or without a blind test, those checks are listed as not run."""
    record = figures.tokyo_weeks()
    if blind_test is None:
        span = f"{len(record.dates)} weeks"
        blind = [Check("Blind test", span, None, "needs a market that covers them", None)]
    else:
        blind = compare_weeks(record, blind_test, "Blind test")
    return Evidence(_school_checks(exams), _table_checks(record), blind)


def record_span() -> tuple[np.datetime64, np.datetime64]:
    """The first decision of the published blind test, and the day on which its last week ends."""
    dates = figures.tokyo_weeks().dates
    return dates[0], dates[-1] + np.timedelta64(7, "D")


def covers_the_record(market: Market) -> bool:
    first, last = record_span()
    return bool(market.dates[0] <= first and market.dates[-1] >= last)


def _farthest(name: str, published: Sequence[float], ours: Sequence[float], most: float) -> Check:
    """Shows the pair that lies farthest apart."""
    gaps = np.abs(np.subtract(published, ours))
    worst = int(gaps.argmax())
    rule = f"within {most:g}" if len(gaps) == 1 else f"all {len(gaps)} within {most:g}; worst shown"
    return Check(name, published[worst], float(ours[worst]), rule, bool(gaps[worst] <= most))


def _school_checks(exams: Sequence[Exam]) -> list[Check]:
    published = figures.exams()
    if not exams:
        return [Check("School: exams", len(published), None, "needs a brain that went", None)]
    pairs = list(zip(published, exams, strict=False))
    alike = sum(
        (his.lesson, his.world, his.passed) == (ours.lesson, ours.world, ours.passed)
        for his, ours in pairs
    )
    held = alike == len(published) == len(exams)
    learner = zip(*((his.fly_ic, ours.fly_ic) for his, ours in pairs), strict=True)
    oracle = zip(*((his.oracle_ic, ours.oracle_ic) for his, ours in pairs), strict=True)
    return [
        Check("School: exams", len(published), alike, "same world, same pass or fail", held),
        _farthest("School: learner's IC", next(learner), next(learner), LEARNER_TOLERANCE),
        _farthest("School: oracle's IC", next(oracle), next(oracle), EXACT),
    ]


def _table_checks(record: Weeks) -> list[Check]:
    benchmark, table, results = figures.tokyo_benchmark(), figures.tokyo_table(), figures.results()
    ours = weekly_metrics(record.net, benchmark) | {
        "share_short": float(np.mean(record.directions == "short")),
        "t": newey_west(record.net - benchmark)[0],
    }
    checks = [
        _farthest(RECOMPUTED + name, [table[his]], [ours[key]], EXACT)
        for name, (key, his) in _TABLE.items()
    ]
    full = {market: runs["full"] for market, runs in results["test"].items()}
    excess = [full[market]["p_beats_spx"] for market in results["holm_h1"]]
    tests = (key.split("_") for key in results["holm_h2"])
    luck = [full[market][f"p_{test}"] for market, test in tests]
    published = [*results["holm_h1"].values(), *results["holm_h2"].values()]
    adjusted = [*holm(excess), *holm(luck)]
    return [*checks, _farthest(f"{RECOMPUTED}Holm's p-values", published, adjusted, EXACT)]
