"""The sharing out of cells, by a clock that the tests move."""

import random
from types import SimpleNamespace

import pytest

from flytrader.studies.sweep import backlog as module
from flytrader.studies.sweep.backlog import Backlog


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.mark.parametrize("seed", range(30))
def test_each_cell_is_taken_once_as_workers_come_and_go(seed, clock):
    draw, families = random.Random(seed), [[], [], [], []]
    for number in range(60):
        families[number if number < 4 else draw.choice((0, 0, 0, 1, 2))].append(number)
    backlog, taken = Backlog(families), []
    lanes = [backlog.lane() for _ in range(3)]
    for _ in range(2000):
        clock.now += draw.choice((0, 0.01, 2))
        lane = lanes[place := draw.randrange(3)]
        if draw.random() < 0.05:
            backlog.give_back(lane)
            lanes[place] = backlog.lane()
        elif (number := backlog.take(lane)) is not None:
            assert number in families[lane.family]
            taken.append(number)
        assert bool(backlog) == (len(taken) < 60)
    assert sorted(taken) == list(range(60))


@pytest.mark.parametrize(("pace", "shared"), [(0.1, None), (0.2, 6)])
def test_another_family_is_split_only_if_that_repays_its_set_up(pace, shared, clock):
    backlog = Backlog([list(range(10))])
    busy, idle = backlog.lane(), backlog.lane()
    for seconds in (1, pace, 0):
        backlog.take(busy)
        clock.now += seconds
    assert backlog.take(idle) == shared  # seven cells are left, against a set-up of 1 s
