"""Faults of wording, each on every page that could have it."""

import ast
import re
from pathlib import Path

import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports.pages.index import page_of
from flytrader.reports.render import units
from flytrader.reports.run_folder import Run, read_run
from tests.reports.pages.reading import all_words, blocks, by_name, terminal, texts, tiles
from tests.reports.render.studies import QUICK, STUDIES, fly, market, sweep

NEGATIVE_ZERO = re.compile(r"-\$?0(\.0+)?(?![.\d])")


@pytest.mark.parametrize("value", [-0.0, -1e-9])
def test_no_unit_writes_a_negative_zero(value):
    known = [unit for unit in vars(units).values() if isinstance(unit, units.Unit)]
    for unit in (*known, units.money_unit("USD"), units.money_unit("JPY")):
        assert not NEGATIVE_ZERO.search(f"{unit(value)} {unit.tick(-0.0)}")
    assert units.as_text(-0.0) == "0"
    assert (units.RETURN(-0.0006), units.RATIO(-0.006)) == ("-0.1%", "-0.01")


@pytest.mark.parametrize(
    "study",
    [
        *(STUDIES[name] for name in ("one_week", "sweep_of_days", "factor_of_days")),
        lambda: ft.explain(STUDIES["one_week"]()),
        lambda: fly(start="2024-11-10", settings=QUICK | {"schedule.every": 1}),
        lambda: ft.lab_patterns(market().until("2020-08-15")),
    ],
)
def test_a_study_of_days_has_no_yearly_figure(study):
    assert not re.search(
        r"a year|[Aa]nnual|Sharpe ratio \||\| Sharpe|Volatility", all_words(study())
    )


def test_a_short_run_gives_its_interval_and_a_short_factor_its_spread_in_all():
    result = fly(brain="momentum", start="2024-06-01")
    low = (1 + result.summary["annual_return_low"]) ** result.summary["years"] - 1
    assert f"its total return could have been from {low:+.1%}" in terminal(result)

    study = ft.factor(market(), brain="reversal", start="2024-10-01", horizons=[5], quantiles=2)
    (row,) = study.summary["factors"]["reversal"]["horizons"]
    added_up = abs(row["gross_2"] - row["gross_1"]) * row["decisions"]
    shown = texts(blocks(page_of(study.run))["reversal, by horizon"])[0][4]
    assert abs(float(shown.rstrip("%"))) / 100 == pytest.approx(added_up, rel=0.1)


def test_a_sweep_of_two_brains_gives_each_its_own_break_even(tmp_path):
    grid = {"costs.commission": [0, 0.001, 0.05]}
    terms = {"settings": QUICK | {"luck.draws": 0}}
    both = ft.sweep(market(), grid | {"brain": ["momentum", "reversal"]}, **terms)
    page = page_of(read_run(both.save(tmp_path / "sweep", report=False)))
    shown = blocks(page)
    for brain, said in by_name(shown["Break-even costs.commission, for each"]).items():
        alone = ft.sweep(market(), grid, brain=brain.removeprefix("brain="), **terms)
        assert f"Break-even costs.commission: it {said[0]}, and {said[1]}." in terminal(alone)
    assert "Break-even costs.commission with brain=momentum: it" in terminal(both)
    assert re.search("brain=reversal (breaks even|trails)", terminal(both))
    assert "Return against cost with brain=momentum" in shown
    notes = [note for label, (_, note) in tiles(page).items() if label.startswith("Equals")]
    assert set(notes) == {"costs.commission with brain=momentum"}


def test_a_sweeps_other_curves_say_whose_they_are():
    said = terminal(sweep({"ledger.capital": [2e5, 1e7]}, seeds=2, start="2024-06-01"))
    assert "Return against capital with seed=0:" in said
    assert "Across 2 seeds with ledger.capital=$200,000 " in said


def test_a_sweep_of_days_gives_each_cells_costs_in_all():
    swept = STUDIES["sweep_of_days"]()
    alone = fly(brain="momentum", start="2024-12-20", settings=QUICK | {"costs.commission": 0.01})
    paid = alone.trades[["spread", "impact", "commission"]].to_numpy().sum()
    assert texts(blocks(page_of(swept.run))["The cells"])[-1][-1] == f"${paid:,.0f}"


def test_a_sweep_of_a_mix_names_it():
    mix = f"{market().tickers[0]}=0.6"
    swept = ft.sweep(market(), {"costs.commission": [0, 0.01]}, weights=mix, start="2024-06-01")
    title = page_of(swept.run).title
    assert title == page_of(fly(weights=mix).run).title and market().tickers[0] in title


def test_a_replay_does_not_pass_the_authors_return_for_its_own():
    replayed = ft.replay("published", settings=QUICK)
    shown = blocks(page_of(replayed.run))
    his = shown["The author's table, recomputed from his own weekly returns"]
    assert by_name(his)["Table: annual return"][2:] == ["0.0297586"] * 2
    assert his.head[3:] == ("He printed", "Recomputed")
    assert "0.0297586" not in str(texts(shown["The record and this run"]))
    assert "not a result of this run" in terminal(replayed)

    document = replayed.run.document
    older = document["summary"] | {"details": ["No tickers. A true needs his data."]}
    assert "A true" not in str(page_of(Run(document | {"summary": older})).notes)


def test_a_replay_reads_on_each_date_what_the_account_had_then(tmp_path):
    result = fly(brain="reversal")
    replayed = ft.replay(result.save(tmp_path / "run", report=False), market())
    chart = blocks(page_of(replayed.run))["The replay beside the record"]
    equity = result.days.set_index("date")["equity"].loc[chart.x] / result.summary["capital"]
    for series in chart.series:
        assert series.values == pytest.approx(equity.to_numpy())


def test_a_record_with_other_dates_is_compounded_on_its_own(tmp_path):
    result = fly(brain="reversal", settings=QUICK | {"schedule.every": 10})
    record = result.save(tmp_path / "run", report=False) / "weeks.csv"
    replayed = ft.replay(record, market(), brain="reversal", settings=QUICK)
    chart = blocks(page_of(replayed.run))["The replay beside the record"]
    shown = pd.Series(chart.series[1].values, chart.x).dropna()
    equity = result.days.set_index("date")["equity"] / result.summary["capital"]
    assert len(chart.x) > len(shown) == len(result.weeks)
    assert shown.to_numpy() == pytest.approx(equity.loc[shown.index].to_numpy())


def test_a_factors_table_by_year_has_no_empty_column():
    study = ft.factor(market(), brain="reversal", horizons=[1])
    table = blocks(page_of(study.run))["By year"]
    assert "Net spread" in table.head and "Turnover" not in table.head
    study = ft.factor(market(), brain="reversal", horizons=[5])
    assert "Turnover" in blocks(page_of(study.run))["By year"].head


def test_a_tuning_says_by_what_its_best_cell_is_best():
    assert "), by Sharpe ratio, returned " in terminal(STUDIES["tuning"]()).replace("\n", " ")


def test_replications_of_a_short_test_are_not_annualised():
    stages = {"test": "2024-01-01:2024-03-01", "rules": "published"}
    replayed = ft.replay("published", market(), seeds=2, settings=QUICK, **stages)
    fixed = QUICK | {"brain.short_threshold": replayed.settings.brain.short_threshold}
    alone = ft.train(market(), settings=fixed, **stages).summary
    assert f" {alone['total_return']:+.1%} " in replayed.details[-1]
    chart = blocks(page_of(replayed.run))["Other seeds"]
    assert chart.x_axis.label == "Total return after costs"
    assert chart.markers[0].at == pytest.approx(1.0297586 ** alone["years"] - 1, abs=1e-6)


def test_an_update_totals_the_cost_of_its_open_orders():
    first = fly(brain="reversal", end="2024-06-30")
    updated = ft.update(first, end=str(fly(brain="reversal").weeks["date"].iloc[-3].date()))
    cost = updated.orders.query("status == 'open'")["cost"].sum()
    assert cost > 1 and f"They should cost ${cost:,.0f} in all" in terminal(updated)


def test_a_ruined_account_awaits_no_recovery():
    falls = blocks(page_of(STUDIES["ruin"]().run))["Worst drawdowns"]
    assert texts(falls) == [["2024-01-01", "2024-01-03", "never", "-100.0%", "2"]]


def test_one_stock_is_not_many():
    alone = ft.simulated_market(0, 1, "2024-01-01", "2024-06-30")
    result = ft.backtest(alone, weights=f"{alone.tickers[0]}=1")
    said = f"{result.market!r} {all_words(result)} {all_words(ft.explain(result))}"
    assert "1 stock," in said and "1 stocks" not in said


@pytest.mark.parametrize("name", ["backtest", "train", "school"])
def test_a_page_that_speaks_of_school_says_what_it_is(name):
    said = all_words(STUDIES[name]())
    assert "School is practice on simulated prices" in said
    assert not NEGATIVE_ZERO.search(re.sub(r"\d{4}-\d\d-\d\d", "", said))


def test_no_message_calls_a_stocks_value_traded_its_turnover():
    package, speaking = Path(ft.__file__).parent, set()
    for path in package.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            said = str(node.value) if isinstance(node, ast.Constant) else ""
            if id(node) not in docstrings and re.search(r" turnover\b|\bturnover ", said, re.I):
                speaking.add(path.name)
    assert speaking - {"price_columns.py"} == {"factor.py", "returns.py"}  # that lists columns
