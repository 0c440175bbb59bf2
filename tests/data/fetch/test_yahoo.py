import json
import subprocess
import sys
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle, pairwise, repeat
from pathlib import Path
from threading import Event

import pandas as pd
import pytest
from curl_cffi.requests.exceptions import DNSError, Timeout

import flytrader as ft
from flytrader.core.progress import watched_by
from flytrader.data.fetch import yahoo as yahoo_client
from tests.data.fetch.checks import contents, stored
from tests.data.fetch.fakes import NOT_FOUND, SATURDAY, TOKYO, TOO_MANY, Listing, chart_error

THREE = "1301.T,130A.T,7203.T"
BROKEN = {
    "500": (500, "<html>Internal Server Error</html>"),
    "500 as JSON": chart_error(500, "Internal Server Error", "Please try again"),
    "404 from a proxy": (404, "<html>Not Found</html>"),
    "401": (401, {"finance": {"result": None, "error": {"code": "Unauthorized"}}}),
    "empty": (200, ""),
    "no result": (200, {"chart": {"result": [], "error": None}}),
    "maintenance": (200, "<html>Will be right back</html>"),
    "timeout": Timeout("timed out"),
}


def test_requests_are_paced_and_reported(yahoo):
    steps = {}

    def watch(label, total):
        steps[label] = [total]
        return nullcontext(steps[label].append)

    with watched_by(watch):
        ft.fetch(tickers=THREE)
    assert steps["Fetching prices"] == [3, 1, 1, 1]
    times = sorted({time for name, time in yahoo.log if name.endswith(".T")})
    assert [later - earlier for earlier, later in pairwise(times)] == [timedelta(seconds=0.5)] * 2


def test_429_is_waited_out_for_longer_and_longer(yahoo):
    yahoo.faults["130A.T"] = repeat(TOO_MANY, 6)  # yfinance sends each request twice
    report = ft.fetch(tickers=THREE)
    assert (report.stocks, report.failed) == (3, {})
    times = sorted({time for name, time in yahoo.log if name == "130A.T"})
    assert [(later - earlier).seconds for earlier, later in pairwise(times)] == [10, 30, 60]
    following = next(time for name, time in yahoo.log if name == "7203.T")
    assert following - times[-1] > timedelta(seconds=3)


def test_429_to_the_very_first_request_is_not_taken_for_no_network(yahoo):
    yahoo.faults["*"] = repeat(TOO_MANY, 12)
    assert ft.fetch(tickers=THREE).stocks == 3


def test_a_lasting_429_stops_the_fetch_and_the_next_one_resumes(yahoo):
    yahoo.faults["7203.T"] = repeat(TOO_MANY)
    with pytest.raises(ft.DataError, match=r"429.*resume"):
        ft.fetch(tickers=THREE)
    assert not Path("market").exists()
    yahoo.faults.clear()
    assert ft.fetch(tickers=THREE).stocks == 3
    assert [yahoo.downloads[ticker] for ticker in THREE.split(",")] == [1, 1, 1]


@pytest.mark.parametrize("fault", BROKEN.values(), ids=BROKEN)
def test_a_broken_reply_is_retried_and_is_never_a_delisting(yahoo, fault):
    yahoo.faults["130A.T"] = repeat(fault, 3)
    assert ft.fetch(tickers="130A.T,7203.T", end="2024-03-01").failed == {}
    before = stored("market", "130A.T")

    yahoo.faults["130A.T"] = repeat(fault)
    report = ft.fetch(out="market")
    assert (list(report.failed), report.vanished) == (["130A.T"], [])
    assert "no usable answer" in report.failed["130A.T"]
    assert stored("market", "130A.T").equals(before)


def test_an_unanswered_ticker_is_asked_for_again_and_a_misspelt_one_is_not(yahoo):
    yahoo.faults["130A.T"] = repeat(BROKEN["500"])
    assert list(ft.fetch(tickers="130A.T,7203.T,NOPE").failed) == ["130A.T", "NOPE"]
    yahoo.faults.clear()
    report = ft.fetch(out="market")
    assert (report.stocks, report.failed) == (2, {})


def test_tickers_without_prices_are_listed_with_the_reason(yahoo):
    yahoo.add("LATE.T", TOKYO, days=pd.bdate_range("2024-03-04", "2024-03-08"))
    yahoo.faults["NEW.T"] = repeat(chart_error(400, "Bad Request", "Data doesn't exist for start"))
    assert ft.fetch(tickers="7203.T,LATE.T,NEW.T,NOPE", end="2024-02-01").failed == {
        "LATE.T": "Yahoo has no prices for these dates",
        "NEW.T": "Yahoo has no prices for these dates",
        "NOPE": "Yahoo does not know this symbol",
    }
    with pytest.raises(ft.DataError, match=r"No stock could be fetched\. NOPE"):
        ft.fetch(tickers="NOPE", out="other")


@pytest.mark.parametrize("fault", [NOT_FOUND, BROKEN["500"], BROKEN["empty"]])
def test_an_outage_in_mid_refresh_leaves_the_old_folder_whole(yahoo, fault):
    ft.fetch(tickers=THREE, end="2024-03-01")
    before = contents(Path("market"))
    yahoo.faults["*"] = (fault if yahoo.downloads["130A.T"] == 2 else None for _ in cycle([0]))
    with pytest.raises(ft.DataError, match="No market was changed"):
        ft.fetch(out="market")
    assert contents(Path("market")) == before


def test_most_stocks_vanishing_at_once_is_an_outage(yahoo):
    yahoo.add("9984.T", TOKYO)
    ft.fetch(tickers=THREE + ",9984.T")
    yahoo.faults = dict.fromkeys(THREE.split(","), repeat(NOT_FOUND))
    with pytest.raises(ft.DataError, match=r"3 of 4 stocks.*looks like an outage"):
        ft.fetch(out="market")


def test_a_run_of_failures_stops_the_fetch_early(yahoo):
    tickers = [f"{code}.T" for code in range(2000, 2030)]
    yahoo.faults = dict.fromkeys(tickers, repeat(BROKEN["empty"]))
    with pytest.raises(ft.DataError, match="no usable answer"):
        ft.fetch(tickers=tickers)
    assert len({name for name, _ in yahoo.log} & set(tickers)) == 10


def test_no_network_is_reported_without_any_retry(yahoo, cli):
    yahoo.faults["*"] = repeat(DNSError("Could not resolve host"))
    status, _, err = cli("fetch", "tokyo")
    assert status == 2
    assert "no network connection" in err
    assert yahoo.clock.now() == SATURDAY
    assert not list(Path().iterdir())


def test_a_connection_that_hangs_is_no_network_too(yahoo, monkeypatch):
    release, ended = Event(), Event()

    def hang():
        release.wait()
        ended.set()
        yield SystemExit()

    yahoo.faults["*"] = hang()
    monkeypatch.setattr(yahoo_client, "FIRST_ANSWER_SECONDS", 0)
    with pytest.raises(ft.DataError, match=r"no network.*no answer in 0 s"):
        ft.fetch("tokyo")
    release.set()
    assert ended.wait(30)


COOKIE_HOSTS = ["fc.yahoo.com", "guce.yahoo.com"]


@pytest.mark.parametrize("hosts", [COOKIE_HOSTS[:1], COOKIE_HOSTS], ids=len)
def test_a_stalled_cookie_host_is_not_taken_for_no_network(yahoo, monkeypatch, hosts):
    stalled = set()

    def stall(host, timeout):
        if host not in stalled:  # once in real time is enough to outlast the first answer's limit
            stalled.add(host)
            Event().wait(min(timeout, 1.5))

    yahoo.stalls = {host: partial(stall, host) for host in hosts}
    monkeypatch.setattr(yahoo_client, "FIRST_ANSWER_SECONDS", 1)
    assert ft.fetch(tickers=THREE).stocks == 3
    assert stalled == set(hosts)


def test_every_host_stalling_is_no_network_after_the_time_that_the_manual_gives(yahoo):
    waits = []
    yahoo.stalls = dict.fromkeys([*COOKIE_HOSTS, "query2.finance.yahoo.com"], waits.append)
    with pytest.raises(ft.DataError, match=r"no network.*timed out"):
        ft.fetch(tickers=THREE)
    assert sum(waits) == 24


DOOMED = """
import os, signal, sys, pytest
from tests.data.fetch import fakes
yahoo = fakes.install(pytest.MonkeyPatch(), sys.argv[1])
for symbol in ("1301.T", "130A.T"):
    yahoo.add(symbol, fakes.TOKYO)
kill = getattr(signal, "SIGKILL", signal.SIGTERM)
yahoo.faults["7203.T"] = (os.kill(os.getpid(), kill) for _ in [0])
from flytrader.cli.app import run
run(["fetch", "--out", sys.argv[2]])
"""


def test_a_kill_in_mid_fetch_harms_nothing_and_loses_nothing(yahoo, tmp_path, request):
    ft.fetch(tickers=THREE, end="2024-02-01")
    before = contents(Path("market"))
    command = [sys.executable, "-c", DOOMED, tmp_path / "cache", tmp_path / "market"]
    killed = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert killed.returncode in (-9, 15), killed.stderr
    assert contents(Path("market")) == before

    yahoo.downloads.clear()
    yahoo.clock.time += timedelta(days=2)  # Monday's close has come since
    report = ft.fetch(out="market")
    assert [yahoo.downloads[ticker] for ticker in THREE.split(",")] == [0, 0, 1]
    assert (report.last, "Resumed" in str(report)) == ("2024-03-08", True)
    ft.fetch(tickers=THREE, end="2024-03-08", out="unbroken")
    assert ft.load_market("market").fingerprint == ft.load_market("unbroken").fingerprint
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("harm", ["stale", "torn"])
def test_stale_or_torn_downloads_are_fetched_again(yahoo, harm):
    yahoo.faults["7203.T"] = iter([KeyboardInterrupt()])
    with pytest.raises(KeyboardInterrupt):
        ft.fetch(tickers="1301.T,7203.T")
    if harm == "stale":
        yahoo.clock.time += timedelta(days=4)
    else:
        next(Path().glob(".*/" + "?" * 32)).write_bytes(b"PAR1")
    assert ft.fetch(tickers="1301.T,7203.T").stocks == 2
    assert yahoo.downloads["1301.T"] == 2


class TestRecordings:
    @pytest.fixture
    def serve(self, yahoo, shared):
        def serve(symbol, name):
            text = (shared / "samples" / "replies" / f"yahoo_{name}.json").read_text()
            yahoo.faults[symbol] = repeat((200, text))
            return json.loads(text)

        yahoo.clock.time = datetime(2026, 8, 21, 8, tzinfo=UTC)
        days = pd.bdate_range("2019-12-01", "2026-08-31")
        for symbol in ("^SP500TR", "GBP=X", "EUR=X", "IDR=X"):
            venue = yahoo.listings.get(symbol, yahoo.listings["GBP=X"]).venue
            yahoo.listings[symbol] = Listing(pd.Series(0.8, days), venue)
        return serve

    @pytest.mark.parametrize(
        ("symbol", "name", "currency", "first", "last", "rows"),
        [
            ("285A.T", "285A.T_full", "JPY", "2024-12-18", "2026-08-10", 399),
            ("8306.T", "8306.T_short", "JPY", "2026-07-21", "2026-08-21", 23),
            ("HSBA.L", "HSBA.L_short", "GBp", "2026-07-20", "2026-08-19", 23),
            ("AAPL", "AAPL_split_dividend", "USD", "2020-08-31", "2020-11-06", 49),
            ("WSU.DE", "WSU.DE", "EUR", "2023-08-04", "2023-08-08", 3),
            ("WSKT.JK", "WSKT.JK", "IDR", "2020-01-02", "2020-01-02", 1),
            ("^REI", "REI_near_empty", "USD", "2026-08-10", "2026-08-10", 1),
        ],
    )
    def test_charts(self, serve, symbol, name, currency, first, last, rows):
        sent = serve(symbol, f"chart_{name}")["chart"]["result"][0]["indicators"]
        serve("JPY=X", "chart_USDJPY_short")
        report = ft.fetch(tickers=[symbol])
        market = ft.load_market("market")
        assert (report.first, report.last, market.currencies) == (first, last, (currency,))
        assert market.close[:, 0].tolist() == sent["quote"][0]["close"][:rows]
        assert market.adj_close[:, 0].tolist() == sent["adjclose"][0]["adjclose"][:rows]

    def test_backtest_runs_on_them(self, serve):
        serve("8306.T", "chart_8306.T_short")
        serve("HSBA.L", "chart_HSBA.L_short")
        serve("^SP500TR", "chart_GSPC_short")
        serve("JPY=X", "chart_USDJPY_short")
        market = ft.load_market(ft.fetch(tickers="8306.T,HSBA.L").folder)
        # Rates are stamped 23:00 UTC of the day before, and the one of 21 August is still moving.
        days, rates = market.fx["JPY"]
        assert (str(days[0]), str(days[-1])) == ("2026-07-21", "2026-08-20")
        assert rates[-1] == 158.2760009765625

        weights = pd.DataFrame({"8306.T": [1.0]}, pd.to_datetime(["2026-07-24"]))
        result = ft.backtest(market, weights=weights, costs="none", settings={"fills.at": "close"})
        dollars = stored("market", "8306.T", "adj_close") / pd.Series(rates, days)
        gain = dollars["2026-08-20"] / dollars["2026-07-24"] - 1
        assert result.summary["total_return"] == pytest.approx(gain)

    @pytest.mark.parametrize(
        ("symbol", "name", "spread", "is_open"),
        [("OCDO.L", "OCDO.L", 0.3 / 308.65, True), ("AAPL", "AAPL_BABA", 8.93 / 248.905, False)],
    )
    def test_quotes(self, serve, symbol, name, spread, is_open):
        serve(symbol, "chart_HSBA.L_short")
        serve("quote", f"quote_{name}")
        quotes = ft.load_market(ft.fetch(tickers=symbol).folder).spreads
        assert quotes.values.tolist() == pytest.approx([spread])
        assert (str(quotes.dates[0]), quotes.market_open[0]) == ("2026-08-21", is_open)

    def test_a_screener_that_repeats_its_first_page_is_not_sampled(self, serve):
        serve("screener", "screener_small_caps")
        with pytest.raises(ft.DataError, match="listed 5 of 314 stocks"):
            ft.fetch("tokyo")
