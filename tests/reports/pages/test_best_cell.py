import pytest

from flytrader.reports.pages.best_cell import verdict


@pytest.mark.parametrize(
    ("plain", "matched", "words"),
    [
        (0.01, 0.01, "luck is unlikely to explain the best picks"),
        (0.01, 0.05, "a tilt in volatility or trading cost can explain the best picks"),
        (0.01, None, "earn no credit"),
        (0.05, 0.01, "luck can explain the best picks"),
    ],
)
def test_the_best_picks_are_credited_only_if_both_tests_pass(plain, matched, words):
    summary = {"cells": 3, "suspected_leak": False, "pbo": None}
    (sentence,) = verdict(summary | {"p_best": plain, "p_best_matched": matched})
    assert words in sentence
