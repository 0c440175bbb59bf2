import csv
import json
import re
import shutil
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports.pages.sections import returns
from flytrader.reports.render.html import figure, render
from flytrader.reports.run_folder import read_run
from tests import hand_made
from tests.hand_made import without_hashes
from tests.reports.render.studies import FORMULA, MARKUP, STUDIES

NO_LUCK = {"luck.draws": 0}


def texts(table):
    return [[getattr(cell, "text", cell) for cell in row] for row in table.rows]


@pytest.mark.parametrize("name", STUDIES)
def test_a_report_rebuilt_from_its_folder_is_the_same(name, saved):
    _, folder = saved(name)
    assert render(read_run(folder)) == (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_shows_and_plots_in_a_notebook(name, saved):
    study, _ = saved(name)
    shown = study._repr_html_()
    assert re.search('class="(answer|alarm)"', shown)
    assert "<script" not in shown
    assert json.loads(study.plot().to_json())["data"]


@pytest.mark.parametrize("name", STUDIES)
def test_each_line_of_the_terminal_stands_in_the_report(name, saved):
    study, folder = saved(name)
    page = re.sub("</?code>", "`", (folder / "report.html").read_text(encoding="utf-8"))
    page = re.sub(r"\s", "", unescape(re.sub("<[^>]*>", "", page)))
    lines = [line for line in repr(study).splitlines() if line]
    title = next(at for at, line in enumerate(lines) if re.match(r"[A-Z]\w+: ", line))
    del lines[title : title + 2]  # the report sets the title and the facts apart
    assert len(lines) > 5
    for line in lines:
        assert re.sub(r"^!!|^ +- |\s", "", line) in page, line


def test_printing_a_backtest_loads_no_pandas():
    program = (
        "import sys, flytrader as ft; print(ft.backtest(brain='equal'), 'pandas' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "Total return" in printed and printed.split()[-1] == "False"


def test_the_plot_is_equity_with_short_weeks_shaded(saved):
    result, _ = saved("backtest")
    figure, weeks = result.plot(), result.weeks
    np.testing.assert_array_equal(figure.data[0].y, result.days["equity"])
    np.testing.assert_allclose(figure.data[1].y, result.days["benchmark"])
    days = weeks["date"].dt.strftime("%Y-%m-%d")
    spans = re.findall("M(.{10}),0V1H(.{10})", figure.layout.shapes[0].path)
    shaded = [any(start <= day < end for start, end in spans) for day in days]
    assert any(shaded)
    assert shaded == (weeks["direction"] == "short").tolist()


@pytest.mark.parametrize("name", ["train", "train_published"])
def test_a_training_run_plots_the_stage_that_its_summary_covers(name, saved):
    training, _ = saved(name)
    summary, (own, benchmark) = training.summary, training.plot().data
    assert [str(own.x[at])[:10] for at in (0, -1)] == [summary["start"], summary["end"]]
    assert own.y[-1] == pytest.approx(summary["final_equity"])
    assert benchmark.y[-1] / summary["capital"] - 1 == pytest.approx(
        summary["benchmark_total_return"]
    )


def test_years_and_months_match_pandas(saved):
    result, _ = saved("backtest")
    growth = 1 + result.returns
    months, years = (growth.resample(rule).prod() - 1 for rule in ("ME", "YE"))
    rows = texts(returns.calendar_table(result.run))
    assert [row[:2] for row in rows] == [[str(d.year), f"{r:+.1%}"] for d, r in years.items()]
    assert [cell for row in rows for cell in row[3:]] == [f"{r:+.1%}" for r in months]


def test_gross_to_net_by_hand():
    """¥1,500 a share at 150 to the dollar; the price doubles, then the yen gains a half."""
    rates = {"currency": "JPY", "units_per_usd": [150, 150, 100]}
    fx = pd.DataFrame({"date": pd.bdate_range("2024-01-01", periods=3), **rates})
    prices = hand_made.market({"A": [1500, 3000, 3000]}, currency="JPY", fx=fx)
    result = hand_made.run(prices, {0: {"A": 0.5}}, costs__commission=0.01)
    shown = {name: amount for name, amount, _ in texts(returns.gross_to_net(result.run.document))}
    assert {name: amount for name, amount in shown.items() if amount != "$0"} == {
        "Prices and dividends": "$500",
        "Currency moves": "$500",
        "Before costs": "$1,000",
        "Less commission": "$5",
        "All costs": "$5",
        "After costs": "$995",
    }


def test_a_sweep_plots_its_cost_curve_and_averages_seeds_in_its_heat_map(saved):
    study, folder = saved("sweep")
    figure, curve = study.plot(), study.summary["cost_curve"]
    assert list(figure.data[0].y) == curve["annual_returns"]
    assert curve["break_even_cash"] in [line.x0 for line in figure.layout.shapes]
    page = (folder / "report.html").read_text(encoding="utf-8")
    means = study.cells.groupby(["costs.commission", "ledger.capital"])["annual_return"].mean()
    assert re.findall(r'--shade:[\d.]+">(.*?)<', page) == [f"{mean:+.1%}" for mean in means]


@pytest.mark.parametrize(
    ("name", "table"), [("sweep_of_days", "cells"), ("audit_of_weeks", "twins")]
)
def test_a_study_of_a_few_weeks_is_not_annualised(name, table, saved):
    study, folder = saved(name)
    rows = getattr(study, table)
    for text in ((folder / "report.html").read_text(encoding="utf-8"), repr(study)):
        assert not re.search("a year|annual return", text, re.IGNORECASE)
        assert all(f"{total:+.1%}" in text for total in rows["total_return"])
        assert not any(f"{annual:+,.1%}" in text for annual in rows["annual_return"])


def test_a_comparison_annualises_only_the_long_run(saved, tmp_path):
    page = ft.report(saved("backtest")[0], saved("one_week")[0], out=tmp_path).read_text("utf-8")
    assert re.findall(r'data-key="(\d)/summary/annual_return"', page) == ["0"]


def test_a_failed_cell_is_listed_with_its_error(saved):
    study, folder = saved("sweep_with_failure")
    error = study.cells["error"].dropna().iloc[0]
    assert error in unescape((folder / "report.html").read_text(encoding="utf-8"))


def test_an_update_lists_its_orders(saved):
    update, folder = saved("update")
    page = (folder / "report.html").read_text(encoding="utf-8")
    listed = page.partition("<h2>Coming week")[2].partition("</section>")[0]
    assert re.findall(r"SIM\d+", listed) == update.orders["ticker"].tolist() != []


def test_a_page_without_charts_has_no_script():
    prices = hand_made.market({"A": [10, 11, 12]})
    page = render(ft.orders(prices, {"A": 5}, 1000, weights={"A": 0.5}, costs="none").run)
    assert "<table" in page and "<script" not in page
    assert len(page) < 30_000


def test_a_report_is_written_without_importing_plotly(saved, tmp_path):
    program = "import sys, flytrader as ft; ft.report(sys.argv[1], out=sys.argv[2]); "
    command = [sys.executable, "-c", program + "print('plotly' in sys.modules)"]
    assert subprocess.check_output([*command, saved("ruin")[1], tmp_path]).strip() == b"False"


def test_returns_go_straight_into_quantstats(saved):
    stats = pytest.importorskip("quantstats").stats
    result, _ = saved("backtest")
    assert stats.comp(result.returns) == pytest.approx(result.summary["total_return"])
    assert stats.max_drawdown(result.returns) == pytest.approx(result.summary["max_drawdown"])
    assert stats.sharpe(result.returns) == pytest.approx(result.summary["sharpe"], rel=0.03)


@pytest.mark.parametrize(("name", "market"), [("markup", MARKUP), ("formula", FORMULA)])
def test_names_stay_text_in_the_terminal_a_notebook_and_a_spreadsheet(name, market, saved):
    result, folder = saved(name)
    assert market in repr(result)
    assert market in unescape(result._repr_html_())
    assert MARKUP not in result._repr_html_()
    for table in ("trades", "holdings", "targets"):
        with (folder / f"{table}.csv").open(encoding="utf-8") as file:
            assert {row["ticker"] for row in csv.DictReader(file)} == {MARKUP, f"'{FORMULA}"}
    run = read_run(folder)
    assert run.document["market"]["name"] == market
    for table, column in (("trades", "ticker"), ("holdings", "ticker"), ("weeks", "long_book")):
        assert run.tables[table][column].tolist() == getattr(result, table)[column].tolist()


def test_names_stay_text_in_a_sweep_and_in_orders(tmp_path):
    name, close = f"{FORMULA}\x1b[2J{MARKUP}", {MARKUP: [10, 11, 12], FORMULA: [10, 9, 8]}
    prices = hand_made.market(close, name=name)
    held = hand_made.run(prices, {0: {MARKUP: 0.5}, 2: {FORMULA: 0.5}}, 1000, "next_close")
    targets = held.targets.pivot(index="date", columns="ticker", values="weight").fillna(0)
    swept = ft.sweep(grid={"market": [prices]}, weights=targets, costs="none", settings=NO_LUCK)
    for study, table, column, cells in (
        (ft.update(held), "orders", "ticker", [MARKUP, f"'{FORMULA}"]),
        (swept, "cells", "market", [f"'{name}"]),
    ):
        folder = study.save(tmp_path / table)
        with (folder / f"{table}.csv").open(encoding="utf-8") as file:
            assert [row[column] for row in csv.DictReader(file)] == cells
        assert read_run(folder).tables[table][column].equals(getattr(study, table)[column])
        page = (folder / "report.html").read_text(encoding="utf-8")
        assert MARKUP not in page
        for text in (repr(study), unescape(page)):
            assert "\x1b" not in text and rf"{FORMULA}\x1b[2J{MARKUP}" in text


def test_plotly_gets_names_escaped(saved):
    run = saved("markup")[0].run
    named = type(run)(run.document | {"benchmark": MARKUP}, run.tables)
    assert figure(named).data[1].name == "&lt;/script&gt;&lt;b&gt;x"


def test_the_command_rebuilds_one_report_and_compares_two(saved, cli, tmp_path):
    for name in ("ruin", "no_trades"):
        saved(name)[0].save(tmp_path / name, report=False)
    assert cli("report", "ruin")[0] == 0
    assert "Equity reached zero" in (tmp_path / "ruin/report.html").read_text(encoding="utf-8")
    status, out, _ = cli("report", "ruin", "no_trades", "--json")
    page = (tmp_path / json.loads(out)["report"]).read_text(encoding="utf-8")
    assert status == 0
    assert "from -100.0% (ruin) to +0.0% (no_trades) in all" in page
    printed = cli("report", "ruin", "no_trades", "--out", "both.html")[1]
    assert "Equity reached zero in ruin, so" in printed and printed.endswith("Wrote both.html\n")


def test_only_a_report_is_ever_replaced(saved, tmp_path):
    result, path = saved("ruin")[0], tmp_path / "page.html"
    assert ft.report(result, out=path) == ft.report(result, out=path) == path
    for mine in (path, tmp_path / "notes.txt"):
        mine.write_text("mine")
        with pytest.raises(ft.SettingsError, match=r"[Gg]ive a"):
            ft.report(result, out=mine)
        assert mine.read_text() == "mine"


def test_bad_input_is_refused_with_its_cause(saved, cli, tmp_path):
    damaged = without_hashes(shutil.copytree(saved("ruin")[1], tmp_path / "damaged"))
    (damaged / "days.csv").write_text("date\n")
    for arguments, cause in (
        (["nowhere"], "not a run folder"),
        ([damaged], "damaged or incomplete"),
        ([saved("ruin")[1], saved("school")[1]], "only backtests and training runs"),
    ):
        status, _, error = cli("report", *arguments)
        assert status == 2
        assert cause in error
    for runs in ((), (42,)):
        with pytest.raises(ft.SettingsError, match="A report needs"):
            ft.report(*runs)
