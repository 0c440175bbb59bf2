"""What the report of a run says, against answers worked out apart from it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import flytrader as ft
from flytrader.reports.pages.index import page_of
from flytrader.reports.run_folder import read_run
from tests import hand_made
from tests.reports.pages.reading import blocks, by_name, terminal, texts, tiles
from tests.reports.render.studies import QUICK, fly, market

SPLIT = "Beta, alpha and the split of the return"


def shown(result):
    return blocks(page_of(result.run))


def test_falls_have_their_dates_in_the_tile_and_the_table():
    result = hand_made.run({"A": [100, 120, 60, 90, 130, 117, 125]}, {0: {"A": 1}})
    assert tiles(page_of(result.run))["Worst drawdown"] == ("-50.0%", "2024-01-02 to 2024-01-03")
    assert texts(shown(result)["Worst drawdowns"]) == [
        ["2024-01-02", "2024-01-03", "2024-01-05", "-50.0%", "3"],
        ["2024-01-05", "2024-01-08", "not yet", "-10.0%", "4 so far"],
    ]


def test_profit_by_stock_and_group_and_all_costs_by_hand(tmp_path):
    closes = {"A": [10, 15], "B": [10, 8], "C": [10, 11], "D": [10, 12]}
    prices = hand_made.market(closes, groups={"A": "007", "B": "007", "C": "Banks"})
    result = hand_made.run(prices, {0: dict.fromkeys(closes, 0.2)}, costs__commission=0.01)
    page = blocks(page_of(read_run(result.save(tmp_path / "run", report=False))))
    assert [row[:4] for row in texts(page["Profit by stock"])] == [
        ["A", "$100", "$2", "$98"],
        ["D", "$40", "$2", "$38"],
        ["C", "$20", "$2", "$18"],
        ["B", "-$40", "$2", "-$42"],
        ["All", "$120", "$8", "$112"],
    ]
    profits = {name: cells[2] for name, cells in by_name(page["Profit by group"]).items()}
    assert profits == {"007": "$56", "(no group)": "$38", "Banks": "$18", "All": "$112"}
    assert "All costs $8" in terminal(result)


def test_the_stocks_that_are_not_listed_are_added_up():
    closes = {f"S{gain:02}": [100, 100 + gain] for gain in range(1, 26)}
    result = hand_made.run(closes, {0: dict.fromkeys(closes, 0.04)}, capital=2500)
    rows = by_name(shown(result)["Profit by stock"])
    assert rows["The other 5"][2] == f"${11 + 12 + 13 + 14 + 15}"
    assert rows["All"][2] == "$325"
    assert "Profit by group" not in shown(result)


@pytest.mark.parametrize(
    ("start", "rate"), [("2023-01-01", 0), ("2024-06-01", 0), ("2023-01-01", 0.04)]
)
def test_the_split_is_that_of_least_squares(start, rate):
    settings = QUICK | {"ledger.cash_rate": rate}
    result = ft.backtest(
        market().without_benchmark(), brain="reversal", start=start, settings=settings
    )
    own, other, summary = result.returns, result.benchmark_returns, result.summary
    riskless = rate * np.diff(result.days["date"]) / np.timedelta64(365, "D")
    beta, alpha = np.polyfit(other - riskless, own - riskless, 1)
    span = summary["years"] if summary["years"] >= 1 else 1
    whole = (1 + own).prod() ** (1 / span) - 1
    costs = result.weeks["cost"].sum() / span
    expected = {
        f"Following the benchmark, at a beta of {beta:.2f}": (
            riskless + beta * (other - riskless)
        ).sum()
        / span,
        "Alpha before costs": alpha * len(own) / span + costs,
        "Costs": -costs,
        "Compounding, and the rest": whole - own.sum() / span,
        "The run": whole,
    }
    found = {name: cells[0] for name, cells in by_name(shown(result)[SPLIT]).items()}
    found = {name: float(text.rstrip("%")) / 100 for name, text in found.items()}
    assert found == pytest.approx(expected, abs=0.0008)


def test_a_lead_that_ends_on_the_band_has_a_p_of_five_percent():
    result = fly(brain="momentum")
    rivals = {"the average picker": "selection", "like stocks": "selection_matched"}
    for rival, test in rivals.items():
        lead, band = shown(result)[f"Lead over {rival}"].series
        leads, (low, high) = result.lead[test], band.interval
        assert lead.values[-1] == pytest.approx(leads.sum())
        shifted = leads - leads.mean() + high[-1] / len(leads)
        assert stats.ttest_1samp(shifted, 0, alternative="greater").pvalue == pytest.approx(0.05)
        assert (high[0], high[16], low[16]) == pytest.approx((0, 4 * high[1], -4 * high[1]))


@pytest.mark.parametrize(("start", "key"), [("2023-10-01", "annual"), ("2024-10-01", "total")])
def test_each_other_seed_shows_what_that_seed_returns(start, key):
    result = fly(start=start, settings=QUICK | {"luck.seeds": 2, "seed": 5})
    chart = shown(result)["Other seeds"]
    alone = fly(start=start, settings=QUICK | {"luck.draws": 0, "seed": 7})
    own, _, last = chart.series[0].values
    assert list(chart.x_axis.names) == ["5 (this run)", "6", "7"]
    assert own == result.summary[f"{key}_return"]
    assert last == pytest.approx(alone.summary[f"{key}_return"])


def test_a_training_run_says_what_the_account_began_with():
    training = ft.train(market(), brain="momentum", settings=QUICK)
    days = training.days.set_index("date")["equity"]
    then, last = (f"${days[training.summary[end]]:,.0f}" for end in ("start", "end"))
    assert then != "$200,000"
    assert tiles(page_of(training.run))["Final equity"] == (
        last,
        f"from {then} as this stage began; the account began with $200,000",
    )
    assert f"began with $200,000. Earlier stages took it to {then}" in terminal(training)
    assert "began with" not in terminal(fly(brain="momentum"))


def test_every_kind_of_run_has_the_sections():
    groups = pd.Series(np.arange(50) % 3, market().tickers).map("Group {}".format).to_dict()
    grouped = ft.load_market(market(), groups=groups)
    common = {"brain": "momentum", "settings": QUICK}
    for result in (
        ft.train(grouped, **common),
        ft.update(ft.backtest(grouped, end="2024-06-30", **common)),
        ft.tune(grouped, {"book.size": [3, 9]}, first_window="6m", **common),
    ):
        page, summary = shown(result), result.summary
        assert {SPLIT, "Worst drawdowns", "Lead over the average picker"} <= set(page)
        gain = summary["final_equity"] - summary["capital"]
        for title in ("Profit by stock", "Profit by group"):
            assert by_name(page[title])["All"][2].replace("$", "") == f"{gain:,.0f}"
