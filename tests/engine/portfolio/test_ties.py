"""True/false signals, equal scores and infinite ones."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chisquare

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market

NO_LUCK = {"luck.draws": 0}
MARKET = exchangeable_market(1, 90, 400)
CLOSE = MARKET.frame()
RISEN = 1.02 * CLOSE.shift(20) < CLOSE
RISEN.iloc[300:311] = False


def run(settings=None, market=MARKET, **choices):
    return ft.backtest(
        market, start=CLOSE.index[260], settings=NO_LUCK | (settings or {}), **choices
    )


def targets(result):
    table = result.targets.pivot(index="date", columns="ticker", values="weight")
    return table.reindex(index=result.weeks["date"], columns=CLOSE.columns).fillna(0)


def books(result):
    return [set(book.split()) for book in result.weeks["long_book"]]


def saved(table, path, **options):
    table.to_csv(path, **options)
    return path


SIGNALS = {
    "array": lambda _: {"brain": lambda week: RISEN.loc[week.date].to_numpy()},
    "series": lambda _: {"brain": lambda week: RISEN.loc[week.date]},
    "list": lambda _: {"brain": lambda week: RISEN.loc[week.date].tolist()},
    "integers": lambda _: {"brain": lambda week: RISEN.loc[week.date].to_numpy(int)},
    "floats": lambda _: {"brain": lambda week: RISEN.loc[week.date].to_numpy(float)},
    "ones or nan": lambda _: {"brain": lambda week: np.where(RISEN.loc[week.date], 1.0, np.nan)},
    "frame": lambda _: {"scores": RISEN},
    "frame of objects": lambda _: {"scores": RISEN.shift(1).shift(-1)},
    "wide file": lambda folder: {"scores": saved(RISEN, folder / "wide.csv")},
    "long file": lambda folder: {
        "scores": saved(
            RISEN.stack().rename("signal").rename_axis(["date", "ticker"]), folder / "long.csv"
        )
    },
}


@pytest.mark.parametrize("form", SIGNALS)
def test_every_true_stock_is_held_equally_and_none_means_cash(form, tmp_path):
    held = targets(run(**SIGNALS[form](tmp_path)))
    true = RISEN.loc[held.index]
    assert true.sum(axis=1).max() > 30 and true.sum(axis=1).min() == 0
    assert held.to_numpy() == approx(true.div(true.sum(axis=1), axis=0).fillna(0).to_numpy())


def test_a_size_that_is_set_takes_only_true_stocks_and_keeps_them_while_they_are():
    result = run({"book.size": 20}, scores=RISEN)
    before = set()
    for day, book in zip(result.weeks["date"], books(result), strict=True):
        true = set(CLOSE.columns[RISEN.loc[day]])
        assert before & true <= book <= true and len(book) == min(20, len(true))
        before = book


def test_the_basket_is_never_short_alone_in_a_neutral_book():
    weights = run({"book.sides": "both"}, scores=CLOSE.where(RISEN, -np.inf)).targets
    assert weights.groupby("date")["weight"].sum().abs().max() < 1e-12
    assert CLOSE.index[305] not in set(weights["date"]) and len(weights) > 100


def test_both_sides_of_a_signal_stay_neutral():
    held = targets(run({"book.sides": "both", "book.short": "names"}, scores=RISEN))
    traded = RISEN.loc[held.index].any(axis=1)
    assert held.sum(axis=1).tolist() == approx([0] * len(held), abs=1e-12)
    assert ((held > 0) == RISEN.loc[held.index]).all(axis=None)
    assert held.abs().sum(axis=1).tolist() == approx(traded.astype(float).tolist())


def test_a_count_that_happens_to_be_0_or_1_is_still_ranked():
    def count(week):
        return np.arange(len(week)) % (2 if week.number else 3)

    assert {len(book) for book in books(run(brain=count))} == {20}
    late = RISEN.mul(np.where(np.arange(400) < 300, 1, 2), axis=0)
    assert {len(book) for book in books(run(scores=late))} == {20}
    assert "At 11 early decisions" in str(run(brain=lambda week: late.loc[week.date]).limits)


def test_equal_scores_are_drawn_by_the_seed_and_then_kept():
    drawn = [books(run(brain=lambda week: np.zeros(len(week)), seed=seed)) for seed in range(60)]
    assert all(book == own[0] and len(book) == 20 for own in drawn for book in own)
    assert books(run(brain=lambda week: np.zeros(len(week)), seed=3)) == drawn[3]
    times = pd.Series([ticker for own in drawn for ticker in own[0]]).value_counts()
    assert len(times) == 90 and chisquare(times).pvalue > 0.01


def test_a_draw_does_not_depend_on_the_other_stocks():
    def screen(week):
        return [5.0 if ticker > "SIM050" else -float(ticker[3:]) for ticker in week.tickers]

    fewer = ft.Market.from_frames(CLOSE.iloc[:, 10:])
    assert books(run(brain=screen, costs="none")) == books(
        run(market=fewer, brain=screen, costs="none")
    )


def test_a_tie_at_the_edge_goes_to_the_held_stock_but_a_better_score_wins():
    def coarse(week):
        return np.round(week.close[-1] / week.close[-20], 1) + 2

    result, before = run({"book.keep": 1}, brain=coarse), set()
    for (_, day), book in zip(result.scores.groupby("date"), books(result), strict=False):
        scores = day.set_index("ticker")["score"]
        edge = scores.nlargest(20).iloc[-1]
        tied = set(scores.index[scores == edge])
        assert set(scores.index[scores > edge]) <= book <= set(scores.index[scores >= edge])
        assert before & tied <= book or book & tied <= before
        before = book


@pytest.mark.parametrize("given", ["brain", "scores", "file"])
def test_minus_infinity_is_never_bought(given, tmp_path):
    scores = CLOSE.where(RISEN, -np.inf)
    choices = {
        "brain": {"brain": lambda week: scores.loc[week.date]},
        "scores": {"scores": scores},
        "file": {"scores": saved(scores, tmp_path / "scores.csv")},
    }
    held = targets(run(**choices[given]))
    true = RISEN.loc[held.index]
    assert not ((held > 0) & ~true).any(axis=None)
    assert (held > 0).sum(axis=1).equals(true.sum(axis=1).clip(upper=20))
    assert held.sum(axis=1).tolist() == approx(true.any(axis=1).astype(float).tolist())


def test_an_update_remembers_that_zeros_were_false():
    choices, cut = SIGNALS["floats"](None), CLOSE.index[297]
    updated = ft.update(run(market=MARKET.until(cut), **choices), MARKET, **choices)
    assert updated.targets.equals(run(**choices).targets)


@pytest.mark.parametrize("given", ["brain", "scores"])
def test_a_few_early_stocks_do_not_set_the_default_start(given):
    close = CLOSE.copy()
    close.iloc[:22, 1:] = np.nan
    market = ft.Market.from_frames(close)
    choices = {"brain": "momentum"} if given == "brain" else {"scores": close / close.shift(200)}
    result = ft.backtest(market, costs="none", settings=NO_LUCK, **choices)
    assert result.weeks["date"][0] == CLOSE.index[22 + (260 if given == "brain" else 200)]
    assert len(books(result)[0]) == 20
    thin = ft.backtest(market, costs="none", settings={"rules.broad_start": False}, **choices)
    assert len(books(thin)[0]) == 1


def test_nor_do_they_for_a_signal_that_is_false_where_it_is_unknown():
    close = CLOSE.copy()
    close.iloc[:22, 1:] = np.nan
    signal = close > 0.01 * close.rolling(200).mean()
    result = ft.backtest(ft.Market.from_frames(close), scores=signal, costs="none")
    assert result.weeks["date"][0] == CLOSE.index[221] and len(books(result)[0]) == 90
