"""Comparisons: what differs, and whether a gap is more than luck."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import flytrader as ft
from flytrader.reports.measures.rivals import pair_p_values, weekly_growth
from flytrader.reports.pages.comparison import comparison_page
from flytrader.reports.run_folder import read_run
from tests import hand_made
from tests.reports.pages.reading import blocks, by_name
from tests.reports.render.studies import QUICK, fly, market

STORED = Path(__file__).parents[2] / "stored"
FAST = {"start": "2024-09-01", "settings": QUICK | {"luck.draws": 0}}


def compared(*runs):
    return comparison_page(
        {name: getattr(run, "run", run) for name, run in zip("abcd", runs, strict=False)}
    )


def differing(*runs):
    return by_name(blocks(compared(*runs))["What differs"])


def table(ticker):
    return pd.DataFrame({market().tickers[ticker]: [0.5]}, pd.to_datetime(["2024-09-02"]))


def scores(seed):
    values = np.random.default_rng(seed).random(market().close.shape)
    return pd.DataFrame(values, market().dates, market().tickers)


def with_costs(**costs):
    chosen = {f"costs.{name}": cost for name, cost in costs.items()}
    return {"brain": "momentum", "settings": FAST["settings"] | chosen}


def flat(rate):
    return lambda market: np.full(market.close.shape, rate)


@pytest.mark.parametrize(
    ("choice", "named"),
    [
        (lambda n: {"weights": table(n)}, "weights"),
        (lambda n: {"scores": scores(n)}, "scores"),
        (lambda n: {"weights": f"{market().tickers[0]}=0.{n + 4}"}, "mix weights"),
        (lambda n: {"brain": lambda week: week.inputs[:, n]}, "code of brain"),
        (
            lambda n: {"brain": "momentum", "portfolio": lambda week, s: s * 0 + n / 99},
            "code of portfolio",
        ),
        (lambda n: {"brain": "momentum", "inputs": {"x": flat(n)}}, "code of input x"),
        (lambda n: with_costs(commission=flat(n / 99)), "code of costs.commission"),
        (lambda n: with_costs(commission={market().tickers[n]: 0.01}), "costs.commission"),
        (lambda n: with_costs(borrow=n and dict.fromkeys(market().tickers, 0.01)), "costs.borrow"),
    ],
)
def test_the_one_input_that_differs_is_named(choice, named, tmp_path):
    one, other, again = (fly(**FAST | choice(n)) for n in (0, 1, 0))
    stored = read_run(other.save(tmp_path / "run", report=False))
    assert " ".join(differing(one, other)) == " ".join(differing(one, stored)) == named
    assert not differing(read_run(one.save(tmp_path / "one", report=False)), again)


def test_a_file_of_code_counts_as_it_was_when_it_ran(tmp_path):
    runs, file = [], tmp_path / "mine.py"
    for sign in "+-":
        file.write_text(f"def brain(week):\n    return {sign}week.inputs[:, 0]\n")
        runs.append(fly(brain=f"{file}:brain", **FAST))
    assert list(differing(*runs)) == ["code of brain"]


def test_a_tuning_records_the_code_of_every_cell_as_it_was_when_it_ran(tmp_path):
    runs, file = [], tmp_path / "mine.py"
    for sign in "+-+":
        file.write_text(f"def brain(week):\n    return {sign}week.inputs[:, 0]\n")
        grid = {"brain": ["momentum", f"{file}:brain", "reversal"]}
        runs.append(ft.tune(market(), grid, start="2024-01-01", first_window="6m"))
    assert "code of brain" in differing(*runs[:2])
    assert not differing(runs[0], runs[2])
    assert "code of brain" not in differing(runs[2], fly(brain=f"{file}:brain", **FAST))


def test_two_ways_to_count_a_year_are_told_apart():
    real, his = (fly(brain="momentum", rules=rules) for rules in ("realistic", "published"))
    said = blocks(compared(real, his))["On the same days"].caption
    assert "52 decisions in the figures of b alone" in said and "of a alone" not in said
    assert "52" not in blocks(compared(his, his))["On the same days"].caption


def test_what_a_brain_learned_is_not_its_code():
    class Learner:
        total = 0.0

        def __call__(self, week):
            return week.inputs[:, 0]

        def learn(self, outcome):
            self.total += 1

    runs = (fly(brain=Learner(), **FAST | {"end": end}) for end in ("2024-11-01", "2024-12-02"))
    assert list(differing(*runs)) == ["end"]


def test_a_checkpoint_a_benchmark_and_a_grid_are_named():
    plain, taught = fly(**FAST), fly(**FAST | {"start": "2024-06-01", "end": "2024-08-01"})
    assert differing(plain, fly(checkpoint=taught.checkpoint, **FAST))["checkpoint"][0] == "none"

    def against(last):
        prices = hand_made.market({"A": [1, 2]}, benchmark=hand_made.table({"B": [1, last]})["B"])
        return hand_made.run(prices, {0: {"A": 1}})

    found = differing(against(1.1), against(1.3))
    assert found["benchmark's return on shared days"] == ["+10.0%", "+30.0%"]
    tuned = (
        ft.tune(
            market(),
            {"book.size": sizes},
            scores=scores(sizes[1]),
            start="2024-01-01",
            first_window="6m",
        )
        for sizes in ([3, 9], [3, 5])
    )
    found = differing(*tuned)
    assert found["grid.book.size"] == ["3, 9", "3, 5"] and "scores" in found


def test_runs_without_hashes_are_never_said_to_be_alike():
    old = read_run(STORED / "format_1/weights_run")
    assert differing(old, old) == {"weights": ["not recorded"] * 2}


def test_results_that_differ_for_no_recorded_reason_are_said_to(tmp_path):
    def brain(week):
        return week.inputs[:, int((tmp_path / "column").read_text())]

    runs = []
    for column in "01":
        (tmp_path / "column").write_text(column)
        runs.append(fly(brain=brain, **FAST).run)
    assert blocks(compared(*runs))["What differs"].caption.startswith("The results differ")


def test_runs_are_ranked_and_drawn_over_the_days_that_they_share():
    closes = {"A": [10, 40, 42, 44], "B": [10, 10, 11, 12]}
    prices = hand_made.market(closes, benchmark=hand_made.table({"I": [5, 10, 9, 13]})["I"])
    page = compared(hand_made.run(prices, {0: {"A": 1}}), hand_made.run(prices, {1: {"B": 1}}))
    assert page.facts[0] == "2024-01-01 to 2024-01-04"
    assert page.answer[0].startswith(
        "Over the days that they share, from 2024-01-02 to 2024-01-04, they returned from +10.0% "
        "(a) to +20.0% (b) in all after costs, against +30.0%"
    )
    assert "too short" in page.answer[1]
    a, b, benchmark = (series.values for series in blocks(page)["Growth"].series)
    np.testing.assert_allclose(a, [0.25, 1, 1.05, 1.1])
    np.testing.assert_allclose(b, [np.nan, 1, 1.1, 1.2])
    np.testing.assert_allclose(benchmark, [0.5, 1, 0.9, 1.3])


def test_runs_without_a_shared_period_get_no_winner():
    early = fly(brain="momentum", start="2023-01-01", end="2023-03-01")
    page = compared(early, fly(brain="momentum", **FAST))
    assert page.answer == ["They share no period, so none can be judged the better."]
    assert len(blocks(page)["Growth"].series) == 4


def test_runs_that_overlap_but_were_valued_on_other_days_are_told_so():
    one, other = (
        fly(brain="momentum", rules="published", **FAST | {"start": f"2024-09-0{day}"})
        for day in (3, 4)
    )
    assert one.summary["start"] < other.summary["start"] < one.summary["end"]
    assert compared(one, other).answer[0].startswith("Their dates overlap, but they were valued")


def test_the_verdict_finds_a_steady_gap_and_not_a_noisy_one():
    cheap, dear = (
        fly(brain="reversal", settings=QUICK | {"costs.commission": rate}) for rate in (0, 0.002)
    )
    assert compared(dear, cheap).answer[1].startswith("Luck is unlikely to explain the lead of b")
    drawn = [fly(brain="random", settings=QUICK | {"seed": seed}) for seed in range(3)]
    said = compared(*drawn).answer[1]
    assert said.startswith("Luck can explain") and "allowing for the 3 runs" in said
    assert compared(cheap, cheap).answer[1] == "Their results are the same on every shared day."


def test_weeks_are_those_of_the_calendar():
    days = pd.bdate_range("2024-01-03", "2024-02-13").delete([2, 9])
    equity = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (len(days), 2)), days)
    ends = pd.concat([equity.head(1), equity.resample("W").last()])
    found = weekly_growth(days.to_numpy().astype("datetime64[D]"), equity.to_numpy())
    np.testing.assert_allclose(found, np.log(ends).diff().dropna())


def test_a_pair_gets_the_p_of_statsmodels_and_more_runs_raise_it():
    growth = np.random.default_rng(1).normal([0.002, 0, 0.001], 0.02, (2000, 3))
    gaps = growth[:, 0] - growth[:, 1]
    fit = sm.OLS(gaps, np.ones(2000)).fit(cov_type="HAC", cov_kwds={"maxlags": 7})
    alone = pair_p_values(growth[:, :2])[0, 1]
    assert stats.norm.isf(alone / 2) == pytest.approx(fit.tvalues[0], rel=0.02)
    assert pair_p_values(growth)[0, 1] == pytest.approx(3 * alone)


@pytest.mark.parametrize(("runs", "weeks"), [(2, 20), (2, 150), (5, 52)])
def test_false_alarms_are_rare_among_stocks_that_move_together(runs, weeks):
    """Each run has its own beta and tilt to a sector. Tails are fat, and wild weeks cluster."""
    rng, alarms, trials = np.random.default_rng(runs + weeks), 0, 1000
    for _ in range(trials):
        wildness = np.exp(0.15 * rng.normal(size=(weeks, 1)).cumsum(axis=0).clip(-6, 6))
        common = rng.standard_t(4, (weeks, 2)) @ rng.normal([[1], [0]], 0.4, (2, runs))
        growth = wildness * (0.02 * common + 0.005 * rng.standard_t(4, (weeks, runs)))
        alarms += pair_p_values(growth)[growth.sum(axis=0).argmax()].min() < 0.05
    assert 0.01 < alarms / trials < 0.07


def test_named_rules_stand_for_their_switches():
    real, his = (fly(brain="momentum", rules=rules) for rules in ("realistic", "published"))
    assert [key for key in differing(real, his) if key.startswith("rules")] == ["rules"]
    mixed = fly(brain="momentum", **FAST | {"settings": QUICK | {"rules.fair_ties": False}})
    assert [key for key in differing(real, mixed) if "rules." in key] == ["rules.fair_ties"]
