import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.brains.registry import STOCK_BRAINS
from flytrader.core.text import to_json
from tests.studies.small_study import FIXED, SMALL, market

RANGE = {"start": "2024-01-01", "end": "2024-06-28"}
QUICK = RANGE | {"brain": "momentum", "settings": SMALL}
OWN_CODE = """
class Own:
    seen = 0

    def __call__(self, week):
        return week.input("level") * (-1) ** self.seen

    def learn(self, outcome):
        self.seen += 1

def level(market):
    return market.close
"""


def weights():
    return market().frame().loc["2024"].iloc[::5, :5].notna() * 0.15


def assert_same(copy, study):
    assert repr(copy) == repr(study)
    assert to_json(copy.run.document) == to_json(study.run.document)
    assert copy.run.files == study.run.files
    assert copy.run.tables.keys() == study.run.tables.keys()
    for name, table in study.run.tables.items():
        pd.testing.assert_frame_equal(copy.run.tables[name], table, check_exact=True, obj=name)


def sent(study, protocol=4):
    return pickle.loads(pickle.dumps(study, protocol))


STUDIES = {
    "backtest": lambda: ft.backtest(market(), **RANGE, settings=SMALL | {"luck.draws": 20}),
    "update": lambda: ft.update(ft.backtest(market(), **QUICK)),
    "training": lambda: ft.train(market(), settings=FIXED),
    "sweep": lambda: ft.sweep(market(), {"book.size": [3, 5]}, **QUICK),
    "audit": lambda: ft.audit(market(), cuts=1, **QUICK),
    "calibration": lambda: ft.calibrate(market(), placebos=2, planted=0, brain="momentum"),
    "replay": lambda: ft.replay(ft.backtest(market(), **QUICK).save("run"), market()),
    "factor": lambda: ft.factor(market(), brain=["momentum", "reversal"], **RANGE),
    "school": lambda: ft.school(settings=SMALL),
}


@pytest.mark.parametrize("kind", STUDIES)
def test_a_study_works_after_a_pickle(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = STUDIES[kind]()
    copy = sent(sent(study), 5)
    assert_same(copy, study)
    assert copy.plot().to_json() == study.plot().to_json()
    assert (copy.save("copy") / "report.html").is_file()


def test_a_check_works_after_a_pickle():
    check = ft.check(market())
    assert repr(sent(check)) == repr(check)


@pytest.mark.parametrize("brain", STOCK_BRAINS)
def test_a_pickle_is_little_more_than_its_market_and_can_be_updated(brain):
    result = ft.backtest(market(), brain=brain, **RANGE, settings=SMALL)
    assert result.run.tables
    needed = len(pickle.dumps((market(), result.checkpoint)))
    assert len(pickle.dumps(result)) < needed + 1.5 * market().close.nbytes
    assert_same(ft.update(sent(result)), ft.update(result))


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("kind", ["weights", "scores"])
def test_given_targets_are_updated_after_a_pickle(kind, rules):
    result = ft.backtest(market(), **{kind: weights()}, **RANGE, rules=rules, settings=SMALL)
    assert_same(sent(result), result)
    autumn = ft.update(result, end="2024-10-01")
    assert_same(ft.update(sent(autumn)), ft.update(autumn))


def test_views_and_read_only_flags_come_back():
    record = sent(ft.backtest(market(), **QUICK)).record
    assert np.shares_memory(record.ledger.account, record.ledger.accounts.totals)
    timeline = record.timeline
    for array in (timeline.rows, timeline.universe.eligible, record.ledger.tape.close):
        assert not array.flags.writeable


def test_lambdas_go_by_cloudpickle_and_a_listener_stays_behind():
    own = {"inputs": {"level": lambda m: m.close}, "costs": {"commission": lambda m: 0.001}}
    result = ft.backtest(market(), brain=lambda week: week.input("level"), **RANGE, **own)
    assert_same(ft.update(pickle.loads(cloudpickle.dumps(result))), ft.update(result))
    assert sent(ft.backtest(market(), listener=lambda event: None, **QUICK)).summary


def test_code_from_a_file_comes_back_from_another_process(tmp_path):
    (file := tmp_path / "own.py").write_text(OWN_CODE)
    choices = RANGE | {"brain": f"{file}:Own", "inputs": [f"{file}:level"], "settings": SMALL}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(ft.backtest, market(), **choices).result(120)
    assert_same(ft.update(there), ft.update(ft.backtest(market(), **choices)))


def test_joblib_returns_a_result_and_takes_one():
    joblib = pytest.importorskip("joblib")
    parallel = joblib.Parallel(2, timeout=120, max_nbytes=1000)  # arrays go as read-only files
    (result,) = parallel([joblib.delayed(ft.backtest)(market(), **QUICK)])
    (updated,) = parallel([joblib.delayed(ft.update)(result)])
    assert_same(updated, ft.update(ft.backtest(market(), **QUICK)))
