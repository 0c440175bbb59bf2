"""Weights from a user's code: against tables, against pandas, and by hand."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.brains.protocol import taxes_in
from flytrader.data.synthetic.simulated import exchangeable_market
from tests.hand_made import NAN, fills, rough_market

NO_LUCK = {"luck.draws": 0}
AT_CLOSE = {"costs": "none", "settings": NO_LUCK | {"fills.at": "close", "schedule.every": 1}}


@pytest.fixture(scope="module")
def prices():
    return exchangeable_market(3, 30, 420)


@pytest.fixture(scope="module")
def recipes():
    """The manual's own examples."""
    page = (Path(__file__).parents[3] / "docs/portfolios.md").read_text("utf-8")
    exec(re.search(r"# recipes\.py\n(.*?)```", page, re.DOTALL)[1], names := {})
    return names


def growth(result):
    return result.days["equity"].to_numpy()[1:] / result.days["equity"].iloc[0]


def compounded(weights, close):
    """Re-weighted at each close from row 260 on."""
    return (1 + (weights.shift() * close.pct_change()).sum(axis=1)[261:]).cumprod().to_numpy()


def test_130_30_matches_pandas(prices, recipes):
    close = prices.frame()
    rank = (close / close.shift(119)).rank(axis=1)
    weights = 0.13 * (rank > 20) - 0.03 * (rank <= 10)
    result = ft.backtest(prices, weights=recipes["long_short"], **AT_CLOSE)
    assert growth(result) == approx(compounded(weights, close), rel=1e-9)
    assert set(result.weeks["direction"]) == {"both"}


def test_a_volatility_target_matches_pandas(prices, recipes):
    close = prices.frame()
    volatility = close.pct_change().mean(axis=1).rolling(60).std() * 252**0.5
    weights = (close * 0 + 1 / 30).mul((0.1 / volatility).clip(upper=1.5), axis=0)
    result = ft.backtest(prices, weights=recipes["steady"], **AT_CLOSE)
    assert growth(result) == approx(compounded(weights, close), rel=1e-9)


def test_a_stop_loss_matches_pandas(prices, recipes):
    close, cash, values, stops = prices.frame(), 1.0, [], 0
    shares, entry = close.iloc[0] * 0, close.iloc[0] * NAN
    at_high = close >= close.rolling(60).max()
    for day, price in close[260:].iterrows():
        values.append(equity := cash + shares @ price)
        new = price.index[(shares == 0) & at_high.loc[day]][: int(cash / equity / 0.05)]
        stopped = price < 0.9 * entry
        cash += shares[stopped] @ price[stopped] - 0.05 * equity * len(new)
        shares[stopped], entry[stopped], stops = 0, NAN, stops + stopped.sum()
        shares[new], entry[new] = 0.05 * equity / price[new], price[new]
    result = ft.backtest(prices, weights=recipes["stop_loss"], **AT_CLOSE)
    assert stops > 3 and growth(result) == approx(values[1:], rel=1e-9)


def test_the_200_day_rule_on_spy_matches_pandas(shared, recipes):
    spy = ft.load_market(shared / "markets/single/SPY.csv")
    close = spy.frame()
    result = ft.backtest(spy, weights=recipes["above_average"], **AT_CLOSE)
    expected = compounded((close > close.rolling(200).mean()) * 1.0, close)
    assert growth(result) == approx(expected, rel=1e-9)


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("seed", range(4))
def test_a_function_gives_the_equity_of_its_table(seed, rules):
    market, answers = ft.Market.from_frames(**rough_market(seed, 20, 160, yen=seed % 2)), {}

    def drawn(week):
        rng = np.random.default_rng(week.date.toordinal())
        weights = rng.normal(0.5, 1, 20) * (rng.random(20) < 0.5)
        answers[week.date] = pd.Series(1.9 * weights / np.abs(weights).sum(), market.tickers)
        return answers[week.date]

    settings = NO_LUCK | {"costs.min_turnover": 0, "ledger.cash_rate": 0.03}
    choices = {"rules": rules, "settings": settings}
    own = ft.backtest(market, weights=drawn, start=market.dates[70], **choices)
    table = ft.backtest(market, weights=pd.DataFrame(answers).T, end=own.summary["end"], **choices)
    assert len(answers) > 15 and own.days["equity"].tolist() == table.days["equity"].tolist()


def scripted(answers, closes, seen=None, **settings):
    """Daily decisions after 61 quiet days. `answers` come in turn, and then NaN."""
    lead_in = 10 + np.arange(61) % 2 / 100
    frame = pd.DataFrame({name: [*lead_in, *values] for name, values in closes.items()})
    frame = frame.set_axis(pd.bdate_range("2024-01-01", periods=len(frame)))
    turns = iter(answers)

    def weights(week):
        if seen is not None:
            seen.append(week)
        return next(turns, NAN)

    chosen = AT_CLOSE["settings"] | {"ledger.capital": 1000, "rules.own_calendars": False}
    choices = {"costs": "none", "settings": chosen | settings, "start": frame.index[61]}
    return ft.backtest(ft.Market.from_frames(frame), weights=weights, **choices)


def test_nan_trades_nothing_though_the_price_moves_before_the_fill():
    closes = {"A": [10, 10, 12, 13, 11], "B": [10, 10, 10, 10, 10]}
    answers = [[0.5, 0.2], [NAN, NAN], [NAN, 0]]
    result = scripted(answers, closes, **{"fills.at": "next_close"})
    assert fills(result) == [("A", 50), ("B", 20), ("B", -20)]


def test_the_week_shows_the_account_as_it_was_then():
    closes, weeks = {"A": [10, 12, 12, 12, 12], "B": [10] * 5}, []
    answers = [{"A": 0.5}, {"A": 12 / 11}, {"A": 0.5, "B": -0.1}, {"A": -0.5, "B": NAN}]
    result = scripted(answers, closes, weeks)
    for kept in (weeks, pickle.loads(pickle.dumps(weeks))):
        assert [week.equity for week in kept] == approx([1000, 1100, 1100, 1100, 1100])
        weights = np.array([[0, 0], [6 / 11, 0], [12 / 11, 0], [0.5, -0.1], [-0.5, -0.1]])
        assert np.array([week.weights for week in kept]) == approx(weights)
        entries = [week.entry_price[0] for week in kept]
        assert entries == approx([NAN, 10, 11, 11, 12], nan_ok=True)
        days = [week.days_held.tolist() for week in kept]
        assert days == [[0, 0], [1, 0], [2, 0], [3, 1], [1, 2]]
    levels = result.days["benchmark"] / result.days["benchmark"].iloc[0]
    assert weeks[-1].benchmark[-5:] / weeks[0].benchmark[-1] == approx(levels)
    assert len(weeks[0].benchmark) == len(weeks[0].dates)


def test_the_trade_cost_is_what_such_an_order_pays(prices):
    quoted = []

    def first(week):
        quoted.append(week.trade_cost[0])
        return {week.tickers[0]: 1 / 20}

    trade = ft.backtest(prices, weights=first, settings={"fills.at": "close"}).trades.iloc[0]
    assert trade[["spread", "impact", "commission"]].sum() / trade["value"] == approx(quoted[0])


@pytest.mark.parametrize(("sides", "order"), [("long", 2000), ("both", 1000)])
def test_a_brain_is_quoted_a_fee_as_a_share_of_the_books_orders(prices, sides, order):
    weeks = []

    def last_close(week):
        weeks.append((week, week.trade_cost))
        return week.close[-1]

    book = {"book.sides": sides, "book.short": "names", "book.size": 5, "ledger.capital": 10_000}
    costs = {"costs.fixed_fee": 10, "costs.buy_tax": 0.01}
    ft.backtest(prices, brain=last_close, costs="none", settings=NO_LUCK | book | costs)
    week, quoted = weeks[0]
    sent = pickle.loads(pickle.dumps(week))
    assert quoted == approx(10 / order)
    assert (sent.trade_cost, taxes_in(sent)) == (approx(10 / order), approx(0.01))


@pytest.mark.parametrize(("answer", "sold"), [([0.1], True), ([NAN], False), ({"A": NAN}, False)])
def test_a_holding_that_is_not_eligible_can_be_seen_and_kept(answer, sold):
    closes, weeks = {"A": [10, 11, NAN, 11], "B": [10, 10, 10, 10]}, []
    result = scripted([{"A": 0.5}, NAN, answer], closes, weeks, **{"fills.at": "next_close"})
    assert weeks[2].tickers == ["B"]
    assert weeks[2].holdings.to_dict("index") == {
        "A": approx({"weight": 0.5, "entry_price": 11, "close": 11, "days_held": 1, "eligible": 0})
    }
    assert ("A" not in result.holdings["ticker"].values) == sold


def test_what_is_left_alone_may_drift_beyond_the_limit():
    result = scripted([[1, -1]], {"A": [10, 8, 8], "B": [10, 11, 11]})
    assert len(fills(result)) == 2 and result.holdings["weight"].abs().sum() > 2.5


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "returned None"),
        ([60, 40], r"ledger\.max_leverage"),
        ([np.inf, 0], "infinite weight for A"),
        ({"A": 0.5, "Z": 0.5}, "Z, which are not tickers"),
        ([0.1, 0.1, 0.1], r"shape \(3,\)"),
    ],
)
def test_a_bad_answer_is_refused_with_its_date(answer, message):
    with pytest.raises(ft.BrainError, match=f"2024-03-26.*{message}"):
        scripted([answer], {"A": [10, 10], "B": [10, 10]})


def by_score(week, scores):
    return scores / scores.sum()


def test_a_portfolio_gets_the_brains_scores(prices):
    result = ft.backtest(prices, brain="momentum", portfolio=by_score)
    scores = (prices.frame().shift(21) / prices.frame().shift(252)).iloc[260::5]
    given = ft.backtest(prices, weights=scores.div(scores.sum(axis=1), axis=0))
    assert result.days["equity"].tolist() == approx(given.days["equity"].tolist(), rel=1e-12)
    assert "with the portfolio by_score()" in str(result)


def test_a_market_brain_overrules_a_portfolio(prices):
    def calls(week):
        return ("long", "cash", "short")[week.number % 3]

    result = ft.backtest(prices, brain="momentum", portfolio=by_score, market_brain=calls)
    assert result.weeks["direction"][:3].tolist() == ["long", "cash", "short"]
    totals = result.targets.groupby("date")["weight"].sum().reindex(result.weeks["date"][:3])
    assert totals.tolist() == approx([1, NAN, -1], nan_ok=True)


def test_scores_that_look_like_weights_are_pointed_out(prices):
    def told(brain):
        return any("weights=" in limit for limit in ft.backtest(prices, brain=brain).limits)

    assert told(lambda week: by_score(week, week.close[-1]))
    assert not told(lambda week: week.close[-1])


def test_code_that_gives_its_state_is_not_searched_for_one(prices):
    class Large:
        searched = False

        def __reduce_ex__(self, protocol):
            Large.searched = True
            return Large, ()

    class Kept:
        model = Large()

        def __call__(self, week):
            return 1 / len(week)

        def state(self):
            return {}

        def restore(self, state): ...

    assert ft.backtest(prices, weights=Kept, settings=NO_LUCK).request["resumable"] == [True, True]
    assert not Large.searched
