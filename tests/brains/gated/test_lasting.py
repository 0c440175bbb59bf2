"""What lasts and what pays, on inputs whose persistence and pay are known."""

import numpy as np
import pytest
from scipy.stats import norm

from flytrader.brains.gated.lasting import Lasting

STOCKS = 300


def periods(persistence, pays, count, shared_noise=0.0, seed=0):
    """Autoregressive inputs, and returns in which each also has a pay-off of that period alone."""
    random, persistence = np.random.default_rng(seed), np.array(persistence)
    inputs = random.normal(size=(STOCKS, len(pays)))
    for _ in range(count):
        fresh = random.normal(size=inputs.shape)
        inputs = persistence * inputs + np.sqrt(1 - persistence**2) * fresh
        payoffs = pays + shared_noise * random.normal(size=len(pays))
        yield inputs, inputs @ payoffs + random.normal(size=STOCKS)


def taught(history, days=7, traded=0, horizon=364):
    """Its book holds 20 stocks, and swaps `traded` of them at each decision."""
    lasting = None
    for number, (inputs, targets) in enumerate(history):
        if lasting is None:
            lasting = Lasting(inputs.shape[1], horizon)
            lasting.forget(STOCKS)
        else:
            lasting.arrive(None, days)
        positions = np.roll(np.arange(STOCKS) < 20, number * traded).astype(float)
        lasting.learn(inputs, positions, inputs.T @ np.column_stack([inputs, targets]), STOCKS)
    return lasting


@pytest.mark.parametrize(("days", "traded"), [(7, 0), (7, 5), (7, 20), (1, 2), (30, 2)])
def test_an_input_is_worth_its_pay_in_each_period_that_it_and_the_holding_last(days, traded):
    persistence, pays = np.array([0.95, 0.0, 0.6, 0.99]), np.array([0.06, -0.08, 0.05, 0])
    lasting = taught(periods(persistence, pays, 1500), days, traded)
    survival = np.exp(-days / 364) * (1 - traded / 20)
    later = sum((survival * persistence) ** step for step in range(1, 2000))
    np.testing.assert_allclose(lasting.weights, pays * (0.5 + later), rtol=0.1, atol=0.003)
    assert lasting.readouts_share == pytest.approx(0.5)


def test_the_pays_are_three_posterior_means_of_one_input_paying():
    history = list(periods([0.9, 0.5, 0.0], [0.015, 0, -0.01], 60, shared_noise=0.03))
    history = [(inputs @ np.triu(np.ones((3, 3))) / 2, targets) for inputs, targets in history]
    payoffs = np.array([inputs.T @ targets / STOCKS for inputs, targets in history])
    gram = np.mean([inputs.T @ inputs / STOCKS for inputs, _ in history], axis=0)
    size = np.diag(gram)
    error = np.sqrt((60 * payoffs.var(axis=0) + 10 * 4 * size / STOCKS) / 70 / 60) / size
    pays, chances, prior = np.zeros(3), [], 0.02 * np.sqrt(28 / 7)
    for _ in range(3):
        slope = (payoffs.mean(axis=0) - gram @ pays) / size
        odds = 0.25 / 3 * norm.pdf(slope, 0, np.hypot(error, prior)) / norm.pdf(slope, 0, error)
        pays += odds / (1 + odds.sum()) * slope * prior**2 / (prior**2 + error**2)
        chances.append(odds.sum() / (1 + odds.sum()))
    lasting = taught(history, days=28, traded=20)  # nothing is kept, so no later period counts
    assert 0.05 < max(chances) < 0.95
    np.testing.assert_allclose(lasting.weights, pays / 2)
    assert lasting.readouts_share == pytest.approx(1 - max(chances) / 2)


def test_a_pay_off_that_swings_from_period_to_period_proves_nothing():
    """Taken stock by stock, most of these histories would show a pay beyond two standard errors."""
    histories = (periods([0.98] * 8, np.zeros(8), 200, 0.15, seed) for seed in range(10))
    assert np.median([taught(history).readouts_share for history in histories]) > 0.9


def test_pairs_follow_the_stocks_and_skip_newcomers_and_decisions_without_an_outcome():
    def learn(inputs, positions):
        lasting.learn(np.array(inputs)[:, None], np.array(positions), np.ones((1, 2)), 3)
        return lasting.arrays()["pairs"].ravel().tolist(), lasting.arrays()["holdings"].tolist()

    lasting = Lasting(1, np.inf)
    lasting.forget(3)
    learn([1.0, 2, 3], [1.0, -1, 1])
    lasting.arrive(np.array([1, -1, 0]), 7)
    expected = [2 * (2 * -4 + 1 * 5), 4 + 16 + 1 + 25], [2, 1]
    assert learn([-4.0, 9, 5], [1.0, 1, 1]) == expected
    lasting.arrive(None, 7)
    lasting.arrive(None, 7)
    assert learn([1.0, 1, 1], [0.0, 0, 0]) == expected
