"""The figures of a factor study, against alphalens, plain pandas, the ledger and hand work."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.brains.inputs.ranks import ranks_of
from flytrader.data.panel.panel import panel_of
from flytrader.studies.factor.later_returns import later_returns, price_tape
from flytrader.studies.factor.quantiles import quantiles_of
from tests import hand_made
from tests.hand_made import NAN
from tests.studies.small_study import market

AT_CLOSE = {"costs": "none", "settings": {"fills.at": "close"}}
HORIZONS = (1, 5, 21)


def walks(days=260, stocks=41):
    steps = np.random.default_rng(0).normal(0, 0.02, (days, stocks))
    return hand_made.table({f"S{n:02}": 50 * np.exp(steps[:, n].cumsum()) for n in range(stocks)})


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("digits", [12, 2], ids=["distinct", "tied"])
def test_ics_and_quantile_returns_equal_those_of_alphalens(digits):
    alphalens = pytest.importorskip("alphalens")
    close = walks()
    scores = (close / close.shift(20)).round(digits).iloc[70:-21]
    scores = scores.mask(np.random.default_rng(1).random(scores.shape) < 0.1)
    study = ft.factor(ft.Market.from_frames(close), scores=scores, horizons=HORIZONS, **AT_CLOSE)
    table = alphalens.utils.get_clean_factor_and_forward_returns(
        scores.stack().dropna(), close, periods=HORIZONS, filter_zscore=None, max_loss=0
    )
    measures = alphalens.performance
    ic = measures.factor_information_coefficient(table)
    assert study.ic.columns.tolist() == [1, 5, 21] and (study.ic.index == ic.index).all()
    assert_close(study.ic, ic)
    assert_close(study.quantile_returns, measures.mean_return_by_quantile(table, demeaned=False)[0])
    turnover = measures.quantile_turnover(table["factor_quantile"], 5, period=5)
    assert study.turnover.loc[5, 5] == approx(turnover.mean())


def test_default_fills_use_the_next_open_and_the_eligible_stocks():
    prices = market()
    close, eligible = prices.frame(), prices.frame("eligible")
    opens = (prices.frame("open") * close / prices.frame("close")).shift(-1)
    scores = close.shift(5) / close
    study = ft.factor(prices, scores=scores, horizons=[21, 5])
    scores = scores.where(eligible)
    assert 0 < eligible.iloc[-1].sum() < len(prices.tickers)
    traded = (prices.frame("volume") > 0).shift(-1, fill_value=False)
    for days, before in ((5, 0), (21, 5)):
        whole = traded & traded.shift(-days, fill_value=False)
        whole &= traded.shift(-before, fill_value=False)
        dates = study.ic.index.intersection(close.index[(whole | ~eligible).all(axis=1)])[::9]
        assert len(dates) > 20
        for table, since in ((study.ic, 0), (study.decay, before)):
            later = (opens.shift(-days) / opens.shift(-since) - 1).loc[dates]
            expected = scores.loc[dates].corrwith(later, axis=1, method="spearman")
            np.testing.assert_allclose(table.loc[dates, days], expected, atol=2e-3)
        lagged = scores.loc[dates].corrwith(
            scores.shift(days).loc[dates], axis=1, method="spearman"
        )
        assert_close(study.autocorrelation.loc[dates, days], lagged)


def returns_of(prices, days, **settings):
    """Of stock A, decided on day 0."""
    chosen = ft.Settings(**settings)
    tape, one = price_tape(panel_of(prices, chosen.rules), chosen), np.zeros(1, np.int64)
    last = len(prices.dates) - 1
    return later_returns(tape, one, one, np.ones((1, 1), bool), one + days, last).item()


@pytest.mark.parametrize(
    ("closes", "expected"),
    [
        ([9, 10, 11, 12, 13, 14, 15, 16, 17], 0.2),
        ([9, NAN, 10, 12, 13, 14, 15, 16, 17], 0.2),  # bought late
        ([9, NAN, NAN, 12, 13, 14, 15, 16, 17], NAN),  # never bought
        ([9, 10, 11, NAN, 7, 7, 7, 7, 7], -0.3),  # sold after the halt
        ([9, 10, 8, NAN, NAN, NAN, NAN, NAN, NAN], -0.6),  # written off at half
        ([9, 10, 8, NAN, NAN, NAN, NAN, 6, 6], -0.4),  # it trades again
        ([9, 10, 8, NAN, NAN, NAN, NAN, 99, 99], -0.6),  # another company
        ([9, 10, 8, NAN, NAN], -0.2),  # the data ends before a write-off
        ([9, 10, 11], NAN),
    ],
)
def test_a_stock_that_stops_trading_earns_what_the_ledger_books(closes, expected):
    terms, prices = {"write_off_days": 3, "delisting_return": -0.5}, hand_made.market({"A": closes})
    assert returns_of(prices, 2, ledger=terms) == approx(expected, nan_ok=True)
    if not np.isnan(expected):
        settings = {f"ledger__{key}": value for key, value in terms.items()}
        run = hand_made.run(prices, {0: {"A": 1}, 2: {"A": 0}}, at="next_close", **settings)
        assert run.summary["total_return"] == approx(expected)


def test_mixed_currencies_are_compared_in_usd():
    close = hand_made.table({"A": [100, 100, 110, 121], "B": [1, 1.1, 1.2, 1.3]})
    yen = pd.Series([100.0, 100, 100, 110], close.index)
    prices = ft.Market.from_frames(close, currency={"A": "JPY", "B": "USD"}, fx={"JPY": yen})
    assert returns_of(prices, 2) == approx(0.1)


def test_failures_stay_in_the_quantile_that_held_them():
    close = walks(200, 10)
    close.iloc[100:, 9] = NAN
    scores = (close * 0 + np.arange(10)).iloc[[97]]
    settings = {"ledger.delisting_return": -1}
    study = ft.factor(
        ft.Market.from_frames(close), scores=scores, horizons=5, costs="none", settings=settings
    )
    survivor = close.iloc[103, 8] / close.iloc[98, 8] - 1
    assert study.quantile_returns.loc[5, 5] == approx((survivor - 1) / 2)
    assert any("stopped trading" in limit and "S09" in limit for limit in study.limits)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0, 0, 0, 0, 0, 1], [1, 1, 1, 1, 1, 5]),
        ([0, 1, 1, 1, 1, 1], [1, 5, 5, 5, 5, 5]),
        ([-1, 0, 0, 0, 0, 0, 0, 0, 1], [1, 3, 3, 3, 3, 3, 3, 3, 5]),
        ([2, 2, 2, 2, 2, NAN], [0] * 6),
        ([1, 2, 3, 4, NAN], [0] * 5),
    ],
)
def test_wide_ties_keep_the_ends_apart(scores, expected):
    assert quantiles_of(ranks_of(np.array([scores], float)), 5).tolist() == [expected]


def test_costs_by_hand():
    close = walks(200, 10)
    rises, swapped = np.arange(10.0), [0, 1, 2, 3, 4, 5, 6, 8, 7, 9]
    scores = pd.DataFrame([rises, swapped, swapped], close.index[[100, 105, 110]], close.columns)
    charges = {"costs.commission": 0.001, "costs.borrow": 0.0252}
    charges |= {"costs.buy_tax": 0.003, "costs.sell_tax": 0.001}
    study = ft.factor(
        ft.Market.from_frames(close), scores=scores, horizons=[1, 5], costs="none", settings=charges
    )
    paid = study.quantile_returns - study.net_quantile_returns
    # Bought and in the end sold once; at the second decision half of the top is replaced.
    assert paid[5].tolist() == approx([0.002, 0.002, 0.002, 0.003, 0.003])
    assert paid[1].tolist() == approx([0.006] * 5)  # sold long before the next decision
    assert study.turnover[5].tolist() == [0, 0, 0, 0.25, 0.25]
    row, high = study.table.iloc[1], study.summary["factors"]["scores"]["direction"] > 0
    traded = 0.003 + 0.005 / 3 if high else 0.002 + 0.005 / 2
    assert row["spread"] - row["net_spread"] == approx(traded * 252 / 5 + 0.0252)


def test_a_yearly_rate_counts_the_days_between_holdings():
    close = hand_made.table({f"S{n}": 100 * 1.0001 ** np.arange(600) for n in range(10)})
    days = np.arange(100, 600, 63)
    for day in days:
        close.iloc[day + 2 :, 0] *= 1.01
    scores = (close * 0 + (np.arange(10) == 0)).iloc[days]
    study = ft.factor(ft.Market.from_frames(close), scores=scores, horizons=(1, 21), costs="none")
    assert study.table["spread"].tolist() == approx([0.04, 0.04], 0.005)  # 1% four times a year
    assert study.by_year["net_lead"].to_numpy() == approx(0.036, 0.005)


def test_a_fixed_factor_never_turns_over():
    close = walks()
    scores = (close * 0 + np.arange(41)).iloc[70::5]
    prices = ft.Market.from_frames(close)
    study = ft.factor(prices, scores=scores, horizons=(1, 5, 7, 8, 21), costs="none")
    assert study.turnover.loc[5].tolist() == approx([NAN, 0, 0, 0, 0], nan_ok=True)


def test_no_event_is_the_middle_once_both_signs_have_shown():
    close = walks(200, 10)
    scores = close.iloc[100:105] * 0
    scores.iloc[0, :2] = 1, -1
    scores.iloc[[1, 3], 0], scores.iloc[[2, 4], 1] = 1, -1
    prices = ft.Market.from_frames(close, groups=dict.fromkeys(close, "all"))
    settings = {"fills.at": "close", "costs.commission": 0.001}
    study = ft.factor(prices, scores=scores, horizons=1, costs="none", settings=settings)
    later = (close.shift(-1) / close - 1).iloc[100:105]
    means = [later.where(scores == sign).mean(axis=1) for sign in (-1, 0, 1)]
    for table in (study.table, study.by_group):
        assert_close(table.loc[0, ["gross_1", "gross_3", "gross_5"]].tolist(), np.nanmean(means, 1))
    low, _, high = (mean.fillna(later.mean(axis=1)) for mean in means)
    assert abs(study.table.loc[0, "spread"]) == approx(abs((high - low).mean()) * 252)
    # The top is held for three days, and is bought and sold twice.
    assert (study.quantile_returns - study.net_quantile_returns).loc[5, 1] == approx(0.004 / 3)


def test_costs_are_those_that_the_ledger_charges():
    prices, settings = market(), {"ledger.capital": 1e6, "costs.max_participation": None}
    close = prices.frame()
    scores = (close / close.shift(60)).where(prices.frame("eligible")).iloc[[400]]
    study = ft.factor(prices, scores=scores, horizons=1, settings=settings)
    top = pd.qcut(scores.iloc[0], 5, labels=False) == 4
    weights = (top / top.sum()).to_frame().T
    run = ft.backtest(prices, weights=weights, end=close.index[402], settings=settings)
    paid = run.trades[["spread", "impact", "commission"]].sum().sum() / run.trades["value"].sum()
    assert (study.quantile_returns - study.net_quantile_returns).loc[5, 1] == approx(2 * paid, 0.02)


def test_a_split_is_the_same_study_of_fewer_stocks_or_days():
    groups = {ticker: f"0{place % 3}" for place, ticker in enumerate(market().tickers)}
    prices = market().replace(groups=groups)
    close, eligible = prices.frame(), prices.frame("eligible")
    scores = (close / close.shift(60)).iloc[300::5]
    study = ft.factor(prices, scores=scores, horizons=(5, 21))
    turnover = pd.DataFrame(panel_of(prices, ft.Rules()).median_turnover, *close.axes)
    thirds = turnover.where(eligible).loc[scores.index].apply(pd.qcut, axis=1, q=3, labels=False)
    figures = ["decisions", "ic", "t", "autocorrelation", "added_ic", "gross_1", "net_5"]
    for key, name, part in (
        ("group", "01", scores.iloc[:, 1::3]),
        ("liquidity", "high", scores.where(thirds == 2)),
    ):
        split, alone = getattr(study, f"by_{key}"), ft.factor(prices, scores=part, horizons=(5, 21))
        assert split[key].nunique() == 3
        assert_close(split[split[key] == name][figures], alone.table[figures])
    yearly = study.by_year.pivot(index="year", columns="horizon", values="ic")
    assert_close(yearly, study.ic.groupby(study.ic.index.year).mean())


def test_no_price_after_the_end_counts():
    def table(prices, **dates):
        return ft.factor(prices, only="return_1w,volatility", **dates).table

    cut = table(market().until("2023-06-30"))
    pd.testing.assert_frame_equal(table(market(), end="2023-06-30"), cut, check_exact=True)


def test_the_mask_of_eligible_stocks_is_what_a_brain_sees():
    seen, settings = {}, {"costs.min_turnover": 4e5, "luck.draws": 0}

    def brain(week):
        seen[week.date] = week.tickers
        return np.zeros(len(week))

    ft.backtest(market(), brain=brain, settings=settings)
    mask = market().frame("eligible", settings=settings)
    assert mask.shape == market().close.shape and (mask.dtypes == "bool").all()
    assert seen == {day: mask.columns[mask.loc[day]].tolist() for day in seen}
    assert mask.sum().sum() < market().frame("eligible").sum().sum()
    for name in ("eligible", "close"):
        with pytest.raises(ft.FlytraderError, match="foo"):
            market().frame(name, foo=1)
