import json
from dataclasses import replace

import numpy as np
import pytest

from flytrader.core.settings.rules import PUBLISHED, REALISTIC
from flytrader.data.parts import Series
from flytrader.data.synthetic.worlds import make_world
from tests.brains.inputs import oracle
from tests.brains.inputs.oracle import gappy_market, timeline


@pytest.mark.parametrize("scaling_row", [None, 100, 350, 519])
def test_inputs_agree_with_pandas(scaling_row):
    rows = np.arange(0, 500, 3)
    weeks = timeline(gappy_market(), rows, PUBLISHED, scaling_row=scaling_row)
    expected = oracle.market_inputs(weeks.universe, rows, scaling_row)
    np.testing.assert_allclose(weeks.market_inputs, expected, rtol=0, atol=1e-10)


def test_inputs_match_the_original_program(shared):
    trace = json.loads((shared / "expected" / "school_trace.json").read_text())["inputs"]
    for world, traced in trace.items():
        rows = [day["row"] for day in traced["days"]]
        market = make_world(world, traced["seed"]).market
        found = timeline(market, rows, PUBLISHED, scaling_row=1299).market_inputs
        expected = [day["market_inputs"] for day in traced["days"]]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("last", [0, 30, 199, 200, 455])
def test_cutting_the_data_changes_no_bit(last):
    market = gappy_market()
    whole = timeline(market, np.arange(520)).market_inputs
    cut = timeline(market.until(market.dates[last]), np.arange(last + 1)).market_inputs
    assert cut.tobytes() == whole[: last + 1].tobytes()


def test_a_scaling_date_does_look_ahead():
    market = gappy_market()
    early, late = (timeline(market, [300], scaling_row=row).market_inputs for row in (300, 500))
    assert (early != late).all()
    np.testing.assert_array_equal(early, timeline(market, [300]).market_inputs)


@pytest.mark.parametrize(("rules", "seen"), [(REALISTIC, False), (PUBLISHED, True)])
def test_a_foreign_market_reads_yesterdays_benchmark(rules, seen):
    market = gappy_market()
    yen = {"JPY": Series(market.dates, np.ones(520))}
    market = replace(market, currencies=("JPY",) * 40, fx=yen)
    levels = market.benchmark.values.copy()
    levels[400] *= 1.01
    moved = replace(market, benchmark=Series(market.dates, levels))
    before, after = (timeline(m, [400], rules).market_inputs for m in (market, moved))
    assert (before != after).any() == seen


def test_absent_or_constant_sources_give_zeros():
    market, rows = gappy_market(), np.arange(300, 520, 5)
    expected = timeline(market, rows).market_inputs.copy()
    expected[:, :4] = expected[:, 8:] = 0
    for benchmark in (None, Series(market.dates, np.full(520, 123.4))):
        found = timeline(replace(market, benchmark=benchmark), rows, news=False).market_inputs
        np.testing.assert_array_equal(found, expected)
