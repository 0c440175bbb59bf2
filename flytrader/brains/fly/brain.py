"""The mushroom body of the model card."""

import math
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from flytrader.brains.fly.checkpoint import (
    LAST_FEELINGS,
    body_config,
    checked_state,
    read_body_settings,
    read_body_state,
    size_settings,
    write_body,
)
from flytrader.brains.fly.codes import Codes, Encoder
from flytrader.brains.fly.readout import LANES, RULE, VITALS, reinforce, score
from flytrader.brains.fly.settings import FlySettings
from flytrader.brains.fly.tuning import Tuning
from flytrader.brains.inputs.names import FEATURES, MARKET_FEATURES
from flytrader.brains.sparse.wiring import Wiring, random_wiring
from flytrader.brains.state_files import MARKET_BRAIN, STOCK_BRAIN
from flytrader.core.arrays import Floats, Ints, State, aligned_zeros
from flytrader.core.compiled.dispatch import unchecked
from flytrader.core.errors import BrainError, DataError, SettingsError

_MARKET_SEED_OFFSET = 1000
_SCALARS = ("gain", "pain_fast", "pain_slow", *LAST_FEELINGS)
_score = unchecked(score)


class FlyBrain:
    """Fixed random wiring, a sparse code, and two output neurons that learn from reward.

    `name` is "stock_brain" or "market_brain". It sets the sizes, and the number of `inputs`
    unless that is given. `settings.wiring_seed`, if set, takes the place of `seed`.

        brain = FlyBrain.load("checkpoints/4_after_blind_test", "stock_brain")
        balance, score = brain.decide(X)
        brain.feel(X, position=held, outcome=returns_in_volatility_units)
    """

    def __init__(
        self,
        settings: FlySettings | None = None,
        name: str = STOCK_BRAIN,
        *,
        inputs: int | None = None,
        seed: int = 0,
    ) -> None:
        self.settings = fly = settings or FlySettings()
        self.name = name
        self.inputs = inputs or len(MARKET_FEATURES if name == MARKET_BRAIN else FEATURES)
        cells, active = (getattr(fly, size) for size in size_settings(name))
        if active > cells:
            raise SettingsError(f"{active} of {cells} cells cannot be active: lower the first.")
        seed = seed if fly.wiring_seed is None else fly.wiring_seed
        seed += _MARKET_SEED_OFFSET if name == MARKET_BRAIN else 0
        neurons = self.inputs * fly.curves
        wiring = random_wiring(neurons, cells, fly.fan_in, fly.weight_spread, seed)
        self.encoder = Encoder(Tuning(fly.curves, fly.curve_span), wiring, active)
        size = -(-2 * cells // LANES) * LANES + 2 * (-(-neurons // LANES) * LANES)
        self._synapses = aligned_zeros((size,), np.float64)
        self._scratch = np.zeros(0)
        self._room = -1  # the rows that the scratch array has room for
        self._vitals = np.zeros(1, VITALS)
        self._mood: tuple[float, ...]  # its mean and its variance
        self._forget()

    @classmethod
    def load(cls, folder: str | Path, name: str = STOCK_BRAIN) -> Self:
        """The brain in a checkpoint folder. Warns of running values that the files lack."""
        state, missing = read_body_state(folder, name)
        settings = read_body_settings(folder, name, state)
        brain = cls(settings, name, inputs=len(state["pn_to_kc"]) // settings.curves)
        brain.restore(state)
        if missing:
            warnings.warn(
                f"{folder} does not hold the {name}'s {', '.join(missing)}; "
                "an untrained brain's values stand in.",
                stacklevel=2,
            )
        return brain

    def save(self, folder: str | Path) -> None:
        """Write `NAME.safetensors`, and this brain's entry in `config.json`."""
        write_body(Path(folder), self.name, self.state(), self.config())

    def decide(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """The balance and the score of each row of inputs. Gain control moves, as each week.

        The balance is (long - short)/(long + short); the score is that over its running RMS.
        """
        codes = self._encode(X)
        scores = self.score_codes(codes, 0, len(codes.cells))
        return scores * math.sqrt(self.vital("gain") + 1e-12), scores

    def feel(
        self,
        X: ArrayLike,
        position: ArrayLike,
        outcome: ArrayLike,
        cost: ArrayLike = 0.0,
        love: float = 0.0,
    ) -> None:
        """Learn from one batch: each row's position (+1, 0 or -1), outcome and cost.

        Outcomes and costs are in volatility units; a row with NaN teaches nothing. `love` then
        strengthens the synapses behind the positions.
        """
        codes = self._encode(X)
        position, outcome, cost = (
            _per_row(values, label, len(codes.cells))
            for label, values in (("position", position), ("outcome", outcome), ("cost", cost))
        )
        if not np.isin(position, (-1, 0, 1)).all():
            raise DataError("Each position must be +1 (long), -1 (short) or 0 (not held).")
        if not 0 <= love < math.inf:
            raise DataError(f"love must be a number from 0, not {love}.")
        self.learn_codes(codes, 0, len(position), position, outcome, cost, float(love))

    def preferences(self) -> Floats:
        """Per input, the least-squares slope of the balance as it sweeps -2 to 2, the rest at 0."""
        sweep = np.linspace(-2, 2, 9)
        probes = np.kron(np.eye(self.inputs), sweep[:, None])
        vitals = self._vitals.copy()
        balance, _ = self.decide(probes)
        self._vitals = vitals
        slopes: Floats = (balance.reshape(self.inputs, -1) * sweep).sum(axis=1) / (sweep**2).sum()
        return slopes

    def score_codes(self, codes: Codes, first: int, count: int) -> Floats:
        """The scores of `count` rows that this brain's `encoder` has encoded."""
        if count > self._room:
            self._make_room(count)
        scores = np.empty(count)
        _score(self._synapses, self._scratch, self._vitals, codes[0], codes[1], first, scores)
        return scores

    def learn_codes(
        self,
        codes: Codes,
        first: int,
        count: int,
        position: Floats,
        outcome: Floats,
        cost: Floats,
        love: float,
    ) -> None:
        """`feel`, for `count` rows that this brain's `encoder` has encoded."""
        if not len(position) == len(outcome) == len(cost) == count:
            raise BrainError(f"An outcome needs {count} positions, returns and costs: one a row.")
        if count > self._room:
            self._make_room(count)
        synapses, scratch, (cells, responses) = self._synapses, self._scratch, codes
        reinforce(
            synapses, scratch, self._vitals, cells, responses, first, position, outcome, cost, love
        )

    def view(self, score: float) -> float:
        """A score in standard deviations from the mood, which then moves towards it."""
        mean, variance = self._mood
        rate = self.settings.mood_rate
        moved = mean + rate * (score - mean)
        self._mood = moved, variance + rate * ((score - moved) * (score - moved) - variance)
        return (score - mean) / math.sqrt(variance + 1e-9)

    def vital(self, name: str) -> float:
        """One running value: gain, pain_fast, pain_slow, happiness or love."""
        return float(self._vitals[name].item())

    def state(self) -> State:
        """Copies of the wiring and of all that it has learned, under the model card's names."""
        long, short = self._places()
        return {
            "pn_to_kc": self.encoder.wiring.dense(),
            "w_long": self._synapses[long],
            "w_short": self._synapses[short],
            "tuning_centers": self.encoder.tuning.centres.copy(),
            "baselines": np.array([self.vital("long_baseline"), self.vital("short_baseline")]),
            "mood": np.array(self._mood),
        } | {name: self._vitals[name].copy() for name in _SCALARS}

    def restore(self, state: State) -> None:
        """Take up a `state()`, wiring included. Running values that it lacks start afresh."""
        tuning, wiring = self.encoder.tuning, self.encoder.wiring
        state = checked_state(state, self.name, wiring.neurons, wiring.cells)
        centres = state["tuning_centers"]
        if centres.shape != tuning.centres.shape or np.abs(centres - tuning.centres).max() > 1e-6:
            raise DataError(
                f"The {self.name}'s tuning_centers are {centres}, not {tuning.centres}. "
                "Use the brain.curves and brain.curve_span that it had."
            )
        if not np.array_equal(state["pn_to_kc"], wiring.dense()):
            wiring = Wiring.from_dense(state["pn_to_kc"])
            self.encoder = Encoder(tuning, wiring, self.encoder.active)
        self._forget()
        long, short = self._places()
        self._synapses[long], self._synapses[short] = state["w_long"], state["w_short"]
        for name in state.keys() & _SCALARS:
            self._vitals[name] = state[name]
        if "baselines" in state:
            self._vitals["long_baseline"], self._vitals["short_baseline"] = state["baselines"]
        if "mood" in state:
            self._mood = tuple(state["mood"].tolist())

    def config(self) -> dict[str, Any]:
        """What `config.json` holds under this brain's `name`."""
        return body_config(self.name, self.settings, self.encoder.tuning.width, self.state())

    def _make_room(self, rows: int) -> None:
        self._scratch = aligned_zeros((len(self._synapses) + 4 * rows,), np.float64)
        self._room = 2 * rows

    def _forget(self) -> None:
        self._synapses[:] = self.settings.resting_weight
        self._vitals[:] = 0
        for name in RULE:
            self._vitals[name] = getattr(self.settings, name)
        self._vitals["gain"] = self.settings.initial_gain
        self._mood = (0.0, 1.0)

    def _places(self) -> tuple[Ints, Ints]:
        """Where the long weights and the short weights lie among the synapses."""
        wiring = self.encoder.wiring
        padded = -(-wiring.neurons // LANES) * LANES
        cells = 2 * np.arange(wiring.cells)
        direct = len(self._synapses) - 2 * padded + np.arange(wiring.neurons)
        return np.concatenate((cells, direct)), np.concatenate((cells + 1, direct + padded))

    def _encode(self, X: ArrayLike) -> Codes:
        inputs = np.atleast_2d(_as_floats(X, "X"))
        if inputs.ndim != 2 or inputs.shape[1] != self.inputs:
            raise DataError(f"X must be rows by {self.inputs} inputs, not {inputs.shape}.")
        if not np.isfinite(inputs).all():
            raise DataError("X holds NaN or infinity. Give a missing input as 0, the average.")
        return self.encoder(inputs)


def _as_floats(values: ArrayLike, label: str) -> Floats:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise DataError(f"{label} must hold numbers only.") from None


def _per_row(values: ArrayLike, label: str, rows: int) -> Floats:
    numbers = _as_floats(values, label)
    if numbers.shape not in ((), (rows,)):
        raise DataError(f"{label} needs one number, or one per row ({rows}), not {numbers.shape}.")
    return np.full(rows, numbers)
