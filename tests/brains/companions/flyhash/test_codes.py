import numpy as np
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score

from flytrader.brains.companions.flyhash.charts import charts_at
from flytrader.brains.companions.flyhash.contrastive import (
    contrastive_slopes,
    encoded,
    train_encoder,
    views,
)
from flytrader.brains.companions.flyhash.prototypes import (
    dense_codes,
    held_out_scores,
    ordered_pairs,
    sparse_codes,
)
from flytrader.brains.companions.flyhash.settings import FlyhashSettings
from flytrader.core.arrays import frozen
from flytrader.studies.configure import configure


def test_charts_by_hand():
    close = frozen(np.array([[np.nan, 1, 1, np.nan, 3, np.nan, 3, 3, 9], [0.1] * 9]).T.copy())
    settings = FlyhashSettings(days=8, min_coverage=0.6)
    charts, usable = charts_at(close, np.array([7, 6, 8]), np.array([0, 0, 1]), settings, 15)
    assert usable.tolist() == [True, False, True]
    np.testing.assert_allclose(charts[0], [-1] * 7 + [0] + [1] * 7, atol=1e-7)
    assert not charts[1:].any()


def test_held_out_scores_match_refitting_without_each_group():
    random = np.random.default_rng(0)
    groups, accepted = np.sort(random.integers(0, 7, 60)), random.random(60) < 0.4
    cells = np.argsort(random.random((60, 20)))[:, :4].astype(np.uint16)
    values = random.normal(size=(60, 9)).astype(np.float32)
    for codes, dense in (
        (sparse_codes(cells, 20), np.eye(20)[cells].sum(axis=1)),
        (dense_codes(values), values.astype(float)),
    ):
        expected = [
            code
            @ (
                dense[(groups != g) & accepted].mean(0)
                - dense[(groups != g) & ~accepted].mean(0) / 2
            )
            for code, g in zip(dense, groups, strict=True)
        ]
        np.testing.assert_allclose(
            held_out_scores(codes, accepted, groups, 0.5), expected, atol=1e-12
        )


def test_a_group_that_holds_every_accepted_chart_is_not_scored():
    accepted, groups = np.array([True, False, False, False]), np.array([0, 0, 1, 2])
    scores = held_out_scores(dense_codes(np.eye(4)), accepted, groups, 0.5)
    assert np.isnan(scores).tolist() == [True, True, False, False]


def test_the_area_under_the_curve_matches_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    accepted = random.random(200) < 0.3
    scores = random.integers(0, 6, 200) + 1.0 * accepted
    scores[:10] = np.nan
    ordered, pairs = ordered_pairs(scores, accepted)
    np.testing.assert_allclose(ordered / pairs, roc_auc_score(accepted[10:], scores[10:]))


def test_the_contrastive_gradient_matches_finite_differences():
    def loss(codes):
        units = codes / np.linalg.norm(codes, axis=0)
        logits = units.T @ units / 0.1 - 1e9 * np.eye(6)
        return -log_softmax(logits, axis=1)[range(6), [3, 4, 5, 0, 1, 2]].mean()

    codes = np.random.default_rng(0).normal(size=(4, 6))
    steps = 1e-6 * np.eye(24).reshape(24, 4, 6)
    expected = [(loss(codes + step) - loss(codes - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(contrastive_slopes(codes, 0.1).ravel(), expected, atol=1e-7)


def test_an_unchanged_view_is_the_standardised_mean_of_each_four_days():
    charts = np.random.default_rng(0).normal(size=(3, 128))
    means = charts.reshape(3, 32, 4).mean(axis=2)
    expected = (means - means.mean(1, keepdims=True)) / means.std(1, keepdims=True)
    found = views(charts, FlyhashSettings(crop=0, warp=0, rescale=0), np.random.default_rng(1))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_training_helps_the_encoder_to_find_a_cropped_chart_again():
    walks = np.random.default_rng(0).normal(size=(2300, 128)).cumsum(axis=1)
    training, unseen = walks[300:], walks[:300]

    def found_again(steps):
        layers = train_encoder(training, configure({"flyhash.encoder_steps": steps}))
        cosines = encoded(layers, unseen[:, 16:]) @ encoded(layers, unseen).T
        return np.mean(cosines.argmax(axis=1) == np.arange(300))

    assert found_again(1000) > found_again(0) + 0.2
