"""The two networks as stock brains: pooled over stocks, and refitted on a rolling window."""

from typing import ClassVar

import numpy as np

from flytrader.brains.companions.network.bars import (
    BAR_DAYS,
    BAR_INPUTS,
    bar_fields,
    bar_inputs,
    bar_notes,
)
from flytrader.brains.companions.network.network import (
    Examples,
    Scaling,
    fitted,
    new_forecaster,
    outputs,
)
from flytrader.brains.companions.states import WiredBrain, fingerprint, generator, wiring_generator
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, State
from flytrader.core.text import counted


class _Forecaster(WiredBrain):
    """Ranks stocks by their forecast excess return.

    It keeps a sample of each outcome, and fits afresh whenever that `_is_due`. Before the first
    fit it scores no stock, since its initial weights are random.
    """

    section = "network"
    microstate: ClassVar[bool]

    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        self._settings = own = settings.network
        self._seed = settings.seed
        names = BAR_INPUTS if own.inputs == "bars" else input_names
        random = wiring_generator(settings, "network")
        self._initial = new_forecaster(len(names), self.microstate, own, random)
        self.layers = self._initial._replace(weights=self._initial.weights.copy())
        self._scaling = Scaling(np.zeros(len(names)), np.zeros(len(names)))
        self._seen = np.zeros(1, np.int64)
        # Outcome n lies in slot n modulo the window. A kept row is its inputs, then its target.
        window = own.train_weeks + own.gap_weeks + own.validation_weeks
        self._kept = np.zeros((window, own.stocks_per_week, len(names) + 1), np.float32)
        self._known = np.zeros(self._kept.shape, np.bool_)

    def prepare(self, timeline: Timeline) -> None:
        self._fields = bar_fields(timeline.panel.market)
        own = self._settings
        self.notes = bar_notes(timeline.panel.market) if own.inputs == "bars" else ()
        if own.first_fit_weeks:
            self.notes += (
                "The network picks no stock until its first fit, which needs "
                f"{counted(own.first_fit_weeks, 'outcome')} (network.first_fit_weeks).",
            )

    def __call__(self, week: Week) -> Floats:
        if self._settings.first_fit_weeks and not self._is_fitted:
            return np.full(len(week), np.nan)
        inputs = self._inputs(week)
        scaling = self._scaling if self._is_fitted else Scaling.of(inputs)
        return outputs(self.layers, scaling(inputs))[:, 0]

    def learn(self, outcome: Outcome) -> None:
        own, seen = self._settings, int(self._seen[0])
        stocks = np.flatnonzero(np.isfinite(outcome.excess))
        stocks = generator(self._seed, "sample", seen).permutation(stocks)[: own.stocks_per_week]
        targets = np.clip(outcome.excess[stocks], -own.target_clip, own.target_clip)
        rows = np.full(self._kept.shape[1:], np.nan)
        rows[: len(stocks)] = np.column_stack((self._inputs(outcome.week)[stocks], targets))
        slot = seen % len(self._kept)
        self._known[slot] = np.isfinite(rows)
        self._kept[slot] = np.where(self._known[slot], rows, 0)
        self._seen += 1
        if self._is_due(seen + 1):
            self._refit(seen + 1)

    @property
    def _is_fitted(self) -> bool:
        return bool(self._scaling.gains.any())

    def _is_due(self, seen: int) -> bool:
        first, every = self._settings.first_fit_weeks, self._settings.refit_weeks
        if seen < first:
            return False
        if first and not self._is_fitted:  # thin weeks may have left the last try nothing to fit
            return True
        # A fit on little history is soon outgrown, so early ones come whenever that has doubled.
        doubled = first > 0 and seen % first == 0 and (seen // first).bit_count() == 1
        return seen % every == 0 or (doubled and seen < every)

    def _arrays(self) -> State:
        return {
            "wiring": fingerprint(*self._initial),
            "weights": self.layers.weights,
            "centres": self._scaling.centres,
            "gains": self._scaling.gains,
            "outcomes_seen": self._seen,
            "kept": self._kept,
            "known": self._known,
        }

    def _inputs(self, week: Week) -> Floats:
        if self._settings.inputs == "standard":
            return week.inputs
        if len(week.close) < BAR_DAYS:
            return np.full((len(week), len(BAR_INPUTS)), np.nan)
        others = {name: getattr(week, name)[-2:] for name in self._fields}
        return bar_inputs(week.close[-BAR_DAYS:], others)

    def _examples(self, first: int, stop: int) -> Examples:
        slots = np.arange(first, stop) % len(self._kept)
        known = self._known[slots]
        rows = np.where(known, self._kept[slots], np.nan)[known[:, :, -1]].astype(np.float64)
        return Examples(rows[:, :-1], rows[:, -1])

    def _refit(self, seen: int) -> None:
        own, window = self._settings, len(self._kept)
        held = min(seen, window)
        validation_start = seen - own.validation_weeks * held // window
        training = self._examples(seen - held, validation_start - own.gap_weeks)
        validation = self._examples(validation_start, seen)
        scaling, target = Scaling.of(training.inputs), Scaling.of(training.targets)
        if not (scaling.gains.any() and target.gains):
            return
        training, validation = (
            Examples(scaling(part.inputs), target(part.targets)) for part in (training, validation)
        )
        random = generator(self._seed, "batches", seen)
        self.layers = fitted(self._initial, training, validation, own, random)
        self._scaling = scaling


class Microstate(_Forecaster):
    """Hidden units compute z = log(Σ exp(wᵢ + xᵢ) + exp(b))."""

    microstate = True


class Classical(_Forecaster):
    """Hidden units compute z = Σ wᵢxᵢ + b."""

    microstate = False
