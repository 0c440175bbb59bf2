"""The mushroom body in plain NumPy, from its definition, and hard cases for the encoder."""

import numpy as np

from flytrader.brains.sparse.wiring import Wiring, random_wiring


def fused_multiply_add(left, right, addend):
    """Float32 with a single rounding: the float64 sum is first rounded to odd."""
    product, addend = left.astype(float) * right, addend.astype(float)
    total = product + addend
    part = total - product
    lost = (product - (total - part)) + (addend - part)
    nudge = (lost != 0) & (total.view(np.int64) % 2 == 0)
    return np.where(nudge, np.nextafter(total, np.copysign(np.inf, lost)), total).astype(np.float32)


def plain_cells(matrix, responses, active):
    """The most driven cells, from a matrix of neurons by cells."""
    drives = np.zeros((len(responses), matrix.shape[1]), np.float32)
    for neuron, weights in enumerate(matrix):
        cells = np.flatnonzero(weights)
        drives[:, cells] = fused_multiply_add(
            responses[:, [neuron]], weights[cells], drives[:, cells]
        )
    return np.sort(np.argsort(-drives, axis=1, kind="stable")[:, :active], axis=1)


def plain_responses(inputs, curves=5, span=2.4):
    centres = np.linspace(-span, span, curves)
    tuned = np.exp(-0.5 * ((inputs[:, :, None] - centres) / (centres[1] - centres[0])) ** 2)
    return tuned.astype(np.float32).reshape(len(inputs), inputs.shape[1] * curves)


class PlainFly:
    def __init__(self, settings, matrix, active):
        self.fly, self.matrix, self.active = settings, matrix, active
        self.weights = {
            side: np.full(sum(matrix.shape), settings.resting_weight) for side in (1, -1)
        }
        self.baselines = {1: 0.0, -1: 0.0}
        self.gain, self.fast_pain, self.slow_pain = settings.initial_gain, 0.0, 0.0

    def activity(self, inputs):
        responses = plain_responses(inputs, self.fly.curves, self.fly.curve_span)
        bits = np.zeros((len(inputs), self.matrix.shape[1]))
        np.put_along_axis(bits, plain_cells(self.matrix, responses, self.active), 1, axis=1)
        return np.hstack((bits, self.fly.direct * responses.astype(float)))

    def balance(self, activity):
        long, short = (activity @ self.weights[side] / self.active for side in (1, -1))
        return (long - short) / (long + short + 1e-9)

    def score(self, activity):
        balance = self.balance(activity)
        self.gain += self.fly.gain_rate * (np.mean(balance**2) - self.gain)
        return balance / np.sqrt(self.gain + 1e-12)

    def learn(self, activity, position, outcome, cost, love):
        fly, known = self.fly, np.isfinite(outcome)

        def felt(result):
            return np.where(result > 0, result, fly.loss_aversion * result)

        for side, weights in self.weights.items():
            held = position == side
            if known.any():
                reward = np.where(
                    held, felt(side * outcome - cost), fly.fictive * felt(side * outcome)
                )
                self.baselines[side] += fly.baseline_rate * (
                    reward[known].mean() - self.baselines[side]
                )
                surprise = reward[known] - self.baselines[side]
                weights += fly.learning_rate / known.sum() * surprise @ activity[known]
                weights += fly.homeostasis * (fly.resting_weight - weights)
                weights.clip(0, fly.max_weight, out=weights)
            weights += fly.learning_rate * love / len(activity) * activity[held].sum(axis=0)
            weights.clip(0, fly.max_weight, out=weights)
        if known.any():
            pain = np.mean(fly.loss_aversion * np.maximum(cost - position * outcome, 0)[known])
            self.fast_pain += fly.fast_pain_rate * (pain - self.fast_pain)
            self.slow_pain += fly.slow_pain_rate * (pain - self.slow_pain)


def random_week(generator, rows, inputs=22):
    """Inputs, positions, outcomes with some unknown, and costs."""
    position = generator.choice([-1.0, 0.0, 0.0, 1.0], rows)
    outcome = np.where(generator.random(rows) < 0.1, np.nan, generator.normal(size=rows))
    cost = 0.1 * generator.random(rows) * np.abs(position)
    return generator.normal(size=(rows, inputs)).clip(-2.5, 2.5), position, outcome, cost


def hard_cases():
    """Name to (wiring, responses, active)."""
    generator = np.random.default_rng(0)

    def normal(*shape):
        return generator.normal(size=shape).astype(np.float32)

    def uneven(neurons, cells, weights):
        wired = generator.random((neurons, cells)) < generator.exponential(5 / neurons, cells)
        return Wiring.from_dense(wired * weights(size=wired.shape))

    published = random_wiring(110, 2000, 7, 0.2, 0)
    equal = random_wiring(110, 2000, 7, 0.0, 0)
    binary = uneven(155, 1912, lambda size: np.ones(size))
    counts = uneven(155, 700, lambda size: generator.geometric(0.1, size))
    signed = uneven(40, 333, generator.normal)
    tuned = plain_responses(normal(400, 22).clip(-2.5, 2.5))
    # Strong cells side by side, so that the best four of each sixteen miss most winners.
    clustered = Wiring(published.sources, published.weights * np.linspace(2, 1, 2000)[:, None], 110)
    scales = (10.0 ** generator.integers(-3, 4, (140, 1))).astype(np.float32)
    # Sixteen neighbours that differ only by round-off, and one cell just below them to set the cut.
    near = np.zeros((8, 128))
    near[:7, :16], near[7, 16] = generator.dirichlet(np.ones(7), 16).T, 1
    level = generator.uniform(0.9, 0.92, (600, 1))
    just_below = np.hstack((level.repeat(7, axis=1), level - generator.uniform(0, 0.003, (600, 1))))
    return {
        "published": (published, tuned, 100),
        "at the clip": (published, plain_responses(2.5 * np.sign(normal(130, 22))), 100),
        "a sudden shift": (published, np.vstack((tuned[:140], 0.3 * tuned[:140])), 100),
        "market brain": (random_wiring(50, 500, 7, 0.2, 1000), tuned[:, :50], 25),
        "heavy ties": (equal, plain_responses(normal(70, 22).round()), 100),
        "gaps of one bit": (equal, 1 + normal(70, 110).round() * np.float32(2**-22), 100),
        "all equal": (equal, np.ones((3, 110), np.float32), 100),
        "all zero": (published, np.zeros((65, 110), np.float32), 100),
        "clustered": (clustered, tuned[:129], 100),
        "a cut just too low": (Wiring.from_dense(near), just_below.astype(np.float32), 5),
        "binary": (binary, normal(140, 155), 96),
        "binary ties": (binary, normal(70, 155).round(), 96),
        "synapse counts": (counts, normal(140, 155), 140),
        "rows of every scale": (counts, scales * normal(140, 155), 35),
        "signed weights, unsigned responses": (signed, np.abs(normal(200, 40)), 17),
        "negative weights": (Wiring(published.sources, -published.weights, 110), tuned[:70], 100),
        "the ends of the range": (signed, np.float32(normal(200, 40) > normal(200, 1) * 3), 40),
        "negative drives": (published, -tuned[:70], 100),
        "signed weights": (signed, normal(200, 40), 17),
        "subnormal": (signed, normal(20, 40) * np.float32(1e-42), 17),
        "huge": (signed, normal(20, 40) * np.float32(1e13), 17),
        "one active": (signed, normal(130, 40), 1),
        "all active": (signed, normal(5, 40), 333),
        "most active": (signed, normal(70, 40), 300),
        "one cell": (Wiring([[0]], [[2.0]], 1), normal(3, 1), 1),
        "one input each": (random_wiring(9, 64, 1, 0.5, 3), normal(70, 9), 4),
        "wide fan-in": (random_wiring(110, 300, 50, 1.0, 4), tuned[:70], 15),
        "most cells": (random_wiring(10, 65_536, 2, 0.2, 5), normal(3, 10), 3000),
    }
