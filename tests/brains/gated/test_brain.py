"""The gated brain against plain NumPy, without the engine."""

import numpy as np
import pytest
from safetensors.numpy import load, save
from scipy.special import softmax
from scipy.stats import norm, rankdata

from flytrader.brains.account import Account
from flytrader.brains.gated.brain import Gated
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.timeline import timeline_of
from flytrader.core.errors import DataError, SettingsError
from flytrader.costs.universe import universe_of
from flytrader.data.market import Market
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.simulated import simulated_market
from flytrader.studies.configure import configure

FREE = {"gated.cost_weight": 0}
BY_OUTCOME = {"rules.true_tolls": False}
READOUTS_ALONE = {"gated.horizon_days": 0}


@pytest.fixture(scope="module")
def market():
    return simulated_market(stocks=60, start="2020-01-01", end="2021-09-30")


def weeks_of(market, first_row=260):
    settings = configure({"costs.min_turnover": 0})
    universe = universe_of(panel_of(market, settings.rules), settings.costs)
    timeline = timeline_of(universe, np.arange(first_row, len(universe.panel.dates), 5))
    return [Week(timeline, number) for number in range(len(timeline))]


def holding(week, weights):
    """That week, with these weights in its first stocks. A trade costs 0.3%, and taxes 0.4%."""

    class Held(Account):
        def positions(self):
            stocks = week._columns[: len(weights)]
            return super().positions()._replace(stocks=stocks, weights=np.array(weights))

        def trade_costs(self, stocks):
            return np.full(len(stocks), 0.003)

        def taxes(self, stocks):
            return np.full(len(stocks), 0.004)

    return Week(week._timeline, week.number, Held())


def reshaped(market, change):
    return Market.from_frames(change(market.frame()), volume=change(market.frame("volume")))


def built(week, settings=None):
    brain = Gated(configure(settings), week.input_names)
    brain.prepare(week._timeline)
    return brain


def outcome(week):
    random = np.random.default_rng(week.date.toordinal())
    returns, cost = random.normal(size=len(week)), random.uniform(0.01, 0.2, len(week))
    position = random.choice([-1.0, 0, 0, 0, 1], len(week))
    excess = np.where(np.arange(len(week)) % 9, returns, np.nan)
    return Outcome(week, returns, excess, position, 0 * cost, cost, 0.0)


def taught(brain, weeks):
    """Each week's scores, given before that week's outcome."""
    brain.prepare(weeks[0]._timeline)
    scores = []
    for week in weeks:
        scores.append(brain(week))
        brain.learn(outcome(week))
    return scores


def plain_gates(weeks):
    """The gates in the last of these weeks."""
    payoffs = [
        (
            week.input("trend_payoff")[0],
            week.input("reversion_payoff")[0],
            -3 * np.mean(week.input("volatility") * week.input("momentum_12_1")),
        )
        for week in weeks
    ]
    ages = np.array([(weeks[-1].date - week.date).days for week in weeks])
    means = np.average(payoffs, axis=0, weights=np.exp(-ages / 364))
    return softmax(10 * np.append(0, means - [0.3, 0.35, 0.21]))


def plain_evidence(weeks):
    rows, targets = [], []
    for number, week in enumerate(weeks):
        known = np.isfinite(outcome(week).excess)
        rows.append(np.kron(plain_gates(weeks[: number + 1]), week.inputs[known]))
        ranks = rankdata(outcome(week).returns[known])
        targets.append(norm.ppf((ranks - 0.5) / len(ranks)).clip(-2.5, 2.5))
    rows = np.concatenate(rows)
    return rows.T @ rows, rows.T @ np.concatenate(targets)


def plain_forecast(gram, moment, weeks):
    return np.kron(plain_gates(weeks), weeks[-1].inputs) @ np.linalg.solve(gram, moment)


PRIOR = np.kron(np.linalg.inv(0.005**2 * (np.eye(4) + 1)), np.eye(22))


def test_forecasts_are_the_posterior_mean_of_a_regression_on_gated_inputs(market):
    weeks = weeks_of(market)
    brain = built(weeks[0], FREE | READOUTS_ALONE)
    gram, moment = plain_evidence(weeks[:-1])
    expected = plain_forecast(gram + 0.1 * PRIOR, moment, weeks)
    np.testing.assert_allclose(taught(brain, weeks)[-1], expected, atol=1e-10)
    np.testing.assert_allclose(list(brain.feelings().values()), plain_gates(weeks))


@pytest.mark.parametrize("move", ["back in time", "to other stocks"])
def test_another_market_clears_gates_and_tolls_and_outweighs_the_last(move, market):
    first = weeks_of(market)[:15]
    if move == "back in time":
        second = weeks_of(market, 262)[:8]
    else:
        second = weeks_of(reshaped(market, lambda frame: frame.add_prefix("X")))[15:23]
    (gram, moment), (new_gram, new_moment) = plain_evidence(first), plain_evidence(second[:-1])
    paying, free = built(first[0], BY_OUTCOME), built(first[0], FREE | READOUTS_ALONE)
    for brain in (paying, free):
        taught(brain, first)
    on_arrival = plain_forecast(gram + PRIOR, moment, second[:1])
    np.testing.assert_allclose(taught(paying, second)[0], on_arrival, atol=1e-10)
    later = plain_forecast(new_gram + 0.1 * (gram + PRIOR), new_moment + 0.1 * moment, second)
    np.testing.assert_allclose(taught(free, second)[-1], later, atol=1e-10)


@pytest.mark.parametrize(("every", "days"), [(5, 5), (1, 1), ("friday", 5), ("month_end", 21)])
@pytest.mark.parametrize(
    ("short", "last", "sides"),
    [("basket", 0, [1, -1, -1]), ("basket", -0.2, [2, 0, -2]), ("names", 0, [2, 0, 0])],
)
def test_tolls_are_the_accounts_costs_over_a_periods_volatility(
    short, last, sides, every, days, market
):
    week = holding(weeks_of(market)[1], [0.5, 0, last])
    paying, free = (
        built(week, {"gated.cost_weight": weight, "book.short": short, "schedule.every": every})
        for weight in (0.5, 0)
    )
    unit = np.nanstd(week.returns[-60:][:, :3], axis=0, ddof=1) * np.sqrt(days)
    expected = 0.5 * (0.003 + 0.004 / 2) / unit * sides
    np.testing.assert_allclose((paying(week) - free(week))[:3], expected, atol=1e-15)


@pytest.mark.parametrize(
    ("short", "tolls"),
    [("basket", [0.05, -0.1, -0.15, -0.15]), ("names", [0.1, 0, 0, -0.3])],
)
def test_an_outcomes_tolls_favour_its_book_and_an_unknown_cost_is_the_dearest(short, tolls, market):
    first, second, third = weeks_of(market)[:3]
    assert first.tickers[:4] == second.tickers[:4]
    lesson = outcome(first)
    lesson.position[:4] = 1, 0, 0, -(short == "names")
    lesson.trade_cost[:4] = 0.1, 0.2, np.nan, 0.3
    settings = BY_OUTCOME | {"book.short": short}
    paying, free = (built(first, settings | {"gated.cost_weight": w}) for w in (0.5, 0))
    for brain in (paying, free):
        brain(first)
        brain.learn(lesson)
    np.testing.assert_allclose((paying(second) - free(second))[:4], tolls, atol=1e-15)
    assert np.array_equal(paying(third), free(third))  # no outcome came, so the book is unknown


def test_tolls_follow_tickers_when_columns_move_and_a_newcomer_pays_the_median(market):
    later = weeks_of(market)[1]
    before = weeks_of(reshaped(market, lambda frame: frame.drop(columns=later.tickers[0])))[0]
    scores = []
    for settings in (BY_OUTCOME, FREE):
        taught(brain := built(before, settings), [before])
        scores += taught(brain, [later])
    lesson = outcome(before)
    tolls = dict(zip(before.tickers, lesson.trade_cost * (2 * lesson.position - 1), strict=True))
    expected = [tolls.get(ticker, np.median(list(tolls.values()))) for ticker in later.tickers]
    np.testing.assert_allclose(scores[0] - scores[1], expected)


@pytest.mark.parametrize("decided", [False, True])
def test_a_restored_brain_continues_bit_for_bit_on_another_timeline(decided, market):
    weeks, rest = weeks_of(market), weeks_of(market, 260 + 5 * 9)
    whole = taught(built(weeks[0], BY_OUTCOME), weeks)
    first, second = built(weeks[0], BY_OUTCOME), built(rest[0], BY_OUTCOME | {"seed": 1})
    taught(first, weeks[:9])
    if decided:
        first(weeks[9])
    state = first.state()
    taught(first, weeks[9:])  # a state is a copy, which later learning leaves alone
    second.restore(load(save(state)))
    assert np.concatenate(taught(second, rest)).tobytes() == np.concatenate(whole[9:]).tobytes()


def test_a_state_without_a_horizon_keeps_its_readouts_and_goes_on_to_learn_what_lasts(market):
    weeks = weeks_of(market)
    before, after = built(weeks[0], READOUTS_ALONE), built(weeks[0])
    taught(before, weeks[:9])
    taught(after, weeks[:5])
    after.restore(before.state())
    old, new = taught(before, weeks[9:]), taught(after, weeks[9:])
    assert np.array_equal(old[0], new[0]) and not np.array_equal(old[-1], new[-1])
    state = after.state()
    del state["lasting.pairs"]
    with pytest.raises(DataError, match=r"lacks lasting\.pairs"):
        after.restore(state)


def test_a_state_of_other_inputs_or_another_brain_or_with_nan_is_refused(market):
    week = weeks_of(market)[0]
    state = built(week).state()
    with pytest.raises(DataError, match="other sizes"):
        Gated(configure(), (*week.input_names, "mine")).restore(state)
    with pytest.raises(DataError, match="other wiring or inputs"):
        Gated(configure(), week.input_names[::-1]).restore(state)
    with pytest.raises(DataError, match="another brain's"):
        built(week).restore({"weights": state["weights"]})
    state["present_evidence"][0, 0] = np.nan
    with pytest.raises(DataError, match="damaged"):
        built(week).restore(state)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"gated.sharpness": 100, "gated.calm_threshold": -10, "gated.memory_days": 0.01},
        {"gated.horizon_days": 1e-9},
        {"gated.horizon_days": 36_500},
        {"gated.trust": 0.001, "gated.shared_prior": 0.1, "gated.own_prior": 0.1},
    ],
)
def test_empty_weeks_short_histories_and_extreme_settings_give_finite_scores(settings, market):
    weeks = weeks_of(market, 0)
    assert not len(weeks[0])
    scores = taught(built(weeks[0], settings), weeks)
    assert list(map(len, scores)) == list(map(len, weeks))
    assert np.isfinite(np.concatenate(scores)).all()


@pytest.mark.parametrize("key", ["gated.trust", "gated.own_prior", "gated.memory_days"])
def test_a_setting_that_would_divide_by_zero_is_refused(key):
    with pytest.raises(SettingsError, match=key):
        configure({key: 0})
