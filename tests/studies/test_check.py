import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.parts import PRICE_FIELDS, Series
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.reports.measures.doubts import REPAIRS
from flytrader.reports.measures.market_facts import DayRange
from flytrader.studies.check import check

CLEAN = exchangeable_market(0, 12, 800)
DAY = [str(day) for day in CLEAN.dates]


def edited(*edits, **changes):
    """The clean market, after each edit of (fields, rows, columns, function)."""
    tables = {n: getattr(CLEAN, n).copy() for n in PRICE_FIELDS if n != "adj_close"}
    for names, rows, columns, change in edits:
        for name in names.split():
            tables[name][rows, columns] = change(tables[name][rows, columns])
    return replace(CLEAN, **tables | changes)


BAR = "open high low close"


def gone(values):
    return values * np.nan


def cases(found):
    return [(fault.kind, fault.ticker, fault.date, fault.size) for fault in found.faults]


def test_a_clean_market_has_no_faults():
    found = check(CLEAN)
    assert found.faults == () and found.coverage == 1
    assert found.usable == DayRange(DAY[0], DAY[-1])
    assert found.usable_by_fly == DayRange(DAY[260], DAY[-1])
    assert [(y.year, y.eligible) for y in found.years] == [(y, 12) for y in range(2015, 2019)]
    assert "No fault" in str(found)
    assert "mine (simulated)" in str(check(replace(CLEAN, name="mine")))
    assert found.frame().empty


@pytest.mark.parametrize(
    ("edit", "kind", "ticker", "row", "size"),
    [
        ((BAR, slice(100, 130), 1, gone), "hole", "SIM002", 99, 30),
        ((BAR, [100, 200, 201], 1, gone), "missing_price", "SIM002", 99, 3),
        (
            (BAR, slice(100, 110), 1, lambda v: CLEAN.close[100, 1]),
            "stale_price",
            "SIM002",
            100,
            10,
        ),
        (("volume", [5, 9], 1, np.zeros_like), "zero_volume", "SIM002", 5, 2),
        (("volume", [5, 9], 1, np.negative), "missing_volume", "SIM002", 5, 2),
        (("high", 7, 1, lambda v: v * 0.9), "inconsistent_bar", "SIM002", 7, 1),
        (("low", 7, 1, lambda v: v * 1.1), "inconsistent_bar", "SIM002", 7, 1),
        (("volume", 50, slice(None), np.zeros_like), "no_trading_day", None, 50, 1),
    ],
)
def test_each_fault_is_found_alone(edit, kind, ticker, row, size):
    found = check(edited(edit))
    assert cases(found) == [(kind, ticker, DAY[row], size)]
    assert DAY[row] in str(found)


@pytest.mark.parametrize(
    ("edit", "kind", "row"),
    [
        ((BAR, 50, 1, np.zeros_like), "price_set_aside", 50),
        ((BAR, 50, 1, lambda v: v / 100), "spike_set_aside", 50),
        ((BAR, 50, slice(6), gone), "thin_day", 50),
        ((BAR, slice(50, 70), slice(None), gone), "market_hole", 49),
    ],
)
def test_faults_that_also_leave_a_gap(edit, kind, row):
    found = check(edited(edit))
    assert [fault.date for fault in found.faults if fault.kind == kind] == [DAY[row]]


def test_the_rules_decide_what_is_set_aside():
    spiked = edited((BAR, 50, 1, lambda v: v / 100))
    assert "spike_set_aside" not in set(check(spiked, rules="published").frame().kind)


def test_the_printed_lines_settle_a_split(tmp_path):
    found = check(edited((BAR, slice(300, None), 2, lambda v: v / 1.5)), out=tmp_path / "m")
    assert found.suspected_splits == ({"date": DAY[300], "ticker": "SIM003", "ratio": 1.5},)
    lines = str(found).splitlines()
    start = lines.index("  date,ticker,ratio")
    (tmp_path / "m/splits.csv").write_text("\n".join(lines[start : start + 2]))
    assert check(tmp_path / "m").faults == ()


def test_joiners_leavers_and_survivorship():
    assert "none of the stocks" in check(CLEAN).survivorship[0]
    churned = edited((BAR, slice(400, None), 0, gone), (BAR, slice(300), 1, gone))
    found = check(churned)
    assert (found.early_ends, found.late_starts) == ({"SIM001": DAY[399]}, {"SIM002": DAY[300]})
    assert [(year.joined, year.left) for year in found.years] == [(0, 0), (1, 1), (0, 0), (0, 0)]
    assert found.survivorship == () and found.coverage == 1
    assert "declared" in check(replace(churned, survivors_only=True)).survivorship[0]


def test_a_stock_without_any_price_is_named():
    found = check(edited((BAR, slice(None), 3, gone)))
    assert cases(found) == [("no_prices", "SIM004", None, 1)]
    assert not found.late_starts and not found.early_ends


def test_the_turnover_filter_is_the_runs_own():
    found = check(CLEAN, settings={"costs.min_turnover": 1e9})
    assert {year.eligible for year in found.years} == {0}
    assert found.usable_by_fly is None and "ever eligible" in found.missing[0]


def test_closes_alone_are_checked_and_the_rest_is_named():
    bare = replace(CLEAN, open=None, high=None, low=None, volume=None, benchmark=None)
    found = check(bare)
    assert found.years[-1].eligible == 12 and found.min_turnover == 0
    for words in ("no volume", "costs.min_turnover=0", "No open", "high, low", "No benchmark"):
        assert words in " ".join(found.missing)


def test_missing_exchange_rates_leave_no_usable_dates():
    found = check(replace(CLEAN, currencies=("VND",) * 12))
    assert found.usable is None and "fx.csv" in found.missing[0]
    assert "no dates" in str(found)


def test_short_exchange_rates_shorten_the_usable_dates():
    rates = {"JPY": Series(CLEAN.dates[300:700], np.ones(400))}
    found = check(replace(CLEAN, currencies=("JPY",) * 12, fx=rates))
    assert found.usable == DayRange(DAY[300], DAY[704])  # a rate may be a week old
    assert "fx.csv" in found.missing[0]


def test_one_day_of_one_stock():
    found = check(exchangeable_market(0, 1, 1))
    assert found.usable is None and "260 trading days" in str(found)


def test_users_text_cannot_drive_the_terminal():
    assert "\x1b" not in str(check(replace(CLEAN, name="\x1b[2J")))


def test_the_saved_market_keeps_what_the_rules_set_aside(tmp_path):
    faulty = edited((BAR, 50, 1, lambda v: v / 100), (BAR, 60, 2, np.zeros_like))
    check(faulty, out=tmp_path / "m")
    assert ft.load_market(tmp_path / "m").fingerprint == faulty.fingerprint


def test_out_replaces_only_another_market_and_only_when_asked(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    check(CLEAN, out=first)
    check(exchangeable_market(1, 2, 9), out=second)
    with pytest.raises(ft.SettingsError, match="--overwrite"):
        check(first, out=second)
    check(first, out=second, overwrite=True)
    assert len(ft.load_market(second).tickers) == 12
    (second / "notes.txt").write_text("mine")
    for out, message in (
        (first, "being checked"),
        (second, "notes"),
        (second / "notes.txt", "is a file"),
    ):
        with pytest.raises(ft.SettingsError, match=message):
            check(first, out=out, overwrite=True)
    assert (second / "notes.txt").read_text() == "mine"


def test_the_command(cli, tmp_path):
    prices = pd.DataFrame({"date": DAY[:4], "ticker": "A", "close": [10, 10.5, 5, 5.1]})
    prices.to_csv(tmp_path / "prices.csv", index=False)
    status, out, _ = cli("check", "prices.csv", "--currency", "USD", "--out", "clean")
    assert status == 0 and "doubtful moves" in out
    status, out, _ = cli("check", "clean", "--json", "--set", "rules=published")
    printed = json.loads(out)
    assert (status, printed["rules"]) == (0, "published")
    assert [(f["kind"], f["date"]) for f in printed["faults"]] == [("doubtful_move", DAY[2])]
    assert cli("check", "nowhere")[0] == 2


def places(found, kind):
    return {(fault.ticker, fault.date) for fault in found.faults if fault.kind == kind}


TOKYO_SPLITS = [
    ("2026-02-26", "3612.T", 2),
    ("2026-03-30", "4368.T", 3),
    ("2026-03-30", "7685.T", 2),
    ("2026-03-30", "7735.T", 2),
    ("2026-03-30", "8050.T", 2),
    ("2026-07-27", "8309.T", 4),
]


def test_tokyo_as_it_is_gives_what_it_gives_with_its_splits_listed(shared):
    market = ft.load_market(shared / "markets/tokyo")
    listed = market.replace(splits=pd.DataFrame(TOKYO_SPLITS, columns=["date", "ticker", "ratio"]))
    own, other = (ft.backtest(each, brain="equal", start="2026-01-01") for each in (market, listed))
    assert own.summary == other.summary and (len(own.repairs), len(other.repairs)) == (6, 0)


def test_tokyo(shared):
    found = check(shared / "markets/tokyo")
    assert places(found, "split_inferred") == {(ticker, day) for day, ticker, _ in TOKYO_SPLITS}
    assert ("8303.T", "2023-09-27") in places(found, "hole")
    assert len(places(found, "price_set_aside")) == 8
    assert "none of the stocks" in found.survivorship[1]


def test_thin_tokyo_stocks(shared):
    found = check(shared / "markets/tokyo_small")
    errors = {("3760.T", "2013-05-07"), ("3760.T", "2013-06-05"), ("4845.T", "2013-07-12")}
    assert places(found, "spike_set_aside") == errors
    idle = ft.load_market(shared / "markets/tokyo_small").frame("volume").sum(axis=1) == 0
    assert idle.sum() == 22
    assert {(None, str(day.date())) for day in idle.index[idle]} <= places(found, "no_trading_day")
    assert found.frame().query("kind == 'inconsistent_bar'")["size"].sum() == 77


def test_us_stocks(shared):
    found = check(shared / "markets/us")
    idle = found.frame().query("kind == 'zero_volume'").set_index("ticker")["size"]
    assert (idle.sum(), idle["SW"], idle["AMCR"]) == (4221, 2772, 1371)
    assert ("AIG", "2008-09-15") in places(found, "large_move")
    assert not set(found.frame()["kind"]) & set(REPAIRS)
    assert "Is it BRK-B?" in str(found) and "past members" in found.survivorship[1]


def test_us_stocks_with_leavers(shared):
    found = check(shared / "markets/us_with_leavers")
    assert ("GMCR", "2015-12-07") in places(found, "large_move")  # a takeover bid
    assert ("AMD", "2017-03-31") in places(found, "doubtful_move")  # back after years, at ×3.8
    assert ("CRC", "2016-02-29") in places(found, "doubtful_move")
    assert ("DF", "2013-05-24") in places(found, "split_inferred")  # a spin-off of half its value
    assert found.late_starts["AAPL"] == "2014-03-31" and "YHOO" in found.early_ends
    assert found.survivorship == ()
