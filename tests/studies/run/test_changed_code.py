"""An input or a cost model whose variables changed since an earlier study of the same market."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market

NO_LUCK = {"luck.draws": 0}
STUDIES = {
    "backtest": lambda market, **choices: ft.backtest(market, **choices).weeks["net"],
    "sweep": lambda market, **choices: ft.sweep(market, seeds=1, **choices).cells["total_return"],
    "factor": lambda market, **choices: ft.factor(market, **choices).summary,
}


@pytest.fixture(params=["input", "cost"])
def notebook(request):
    cell = SimpleNamespace(days=5)
    choices = {"brain": lambda week: week.inputs[:, -1], "settings": NO_LUCK}
    if request.param == "input":
        choices["inputs"] = {
            "gain": lambda market: market.frame() / market.frame().shift(cell.days)
        }
    else:
        choices |= {"brain": "momentum", "costs": {"commission": lambda market: cell.days / 1e4}}
    return cell, choices


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_a_later_study_calls_it_again(study, notebook):
    (cell, choices), market = notebook, exchangeable_market(3, 60, 400)
    before = str(study(market, **choices))
    cell.days = 50
    assert before != str(study(market, **choices)) == str(study(replace(market), **choices))


def test_a_replay_notices(notebook, tmp_path):
    (cell, choices), market = notebook, exchangeable_market(3, 60, 400)
    folder = ft.backtest(market, **choices).save(tmp_path / "run", report=False)
    assert ft.replay(folder, market, **choices)
    cell.days = 50
    assert not ft.replay(folder, market, **choices)
