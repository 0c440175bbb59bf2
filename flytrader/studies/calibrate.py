"""Calibration: how often the luck tests cry wolf on a market, and how weak a signal they find."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.core.pool import ahead
from flytrader.core.progress import task
from flytrader.core.text import plain
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.placebo import SIGNALS, STRONGEST, placebo_of
from flytrader.reports.measures import calibration
from flytrader.reports.measures.statistics import FEWEST_BLOCKS
from flytrader.reports.measures.tables import brain_table
from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.studies.luck.luck import luck_of
from flytrader.studies.market_code import cost_models
from flytrader.studies.run.backtest import run_backtest
from flytrader.studies.run.choices import BrainChoices, RangeChoices, ReadingChoices, SettingChoices
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import one_stage
from flytrader.studies.study import Study, provenance

PLACEBOS, PLANTED, STRENGTHS = 100, 20, (0.01, 0.02, 0.04, 0.08)
DRAWS = 100  # enough to tell on which side of 5% a p-value lies
MOST_MARKETS = 100_000
_KEPT = ("start", "end", "weeks", "annual_return")
_MOST_CELLS_SIDE_BY_SIDE = 4_000_000  # larger copies run one at a time, each on all cores


class Design(NamedTuple):
    """Which copies to make. Build it with `of`."""

    placebos: int
    planted: int
    strengths: tuple[float, ...]
    signal: str

    @staticmethod
    def of(placebos: Any, planted: Any, strengths: Any, signal: str) -> "Design":
        for name, count, least in (("placebos", placebos, 1), ("planted", planted, 0)):
            if not isinstance(count, Integral) or not least <= int(count) <= MOST_MARKETS:
                raise SettingsError(
                    f"{name} is {count!r}; give a whole number from {least} to {MOST_MARKETS:,}."
                )
        if signal not in SIGNALS:
            raise SettingsError(f"There is no signal {signal!r}. Choose {' or '.join(SIGNALS)}.")
        listed = strengths.replace(",", " ").split() if isinstance(strengths, str) else strengths
        try:
            rising = sorted(set(map(float, listed if isinstance(listed, Iterable) else [listed])))
        except (TypeError, ValueError):
            rising = [math.nan]
        if not all(0 < strength <= STRONGEST for strength in rising):
            raise SettingsError(
                f"The strengths are {strengths!r}; give correlations above 0 and up to "
                f"{STRONGEST}, such as 0.02,0.05."
            )
        return Design(int(placebos), int(planted), tuple(rising) if planted else (), signal)

    @property
    def copies(self) -> list[tuple[float, int]]:
        """(strength, number). Copies of one number share their signs, which steadies the curve."""
        planted = [(strength, n) for strength in self.strengths for n in range(self.planted)]
        return [(0.0, number) for number in range(self.placebos)] + planted


class CalibrationChoices(RangeChoices, BrainChoices, SettingChoices, ReadingChoices, total=False):
    weights: Any


@spelled_out
def calibrate(
    market: Any = None,
    *,
    placebos: int = PLACEBOS,
    planted: int = PLANTED,
    strengths: Sequence[float] | str = STRENGTHS,
    signal: str = "momentum",
    **choices: Unpack[CalibrationChoices],
) -> "Calibration":
    """Backtest a brain afresh on copies of a market, and count how often it seems skilled.

    There are `placebos` copies with nothing to find, and `planted` copies for each of the
    `strengths`: the correlation of `signal` (momentum or reversal) with next week's returns.
    The other arguments are those of `backtest`, but `luck.draws` is 100 unless it is set.
    """
    design = Design.of(placebos, planted, strengths, signal)
    job = Job.of(market, one_stage(choices), choices)
    if job.strategy.weights is not None:
        raise SettingsError(
            "A table of weights cannot be made again on a copy of the market. Give the function "
            "that makes them: --weights FILE.py:NAME."
        )
    job = job if "luck.draws" in job.chosen else job.with_settings({"luck.draws": DRAWS})
    if (draws := job.settings.luck.draws) * SIGNIFICANT < 1:
        raise SettingsError(
            f"With luck.draws = {draws} no test can be significant at {SIGNIFICANT:.0%}. "
            f"Give at least {math.ceil(1 / SIGNIFICANT)}."
        )
    return Calibration(job, design, _trials(job, design))


def _trials(job: Job, design: Design) -> list[dict[str, Any]]:
    strategy, settings = job.strategy, job.settings
    panel = panel_of(job.market, settings.rules, settings.money)
    panel.require_sound_money()  # the copies count as simulated, and are not examined
    untested = job.with_settings({"luck.draws": 0})

    def trial(which: tuple[float, int]) -> dict[str, Any]:
        strength, number = which
        signs = np.random.default_rng([settings.seed, number, *b"placebo"])
        copied = placebo_of(panel, signs, strength, design.signal)
        result = run_backtest(replace(untested.unused(), market=copied))
        assert result.trader is not None
        rank_ic = brain_table(result.record, result.trader.untils)["rank_ic"].mean()
        luck = luck_of(result.record, draws=settings.luck.draws, timing=not strength)
        figures = {name: result.summary[name] for name in _KEPT}
        figures |= {name: luck.p(name.removeprefix("p_")) for name in calibration.TESTS.values()}
        return {"strength": strength, "number": number, **figures, "rank_ic": rank_ic}

    # A user's code may keep state or not be thread-safe.
    built_in = not (strategy.own_code or strategy.inputs or cost_models(settings))
    side_by_side = built_in and panel.close.size <= _MOST_CELLS_SIDE_BY_SIDE
    first, *others = design.copies
    with task("Retraining on copies of the market", 1 + len(others)) as advance:
        trials = [trial(first)]  # alone, so that school has all cores and a mistake shows at once
        if trials[0]["p_selection"] is None:
            raise SettingsError(
                f"The picks of {strategy.labels[0]} cannot be tested: it never chose some stocks "
                f"over others, or held them in under {FEWEST_BLOCKS} weeks. Calibrate another "
                "brain, or give a longer date range."
            )
        advance(1)
        for figures in (ahead if side_by_side else map)(trial, others):
            trials.append(figures)
            advance(1)
    return trials


class Calibration(Study):
    """`summary` is a mapping. `power` has a row per strength, and `markets` one per copy."""

    def __init__(self, job: Job, design: Design, trials: list[dict[str, Any]]) -> None:
        self.market, self.strategy, self.settings = job.market, job.strategy, job.settings
        self.design = design
        tests = dict.fromkeys(calibration.TESTS.values(), float)
        self.markets: pd.DataFrame = pd.DataFrame(trials).astype(tests)
        self.power: pd.DataFrame = calibration.power_table(self.markets)
        self.summary: dict[str, Any] = plain(
            calibration.summary_of(self.markets, self.power, design.signal)
        )
        self.limits = calibration.limits_of(job.market, design.signal if design.strengths else None)

    @property
    def document(self) -> dict[str, Any]:
        return provenance("calibrate", self.market, self.settings) | {
            "request": self.strategy.request | self.design._asdict(),
            "summary": self.summary,
            "limits": self.limits,
        }

    def _contents(self) -> tuple[dict[str, pd.DataFrame], dict[str, bytes]]:
        return {"power": self.power, "markets": self.markets}, {}
