"""`factor`: from the choices to a `Sample` of ranked factors, and its study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.inputs.ranks import ranks_of
from flytrader.brains.own_params import require_taken
from flytrader.brains.registry import label_of
from flytrader.core.arrays import Bools, Floats, Ints
from flytrader.core.errors import DataError, SettingsError, some
from flytrader.core.keywords import spelled_out
from flytrader.core.limits import MOST_DAYS, require_memory
from flytrader.costs.universe import Universe, universe_of
from flytrader.data.loading.load import load_market
from flytrader.data.panel.panel import panel_of
from flytrader.studies.configure import configure
from flytrader.studies.factor import sources
from flytrader.studies.factor.events import lists_events, signed_rows
from flytrader.studies.factor.quantiles import FEWEST_STOCKS
from flytrader.studies.factor.result import FactorStudy
from flytrader.studies.factor.sample import Ranked, Sample, in_blocks
from flytrader.studies.market_code import market_for
from flytrader.studies.run.choices import (
    BrainChoices,
    RangeChoices,
    ReadingChoices,
    SettingChoices,
    keys_of,
    table_options,
)
from flytrader.studies.run.choices import only as only_of
from flytrader.studies.run.date_range import last_row
from flytrader.studies.run.job import Job, settings_for
from flytrader.studies.run.stages import BACKTEST, DateRange, one_stage
from flytrader.studies.run.strategy import Strategy

HORIZONS, QUANTILES = (1, 5, 21, 63), 5
_MOST_HORIZONS, _MOST_QUANTILES = 20, 20
_LARGEST = np.finfo(np.float64).max
_OF_A_BRAIN = ("market_brain", "portfolio", "checkpoint")


class FactorChoices(RangeChoices, BrainChoices, SettingChoices, ReadingChoices, total=False):
    scores: Any
    checkpoint: Any


@spelled_out
def factor(
    market: Any = None,
    *,
    horizons: Sequence[int] | int | str = HORIZONS,
    quantiles: int = QUANTILES,
    only: Sequence[str] | str | None = None,
    **choices: Unpack[FactorChoices],
) -> FactorStudy:
    """Measure whether scores foretell returns, for how long, and whether that pays its costs.

    The factors are `brain` and `scores`, each as in `backtest`, or a list of them, or a dict by
    name. Without either they are the built-in inputs and your own `inputs`; `only` names some of
    those. `horizons` are trading days from the first fill. The other arguments are those of
    `backtest`.
    """
    days, quantiles = _horizons(horizons), _quantiles(quantiles)
    brains = sources.named(choices["brain"], label_of)
    tables = sources.named(choices["scores"], sources.name_of_scores)
    _check(choices, bool(brains), bool(tables), only)
    if choices["checkpoint"] is not None and not brains:
        brains = [("checkpoint", None)]
    job, backtests = _jobs(market, choices, [brain for _, brain in brains])
    panel = panel_of(job.market, job.settings.rules, job.settings.money)
    panel.require_daily("a factor study", "backtest given --weights")
    panel.require_sound_money()
    last, universe = last_row(panel, choices["end"]), universe_of(panel, job.settings.costs)
    start, end = job.stages[BACKTEST] or DateRange()
    if start and end and start > end:
        raise SettingsError(f"The start, {start}, is after the end, {end}. Swap them.")
    found = [sources.from_brain(backtest) for backtest in backtests]
    reading = table_options(choices)
    found += [sources.from_scores(job, universe, last, table, reading) for _, table in tables]
    given = dict(zip(_distinct([name for name, _ in (*brains, *tables)]), found, strict=True))
    wants_inputs = only is not None or not given
    inputs = sources.input_names(job, only) if wants_inputs else []
    if repeated := given.keys() & inputs:
        raise SettingsError(f"There is already an input called {some(repeated)}. Rename yours.")
    rows, chosen, factors, events = _ranked(job, universe, given, inputs, quantiles)
    stocks = np.arange(chosen.shape[1])
    sample = Sample(panel, job.settings, days, quantiles, last, rows, stocks, chosen, factors)
    sample, left_out = _measurable(sample)
    if len(panel.currencies) > 1:  # only then do exchange rates enter the returns
        panel.exchange.require_cover(panel.dates[rows[0]], panel.dates[last])
    notes = [note for source in found for note in source.notes]
    notes += [
        f"On {count:,} date(s), {name} has only scores of 1 or -1, which were read as events: "
        "every other eligible stock counts as 0. To leave those out, add 2 to the scores."
        for name, count in events.items()
        if count
    ]
    if missed := [name for name in left_out if only is not None or name not in FEATURES]:
        notes.append(f"These never tell enough stocks apart, and are left out: {some(missed)}.")
    return FactorStudy(job.market, sample, notes)


def _jobs(market: Any, choices: Mapping[str, Any], brains: list[Any]) -> tuple[Job, list[Job]]:
    """What all factors share, and a backtest for each brain. A param needs only one taker."""
    keys = keys_of(choices)
    settings = configure(keys)
    loaded = load_market(market, **only_of(ReadingChoices, choices))
    loaded = market_for(loaded, choices["inputs"], settings)
    shared = Strategy.of(loaded, inputs=choices["inputs"])
    shaping = {name: choices[name] for name in ("inputs", *_OF_A_BRAIN)}
    strategies = [Strategy.of(loaded, brain, **shaping) for brain in brains]
    require_taken(settings.params, [one for each in (shared, *strategies) for one in each.takers()])
    if strategies:
        settings = settings_for(strategies[0], keys)
    job = Job(loaded, shared, settings, one_stage(choices), frozenset(keys))
    return job, [replace(job, strategy=strategy) for strategy in strategies]


def _horizons(given: Any) -> tuple[int, ...]:
    listed = list(given) if isinstance(given, Iterable) else [given]
    if isinstance(given, str):
        words = given.replace(",", " ").split()
        listed = [int(word) if word.isdecimal() and len(word) < 9 else None for word in words]
    whole = all(isinstance(days, Integral) and 1 <= int(days) <= MOST_DAYS for days in listed)
    if not whole or any(days is True for days in listed) or not 1 <= len(listed) <= _MOST_HORIZONS:
        raise SettingsError(
            f"The horizons are {given!r:.60}; give up to {_MOST_HORIZONS} whole numbers of "
            "trading days from 1, such as 1,5,21."
        )
    return tuple(sorted(set(map(int, listed))))


def _quantiles(given: Any) -> int:
    if not isinstance(given, Integral) or not 2 <= int(given) <= _MOST_QUANTILES:
        raise SettingsError(
            f"quantiles is {given!r:.60}; give a whole number from 2 to {_MOST_QUANTILES}."
        )
    return int(given)


def _check(choices: Mapping[str, Any], brains: bool, tables: bool, only: Any) -> None:
    for name, given in (("brain", brains), ("scores", tables)):
        if choices[name] is not None and not given:
            raise SettingsError(f"{name} is empty. Give one or more, or leave it out.")
    if brains or choices["checkpoint"] is not None:
        return
    for name in _OF_A_BRAIN:
        if choices[name] is not None:
            raise SettingsError(f"{name} shapes a brain's backtest. Give a brain, or leave it out.")
    if tables and choices["inputs"] and only is None:
        raise SettingsError("To study inputs beside scores, name them with --only.")


def _distinct(names: list[str]) -> list[str]:
    return [
        f"{name} {names[: place + 1].count(name)}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]


def _ranked(
    job: Job,
    universe: Universe,
    given: Mapping[str, sources.Source],
    inputs: list[str],
    quantiles: int,
) -> tuple[Ints, Bools, dict[str, Ranked], dict[str, int]]:
    """All decision rows, the eligible stocks on them, and each factor's ranks and event dates."""
    scheduled = sources.input_rows(job, universe.panel) if inputs else np.empty(0, np.int64)
    rows = reduce(np.union1d, (source.rows for source in given.values()), scheduled).copy()
    chosen, names = universe.eligible[rows], (*given, *inputs)
    stocks = chosen.shape[1]
    require_memory(f"A study of {len(names):,} factor(s)", 3 * chosen.size * len(names))
    factors = {name: Ranked.empty(chosen.shape) for name in names}
    has_sign = {name: np.zeros((len(rows), 2), np.bool_) for name in names}

    def put(name: str, own_rows: Ints, values: Floats) -> None:
        decisions = rows.searchsorted(own_rows)
        if not (eligible := chosen[decisions]).all():
            values = np.where(eligible, values, np.nan)
        factors[name].put(decisions, ranks := ranks_of(values), quantiles)
        if len(signed := signed_rows(values)):
            decisions, signs = decisions[signed], values[signed]
            factors[name].neutral[decisions] = (ranks.codes[signed] * (signs == 0)).max(axis=1)
            has_sign[name][decisions] = np.transpose([(signs == s).any(axis=1) for s in (-1, 1)])

    def put_source(name: str, source: sources.Source) -> int:
        def block(part: slice) -> int:
            values = source.read(source.places[part])
            values.clip(-_LARGEST, _LARGEST, out=values)  # an infinite score still has a rank
            events = lists_events(values, universe.eligible[source.rows[part]])
            values[events] = np.nan_to_num(values[events])
            put(name, source.rows[part], values)
            return int(events.sum())

        return sum(in_blocks(block, len(source.rows), stocks))

    def put_input(name: str, first: int, values: Floats) -> None:
        own_rows = scheduled[first:]
        in_blocks(lambda part: put(name, own_rows[part], values[part]), len(values), stocks)

    events = {name: put_source(name, source) for name, source in given.items()}
    sources.put_inputs(job, universe, scheduled, inputs, put_input)
    for name, ranked in factors.items():
        both_so_far = np.logical_or.accumulate(has_sign[name]).all(axis=1)
        ranked.neutral[~both_so_far] = 0
        ranked.centre(quantiles)
    return rows, chosen, factors, events


def _measurable(sample: Sample) -> tuple[Sample, list[str]]:
    """Without the factors that never tell enough stocks apart, and their names."""
    kept = {name: factor for name, factor in sample.factors.items() if factor.members.any()}
    dates = sample.panel.dates
    decisions = f"no decision from {dates[sample.rows[0]]} to {dates[sample.last]}"
    later = "If there are more after the end, give a later one. " * (sample.last < len(dates) - 1)
    if not kept and np.count_nonzero(sample.chosen, axis=1).max() < FEWEST_STOCKS:
        raise DataError(
            f"A factor ranks at least {FEWEST_STOCKS} stocks, and {decisions} has so many that "
            f"are eligible. {later}`flytrader check` shows how many are eligible, and when."
        )
    if not kept:
        raise DataError(
            f"In {some(sample.factors)}, {decisions} has {FEWEST_STOCKS} eligible stocks with "
            f"scores that differ. {later}To compare a few scored stocks with the rest, give the "
            "rest 0, or write the scores as 1 and -1."
        )
    left_out = [name for name in sample.factors if name not in kept]
    sample = replace(sample, factors=kept)
    if np.isnan(sample.gross.ic).all():
        raise SettingsError(
            f"No decision is followed by {sample.horizons[0]:,} trading day(s) of prices up to "
            f"{sample.panel.dates[sample.last]}. Give a later end, or a shorter horizon."
        )
    return sample, left_out
