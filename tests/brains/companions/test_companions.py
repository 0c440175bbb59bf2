"""What every companion brain promises, tried without the engine."""

import numpy as np
import pytest
from safetensors.numpy import load, save

from flytrader.brains.companions.flyhash.brain import FlyHash
from flytrader.brains.companions.forager.brain import Forager
from flytrader.brains.companions.network.brain import Classical, Microstate
from flytrader.brains.inputs.ranks import normal_scores
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.timeline import timeline_of
from flytrader.core.errors import DataError
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.simulated import simulated_market
from flytrader.studies.configure import configure

SMALL = {
    "costs.min_turnover": 0,
    "network.train_weeks": 12,
    "network.validation_weeks": 4,
    "network.first_fit_weeks": 7,
    "network.refit_weeks": 7,
    "network.stocks_per_week": 30,
    "network.epochs": 3,
    "forager.units": 64,
}
UNFITTED_RANKS = {"network.first_fit_weeks": 0}
every_brain = pytest.mark.parametrize("kind", [FlyHash, Forager, Microstate, Classical])


@pytest.fixture(scope="module")
def market():
    return simulated_market(stocks=60, start="2020-01-01", end="2021-12-31")


def timeline(market, first=0):
    settings = configure(SMALL)
    universe = universe_of(panel_of(market, settings.rules), settings.costs)
    return timeline_of(universe, np.arange(260 + 5 * first, len(universe.panel.dates), 5))


def built(kind, weeks, seed=0, **settings):
    brain = kind(configure(SMALL | settings, seed=seed), weeks.input_names)
    brain.prepare(weeks)
    return brain


def outcome(week, excess, position=None):
    zeros = np.zeros(len(week))
    position = np.arange(len(week)) < 5 if position is None else position
    return Outcome(week, excess, excess, position + zeros, zeros, zeros, 0.0)


def noise(week):
    excess = np.random.default_rng(week.date.toordinal()).normal(size=len(week))
    excess[::9] = np.nan
    return excess


def taught(brain, weeks, stop=None, excess=noise):
    """Each week's scores, given before that week's outcome."""
    scores = []
    for number in range(len(weeks) if stop is None else stop):
        week = Week(weeks, number)
        scores.append(brain(week))
        brain.learn(outcome(week, excess(week)))
    return scores


def same(left, right):
    return all(a.tobytes() == b.tobytes() for a, b in zip(left, right, strict=True))


@every_brain
def test_untrained_scores_are_finite_and_distinct_and_learning_moves_them(kind, market):
    weeks = timeline(market)
    brain, last = built(kind, weeks, **UNFITTED_RANKS), Week(weeks, len(weeks) - 1)
    untrained = brain(last)
    assert np.isfinite(untrained).all()
    assert len(set(untrained)) >= len(last) - 1 > 40  # a newcomer may tie with the median
    taught(brain, weeks, 20)
    assert np.isfinite(brain(last)).all()
    assert not np.array_equal(brain(last), untrained)


@every_brain
@pytest.mark.parametrize("pause", [3, 24])
def test_a_restored_brain_continues_bit_for_bit_on_another_timeline(kind, pause, market):
    weeks, rest = timeline(market), timeline(market, pause)
    options = {"forager.sample": True, "flyhash.forgetting": 0.01}
    whole = taught(built(kind, weeks, **options), weeks)
    first, second = built(kind, weeks, **options), built(kind, rest, **options)
    taught(first, weeks, pause)
    state = first.state()
    first.prepare(rest)
    taught(first, rest, 9)  # a state is a copy, which later learning leaves alone
    second.restore(load(save(state)))
    assert same(taught(second, rest), whole[pause:])


@every_brain
def test_a_default_state_is_under_two_megabytes(kind, market):
    assert len(save(kind(configure(), timeline(market).input_names).state())) < 2e6


@every_brain
@pytest.mark.parametrize("change", [{"seed": 1}, {"brain.wiring_seed": 0}])
def test_other_wiring_scores_differently_and_refuses_the_state(kind, change, market):
    weeks = timeline(market)
    brain, twin = (built(kind, weeks, **UNFITTED_RANKS, **keys) for keys in ({}, change))
    assert not np.array_equal(brain(Week(weeks, 0)), twin(Week(weeks, 0)))
    with pytest.raises(DataError, match="other wiring"):
        twin.restore(brain.state())


@every_brain
def test_a_state_of_other_sizes_or_another_brain_or_with_nan_is_refused(kind, market):
    weeks = timeline(market)
    brain = built(kind, weeks)
    sizes = {"flyhash.cells": 500, "forager.units": 50, "network.first_layer": 9}
    with pytest.raises(DataError, match="other sizes"):
        brain.restore(built(kind, weeks, **sizes).state())
    with pytest.raises(DataError, match="another brain's"):
        brain.restore(built(FlyHash if kind is Forager else Forager, weeks).state())
    state = brain.state()
    state["sums" if kind is FlyHash else "weights"].flat[0] = np.nan
    with pytest.raises(DataError, match="damaged"):
        brain.restore(state)


def test_one_network_refuses_the_others_state(market):
    weeks = timeline(market)
    with pytest.raises(DataError, match="other wiring"):
        built(Microstate, weeks).restore(built(Classical, weeks).state())


@every_brain
def test_the_thread_count_changes_nothing(kind, monkeypatch):
    runs = []
    for threads in "13":
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        weeks = timeline(simulated_market(stocks=400, start="2020-01-01", end="2021-03-15"))
        runs.append(taught(built(kind, weeks), weeks))
    assert same(*runs)


@every_brain
def test_empty_weeks_and_unknown_outcomes_are_harmless(kind, market):
    weeks = timeline_of(timeline(market).universe, np.arange(0, 400, 10))
    assert weeks.count(0) == 0
    keys = UNFITTED_RANKS | {"forager.sample": True, "flyhash.min_coverage": 0.1}
    brain = built(kind, weeks, **keys)
    scores = taught(brain, weeks, excess=lambda week: np.full(len(week), np.nan))
    assert [len(week) for week in scores] == np.diff(weeks.starts).tolist()
    assert np.isfinite(np.concatenate(scores)).all()


@pytest.mark.parametrize(
    ("kind", "settings", "signal"),
    [
        (Classical, {}, lambda week: -week.close[-1] / week.close[-6]),
        (Microstate, {"network.centred": True}, lambda week: -week.close[-1] / week.close[-6]),
        (Classical, {"network.inputs": "standard"}, lambda week: week.input("volatility")),
        (FlyHash, {"flyhash.rejected_weight": 1}, lambda week: week.close[-1] / week.close[-60]),
        (Forager, {"forager.learning_rate": 0.3}, lambda week: week.input("return_1m")),
    ],
)
def test_a_planted_signal_is_learned_with_either_sign(kind, settings, signal, market):
    weeks = timeline(market)
    settings = settings | {"network.epochs": 30, "network.learning_rate": 0.01}
    for sign in (1, -1):

        def excess(week, sign=sign):
            return sign * normal_scores(signal(week))

        scores = taught(built(kind, weeks, **settings), weeks, excess=excess)
        late = range(len(weeks) - 10, len(weeks))
        assert np.mean([np.corrcoef(scores[n], excess(Week(weeks, n)))[0, 1] for n in late]) > 0.4


@pytest.mark.parametrize(
    ("first", "unknown", "fits"),
    [(3, 0, [3, 6, 12, 20, 40]), (3, 6, [10, 12, 20, 40]), (25, 0, [25, 40]), (0, 0, [20, 40])],
)
def test_a_network_fits_once_it_can_and_scores_nothing_before(first, unknown, fits, market):
    weeks, changes = timeline(market), []
    brain = built(Classical, weeks, **{"network.first_fit_weeks": first, "network.refit_weeks": 20})
    for number in range(50):
        week, before = Week(weeks, number), brain.state()["weights"]
        assert (np.isnan(brain(week)) == bool(first and number < fits[0])).all()
        brain.learn(outcome(week, noise(week) + (np.nan if number < unknown else 0)))
        if not np.array_equal(before, brain.state()["weights"]):
            changes.append(number + 1)
    assert changes == fits


def test_a_network_forgets_outcomes_older_than_its_window(market):
    weeks = timeline(market)

    def scores(flipped):
        def excess(week):
            return -noise(week) if week.number == flipped else noise(week)

        return taught(built(Classical, weeks), weeks, 29, excess)[28:]

    # The fit after 28 outcomes trains on 11 to 22, skips 23 and validates on 24 to 27.
    usual = scores(None)
    assert [same(scores(n), usual) for n in (10, 11, 22, 23)] == [True, False, False, True]


def test_a_network_says_which_inputs_the_prices_cannot_give(market):
    assert "have no" not in " ".join(built(Classical, timeline(market)).notes)
    weeks = timeline(Market.from_frames(market.frame("close"), volume=market.frame("volume")))
    brain = built(Classical, weeks)
    assert "no open or high or low" in brain.notes[0]
    assert np.isfinite(taught(brain, weeks, 9)[-1]).all()


def test_foragers_reward_is_its_books_mean_and_no_book_teaches_nothing(market):
    weeks = timeline(market)
    brain, week = built(Forager, weeks), Week(weeks, 0)
    excess, position = np.zeros((2, len(week)))
    excess[:4] = 1.0, -2.0, np.nan, 9.0
    untrained = brain(week)
    brain.learn(outcome(week, excess, position))
    assert np.array_equal(brain(week), untrained)
    position[:3] = 1, -1, 1
    brain.learn(outcome(week, excess, position))
    assert brain.feelings() == {"reward_baseline": pytest.approx(0.1 * 1.5)}
    by_hand = built(Forager, weeks).circuit
    by_hand.replay(week.inputs[3], week.inputs[1], 1.5)
    assert np.array_equal(brain(week), by_hand.goodness(week.inputs))


def test_flyhash_scores_by_the_mean_codes_whether_kept_or_streamed(market, monkeypatch):
    weeks = timeline(market)
    brain, codes, labels = built(FlyHash, weeks), [], []
    kept = taught(brain, weeks, 4)
    for week in (Week(weeks, number) for number in range(4)):
        closes = market.frame().loc[: week.date, week.tickers].tail(128).ffill().bfill()
        days = np.linspace(0, 127, 155)
        charts = [
            np.interp(days, range(128), (c - c.mean()) / c.std(ddof=0)) for _, c in closes.items()
        ]
        drives = np.array(charts) @ brain.hasher.wiring.dense()
        codes.append(np.argsort(np.argsort(-drives, kind="stable")) < 96)
        labels.append(noise(week))
    seen, excess = np.concatenate(codes[:3]), np.concatenate(labels[:3])
    readout = seen[excess > 0].mean(axis=0) - 0.5 * seen[excess <= 0].mean(axis=0)
    np.testing.assert_allclose(kept[3], codes[3] @ readout)
    monkeypatch.setattr("flytrader.brains.companions.flyhash.brain.KEPT_BYTES", 0)
    assert same(taught(built(FlyHash, weeks), weeks, 4), kept)


@pytest.mark.parametrize("kind", [FlyHash, Forager])
def test_random_wiring_is_declared(kind, market):
    assert "seeded random wiring" in built(kind, timeline(market)).notes[0]


def test_untrained_forager_follows_input_length_on_the_larval_brain(market, shared):
    weeks, larva = (
        timeline(market),
        {"forager.connectome": shared / "connectomes/graph.parquet"},
    )
    brain, week = built(Forager, weeks, **larva), Week(weeks, 0)
    assert "2,952 neurons and 110,677 edges" in brain.notes[0]
    assert np.corrcoef(brain(week), np.linalg.norm(week.inputs, axis=1))[0, 1] > 0.98
    twin = built(Forager, weeks, **larva, **{"brain.wiring_seed": 1})
    ours, theirs = brain.circuit.edges, twin.circuit.edges
    assert "shuffle" in twin.notes[0]
    assert np.array_equal(ours.starts, theirs.starts)
    assert np.array_equal(np.bincount(ours.sources), np.bincount(theirs.sources))
    assert np.mean(ours.sources == theirs.sources) < 0.01


def test_flyhash_runs_on_flywire_and_its_twin_keeps_each_cells_inputs(market, shared):
    weeks, real = timeline(market), {"flyhash.connectome": shared / "connectomes/pn_kc.csv"}
    brain, twin = (built(FlyHash, weeks, **real, **{"brain.wiring_seed": s}) for s in (None, 1))
    assert "114 projection neurons, 2,328 Kenyon cells and 9,841 edges" in brain.notes[0]
    assert np.isfinite(taught(brain, weeks, 3)[-1]).all()
    assert np.array_equal(brain.hasher.wiring.fan_ins, twin.hasher.wiring.fan_ins)
    assert (brain.hasher.wiring.dense() * twin.hasher.wiring.dense()).sum() < 1000
    counted = built(FlyHash, weeks, **real, **{"flyhash.synapse_counts": True})
    assert counted.hasher.wiring.weights.sum() == 135_797
    dealt = built(FlyHash, weeks, **real, **{"flyhash.order_seed": 1}).hasher.wiring.dense()
    by_id = brain.hasher.wiring.dense()
    assert dealt.tolist() != by_id.tolist()
    assert sorted(dealt.tolist()) == sorted(by_id.tolist())


def test_flyhash_gives_the_median_to_a_stock_with_too_few_closes(market):
    weeks = timeline(market)
    week = Week(weeks, len(weeks) - 1)
    scores, short = built(FlyHash, weeks)(week), np.isfinite(week.close[-128:]).sum(axis=0) < 96
    assert short.any()
    assert (scores[short] == np.median(scores[~short])).all()
