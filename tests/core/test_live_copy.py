import logging
import random
import re
import threading
from collections import defaultdict, deque
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.linear_model import SGDRegressor

from flytrader.core.live_copy import content_of, live_copy


def test_everyday_things_are_copied_or_harmlessly_shared():
    seen = deque()
    model = SGDRegressor(random_state=0).partial_fit([[1.0], [2.0]], [1.0, 2.0])
    things = [np.log, re.compile("a"), logging.getLogger("a"), threading.Event(), pd.Series([1])]
    own = SimpleNamespace(seen=seen, note=seen.append, model=model, things=things)
    own.lists, own.count = defaultdict(lambda: [len(seen)]), partial(lambda: len(seen))
    own.draws = np.random.default_rng(0).normal, random.Random(0).random
    copy, shared = live_copy(own)
    copy.note(1)
    copy.model.partial_fit([[5.0]], [0.0])
    assert not shared
    assert (copy.count(), copy.lists["a"], own.count()) == (1, [1], 0)
    assert copy.model.coef_ != model.coef_
    assert [draw() for draw in copy.draws] == [draw() for draw in own.draws]


def test_an_object_that_refuses_to_be_copied_is_shared():
    class Single:
        def __deepcopy__(self, copies):
            raise RuntimeError

    assert live_copy(own := [Single()]) == (own, [own])


def test_what_code_also_finds_in_a_global_is_shared_and_watched():
    def counter():
        count = 0

        def counted():
            nonlocal count
            return (count := count + 1)

        return counted

    held, whole = counter(), np.zeros(4)
    code = eval("lambda: (held(), whole[0])", {"held": held, "whole": whole})
    own = held, whole[:2], code
    before, (copy, blockers) = content_of(own), live_copy(own)
    assert not blockers and content_of(own) == before
    copy[1][0] = copy[0]()
    assert copy[2]() == (2, 1) and content_of(own) != before
