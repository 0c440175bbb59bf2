from itertools import combinations

import numpy as np
import pytest
from arch.bootstrap import SPA, StationaryBootstrap
from scipy.stats import rankdata

from flytrader.reports.measures import overfitting
from flytrader.reports.measures.overfitting import (
    overfitting_probability,
    resampling_counts,
    superior_p,
)


def tries(seed, periods, count, together=0.7):
    rng = np.random.default_rng(seed)
    shared, own = rng.standard_t(5, (periods, 1)), rng.standard_t(5, (periods, count))
    return (together * shared + (1 - together) * own) * rng.uniform(0.005, 0.03, count)


def plain_pbo(gains, parts):
    """Step by step as in the paper."""
    pieces, logits = np.split(gains[len(gains) % parts :], parts), []
    for half in combinations(range(parts), parts // 2):
        inside = np.vstack([pieces[n] for n in half])
        outside = np.vstack([pieces[n] for n in range(parts) if n not in half])
        best = (inside.mean(axis=0) / inside.std(axis=0)).argmax()
        rank = rankdata(outside.mean(axis=0) / outside.std(axis=0))[best] / (gains.shape[1] + 1)
        logits.append(np.log(rank / (1 - rank)))
    return np.mean(np.less(logits, 0) + np.equal(logits, 0) / 2)


@pytest.mark.parametrize(("count", "parts"), [(2, 4), (7, 8), (30, 10), (4, 16)])
def test_pbo_equals_the_plain_method(count, parts, monkeypatch):
    monkeypatch.setattr(overfitting, "_NUMBERS_PER_CHUNK", 4000)
    gains = tries(count, 101, count)
    assert overfitting_probability(gains, parts) == pytest.approx(plain_pbo(gains, parts))


def test_pbo_by_hand():
    up, down = [2.0, 1.0], [-2.0, -1.0]
    assert overfitting_probability(np.array([up + down, down + up]).T, 2) == 1
    assert overfitting_probability(np.array([up + up, down + down]).T, 2) == 0


def test_equal_tries_count_once():
    gains = tries(0, 64, 3)
    assert overfitting_probability(gains[:, [0, 0, 0, 1, 2]]) == overfitting_probability(gains)
    assert np.isnan(overfitting_probability(gains[:, [0, 0]]))


@pytest.mark.parametrize("seed", range(3))
def test_the_p_equals_archs_on_the_same_resamples(seed, monkeypatch):
    monkeypatch.setattr(overfitting, "_NUMBERS_PER_CHUNK", 1500)
    gains, draws = tries(seed, 150, 12, 0.4), 300
    gains[:, :4] -= gains[:, :4].std(axis=0) / 3  # so poor that they keep their means
    peer = SPA(np.zeros(150), -gains, block_size=1, reps=draws, seed=seed)
    peer.compute()
    resamples = StationaryBootstrap(1, np.arange(150), seed=seed).bootstrap(draws)
    counts = np.array([np.bincount(rows, minlength=150) for (rows,), _ in resamples], float)
    assert peer.pvalues["consistent"] < peer.pvalues["upper"]
    expected = (1 + peer.pvalues["consistent"] * draws) / (1 + draws)
    assert superior_p(gains, counts) == pytest.approx(expected)


def test_copies_of_one_try_are_not_corrected_for():
    gains, counts = tries(1, 200, 1) + 0.001, resampling_counts(200, 500, 0)
    assert superior_p(np.tile(gains, 50), counts) == superior_p(gains, counts)
    assert np.isnan(superior_p(np.zeros((200, 3)), counts))


def test_without_an_edge_the_p_is_uniform_and_pbo_a_half():
    counts = resampling_counts(160, 200, 0)
    found = np.array([superior_p(tries(seed, 160, 20), counts) for seed in range(300)])
    assert 6 <= (found < 0.05).sum() <= 26 and found.mean() == pytest.approx(0.5, abs=0.06)
    pbos = [overfitting_probability(tries(seed, 160, 20), 8) for seed in range(300)]
    assert np.mean(pbos) == pytest.approx(0.5, abs=0.05)
