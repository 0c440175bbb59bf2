"""What the study's last stage would have returned without each of its parts."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.progress import task
from flytrader.reports.measures import metrics
from flytrader.reports.measures.performance import lead_test, performance, riskless_returns
from flytrader.studies.luck.luck import never_short
from flytrader.studies.run.driver import Course, drive
from flytrader.studies.run.job import Job

RETRAINED: dict[str, dict[str, Any]] = {
    "no_news": {"inputs.news": False},
    "no_school": {"learning.school": False},
    "no_love": {"brain.love": 0},
}


def ablations_of(job: Job, full: Course) -> dict[str, dict[str, float]]:
    """Three repeat every stage at the chosen threshold; `never_short` re-prices the long books.

    `full_minus_this` is the mean weekly difference as a yearly rate, and `p_full_better` is its
    Newey-West test. One that was ruined in an earlier stage has nothing to compare.
    """
    name, stage = list(full.stages.items())[-1]
    record = stage.record
    years = performance(record, stage.weeks)["years"]

    def compared(net: Floats, annual_return: float, sharpe: float) -> dict[str, float]:
        weeks = min(len(net), len(stage.net))  # either may end early, in ruin
        lead = stage.net[:weeks] - net[:weeks]
        return {
            "annual_return": annual_return,
            "sharpe": sharpe,
            "full_minus_this": float(lead.mean()) * len(stage.net) / years if weeks else np.nan,
            "p_full_better": lead_test(lead, record.settings.rules)[1],
        }

    found, retrained = {}, RETRAINED
    if record.top_books is None:  # no other portfolio knows what it would have held
        retrained = RETRAINED | {"never_short": {"book.sides": "long"}}
    with task("Ablations", len(retrained)) as advance:
        for ablation, change in retrained.items():
            course = drive(job.unused().with_settings(change | {"luck.draws": 0}))
            found[ablation] = compared(np.empty(0), np.nan, np.nan)
            if other := course.stages.get(name):
                figures = performance(other.record, other.weeks)
                found[ablation] = compared(other.net, figures["annual_return"], figures["sharpe"])
            if course.trader and course.trader.timeline is not record.timeline:
                course.trader.timeline.memo.clear()
            advance(1)
    if "never_short" in found:
        return found
    net = never_short(record, stage.weeks)
    sharpe = metrics.sharpe(
        net - riskless_returns(record, *record.boundaries)[stage.weeks], len(net) / years
    )
    return found | {"never_short": compared(net, metrics.annual_return(net, years), sharpe)}
