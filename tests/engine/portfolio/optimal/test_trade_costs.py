import numpy as np
import pytest

from flytrader.costs.charges import write_side_costs
from flytrader.costs.model import charges_of
from flytrader.data.panel.panel import panel_of
from flytrader.engine.portfolio.optimal.trade_costs import CostReader
from flytrader.studies.configure import configure
from tests.studies.small_study import market

ROW, EQUITY, STOCKS = 300, 2e6, np.arange(80)


def read(settings, held=0.0, **choices):
    settings = configure(settings, **choices)
    charges, _ = charges_of(panel_of(market(), settings.rules), settings)
    return charges, CostReader(charges, 0.25)(ROW, STOCKS, np.full(80, held), EQUITY)


@pytest.mark.parametrize("size", [1e-4, 0.01, 0.3])
@pytest.mark.parametrize(
    ("settings", "rules"),
    [
        ({"costs.max_impact": 0.5, "costs.spread_scale": 2}, "realistic"),
        ({"costs.impact": 0.001, "costs.impact_scale": 0.5}, "realistic"),
        ({}, "published"),
    ],
)
def test_a_purchase_costs_what_the_ledger_charges(settings, rules, size):
    charges, costs = read(settings, rules=rules)
    charged = np.empty(80)
    write_side_costs(charges, ROW, STOCKS.copy(), size * EQUITY, charged)
    expected = costs.buy + np.maximum(costs.linear * size, costs.root * np.sqrt(size))
    capped = charges.actual_size & (expected - costs.buy > charges.max_impact)
    assert expected[~capped] == pytest.approx(charged[~capped], rel=1e-12)
    assert capped.mean() < 0.5 and (expected[capped] > charged[capped]).all()


@pytest.mark.parametrize(("held", "sell", "borrow"), [(0.1, 0.005, 0.007), (0.0, 0.002, 0.01)])
def test_tax_falls_on_longs_and_borrow_on_the_holding_time(held, sell, borrow):
    settings = {"costs.sell_tax": 0.003, "costs.borrow": 0.04, "costs.min_commission": 40}
    _, costs = read(settings, held, costs="none")
    assert costs.buy == pytest.approx(0.002)  # $40 on a hundredth of the equity
    assert costs.sell == pytest.approx(sell)
    assert costs.borrow == pytest.approx(borrow)
