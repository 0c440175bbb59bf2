"""The tests that draw, against set arithmetic, separate backtests and known distributions."""

from itertools import pairwise

import numba
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chisquare

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.studies.luck import luck
from flytrader.studies.luck.luck import Trial, luck_of, never_short
from flytrader.studies.luck.pickers import RandomPickers
from flytrader.studies.luck.stand_ins import _below
from tests.hand_made import market as hand_market
from tests.hand_made import rough_market, run

NO_LUCK = {"luck.draws": 0, "rules.paired_test": False}
RULES = ("realistic", "published")


@pytest.fixture(scope="module")
def changing():
    """Stocks keep entering and leaving the eligible set."""
    return ft.simulated_market(1, 150, "2020-01-01", "2023-06-30")


def record_of(market, settings=None, **choices):
    return ft.backtest(market, settings=NO_LUCK | (settings or {}), **choices).record


def pickers_of(record, count=30, matched=False):
    plan = Trial(record, slice(None)).plan
    seeds = np.random.SeedSequence(5).generate_state(count, np.uint64)
    return plan, RandomPickers(record, plan, matched).plan(seeds)


def books(plan, account=0):
    """A set of (stock, is long) for each decision."""
    pairs = list(zip(plan.stocks[account].tolist(), (plan.weights > 0).tolist(), strict=True))
    return [set(pairs[first:stop]) for first, stop in pairwise(plan.starts)]


def trades(plan, account=0):
    """Joiners and leavers at each decision."""
    held = books(plan, account)
    before = [set(), *held[:-1]]
    return np.array([(len(b - a), len(a - b)) for a, b in zip(before, held, strict=True)])


def weights_frame(record, plan, account):
    table = np.zeros((len(plan.rows), record.panel.close.shape[1]))
    decision = np.repeat(np.arange(len(plan.rows)), np.diff(plan.starts))
    table[decision, plan.stocks[account]] = plan.weights
    return pd.DataFrame(table, record.panel.dates[plan.rows], record.panel.market.tickers)


def long_and_short(market, names, seed=0):
    rng, days = np.random.default_rng(seed), market.dates[5:-1:5]
    table = np.zeros((len(days), len(market.tickers)))
    for row in table:
        row[rng.choice(len(row), names, replace=False)] = rng.uniform(-1, 1, names) / names
    return pd.DataFrame(table, days, market.tickers)


def distinct(plan, account):
    held = [len({stock for stock, _ in book}) for book in books(plan, account)]
    return held == np.diff(plan.starts).tolist()


def alternating(week):
    return "short" if week.number % 7 < 2 else "long"


@pytest.mark.parametrize("matched", [False, True])
@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize(
    "book", [{}, {"book.short": "names"}, {"book.short": "names", "book.sides": "both"}]
)
def test_pickers_hold_distinct_eligible_stocks(changing, rules, matched, book):
    settings = {"book.size": 6} | book
    record = record_of(changing, settings, brain="momentum", market_brain=alternating, rules=rules)
    plan, drawn = pickers_of(record, matched=matched)
    rows = np.repeat(plan.rows, np.diff(plan.starts))
    assert record.timeline.universe.eligible[rows, drawn.stocks].all()
    assert all(distinct(drawn, account) for account in range(30))
    assert (drawn.stocks == plan.stocks).mean() < 0.2


@pytest.mark.parametrize("matched", [False, True])
def test_pickers_have_the_strategys_joiners_and_leavers_every_week(matched):
    settings = {"book.size": 4, "book.short": "names", "book.sides": "both"}
    record = record_of(exchangeable_market(0, 200, 500), settings, brain="reversal")
    plan, drawn = pickers_of(record, matched=matched)
    assert trades(plan)[1:].sum() > 100
    for account in range(30):
        assert (trades(drawn, account) == trades(plan)).all()


def test_forced_sales_do_not_make_pickers_trade_more_than_a_slow_strategy(changing):
    record = record_of(changing, {"book.size": 8}, brain="low-volatility")
    plan, drawn = pickers_of(record)
    own, theirs = trades(plan), np.array([trades(drawn, account) for account in range(30)])
    assert (theirs > own).any()
    assert theirs.sum() / 30 == approx(own.sum(), rel=0.04)


def test_a_gap_in_prices_does_not_make_pickers_trade_against_fixed_weights():
    market = ft.Market.from_frames(**rough_market(0, stocks=20))
    weights = pd.DataFrame(0.25, market.dates[20::5], market.tickers[3:7])
    plan, drawn = pickers_of(record_of(market, weights=weights, costs="none"))
    assert all((trades(drawn, account) == trades(plan)).all() for account in range(30))


def test_a_weight_that_cannot_be_bought_is_cash_for_the_pickers_too():
    close = {"A": [1, 2, 2], "B": [1, 2, 2], "LATE": [np.nan, np.nan, 1]}
    _, drawn = pickers_of(run(close, {0: {"A": 0.5, "LATE": 0.5}}).record)
    assert set(drawn.stocks[:, 1]) == {2}
    assert set(drawn.stocks[:, 0]) == {0, 1, 3}


def test_every_set_of_stocks_is_equally_likely_even_when_few_are_left():
    market = exchangeable_market(0, 30, 3)
    weights = pd.DataFrame(1 / 28, market.dates[:1], market.tickers[:28])
    _, drawn = pickers_of(record_of(market, weights=weights, costs="none"), 20_000)
    held = np.zeros((20_000, 30), bool)
    np.put_along_axis(held, drawn.stocks, True, axis=1)
    _, counts = np.unique(held, axis=0, return_counts=True)
    assert len(counts) == 30 * 29 / 2
    assert chisquare(counts).pvalue > 0.001
    assert chisquare(np.bincount(drawn.stocks[:, -1])).pvalue > 0.001


def test_later_weeks_are_uniform_over_the_eligible_stocks():
    record = record_of(exchangeable_market(0, 40, 330), {"book.size": 5}, brain="reversal")
    plan, drawn = pickers_of(record, 4000)
    last_book = drawn.stocks[:, plan.starts[-2] :]
    assert chisquare(np.bincount(last_book.ravel(), minlength=40)).pvalue > 0.001


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("names", [4, 12])
def test_a_pickers_return_is_that_of_a_backtest_of_its_stocks(rules, names):
    market = ft.Market.from_frames(**rough_market(3, stocks=12, days=120, yen=True))
    record = record_of(market, weights=long_and_short(market, names), rules=rules)
    _, drawn = pickers_of(record, 4)
    means = Trial(record, slice(None)).mean_returns(drawn)
    assert len(set(means)) == 4
    assert luck_of(record, draws=1).observed == approx(record.net.mean(), abs=1e-14)
    for account in range(4):
        assert distinct(drawn, account)
        alone = record_of(market, weights=weights_frame(record, drawn, account), rules=rules)
        assert means[account] == approx(alone.net.mean(), abs=1e-12)


def test_weights_on_every_stock_are_tested_unless_they_are_equal():
    market = exchangeable_market(0, 12, 200)
    record = record_of(market, weights=long_and_short(market, 12), costs="none")
    plan, drawn = pickers_of(record)
    assert all((trades(drawn, account) == trades(plan)).all() for account in range(30))
    assert luck_of(record, draws=50).p("selection") is not None
    assert luck_of(record_of(market, brain="equal", start="2015-06-01"), draws=50).draws == {}


def tilted_market(volatility, drift):
    rng, days = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=600)
    returns = drift + volatility * rng.standard_normal((600, 300))
    tickers = [f"S{number:03}" for number in range(300)]
    return ft.Market.from_frames(close=pd.DataFrame((1 + returns).cumprod(0), days, tickers))


def weekly_choice_among(market, columns):
    rng, days = np.random.default_rng(1), market.dates[70::5]
    table = np.zeros((len(days), len(market.tickers)))
    for row in table:
        row[rng.choice(columns, 10, replace=False)] = 0.1
    return pd.DataFrame(table, days, market.tickers)


def test_a_tilt_to_volatile_stocks_moves_the_plain_test_only():
    wild = np.arange(300) % 5 == 0
    market = tilted_market(np.where(wild, 0.03, 0.01), np.where(wild, 0.003, 0))
    weights = weekly_choice_among(market, np.flatnonzero(wild))
    found = luck_of(record_of(market, weights=weights, costs="none"), draws=200)
    assert found.p("selection") == 1 / 201
    assert 0.05 < found.p("selection_matched") < 0.95


def test_a_tilt_to_cheap_stocks_moves_the_plain_test_only():
    market = tilted_market(0.01, 0)
    cheap = np.flatnonzero(np.arange(300) % 3 == 0)
    spreads = {"*": 0.005} | {market.tickers[column]: 0.0 for column in cheap}
    weights, settings = weekly_choice_among(market, cheap), {"costs.half_spread": spreads}
    found = luck_of(record_of(market, settings, weights=weights, costs="none"), draws=200)
    plain, matched = (
        found.observed - found.draws[test].mean() for test in ("selection", "selection_matched")
    )
    assert plain == approx(2 * 0.9 * 0.005 * 2 / 3, rel=0.3)
    assert abs(matched) < plain / 3


def test_real_foresight_passes_both_tests():
    market = exchangeable_market(0, 60, 300)
    close = market.frame("close").iloc[60::5]
    found = luck_of(record_of(market, scores=close.shift(-1) / close), draws=100)
    assert found.p("selection") == found.p("selection_matched") == 1 / 101


def test_p_values_of_a_random_brain_are_uniform():
    found = []
    for seed in range(100):
        market = exchangeable_market(seed, 15, 330)
        record = record_of(market, {"book.size": 3}, brain="random", seed=seed, costs="none")
        found.append(luck_of(record, draws=19).p("selection"))
    assert chisquare(np.histogram(found, np.linspace(0.01, 1.01, 5))[0]).pvalue > 0.001


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("short", ["basket", "names"])
def test_timing_draws_are_backtests_of_rotated_directions(rules, short):
    market, settings = exchangeable_market(2, 15, 161), {"book.size": 3, "book.short": short}

    def net(directions):
        def timer(week):
            return directions[week.number % 20]

        choices = {"brain": "reversal", "start": market.dates[60], "rules": rules}
        return record_of(market, settings, market_brain=timer, **choices)

    directions = np.where(np.isin(np.arange(20), (2, 3, 4, 11)), -1, 1)
    record = net(directions)
    rotated = [net(np.roll(directions, shift)) for shift in range(20)]
    expected = np.sort([other.net.mean() for other in rotated])
    found = luck_of(record, draws=2000)
    assert np.unique(found.draws["timing"]) == approx(expected, abs=1e-12)
    assert found.p("timing") == approx((expected >= record.net.mean()).mean(), abs=0.04)
    assert never_short(record) == approx(net(np.ones(20)).net, abs=1e-12)


def test_neither_threads_nor_chunks_change_a_draw(changing, monkeypatch):
    record = record_of(changing, brain="momentum", market_brain=alternating)
    found = []
    for threads, entries in (("1", 400_000), ("3", 400_000), ("2", 300)):
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        monkeypatch.setattr(luck, "_ENTRIES_PER_CHUNK", entries)
        found.append(pd.DataFrame(luck_of(record, slice(20, 70), draws=120).draws))
    assert list(found[0]) == ["selection", "selection_matched", "timing"]
    assert found[0].equals(found[1]) and found[0].equals(found[2])


def test_a_choice_of_one_in_three_has_the_p_value_of_its_rank():
    close = {"A": [1, 1.1], "B": [1, 1.2]}
    for ticker, rank in (("B", 1), ("A", 2), ("STEADY", 3)):
        found = luck_of(run(close, {0: {ticker: 1}}, rules__paired_test=False).record, draws=3000)
        assert found.p("selection") == approx(rank / 3, abs=0.03)


def test_ruin_ends_the_comparison_and_counts_as_losing_all():
    market = hand_market({"A": [1, 1, 4, 4, 4], "B": [1, 1, 1, 1, 9]})
    result = run(
        market, {day: {"A": -1} for day in range(4)}, luck__draws=200, rules__paired_test=False
    )
    assert result.summary["ruined"]
    assert result.luck.observed == -0.5
    assert set(result.luck.draws["selection"]) == {-0.5, 0.0}
    assert result.summary["p_selection"] == 1


def test_nothing_applies_to_cash_or_without_draws():
    record = run({"A": [1, 2, 3]}, {0: {"A": 0.0}}).record
    assert luck_of(record, draws=10).draws == luck_of(record, draws=10).leads == {}
    assert luck_of(record).p("selection") is None


def test_pickers_draw_the_numbers_that_release_0_1_0_drew():
    draw, state = numba.njit(lambda state: _below(state, 2**32 - 1)), np.zeros(1, np.uint64)
    assert [draw(state) for _ in range(4)] == [3793791031, 1853398633, 113532183, 4169906344]
