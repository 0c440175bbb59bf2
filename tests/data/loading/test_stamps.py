"""Time stamps become the exchange's days."""

import pandas as pd
import pytest

from flytrader import DataError, Market, SettingsError, load_market
from flytrader.data.loading.targets import read_targets


def closes(zone=None, start="2024-01-08", periods=10):
    return pd.DataFrame({"A": 1.0}, pd.bdate_range(start, periods=periods, tz=zone, name="date"))


@pytest.fixture(params=["csv", "parquet", "wide", "long"])
def day_of(request, tmp_path):
    def read(stamp, market):
        source = pd.DataFrame({"A": [1.0]}, pd.DatetimeIndex([stamp], name="date"))
        if request.param == "long":
            source = pd.DataFrame({"date": source.index, "ticker": "A", "weight": 1})
        elif request.param != "wide":
            getattr(source, f"to_{request.param}")(source := tmp_path / "weights")
        return str(read_targets(source, "weight", market).dates[0])

    return read


@pytest.mark.parametrize(
    ("zone", "written"),
    [("Asia/Tokyo", "+09:00"), ("America/New_York",) * 2, ("Europe/London",) * 2, (None, None)],
)
def test_the_prices_zone(tmp_path, zone, written):
    frame = closes(zone, periods=200)
    frame.to_csv(tmp_path / "X.csv")
    assert Market.from_frames(frame).zone == load_market(frame).zone == zone
    assert load_market(tmp_path / "X.csv").zone == written


@pytest.mark.parametrize(
    ("zone", "stamp", "day"),
    [
        ("Asia/Tokyo", "2024-01-09 15:00Z", "2024-01-10"),
        ("Asia/Tokyo", "2024-01-09 14:59Z", "2024-01-09"),
        ("Asia/Tokyo", "2024-01-09 16:00-05:00", "2024-01-10"),
        ("Asia/Tokyo", "2024-01-09 23:00", "2024-01-09"),
        ("America/New_York", "2024-01-10 01:00Z", "2024-01-09"),
        ("America/New_York", "2024-01-10 00:00Z", "2024-01-10"),  # perhaps just a date
    ],
)
def test_weights_are_read_in_the_prices_zone(day_of, zone, stamp, day):
    assert day_of(stamp, Market.from_frames(closes(zone))) == day


def test_without_a_zone_a_doubtful_day_is_refused(day_of):
    yen, dollars = (Market.from_frames(closes(), currency=code) for code in ("JPY", "USD"))
    labelled = Market.from_frames(closes("UTC"), currency="JPY")
    for hour, market in [(21, yen), (21, labelled), (15, dollars)]:
        stamp = f"2024-01-09 {hour}:00Z"
        with pytest.raises(DataError, match=r"next day.*zone ="):
            day_of(stamp, market)
    assert day_of("2024-01-09 06:00Z", yen) == day_of("2024-01-09 21:00Z", dollars) == "2024-01-09"
    assert day_of("2024-01-09 00:00+09:00", yen) == "2024-01-09"
    assert day_of("2024-01-09 21:00Z", yen.replace(zone="+09:00")) == "2024-01-10"


@pytest.mark.parametrize("unit", [1, 1000, 1.0])
@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        ("America/New_York", 9.5),
        ("America/New_York", 16),
        ("Australia/Sydney", 10),
        ("Asia/Tokyo", 0),
    ],
)
def test_daily_bars_in_unix_time(zone, hours, unit):
    times = [int(day.timestamp() + 3600 * hours) * unit for day in closes(zone).index]
    market = load_market(pd.DataFrame({"time": times, "close": 1.0}))
    assert (market.dates == closes().index).all()


def test_a_stated_zone_dates_the_prices(tmp_path):
    closes("Asia/Tokyo").tz_convert("UTC").to_csv(tmp_path / "prices.csv")
    (tmp_path / "features.csv").write_text("date,ticker,x\n2024-01-09T20:00:00Z,A,1\n")
    (tmp_path / "market.toml").write_text('zone = "Asia/Tokyo"')
    market = load_market(tmp_path)
    assert (market.dates == closes().index).all()
    assert str(market.features["x"].dates[0]) == "2024-01-10"
    (tmp_path / "market.toml").write_text('zone = "Tokio"')
    with pytest.raises(SettingsError, match="Tokio"):
        load_market(tmp_path)
