import json

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.loading.save import save_market
from tests.studies.small_study import SMALL
from tests.studies.update.test_update import Learner

START, EARLIER, DAY = "2021-01-04", "2021-05-19", "2021-06-28"  # the last is a decision day
LOTS = SMALL | {"ledger.lot": 10, "book.size": 8}


@pytest.fixture(scope="module")
def market():
    return ft.simulated_market(stocks=80, start="2019-01-01", end="2021-12-31")


def stop_loss(week):
    """Sells what has lost 3% or was held a month, and buys the best of the last month."""
    held = week.weights > 0
    lost = (week.close[-1] < 0.97 * week.entry_price) | (week.days_held > 21)
    weights = np.where(held & ~lost, np.nan, 0.0)
    best = np.argsort(np.where(held, -np.inf, np.nan_to_num(week.close[-1] / week.close[-21])))
    weights[best[::-1][: 6 - np.count_nonzero(held & ~lost)]] = 0.12
    return weights


def account_of(result):
    day = result.days.iloc[-1]
    return {"holdings": result.holdings, "cash": day["cash"] - day["owed"]}


def assert_same_orders(ours, update):
    theirs = update.orders[update.orders["status"] == "open"]
    assert len(theirs)
    pd.testing.assert_frame_equal(ours.orders, theirs, rtol=1e-7)


def signed(orders):
    shares = orders["shares"].where(orders["side"] == "buy", -orders["shares"])
    return dict(zip(orders["ticker"], shares, strict=True))


STRATEGIES = {
    "fly": lambda market: {},
    "learner": lambda market: {"brain": Learner},
    "both sides": lambda market: {
        "brain": "reversal",
        "settings": {"book.sides": "both", "book.short": "names"},
    },
    "basket": lambda market: {"brain": "reversal", "settings": {"book.sides": "both"}},
    "shaped": lambda market: {"brain": "reversal", "settings": {"book.weighting": "score"}},
    "optimal": lambda market: {"brain": "reversal", "portfolio": "optimal"},
    "function": lambda market: {"weights": stop_loss},
    "scores": lambda market: {"scores": -market.frame().pct_change(3).loc[START:]},
    "mix": lambda market: {"weights": dict(zip(market.tickers, (0.9, 0.6, -0.2), strict=False))},
}


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("lot", [0, 1])
def test_the_simulated_account_gets_the_orders_of_an_update(market, name, lot):
    choices = STRATEGIES[name](market) | {"start": START}
    choices["settings"] = LOTS | {"ledger.lot": lot} | choices.get("settings", {})
    earlier = ft.backtest(market, end=EARLIER, **choices)
    update = ft.update(earlier, end=DAY)
    account = account_of(update) | {"end": DAY}
    assert_same_orders(ft.orders(market, **account, **choices), update)
    account["settings"] = {"ledger.lot": lot}
    assert_same_orders(ft.orders(run=earlier, **account), update)
    assert_same_orders(ft.orders(run=update, **account), update)  # it has decided already


def test_a_book_that_was_not_held_keeps_its_members(market):
    def market_brain(week):
        return 1.0 if str(week.date.date()) == DAY else -1.0

    choices = {"brain": "momentum", "market_brain": market_brain, "settings": LOTS, "start": START}
    update = ft.update(ft.backtest(market, end=DAY, **choices), end=DAY)
    assert list(update.holdings["ticker"]) == ["(basket)"]
    assert_same_orders(ft.orders(market, end=DAY, **account_of(update), **choices), update)


@pytest.fixture(scope="module")
def run(market):
    earlier = ft.backtest(market, brain="momentum", start=START, end=EARLIER, settings=LOTS)
    return ft.update(earlier, end=DAY)


def with_shares(run, ticker, shares):
    """The run's account after one more trade at the last price."""
    held = dict(zip(run.holdings["ticker"], run.holdings["shares"], strict=True))
    panel = run.record.panel
    row, column = panel.dates.searchsorted(np.datetime64(DAY)), panel.market.column_of[ticker]
    price = panel.share_price(row, column) * panel.fx_rate[row, panel.currency_of[column]]
    cash = account_of(run)["cash"] - (shares - held.get(ticker, 0)) * price
    return ft.orders(run=run, end=DAY, holdings=held | {ticker: shares}, cash=float(cash))


def ranking(run):
    return list(run.scores[run.scores["date"] == DAY].dropna().sort_values("score")["ticker"])[::-1]


def test_each_skipped_purchase_is_ordered_too(run):
    planned = signed(run.orders)
    kept = [ticker for ticker in run.holdings["ticker"] if ticker not in planned]
    assert max(map(ranking(run).index, kept)) >= 8  # only a member would be chosen
    for ticker in kept:
        orders = signed(with_shares(run, ticker, 0).orders)
        assert orders.keys() == planned.keys() | {ticker} and orders[ticker] > 0


def test_a_skipped_sale_is_ordered_too(run):
    worst = ranking(run)[-1]
    orders = signed(with_shares(run, worst, 37).orders)
    assert orders.keys() == signed(run.orders).keys() | {worst} and orders[worst] == -37


def test_a_skipped_sale_is_ordered_though_the_stock_is_back_within_the_buffer(market, run):
    a, b, c, *others = ranking(run)[1:9]  # eligible on all three days
    rankings = ([a, b, c, *others], [b, c, *others, a], [b, c, a, *others])
    days = pd.to_datetime(["2021-06-14", "2021-06-21", DAY])
    scores = pd.DataFrame(
        [dict(zip(order, range(9, 1, -1), strict=True)) for order in rankings], days
    )
    choices = {"scores": scores, "settings": {"book.size": 2, "book.keep": 2}, "end": DAY}
    assert signed(ft.orders(market, {a: 10, b: 10}, 1e5, **choices).orders)[a] == -10


def test_holdings_are_members_and_a_first_purchase_takes_the_best(market, run):
    ranked, choices = ranking(run), {"brain": "momentum", "settings": LOTS, "end": DAY}
    first = ft.orders(market, cash=1e6, **choices)
    assert set(first.orders["ticker"]) == set(ranked[:8]) and "first purchase" in repr(first)
    assert (first.orders["shares"] % 10 == 0).all()
    spent = first.orders[["value", "cost"]].to_numpy().sum()
    assert 0.9e6 < spent <= 1e6 and first.summary["cash_after"] == pytest.approx(1e6 - spent)

    choices["settings"] = LOTS | {"book.size": 4, "book.keep": 2}
    held = pd.Series(10, [ranked[7], ranked[8]])  # the buffer is the best 8
    positions = ft.orders(market, held, 1e6, **choices).positions
    assert set(positions["ticker"][positions["shares_after"] > 0]) == {*ranked[:3], ranked[7]}


def test_a_run_in_fractions_gives_whole_shares_unless_the_account_has_fractions(market):
    run = ft.update(
        ft.backtest(market, brain="reversal", end=DAY, start=START, settings=SMALL), end=DAY
    )
    account = account_of(run) | {"run": run, "end": DAY}
    assert_same_orders(ft.orders(**account), run)
    account["holdings"] = run.holdings.assign(shares=run.holdings["shares"].round())
    orders = ft.orders(**account).orders
    assert len(orders) and (orders["shares"] % 1 == 0).all()


def test_it_decides_between_decision_days_and_sees_no_later_price(market, run):
    day, account = "2021-07-01", account_of(run)
    choices = {"brain": Learner, "settings": LOTS, "start": START} | account
    cut, whole = ft.orders(market.until(day), **choices), ft.orders(market, end=day, **choices)
    assert cut.summary["decided"] == day and len(cut.orders)
    pd.testing.assert_frame_equal(cut.orders, whole.orders)
    assert ft.orders(run=run, end=day, **account).summary["decided"] == day


@pytest.mark.parametrize("kind", ["scores", "weights"])
def test_predictions_of_the_last_day_alone_are_enough(market, run, kind):
    wanted = ranking(run)[:2]
    given = pd.DataFrame([[0.5, 0.4]], pd.to_datetime([DAY]), wanted)
    orders = ft.orders(
        market.until(DAY), cash=50_000, settings={"book.size": 2}, **{kind: given}
    ).orders
    assert set(orders["ticker"]) == set(wanted)


def test_a_checkpoint_of_the_last_day_is_enough(market, tmp_path):
    run = ft.backtest(market, start=START, end=DAY, settings=SMALL)
    checkpoint = run.save(tmp_path / "run", report=False) / "checkpoints/end"
    orders = ft.orders(market, cash=1e6, end=DAY, checkpoint=checkpoint, settings=SMALL)
    assert orders.summary["direction"] == ft.update(run, end=DAY).coming["direction"]


def test_a_short_basket_is_explained(market):
    choices = {"brain": "momentum", "market_brain": lambda week: -1.0, "end": DAY}
    orders = ft.orders(market, cash=50_000, **choices)
    assert list(orders.orders["ticker"]) == ["(basket)"] and orders.summary["basket"] == 50_000
    assert "a bet of $50,000" in " ".join(repr(orders).split()) and "futures" in repr(orders)


def plain_market(**changes):
    days = pd.bdate_range("2024-01-01", periods=100)
    close = pd.DataFrame({"A": 100.0, "B": 50.0, "C": 20.0}, days)
    for ticker, (last_days, price) in changes.items():
        close.loc[days[-last_days:], ticker] = price
    return close


MIX = {"weights": "A=60%,B=40%", "settings": {"costs.half_spread": 0.001, "costs.impact": 0}}


def test_orders_and_costs_by_hand():
    # The account is 2,000 + 700 + 7,350 = 10,050, so A should be 6,030 and B 4,020.
    orders = ft.orders(plain_market(), {"A": 20, "C": 35}, 7350, **MIX)
    assert signed(orders.orders) == {"C": -35, "A": 40, "B": 80}
    assert list(orders.orders["cost"]) == pytest.approx([1.4, 8, 8])
    assert orders.summary["cash_after"] == pytest.approx(32.6)
    after = orders.positions.set_index("ticker")["shares_after"]
    assert after.to_dict() == {"A": 60, "B": 80, "C": 0}


def test_an_account_in_yen_is_sized_and_shown_in_yen():
    choices = MIX | {"currency": "JPY"}
    assert "--cash is taken to be USD" in " ".join(
        ft.orders(plain_market(), None, 70, **choices).alarms
    )
    choices["settings"] = MIX["settings"] | {"ledger.currency": "JPY"}
    orders = ft.orders(plain_market(), {"A": 20, "C": 35}, 7350, **choices)
    assert signed(orders.orders) == {"C": -35, "A": 40, "B": 80}
    assert "JPY 10,050" in repr(orders) and "taken to be" not in repr(orders)


def test_stale_prices_and_holdings_without_one_are_named():
    close = plain_market(B=(3, np.nan), C=(70, np.nan))
    orders = ft.orders(close, {"A": 10, "B": 10, "C": 10, "ZZZ": 5}, 0, **MIX)
    assert orders.summary["equity"] == 1500 and orders.summary["unpriced"] == ["ZZZ", "C"]
    assert orders.summary["stale"] == {"B": str(close.index[-4].date())}
    assert "ZZZ, C (no recent price)" in repr(orders) and "C" not in set(orders.orders["ticker"])


def test_shares_from_before_a_split_are_refused_or_doubted():
    close = plain_market(A=(2, 50.0))
    splits = pd.DataFrame({"date": close.index[-2:-1], "ticker": "A", "ratio": 2.0})
    market = ft.Market.from_frames(close, splits=splits)
    old = pd.DataFrame({"Symbol": ["A"], "Quantity": [30], "Last Price": [100.0]})
    with pytest.raises(ft.DataError, match=r"A \(100.00 against 50.00\). After a split"):
        ft.orders(market, old, 0, **MIX)
    assert "each share became 2" in " ".join(ft.orders(market, {"A": 30}, 0, **MIX).alarms)
    new = old.assign(**{"Quantity": 60, "Last Price": 51.0})
    assert "split on" not in " ".join(ft.orders(market, new, 0, **MIX).alarms)


@pytest.mark.parametrize("cash", ["10,000", "10.000", "10k", "nan", "5%", "1e99", None, "-9000"])
def test_unclear_cash_is_refused(cash):
    with pytest.raises(ft.SettingsError, match="--cash"):
        ft.orders(plain_market(), {"A": 60}, cash, **MIX)


@pytest.mark.parametrize(("typed", "cash"), [("1,234.50", 1234.5), ("12,5", 12.5), ("1 000", 1e3)])
def test_cash_as_it_is_typed(typed, cash):
    assert ft.orders(plain_market(), None, typed, **MIX).summary["cash"] == cash


def test_a_doubtful_sum_of_cash_is_named():
    def alarms(holdings, cash):
        return " ".join(ft.orders(plain_market(), holdings, cash, **MIX).alarms)

    assert "--cash" not in alarms({"A": 60}, 500) + alarms({"A": 60, "Cash": 9000}, 9000)
    assert "52.0% of the account" in alarms({"A": 60}, 6500)
    assert "lists $500 of cash" in alarms({"A": 60, "Cash": 500}, 50)


def test_the_price_paid_and_the_date_reach_a_function():
    seen = {}

    def weights(week):
        seen.update(week.holdings.to_dict("index"))
        return np.nan

    close = plain_market() + np.random.default_rng(0).normal(0, 0.1, (100, 3))
    held = pd.DataFrame(
        {"shares": [10, 5], "price_paid": [80, None], "bought": close.index[[-11, -21]]},
        pd.Index(["A", "B"], name="ticker"),
    )
    assert ft.orders(close, held, 0, weights=weights, costs="none").orders.empty
    assert (seen["A"]["entry_price"], seen["A"]["days_held"]) == (pytest.approx(80), 10)
    assert (seen["B"]["entry_price"], seen["B"]["days_held"]) == (close["B"].iloc[-21], 20)


def test_what_is_bought_once_gets_no_more_orders():
    never = MIX | {"settings": MIX["settings"] | {"schedule.every": "never"}}
    assert len(ft.orders(plain_market(), None, 1000, **never).orders) == 2
    assert ft.orders(plain_market(), {"A": 1, "B": 50}, 0, **never).orders.empty
    # B should be 40% of 10,000, unless there is less cash; A and C stay as they are.
    assert signed(ft.orders(plain_market(), {"A": 10, "C": 50}, 8000, **never).orders) == {"B": 80}
    assert signed(ft.orders(plain_market(), {"A": 90}, 1000, **never).orders) == {"B": 19}
    levered = never | {"weights": {"A": 1.0, "B": 0.5}}
    assert signed(ft.orders(plain_market(), {"A": 90}, 1000, **levered).orders)["B"] in (99, 100)


def said(orders):
    return " ".join(orders.alarms + orders.notes)


@pytest.mark.parametrize("typed", [10.0, 1000.0])
@pytest.mark.parametrize("held", [{"A": 60}, {"B": 80}])
def test_a_mistyped_last_close_is_named_or_refused(typed, held):
    true, close = plain_market(), plain_market(A=(1, typed))
    close["B"] += np.arange(100) % 2  # days on which nothing moves may be taken for holidays
    day = close.index[-1].date()
    assert f"Check the price of A on {day}" in said(ft.orders(close, held, 0, **MIX))
    assert "Check" not in said(ft.orders(close, held, 0, end=close.index[-2], **MIX))
    assert "Check" not in said(ft.orders(close, {"B": 1}, 0, weights="B=1", costs="none"))
    with pytest.raises(ft.DataError, match=r"A closes at .* far outside"):
        ft.orders(ft.Market.from_frames(close, low=true - 1, high=true + 1), held, 0, **MIX)
    quoted = pd.DataFrame({"ticker": ["A"], "shares": 60, "price": 100.0})
    with pytest.raises(ft.DataError, match=r"A jumps from 100\.00 .* still has 100\.00"):
        ft.orders(close, quoted, 0, **MIX)
    assert len(ft.orders(close, quoted.assign(price=typed), 0, **MIX).orders)


def test_assumed_dollars_are_refused_for_another_account(market, tmp_path):
    euros = {"costs": "none", "settings": {"ledger.currency": "EUR"}}
    save_market(ft.load_market(plain_market()), tmp_path)
    for prices in (plain_market(), tmp_path):
        with pytest.raises(ft.DataError, match=r"--currency EUR.*currency= in Python"):
            ft.orders(prices, cash=1000, weights="A=1", **euros)
        stated = ft.orders(prices, cash=1000, weights="A=1", currency="USD", **euros)
        assert stated.summary["currency"] == "EUR"
        assert "USD was assumed" in " ".join(ft.backtest(prices, weights="A=1", **euros).limits)
    for prices in (ft.load_market(plain_market().add_suffix(".US")), market):
        assert len(ft.orders(prices, None, 1e5, weights={prices.tickers[0]: 1}, **euros).orders)


def test_a_run_in_dollars_doubts_cash_for_yen_prices():
    run = ft.backtest(plain_market(), currency="JPY", **MIX)
    assert "taken to be USD, as in the run" in said(ft.orders(run=run, cash=3e6))
    assert "taken" not in said(ft.orders(run=run, cash=3e6, settings={"ledger.currency": "USD"}))


def test_an_exchange_rate_hides_no_split():
    close = plain_market(A=(2, 50.0))
    splits = pd.DataFrame({"date": close.index[-2:-1], "ticker": "A", "ratio": 2.0})
    market = ft.Market.from_frames(close, splits=splits, currency="USD")
    choices = MIX | {"settings": MIX["settings"] | {"ledger.currency": "NZD"}}  # 1.64 a dollar
    old = pd.DataFrame({"ticker": ["A", "B"], "shares": 30, "price": [100.0, 50.0]})
    with pytest.raises(ft.DataError, match="After a split"):
        ft.orders(market, old, 0, **choices)
    assert "A split on" in said(ft.orders(market, old[:1], 0, **choices))
    assert "split on" not in said(ft.orders(market, old.assign(price=50.0), 0, **choices))


@pytest.mark.parametrize("kind", ["weights", "scores"])
@pytest.mark.parametrize(
    ("second", "bought", "note"),
    [
        ("2021-06-26", 1, "used are those of 2021-06-26."),  # a Saturday
        ("2021-06-28", 0, "of 2021-06-21. Later ones are left out, as the orders are decided on"),
    ],
)
def test_the_date_that_is_used_is_named(market, run, kind, second, bought, note):
    tickers = ranking(run)[:2]
    given = pd.DataFrame([[0.9, 0], [0, 0.9]], pd.to_datetime(["2021-06-21", second]), tickers)
    choices = {kind: given, "settings": {"book.size": 1}, "end": "2021-06-25"}
    orders = ft.orders(market, cash=1e5, **choices)
    assert list(orders.orders["ticker"]) == [tickers[bought]] and note in said(orders)


def test_too_small_and_too_large_an_account_are_named(market):
    choices = {"brain": "momentum", "settings": LOTS, "end": DAY}
    small, fit, large = (said(ft.orders(market, cash=c, **choices)) for c in (300, 3e4, 1e11))
    assert "capital is too small" in small and "passed over" in small
    assert "too small" not in fit and "usual day's" not in fit and "usual day's" in large


def test_a_sale_for_a_missing_price_says_so(market, run):
    best, close = ranking(run)[0], market.frame().copy()
    close.loc[DAY, best] = np.nan
    choices = {"brain": "momentum", "costs": "none", "end": DAY}
    orders = ft.orders(close, {best: 10}, 1e5, **choices)
    assert signed(orders.orders)[best] == -10 and f"closes your holding of {best}." in said(orders)


def test_a_row_that_may_be_a_stock_is_named():
    rows = [("A", "", 60), ("TOTAL", "Total SE", 5), ("XE", "Cash Swap", 9), ("Cash", "", 7)]
    held = pd.DataFrame([*rows, ("Sum", "", 60)], columns=["ticker", "name", "shares"])
    assert "cash or a total: TOTAL, XE." in said(ft.orders(plain_market(), held, 0, **MIX))


def test_a_benchmark_is_found_loosely_and_stops_no_mix():
    close = plain_market().rename(columns={"C": "7203.T"})
    for spelled in ("7203", 7203):
        assert ft.load_market(close, currency="JPY", benchmark=spelled).benchmark_name == "7203.T"
    stale = ft.load_market(plain_market(), benchmark=plain_market()["C"][:50])
    assert len(ft.orders(stale, None, 1000, **MIX).orders) == 2
    run = ft.backtest(stale, end="2024-02-15", **MIX)
    assert len(ft.orders(stale, None, 1000, run=run).orders) == 2
    with pytest.raises(ft.DataError, match="The benchmark"):
        ft.orders(stale, None, 1000, weights=lambda week: np.nan, costs="none")


def test_the_command_reads_a_run_and_its_holdings(cli, market, tmp_path):
    (tmp_path / "market").mkdir()
    save_market(market.until(DAY), tmp_path / "market")
    cli(
        "backtest",
        "market",
        "--brain",
        "reversal",
        "--start",
        START,
        "--end",
        EARLIER,
        "--out",
        "a",
    )
    cli("update", "a", "--out", "b")
    cash = pd.read_csv("b/days.csv")["cash"].iloc[-1]
    asked = ("--holdings", "b/holdings.csv", "--cash", cash, "--out", "c", "--json")
    status, output, _ = cli("orders", "--run", "a", *asked)
    ours, theirs = pd.read_csv("c/orders.csv"), pd.read_csv("b/orders.csv")
    assert status == 0 and len(json.loads(output)["orders"]) == len(theirs) > 0
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-7)
    page = (tmp_path / "c/report.html").read_text("utf-8")
    assert cli("report", "c")[0] == 0 and (tmp_path / "c/report.html").read_text("utf-8") == page
