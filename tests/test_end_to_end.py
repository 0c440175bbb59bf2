"""The main commands, briefly. `.ci/versions` runs these on the lowest and the newest versions."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

import flytrader as ft
from tests.studies.small_study import SMALL, saved, sets

CHOICES = ("--start", "2023-06-01", *sets(SMALL))


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    """Its name and all its tickers are formulas."""
    plain = ft.simulated_market(stocks=40, start="2021-01-01", end="2023-12-31")
    named = replace(plain, name="=市場", tickers=tuple(f"={ticker}" for ticker in plain.tickers))
    return saved(named, tmp_path_factory.mktemp("end_to_end") / "market")


@pytest.fixture
def answer(cli):
    def run(*arguments):
        status, out, err = cli(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return run


def column(path, name):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_a_backtest_is_saved_reported_and_updated(market, answer, cli):
    first = answer("backtest", market, *CHOICES, "--end", "2023-09-30", "--out", "first")
    assert cli("report", "first", "--out", "page.html")[0] == 0
    assert f"${first['final_equity']:,.0f}" in Path("page.html").read_text("utf-8")

    updated = answer("update", "first", market, "--out", "second")
    whole = answer("backtest", market, *CHOICES, "--out", "whole", "--no-report")
    assert updated["final_equity"] == whole["final_equity"] != first["final_equity"]
    assert {len(order["decided"]) for order in updated["orders"]} == {len("2023-12-29")}
    for table in ("first/trades", "first/holdings", "first/targets", "second/orders"):
        assert {ticker[:2] for ticker in column(f"{table}.csv", "ticker")} == {"'="}, table


def test_a_sweep_equals_its_backtests_and_lists_no_error(market, answer):
    choices = {"start": "2023-06-01", "settings": SMALL}
    swept = ft.sweep(grid={"market": [ft.load_market(market)], "seed": [0, 1]}, **choices)
    assert swept.cells["error"].isna().all()
    assert (
        swept.cells["final_equity"][1]
        == answer("backtest", market, *CHOICES, "--seed", 1, "--no-report")["final_equity"]
    )
    folder = swept.save("swept")
    assert column(folder / "cells.csv", "market") == ["'=市場"] * 2
    assert column(folder / "cells.csv", "error") == [""] * 2
    assert "市場" in ft.report(folder, out="page.html").read_text("utf-8")
