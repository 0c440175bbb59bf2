import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports import book_file
from flytrader.reports.pages.sections import listings
from tests import hand_made
from tests.hand_made import NAN
from tests.reports.render.reading import all_rows_of, listing, rows_of
from tests.reports.render.studies import fly

STORED = Path(__file__).parents[2] / "stored"


def book_on(page, day, source="book"):
    page.fill("#day", str(day)[:10])
    return {ticker: cells[:-1] for ticker, *cells in all_rows_of(page, source)}


def status(page, source):
    return listing(page, source).locator(".status").inner_text()


def amount(text):
    return float(text.translate(str.maketrans("", "", "$,%")))


def test_the_book_follows_a_split_a_short_and_a_write_off_by_hand(opened, tmp_path):
    """50 shares of A become 100. It is short 10 of B, and C is written off at its last price."""
    close = {"A": [10, 12, 6, 7, 7], "B": [20, 20, 25, 30, 10], "C": [5, 4, NAN, NAN, NAN]}
    prices = hand_made.market(close, adj_close=close | {"A": [5, 6, 6, 7, 7]})
    result = hand_made.run(prices, {0: {"A": 0.5, "B": -0.2, "C": 0.1}}, ledger__write_off_days=2)
    page = opened(result.save(tmp_path / "run") / "report.html")
    values = [
        {name: cells[0] for name, cells in book_on(page, day).items()} for day in prices.dates
    ]
    assert values == [
        {"A": "$500", "B": "-$200", "C": "$100"},
        {"A": "$600", "B": "-$200", "C": "$80"},
        {"A": "$600", "B": "-$250", "C": "$80"},
        {"A": "$700", "B": "-$300"},
        {"A": "$700", "B": "-$100"},
    ]
    assert book_on(page, "2024-01-04") == {"A": ["$700", "64.81%"], "B": ["-$300", "-27.78%"]}
    assert status(page, "book") == (
        "At the close of 2024-01-04: 2 holdings and $680 in cash; equity $1,080."
    )
    assert status(page, "trades") == "3 trades and 1 write-off."
    assert rows_of(page, "trades")[0] == ["C", "2024-01-04", "write-off", "20", "4.00", "$80", "$0"]


def test_the_book_is_the_shares_that_were_traded_at_each_days_prices(opened, tmp_path):
    frames = hand_made.rough_market(3)
    prices, rng = ft.Market.from_frames(**frames), np.random.default_rng(3)
    weights = {
        day: dict(zip(prices.tickers, rng.uniform(-0.08, 0.15, 8), strict=True))
        for day in (2, 20, 45)
    }
    result = hand_made.run(prices, weights, 1e5, "next_open", ledger__write_off_days=8)
    page, trades = opened(ft.report(result, out=tmp_path)), result.trades
    moves = trades[trades["kind"].isin(["trade", "write_off"])]
    assert {"trade", "write_off"} == set(moves["kind"])
    per_share = (frames["close"] / frames["adj_close"]).ffill()
    units = moves.pivot_table("shares", "date", "ticker", "sum").reindex(per_share.index)
    held = ((units * per_share).fillna(0).cumsum() * frames["adj_close"].ffill()).fillna(0)
    for day in result.days["date"].iloc[::4]:
        shown = {name: amount(cells[0]) for name, cells in book_on(page, day).items()}
        expected = held.loc[day]
        assert shown == pytest.approx(expected[expected.abs() > 1e-6].to_dict(), abs=0.51)


@pytest.mark.parametrize("name", ["published", "update", "train", "train_published", "tuning"])
def test_every_account_has_its_book_and_all_its_trades(name, saved, opened):
    result, folder = saved(name)
    page, positions = opened(folder / "report.html"), result.positions
    last = {row.ticker: row.value for row in result.holdings.itertuples()}
    shown = {ticker: amount(value) for ticker, value, *_ in all_rows_of(page, "book")}
    assert shown == pytest.approx(last, abs=0.51)
    day, held = positions.index[9], positions.iloc[9]
    shown = {ticker: amount(cells[0]) for ticker, cells in book_on(page, day).items()}
    assert shown == pytest.approx(held[held != 0].to_dict(), abs=0.51) != {}
    assert status(page, "trades").startswith(f"{(result.trades['kind'] == 'trade').sum():,} trades")
    assert rows_of(page, "trades")[0][1] <= f"{day:%Y-%m-%d}"


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_stocks_and_cash_add_up_to_equity_as_the_account_turns(rules, opened, tmp_path):
    def turning(week):
        return 1 if len(week.close) % 10 < 5 else -1

    result = fly(brain="momentum", market_brain=turning, rules=rules, start="2024-12-01")
    page, held = opened(ft.report(result, out=tmp_path)), set()
    assert "(basket) is a future" in page.inner_text("main")
    for day in result.days["date"]:
        book = {ticker: amount(cells[0]) for ticker, cells in book_on(page, day).items()}
        held.add(book.pop("(basket)", 0) < 0)
        cash, equity = map(amount, re.findall(r"-?\$[\d,]+", status(page, "book")))
        assert sum(book.values()) + cash == pytest.approx(equity, abs=len(book) + 1)
    assert held == {True, False}


@pytest.mark.parametrize(
    "stored",
    [path for path in sorted(STORED.iterdir()) if not (path / "run/book.bin").exists()],
    ids=lambda path: path.name,
)
def test_a_run_without_a_book_shows_its_targets_and_gets_one_by_an_update(stored, opened, tmp_path):
    page = opened(ft.report(stored / "run", out=tmp_path))
    targets, holdings = (
        pd.read_csv(stored / f"run/{name}.csv") for name in ("targets", "holdings")
    )
    for day, aimed in targets.groupby("date"):
        shown = book_on(page, np.datetime64(day) + 1, "targets")
        assert shown == {row.ticker: [f"{row.weight:.2%}"] for row in aimed.itertuples()}
    assert len(all_rows_of(page, "trades")) > 0
    end = pd.read_csv(stored / "run/days.csv")["date"].iloc[-1]
    page = opened(ft.report(ft.update(stored / "run", stored / "market"), out=tmp_path))
    shown = {ticker: amount(cells[0]) for ticker, cells in book_on(page, end).items()}
    assert shown == pytest.approx(holdings.set_index("ticker")["value"].to_dict(), abs=0.51)


def test_a_tickers_trades_can_be_found_in_the_one_file(saved, opened, tmp_path):
    result, folder = saved("backtest")
    page, trades = (
        opened(shutil.copyfile(folder / "report.html", tmp_path / "sent.html")),
        result.trades,
    )
    trades = trades[trades["kind"] == "trade"].iloc[::-1]
    for ticker in (trades["ticker"].iloc[-1], "(basket)"):
        listing(page, "trades").get_by_role("searchbox").fill(f" {ticker.lower()}")
        own, found = trades[trades["ticker"] == ticker], all_rows_of(page, "trades")
        assert (
            [[*row[:3], *row[5:]] for row in found]
            == [
                [
                    ticker,
                    f"{row.date:%Y-%m-%d}",
                    "buy" if row.value > 0 else "sell",
                    f"${abs(row.value):,.0f}",
                    f"${cost:,.0f}",
                ]
                for row, cost in zip(
                    own.itertuples(), own.loc[:, "spread":"margin"].sum(axis=1), strict=True
                )
            ]
            != []
        )
    listing(page, "trades").get_by_role("searchbox").fill("nowhere")
    assert rows_of(page, "trades") == [] and "0 found" in status(page, "trades")


def test_a_whole_ticker_finds_itself_alone_and_small_prices_keep_four_digits(opened, tmp_path):
    close = {"A": [0.00125] * 2, "AB": [1234.5] * 2, "CAB": [1] * 2}
    result = hand_made.run(close, {0: dict.fromkeys(close, 0.25)})
    page = opened(ft.report(result, out=tmp_path))
    for sought, rows in (
        ("a", [["200,000", "0.001250"]]),
        ("b", [["250", "1.00"], ["0.2025", "1,234.50"]]),
    ):
        listing(page, "trades").get_by_role("searchbox").fill(sought)
        assert sorted(row[3:5] for row in rows_of(page, "trades")) == sorted(rows)


def test_what_does_not_fit_is_left_out_and_the_page_says_so(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(listings, "MOST_TRADES", 2)
    monkeypatch.setattr(book_file, "MOST_VALUES", 10)
    close = {name: [10, 11, 12, 13, 14, 15] for name in "ABC"}
    result = hand_made.run(close, {0: {"A": 0.3, "B": 0.1, "C": -0.2}})
    page = opened(ft.report(result, out=tmp_path))
    assert {row[0] for row in rows_of(page, "trades")} == {"A", "C"}
    assert status(page, "trades") == "The 2 largest of 3 trades, from $200 up; trades.csv has all."
    assert book_on(page, "2024-01-05")["A"][0] == "$390"
    assert "close of 2024-01-04" in status(page, "book") and "one close in 2" in status(
        page, "book"
    )


def test_ten_years_of_500_stocks_and_50_000_trades_fit_in_6_mb(opened, tmp_path):
    rng = np.random.default_rng(0)
    walks = 100 * np.exp(rng.normal(0, 0.03, (500, 2520)).cumsum(axis=1))
    prices = hand_made.market({f"S{number}": walk for number, walk in enumerate(walks)})
    equal = {f"S{number}": 1 / 500 for number in range(500)}
    result = hand_made.run(
        prices, dict.fromkeys(range(0, 2500, 21), equal), 1e9, costs__commission=0.001
    )
    path = ft.report(result, out=tmp_path)
    assert path.stat().st_size < 6e6
    page = opened(path)
    assert status(page, "trades").startswith("The 50,000 largest of 60,000 trades")
    held = result.positions.iloc[1234]
    shown = {name: amount(cells[0]) for name, cells in book_on(page, held.name).items()}
    step = amount(status(page, "book").split("rounded to ")[1].split(".")[0])
    assert step <= 1000 and shown == pytest.approx(held[held != 0].to_dict(), abs=step / 2)
