"""A ledger that falls behind gives what one gives that a listener keeps up to date."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market

MARKET = exchangeable_market(0, 30, 500)
SETTINGS = {"luck.draws": 0, "book.size": 5}


def gain(week):
    return week.close[-1] / week.close[-9]


def assert_same_run(one, other):
    assert one.summary == other.summary
    for name, table in one.run.tables.items():
        pd.testing.assert_frame_equal(table, other.run.tables[name])


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("first_look", [0, 17, 1000])
def test_a_kept_week_shows_its_own_account_whenever_it_is_asked(rules, first_look):
    kept, at_once = [], []

    def late(week):
        if week.number % 3 == 0:
            kept.append(week)
        if week.number >= first_look:
            assert kept[len(kept) // 2].equity > 0
        return gain(week)

    def prompt(week):
        at_once.append((week.equity, week.weights, week.days_held))
        return gain(week)

    choices = {"settings": SETTINGS, "rules": rules}
    expected = ft.backtest(MARKET, brain=prompt, listener=lambda event: None, **choices)
    assert_same_run(ft.backtest(MARKET, brain=late, **choices), expected)
    assert len({equity for equity, _, _ in at_once}) == len(at_once) > 40
    np.testing.assert_equal([(w.equity, w.weights, w.days_held) for w in kept], at_once[::3])


def soaring_market():
    soaring = np.where(np.arange(500) > 350, 1.3 ** np.arange(-350.0, 150).clip(0, 9), 1)[:, None]
    prices = {name: getattr(MARKET, name) * soaring for name in ("open", "high", "low", "close")}
    return replace(MARKET, **prices)


@pytest.mark.parametrize("role", ["brain", "market_brain"])
def test_a_ruined_runs_checkpoint_holds_nothing_from_after_its_date(role):
    choices = {"brain": gain, "market_brain": lambda week: -1, "settings": SETTINGS}
    answer = choices[role]

    class Remembering:
        def __call__(self, week):
            self.day = week.date.toordinal()
            return answer(week)

        def state(self):
            return {"day": self.day}

        def restore(self, state):
            self.day = state["day"]

    result = ft.backtest(soaring_market(), **choices | {role: Remembering})
    left = result.checkpoint
    assert result.summary["ruined"]
    assert left.stock_state | left.market_state == {
        "day": pd.Timestamp(left.learned_until).toordinal()
    }


@pytest.mark.parametrize("fails_later", [False, True])
def test_decisions_after_ruin_are_taken_back(fails_later):
    def brain(week):
        return gain(week) if len(week.close) < 450 or not fails_later else 1 / 0

    choices = {"brain": brain, "market_brain": lambda week: -1, "settings": SETTINGS}
    market = soaring_market()
    result = ft.backtest(market, **choices)
    expected = ft.backtest(market, listener=lambda event: None, **choices)
    assert result.summary["ruined"] and len(result.weeks) < 22
    assert_same_run(result, expected)
    np.testing.assert_equal(result.record.portfolio.state()["book_sizes"], [5] * len(result.weeks))
