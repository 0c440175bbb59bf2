import html
import re

import pytest

import flytrader as ft
from flytrader.reports.pages.verdict import stored_verdict, verdict_of
from flytrader.reports.render.html import render
from tests.studies.small_study import SMALL

SKILLED = {
    "currency": "USD",
    "years": 2.0,
    "total_return": 0.44,
    "annual_return": 0.2,
    "benchmark_total_return": 0.21,
    "benchmark_annual_return": 0.1,
    "annual_return_low": None,
    "annual_return_without_doubtful": None,
    "total_return_without_doubtful": None,
    "annual_excess": 0.09,
    "beta": 1.0,
    "annual_lead": 0.1,
    "annual_lead_matched": 0.08,
    "other_seeds": [],
    "pickers": 0,
    "p_selection": 0.01,
    "p_selection_matched": 0.02,
    "p_timing": 0.03,
    "p_excess": 0.04,
    "suspected_leak": False,
}


def verdict(holm=None, **changes):
    return verdict_of(SKILLED | changes, "Index", 2000, holm)


@pytest.mark.parametrize(
    ("own", "other", "words"),
    [
        (0.2, 0.1, "It made money and led the benchmark:"),
        (0.1, 0.2, "It made money but trailed the benchmark:"),
        (-0.1, -0.2, "It lost money but led the benchmark:"),
        (-0.2, 0.1, "It lost money and trailed the benchmark:"),
        (0.0, 0.0, "It broke even and matched the benchmark:"),
    ],
)
def test_it_first_says_what_became_of_the_money(own, other, words):
    assert verdict(total_return=own, benchmark_total_return=other).answer[0].startswith(words)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "Luck is unlikely"),
        ({"p_selection": 0.05}, "Luck can explain"),
        ({"p_selection_matched": 0.05}, "A tilt"),
        ({"total_return": -0.998}, "not enough to make money"),
        ({"total_return": 0.2}, "not enough to lead the benchmark"),
        ({"suspected_leak": True}, "no credit"),
        ({"pickers": 2000}, "too eager"),
        ({"p_selection": None}, "cannot be tested"),
        ({"p_selection": None, "annual_lead": None}, "no picks to test"),
    ],
)
def test_picks_are_credited_only_when_all_holds(change, words):
    assert words in verdict(**change).answer[-1]


def test_a_correction_overrules_every_raw_p():
    tests = ("selection", "selection_matched", "timing", "excess")
    answer, reasons = verdict({test: {"p_holm": 0.06} for test in tests})
    assert answer[-1] == "Luck can explain its picks."
    assert "no better than luck" in reasons[1] and "cannot be said to beat" in reasons[2]
    assert all("p = 0.060 after Holm's correction" in reason for reason in reasons)


def test_the_luckiest_seed_is_called_so():
    assert verdict(other_seeds=[0.1, -0.02]).answer[1] == (
        "With 2 other seeds it returned +10.0%, -2.0% a year (mean +4.0%). "
        "This seed was the luckiest."
    )
    assert "luckiest" not in verdict(other_seeds=[0.3, -0.02]).answer[1]


@pytest.mark.parametrize("study", [ft.backtest, ft.train])
@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_the_terminal_and_the_report_give_the_same_verdict(study, rules):
    market = ft.simulated_market(stocks=60, start="2021-01-01", end="2024-12-31")
    result = study(market, rules=rules, settings=SMALL | {"luck.draws": 50, "luck.seeds": 2})
    page = html.unescape(re.sub("<[^>]+>", "", render(result.run)))
    answer, reasons = stored_verdict(result.run.document)
    assert len(answer) == 3 and ("too eager" in page) == (rules == "published")
    for sentence in (*answer, *reasons):
        assert sentence in page and sentence in " ".join(repr(result).split())
