"""The paired test, against cases worked by hand, pandas and SciPy, and on markets with no edge."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import flytrader as ft
from benchmarks.factor_market import factor_market
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.studies.configure import changed
from flytrader.studies.luck.lead import Stakes
from flytrader.studies.luck.luck import luck_of
from tests import hand_made
from tests.hand_made import NAN, rough_market, run

NO_LUCK = {"luck.draws": 0}


def lead_of(result):
    return Stakes(result.record).leads()[0].tolist()


def test_the_lead_is_each_signed_position_less_the_pool_and_cash_adds_nothing():
    # With the steady stock, the pool returns (10% + 20% + 0) / 3, and then (0 - 25% + 0) / 3.
    prices = {"A": [100, 110, 110], "B": [100, 120, 90]}
    result = run(prices, {0: {"A": 0.2, "B": -0.3}, 1: {"B": 0.5}})
    assert lead_of(result) == approx([0.2 * 0 - 0.3 * 0.1, 0.5 * (-0.25 + 0.25 / 3)])


def test_both_returns_run_from_the_fill_and_costs_do_not_count():
    close, opens = {"A": [100, 150, 180]}, {"A": [100, 120, 150]}
    market = hand_made.market(close, open=opens)
    result = run(market, {0: {"A": 0.5}}, at="next_open", costs__commission=0.01)
    assert lead_of(result) == approx([0.5 * (0.5 - 0.25)])


def test_an_order_counts_once_it_has_filled_and_only_as_far():
    close = {"A": [10, 10, 20, 40], "B": [10, 10, 10, 10]}
    market = hand_made.market(close, volume={"A": [1e3, 0, 1e3, 1e3], "B": [1e3] * 4})
    result = run(market, {0: {"A": 0.5}}, at="next_close")
    assert lead_of(result) == approx([0.5 * (1 - 1 / 3)])
    lots = run({"A": [300, 600]}, {0: {"A": 0.5}}, ledger__lot=1)
    assert lead_of(lots) == approx([0.3 * (1 - 0.5)])


def test_buy_and_hold_is_cut_into_blocks_and_tested():
    market = exchangeable_market(0, 30, 123)
    weights = pd.DataFrame(0.25, market.dates[:1], market.tickers[:4])
    result = ft.backtest(market, weights=weights, costs="none", settings={"fills.at": "close"})
    close = market.frame().iloc[[*range(0, 123, 5), 122]]
    returns, held = close.pct_change().iloc[1:], (close / close.iloc[0]).iloc[:-1, :4]
    own = returns.sub(returns.mean(axis=1), axis=0).iloc[:, :4].to_numpy()
    expected = (held.div(held.sum(axis=1), axis=0) * own).sum(axis=1)
    assert result.lead["selection"].tolist() == approx(expected.tolist())
    assert result.lead["date"].tolist() == expected.index.tolist()
    test = stats.ttest_1samp(expected, 0, alternative="greater")
    assert result.summary["p_selection"] == approx(test.pvalue)
    assert result.summary["annual_lead"] == approx(expected.sum() / result.summary["years"])
    assert result.summary["p_excess"] is None and result.summary["pickers"] == 0


@pytest.mark.parametrize("at", ["close", "next_close", "next_open"])
@pytest.mark.parametrize("seed", range(3))
def test_the_lead_follows_from_the_trades_on_a_rough_market(seed, at):
    frames = rough_market(seed, stocks=12, days=100, yen=True)
    market, rng = ft.Market.from_frames(**frames), np.random.default_rng(seed)
    decided = market.dates[[25, 28, 40, 45, 46, 70]]
    weights = pd.DataFrame(rng.uniform(-0.1, 0.15, (6, 12)), decided, market.tickers)
    settings = {"fills.at": at, "ledger.capital": 20_000, "ledger.write_off_days": 20}
    result = ft.backtest(
        market, weights=weights.where(rng.random((6, 12)) < 0.6), settings=settings
    )
    days = pd.DatetimeIndex(result.record.panel.dates)
    close, raw = (frames[name].loc[days] for name in ("adj_close", "close"))
    filled = (frames["open"].loc[days] * close / raw if at == "next_open" else close).where(
        frames["volume"].loc[days] > 0
    )
    rate = 1 / frames["fx"].set_index("date")["units_per_usd"].loc[days]
    prices = pd.concat([filled.fillna(close.ffill()), close.ffill()[-1:]]).to_numpy()
    prices = prices * np.append(rate, rate.iloc[-1])[:, np.newaxis]
    trades = result.trades[result.trades["kind"] != "borrow"]
    bought = trades.pivot_table("value", "date", "ticker", "sum").reindex_like(close).fillna(0)
    units = np.nan_to_num(bought.to_numpy() / prices[:-1])
    equity, lag = result.days.set_index("date")["equity"], int(at != "close")
    rows = [*days.get_indexer(result.lead["date"]), len(days) - 1]
    assert set(np.diff(rows)) <= {1, 2, 3, 4, 5}
    assert not trades["date"].isin(days[np.minimum(np.add(rows, lag), len(days) - 1)]).all()
    for row, stop, found in zip(rows, rows[1:], result.lead["selection"], strict=False):
        end, priced, gain = stop + lag, close.iloc[row].notna().to_numpy(), 0
        alive = priced | close.iloc[min(end, len(days) - 1)].notna().to_numpy()
        for day in range(row + lag, end):
            stake = units[: day + 1].sum(axis=0) if day == row + lag else units[day]
            growth = prices[end] / prices[day]
            gain += np.nansum(alive * stake * prices[day] * (growth - growth[priced].mean()))
        assert found == approx(gain / equity[days[row]], abs=1e-12)


def test_a_delisting_costs_the_book_and_the_pool_alike():
    prices = {"A": [10, 10, NAN, NAN, NAN, NAN], "B": [10.0] * 6}
    terms = {"ledger__delisting_return": -0.6, "ledger__write_off_days": 3}
    assert lead_of(run(prices, {0: {"A": 1}}, **terms)) == approx([-0.6 + 0.2])
    assert lead_of(run(prices, {0: {"B": 1}}, **terms)) == approx([0.2])


def test_a_ledger_of_weights_has_the_same_lead():
    market, found = exchangeable_market(3, 40, 400), []
    for positions in (True, False):
        settings = {"rules.positions_ledger": positions, "fills.at": "close", "book.drift": 0}
        found.append(ft.backtest(market, brain="reversal", costs="none", settings=settings).lead)
    pd.testing.assert_frame_equal(*found)


def test_the_basket_adds_nothing():
    market = exchangeable_market(3, 40, 500)

    def timer(week):
        return week.number % 3 > 0

    result = ft.backtest(market, brain="reversal", market_brain=timer)
    assert ((result.lead["selection"] == 0) == (result.weeks["direction"] == "short")).all()


def test_a_tilt_to_volatile_stocks_moves_the_plain_test_only():
    rng, days = np.random.default_rng(0), pd.bdate_range("2020", periods=600)
    wild = np.arange(300) % 5 == 0
    returns = wild * 0.0012 + np.where(wild, 0.03, 0.01) * rng.standard_normal((600, 300))
    market = ft.Market.from_frames(pd.DataFrame((1 + returns).cumprod(0), days).add_prefix("S"))
    weights = pd.DataFrame(0.05, days[70::5], [f"S{n}" for n in np.flatnonzero(wild)[:20]])
    result = ft.backtest(market, weights=weights, costs="none")
    assert result.summary["p_selection"] < 0.01 < 0.05 < result.summary["p_selection_matched"]
    assert "A tilt in volatility or trading cost can explain" in repr(result)


def test_neither_seed_nor_draws_nor_threads_change_p(monkeypatch):
    found = set()
    for seed, draws, threads in ((0, 2000, "1"), (7, 1, "3")):
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        market, settings = factor_market(0, 300, 1500), {"luck.draws": draws}
        summary = ft.backtest(market, brain="momentum", seed=seed, settings=settings).summary
        found.add((summary["p_selection"], summary["p_selection_matched"]))
    assert len(found) == 1


def test_on_stocks_that_move_together_only_the_paired_test_keeps_its_promise():
    paired, drawn = [], []
    for seed in range(100):
        market = factor_market(seed, 150, 330)
        for brain in ("low-volatility", lambda week: np.sum(week.returns[-59:] ** 2, axis=0)):
            settings = NO_LUCK | {"book.size": 25}
            choices = {"brain": brain, "start": market.dates[60], "costs": "none"}
            record = ft.backtest(market, settings=settings, **choices).record
            luck = luck_of(record, draws=1)
            paired.append([luck.p("selection"), luck.p("selection_matched")])
            old = replace(record, settings=changed(record.settings, {"rules.paired_test": False}))
            drawn.append(luck_of(old, draws=99).p("selection"))
    least, most = stats.binom.interval(0.99, len(paired), 0.05)
    assert all(least <= alarms <= most for alarms in (np.array(paired) < 0.05).sum(axis=0))
    assert (np.array(drawn) < 0.05).sum() > 2 * most


def test_given_weights_meet_members_only_and_say_what_was_held_outside():
    market = hand_made.market({"IN": [100, 110, 110], "LATE": [100, 200, 200]})
    joined = {"ticker": ["IN", "STEADY", "LATE"], "start_date": market.dates[[0, 0, 1]]}
    spells = pd.DataFrame(joined | {"end_date": None})
    targets = {0: {"IN": 0.5, "LATE": 0.25}, 1: {"LATE": 0.4}}
    result = run(market.replace(membership=spells), targets)
    assert lead_of(result) == approx([0.5 * (0.1 - 0.05) + 0.25 * (1 - 0.05), 0])
    assert result.summary["outside_membership"] == approx(0.125)
    assert "12.5% of equity was held outside the membership" in result.limits[0]
    assert run(market, targets).summary["outside_membership"] is None


def test_what_earlier_runs_left_with_the_market_changes_no_lead():
    market, draws = ft.Market.from_frames(**rough_market(0, 120, 200)), np.random.default_rng(0)
    changes = [{}, {"ledger.capital": 1e4}, {"costs.spread_scale": 9}, {"costs.half_spread": 0.01}]
    changes += [{"fills.at": "close"}, {"ledger.delisting_return": -0.5}, {}]
    for settings in changes:
        held = draws.permuted(np.tile(np.arange(120) < 10, (24, 1)), axis=1)
        weights = pd.DataFrame(held / 10, market.dates[80::5], market.tickers)
        used, fresh = (
            ft.backtest(each, weights=weights, settings=settings).lead
            for each in (market, replace(market))
        )
        assert used.equals(fresh) and (used["selection"] != used["selection_matched"]).any()
