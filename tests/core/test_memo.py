import gc
import weakref

import flytrader as ft
from flytrader.core.memo import Memo
from flytrader.data.synthetic.simulated import exchangeable_market


def test_the_least_recently_used_value_goes():
    memo, built = Memo(2), []
    for key in "abacab":
        memo.keep(key, lambda key=key: built.append(key))
    assert built == list("abcb")


def test_a_dropped_market_frees_its_tables_without_the_garbage_collector():
    gc.disable()
    try:
        result = ft.backtest(exchangeable_market(0, 30, 300), settings={"luck.draws": 0})
        returns = weakref.ref(result.record.panel.returns)
        del result
        assert returns() is None
    finally:
        gc.enable()
