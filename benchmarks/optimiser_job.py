"""The decisions that benchmarks/optimiser.py gives both optimisers. It needs only NumPy."""

import numpy as np

FACTORS, DECISIONS = 10, 30
CAP, COST, RISK_AVERSION = 0.05, 0.003, 5.0


def decisions(stocks):
    """Each week's forecast, loadings and specific variance, all for a quarter of a year.

    The forecasts fade as momentum does, and the risk model drifts a little.
    """
    rng = np.random.default_rng(0)
    loadings = rng.normal(0, 0.025, (stocks, FACTORS))
    loadings[:, 0] += 0.08
    specific = rng.uniform(0.08, 0.25, stocks) ** 2
    signal = rng.normal(size=stocks)
    for _ in range(DECISIONS):
        signal = 0.95 * signal + np.sqrt(1 - 0.95**2) * rng.normal(size=stocks)
        loadings = loadings + rng.normal(0, 0.002, loadings.shape)
        specific = specific * np.exp(rng.normal(0, 0.02, stocks))
        yield 0.05 * np.sqrt(specific) * signal, loadings, specific


def objective(decision, held, weights):
    forecast, loadings, specific = decision
    variance = np.sum((weights @ loadings) ** 2) + specific @ weights**2
    return forecast @ weights - RISK_AVERSION / 2 * variance - COST * np.abs(weights - held).sum()
