import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import flytrader as ft
from flytrader.brains.registry import STOCK_BRAINS
from flytrader.data.loading.save import save_market
from flytrader.data.parts import PRICE_FIELDS
from flytrader.reports.run_folder import read_run
from tests import hand_made
from tests.studies.small_study import SMALL, scaled, sets

START = "2021-01-04"
DECISION_DAY, MID_WEEK, DAY_AFTER = "2021-06-28", "2021-07-01", "2021-06-29"
NO_LUCK = SMALL
FEW_DRAWS = SMALL | {"luck.draws": 20}
TABLES = ("weeks", "days", "trades", "unfilled", "targets", "holdings")


@pytest.fixture(scope="module")
def market():
    return ft.simulated_market(stocks=80, start="2019-01-01", end="2021-12-31")


@pytest.fixture(scope="module")
def weights(market):
    """Fridays: long the five best of the last month, and short the two worst."""
    close = market.frame()
    ranks = (close / close.shift(21)).rank(axis=1, ascending=False)
    worst = ranks.gt(ranks.max(axis=1) - 2, axis=0)
    return ((ranks <= 5) * 0.15 - worst * 0.1).loc[START:].iloc[4::5]


class Learner:
    """Leans on the inputs that paid, and uses every part of an outcome."""

    def __init__(self):
        self.slopes = np.linspace(-1, 1, len(ft.FEATURES))

    def __call__(self, week):
        return week.inputs @ self.slopes

    def learn(self, outcome):
        paid = outcome.excess - outcome.cost - 0.1 * outcome.trade_cost + 0.01 * outcome.position
        self.slopes += (0.05 + outcome.love) * np.nan_to_num(paid) @ outcome.week.inputs

    def state(self):
        return {"slopes": self.slopes}

    def restore(self, state):
        self.slopes = state["slopes"]


def assert_same(updated, whole):
    assert updated.summary == whole.summary | {"other_seeds": []}
    assert updated.limits == whole.limits
    assert set(updated.run.tables) == {*whole.run.tables, "orders"}
    for name, table in whole.run.tables.items():
        pd.testing.assert_frame_equal(updated.run.tables[name], table, check_exact=True, obj=name)
    assert updated.run.files == whole.run.files


def assert_past_kept(updated, earlier):
    for name in ("days", "trades", "targets"):
        before, after = getattr(earlier, name), getattr(updated, name)
        pd.testing.assert_frame_equal(after[: len(before)], before, rtol=1e-12, obj=name)
    assert updated.days["equity"][: len(earlier.days)].tolist() == earlier.days["equity"].tolist()
    settled = len(earlier.weeks) - 1
    pd.testing.assert_frame_equal(updated.weeks[:settled], earlier.weeks[:settled], rtol=1e-9)


def part(market, rows=slice(None), without=()):
    """The market with fewer days or tickers."""
    kept = [column for column, ticker in enumerate(market.tickers) if ticker not in without]
    prices = {name: getattr(market, name) for name in PRICE_FIELDS}
    quotes = market.spreads._make(values[kept] for values in market.spreads)
    return replace(
        market,
        dates=market.dates[rows],
        tickers=tuple(market.tickers[column] for column in kept),
        currencies=market.currencies[: len(kept)],
        spreads=quotes._replace(columns=np.arange(len(kept))),
        **{name: v[rows].take(kept, axis=1) for name, v in prices.items() if v is not None},
    )


@pytest.mark.parametrize("cut", [DECISION_DAY, DAY_AFTER, MID_WEEK])
@pytest.mark.parametrize(
    "settings",
    [
        {"brain.short_threshold": 0.3, "brain.love_wait": 4},
        {"ledger.capital": 3e6, "ledger.lot": 100, "book.sides": "both", "book.size": 5},
        {"fills.at": "close", "book.short": "names", "brain.short_threshold": 0.3},
        {"fills.at": "next_close", "schedule.every": "monday", "schedule.offset": 2},
    ],
)
def test_a_fly_to_june_updated_to_december_is_the_fly_to_december(market, cut, settings):
    def run(prices):
        return ft.backtest(prices, start=START, settings=FEW_DRAWS | settings)

    assert_same(ft.update(run(market.until(cut)), market), run(market))


def test_orders_that_the_size_cap_left_open_go_on_filling(market):
    settings = NO_LUCK | {"ledger.capital": 5e6, "book.size": 5}
    june = ft.backtest(market.until(DAY_AFTER), start=START, brain="reversal", settings=settings)
    assert (june.record.ledger.slots["order"] != 0).any()
    whole = ft.backtest(market, start=START, brain="reversal", settings=settings)
    assert_same(ft.update(june, market), whole)


@pytest.mark.parametrize("cut", [DECISION_DAY, MID_WEEK])
def test_published_rules_go_on_too_and_still_give_the_coming_decision(market, cut):
    def run(end):
        settings = FEW_DRAWS | {"brain.short_threshold": 0.3}
        return ft.backtest(market, start=START, end=end, rules="published", settings=settings)

    assert_same(ft.update(run(cut), market), run(None))
    stopped = ft.update(run(cut))
    assert stopped.coming["decided"] == "2021-12-27"
    again = ft.update(run(cut), end=cut)
    assert again.coming["decided"] == DECISION_DAY
    trades = run(None).trades.query("date == @DECISION_DAY and kind == 'trade'")
    assert sorted(again.orders["ticker"]) == sorted(trades["ticker"])


@pytest.mark.parametrize("brain", [Learner, *(name for name in STOCK_BRAINS if name != "fly")])
def test_every_brain_is_updated_twice_in_a_row(market, brain, tmp_path):
    def run(prices):
        settings = NO_LUCK | {"learning.warm_up": brain is Learner, "learning.school": False}
        return ft.backtest(prices, start="2021-05-03", brain=brain, settings=settings)

    own = {"brain": brain} if brain is Learner else {}
    june = run(market.until(MID_WEEK)).save(tmp_path / "june", report=False)
    august = ft.update(june, market, end="2021-08-02", **own).save(tmp_path / "aug", report=False)
    autumn = market.until("2021-09-30")
    assert_same(ft.update(august, autumn, **own), run(autumn))


@pytest.mark.parametrize("cut", ["2021-06-25", "2021-06-28", "2021-06-30"])
@pytest.mark.parametrize("kind", ["weights", "scores"])
def test_given_targets_go_on_from_a_newer_file(market, weights, kind, cut):
    def run(prices, given):
        return ft.backtest(prices, **{kind: given}, settings=FEW_DRAWS)

    whole, june = run(market, weights), run(market.until(cut), weights.loc[:cut])
    assert_same(ft.update(june, market, **{kind: weights}), whole)
    assert_same(ft.update(june, market, **{kind: weights.loc["2021-07-01":]}), whole)
    assert_same(ft.update(run(market.until(cut), weights), market), whole)


@pytest.mark.parametrize("cut", ["2021-01-12", "2021-06-25", "2021-06-29"])
def test_weights_under_published_rules_are_updated_twice_in_a_row(market, weights, cut):
    def run(end):
        return ft.backtest(market, end=end, weights=weights, rules="published", settings=NO_LUCK)

    later = np.datetime64(cut) + np.array([0, 1, 3], "timedelta64[D]")
    updated = run(cut)
    assert updated.summary["cost_borrow"] > 0 and updated.run.document["currency_gain"]
    for end in (*later, None):
        updated = ft.update(updated, end=end)
        assert_same(updated, run(end))
        assert updated.run.document["currency_gain"] == run(end).run.document["currency_gain"]


def test_weights_under_published_rules_keep_their_past_on_other_prices(market, weights):
    june = ft.backtest(market, end=MID_WEEK, weights=weights, rules="published", settings=NO_LUCK)
    before = (market.dates < np.datetime64("2021-03-01"))[:, np.newaxis]
    revised = scaled(market, np.where(before, 1.1, 1.0))
    updated = ft.update(ft.update(june, revised, end="2021-08-04"), revised)
    settled = len(june.days) - 1
    assert updated.days["equity"][:settled].tolist() == june.days["equity"][:settled].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_a_rough_market_updated_at_any_days_is_one_run(seed):
    draws = np.random.default_rng(seed)
    rough = ft.Market.from_frames(**hand_made.rough_market(seed, 12, 200, yen=seed % 2))
    options = {
        "book.sides": ["timed", "both"],
        "book.short": ["basket", "names"],
        "fills.at": ["close", "next_open", "next_close"],
        "ledger.lot": [0, 10],
        "ledger.write_off_days": [5, 60],
        "schedule.every": ["1", "3", "friday", "month_end"],
    }
    settings = {key: draws.choice(values).item() for key, values in options.items()}
    settings |= NO_LUCK | {"costs.min_turnover": 0, "book.size": 3}
    timer = {"market_brain": lambda week: week.date.day % 3 - 1}
    choices = {"start": rough.dates[70], "brain": "reversal", "settings": settings, **timer}
    first, second = rough.dates[np.sort(draws.integers(100, 199, 2))]
    halfway = ft.update(ft.backtest(rough.until(first), **choices), rough.until(second), **timer)
    assert_same(ft.update(halfway, rough, **timer), ft.backtest(rough, **choices))


def test_a_run_that_began_from_a_checkpoint_goes_on_from_its_own_end(market, tmp_path):
    earlier = ft.backtest(market, end="2020-12-31", settings=NO_LUCK).save(
        tmp_path / "a", report=False
    )

    def run(prices):
        return ft.backtest(
            prices, start=START, checkpoint=earlier / "checkpoints/end", settings=NO_LUCK
        )

    assert_same(ft.update(run(market.until(MID_WEEK)), market), run(market))


def test_newer_weights_never_rewrite_the_past(market, weights):
    june = ft.backtest(market.until("2021-06-30"), weights=weights[:"2021-06-18"], settings=NO_LUCK)
    updated = ft.update(june, market, weights=weights / 2)
    assert_past_kept(updated, june)
    added = updated.targets[len(june.targets) :]
    assert added["date"].iloc[0] == pd.Timestamp("2021-06-30")
    assert set(added["weight"]) == {0.075, -0.05}
    assert "differ up to 2021-06-18" in str(updated.limits)
    assert "2021-06-25 came late" in str(updated.limits)


@pytest.mark.parametrize("cut", ["2021-06-15", "2021-06-29", "2021-07-30"])
def test_a_month_end_that_only_newer_data_reveals_is_decided_then(market, cut):
    holiday = part(market, market.dates != np.datetime64("2021-06-30"))

    def run(prices):
        settings = FEW_DRAWS | {"schedule.every": "month_end"}
        return ft.backtest(prices, start=START, settings=settings)

    june, whole = run(holiday.until(cut)), run(holiday)
    assert (june.targets["date"] == "2021-06-29").any() == (cut > "2021-06-29")
    assert (whole.targets["date"] == "2021-06-29").any()
    assert_same(ft.update(june, holiday), whole)


@pytest.mark.parametrize("cut", [DECISION_DAY, DAY_AFTER])
def test_holdings_and_open_orders_keep_their_value_when_the_vendor_rescales(market, cut):
    def run(prices):
        settings = NO_LUCK | {"ledger.capital": 3e6, "book.size": 5}
        return ft.backtest(prices, start=START, brain="reversal", settings=settings)

    split = np.where(np.arange(80) % 2, 4.0, 1.0)
    prices = {name: getattr(market, name) / split for name in ("open", "high", "low", "close")}
    newer = replace(market, **prices, adj_close=prices["close"] / 2, volume=market.volume * split)
    june, whole = run(market.until(cut)), run(market)
    updated = ft.update(june, newer)
    assert_past_kept(updated, june)
    assert updated.days["equity"].to_numpy() == pytest.approx(whole.days["equity"], rel=1e-12)
    later = slice(len(june.trades), None)
    factors = split[[market.column_of[ticker] for ticker in whole.trades["ticker"][later]]]
    assert updated.trades["shares"][later].to_numpy() == pytest.approx(
        whole.trades["shares"][later] * factors
    )
    assert "rescales the past prices" in str(updated.limits)


def test_new_tickers_and_an_earlier_first_day_move_no_decision(market):
    def run(prices):
        return ft.backtest(prices, start=START, brain="momentum", settings=NO_LUCK)

    listed_late = market.tickers[:3]
    prices = {name: getattr(market, name).copy() for name in ("open", "high", "low", "close")}
    for table in prices.values():
        table[market.dates <= np.datetime64(MID_WEEK), :3] = np.nan
    newer = replace(market, **prices)
    june = run(part(market, slice(7, None), listed_late).until(MID_WEEK))
    updated, whole = ft.update(june, newer), run(newer)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(updated, name), getattr(whole, name), rtol=1e-9)


@pytest.mark.parametrize("benchmark", [True, False])
def test_a_later_first_day_a_lost_day_and_vanished_holdings_leave_the_past(market, benchmark):
    market = market if benchmark else replace(market, benchmark=None)
    june = ft.backtest(market.until(MID_WEEK), start="2020-02-03", settings=FEW_DRAWS)
    gone = june.holdings[:2]
    days = (market.dates >= np.datetime64("2020-05-01")) & (
        market.dates != np.datetime64("2021-06-21")
    )
    newer = part(market, days, set(gone["ticker"]))
    updated = ft.update(june, newer)
    assert_past_kept(updated, june)
    closed = updated.trades.query("kind == 'write_off'").set_index("ticker").loc[gone["ticker"]]
    assert closed["price"].to_numpy() == pytest.approx(gone["price"])
    assert closed["shares"].to_numpy() == pytest.approx(-gone["shares"])
    assert (np.diff(updated.targets["date"].unique()) == np.timedelta64(7, "D")).all()
    lead, before = (run.lead.set_index("date")["selection"] for run in (updated, june))
    assert lead.index[0] == pd.Timestamp("2020-05-04") and lead.corr(before) > 0.8
    p = stats.ttest_1samp(lead, 0, alternative="greater").pvalue
    assert updated.summary["p_selection"] == pytest.approx(p)
    assert "which the run held" in str(updated.limits)
    assert_past_kept(ft.update(updated), updated)


def test_orders_are_in_whole_lots_and_leave_a_name_within_its_drift():
    prices = {"A": [10, 10, 11], "B": [20, 20, 20], "C": [7, 7, 7]}
    targets = {0: {"A": 0.3, "B": 0.5}, 2: {"A": 0.3, "C": 0.5}}
    settings = {"ledger__lot": 100, "book__drift": 0.25}
    result = hand_made.run(prices, targets, 100_000, "next_close", **settings)
    updated = ft.update(result)
    # Equity is 103,000. A is 33,000 against a target of 30,900. C wants 51,500 / 7 = 7,357 shares.
    assert updated.orders.drop(columns=["decided", "cost"]).to_numpy().tolist() == [
        ["B", "sell", 2500, 20, "USD", 50_000, "open"],
        ["C", "buy", 7300, 7, "USD", 51_100, "open"],
    ]
    assert updated.summary == result.summary
    assert "needs newer weights" in repr(updated)


def test_an_order_of_a_penny_stock_shows_its_price_and_whole_shares(tmp_path):
    result = hand_made.run(
        {"A": [0.0042] * 3}, {0: {"A": 0}, 2: {"A": 0.5}}, 1000, "next_close", ledger__lot=100
    )
    updated = ft.update(result)
    page = (updated.save(tmp_path / "run") / "report.html").read_text(encoding="utf-8")
    assert "119,000   0.0042   USD" in repr(updated)
    assert "<td>119,000</td><td>0.0042</td>" in page


def test_open_orders_are_what_fills_if_prices_stand_still(market):
    settings = NO_LUCK | {"book.sides": "both", "book.size": 5, "fills.at": "next_close"}
    settings |= {"costs.max_participation": None}
    day = np.searchsorted(market.dates, np.datetime64(DECISION_DAY))
    prices = {name: getattr(market, name).copy() for name in ("open", "high", "low", "close")}
    for table in prices.values():
        table[day + 1] = table[day]
    yen = market.fx["JPY"]
    still = replace(market, **prices, fx={"JPY": yen._replace(values=yen.values * 0 + 110)})
    june = ft.backtest(still, start=START, end=DECISION_DAY, brain="reversal", settings=settings)
    before, after = ft.update(june, end=DECISION_DAY), ft.update(june, end=DAY_AFTER)
    assert {*before.orders["status"]} == {"open"} and {*after.orders["status"]} == {"filled"}
    assert before.orders.set_index("ticker").loc["(basket)", "currency"] == "USD"
    assert "JPY" in set(before.orders["currency"])
    pd.testing.assert_frame_equal(
        *(run.orders.drop(columns="status") for run in (before, after)), rtol=1e-3, atol=20
    )
    assert (after.coming["decided"], after.coming["next_decision"]) == (DECISION_DAY, "2021-07-05")


def test_own_code_must_be_given_again(market, tmp_path):
    def strength(market):
        return market.frame().pct_change(10)

    def commission(market):
        return 0.002

    def timer(week):
        return week.market_inputs[6]

    own = {
        "brain": lambda week: week.input("strength"),
        "market_brain": timer,
        "inputs": [strength],
        "settings": NO_LUCK | {"costs.commission": commission},
    }
    june = ft.backtest(market.until(MID_WEEK), start=START, **own)
    assert_same(ft.update(june, market, **own), ft.backtest(market, start=START, **own))
    stored = june.save(tmp_path / "june", report=False)
    assert_same(ft.update(stored, market, **own), ft.update(june, market))
    asked = ("--brain", "--market-brain", "--input", "cost model again")
    for name, message in zip(own, asked, strict=True):
        with pytest.raises(ft.SettingsError, match=message):
            ft.update(stored, market, **own | {name: None})


def test_a_learner_without_a_state_is_refused_even_if_it_gains_one(market, tmp_path):
    class Forgetful(Learner):
        state = "calm"

    june = ft.backtest(market, start=START, end=MID_WEEK, brain=Forgetful, settings=NO_LUCK)
    stored = june.save(tmp_path / "june", report=False)
    for brain in (Forgetful, Learner):
        with pytest.raises(ft.BrainError, match=r"no state\(\) and restore"):
            ft.update(stored, market, brain=brain)
    with pytest.raises(ft.BrainError, match=r"no state\(\) and restore"):
        ft.update(june, brain=Learner)


def test_what_cannot_continue_the_run_is_refused(market, weights):
    june = ft.backtest(market.until(MID_WEEK), start=START, brain="momentum", settings=NO_LUCK)
    for choices, message in [
        ({"market": market.until("2021-05-01")}, "include that day"),
        ({"market": part(market, slice(-100, None))}, "include that day"),
        ({"market": part(market, slice(-150, None))}, "Give the history too"),
        ({"market": replace(market, currencies=("USD",) * 80)}, "another currency"),
        ({"market": replace(market, tickers=tuple(f"X{n:02}" for n in range(80)))}, "none of"),
        ({"end": "2021-05-01"}, "already reaches 2021-07-01"),
        ({"brain": "reversal"}, "made by the brain momentum"),
        ({"weights": weights}, "cannot take weights"),
        ({"settings": {"book.size": 3}}, "book.size cannot change"),
    ]:
        with pytest.raises(ft.FlytraderError, match=message):
            ft.update(june, **choices)


def test_the_command_reads_the_market_again_and_leaves_the_run_whole(market, cli, tmp_path):
    def files(name):
        return {path: path.read_bytes() for path in (tmp_path / name).rglob("*") if path.is_file()}

    (tmp_path / "market").mkdir()
    save_market(market, tmp_path / "market")
    common = ("backtest", "market", "--start", START, *sets(NO_LUCK), "--no-report")
    assert cli(*common, "--end", MID_WEEK, "--out", "june")[0] == 0
    assert cli(*common, "--end", "2021-12-27", "--out", "whole")[0] == 0
    june = files("june")
    status, text, _ = cli("update", "june", "--end", "2021-12-27", "--out", "dec", "--no-report")
    assert status == 0 and "as decided on 2021-12-27" in text and "Orders to place" in text
    assert files("june") == june
    for name in (*TABLES, "brain", "exams", "preferences"):
        assert (
            files("dec")[tmp_path / f"dec/{name}.csv"]
            == files("whole")[tmp_path / f"whole/{name}.csv"]
        )
    orders = read_run(tmp_path / "dec").tables["orders"]
    assert list(orders)[:6] == ["ticker", "side", "shares", "price", "currency", "value"]

    answer = json.loads(cli("update", "dec", "--json", "--no-report")[1])
    assert (answer["decided"], answer["next_decision"]) == ("2021-12-27", "2022-01-03")
    assert answer["orders"][0]["decided"] == "2021-12-27"
    assert "outside it" in cli("update", "june", "--out", "june", "--overwrite")[2]

    state, document = tmp_path / "june/state.safetensors", tmp_path / "june/run.json"
    state.write_bytes(state.read_bytes()[:-1] + b"\x7f")
    assert "is damaged" in cli("update", "june")[2]
    hand_made.without_hashes(tmp_path / "june")
    assert "is damaged" in cli("update", "june")[2]
    document.write_text(document.read_text().replace('"kind": "backtest"', '"kind": "train"'))
    status, _, error = cli("update", "june")
    assert status == 2 and "backtest MARKET --checkpoint june" in error
