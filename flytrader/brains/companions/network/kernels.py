"""A small dense network: the forward pass, the gradient and Adam's step.

The rows of a batch lie along the last axis, so that every inner loop is vectorised. A layer's
weights lie unit by unit, each unit's bias last, and the bias is treated as one more input.

A microstate unit is z = T·log Σ exp((wᵢ + xᵢ)/T). Written as T·log Σ exp(wᵢ/T)·exp(xᵢ/T), it
is a classical unit's sum of products, of other `factors` and `terms`.
"""

import math
from typing import NamedTuple

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.elementary import exp, log, tanh


class Layers(NamedTuple):
    widths: Ints  # of the input, of each tanh layer and of the linear output
    weights: Floats
    microstate: bool
    temperature: float
    centred: bool


class Batch(NamedTuple):
    """One pass. The first four are layers by units by rows; the last two follow the weights."""

    values: Floats  # what enters each layer; last, the output
    terms: Floats
    sums: Floats
    errors: Floats  # the loss's derivative by each of `values`
    peaks: Floats  # each row's largest input, which is taken out so that exp cannot overflow
    factors: Floats
    gradient: Floats


class Adam(NamedTuple):
    means: Floats
    squares: Floats
    decayed: Floats  # both decays, to the power of the steps taken
    rate: float
    gradient_decay: float
    square_decay: float
    epsilon: float


@inlined
def _add_multiple(total: Floats, multiple: float, values: Floats, count: int) -> None:
    for row in range(count):
        total[row] += multiple * values[row]


@inlined
def _fill(values: Floats, value: float, count: int) -> None:
    for row in range(count):
        values[row] = value


@inlined
def _dot(left: Floats, right: Floats, count: int) -> float:
    """Four running sums, so that no addition waits for the one before."""
    a = b = c = d = 0.0
    for quarter in range(count // 4):
        row = 4 * quarter
        a += left[row] * right[row]
        b += left[row + 1] * right[row + 1]
        c += left[row + 2] * right[row + 2]
        d += left[row + 3] * right[row + 3]
    for row in range(count - count % 4, count):
        a += left[row] * right[row]
    return (a + b) + (c + d)


@kernel
def forward(layers: Layers, batch: Batch, count: int) -> None:
    """From the first `count` rows of `batch.values[0]` to those of `batch.values[-1]`."""
    first, last_layer, peaks = 0, len(layers.widths) - 2, batch.peaks
    coldness = 1 / layers.temperature
    for layer in range(last_layer + 1):
        inputs, units = layers.widths[layer] + 1, layers.widths[layer + 1]
        microstate = layers.microstate and layer < last_layer
        weights, factors = layers.weights[first:], batch.factors[first:]
        first += inputs * units
        _fill(batch.values[layer, inputs - 1], 0.0 if microstate else 1.0, count)
        if microstate:
            _fill(peaks, 0.0, count)
            for source in range(inputs):
                values = batch.values[layer, source]
                for row in range(count):
                    peaks[row] = values[row] if values[row] > peaks[row] else peaks[row]
        for source in range(inputs):
            values, terms = batch.values[layer, source], batch.terms[layer, source]
            for row in range(count):
                value = values[row]
                terms[row] = exp((value - peaks[row]) * coldness) if microstate else value
        for edge in range(inputs * units):
            factors[edge] = exp(weights[edge] * coldness) if microstate else weights[edge]
        offset = log(float(inputs)) if layers.centred else 0.0
        for unit in range(units):
            sums, outputs = batch.sums[layer, unit], batch.values[layer + 1, unit]
            _fill(sums, 0.0, count)
            for source in range(inputs):
                factor = factors[unit * inputs + source]
                _add_multiple(sums, factor, batch.terms[layer, source], count)
            for row in range(count):
                outputs[row] = sums[row]
            if microstate:
                for row in range(count):
                    outputs[row] = (log(outputs[row]) - offset) * layers.temperature + peaks[row]
            if layer < last_layer:
                for row in range(count):
                    outputs[row] = tanh(outputs[row])


@kernel
def backward(layers: Layers, batch: Batch, count: int) -> None:
    """After `forward`: from `batch.errors[-1]` to `batch.gradient`."""
    first, last_layer = len(layers.weights), len(layers.widths) - 2
    for layer in range(last_layer, -1, -1):
        inputs, units = layers.widths[layer] + 1, layers.widths[layer + 1]
        microstate = layers.microstate and layer < last_layer
        first -= inputs * units
        for unit in range(units):
            errors, outputs = batch.errors[layer + 1, unit], batch.values[layer + 1, unit]
            if layer < last_layer:
                for row in range(count):
                    errors[row] *= 1 - outputs[row] * outputs[row]
            if microstate:
                sums = batch.sums[layer, unit]
                for row in range(count):
                    errors[row] /= sums[row]
            for source in range(inputs):
                edge = first + unit * inputs + source
                slope = _dot(errors, batch.terms[layer, source], count)
                batch.gradient[edge] = slope * batch.factors[edge] if microstate else slope
        for source in range(inputs - 1 if layer else 0):
            earlier, terms = batch.errors[layer, source], batch.terms[layer, source]
            _fill(earlier, 0.0, count)
            for unit in range(units):
                factor = batch.factors[first + unit * inputs + source]
                _add_multiple(earlier, factor, batch.errors[layer + 1, unit], count)
            if microstate:
                for row in range(count):
                    earlier[row] *= terms[row]


@kernel
def descend(weights: Floats, gradient: Floats, adam: Adam) -> None:
    """One step of Adam (Kingma and Ba, 2015)."""
    adam.decayed[0] *= adam.gradient_decay
    adam.decayed[1] *= adam.square_decay
    rate, unbias = adam.rate / (1 - adam.decayed[0]), 1 / (1 - adam.decayed[1])
    for edge in range(len(weights)):
        slope = gradient[edge]
        mean = adam.gradient_decay * adam.means[edge] + (1 - adam.gradient_decay) * slope
        square = adam.square_decay * adam.squares[edge] + (1 - adam.square_decay) * slope * slope
        adam.means[edge], adam.squares[edge] = mean, square
        weights[edge] -= rate * mean / (math.sqrt(square * unbias) + adam.epsilon)


@kernel
def train(
    layers: Layers, batch: Batch, adam: Adam, inputs: Floats, targets: Floats, order: Ints
) -> None:
    """A step down the mean squared error of each batch of the rows in `order`."""
    size, output = len(batch.peaks), len(layers.widths) - 1
    for first in range(0, len(order), size):
        count = min(size, len(order) - first)
        for row in range(count):
            for source in range(inputs.shape[1]):
                batch.values[0, source, row] = inputs[order[first + row], source]
        forward(layers, batch, count)
        for row in range(count):
            miss = batch.values[output, 0, row] - targets[order[first + row]]
            batch.errors[output, 0, row] = 2 * miss / count
        backward(layers, batch, count)
        descend(layers.weights, batch.gradient, adam)
