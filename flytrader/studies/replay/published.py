"""Replays the published study: its school, its table and, given its market, its blind test."""

import numpy as np
import pandas as pd

from flytrader.core.arrays import Floats
from flytrader.core.memo import Memo
from flytrader.core.progress import task
from flytrader.core.text import counted
from flytrader.data.market import Market
from flytrader.reports.measures.limits import limits_of
from flytrader.reports.pages.earnings import ANNUAL, earnings_over, shown_growth
from flytrader.reports.pages.replay import NEEDS_HIS_DATA
from flytrader.reports.render.units import percent
from flytrader.studies.configure import changed, configure, dotted
from flytrader.studies.published import figures
from flytrader.studies.published.comparison import Weeks, outcome_of, where_they_part
from flytrader.studies.published.evidence import (
    Evidence,
    covers_the_record,
    evidence_of,
    record_span,
)
from flytrader.studies.replay.result import Replay, ReplayRequest, side_by_side
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import TEST
from flytrader.studies.run.strategy import Strategy
from flytrader.studies.train.replications import (
    blind_test_of,
)


def replay_published(request: ReplayRequest) -> Replay:
    """The published rules and threshold apply, under whatever the request sets."""
    request.refuse("the study's stages have their own options", "start", "end")
    request.refuse(
        "the published study is the fly's", "brain", "market_brain", "portfolio", "weights", "input"
    )
    settings = changed(configure(dotted({"rules": "published"}) | request.keys), {"luck.draws": 0})
    given = request.market is not None
    market = request.loaded_market() if given or request.seeds else None
    schools, fly = Memo(2), Strategy()
    exams = fly.educate(fly.untrained(settings), settings, schools).exams
    record, published = figures.tokyo_weeks(), figures.tokyo_table()["cagr_usd"]
    blind_test, returns, details, tables, limits = None, [], [], {}, []
    if market is not None and (request.seeds or covers_the_record(market)):
        job = Job(market, fly, settings, request.stages, schools=schools)
        course, found = blind_test_of(job)
        returns.append(found["annual_return"])
        years = found["years"]
        test = course.stages[TEST]
        limits = limits_of(test.record)
        if given and covers_the_record(market):
            blind_test = Weeks.of(test.record, test.weeks)
    if blind_test is not None:
        tables["compared"] = side_by_side(record, blind_test)
        details.append(
            f"The blind test returned {_earned(returns[0], years)}, and the published one "
            f"{percent(published)} a year. {where_they_part(record, blind_test)}"
        )
    else:
        details.append(_why_no_blind_test(market if given else None))
    evidence = evidence_of(exams, blind_test)
    findings = {
        "reproduces_published_result": evidence.reproduces,
        "published_annual_return": published,
    }
    if not evidence.reproduces:
        details.append(NEEDS_HIS_DATA)
    if market is not None and request.seeds:
        seeds = range(settings.seed, settings.seed + request.seeds)
        every = np.append(returns, _replications(job, seeds[1:]))
        tables["replications"] = pd.DataFrame({"seed": seeds, "annual_return": every})
        findings["replications_below_published"] = int(np.count_nonzero(every < published))
        findings["replication_years"] = years
        details.append(_place_among(every, published, years, market))
    parts = _parts(evidence)
    subject = f"the published {_listed([part for part in parts if parts[part] is not None])}"
    return Replay(
        f"{subject}, from {figures.CREDIT}",
        evidence.checks,
        _headline(parts),
        details,
        market,
        settings,
        tables,
        findings,
        tuple(limits),
    )


def _replications(job: Job, seeds: range) -> list[float]:
    returns = []
    with task("Replications", len(seeds)) as advance:
        for seed in seeds:
            returns.append(blind_test_of(job.with_settings({"seed": seed}))[1]["annual_return"])
            advance(1)
    return returns


def _earned(annual_return: float, years: float) -> str:
    return f"{percent(shown_growth(annual_return, years))} {earnings_over([years]).period}"


def _place_among(returns: Floats, published: float, years: float, market: Market) -> str:
    prices = "simulated prices" if market.simulated else market.name
    his = f"The published {percent(published)} a year"
    if earnings_over([years]) != ANNUAL:
        his += f", or {_earned(published, years)} over a test as short as this,"
    shown = [shown_growth(rate, years) for rate in returns]
    return (
        f"{his} is above {(returns < published).sum()} of {counted(len(returns), 'replication')} "
        f"on {prices}, which range from {percent(min(shown))} to {percent(max(shown))} with a "
        f"median of {percent(float(np.median(shown)))}. They differ only in their seed."
    )


def _why_no_blind_test(market: Market | None) -> str:
    first, last = record_span()
    needed = f"The blind test needs a MARKET that covers {first} to {last}"
    if market is None:
        return f"{needed}, and none was given."
    return f"{needed}, and this one runs from {market.dates[0]} to {market.dates[-1]}."


def _parts(evidence: Evidence) -> dict[str, bool | None]:
    names = ("school exams", "table of results", "blind test")
    return dict(zip(names, map(outcome_of, evidence), strict=True))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _headline(parts: dict[str, bool | None]) -> str:
    """What was confirmed comes first."""
    verdicts = {True: "Confirmed", False: "Not reproduced", None: "Could not be run"}
    return " ".join(
        f"{verdict}: the {_listed(names)}."
        for held, verdict in verdicts.items()
        if (names := [name for name in parts if parts[name] is held])
    )
