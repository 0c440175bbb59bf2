"""Time the stock brain's weekly step beside a plain NumPy one: same stock-weeks, one thread each.

    python benchmarks/brain_step.py [STOCKS ...]
    NUMBA_CPU_NAME=haswell python benchmarks/brain_step.py

A step encodes a week's inputs, scores them and learns from their outcome. Ours is `FlyPicker`,
called as the engine calls it. Other benchmarks import `numpy_seconds_per_stock_week`.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

from flytrader.brains.fly.brain import FlyBrain
from flytrader.brains.fly.traders import FlyPicker
from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.memo import Memo

STOCK_WEEKS = 20_000  # about one school lesson
ROUNDS = 4
TARGETS = {100: 25, 500: 28, 5000: 28}  # times as quick as NumPy, by the number of stocks


class GivenInputs(Timeline):
    """A timeline with no market behind it, so that only the brain is timed."""

    def __init__(self, inputs):
        weeks, stocks, _ = inputs.shape
        self.rows = np.arange(weeks)
        self.starts = stocks * np.arange(weeks + 1)
        self.days = [(week, np.arange(stocks)) for week in range(weeks)]
        self.memo = Memo()
        self._inputs = inputs

    def inputs(self, first, stop):
        return self._inputs[first:stop].reshape(-1, len(FEATURES))


def make_weeks(stocks):
    """Inputs, positions, outcomes and costs, each by week and stock."""
    generator = np.random.default_rng(0)
    shape = (max(1, STOCK_WEEKS // stocks), stocks)
    inputs = generator.normal(size=(*shape, len(FEATURES))).clip(-2.5, 2.5)
    positions = 1.0 * (generator.random(shape) < 20 / stocks)
    return inputs, positions, generator.normal(size=shape), 0.05 * positions


def run_numpy(inputs, positions, outcomes, costs):
    """The method as one would write it in NumPy. Returns the seconds, and the last scores."""
    untrained = FlyBrain().state()
    projection, centres = untrained["pn_to_kc"], untrained["tuning_centers"]
    neurons, cells = projection.shape
    active, sides = 100, np.array([[1.0], [-1.0]])
    weights, baselines, gain = np.ones((2, cells + neurons)), np.zeros((2, 1)), 1e-4
    started = time.perf_counter()
    for x, position, outcome, cost in zip(inputs, positions, outcomes, costs, strict=True):
        tuned = np.exp(-0.5 * ((x[:, :, None] - centres) / 1.2) ** 2)
        responses = tuned.astype(np.float32).reshape(len(x), neurons)
        winners = np.argpartition(responses @ projection, -active, axis=1)[:, -active:]
        activity = np.zeros((len(x), cells + neurons))
        np.put_along_axis(activity, winners, 1.0, axis=1)
        activity[:, cells:] = responses

        long, short = activity @ weights[0] / active, activity @ weights[1] / active
        balance = (long - short) / (long + short + 1e-9)
        gain += 0.01 * (np.mean(balance**2) - gain)
        scores = balance / np.sqrt(gain + 1e-12)

        held = position == sides
        result = sides * outcome - held * cost
        reward = np.where(result > 0, result, 2 * result) * np.where(held, 1.0, 0.3)
        baselines += 0.01 * (reward.mean(axis=1, keepdims=True) - baselines)
        for side, dopamine in zip(weights, reward - baselines, strict=True):
            side += 0.01 / len(x) * (dopamine @ activity)
        weights += 2e-4 * (1 - weights)
        weights.clip(0, 3, out=weights)
    return time.perf_counter() - started, scores


def run_ours(inputs, positions, outcomes, costs):
    """The same weeks through `FlyPicker`, encoding included."""
    brain, timeline = FlyPicker(Settings(), FEATURES), GivenInputs(inputs)
    weeks = [
        Outcome(Week(timeline, number), outcome, outcome, position, cost, cost, 0.0)
        for number, (position, outcome, cost) in enumerate(
            zip(positions, outcomes, costs, strict=True)
        )
    ]
    started = time.perf_counter()
    brain.prepare(timeline)
    for outcome in weeks:
        scores = brain(outcome.week)
        brain.learn(outcome)
    return time.perf_counter() - started, scores


def measure(stocks):
    """Best seconds per stock-week of each, taking turns so that both meet the same load."""
    weeks = make_weeks(stocks)
    plain, ours = [], []
    for _ in range(ROUNDS):
        plain.append(run_numpy(*weeks))
        ours += [run_ours(*weeks) for _ in range(5)]
    agreement = np.corrcoef(plain[-1][1], ours[-1][1])[0, 1]
    if not agreement > 0.9999:
        raise SystemExit(f"The two steps disagree: their scores correlate at {agreement}.")
    return [min(seconds for seconds, _ in runs) / weeks[1].size for runs in (plain, ours)]


def measure_apart(*stocks):
    """NumPy's and our seconds per stock-week, for each number of stocks.

    They are measured in a fresh process, with one thread, and with NumPy at its best.
    """
    environment = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    environment |= dict.fromkeys(
        ("FLYTRADER_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"
    )
    # By default glibc hands NumPy's temporaries back to the system each week, at twice the cost.
    environment |= dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), str(2**30))
    if "NUMBA_CPU_NAME" in environment:  # or else Numba would add this processor's instructions
        environment.setdefault("NUMBA_CPU_FEATURES", "")
    command = [sys.executable, __file__, "--measure", *map(str, stocks)]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def numpy_seconds_per_stock_week(stocks):
    """What the NumPy step takes for one stock in one week, in a market of this many stocks."""
    return measure_apart(stocks)[0][0]


def main(arguments):
    if arguments[:1] == ["--measure"]:
        print(json.dumps([measure(int(stocks)) for stocks in arguments[1:]]))
        return
    sizes = [int(stocks) for stocks in arguments] or list(TARGETS)
    print(f"ns per stock-week, compiled for {os.environ.get('NUMBA_CPU_NAME', 'this processor')}")
    print(f"{'stocks':>7} {'NumPy':>8} {'ours':>8} {'ratio':>7}")
    for stocks, (plain, ours) in zip(sizes, measure_apart(*sizes), strict=True):
        print(f"{stocks:>7,} {plain * 1e9:>8,.0f} {ours * 1e9:>8,.0f} {plain / ours:>6.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
