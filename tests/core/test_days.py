import datetime as dt

import numpy as np
import pandas as pd
import pytest

from flytrader.core.days import parse_day
from flytrader.core.errors import SettingsError


@pytest.mark.parametrize(
    "value",
    [
        *["2024-01-31", "2024/1/31", "20240131", "31.01.2024", "1/31/2024", "1/31/24"],
        *["31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 Jan 2024", "31JAN2024"],
        *["2024年1月31日(水)", "２０２４－０１－３１", " 2024-01-31T23:30:00-05:00 "],
        *["2024-01-31 00:00:00+09:00", "1/31/2024 4:00 PM", "20240131T000000Z"],
        dt.date(2024, 1, 31),
        np.datetime64("2024-01-31T18:00"),
        pd.Timestamp("2024-01-31", tz="Asia/Tokyo"),
    ],
)
def test_spellings_keep_the_local_day(value):
    day = parse_day(value)
    assert str(day) == "2024-01-31" and day.dtype == "datetime64[D]"


def test_two_meanings_are_both_named():
    with pytest.raises(SettingsError, match="2024-01-02 or 2024-02-01"):
        parse_day("01/02/2024")


@pytest.mark.parametrize("value", ["", "2024", "2024-02-30", "soon", pd.NaT, None, "1 Ma 2024"])
def test_what_is_no_day_is_refused(value):
    with pytest.raises(SettingsError, match="is not a date"):
        parse_day(value)
