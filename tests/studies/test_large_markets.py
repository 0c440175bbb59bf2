"""What a large market does in parts, to save memory, comes out as it does whole."""

from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import flytrader as ft
from flytrader.data.panel import panel
from flytrader.engine.feedback import outcomes
from flytrader.reports import book_file
from flytrader.reports.measures import positions
from flytrader.reports.measures.sources import positions_in_parts
from flytrader.studies.audit import look_ahead
from flytrader.studies.factor import sample
from tests.studies.small_study import SMALL, market

UNSCHOOLED = SMALL | {"learning.school": False}


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_outcomes_in_stretches(monkeypatch, rules):
    whole = ft.backtest(market(), rules=rules, settings=UNSCHOOLED).run.tables
    monkeypatch.setattr(outcomes, "KEPT_ROWS", 4000)
    parts = ft.backtest(replace(market()), rules=rules, settings=UNSCHOOLED).run.tables
    assert len(whole["weeks"]) * 80 > 3 * 4000
    for name, table in whole.items():
        assert_frame_equal(parts[name], table, check_exact=True)


@pytest.mark.parametrize("most_values", [10**6, 1000])
def test_a_book_that_is_packed_from_parts(monkeypatch, most_values):
    monkeypatch.setattr(book_file, "MOST_VALUES", most_values)
    result = ft.backtest(market(), brain="reversal", market_brain="fly", settings=UNSCHOOLED)
    monkeypatch.setattr(positions, "spells_of", derive := Mock(wraps=positions.spells_of))
    parts = list(positions_in_parts([result.record], cells=3000))
    assert len(parts) > 5 and derive.call_count == 1
    assert_frame_equal(pd.concat(parts), result.positions)
    whole = book_file.account_book(result.days, iter([result.positions]))
    assert book_file.account_book(result.days, iter(parts)) == whole


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_a_class_of_stocks_a_few_factors_at_a_time(monkeypatch, rules):
    choices = {"only": "return_1m,volatility,beta", "horizons": (5, 21), "rules": rules}
    whole = ft.factor(market(), **choices).by_liquidity
    monkeypatch.setattr(sample, "MOST_CLASS_CELLS", 1)
    monkeypatch.setattr(sample, "LARGE_MARKET", 0)
    monkeypatch.setattr(panel, "difference_logs", make_returns := Mock(wraps=panel.difference_logs))
    parts = ft.factor(replace(market()), **choices).by_liquidity
    assert_frame_equal(parts, whole, check_exact=True)
    assert len(whole) == 3 * 3 * 2 and make_returns.call_count == 1


def test_an_audit_that_frees_its_tables_and_replaces_the_near_future(monkeypatch):
    def peeks(week):
        return week._timeline.panel.close[-1, week._columns] / week.close[-1]

    whole = ft.audit(market(), cuts=1, settings=UNSCHOOLED)
    monkeypatch.setattr(look_ahead, "LARGE_MARKET", 0)
    lean = ft.audit(replace(market()), cuts=1, settings=UNSCHOOLED)
    assert lean.summary == whole.summary and lean.result.summary == whole.result.summary
    assert lean.result.request == whole.result.request
    assert_frame_equal(lean.twins, whole.twins)
    assert ft.audit(market(), brain=peeks, cuts=1).cuts["identical"].tolist() == [False, False]
