"""Books, the short basket, learning and events, against plain restatements."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.brains.inputs.names import FEATURES
from flytrader.brains.registry import make_picker, make_timer
from flytrader.brains.timeline import timeline_of
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.data.synthetic.worlds import make_world
from flytrader.engine import events
from flytrader.engine.loop import trade
from flytrader.engine.schedule import decision_rows
from flytrader.engine.trader import Trader
from flytrader.reports.measures.performance import performance
from flytrader.studies.configure import configure
from flytrader.studies.luck.luck import luck_of
from tests.hand_made import rough_market

NO_LUCK = {"luck.draws": 0}


@pytest.fixture(scope="module")
def prices():
    return exchangeable_market(1, 90, 400)


def sticky_scores(week):
    return np.round(week.close[-1] / week.close[-20], 2)  # rounded, so that many tie


@pytest.mark.parametrize(("rules", "keep"), [("published", 60), ("realistic", 45)])
def test_the_book_keeps_members_inside_the_buffer(prices, rules, keep):
    settings = NO_LUCK | {"rules.fair_ties": False}
    result = ft.backtest(prices, brain=sticky_scores, rules=rules, settings=settings)
    book = []
    for (_, day), found in zip(
        result.scores.groupby("date"), result.weeks["long_book"], strict=False
    ):
        ranked = day.sort_values("score", ascending=False, kind="stable")["ticker"].tolist()
        book = [ticker for ticker in book if ticker in ranked[:keep]]
        book += [ticker for ticker in ranked if ticker not in book][: 20 - len(book)]
        assert found.split() == sorted(book)


def test_scores_still_matter_among_ten_stocks():
    few = exchangeable_market(2, 10, 500)
    result = ft.backtest(few, brain="reversal", settings=NO_LUCK)
    assert {len(book.split()) for book in result.weeks["long_book"]} == {3}
    assert result.weeks["long_book"].nunique() > 20


def test_a_stock_without_a_score_is_never_bought(prices):
    def only_some(week):
        return np.where(np.arange(len(week)) < 9, -np.arange(len(week)), np.nan)

    result = ft.backtest(prices, brain=only_some, settings=NO_LUCK)
    assert set(result.trades["ticker"]) == set(prices.tickers[:3])


@pytest.mark.parametrize("short", ["names", "basket"])
def test_both_sides_are_market_neutral(prices, short):
    settings = NO_LUCK | {"book.sides": "both", "book.short": short}
    weights = ft.backtest(prices, brain="momentum", settings=settings).targets.groupby("date")[
        "weight"
    ]
    assert weights.sum().abs().max() < 1e-12
    assert weights.apply(lambda day: day.abs().sum()).tolist() == approx([1] * weights.ngroups)


def test_the_basket_is_a_future_on_the_eligible_stocks(prices):
    costs = {"basket_fee": 0.002, "borrow": 0.0}
    result = ft.backtest(
        prices, brain="equal", market_brain=lambda week: -1, costs=costs, settings=NO_LUCK
    )
    opens, closes = prices.frame("open"), prices.frame("close")
    value, size, expected, base, last = 200_000.0, 0.0, [], None, None
    for row in range(261, 400):
        if (row - 261) % 5 == 0:
            if size:
                value -= size * ((opens.iloc[row] - last) / base).mean()
            value, size = value - 0.002 * abs(value - size), value
            base = last = opens.iloc[row]
        value -= size * ((closes.iloc[row] - last) / base).mean()
        last = closes.iloc[row]
        expected.append(value)
    assert result.days["equity"].tolist()[1:] == approx(expected, rel=1e-12)
    assert result.summary["share_short"] == 1


def test_the_basket_pays_borrow_only_under_realistic_rules(prices):
    def paid(rules):
        result = ft.backtest(
            prices, brain="equal", market_brain=lambda week: "short", rules=rules, settings=NO_LUCK
        )
        return (
            result.summary["cost_borrow"] / result.days["equity"].mean() / result.summary["years"]
        )

    assert paid("realistic") == approx(0.03, rel=0.05) and paid("published") == 0


def test_a_learner_is_told_what_the_method_says(prices):
    class Recorder:
        def __init__(self):
            self.outcomes = []

        def __call__(self, week):
            return week.close[-1] / week.close[-3]

        def learn(self, outcome):
            self.outcomes.append(outcome)

    brain = Recorder()
    costs = {"half_spread": 0.002, "impact": 0.0}
    result = ft.backtest(prices, brain=brain, costs=costs, settings=NO_LUCK)
    returns = np.log(prices.frame()).diff()
    outcome, books = brain.outcomes[1], [set(book.split()) for book in result.weeks["long_book"]]
    following, unit = returns.iloc[266:271], returns.iloc[206:266].std().to_numpy() * 5**0.5
    basket = np.log1p(np.expm1(following).mean(axis=1)).sum()
    assert outcome.week.date == returns.index[265]
    assert outcome.excess == approx((following.sum().to_numpy() - basket) / unit)
    assert outcome.position.tolist() == [ticker in books[1] for ticker in prices.tickers]
    joined = np.array([ticker in books[1] - books[0] for ticker in prices.tickers])
    assert joined.any() and outcome.cost == approx(joined * 0.003 / unit)


@pytest.mark.parametrize("sides", ["long", "both"])
def test_paper_trading_in_a_foreign_market_has_the_account_of_a_real_run(sides):
    market = ft.Market.from_frames(**rough_market(0, 12, 500, yen=True))

    class Recorder:
        def __init__(self):
            self.seen = []

        def __call__(self, week):
            return week.close[-1]

        def learn(self, outcome):
            self.seen.append((outcome.week.equity, outcome.love, *outcome.week.weights))

    choices = {"settings": NO_LUCK | {"book.sides": sides, "costs.min_turnover": 0}}
    ft.backtest(market, brain=(real := Recorder()), **choices)
    ft.backtest(market, brain=(paper := Recorder()), start=str(market.dates[480]), **choices)
    assert len({equity for equity, *_ in real.seen[:40]}) == 40
    assert paper.seen[:40] == real.seen[:40]


def test_caution_makes_the_fly_trade_less(prices):
    bold, wary = (
        ft.backtest(
            prices,
            settings=NO_LUCK | {"book.size": 5, "brain.caution": caution, "learning.school": False},
        )
        for caution in (0, 5)
    )
    assert wary.summary["turnover"] < bold.summary["turnover"]


def test_events_come_in_the_order_of_a_day(prices):
    class Log(list):  # false while it is empty
        __call__ = list.append

    result = ft.backtest(prices, brain="reversal", settings=NO_LUCK, listener=(heard := Log()))
    order = [events.Fill, events.Unfilled, events.Close, events.Learned, events.Rebalance]
    steps = [(event.date, max(order.index(type(event)), 1)) for event in heard]
    assert steps == sorted(steps)
    of = {kind: [event for event in heard if type(event) is kind] for kind in order}
    assert [event.value for event in of[events.Fill]] == result.trades["value"].tolist()
    assert [event.equity for event in of[events.Close]] == result.days["equity"].tolist()[1:]
    assert len(of[events.Learned]) == len(of[events.Rebalance]) - 1 == len(result.weeks) - 1


def test_schedules():
    days = pd.bdate_range("2024-03-18", "2024-05-02").drop(pd.Timestamp("2024-03-29"))
    dates = days.to_numpy("datetime64[D]")

    def chosen(every, anchor=0):
        return days[decision_rows(dates, every, anchor)].strftime("%m-%d").tolist()

    assert chosen(10, anchor=12) == ["03-20", "04-04", "04-18", "05-02"]
    assert chosen("friday")[:3] == ["03-22", "04-01", "04-05"]
    assert chosen("monday")[:2] == ["03-18", "03-25"]
    assert chosen("month_end") == ["03-28", "04-30"]


@pytest.mark.parametrize("short", ["basket", "names"])
def test_a_stage_with_love_matches_the_original_program(shared, short):
    trace = json.loads((shared / "expected/school_trace.json").read_text())
    expected = trace["love_and_null_tests"][short]
    settings = configure({"book.short": short}, rules="published")
    universe = universe_of(
        panel_of(make_world("momentum", 5).market, settings.rules), settings.costs
    )
    rows = np.arange(260, 1295, 5)
    picker, timer = make_picker("fly", settings, FEATURES), make_timer("fly", settings)
    trader = Trader(
        timeline_of(universe, rows, scaling_row=1299), rows + 5, picker, timer, settings
    )
    record = trader.open_account()
    trade(trader, len(rows), "stage", np.random.default_rng(0))
    found = performance(record)
    names = {"annual_return": "cagr_usd", "sharpe": "sharpe", "max_drawdown": "max_drawdown"}
    for ours, theirs in names.items():
        assert found[ours] == approx(expected[theirs], rel=1e-10)
    assert sum(week["love"] > 0 for week in record.feelings) == expected["love_weeks"]
    assert timer.state()["w_long"].sum() == approx(expected["market"]["sum_long"], rel=1e-10)
    luck = luck_of(record)  # the original made 200 draws of its own, so these agree loosely
    assert luck.p("timing") == approx(expected["p_timing"], abs=0.03)
    assert luck.p("selection") == approx(expected["p_selection"], abs=0.02)
