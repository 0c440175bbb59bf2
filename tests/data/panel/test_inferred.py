from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from tests.data.panel.bars import DATES, EVENT, PRICES, calm, closes, kinds, market_of, moved, panel

TRUE = calm()["close"].to_numpy()


def as_given(bars, **others):
    return np.array_equal(closes(bars, **others), bars["close"]) and not kinds(bars, **others)


@pytest.mark.parametrize("ratio", [2, 3, 10, 0.5, 0.05])
def test_an_unlisted_split_is_mended_and_the_nights_own_move_stays(ratio):
    bars = moved(calm(), 1.03 / ratio)
    assert closes(bars) == approx(moved(calm(), 1.03)["close"].to_numpy())
    assert kinds(bars) == ["split_inferred"]
    assert as_given(bars, splits=[(EVENT, 1)])
    assert as_given(bars, rules=ft.Rules(infer_splits=False))


@pytest.mark.parametrize(("ratio", "night"), [(1 / 16, 1), (16, 1.01), (1 / 14, 1), (1 / 15, 1.02)])
def test_a_rare_ratio_is_told_from_the_usual_one_beside_it(ratio, night):
    assert closes(moved(calm(), night / ratio)) == approx(moved(calm(), night)["close"].to_numpy())


def wild(bars):
    bars.loc[DATES[EVENT], "high"] *= 1.25
    return bars


@pytest.mark.parametrize(
    "bars",
    [
        moved(calm(), 0.5, volume=12),
        wild(moved(calm(), 0.5)),
        moved(calm(), 0.45),
        moved(calm(), 1 / 1.5),
        moved(calm(sd=0.11), 0.5),
        moved(calm(), 0.5, since=15),
        *(moved(calm(), 0.5).drop(columns=name) for name in ("open", "high", "volume")),
    ],
)
def test_a_fall_that_may_be_real_is_booked(bars):
    assert as_given(bars)


def test_a_vendors_own_return_is_never_overruled():
    bars = moved(moved(calm(), 0.5), 10, 30, 31)
    found = panel_of(replace(market_of(bars), vouched=True), ft.Rules())
    assert np.array_equal(found.close[:, 0], bars["close"])


@pytest.mark.parametrize("fields", [[*PRICES, "volume"], ["close"]])
@pytest.mark.parametrize("factor", [0.01, 100])
@pytest.mark.parametrize("until", [20, None])
def test_changes_between_pence_and_pounds_need_only_closes(fields, factor, until):
    assert closes(moved(calm(), factor, 5, until, volume=1)[fields]) == approx(TRUE)


@pytest.mark.parametrize(("minor", "whole", "units"), [("GBp", "GBP", 100), ("KWF", "KWD", 1000)])
def test_shares_are_counted_in_pence_while_the_file_has_pounds(minor, whole, units):
    fx = {whole: pd.Series(0.8, DATES)}
    found = panel(moved(calm(), 1 / units, 30, 40, volume=1), currency=minor, fx=fx)
    assert found.raw_close[:, 0] == approx(TRUE)
    assert found.turnover[:, 0] == approx(1e6 / units / 0.8)


@pytest.mark.parametrize("first_is_clear", [False, True])
def test_no_half_of_a_jump_and_its_return_is_mended(first_is_clear):
    bars = moved(calm(), 0.5, EVENT, EVENT + 8)
    bars.loc[DATES[EVENT + 8 if first_is_clear else EVENT], "high"] *= 1.3
    assert closes(bars)[-1] == approx(TRUE[-1])


def with_adjusted(bars, factor, since=EVENT):
    return bars.assign(adj_close=moved(calm(), factor, since)["close"])


@pytest.mark.parametrize("step", [1.15, 1.3, 0.5])
def test_a_step_in_adj_close_alone_was_paid_to_nobody(step):
    bars = with_adjusted(calm(), step)
    assert closes(bars) == approx(TRUE) and kinds(bars) == ["unpaid_jump"]
    assert closes(bars, splits=[(EVENT, 1)]) == approx(bars["adj_close"].to_numpy())


@pytest.mark.parametrize(
    ("bars", "actions"),
    [
        (with_adjusted(moved(calm(), 0.75), 1), []),
        (with_adjusted(moved(calm(), 0.7), 0.7), []),
        (with_adjusted(calm(), 1.04), []),
        (with_adjusted(calm(), 1.15), [(EVENT, 1, 0.15 * TRUE[EVENT], True)]),
    ],
)
def test_what_was_paid_or_is_shared_stays(bars, actions):
    assert np.array_equal(closes(bars, actions=actions), bars["adj_close"])


@pytest.mark.parametrize("ratio", [1.5, 2])
@pytest.mark.parametrize("off", [-1, 1])
def test_an_adjustment_a_day_off_from_its_split_still_counts_once(ratio, off):
    bars = moved(calm(), 1 / ratio)
    bars["adj_close"] = moved(bars, ratio, EVENT + off)["close"]
    assert closes(bars)[-1] == approx(TRUE[-1])


@pytest.mark.parametrize(
    ("factor", "volume", "real"),
    [(9, 300, True), (9, 1, False), (1 / 9, 9, False), (100, 300, False)],
)
def test_a_spike_is_real_on_very_heavy_volume(factor, volume, real):
    bars = moved(calm(), factor, EVENT, EVENT + 2, volume)
    assert np.isnan(closes(bars)[EVENT]) != real and closes(bars)[-1] == approx(TRUE[-1])


def test_a_bar_of_one_price_is_no_real_spike():
    bars = calm()
    bars.loc[DATES[EVENT]] = 10, 10, 10, 10, 1e9
    assert kinds(bars) == ["spike_set_aside"]


@pytest.mark.parametrize(
    ("factor", "until"), [(0.01, 31), (2.4, 33), (100, None), (10, 45), (0.1, None)]
)
def test_exchange_rates_and_benchmarks_are_mended_too(factor, until):
    series = pd.Series(150.0, DATES)
    series.iloc[30:until] *= factor
    found = panel(calm(), currency="JPY", fx={"JPY": series}, benchmark=series)
    assert found.fx_rate[:, 0] == approx(1 / 150) and found.benchmark == approx(150)


def test_a_tenfold_rate_on_the_last_day_is_a_slip_but_a_pegs_devaluation_is_not():
    last = np.arange(len(DATES)) == len(DATES) - 1
    floating = pd.Series(TRUE, DATES)
    found = panel(calm(), currency="JPY", fx={"JPY": floating * np.where(last, 10, 1)})
    assert found.fx_rate[:, 0] == approx(1 / TRUE)
    found = panel(
        calm(), currency="LBP", fx={"LBP": pd.Series(np.where(last, 15e3, 1507.5), DATES)}
    )
    assert found.fx_rate[-1, 0] == 1 / 15e3


@pytest.mark.parametrize(("there", "back"), [(0.004, 0), (0, 0.004), (0, 0)])
def test_a_jump_back_is_treated_as_the_jump_that_it_takes_back(there, back):
    days = np.arange(len(DATES))
    true = pd.Series(7.8 * np.exp(there * (days >= 30) + back * (days >= 45)), DATES)
    found = panel(calm(), currency="HKD", fx={"HKD": true * np.where(days // 15 == 2, 10, 1)})
    assert found.fx_rate[-1, 0] == approx(1 / true.iloc[-1])


def test_a_currency_may_halve_but_an_index_does_not():
    series = pd.Series(np.where(np.arange(len(DATES)) < 30, 400.0, 800.0), DATES)
    found = panel(calm(), currency="ARS", fx={"ARS": series}, benchmark=1 / series)
    assert found.fx_rate[-1, 0] == 1 / 800 and found.benchmark == approx(1 / 400)
    assert [finding.kind for finding in found.findings] == ["doubtful_fx", "unit_change"]


@pytest.mark.parametrize("seed", range(5))
def test_no_repair_uses_a_later_day(seed):
    rng, bars = np.random.default_rng(seed), calm(seed)
    days = np.sort(rng.choice(np.arange(25, 68, 7), 5, replace=False))
    for day, factor in zip(days[:3], rng.permutation([1 / 3, 0.01, 1 / 1.5]), strict=True):
        bars = moved(bars, factor, day)
    bars["adj_close"] = moved(bars, 1.3, days[3])["close"]
    actions = [(days[0] - 1, 1.5, 0, False), (days[4], 1, 0.01 * bars["close"].iloc[-1], False)]
    market = market_of(bars, actions=actions)
    whole = panel_of(market, ft.Rules())
    assert len(whole.findings) >= 2
    for stop, day in enumerate(market.dates, 1):
        assert np.array_equal(panel_of(market.until(day), ft.Rules()).close, whole.close[:stop])
