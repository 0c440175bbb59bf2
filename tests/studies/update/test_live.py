import functools
import itertools
import queue
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from tests.studies.small_study import SMALL, market

JUNE = "2024-06-26"


class Hoarder:
    """Keeps all manner of things, and has neither state() nor restore()."""

    def __init__(self):
        self.paid, self.rng = {}, np.random.default_rng(0)
        self.lock, self.log, self.library, self.last = threading.Lock(), sys.__stderr__, np, None
        self.worth = lambda ticker: self.paid.get(ticker, 0.0)

    def __call__(self, week):
        self.last = week
        return [self.worth(ticker) + self.rng.normal() for ticker in week.tickers]

    def learn(self, outcome):
        with self.lock:
            self.paid.update(zip(self.last.tickers, np.nan_to_num(outcome.excess), strict=True))


class Unstorable(Hoarder):
    def state(self):
        return self.paid, self.rng


def closure():
    calls = 0

    def brain(week, seen=[]):  # noqa: B006
        nonlocal calls
        calls += 1
        seen.append(week)
        return week.inputs[:, calls % 3 + len(seen) % 7]

    return brain


def run(end=None, **choices):
    return ft.backtest(market(), start="2024-01-01", end=end, settings=SMALL, **choices)


def assert_same(updated, whole):
    assert updated.summary == whole.summary | {"other_seeds": []}
    for name in ("weeks", "days", "trades", "targets"):
        pd.testing.assert_frame_equal(
            getattr(updated, name), getattr(whole, name), check_exact=True
        )


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("make", [Hoarder, lambda: Hoarder, Unstorable, closure])
def test_a_live_brain_goes_on_and_can_do_so_twice(make, rules):
    june, whole = run(JUNE, brain=make(), rules=rules), run(brain=make(), rules=rules)
    assert_same(ft.update(june), whole)
    assert_same(ft.update(ft.update(june, end="2024-09-10")), whole)
    assert_same(ft.update(june, brain=june.strategy.brain), whole)


def test_inputs_cost_models_and_brains_of_one_object_need_not_be_given_again():
    class Both(Hoarder):
        def direction(self, week):
            return self.rng.normal()

    def choices():
        own = {"inputs": {"level": lambda m: m.close}, "costs": {"commission": lambda m: 0.002}}
        return own | {"brain": (both := Both()), "market_brain": both.direction}

    assert_same(ft.update(run(JUNE, **choices())), run(**choices()))


def test_a_live_brain_goes_on_beside_a_fly_that_ran_other_seeds():
    june = run(JUNE, brain=Hoarder(), market_brain="fly")
    assert_same(ft.update(june), run(brain=Hoarder(), market_brain="fly"))


def test_what_cannot_be_copied_goes_on_once():
    def brain():
        turns = (turn % 5 for turn in itertools.count())
        return lambda week: week.inputs[:, next(turns)]

    june = run(JUNE, brain=brain())
    assert_same(ft.update(june), run(brain=brain()))
    with pytest.raises(ft.BrainError, match="generator, which cannot be copied"):
        ft.update(june)


def test_an_object_that_a_later_run_taught_is_refused():
    june = run(JUNE, brain=(brain := Hoarder()))
    run(brain=brain)
    with pytest.raises(ft.BrainError, match="later run"):
        ft.update(june)


class Counting:
    """Counts its lessons in `self.held`, by two functions of that."""

    def __init__(self, make, add, count):
        self.held, self.add, self.count = make(self), add, count

    def __call__(self, week):
        return week.inputs[:, int(self.count(self.held)) % 7]

    def learn(self, outcome):
        self.add(self.held)


def with_a_view(_):
    return (whole := np.zeros(4)), whole[:2]


def with_a_cache(brain):
    return [], functools.lru_cache(lambda _: len(brain.held[0]))


def with_a_database(_):
    return sqlite3.connect(":memory:").executescript("create table t(x)").connection


HARD_TO_COPY = {
    "ndarray": (with_a_view, lambda h: h[0].__iadd__(1), lambda h: h[1][0]),
    "lru_cache": (with_a_cache, lambda h: h[0].append(1), lambda h: h[1](len(h[0]))),
    "Series": (lambda _: pd.Series([[]]), lambda h: h[0].append(1), lambda h: len(h[0])),
    "SimpleQueue": (lambda _: queue.SimpleQueue(), lambda h: h.put(1), lambda h: h.qsize()),
    "Connection": (
        with_a_database,
        lambda h: h.execute("insert into t values(1)"),
        lambda h: h.total_changes,
    ),
}


@pytest.mark.parametrize("kind", HARD_TO_COPY)
def test_a_learner_without_a_true_copy_goes_on_rightly_and_once(kind):
    june = run(JUNE, brain=Counting(*HARD_TO_COPY[kind]))
    assert_same(ft.update(june), run(brain=Counting(*HARD_TO_COPY[kind])))
    with pytest.raises(ft.BrainError, match=kind):
        ft.update(june)


def test_a_brain_that_only_reads_a_database_goes_on_again():
    database = with_a_database(None)

    def brain(week):
        return week.inputs[:, database.execute("select 3").fetchone()[0]]

    june, whole = run(JUNE, brain=brain), run(brain=brain)
    for _ in range(2):
        assert_same(ft.update(june), whole)


class Drawing:
    """It has no `learn`, and yet changes."""

    def __init__(self, make, add, count):
        self.rng, self.held, self.add, self.count = np.random.default_rng(1), make(self), add, count

    def __call__(self, week):
        self.add(self.held)
        return self.rng.random(len(week)) + week.inputs[:, int(self.count(self.held)) % 7]


@pytest.mark.parametrize("kind", HARD_TO_COPY)
def test_a_brain_that_changes_without_learning_never_gives_another_answer(kind):
    june = run(JUNE, brain=Drawing(*HARD_TO_COPY[kind]))
    assert_same(ft.update(june), run(brain=Drawing(*HARD_TO_COPY[kind])))
    with pytest.raises(ft.BrainError, match=kind):
        ft.update(june)


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_a_random_generator_is_copied_beside_a_database_that_is_only_read(rules):
    def brain():
        return Drawing(with_a_database, id, lambda h: h.execute("select 3").fetchone()[0])

    june, whole = run(JUNE, brain=brain(), rules=rules), run(brain=brain(), rules=rules)
    for _ in range(2):
        assert_same(ft.update(june), whole)


class Stateful:
    """Its `restore` makes a new array, and so would part from whoever holds the old one."""

    def __init__(self, held=None):
        self.lessons, self.held = np.zeros(2), held

    def __call__(self, week):
        return week.inputs[:, int(self.lessons[0]) % 7]

    def learn(self, outcome):
        self.lessons += 1

    def state(self):
        return {"lessons": self.lessons}

    def restore(self, state):
        self.lessons = state["lessons"]


class Watching:
    def __init__(self, lessons):
        self.lessons = lessons

    def __call__(self, week):
        return self.lessons[0] % 3 - 0.5


class StatefulWatching(Watching):
    def state(self):
        return {"nothing": np.zeros(1)}

    def restore(self, state):
        pass


def by_a_global(picker):
    return eval("lambda week: picker.lessons[0] % 3 - 0.5", {"picker": picker})


# How the market brain gets at the picker's array, what else the picker holds, and whether the
# result can go on twice.
PAIRS = {
    "the array": (lambda p: Watching(p.lessons), None, True),
    "the array, with a state": (lambda p: StatefulWatching(p.lessons), None, True),
    "the array, and no copy": (lambda p: Watching(p.lessons), queue.SimpleQueue(), False),
    "a view": (lambda p: Watching(p.lessons[:1]), None, False),
    "the picker, and no copy": (
        lambda p: lambda w: p.lessons[0] % 3 - 0.5,
        queue.SimpleQueue(),
        True,
    ),
    "a global picker": (by_a_global, None, True),
    "a global array": (lambda p: by_a_global(Watching(p.lessons)), None, False),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_brains_that_work_on_one_array_do_not_part(kind):
    timer_of, held, twice = PAIRS[kind]

    def pair():
        return {"brain": (picker := Stateful(held)), "market_brain": timer_of(picker)}

    june, whole = run(JUNE, **pair()), run(**pair())
    assert whole.weeks["direction"].nunique() == 2
    assert_same(ft.update(ft.update(june, end="2024-09-10")), whole)
    if twice:
        assert_same(ft.update(june), whole)
    else:
        with pytest.raises(ft.BrainError, match="no longer as this run left it"):
            ft.update(june)


def test_a_brain_without_a_state_that_the_other_knows_as_a_global_goes_on_itself():
    def pair():
        (picker := Stateful()).restore = None
        return {"brain": picker, "market_brain": by_a_global(picker)}

    assert_same(ft.update(run(JUNE, **pair())), run(**pair()))


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_tables_that_one_holds_and_the_other_reads_as_globals_are_no_obstacle(rules):
    tables = {"market": market(), "table": pd.DataFrame({"a": [1.0], "b": ["x"]})}
    timer = eval("lambda week: table.a.sum() + market.close.shape[1]", dict(tables))

    def pair():
        (picker := Hoarder()).tables = tables
        return {"brain": picker, "market_brain": timer, "rules": rules}

    june, whole = run(JUNE, **pair()), run(**pair())
    for _ in range(2):
        assert_same(ft.update(june), whole)


def test_a_database_may_get_new_rows_between_one_update_and_the_next():
    def brain():
        return Drawing(with_a_database, id, lambda h: h.execute("select 3").fetchone()[0])

    september = ft.update(run(JUNE, brain=(own := brain())), end="2024-09-10")
    own.held.execute("insert into t values(1)")
    assert_same(ft.update(september), run(brain=brain()))


def test_a_mark_is_still_itself():
    unset = object()

    class Marked(Hoarder):
        def __call__(self, week):
            return super().__call__(week) if self.mark is self.unset() else week.inputs[:, 0]

        def unset(self):
            return unset

    def marked():
        (brain := Marked()).mark = unset
        return brain

    assert_same(ft.update(run(JUNE, brain=marked())), run(brain=marked()))


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_a_brain_with_a_state_is_restored_wherever_it_keeps_it(rules, tmp_path):
    class Shared:
        lessons = np.zeros(1)

        def __call__(self, week):
            return week.inputs[:, int(self.lessons[0]) % 7]

        def learn(self, outcome):
            self.lessons += 1

        def state(self):
            return {"lessons": self.lessons}

        def restore(self, state):
            self.lessons[:] = state["lessons"]

    june = run(JUNE, brain=(brain := Shared()), rules=rules)
    Shared.lessons[:] = 0
    whole = run(brain=brain, rules=rules)
    for _ in range(2):
        assert_same(ft.update(june), whole)
    assert_same(ft.update(june.save(tmp_path, report=False), market(), brain=Shared), whole)


def test_an_unpickled_brain_that_a_later_run_taught_is_refused():
    june = cloudpickle.loads(cloudpickle.dumps(run(JUNE, brain=Counting(*HARD_TO_COPY["Series"]))))
    run(brain=june.strategy.brain)
    with pytest.raises(ft.BrainError, match="later run"):
        ft.update(june)


def with_a_memo(size):
    return lambda brain: functools.lru_cache(size)(brain.number)


class Unchanging:
    def __init__(self, make, ask):
        self.held, self.ask = make(self), ask

    def number(self, day):
        return day.day

    def __call__(self, week):
        return week.inputs[:, int(self.ask(self.held, week.date)) % 7]


@pytest.mark.parametrize(
    ("make", "ask"),
    [
        (with_a_memo(None), lambda held, day: held(day)),
        (with_a_memo(8), lambda held, day: held(day)),
        (lambda _: ThreadPoolExecutor(1), lambda held, _: held.submit(int, 3).result()),
        (with_a_view, lambda held, _: held[1][0]),
        (lambda _: pd.DataFrame({"tags": [["a"], []]}), lambda held, _: len(held["tags"][0])),
    ],
)
def test_a_brain_without_a_true_copy_goes_on_again_while_it_does_not_change(make, ask):
    june, whole = run(JUNE, brain=Unchanging(make, ask)), run(brain=Unchanging(make, ask))
    for _ in range(2):
        assert_same(ft.update(june), whole)


@pytest.mark.parametrize("size", [None, 8])
def test_a_cache_that_keeps_a_generator_counts_as_changed(size):
    def make(brain):
        return functools.lru_cache(size)(lambda _: np.random.default_rng(bool(brain) + 1))

    ft.update(june := run(JUNE, brain=Unchanging(make, lambda held, _: held(0).integers(7))))
    with pytest.raises(ft.BrainError, match="lru_cache"):
        ft.update(june)


def test_a_change_is_noticed_by_every_result_that_has_the_same_object():
    def count_in_december(held, day):
        held[0][0] += day.month == 12
        return held[1][0]

    june = run(JUNE, brain=Unchanging(with_a_view, count_in_december))
    september = ft.update(june, end="2024-09-10")
    ft.update(june)
    with pytest.raises(ft.BrainError, match="no longer as this run left it"):
        ft.update(september)
