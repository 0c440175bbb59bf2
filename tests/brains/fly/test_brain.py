import numpy as np
import pytest

from flytrader import FEATURES, DataError, FlyBrain, SettingsError
from flytrader.brains.fly.settings import FlySettings
from tests.brains.fly.plain import PlainFly, random_week

UNUSUAL = FlySettings(
    cells=333,
    active=27,
    fan_in=9,
    weight_spread=0.5,
    curves=3,
    curve_span=1.0,
    direct=0.4,
    learning_rate=1.0,
    loss_aversion=3.5,
    fictive=0.8,
    homeostasis=0.05,
    resting_weight=0.2,
    max_weight=0.3,
    baseline_rate=0.2,
    gain_rate=0.3,
    initial_gain=0.01,
    fast_pain_rate=0.4,
    slow_pain_rate=0.07,
)


@pytest.mark.parametrize(
    ("settings", "name", "rows"),
    [
        (FlySettings(), "stock_brain", 70),
        (FlySettings(), "market_brain", 1),
        (UNUSUAL, "stock_brain", 9),
    ],
)
def test_weeks_of_learning_follow_the_plain_rule(settings, name, rows):
    brain, generator = FlyBrain(settings, name), np.random.default_rng(2)
    active = settings.active if name == "stock_brain" else settings.market_active
    plain = PlainFly(settings, brain.state()["pn_to_kc"], active)
    for love in [0, 0, 0.3, 1] * 5:
        inputs, *result = random_week(generator, rows, brain.inputs)
        activity = plain.activity(inputs)
        expected = plain.balance(activity), plain.score(activity)
        np.testing.assert_allclose(brain.decide(inputs), expected, rtol=0, atol=1e-12)
        brain.feel(inputs, *result, love=love)
        plain.learn(activity, *result, love)
    state = brain.state()
    for key, expected in {
        "w_long": plain.weights[1],
        "w_short": plain.weights[-1],
        "baselines": list(plain.baselines.values()),
        "gain": plain.gain,
        "pain_fast": plain.fast_pain,
        "pain_slow": plain.slow_pain,
    }.items():
        np.testing.assert_allclose(state[key], expected, rtol=0, atol=1e-13, err_msg=key)
    if settings is UNUSUAL:
        weights = np.concatenate((state["w_long"], state["w_short"]))
        assert (weights.min(), weights.max()) == (0, 0.3)


def test_one_loss_worked_by_hand():
    brain = FlyBrain()
    brain.feel(np.zeros(22), position=1, outcome=-1, cost=0.5)
    state = brain.state()
    # Long: 2 * (-1 - 0.5) = -3, less a baseline of -0.03. Short: 0.3 * 1, less 0.003.
    for key, step in (("w_long", -0.0297), ("w_short", 0.00297)):
        changes = state[key][:2000] - 1
        np.testing.assert_allclose(changes[changes != 0], [step * (1 - 2e-4)] * 100)
        assert state[key][2002] == pytest.approx(1 + step * (1 - 2e-4))  # the middle curve gives 1
    np.testing.assert_allclose(state["baselines"], [-0.03, 0.003])
    np.testing.assert_allclose([state["pain_fast"], state["pain_slow"]], [[0.3], [0.015]])


def test_an_untrained_brain_has_exactly_no_preference():
    inputs = random_week(np.random.default_rng(0), 100, len(FEATURES))[0]
    assert not np.any(FlyBrain().decide(inputs))


def test_empty_and_unknown_batches_change_nothing():
    brain = FlyBrain()
    brain.feel(*random_week(np.random.default_rng(0), 30))
    before = brain.state()
    assert brain.decide(np.empty((0, 22)))[1].shape == (0,)
    brain.feel(np.empty((0, 22)), [], [], love=1)
    brain.feel(np.ones((2, 22)), 1, [np.nan, np.inf])
    for key in before.keys() - {"happiness"}:
        np.testing.assert_array_equal(brain.state()[key], before[key])


def test_preferences_find_the_rewarded_inputs_and_leave_the_brain_alone():
    brain, generator = FlyBrain(), np.random.default_rng(3)
    for _ in range(40):
        inputs = generator.normal(size=(100, 22))
        brain.feel(inputs, position=0, outcome=inputs[:, 4] - inputs[:, 17])
    before = brain.state()
    slopes = brain.preferences()
    assert (slopes.argmax(), slopes.argmin()) == (4, 17)
    np.testing.assert_equal(brain.state(), before)
    sweep = np.linspace(-2, 2, 9)
    balance, _ = brain.decide(np.outer(sweep, np.arange(22) == 4))
    assert slopes[4] == pytest.approx(np.polyfit(sweep, balance, 1)[0])


def test_the_wiring_seed_takes_the_place_of_the_seed():
    def wiring(brain):
        return brain.state()["pn_to_kc"].tobytes()

    assert wiring(FlyBrain(FlySettings(wiring_seed=0), seed=5)) == wiring(FlyBrain())
    assert wiring(FlyBrain(seed=5)) != wiring(FlyBrain())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"X": np.zeros((3, 21))}, "rows by 22"),
        ({"X": np.full((3, 22), np.nan)}, "missing input as 0"),
        ({"X": "many"}, "numbers only"),
        ({"position": [1, 0]}, "one per row"),
        ({"position": 0.5}, "Each position"),
        ({"love": -1}, "love must be"),
    ],
)
def test_a_bad_batch_is_refused(change, words):
    with pytest.raises(DataError, match=words):
        FlyBrain().feel(**{"X": np.zeros((3, 22)), "position": 1, "outcome": 1} | change)


def test_an_unknown_brain_is_refused():
    with pytest.raises(SettingsError, match="market_brain"):
        FlyBrain(name="stock")
