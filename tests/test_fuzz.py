"""Spoiled tables, dates, numbers and settings give a result or a clear refusal, and nothing else.

FLYTRADER_FUZZ_CASES raises the number of cases of each kind. A case follows from its number alone.
"""

import gzip
import io
import os
import random
import traceback
from collections import Counter
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pytest

import flytrader as ft

CASES = int(os.environ.get("FLYTRADER_FUZZ_CASES", "40"))
DAYS = [str(day.date()) for day in pd.bdate_range("2024-01-08", periods=12)]
TICKERS = ("AAA", "BBB", "CCC")
FREE = {"costs": "none", "settings": {"luck.draws": 0}}


def listed(words, *more):
    return [*words.split("|"), *more]


NUMBERS = listed(
    "0|-0|-1|1|2|1e308|-1e308|1e-320|1e999|inf|-inf|nan|NaN|1,234|1.234,5|1 234,5|1'234|$12|€1,5|"
    "¥100|64.78M|1e5K|(3)|(-3)|5%|%|-|+|.|,|e|1e|--1|1..2|1,,2|0x1F|1_000|١٢٣|１２|²|½|①|−5|2:1|"
    "1:0|0:0|1-for-10|1/0|-66|9223372036854775808|1e19|5bp|1.5万",
    *("9" * 400, "9" * 5000, "0." + "0" * 400 + "1"),
)
DATES = listed(
    "2024-02-30|0000-00-00|0001-01-01|9999-12-31|1677-01-01|2263-01-01|01/02/2024|13/02/2024|"
    "02/13/24|24/01/31|20240131|99999999|45300|45300.5|1704672000|1704672000000|-1704672000|"
    "2024年1月31日|Jan 31, 2024|31 février 2024|2024-01-10T25:61|2024-01-10 15:00+00:00|NaT|"
    "2024-01-10T00:00:00Z|2024-01-10 09:00+99:99|2024-01-10 09:00-24:00|2024-01-10 9:00 PM EST|"
    "9999-12-31 23:59-12:00|0001-01-01 00:00+14:00|2024-01|2024|2024-W02|٢٠٢٤-٠١-١٠|２０２４/１/９|"
    "2024-01-10 09:00:00.123456789123+09:00|20240110T090000+09|2024-01-13|today|12:30"
)
WORDS = listed(
    "| |null|n/a|#VALUE!|#N/A|true|FALSE|none|Total|Cash|short|long|aaa|NA|0050|7203.T|^GSPC|*|"
    'USD|JPY|GBp|EURUSD|JPY=X|XXX|終値|=1+1|"|""|\'|a"b|\\|\x00|\x1b[0m|\ufeff|\u2028|\n|\r|\t|;|'
    "sep=;|#|[|{}|İ|ß|😀|Asia/Tokyo|+09:00|+25:00|../x|day-first|comma|gbk|utf-16|hex|idna|"
    "close=|=|close=date|close=Last,date=When|return=none|ticker=close|monday|published",
    "x" * 300,
)
VENDORS = listed(
    "pre_close|RET|pct_chg|adj_factor|CFACPR|ajexdi|trfd|DLRET|Dividends|divCash|splitFactor|RETX|"
    "DlyFacPrc|AdjustmentFactor|Turnover|PRC|SERIES|PERMNO|adj_close|currency|Stock Splits|"
    "Unadjusted Close"
)
HEADERS = listed("date|ticker|close|open|volume|weight|side|AAA_Close|Price|Ticker", *VENDORS)
OBJECTS = (
    *(None, True, 0, -1, 2**70, 10**400, 1.5, np.nan, np.inf, 1j, b"\xff", "\ud800", [], [1], {}),
    *({"a": 1}, (1, 2), Decimal("1.5"), Decimal("NaN"), pd.NA, pd.NaT, date.min, datetime.max),
    *(time(9), timedelta(1), pd.Timestamp("2024-01-10", tz="Asia/Tokyo"), np.datetime64("NaT")),
    *(np.datetime64("30000-01-01"), np.zeros(2), pd.Period("2024-01")),
)
SIDES = {
    "benchmark": "date close",
    "fx": "date currency units_per_usd",
    "spreads": "date ticker spread market_open",
    "membership": "ticker start_date end_date",
    "splits": "date ticker ratio",
    "actions": "date ticker ratio dividend applied",
    "news": "date ticker total bullish bearish monitored tone",
    "features": "date ticker value size",
}
MARKET_KEYS = "name currency benchmark zone vouched keep_volume keep_empty columns dates decimal"


def token(rng):
    text = rng.choice(rng.choice((NUMBERS, DATES, WORDS)))
    if rng.random() < 0.2:
        place = rng.randint(0, len(text))
        text = text[:place] + rng.choice(rng.choice((NUMBERS, WORDS))) + text[place + 1 :]
    return text


def anything(rng):
    return token(rng) if rng.random() < 0.6 else rng.choice(OBJECTS)


def sound_cell(header, day, stock):
    fixed = {"date": DAYS[day], "ticker": TICKERS[stock], "start_date": DAYS[day], "end_date": ""}
    fixed |= {"currency": "USD", "SERIES": "EQ", "side": "long", "market_open": "true"}
    fixed |= {"applied": "false", "weight": "0.2", "spread": "0.002", "volume": "90000"}
    if header in fixed:
        return fixed[header]
    if header.lower() in ("ret", "retx", "pct_chg"):
        return str(1 / (99 + day + stock))
    if "div" in header.lower() or header in ("DLRET", "Stock Splits"):
        return "0.5" if day == 4 else "0"
    if "fac" in header.lower() or header in ("ratio", "ajexdi", "trfd"):
        return "2" if day == 4 else "1"
    return str(100 + day + stock - (header == "pre_close"))


def sound_rows(rng, headers, may_be_wide=False):
    days = range(len(DAYS))
    if may_be_wide and rng.random() < 0.3:
        fields = headers[2 : rng.choice((3, 5))]
        pairs = [(field, stock) for field in fields for stock in range(3)]
        body = [[DAYS[day], *(sound_cell(f, day, stock) for f, stock in pairs)] for day in days]
        above = [["Price", *(field for field, _ in pairs)]] if len(fields) > 1 else []
        return [*above, ["date", *(TICKERS[stock] for _, stock in pairs)], *body]
    stocks = range(3 if "ticker" in headers else 1)
    return [headers, *([sound_cell(h, day, s) for h in headers] for day in days for s in stocks)]


def spoiled(rng, rows):
    rows = [list(row) for row in rows]
    for _ in range(rng.choice((0, 1, 1, 1, 2, 4))):
        row, column, new = rng.choice(rows), rng.randrange(len(rows[0]) or 1), token(rng)
        place = slice(column, column + 1)
        match rng.randrange(10):
            case 0:
                rows[0][place] = [rng.choice((new, rng.choice(HEADERS)))]
            case 1:
                for each in rows[1:]:
                    each[place] = [new]
            case 2:
                rows.insert(rng.randint(0, len(rows)), rng.choice((list(row), [new], [])))
            case 3:
                rows = rows[: rng.randint(1, 4)]
            case 4:
                for each in rng.choice((rows, [row])):
                    each[place] = each[place] * rng.choice((0, 2))
            case 5:
                ending = rng.choice((new, "%", " 09:00+09:00", "T00:00Z", ",5", "e300", "e-320"))
                for each in rows[1:]:
                    each[place] = [cell + ending for cell in each[place]]
            case _:
                row[place] = [new]
    return rows


def damaged(rng, content):
    place = rng.randint(0, len(content))
    return content[:place] + rng.choice((b"", rng.randbytes(1) + content[place + 1 :]))


def encoded(rng, text):
    encoding = rng.choice(("utf-8",) * 8 + ("utf-8-sig", "utf-16", "cp932", "cp1252"))
    return text.encode(encoding, "replace")


def frame_of(rng, rows):
    frame = pd.DataFrame(rows[1:], dtype=object)
    frame.columns = (rows[0] + [""] * frame.shape[1])[: frame.shape[1]]
    for place, name in enumerate(frame.columns):
        read = pd.to_datetime if "date" in name else pd.to_numeric
        try:
            if rng.random() < 0.7 and (name == "date" or frame.iloc[:, place].str.len().max() < 30):
                frame.isetitem(place, read(frame.iloc[:, place]))
        except Exception:  # the column stays text
            continue
    return frame


def odd_frame(rng, rows):
    frame = frame_of(rng, rows)
    if frame.size and rng.random() < 0.5:
        place = rng.randrange(frame.shape[1])
        cells = frame.iloc[:, place].to_numpy(object, copy=True)
        odd = rng.choice(OBJECTS)
        for row in rng.choice((range(len(cells)), [rng.randrange(len(cells))])):
            cells[row] = odd
        frame.isetitem(place, pd.Series(cells, dtype=object))
    if frame.shape[1] > 1 and rng.random() < 0.4:
        frame = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0], dtype=frame.dtypes.iloc[0]))
    return frame


def written(rng, rows, stem):
    """The rows as a file in one of the formats, perhaps with damaged bytes."""
    suffix = rng.choice((".csv",) * 12 + (".csv.gz", ".parquet", ".parquet", ".xlsx"))
    mark, quote = rng.choice(",,,;\t|"), rng.choice(("", "", '"'))
    lines = (mark.join(f"{quote}{cell}{quote}" for cell in row) for row in rows)
    content = encoded(rng, rng.choice(("\n", "\n", "\r\n", "\r")).join(lines))
    if suffix == ".csv.gz":
        content = gzip.compress(content, mtime=0)
    elif suffix != ".csv":
        frame, sink = frame_of(rng, rows), io.BytesIO()
        try:
            (frame.to_excel if suffix == ".xlsx" else frame.to_parquet)(sink, index=False)
            content = sink.getvalue()
        except Exception:  # the format cannot hold these cells, so text passes under its name
            pass
    path = stem.with_name(stem.name + suffix)
    path.write_bytes(damaged(rng, content) if rng.random() < 0.15 else content)
    return path


def source_of(rng, rows, stem):
    rows = spoiled(rng, rows)
    return odd_frame(rng, rows) if rng.random() < 0.3 else written(rng, rows, stem)


def toml_file(rng, keys, path):
    lines = []
    for key in rng.sample(keys, rng.choice((1, 1, 2))):
        new = token(rng)
        nested = ("[" * 2000, f"[{new}]", f'{{close = "{new}"}}', f"{{AAA = {new}}}", "{a = [1]}")
        value = rng.choice((new, new, f'"{new}"', f'"{new}"', "true", rng.choice(nested)))
        if rng.random() < 0.1:
            lines.append(rng.choice((token(rng), f"[{key}]", f"[[{key.partition('.')[0]}]]")))
        lines.append(key + rng.choice((" = ", " = ", " = ", ": ", ",", "\t")) + value)
    content = encoded(rng, "\n".join(lines))
    path.write_bytes(damaged(rng, content) if rng.random() < 0.1 else content)
    return path


@cache
def small_market():
    close = pd.DataFrame(100.0 + np.arange(36).reshape(12, 3), pd.to_datetime(DAYS), TICKERS)
    return ft.Market.from_frames(close=close, volume=close * 1e4, currency="USD")


def even_weights():
    return small_market().frame().iloc[::5] * 0 + 0.2


def price_rows(rng, more=()):
    return sound_rows(rng, ["date", "ticker", "close", "volume", "open", *more], not more)


def prices(rng, folder):
    ft.load_market(source_of(rng, price_rows(rng), folder / "prices"))


def files_by_ticker(rng, folder):
    for ticker in TICKERS[:2]:
        rows = sound_rows(rng, ["date", "close", *rng.sample(VENDORS, rng.randrange(2))])
        written(rng, spoiled(rng, rows) if rng.random() < 0.6 else rows, folder / ticker)
    ft.load_market(folder)


def vendor_columns(rng, folder):
    rows = price_rows(rng, rng.sample(VENDORS, rng.randint(1, 4)))
    ft.load_market(source_of(rng, rows, folder / "prices"))


def side_tables(rng, folder):
    name = rng.choice(list(SIDES))
    source = source_of(rng, sound_rows(rng, SIDES[name].split()), folder / name)
    small_market().replace(**{name: source})


def weights_and_scores(rng, folder):
    name = rng.choice(("weight", "weight", "score"))
    rows = sound_rows(rng, ["date", "ticker", name, *["side"] * (rng.random() < 0.2)], True)
    ft.backtest(small_market(), **{f"{name}s": source_of(rng, rows, folder / name)}, **FREE)


def market_toml(rng, folder):
    rows = sound_rows(rng, ["date", "ticker", "close"])
    stamp = rng.choice(("", " 15:00+00:00"))
    lines = [",".join(rows[0]), *(",".join((row[0] + stamp, *row[1:])) for row in rows[1:])]
    (folder / "prices.csv").write_text("\n".join(lines))
    if rng.random() < 0.7:
        toml_file(rng, [*MARKET_KEYS.split(), "encoding"], folder / "market.toml")
        ft.load_market(folder)
    else:
        option = rng.choice(("currency", "columns", "dates", "decimal", "encoding"))
        ft.load_market(folder, **{option: rng.choice((anything(rng), {"close": anything(rng)}))})


def settings(rng, folder):
    keys = [key for key in ft.Settings.described() if key != "luck.draws"]
    keys += [key for key in keys if key.startswith("costs.")] * 3 + ["costs", "rules", "book"]
    chosen = {"settings": {"luck.draws": 0}}
    if rng.random() < 0.6:
        chosen["settings"][rng.choice(keys)] = rng.choice((anything(rng), rng.choice(NUMBERS[:8])))
    else:
        chosen[rng.choice(("config", "config", "costs"))] = toml_file(rng, keys, folder / "a.toml")
    ft.backtest(small_market(), weights=even_weights(), **chosen)


def days(rng, folder):
    day = rng.choice((anything(rng), rng.choice(DATES)))
    ft.backtest(
        small_market(), weights=even_weights(), **{rng.choice(("start", "end")): day}, **FREE
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "attempt",
    [
        *(prices, files_by_ticker, vendor_columns, side_tables, weights_and_scores),
        *(market_toml, settings, days),
    ],
)
def test_spoiled_input_never_gives_a_traceback(attempt, tmp_path):
    counts, first_cases = Counter(), {}
    for case in range(CASES):
        try:
            attempt(random.Random(case), tmp_path)
            counts["read"] += 1
        except ft.FlytraderError:
            counts["refused"] += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if f"flytrader{os.sep}" in frame.filename] or frames
            place = f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
            first_cases.setdefault(place, f"case {case}: {error!a:.160}")
            counts["tracebacks"] += 1
        for file in tmp_path.iterdir():
            file.unlink()
    print(attempt.__name__, dict(counts))
    assert not first_cases, "\n".join(f"{place}, {case}" for place, case in first_cases.items())
    assert counts["read"] and counts["refused"]


@pytest.mark.parametrize("value", ["[" * 2000, "9" * 5000, "9" * 400], ids=len)
def test_a_setting_too_deep_or_too_long_for_python_is_refused(value, tmp_path):
    (config := tmp_path / "a.toml").write_text(f"costs.commission = {value}")
    with pytest.raises(ft.SettingsError):
        ft.backtest(small_market(), weights=even_weights(), config=config)


@pytest.mark.parametrize("stamp", ["9999-12-31 23:59-12:00", "0001-01-01 00:00+14:00"])
def test_a_stamp_at_an_end_of_the_calendar_is_refused(stamp):
    weights = pd.DataFrame({"date": [stamp], "ticker": "AAA", "weight": 0.2})
    for zone in ("Asia/Tokyo", None):
        with pytest.raises(ft.DataError):
            ft.backtest(small_market().replace(zone=zone), weights=weights, **FREE)


@pytest.mark.parametrize("choice", ["costs", "config", "weights"])
def test_a_name_too_long_for_a_file_is_refused(choice):
    with pytest.raises(ft.FlytraderError):
        ft.backtest(small_market(), **{"weights": even_weights(), choice: "x" * 300})
