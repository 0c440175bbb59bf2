import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flytrader import DataError, Market
from flytrader.data.loading.targets import read_targets

DAYS = pd.bdate_range("2024-01-10", periods=40)
MARKET = Market.from_frames(pd.DataFrame(1.0, DAYS, ["A", "BRK-B", "C", "LOW"]))


def listed(targets):
    """{date: [(ticker, value)]}"""
    pairs = [(MARKET.tickers[c], v) for c, v in zip(targets.columns, targets.values, strict=True)]
    spans = zip(targets.dates, targets.starts, targets.starts[1:], strict=False)
    return {str(date): pairs[start:stop] for date, start, stop in spans}


@pytest.mark.parametrize("kind", ["weight", "score"])
@pytest.mark.parametrize("form", ["C", "F", "stacked", "long.csv", "wide.csv"])
def test_every_form_gives_the_same_targets(tmp_path, kind, form):
    rng = np.random.default_rng(1)
    values = rng.choice([0, 0, np.nan, np.nan, 0.25, -0.125], (40, 3))
    values[:3] = [[np.nan] * 3, [0, np.nan, np.nan], [0, 0, 0]]
    values = np.asarray(values, order="F" if form == "F" else "C")
    source = frame = pd.DataFrame(values, DAYS[::-1], ["LOW", "A", "C"], copy=False)
    if form == "stacked":
        source = frame.stack()
    elif form.endswith("csv"):
        long = frame.stack().rename(kind.title()).rename_axis(["Date", "Symbol"])
        source = tmp_path / form
        (long if form == "long.csv" else frame).to_csv(source, sep=";", decimal=",")
    expected = {
        str(day.date()): [(t, v) for t, v in sorted(row.dropna().items()) if v or kind == "score"]
        for day, row in frame.dropna(how="all").sort_index().iterrows()
    }
    assert list(listed(read_targets(source, kind, MARKET)).items()) == list(expected.items())


@pytest.mark.parametrize("order", "CF")
def test_a_large_daily_frame_that_is_mostly_nan(order):
    days, names = pd.bdate_range("2010-01-01", periods=1500), [f"S{n:03}" for n in range(500)]
    values = np.full((1500, 500), np.nan, order=order)
    values[5], values[700, 499], values[1499, [0, 300]] = 0, 1, 0.5
    frame = pd.DataFrame(values, days, names, copy=False)
    targets = read_targets(frame, "weight", Market.from_frames(frame))
    assert_array_equal(targets.dates, days[[5, 700, 1499]].to_numpy("datetime64[D]"))
    assert (list(targets.starts), list(targets.columns)) == ([0, 0, 1, 3], [499, 0, 300])


def test_unknown_tickers_stop_weights_but_not_scores():
    frame = pd.DataFrame({"a": [0.5], "BRK.B": [0.5], "UNUSED": np.nan}, DAYS[:1])
    with pytest.raises(DataError, match=r"BRK\.B meant to be BRK-B"):
        read_targets(frame, "weight", MARKET)
    scores = read_targets(frame, "score", MARKET)
    assert listed(scores) == {"2024-01-10": [("A", 0.5)]}
    assert [finding.ticker for finding in scores.findings] == ["BRK.B"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2024-01-10,A,0.5\n2024-01-10,A,0.4", "given twice"),
        ("2024-01-10,A,0.5\n2024-01-10,a,0.4", "A twice"),
        ("2024-01-10,A,", "every one is empty"),
        ("01/10/2024,A,1", "--dates"),
    ],
)
def test_refusals(tmp_path, rows, message):
    (tmp_path / "w.csv").write_text(f"date,ticker,weight\n{rows}\n")
    with pytest.raises(DataError, match=message):
        read_targets(tmp_path / "w.csv", "weight", MARKET)
