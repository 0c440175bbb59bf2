"""Replays a weekly record that another program made, within the bounds of round-off."""

from typing import Any

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array
from flytrader.core.errors import DataError, FlytraderError, SettingsError, some
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.data.tables import DATE, Column, Schema, read_table
from flytrader.engine.schedule import decision_rows
from flytrader.engine.trader import PUBLISHED_FEWEST_STOCKS
from flytrader.studies.configure import changed, configure
from flytrader.studies.published.comparison import Weeks, compare_weeks, where_they_part
from flytrader.studies.replay.result import Replay, ReplayRequest, side_by_side
from flytrader.studies.run.choices import BrainChoices, only, table_options
from flytrader.studies.run.driver import drive
from flytrader.studies.run.stages import (
    BACKTEST,
    BETWEEN,
    PUBLISHED_DATES,
    DateRange,
    Span,
    Stages,
    periods_of,
    spans_of,
)
from flytrader.studies.run.strategy import Strategy
from flytrader.studies.train import threshold

SCHEMA = Schema(
    "weekly record",
    (
        DATE._replace(aliases=(*DATE.aliases, "week")),
        Column("net", "number", aliases=("net_return", "return", "returns")),
        Column("direction", "text", aliases=("side",)),
        Column("stage", "text", required=False),
    ),
)
_DIRECTIONS = {"1": "long", "+1": "long", "1.0": "long", "-1": "short", "-1.0": "short"}
_DIRECTIONS |= {word: word for word in ("long", "short", "both", "cash")}
_STAGES = {name: name for name in (*PUBLISHED_DATES, BETWEEN, BACKTEST)}
_STAGES |= {"pretraining": "pretrain", "train": "pretrain", "val": "validation"}
_STAGES |= {"blindtest": "test", "blind": "test"}


def read_weeks(source: Any, reading: dict[str, Any]) -> tuple[Weeks, Array | None, str]:
    """The weeks in order of date, each one's stage if the table says, and the table's name."""
    table = read_table(source, SCHEMA, **table_options(reading))

    def known(name: str, words: dict[str, str], ignored: str) -> Array:
        texts = [
            text.strip().lower().translate(str.maketrans("", "", ignored)) for text in table[name]
        ]
        for row, text in enumerate(texts):
            if text not in words:
                raise DataError(
                    f"{table.where(row)}: the {name} {table[name][row]!r} is unknown. Use "
                    f"{some(dict.fromkeys(words.values()))}."
                )
        return np.array([words[text] for text in texts])

    weeks = Weeks(table["date"], known("direction", _DIRECTIONS, ""), table["net"])
    if len(blank := np.flatnonzero(~np.isfinite(weeks.net))):
        raise DataError(f"{table.where(int(blank[0]))} has no net return. Give one for each week.")
    order = np.argsort(weeks.dates, kind="stable")
    if len(twice := np.flatnonzero(np.diff(weeks.dates[order]).astype(np.int64) == 0)):
        row = int(order[twice[0] + 1])
        raise DataError(f"{table.where(row)} repeats {weeks.dates[row]}. Give one row a week.")
    stages = known("stage", _STAGES, " _-")[order] if "stage" in table else None
    return weeks.pick(order), stages, table.origin


def replay_weeks(source: Any, request: ReplayRequest) -> Replay:
    request.refuse("that belongs to `replay published`", "seeds")
    settings = configure(request.keys)
    settings = changed(settings, {"luck.draws": 0})
    expected, stages, origin = read_weeks(source, request.reading)
    if request.market is None:
        raise SettingsError(f"{origin} does not say which prices made it. Give its MARKET too.")
    market = request.loaded_market()
    if expected.dates[0] < market.dates[0] or expected.dates[-1] >= market.dates[-1]:
        raise DataError(
            f"{origin} runs from {expected.dates[0]} to the week of {expected.dates[-1]}, and the "
            f"market from {market.dates[0]} to {market.dates[-1]}. Give the prices that made it."
        )
    strategy = Strategy.of(
        market, weights=request.choices["weights"], **only(BrainChoices, request.choices)
    )
    panel = panel_of(market, settings.rules, settings.money)
    if _is_a_study(expected, stages, panel, strategy, settings, request):
        found, how = _study(expected, stages, market, strategy, settings, request)
    else:
        request.refuse("the record is that of a backtest", *PUBLISHED_DATES)
        start = request.choices["start"] or panel.dates[_first_row(panel, expected, settings)]
        end = request.choices["end"] or _end_of(panel, expected.dates, settings)
        job = request.job(market, strategy, settings, {BACKTEST: DateRange.of(start, end)})
        found = Weeks.of(drive(job).with_weeks().last.record)
        how = f"It was replayed as a backtest from {start} to {end}"
    checks = compare_weeks(expected, found, "Weeks")
    details = [where_they_part(expected, found), f"{how}, under {settings.rules.label} rules."]
    if failed := [check.name.partition(": ")[2] for check in checks if not check.held]:
        headline = f"The record does not reproduce. What differs: {some(failed)}."
        details.append(
            "A weekly record holds no settings. Check --rules, --costs, --seed, "
            f"--set {threshold.KEY} and the dates against those that made it."
        )
    else:
        headline = f"The record reproduces: its {len(found.dates):,} weeks are within the bounds."
    tables = {"compared": side_by_side(expected, found)}
    return Replay(f"the weeks in {origin}", checks, headline, details, market, settings, tables)


def _first_row(panel: Panel, expected: Weeks, settings: Settings) -> int:
    """The start that puts the first decision on the record's first date."""
    return max(int(panel.dates.searchsorted(expected.dates[0])) - settings.schedule.offset, 0)


def _end_of(panel: Panel, decisions: Array, settings: Settings) -> np.datetime64:
    """The day on which the last of these weeks ends, if it is whole."""
    row = int(panel.dates.searchsorted(decisions[-1]))
    rows = decision_rows(panel.dates, settings.schedule.every, row)
    day: np.datetime64 = panel.dates[next(iter(rows[rows > row]), -1)]
    return day


def _is_a_study(
    expected: Weeks,
    stages: Array | None,
    panel: Panel,
    strategy: Strategy,
    settings: Settings,
    request: ReplayRequest,
) -> bool:
    """Without a stage column or options, it is one if it starts when a default stage does."""
    if request.choices["start"] is not None or request.choices["end"] is not None:
        return False
    if stages is not None:
        return BACKTEST not in stages
    if any(request.stages.values()):
        return True
    history = strategy.untrained(settings).history
    try:
        spans = spans_of(panel, settings, request.stages, history)
        periods, stops = periods_of(panel, settings, spans)
    except FlytraderError:  # the default stages do not fit this market
        return False
    counts = universe_of(panel, settings.costs).eligible[periods.rows].sum(axis=1)
    unskipped = np.flatnonzero(counts >= PUBLISHED_FEWEST_STOCKS)[:1]
    firsts = [0, *unskipped, *(stop for _, stop in stops[:-1])]
    return expected.dates[0] in panel.dates[periods.rows[firsts]]


def _stage_dates(
    expected: Weeks, stages: Array | None, panel: Panel, settings: Settings, asked: Stages
) -> Stages:
    """The ranges that were asked for. Where the record lies outside the defaults, its own."""
    if stages is None or any(asked.values()):
        return asked
    days = {stage: expected.dates[stages == stage] for stage in PUBLISHED_DATES if stage in stages}
    defaults = {stage: Span.published(stage) for stage in days}
    if all(defaults[s].first <= days[s][0] and days[s][-1] <= defaults[s].last for s in days):
        return asked
    ends = [following[0] - np.timedelta64(1, "D") for following in list(days.values())[1:]]
    ends.append(_end_of(panel, expected.dates, settings))
    return {
        **asked,
        **{stage: DateRange.of(days[stage][0], end) for stage, end in zip(days, ends, strict=True)},
    }


def _study(
    expected: Weeks,
    stages: Array | None,
    market: Market,
    strategy: Strategy,
    settings: Settings,
    request: ReplayRequest,
) -> tuple[Weeks, str]:
    """Our weeks in the stages that the record touches, and how they were made."""
    panel = panel_of(market, settings.rules, settings.money)
    dates = _stage_dates(expected, stages, panel, settings, request.stages)
    job, choice = threshold.with_threshold(request.job(market, strategy, settings, dates))
    course, spans, chosen = drive(job).with_weeks(), threshold.spans_for(job), choice.chosen
    found = Weeks(*map(np.concatenate, zip(*map(Weeks.of, course.records), strict=True)))
    touched = [
        span
        for span in spans.values()
        if span.first <= expected.dates[-1] and expected.dates[0] <= span.last
    ]
    if touched:
        found = found.pick((found.dates >= touched[0].first) & (found.dates <= touched[-1].last))
    ranges = ", ".join(f"{stage} {span}" for stage, span in spans.items())
    return found, f"It was replayed as the study ({ranges}) with a shorting threshold of {chosen:g}"
