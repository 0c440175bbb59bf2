from contextlib import contextmanager

import pytest

from flytrader.core.progress import tracked, watched_by


@pytest.fixture
def events():
    seen = []

    @contextmanager
    def watch(label, total):
        seen.append((label, total))
        try:
            yield seen.append
        finally:
            seen.append("ended")

    with watched_by(watch):
        yield seen


@pytest.mark.parametrize(("items", "total"), [("ab", None), ((letter for letter in "ab"), 2)])
def test_an_item_counts_once_its_work_is_done(events, items, total):
    for item in tracked("Letters", items, total):
        events.append(item)
    assert events == [("Letters", 2), "a", 1, "b", 1, "ended"]


def test_an_interrupted_loop_ends_its_task(events):
    with pytest.raises(KeyboardInterrupt) as caught:
        for _ in tracked("Letters", "ab"):
            raise KeyboardInterrupt
    assert caught.tb and events == [("Letters", 2), "ended"]
