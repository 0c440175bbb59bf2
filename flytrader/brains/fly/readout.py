"""Kernels of the two output neurons: their balance, and the plasticity of their synapses.

`synapses` holds each cell's long and short weight side by side, then the direct pathway's long
weights and its short weights, each padded to whole vectors. Codes are `cells` and `responses`.
"""

import math

import numpy as np

from flytrader.brains.fly.vectors import (
    add,
    convert,
    full,
    load,
    load_some,
    multiply,
    pair_sums,
    store,
    zipped,
)
from flytrader.core.arrays import Array, Floats
from flytrader.core.compile import inlined, kernel

LANES = 16
RULE = (
    "direct",
    "learning_rate",
    "loss_aversion",
    "fictive",
    "homeostasis",
    "resting_weight",
    "max_weight",
    "baseline_rate",
    "gain_rate",
    "fast_pain_rate",
    "slow_pain_rate",
)
RUNNING = ("gain", "long_baseline", "short_baseline", "pain_fast", "pain_slow", "happiness", "love")
VITALS = np.dtype([(name, np.float64) for name in (*RULE, *RUNNING)])


@inlined
def _direct_starts(synapses: Floats, responses: Array) -> tuple[int, int]:
    padded = (responses.shape[1] + LANES - 1) // LANES * LANES
    return len(synapses) - 2 * padded, len(synapses) - padded


@inlined
def _balance(synapses: Floats, direct: float, cells: Array, responses: Array, row: int) -> float:
    active, neurons = cells.shape[1], responses.shape[1]
    a = b = c = d = full(0.0, 2)  # four sums, so that no addition waits for the last
    for group in range(active // 4):
        a = add(a, load(synapses, 2 * cells[row, 4 * group], 2))
        b = add(b, load(synapses, 2 * cells[row, 4 * group + 1], 2))
        c = add(c, load(synapses, 2 * cells[row, 4 * group + 2], 2))
        d = add(d, load(synapses, 2 * cells[row, 4 * group + 3], 2))
    for place in range(active // 4 * 4, active):
        a = add(a, load(synapses, 2 * cells[row, place], 2))
    long_at, short_at = _direct_starts(synapses, responses)
    to_long = to_short = full(0.0, LANES)
    for at in range(0, neurons, LANES):
        values = convert(load_some(responses, row * neurons + at, LANES, neurons - at), np.float64)
        to_long = add(to_long, multiply(values, load(synapses, long_at + at, LANES)))
        to_short = add(to_short, multiply(values, load(synapses, short_at + at, LANES)))
    cells_long, cells_short = pair_sums(add(add(a, b), add(c, d)))
    direct_long, direct_short = pair_sums(zipped(to_long, to_short))
    long, short = cells_long + direct * direct_long, cells_short + direct * direct_short
    return float((long - short) / (long + short + 1e-9 * active))


@kernel
def score(
    synapses: Floats, vitals: Array, cells: Array, responses: Array, first: int, out: Floats
) -> None:
    """Move the gain, and score as many rows from `first` as `out` holds."""
    body, power = vitals[0], 0.0
    for at in range(len(out)):
        out[at] = _balance(synapses, body.direct, cells, responses, np.uint32(first + at))
        power += out[at] * out[at]
    if len(out):
        body.gain += body.gain_rate * (power / len(out) - body.gain)
    unit = math.sqrt(body.gain + 1e-12)
    for at in range(len(out)):
        out[at] /= unit


@inlined
def _tag(
    tags: Floats, direct: float, cells: Array, responses: Array, row: int, long: float, short: float
) -> None:
    """Add one row's activity, times each side's dopamine, to the pending changes."""
    both = zipped(full(long, 1), short)
    for place in range(cells.shape[1]):
        at = 2 * cells[row, place]
        store(tags, at, add(load(tags, at, 2), both))
    neurons = responses.shape[1]
    long_at, short_at = _direct_starts(tags, responses)
    for at in range(0, neurons, LANES):
        values = convert(load_some(responses, row * neurons + at, LANES, neurons - at), np.float64)
        for side_at, dopamine in ((long_at + at, direct * long), (short_at + at, direct * short)):
            store(tags, side_at, add(load(tags, side_at, LANES), multiply(values, dopamine)))


@inlined
def _consolidate(synapses: Floats, tags: Floats, vitals: Array, rate: float, pull: float) -> None:
    """Apply and clear the pending changes, pull towards rest, and clip."""
    rest, ceiling = vitals[0].resting_weight, vitals[0].max_weight
    for at in range(len(synapses)):
        weight = synapses[at] + rate * tags[at]
        weight += pull * (rest - weight)
        weight = weight if weight > 0.0 else 0.0
        synapses[at] = weight if weight < ceiling else ceiling
        tags[at] = 0.0


@inlined
def _reward(vitals: Array, side: float, position: float, outcome: float, cost: float) -> float:
    """A side's loss-averse reward: real if it was held, and else fictive."""
    held = position == side
    result = side * outcome - (cost if held else 0.0)
    felt = max(result, 0.0) + vitals[0].loss_aversion * min(result, 0.0)
    return float(felt * (1.0 if held else vitals[0].fictive))


@kernel
def reinforce(
    synapses: Floats,
    tags: Floats,
    vitals: Array,
    cells: Array,
    responses: Array,
    first: int,
    position: Floats,
    outcome: Floats,
    cost: Floats,
    love: float,
) -> None:
    """Plasticity on the rows from `first` whose outcome is known, and then love on those held."""
    body, rows = vitals[0], len(position)
    known = held = 0
    long = short = pain = joy = 0.0
    for at in range(rows):
        if math.isfinite(outcome[at] + cost[at]):
            known += 1
            long += _reward(vitals, 1.0, position[at], outcome[at], cost[at])
            short += _reward(vitals, -1.0, position[at], outcome[at], cost[at])
            result = position[at] * outcome[at] - cost[at]
            pain += max(-result, 0.0)
            held += position[at] != 0
            joy += max(result, 0.0) * (position[at] != 0)
    body.happiness, body.love = joy / max(held, 1), love
    if known:
        body.long_baseline += body.baseline_rate * (long / known - body.long_baseline)
        body.short_baseline += body.baseline_rate * (short / known - body.short_baseline)
        pain *= body.loss_aversion / known
        body.pain_fast += body.fast_pain_rate * (pain - body.pain_fast)
        body.pain_slow += body.slow_pain_rate * (pain - body.pain_slow)
        for at in range(rows):
            if math.isfinite(outcome[at] + cost[at]):
                long = _reward(vitals, 1.0, position[at], outcome[at], cost[at])
                short = _reward(vitals, -1.0, position[at], outcome[at], cost[at])
                long, short = long - body.long_baseline, short - body.short_baseline
                _tag(tags, body.direct, cells, responses, np.uint32(first + at), long, short)
        _consolidate(synapses, tags, vitals, body.learning_rate / known, body.homeostasis)
    if love > 0 and rows:
        for at in range(rows):
            if position[at] != 0:
                long, short = 1.0 * (position[at] > 0), 1.0 * (position[at] < 0)
                _tag(tags, body.direct, cells, responses, np.uint32(first + at), long, short)
        _consolidate(synapses, tags, vitals, body.learning_rate * love / rows, 0.0)
