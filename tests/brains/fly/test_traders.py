import copy
import pickle

import numpy as np
import pytest

from flytrader import FEATURES, BrainError, FlyBrain, Settings
from flytrader.brains.fly import ahead
from flytrader.brains.fly.codes import Encoder
from flytrader.brains.fly.traders import FlyPicker, FlyTimer
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.timeline import Timeline
from flytrader.core.pool import thread_count
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.worlds import make_world
from tests.brains.fly.plain import random_week

ROWS = np.array([10, *range(260, 400, 5)])  # no stock is eligible on the first
EVERY_WEEK = range(len(ROWS))


@pytest.fixture(scope="module")
def universe():
    settings = Settings()
    return universe_of(panel_of(make_world("news", 1).market, settings.rules), settings.costs)


@pytest.fixture
def timeline(universe):
    return Timeline(universe, ROWS, True, None, {})


@pytest.fixture
def encoded(monkeypatch):
    """The number of rows of each batch that gets encoded."""
    batches, fill = [], Encoder.fill

    def counting_fill(self, inputs, *rest):
        batches.append(len(inputs))
        fill(self, inputs, *rest)

    monkeypatch.setattr(Encoder, "fill", counting_fill)
    return batches


def outcome_of(week, rows, love=0.25):
    _, position, excess, cost = random_week(np.random.default_rng(week.number), rows)
    return Outcome(week, excess, excess, position, cost, cost, love)


def trade(brain, timeline, numbers=EVERY_WEEK):
    brain.prepare(timeline)
    said = []
    for week in (Week(timeline, number) for number in numbers):
        said.append(brain(week))
        brain.learn(outcome_of(week, np.size(said[-1])))
    return said


def test_the_picker_is_its_body_on_the_weeks_inputs(timeline):
    picker, body = FlyPicker(Settings(seed=4, brain={"love": 2}), FEATURES), FlyBrain(seed=4)
    said = trade(picker, timeline)
    assert [len(scores) for scores in said[:2]] == [0, 100]
    for number, scores in enumerate(said):
        week = Week(timeline, number)
        np.testing.assert_array_equal(scores, body.decide(week.inputs)[1])
        outcome = outcome_of(week, len(week))
        body.feel(week.inputs, outcome.position, outcome.excess, outcome.cost, love=0.5)
    np.testing.assert_equal(picker.state(), body.state())


def test_the_timer_compares_its_score_with_its_mood(timeline):
    said = trade(FlyTimer(Settings(brain={"short_threshold": 0.75}), FEATURES), timeline)
    body, mean, variance = FlyBrain(name="market_brain"), 0.0, 1.0
    for number, inputs in enumerate(timeline.market_inputs):
        (score,) = body.decide(inputs)[1]
        assert said[number] == pytest.approx((score - mean) / np.sqrt(variance + 1e-9) + 0.75)
        mean += 0.02 * (score - mean)
        variance += 0.02 * ((score - mean) ** 2 - variance)
        outcome = outcome_of(Week(timeline, number), 1)
        body.feel(inputs, outcome.position, outcome.excess, outcome.cost, love=0.25)
    assert np.std(said) > 0.1


@pytest.mark.parametrize("threads", ["1", "3"])
def test_streamed_codes_and_threads_change_nothing(universe, timeline, monkeypatch, threads):
    numbers = [*EVERY_WEEK, 3, 27, 0, 14]
    expected = trade(FlyPicker(Settings(), FEATURES), timeline, numbers)
    monkeypatch.setenv("FLYTRADER_THREADS", threads)
    for name, value in (
        ("KEPT_BYTES", 500_000),
        ("STREAMED_BYTES", 400_000 // thread_count()),
        ("_CHUNK_ROWS", 150),
    ):
        monkeypatch.setattr(ahead, name, value)
    sizes, empty = [], Encoder.empty
    monkeypatch.setattr(
        Encoder, "empty", lambda self, rows: sizes.append(rows) or empty(self, rows)
    )
    fresh = Timeline(universe, ROWS, True, None, {})
    np.testing.assert_equal(trade(FlyPicker(Settings(), FEATURES), fresh, numbers), expected)
    assert max(sizes) == 700


def test_codes_are_shared_by_brains_that_encode_alike(timeline, encoded):
    FlyPicker(Settings(), FEATURES).prepare(timeline)
    trade(FlyPicker(Settings(brain={"learning_rate": 0.5}), FEATURES), timeline)
    assert sum(encoded) == 2800
    for other in ({"active": 50}, {"curve_span": 2}, {"wiring_seed": 1}):
        FlyPicker(Settings(brain=other), FEATURES).prepare(timeline)
    assert sum(encoded) == 4 * 2800


def test_learning_from_an_unprepared_timeline_encodes_one_week(timeline, encoded):
    stranger, prepared = FlyPicker(Settings(), FEATURES), FlyPicker(Settings(), FEATURES)
    outcome = outcome_of(Week(timeline, 9), 100)
    stranger.learn(outcome)
    assert encoded == [100]
    prepared.prepare(timeline)
    prepared.learn(outcome)
    np.testing.assert_equal(stranger.state(), prepared.state())


@pytest.mark.parametrize("kind", [FlyPicker, FlyTimer])
def test_restored_and_copied_brains_carry_on_alike(timeline, kind):
    brain, restored = kind(Settings(seed=1), FEATURES), kind(Settings(seed=2), FEATURES)
    trade(brain, timeline)
    trade(restored, timeline)
    restored.restore(brain.state())
    twins = restored, copy.deepcopy(brain), pickle.loads(pickle.dumps(brain))
    expected = trade(brain, timeline)
    for twin in twins:
        np.testing.assert_equal(trade(twin, timeline), expected)


def test_feelings_and_caution(timeline):
    picker = FlyPicker(Settings(brain={"caution": 0.5, "love": 2}), FEATURES)
    assert picker.keep_factor == 1
    position, excess, cost = np.zeros((3, 100))
    position[:4], excess[:5], cost[0] = [1, -1, 1, 1], [2, -1, -3, np.nan, 9], 0.5
    excess[51:] = np.nan  # 50 rows are known, and three of them held: +1.5, +1 and -3
    picker.learn(Outcome(Week(timeline, 1), excess, excess, position, cost, cost, 0.25))
    expected = {"fast_pain": 0.012, "slow_pain": 0.0006, "happiness": 2.5 / 3, "love": 0.5}
    assert picker.feelings() == pytest.approx(expected)
    for fast, factor in ((0.5, 1), (1.5, 1.25), (9, 2)):
        picker.restore(picker.state() | {"pain_fast": np.array([fast]), "pain_slow": np.ones(1)})
        assert picker.keep_factor == factor
    carefree = FlyPicker(Settings(), FEATURES)
    carefree.restore(picker.state())
    assert carefree.keep_factor == 1


def test_mismatched_inputs_and_outcomes_are_refused(timeline):
    with pytest.raises(BrainError, match="reads 23 inputs, but was given 22"):
        FlyPicker(Settings(), (*FEATURES, "mine")).prepare(timeline)
    with pytest.raises(BrainError, match="needs 100"):
        FlyPicker(Settings(), FEATURES).learn(outcome_of(Week(timeline, 1), 99))
