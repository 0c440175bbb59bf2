import json
from datetime import timedelta
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.fetch import folder
from tests.data.fetch.checks import contents, stored
from tests.data.fetch.fakes import LONDON, TOKYO

BOTH = "1301.T,7203.T"


@pytest.fixture
def fetched(yahoo):
    """A folder that ends on 8 March, a week ago."""
    ft.fetch(tickers=BOTH, start="2024-01-04")
    yahoo.clock.time += timedelta(days=7)
    return Path("market")


def test_a_refresh_adds_the_new_days_and_keeps_the_start(yahoo, fetched):
    report = ft.fetch(tickers=BOTH)
    assert (report.first, report.last, report.rewritten) == ("2024-01-04", "2024-03-15", [])
    assert ft.fetch(out=fetched, start="2023-12-01").first == "2023-12-01"


def test_a_split_between_two_fetches_makes_no_jump(yahoo, fetched):
    before = stored(fetched, "7203.T")
    yahoo.listings["7203.T"].split(5)
    assert ft.fetch(out=fetched).rewritten == ["7203.T"]
    after = stored(fetched, "7203.T")
    np.testing.assert_allclose(after[:"2024-03-08"], before / 5)
    assert after.pct_change().abs().max() < 0.05


def test_dividends_and_splits_are_kept_through_a_refresh(yahoo):
    def listed(report):
        market = ft.load_market(report.folder)
        assert market.actions.applied.all() and market.zone == "Asia/Tokyo"
        dates, columns, ratios, dividends, _ = market.actions
        names = np.array(market.tickers)[columns]
        return list(zip(dates.astype(str), names, ratios, dividends.round(6), strict=True))

    listing = yahoo.listings["7203.T"]
    listing.dividends = {"2024-01-10": 30, "2024-02-14": 20}
    yahoo.listings["1301.T"].dividends = {"2024-01-11": 7}
    assert len(listed(ft.fetch(tickers=BOTH, start="2024-01-04"))) == 3
    yahoo.clock.time += timedelta(days=7)
    del yahoo.listings["1301.T"], listing.dividends["2024-01-10"]
    listing.split(5)
    listing.splits, listing.closes = {"2024-03-12": 5}, listing.closes["2024-02-01":]
    assert listed(ft.fetch(out="market")) == [
        ("2024-01-10", "7203.T", 1, 6),
        ("2024-01-11", "1301.T", 1, 7),
        ("2024-02-14", "7203.T", 1, 4),
        ("2024-03-12", "7203.T", 5, 0),
    ]
    Path("market/actions.csv").write_text(
        "date,ticker,dividend,applied\n2024-01-10,7203.T,9,true\n"
    )
    assert listed(ft.fetch(out="market")) == [("2024-01-10", "7203.T", 1, 9)]


def test_a_dividend_is_noticed_and_rounding_is_not(yahoo, fetched):
    yahoo.listings["7203.T"].adjusted *= 0.99
    yahoo.listings["1301.T"].adjusted *= 1.000001
    assert ft.fetch(out=fetched).rewritten == ["7203.T"]


def test_days_that_yahoo_lost_are_kept_on_the_new_scale(yahoo, fetched):
    listing = yahoo.listings["7203.T"]
    listing.split(5)
    listing.adjusted *= 0.98
    whole = listing.closes["2024-01-04":"2024-03-15"]
    listing.closes = listing.closes["2024-02-01":].drop(pd.Timestamp("2024-02-20"))
    listing.closes["2024-02-01"] *= 1.03  # a corrected tick
    ft.fetch(out=fetched)
    np.testing.assert_allclose(
        stored(fetched, "7203.T").drop("2024-02-01"), whole.drop("2024-02-01")
    )
    np.testing.assert_allclose(stored(fetched, "7203.T", "adj_close"), whole * 0.9 * 0.98)
    np.testing.assert_allclose(stored(fetched, "7203.T", "volume"), 15e6)


def test_a_change_from_pence_to_pounds_leaves_volume_alone(yahoo):
    listing = yahoo.add("BARC.L", LONDON, 200.0)
    ft.fetch(tickers="BARC.L")
    pence = stored("market", "BARC.L")
    listing.closes, listing.adjusted = listing.closes["2024-02-01":] / 100, listing.adjusted / 100
    listing.venue = ("GBP", *LONDON[1:])
    market = ft.load_market(ft.fetch(out="market").folder)
    assert market.currencies == ("GBP",)
    np.testing.assert_allclose(market.close[:, 0], pence / 100)
    assert (market.volume == 3e6).all()


def test_a_vanished_stock_is_kept_and_may_return(yahoo, fetched):
    before = stored(fetched, "1301.T")
    listing = yahoo.listings.pop("1301.T")
    report = ft.fetch(tickers="7203.T")
    assert (report.vanished, report.failed, report.last) == (["1301.T"], {}, "2024-03-15")
    assert stored(fetched, "1301.T").equals(before)
    yahoo.listings["1301.T"] = listing
    assert ft.fetch(out=fetched).vanished == []
    assert len(stored(fetched, "1301.T")) == len(before) + 5


def test_a_reused_symbol_is_not_joined_to_the_old_company(yahoo, fetched):
    before = stored(fetched, "1301.T")
    yahoo.add("1301.T", TOKYO, 5.0, pd.bdate_range("2024-03-12", "2024-03-15"))
    assert "another company" in ft.fetch(out=fetched).failed["1301.T"]
    assert stored(fetched, "1301.T").equals(before)


def test_a_shortened_benchmark_keeps_its_past(yahoo, fetched):
    index = yahoo.listings["^SP500TR"]
    whole = index.closes["2023-12-21":"2024-03-15"]
    index.closes = index.closes["2024-03-13":]
    ft.fetch(out=fetched)
    assert (
        ft.load_market(fetched).benchmark.values.tolist()
        == whole.drop(["2024-03-11", "2024-03-12"]).tolist()
    )


def test_a_cut_or_missing_table_is_refused_and_a_deleted_one_is_fetched_again(fetched):
    path = fetched / "benchmark.csv"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-3]))
    for command in (ft.load_market, lambda out: ft.fetch(out=out)):
        with pytest.raises(ft.DataError, match=r"benchmark\.csv is cut short"):
            command(fetched)
    path.unlink()
    with pytest.raises(ft.DataError, match=r"benchmark\.csv is missing"):
        ft.load_market(fetched)
    assert "benchmark.csv" in ft.fetch(out=fetched).written
    assert "changed_file" not in {finding.kind for finding in ft.load_market(fetched).findings}


def test_the_users_files_and_edits_survive(fetched):
    (fetched / "notes").mkdir()
    own = {
        str(Path("notes", "fx.csv")): b"mine",
        "membership.csv": b"ticker,start_date,end_date\n7203.T,2024-01-04,\n",
        "benchmark.csv": b"date,close\n2024-01-03,1\n2024-03-15,2\n",
        "spreads.csv": b"ticker,spread\n7203.T,0.002\n",
        "market.toml": b'name = "Mine"\ncurrency = "JPY"\nbenchmark = "Topix"\n',
    }
    for name, content in own.items():
        (fetched / name).write_bytes(content)
    for _ in range(2):
        assert ft.fetch(out=fetched).written == ["prices.parquet", "fx.csv"]
        assert own.items() < contents(fetched).items()

    assert ft.fetch(tickers="7203.T", overwrite=True).stocks == 1
    kept = own.items() & contents(fetched).items()
    assert {Path(name).name for name, _ in kept} == {"fx.csv", "membership.csv"}


def test_edited_prices_are_set_aside_not_lost(fetched):
    prices = pd.read_parquet(fetched / "prices.parquet").assign(volume=1.0)
    prices.to_parquet(fetched / "prices.parquet")
    assert "You had edited prices.parquet" in str(ft.fetch(out=fetched))
    (kept,) = fetched.glob("edited-*-prices.parquet")
    assert pd.read_parquet(kept).equals(prices)
    assert (ft.load_market(fetched).volume == 3e6).all()


def test_an_edited_market_toml_cannot_mislabel_a_new_currency(yahoo):
    listing = yahoo.add("BARC.L", LONDON, 200.0)
    ft.fetch(tickers="BARC.L")
    Path("market/market.toml").write_text('currency = "GBp"\n')
    listing.venue = ("GBP", *LONDON[1:])
    with pytest.raises(ft.DataError, match='currency = "GBP"'):
        ft.fetch(out="market")


def test_a_split_that_the_user_listed_is_flagged_once_yahoo_applies_it(yahoo, fetched):
    (fetched / "splits.csv").write_text("date,ticker,ratio\n2024-02-01,7203.T,5\n")
    yahoo.listings["7203.T"].split(5)
    assert "count a split twice" in str(ft.fetch(out=fetched))


def test_a_full_disk_leaves_the_old_folder_whole(fetched, monkeypatch, cli):
    def fill_disk(market, draft):
        (draft / "prices.parquet").write_bytes(b"PAR1")
        raise OSError("No space left on device")

    before = contents(fetched)
    monkeypatch.setattr(folder, "save_market", fill_disk)
    assert cli("fetch", "--out", fetched)[0] == 2
    assert contents(fetched) == before


@pytest.mark.parametrize(
    "change", [{"start": "2024-02-01"}, {"end": "2024-02-01"}, {"preset": "tokyo"}]
)
def test_a_refresh_that_would_drop_data_is_refused(fetched, change):
    with pytest.raises(ft.SettingsError, match="--overwrite"):
        ft.fetch(out=fetched, **change)


def test_quotes_accumulate_with_their_day_and_whether_the_market_was_open(yahoo):
    def fetch_at(hours_later, state, bid, ask):
        yahoo.clock.time += timedelta(hours=hours_later)
        quote = {"marketState": state, "exchangeTimezoneName": "Asia/Tokyo"}
        yahoo.quotes["7203.T"] = quote | {"bid": bid, "ask": ask}
        yahoo.quotes["1301.T"] = quote | {"bid": 0, "ask": ask}
        return ft.fetch(tickers=BOTH)

    assert "outside trading hours" in str(fetch_at(4, "CLOSED", 95, 105))  # Sunday in Tokyo
    fetch_at(33, "REGULAR", 99, 101)
    fetch_at(8, "POSTPOST", 90, 110)
    fetch_at(24, "REGULAR", 101, 99)
    yahoo.faults["quote"] = repeat((500, ""))
    assert "2 stocks were not quoted" in str(fetch_at(24, "REGULAR", 99, 101))

    spreads = pd.read_csv("market/spreads.csv")
    assert spreads[["ticker", "spread", "date", "market_open"]].to_numpy().tolist() == [
        ["7203.T", 0.1, "2024-03-10", False],
        ["7203.T", 0.02, "2024-03-11", True],
    ]
    assert json.loads(Path("market/fetch.json").read_text())["tickers"] == BOTH.split(",")


def test_a_refresh_forgets_deleted_news(gdelt):
    ft.fetch(tickers="7203.T", news=True, out="tokyo")
    Path("tokyo/news.csv").unlink()
    ft.fetch(out="tokyo")
    assert ft.load_market("tokyo").market_news is None


def test_the_users_own_folder_is_held_to_no_record():
    (folder := Path("own")).mkdir()
    prices = {"date": pd.bdate_range("2024-01-04", "2024-03-01"), "ticker": "A", "close": 10.0}
    pd.DataFrame(prices).to_csv(folder / "prices.csv", index=False)
    ft.fetch(into=folder)
    (folder / "benchmark.csv").unlink()
    assert ft.load_market(folder).benchmark is None
