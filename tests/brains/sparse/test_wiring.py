import json

import numpy as np
import pytest

from flytrader import FlyBrain
from flytrader.brains.sparse.wiring import Wiring, random_wiring
from flytrader.core.errors import DataError, SettingsError


@pytest.mark.parametrize(
    ("neurons", "cells", "fan_in", "seed"),
    [(110, 2000, 7, 0), (50, 500, 7, 1101), (7, 33, 7, 2), (5, 9, 1, 3), (12_000, 11, 50, 4)],
)
def test_random_wiring_is_one_choice_per_cell_and_then_the_weights(neurons, cells, fan_in, seed):
    generator = np.random.default_rng(seed)
    wired = np.zeros((neurons, cells), bool)
    for cell in range(cells):
        wired[generator.choice(neurons, fan_in, replace=False), cell] = True
    expected = wired * generator.lognormal(0, 0.2, wired.shape).astype(np.float32)
    np.testing.assert_array_equal(
        random_wiring(neurons, cells, fan_in, 0.2, seed).dense(), expected
    )


@pytest.mark.parametrize("kind", ["stock", "market"])
def test_seed_zero_has_the_authors_wiring(shared, kind):
    expected = json.loads((shared / "expected/school_trace.json").read_text())["wiring"][kind]
    matrix = FlyBrain(name=f"{kind}_brain").state()["pn_to_kc"]
    assert matrix.sum(dtype=float) == pytest.approx(expected["weight_sum"], rel=1e-11)
    for cell in expected["cells"]:
        column = matrix[:, cell["cell"]]
        assert np.flatnonzero(column).tolist() == cell["neurons"]
        np.testing.assert_allclose(column[cell["neurons"]], cell["weights"], rtol=1e-11)


def test_order_and_padding_do_not_change_a_wiring():
    wiring = Wiring([[2, 0], [9, 1]], [[5, 4], [0, 3]], neurons=3)
    assert wiring.dense().tolist() == [[4, 0], [0, 3], [5, 0]]
    assert Wiring.from_dense(wiring.dense()).key == wiring.key
    assert Wiring([[2, 0], [9, 1]], [[5, 4], [0, 2]], neurons=3).key != wiring.key


@pytest.mark.parametrize(
    ("sources", "weights", "words"),
    [
        ([[3]], [[1]], "from 0 to 2"),
        ([[-1]], [[1]], "from 0 to 2"),
        ([[0]], [[np.nan]], "must be numbers"),
        ([[0, 1]], [[1]], "cells by fan-in"),
        (np.zeros((65_537, 1)), np.ones((65_537, 1)), "65,536 cells"),
    ],
)
def test_an_impossible_wiring_is_refused(sources, weights, words):
    with pytest.raises(DataError, match=words):
        Wiring(sources, weights, neurons=3)


def test_a_cell_cannot_read_more_neurons_than_there_are():
    with pytest.raises(SettingsError, match=r"lower brain\.fan_in"):
        random_wiring(20, 10, 21, 0.2, 0)
