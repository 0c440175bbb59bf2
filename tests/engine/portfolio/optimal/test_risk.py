import numpy as np
import pytest

from flytrader.engine.portfolio.optimal.risk import LEAST_SPECIFIC_SHARE, risk_of


def returns_of(stocks, days=250, factors=3):
    rng = np.random.default_rng(0)
    loadings = rng.normal(0, 0.008, (factors, stocks))
    loadings[0] = rng.uniform(0.008, 0.014, stocks)
    return rng.normal(size=(days, factors)) @ loadings + rng.normal(0, 0.012, (days, stocks))


def covariance(returns, factors=10):
    risk = risk_of(returns, np.arange(returns.shape[1]), factors)
    return risk.loadings @ risk.loadings.T + np.diag(risk.specific)


def plain_covariance(returns, factors):
    """Probabilistic PCA of the correlations, by a full decomposition."""
    moments = returns.T @ returns / len(returns)
    scales = np.sqrt(np.outer(*[np.diag(moments)] * 2))
    values, vectors = np.linalg.eigh(moments / scales)
    kept = vectors[:, -factors:]
    model = kept * (values[-factors:] - values[:-factors].mean()) @ kept.T
    np.fill_diagonal(model, 1)
    return model * scales


@pytest.mark.parametrize(
    ("stocks", "factors", "error"), [(12, 3, 1e-9), (16, 10, 1e-9), (203, 3, 0.01), (40, 30, 1e-6)]
)
def test_it_is_probabilistic_pca(stocks, factors, error):
    returns = returns_of(stocks)
    expected = plain_covariance(returns, factors)
    assert np.abs(covariance(returns, factors) - expected).max() < error * expected.max()


@pytest.mark.parametrize("stocks", [1, 2, 5])
def test_fewer_stocks_than_factors_keep_their_sample_covariance(stocks):
    returns = returns_of(stocks)
    assert covariance(returns) == pytest.approx(returns.T @ returns / 250, rel=1e-8)


def test_other_columns_change_no_bit():
    returns, columns = returns_of(60), np.arange(0, 60, 2)
    among, alone = (
        risk_of(returns, columns, 10),
        risk_of(returns[:, columns].copy(), columns // 2, 10),
    )
    assert all(map(np.array_equal, among, alone))


@pytest.mark.parametrize("known", [0, 1, 5, 60])
def test_a_new_listing_is_neither_safe_nor_a_diversifier(known):
    returns = returns_of(100, factors=1)
    returns[: 250 - known, 0] = np.nan
    model = covariance(returns)
    assert 0.6 < model[0, 0] / np.diag(model)[1:].mean() < 1.6
    assert 0.6 < model[0, 1:].mean() / model[1:, 1:].mean() < 1.6


def test_scattered_gaps_change_little():
    returns = returns_of(100)
    holed = np.where(np.random.default_rng(1).random(returns.shape) < 0.05, np.nan, returns)
    whole = covariance(returns)
    assert np.linalg.norm(covariance(holed) - whole) < 0.15 * np.linalg.norm(whole)


@pytest.mark.parametrize("days", [0, 1, 3, 9, 250])
@pytest.mark.parametrize("fault", ["twins", "stale", "all stale", "all missing", "infinite"])
def test_no_stock_is_ever_riskless(days, fault):
    returns = returns_of(20, days)
    match fault:
        case "twins":
            returns[:] = returns[:, :1]
        case "stale":
            returns[:, 3] = 0
        case "infinite":
            returns[:1, 3] = np.inf
        case _:
            returns[:] = 0 if fault == "all stale" else np.nan
    risk = risk_of(returns, np.arange(20), 10)
    assert (risk.volatility > 1e-4).all()
    assert (risk.specific >= 0.999 * LEAST_SPECIFIC_SHARE * risk.volatility**2).all()
    assert (risk.loadings**2).sum(axis=1) + risk.specific == pytest.approx(risk.volatility**2)
