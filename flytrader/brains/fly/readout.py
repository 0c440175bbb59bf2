"""Kernels of the two output neurons: their balance, and the plasticity of their synapses.

`synapses` holds each cell's long and short weight side by side, then the direct pathway's long
weights and its short weights, each padded to whole vectors. Codes are `cells` and `responses`.
`scratch` is a pending change per synapse, zero between calls, and then two places for each row.
"""

import math
from typing import Any

import numpy as np
from numba import types

from flytrader.core.arrays import Array, Floats
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.vectors import (
    F64,
    I16,
    Typed,
    Vector,
    VectorType,
    add,
    address,
    convert,
    data_of,
    full,
    load,
    load_indices,
    load_some,
    multiply,
    operation,
    store,
    sum_pairs,
    zipped,
)

_Row = np.uint32  # unsigned, so that indexing needs no test for a negative
LANES = 16
_CELLS_A_STEP = 20
_ROWS_A_TILE = 32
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


def _pairs(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Given (cells, index, table): where the table has the pairs of the next listed cells."""
    listed = address(context, builder, signature, values, I16)
    table = data_of(context, builder, signature.args[2], values[2])
    table = builder.bitcast(table, VectorType(F64, 2).as_pointer())
    return [builder.gep(table, [cell]) for cell in load_indices(builder, listed, _CELLS_A_STEP)]


@operation
def _sum_of_cells(typing: Any, cells: Any, index: Any, synapses: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [builder.load(at, align=8) for at in _pairs(context, builder, signature, values)]
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(*terms[:2])]
        return terms[0]

    return Vector(types.float64, 2)(cells, index, synapses), emit


@operation
def _add_to_cells(typing: Any, cells: Any, index: Any, tags: Any, pair: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for at in _pairs(context, builder, signature, values):
            builder.store(builder.fadd(builder.load(at, align=8), values[3]), at, align=8)

    return types.void(cells, index, tags, pair), emit


@inlined
def _direct_starts(synapses: Floats, responses: Array) -> tuple[int, int]:
    padded = (responses.shape[1] + LANES - 1) // LANES * LANES
    return len(synapses) - 2 * padded, len(synapses) - padded


@inlined
def _from_cells(synapses: Floats, cells: Array, row: _Row) -> Any:
    """What one row's active cells give the long and the short output."""
    total, at, active = full(0.0, 2), 0, cells.shape[1]
    while at + _CELLS_A_STEP <= active:
        total = add(total, _sum_of_cells(cells, row * active + at, synapses))
        prefetch(cells, (row + 16) * active + at)
        at += _CELLS_A_STEP
    for place in range(at, active):
        total = add(total, load(synapses, 2 * cells[row, place], 2))
    return total


@inlined
def _from_neurons(synapses: Floats, responses: Array, row: _Row) -> Any:
    """What one row's direct pathway gives the long and the short output."""
    neurons = responses.shape[1]
    long_at, short_at = _direct_starts(synapses, responses)
    long = short = full(0.0, LANES)
    for at in range(0, neurons, LANES):
        prefetch(responses, (row + 16) * neurons + at)
        values = convert(load_some(responses, row * neurons + at, LANES, neurons - at), np.float64)
        long = add(long, multiply(values, load(synapses, long_at + at, LANES)))
        short = add(short, multiply(values, load(synapses, short_at + at, LANES)))
    return sum_pairs(zipped(long, short))


@kernel
def score(
    synapses: Floats,
    scratch: Floats,
    vitals: Array,
    cells: Array,
    responses: Array,
    first: int,
    out: Floats,
) -> None:
    """Move the gain, and score as many rows from `first` as `out` holds."""
    body, power, sides = vitals[0], 0.0, scratch[len(synapses) :]
    for at in range(len(out)):
        store(sides, 2 * at, _from_cells(synapses, cells, np.uint32(first + at)))
    for at in range(len(out)):
        direct = multiply(_from_neurons(synapses, responses, np.uint32(first + at)), body.direct)
        store(sides, 2 * at, add(load(sides, 2 * at, 2), direct))
    for at in range(len(out)):
        long, short = sides[2 * at], sides[2 * at + 1]
        out[at] = (long - short) / (long + short + 1e-9 * cells.shape[1])
        power += out[at] * out[at]
    if len(out):
        body.gain += body.gain_rate * (power / len(out) - body.gain)
    unit = math.sqrt(body.gain + 1e-12)
    for at in range(len(out)):
        out[at] /= unit


@inlined
def _tag_cells(tags: Floats, cells: Array, row: _Row, pair: Any) -> None:
    at, active = 0, cells.shape[1]
    while at + _CELLS_A_STEP <= active:
        _add_to_cells(cells, row * active + at, tags, pair)
        at += _CELLS_A_STEP
    while at < active:
        place = 2 * cells[row, np.uint64(at)]
        store(tags, place, add(load(tags, place, 2), pair))
        at += 1


@inlined
def _tag(
    tags: Floats, direct: float, cells: Array, responses: Array, first: int, dopamine: Floats
) -> None:
    """Add each row's activity, times each side's dopamine, to the pending changes."""
    neurons = responses.shape[1]
    long_at, short_at = _direct_starts(tags, responses)
    for tile in range(0, len(dopamine) // 2, _ROWS_A_TILE):
        rows = range(np.uint32(tile), np.uint32(min(tile + _ROWS_A_TILE, len(dopamine) // 2)))
        for row in rows:
            if dopamine[2 * row] or dopamine[2 * row + 1]:
                _tag_cells(tags, cells, np.uint32(first + row), load(dopamine, 2 * row, 2))
        for at in range(0, neurons, LANES):
            long = short = full(0.0, LANES)
            for row in rows:
                narrow = load_some(responses, (first + row) * neurons + at, LANES, neurons - at)
                values = convert(narrow, np.float64)
                long = add(long, multiply(values, dopamine[2 * row]))
                short = add(short, multiply(values, dopamine[2 * row + 1]))
            store(tags, long_at + at, add(load(tags, long_at + at, LANES), multiply(long, direct)))
            store(
                tags, short_at + at, add(load(tags, short_at + at, LANES), multiply(short, direct))
            )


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
    held = 1.0 * (position == side)
    result = side * outcome - held * cost
    felt = max(result, 0.0) + vitals[0].loss_aversion * min(result, 0.0)
    return float(felt * (held + (1 - held) * vitals[0].fictive))


@inlined
def _release(
    vitals: Array, position: Floats, outcome: Floats, cost: Floats, dopamine: Floats
) -> int:
    """Move baselines and feelings, and fill in each side's reward less its baseline.

    Returns the number of rows whose outcome is known; the others get no dopamine.
    """
    body = vitals[0]
    known = 0
    long = short = pain = joy = held = 0.0
    for row in range(len(position)):
        if math.isfinite(outcome[row] + cost[row]):
            dopamine[2 * row] = _reward(vitals, 1.0, position[row], outcome[row], cost[row])
            dopamine[2 * row + 1] = _reward(vitals, -1.0, position[row], outcome[row], cost[row])
            known, long, short = known + 1, long + dopamine[2 * row], short + dopamine[2 * row + 1]
            result = position[row] * outcome[row] - cost[row]
            pain += max(-result, 0.0)
            joy += max(result, 0.0) * abs(position[row])
            held += abs(position[row])
    body.happiness = joy / max(held, 1.0)
    if known:
        body.long_baseline += body.baseline_rate * (long / known - body.long_baseline)
        body.short_baseline += body.baseline_rate * (short / known - body.short_baseline)
        pain *= body.loss_aversion / known
        body.pain_fast += body.fast_pain_rate * (pain - body.pain_fast)
        body.pain_slow += body.slow_pain_rate * (pain - body.pain_slow)
    for row in range(len(position)):
        counts = math.isfinite(outcome[row] + cost[row])
        dopamine[2 * row] = dopamine[2 * row] - body.long_baseline if counts else 0.0
        dopamine[2 * row + 1] = dopamine[2 * row + 1] - body.short_baseline if counts else 0.0
    return known


@kernel
def reinforce(
    synapses: Floats,
    scratch: Floats,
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
    tags = scratch[: len(synapses)]
    dopamine = scratch[len(synapses) :]
    body.love = love
    for loving in range(2 if love > 0 else 1):
        if loving:
            for row in range(rows):
                dopamine[2 * row], dopamine[2 * row + 1] = position[row] > 0, position[row] < 0
            batch, rate, pull = rows, body.learning_rate * love, 0.0
        else:
            batch = _release(vitals, position, outcome, cost, dopamine)
            rate, pull = body.learning_rate, body.homeostasis
        if batch:
            _tag(tags, body.direct, cells, responses, first, dopamine[: 2 * rows])
            _consolidate(synapses, tags, vitals, rate / batch, pull)
