import numpy as np
import pytest

from flytrader.brains.inputs.news import news_measures
from flytrader.data.parts import News

FIRST = np.datetime64("2020-01-01")


def steady_feed(days=100, silent=()):
    """Four articles a day among a million: two bullish, one bearish. The tone is the day."""
    counts = [np.full((days, 1), value) for value in (4.0, 2.0, 1.0, 1e6)]
    tone = np.arange(days, dtype=float)[:, None]
    for values in counts:
        values[list(silent)] = 0
    tone[list(silent)] = np.nan
    return News(FIRST + np.arange(days), np.array([-1]), *counts, tone)


def on(feed, day, mind_gaps):
    return np.ravel(news_measures(feed, FIRST + np.array([day]), mind_gaps))


@pytest.mark.parametrize("mind_gaps", [False, True])
def test_a_day_reads_the_five_before_it(mind_gaps):
    assert on(steady_feed(), 90, mind_gaps) == pytest.approx([0, 87, 10 / 21, 5 / 21])


@pytest.mark.parametrize("mind_gaps", [False, True])
def test_nothing_is_known_before_the_feed(mind_gaps):
    for feed, day in [(steady_feed(), 0), (steady_feed(), -30), (steady_feed(0), 10)]:
        assert np.isnan(on(feed, day, mind_gaps)).all()


def test_after_the_feed_ends_values_are_stale_or_missing():
    assert on(steady_feed(), 500, False) == pytest.approx([0, 96, 10 / 21, 5 / 21])
    assert on(steady_feed(), 104, True) == pytest.approx([0, 99, 2 / 5, 1 / 5])
    assert np.isnan(on(steady_feed(), 105, True)).all()


def test_an_outage_is_silence_or_missing():
    feed = steady_feed(silent=range(70, 90))
    assert on(feed, 80, False)[0] < -2
    assert np.isnan(on(feed, 80, True)).all()
    assert on(feed, 92, True)[0] == pytest.approx(0)  # no surge, and no slump, as it returns


def test_a_feed_that_ends_is_like_one_that_will_resume():
    dates = FIRST + np.arange(90)
    ended, resumed = steady_feed(70), steady_feed(silent=range(70, 90))
    np.testing.assert_equal(news_measures(ended, dates, True), news_measures(resumed, dates, True))


@pytest.mark.parametrize("mind_gaps", [False, True])
def test_a_feed_cut_on_the_day_agrees_with_a_full_one(mind_gaps):
    np.testing.assert_equal(on(steady_feed(61), 60, mind_gaps), on(steady_feed(), 60, mind_gaps))
