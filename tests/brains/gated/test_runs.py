"""The gated brain in school and in the engine."""

import json

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.core.seals import hashes_of, sealed
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.placebo import placebo_of
from flytrader.data.synthetic.simulated import simulated_market

QUICK = {"learning.school": False, "luck.draws": 0}


@pytest.fixture(scope="module")
def market():
    return simulated_market(stocks=120, start="2019-01-01", end="2021-12-31")


def run(market, settings=None, **choices):
    return ft.backtest(market, brain="gated", settings=QUICK | (settings or {}), **choices)


def test_it_leaves_school_knowing_all_four_worlds():
    marks = ft.school(0, "gated", settings={"school.rounds": 2}).run.document["summary"]
    # One exam's standard error is 0.007.
    assert abs(marks.pop("random")) < 0.02
    assert min(marks.values()) > 0.02


def test_knowing_costs_more_than_halves_its_turnover(market):
    paying, free = (run(market, {"gated.cost_weight": weight}).summary for weight in (1, 0))
    assert 0 < paying["turnover"] < free["turnover"] / 2


@pytest.mark.parametrize("every", [1, 5, "month_end"])
def test_it_passes_the_look_ahead_test(every, market):
    audit = ft.audit(market, brain="gated", cuts=2, settings=QUICK | {"schedule.every": every})
    assert audit.summary["looks_ahead"] is False


@pytest.mark.parametrize("every", [1, 5])
def test_it_follows_a_slow_signal_that_no_single_period_would_pay_for(every):
    plain = simulated_market(stocks=200, start="2015-01-01", end="2021-12-31")
    planted = placebo_of(panel_of(plain, ft.Rules()), np.random.default_rng(0), 0.04)
    settings = QUICK | {"schedule.every": every, "costs.commission": 0.01}

    def annual_return(brain, **more):
        result = ft.backtest(planted, brain=brain, start="2019-01-01", settings=settings | more)
        return result.summary["annual_return"]

    equal = annual_return("equal")
    short_sighted = annual_return("gated", **{"gated.horizon_days": 0}) - equal
    assert (
        annual_return("gated") - equal > 0.7 * (annual_return("momentum") - equal) > short_sighted
    )


def test_what_was_stored_before_it_had_a_horizon_goes_on_without_one(market, tmp_path):
    none = {"gated.horizon_days": 0, "rules.true_tolls": False, "rules.valued_paper": False}
    start = "2021-01-04"
    part = run(market.until("2021-06-30"), none, start=start)
    folder = part.save(tmp_path / "run", report=False)
    config, document = folder / "checkpoints/end/config.json", folder / "run.json"
    stored = json.loads(config.read_bytes())
    del stored["settings"]["gated.horizon_days"]
    config.write_text(json.dumps(sealed(stored, stored["hashes"])))
    stored = json.loads(document.read_bytes())
    del stored["settings"]["gated"]["horizon_days"]
    stored["format_version"] = 2
    hashes = stored["hashes"] | hashes_of({"checkpoints/end/config.json": config.read_bytes()})
    document.write_text(json.dumps(sealed(stored, hashes)))

    pd.testing.assert_frame_equal(
        ft.update(folder, market).days, run(market, none, start=start).days
    )
    assert ft.replay(folder, market)
    for given, horizon in (({}, 0), ({"gated.horizon_days": 364}, 364)):
        later = run(market, given, checkpoint=config.parent, start="2021-07-01")
        assert later.settings.gated.horizon_days == horizon


def test_an_update_continues_a_run_bit_for_bit(market):
    whole = run(market, start="2021-01-04")
    part = run(market.until("2021-06-30"), start="2021-01-04")
    days = ft.update(part, market).run.tables["days"]
    assert np.array_equal(days["equity"], whole.days["equity"])


@pytest.mark.parametrize("sign", [1, -1])
def test_it_learns_a_users_input_that_school_never_showed(sign, market):
    def tomorrows_news(market):
        close = market.frame()
        return sign * close.shift(-5) / close

    settings = {"learning.school": True, "school.rounds": 1, "gated.cost_weight": 0}
    result = run(market, settings, inputs=[tomorrows_news], start="2021-01-04")
    assert result.run.tables["brain"]["rank_ic"].mean() > 0.8


def test_a_frozen_brain_says_so_where_it_is_blind_to_costs(market):
    def warns(online, true_tolls=False):
        limits = run(market, {"learning.online": online, "rules.true_tolls": true_tolls}).limits
        return any("as if trading were free" in limit for limit in limits)

    assert [warns(False), warns(True), warns(False, True)] == [True, False, False]


def test_its_first_real_decision_owes_nothing_to_the_paper_account(market):
    def first_scores(size, true_tolls):
        settings = {"costs.impact": 0, "book.size": size, "rules.true_tolls": true_tolls}
        settings["gated.horizon_days"] = 0  # how long holdings last plays no part
        return run(market, settings, start="2021-01-04").record.scores[0]

    assert np.array_equal(first_scores(5, True), first_scores(30, True))
    assert not np.allclose(first_scores(5, False), first_scores(30, False))


def test_taxes_slow_it_as_a_commission_does(market):
    def first_scores(**costs):
        return run(market, start="2021-01-04", costs=costs | {"impact": 0}).record.scores[0]

    taxed = first_scores(commission=0.001, buy_tax=0.015, sell_tax=0.005)
    np.testing.assert_allclose(taxed, first_scores(commission=0.011), atol=1e-12)
    assert not np.allclose(taxed, first_scores(commission=0.001), atol=1e-2)


def test_under_the_optimiser_book_short_changes_nothing(market):
    both = {"book.sides": "both", "learning.warm_up": False}
    basket, names = (
        run(market, both | {"book.short": short}, portfolio="optimal", start="2021-01-04")
        for short in ("basket", "names")
    )
    pd.testing.assert_frame_equal(basket.days, names.days)


def test_a_checkpoint_refuses_other_priors(market, tmp_path):
    prior = {"gated.own_prior": 0.01}
    folder = run(market.until("2021-06-30"), prior).save(tmp_path / "run", report=False)
    later = {"checkpoint": folder / "checkpoints/end", "start": "2021-07-01"}
    assert run(market, prior, **later).summary == run(market, **later).summary
    with pytest.raises(ft.SettingsError, match=r"learned with gated\.own_prior=0\.01"):
        run(market, {"gated.own_prior": 0.1}, **later)
    with pytest.raises(ft.SettingsError, match="learned with"):
        ft.sweep(market, {"gated.own_prior": [0.01, 0.1]}, settings=QUICK, **later)


def test_from_a_checkpoint_it_owes_nothing_to_the_old_account(market, tmp_path):
    def first_scores(size, capital):
        settings = {"ledger.capital": capital, "gated.horizon_days": 0, "book.size": size}
        earlier = run(market, settings, start="2021-01-04", end="2021-06-28")
        folder = earlier.save(tmp_path / str(size), report=False)
        return run(market, checkpoint=folder / "checkpoints/end").record.scores[0]

    assert np.array_equal(first_scores(5, 5e7), first_scores(30, 1e4))


def test_its_orders_favour_what_the_user_holds_whichever_run_taught_it(market, tmp_path):
    day, dear = "2021-06-28", {"costs.commission": 0.02, "costs.impact": 0, "book.size": 8}
    taught = run(market, dear, start="2021-01-04", end=day)
    checkpoint = taught.save(tmp_path / "run", report=False) / "checkpoints/end"
    eligible = taught.record.timeline.eligible(taught.record.weeks[-1])
    others = [market.tickers[column] for column in eligible]
    others = [ticker for ticker in others if ticker not in set(taught.holdings["ticker"])][:8]
    account = {"holdings": dict.fromkeys(others, 100), "cash": 0, "end": day}
    for made in (
        ft.orders(run=taught, **account),
        ft.orders(market, checkpoint=checkpoint, settings=dear, **account),
    ):
        assert len(made.orders) and set(made.orders["ticker"]) <= set(others)
