import threading

import pytest

from flytrader.core.turns import taking_turns


@pytest.mark.parametrize("threads", ["1", "2", "5"])
def test_each_item_is_done_once_and_comes_in_order(threads, monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", threads)
    done = []

    def square(number):
        done.append(number)
        return number**2

    assert list(taking_turns(square, range(200), 4)) == [number**2 for number in range(200)]
    assert sorted(done) == list(range(200))


def test_the_caller_works_while_the_other_thread_is_busy(monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "2")
    both = threading.Barrier(2, timeout=30)

    def meet(_):
        both.wait()
        return threading.current_thread()

    assert threading.current_thread() in list(taking_turns(meet, range(2), 4))


@pytest.mark.parametrize("threads", ["1", "2"])
def test_an_error_comes_after_the_results_before_it(threads, monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", threads)
    results = taking_turns(lambda number: 6 // number, [3, 2, 0, 1], 4)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)
