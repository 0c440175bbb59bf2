from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from flytrader.brains.inputs.own import known_features
from flytrader.core.errors import BrainError, DataError
from flytrader.data.parts import Facts
from tests.brains.inputs.oracle import gappy_market, scores, timeline

ROWS = np.arange(50, 200, 5)


@pytest.fixture(scope="module")
def market():
    """With a day of no trading, so that the panel's rows are not the market's."""
    market = gappy_market(days=220)
    close = market.close.copy()
    close[30] = np.nan
    rng = np.random.default_rng(0)
    days, columns = np.nonzero(rng.random((320, 40)) < 0.02)
    value = Facts(market.dates[0] + days, columns, rng.normal(size=len(days)))
    return replace(market, close=close, features={"value": value})


def own(market, source, name="mine"):
    return timeline(market, ROWS, own={name: source}).inputs(0, len(ROWS))[:, 22]


def expected_scores(market, frame):
    weeks = timeline(market, ROWS)
    eligible = weeks.universe.eligible[ROWS]
    table = frame.reindex(pd.DatetimeIndex(weeks.panel.dates[ROWS]), method="ffill")
    return scores(table.where(eligible)).to_numpy()[eligible]


def month(market):
    return market.frame("close").pct_change(20)


def feature_frame(market):
    facts = pd.DataFrame(market.features["value"]._asdict())
    return (
        facts.pivot(index="dates", columns="columns")["values"].reindex(columns=range(40)).ffill()
    )


def test_a_feature_is_known_from_its_date_on(market):
    panel = timeline(market, ROWS).panel
    expected = feature_frame(market).reindex(pd.DatetimeIndex(panel.dates[ROWS]), method="ffill")
    np.testing.assert_array_equal(known_features(panel, ROWS)["value"], expected)


def test_a_feature_as_an_input(market):
    expected = expected_scores(market, feature_frame(market))
    np.testing.assert_allclose(own(market, None, "value"), expected, atol=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        month,
        lambda market: month(market).to_numpy(),
        lambda market: month(market).iloc[::-1, ::-1],
        lambda market: month(market).tz_localize("Asia/Tokyo").astype("Float64"),
    ],
)
def test_a_function_as_an_input(market, function):
    expected = expected_scores(market, month(market))
    np.testing.assert_allclose(own(market, function), expected, atol=1e-14)


def test_a_monthly_table_of_some_stocks_is_carried_forward(market):
    monthly = month(market).iloc[::21, :30]
    expected = expected_scores(market, monthly.reindex(columns=list(market.tickers)))
    np.testing.assert_allclose(own(market, lambda _: monthly), expected, atol=1e-14)


def test_an_absent_feature_names_the_others(market):
    with pytest.raises(DataError, match=r"no feature named 'size'.*value"):
        own(market, None, "size")
    with pytest.raises(DataError, match=r"features\.csv"):
        own(replace(market, features={}), None, "size")


def test_a_failure_shows_the_users_own_frames_only(market):
    def broken(market):
        return market.frame("close")["no such ticker"]

    with pytest.raises(BrainError, match="The input 'mine' failed") as caught:
        own(market, broken)
    message = str(caught.value)
    assert message.count('File "') == 1
    assert "in broken" in message
    assert message.endswith("KeyError: 'no such ticker'")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda market: None, "returned NoneType"),
        (lambda market: market.close[1:], r"shape \(219, 40\)"),
        (lambda market: "text", "cannot be used"),
        (lambda market: exit(0), "SystemExit: 0"),
        (lambda market: month(market).T, "is a ticker"),
        (lambda market: month(market).reset_index(drop=True), "no dates"),
        (lambda market: pd.concat([month(market)] * 2), "repeats"),
    ],
)
def test_an_unusable_result_is_refused(market, function, cause):
    with pytest.raises(BrainError, match=cause):
        own(market, function)
