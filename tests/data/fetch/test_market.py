import json
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yfinance as yf

import flytrader as ft
from flytrader.data.fetch.tickers import tickers_of
from tests.data.fetch.checks import contents, stored
from tests.data.fetch.fakes import KUWAIT, LONDON, NEW_YORK


def test_the_folder_holds_what_yahoo_sent(yahoo):
    yahoo.add("BARC.L", LONDON, 200.0)
    yahoo.add("NA", NEW_YORK, 20.0)
    report = ft.fetch(tickers="7203.t, BARC.L NA", start="2024-01-04", end=date(2024, 3, 1))

    market = ft.load_market(report.folder)
    assert market.tickers == ("7203.T", "BARC.L", "NA")
    assert market.currencies == ("JPY", "GBp", "USD")
    assert market.survivors_only
    assert (report.first, report.last) == ("2024-01-04", "2024-03-01")
    for ticker in market.tickers:
        sent = yahoo.listings[ticker].closes["2024-01-04":"2024-03-01"].to_numpy()
        for field, share in {"close": 1, "adj_close": 0.9, "open": 0.995, "high": 1.01}.items():
            np.testing.assert_array_equal(market.frame(field)[ticker], sent * share)
    assert (market.volume == 3e6).all()
    assert {code: set(rates.values) for code, rates in market.fx.items()} == {
        "GBP": {0.8},
        "JPY": {150.0},
    }
    assert market.fx["JPY"].dates[0] < market.dates[0] > market.benchmark.dates[0]
    assert market.benchmark.values[-1] == yahoo.listings["^SP500TR"].closes["2024-03-01"]
    assert sorted(path.name for path in Path().iterdir()) == ["market"]
    assert yf.config.debug.hide_exceptions


@pytest.mark.parametrize(
    ("ticker", "venue", "per_usd", "per_whole"),
    [("BARC.L", LONDON, 0.8, 100), ("NBK.KW", KUWAIT, 0.3, 1000)],
)
def test_backtest_runs_on_a_fetched_folder_and_reads_pence_and_fils_as_such(
    yahoo, cli, ticker, venue, per_usd, per_whole
):
    closes = yahoo.add(ticker, venue, 200.0).closes
    assert cli("fetch", "--tickers", f"{ticker},7203.T")[0] == 0
    Path("weights.csv").write_text(f"date,ticker,weight\n2024-01-05,{ticker},1\n")

    status, out, err = cli(
        *("backtest", "market", "--weights", "weights.csv", "--costs", "none"),
        *("--set", "fills.at=close", "--no-report", "--out", "run", "--json"),
    )
    assert status == 0, err
    gain = closes["2024-03-08"] / closes["2024-01-05"] - 1
    assert json.loads(out)["total_return"] == pytest.approx(gain)
    shares = pd.read_csv("run/trades.csv")["shares"][0]
    assert shares == pytest.approx(200_000 * per_usd / (closes["2024-01-05"] / per_whole))


@pytest.mark.parametrize(
    ("hour_in_utc", "tickers", "last"),
    [
        (3, "7203.T", "2024-03-06"),  # noon in Tokyo
        (6, "7203.T", "2024-03-06"),  # the closing bell
        (8, "7203.T", "2024-03-07"),
        (15, "7203.T", "2024-03-07"),  # midnight in Tokyo
        (15, "7203.T,IBM", "2024-03-06"),  # New York is trading
        (23, "7203.T,IBM", "2024-03-07"),
    ],
)
def test_no_unfinished_day_is_stored(yahoo, hour_in_utc, tickers, last):
    yahoo.add("IBM", NEW_YORK)
    yahoo.clock.time = datetime(2024, 3, 7, hour_in_utc, tzinfo=UTC)
    market = ft.load_market(ft.fetch(tickers=tickers).folder)
    assert str(market.dates[-1]) == last
    assert str(market.fx["JPY"].dates[-1]) == "2024-03-06"
    assert str(market.benchmark.dates[-1]) == ("2024-03-07" if hour_in_utc == 23 else "2024-03-06")


def test_json_is_alone_on_standard_output_and_lists_failures(cli):
    status, out, _ = cli("fetch", "--tickers", "7203.T,NOPE", "--out", "mine", "--json")
    report = json.loads(out)
    assert (status, report["folder"], report["stocks"]) == (0, "mine", 1)
    assert report["failed"] == {"NOPE": "Yahoo does not know this symbol"}
    assert "Failed: NOPE: Yahoo does not know" in cli("fetch", "--tickers", "7203.T,NOPE")[1]


@pytest.mark.parametrize(
    "text",
    [
        "7203.T\n\n130A.T\n",
        "7203.T,130A.T\n",
        "\ufeffSymbol\r\n7203.T\r\n130A.T\r\n7203.T\r\n",
        'name;ticker\n"Toyota; Motor";7203.T\nVeritas;130a.t\n',
    ],
)
def test_tickers_come_from_a_file(text):
    Path("list.csv").write_bytes(text.encode())
    report = ft.fetch(tickers="list.csv")
    assert not report.failed
    assert ft.load_market(report.folder).tickers == ("130A.T", "7203.T")


def test_no_ticker_of_a_file_is_dropped_in_silence():
    Path("list.txt").write_text("AAPL\nSID\nNA\n0050.TW\n")
    assert tickers_of("list.txt") == ["0050.TW", "AAPL", "NA", "SID"]
    Path("list.txt").write_text("A,B,C\nD,E,F\n")
    with pytest.raises(ft.DataError, match="one ticker on each line"):
        tickers_of("list.txt")
    many = [f"{code}.T" for code in range(1000, 3000)]
    assert tickers_of(",".join(many)) == many


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Say what to fetch"),
        (["tokio"], "Did you mean tokyo"),
        (["tokyo", "--tickers", "A"], "not both"),
        (["tokyo", "--into", "."], "leave out the preset"),
        (["tokyo", "--currency", "JPY"], "only with --into"),
        (["tokyo", "--start", "01/02/2024"], "such as 2024-01-31"),
        (["tokyo", "--start", "2031-01-01"], "and today"),
        (["tokyo", "--start", "2024-02-01", "--end", "2024-01-01"], "after --end"),
        (["tokyo", "--company", "7203.T"], "TICKER=NAME"),
        (["--tickers", "A", "--seed", "1"], "only with a preset"),
        (["--tickers", "absent.csv"], "no file"),
        (["--tickers", " , "], "no ticker"),
        (["--tickers", "A,B?C"], "B?C"),
        (["--tickers", "US0378331005"], "ISIN"),
    ],
)
def test_bad_options_are_refused_before_any_request(yahoo, cli, arguments, words):
    status, out, err = cli("fetch", *arguments)
    assert (status, out) == (2, "")
    assert words in err
    assert not yahoo.log
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["prices.parquet", "fetch.json"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_folder_that_was_not_fetched_is_left_alone(name, overwrite):
    Path("market").mkdir()
    Path("market", name).write_text("{}")
    with pytest.raises(ft.DataError, match="--out"):
        ft.fetch(tickers="7203.T", overwrite=overwrite)
    assert contents(Path("market")) == {name: b"{}"}


def test_the_working_folder_is_not_swapped_away():
    with pytest.raises(ft.DataError, match="working folder"):
        ft.fetch(tickers="7203.T", out=".")


def test_a_currency_without_a_rate_names_its_stocks(yahoo):
    del yahoo.listings["KWD=X"]
    yahoo.add("NBK.KW", ("KWF", "Asia/Kuwait", 9, 12.5))
    with pytest.raises(ft.DataError, match=r"no rate for KWD, the currency of NBK\.KW"):
        ft.fetch(tickers="7203.T,NBK.KW")
    assert ft.fetch(tickers="7203.T").stocks == 1
    assert yahoo.downloads["7203.T"] == 1


def test_a_short_exchange_rate_is_noted(yahoo):
    rate = yahoo.listings["JPY=X"]
    rate.closes = rate.closes["2024-02-01":]
    assert "JPY covers only 2024-02-01 to 2024-03-08" in str(ft.fetch(tickers="7203.T"))
    assert len(stored("market", "7203.T")) == 71


class TestInto:
    PRICES = "date,ticker,close\n2024-01-09,7203.T,100\n2024-01-10,7203.T,101\n"
    OWN = {  # noqa: RUF012
        "benchmark": "date,close\n2024-01-05,1\n2024-01-10,2\n",
        "fx": "date,currency,units_per_usd\n2024-01-05,JPY,140\n2024-01-10,JPY,141\n",
    }

    @pytest.fixture(autouse=True)
    def own_prices(self, yahoo):
        Path("own").mkdir()
        Path("own/prices.csv").write_text(self.PRICES)
        Path("own/market.toml").write_text('name = "Mine"\ncurrency = "JPY"\n')

    def test_only_the_benchmark_and_fx_are_added(self, yahoo):
        before = contents(Path("own"))
        assert ft.fetch(into="own").written == ["benchmark.csv", "fx.csv"]
        market = ft.load_market("own")
        assert market.benchmark.values[-1] == yahoo.listings["^SP500TR"].closes["2024-01-10"]
        assert set(market.fx["JPY"].values) == {150.0}
        assert before.items() < contents(Path("own")).items()
        with pytest.raises(ft.DataError, match="not a fetched market"):
            ft.fetch(tickers="7203.T", out="own")

    def test_they_follow_the_prices_as_these_grow(self):
        ft.fetch(into="own")
        Path("own/prices.csv").write_text(self.PRICES + "2024-02-01,7203.T,102\n")
        ft.fetch(into="own")
        market = ft.load_market("own")
        assert market.benchmark.dates[-1] == market.fx["JPY"].dates[-1] == market.dates[-1]

    @pytest.mark.parametrize(("part", "other"), [("benchmark", "fx"), ("fx", "benchmark")])
    def test_a_file_of_the_users_is_replaced_only_when_asked(self, part, other):
        own = Path(f"own/{part}.csv")
        own.write_text(self.OWN[part])
        report = ft.fetch(into="own")
        assert (report.written, own.read_text()) == ([f"{other}.csv"], self.OWN[part])
        assert f"{part} file is left as it is" in str(report)
        ft.fetch(into="own", overwrite=True)
        assert len(pd.read_csv(own)) == 12

    def test_a_stock_that_serves_as_the_benchmark_stays_so(self):
        ticker = str(ft.load_market("own", currency="JPY").tickers[0])
        Path("own/market.toml").write_text(f'currency = "JPY"\nbenchmark_ticker = "{ticker}"\n')
        for folder in (ft.fetch(into="own", out="new").folder, ft.fetch(into="own").folder):
            market = ft.load_market(folder)
            assert market.benchmark_ticker == ticker and "JPY" in market.fx
            assert not Path(folder, "benchmark.csv").exists()

    def test_a_benchmark_in_yen_keeps_its_currency_and_lends_it_to_no_other(self):
        Path("own/benchmark.csv").write_text(self.OWN["benchmark"])
        Path("own/market.toml").write_text('currency = "JPY"\nbenchmark_currency = "JPY"\n')
        with pytest.raises(ft.DataError, match="Remove that line"):
            ft.fetch(into="own", overwrite=True)
        ft.check("own", out="checked")
        for folder in (ft.fetch(into="checked").folder, ft.fetch(into="own", out="new").folder):
            market = ft.load_market(folder)
            assert (market.benchmark_currency, market.benchmark.values.tolist()) == ("JPY", [1, 2])
        ft.fetch(into="checked", overwrite=True)
        assert ft.load_market("checked").benchmark_currency == "USD"

    def test_a_benchmark_in_another_format_is_the_users_too(self):
        pd.DataFrame({"date": ["2024-01-05"], "close": [1.0]}).to_parquet("own/benchmark.parquet")
        assert ft.fetch(into="own").written == ["fx.csv"]

    def test_a_single_file_becomes_a_new_folder(self):
        with pytest.raises(ft.SettingsError, match="--out"):
            ft.fetch(into="own/prices.csv", currency="JPY")
        with pytest.raises(ft.DataError, match="exists already"):
            ft.fetch(into="own/prices.csv", currency="JPY", out="own")
        market = ft.load_market(ft.fetch(into="own/prices.csv", currency="JPY", out="new").folder)
        assert market.close.tolist() == [[100], [101]]
        assert (list(market.fx), len(market.benchmark.dates)) == (["JPY"], 12)

    def test_a_stock_named_like_one_of_our_files_is_not_replaced(self):
        Path("files").mkdir()
        Path("files/NEWS.csv").write_text("date,close\n2024-01-09,1\n")
        with suppress(ft.DataError):  # refused where file names ignore case
            ft.fetch(into="files", news=True, overwrite=True)
        assert ft.load_market("files").tickers == ("NEWS",)

    def test_a_folder_of_one_file_per_ticker_still_loads(self):
        Path("files").mkdir()
        for ticker in ("A", "B"):
            Path(f"files/{ticker}.csv").write_text("date,close\n2024-01-09,1\n2024-01-10,2\n")
        ft.fetch(into="files", currency="GBp", news=True)
        market = ft.load_market("files")
        assert market.benchmark_name == "S&P 500 total return"
        assert (market.tickers, list(market.fx)) == (("A", "B"), ["GBP"])
