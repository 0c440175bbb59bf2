from pathlib import Path

import pytest

import flytrader as ft
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.presets import PRESETS, draw_sample
from flytrader.data.fetch.yahoo import connect
from tests.data.fetch.fakes import TOKYO, TOO_MANY


def rows(suffix, count, cap, currency, first=1000):
    codes = range(first, first + count)
    return [{"symbol": f"{c}.{suffix}", "marketCap": cap, "currency": currency} for c in codes]


def sample(name, seed=0):
    journal = Downloads(Path(name), "prices")
    with connect() as yahoo:
        drawn = draw_sample(name, seed, yahoo, journal)
    journal.discard()
    return drawn


def test_the_sample_is_seeded_and_comes_from_every_page(yahoo):
    yahoo.screener["JPX"] = rows("T", 760, 29e9, "JPY") + rows("T", 50, 31e9, "JPY", 5000)
    yahoo.faults["screener"] = iter([None, TOO_MANY, TOO_MANY, (200, "")])
    drawn = sample("tokyo")
    assert yahoo.screens == [("JPX", 30e9, offset) for offset in (0, 250, 500, 750)]
    assert len(set(drawn)) == 500
    assert "1750.T" <= max(drawn) < "5000.T"
    assert sample("tokyo") == drawn != sample("tokyo", seed=1)

    yahoo.screener["JPX"] += rows("T", 1, 1e9, "JPY", 999)
    assert len(set(drawn) - set(sample("tokyo"))) <= 1


def test_a_cap_in_euros_is_converted_for_each_exchange(yahoo):
    yahoo.screener["STO"] = rows("ST", 300, 2.9e9, "SEK")
    yahoo.screener["HEL"] = rows("HE", 100, 2.4e8, "EUR")
    yahoo.screener["CPH"] = rows("CO", 100, 1.8e9, "DKK")
    drawn = sample("nordic")
    caps = {exchange: cap for exchange, cap, _ in yahoo.screens}
    assert caps == {"STO": 250e6 * 12, "HEL": 250e6, "CPH": 250e6 * 7.5}
    assert (len(drawn), {ticker[-2:] for ticker in drawn}) == (400, {"ST", "HE", "CO"})


def test_london_is_capped_in_pounds_and_vietnam_not_at_all(yahoo):
    yahoo.screener["LSE"] = rows("L", 450, 2e8, "GBp") + rows("L", 40, 2e8, "USD", 5000)
    yahoo.screener["VSE"] = rows("VN", 410, 1e15, "VND")
    london = sample("aim")
    assert (len(london), len(sample("vietnam"))) == (400, 400)
    assert max(london) < "5000.L"
    assert {screen[:2] for screen in yahoo.screens} == {("LSE", 250e6), ("VSE", None)}


def test_an_empty_screener_is_an_outage(yahoo):
    yahoo.screener["JPX"] = []
    with pytest.raises(ft.DataError, match="screener listed 0"):
        ft.fetch("tokyo")


def test_a_refresh_keeps_the_sample(yahoo, monkeypatch):
    monkeypatch.setitem(PRESETS, "tokyo", PRESETS["tokyo"]._replace(size=3))
    yahoo.screener["JPX"] = rows("T", 8, 1e9, "JPY")
    for row in yahoo.screener["JPX"]:
        yahoo.add(row["symbol"], TOKYO)
    first = ft.load_market(ft.fetch("tokyo", seed=7).folder)
    assert (list(first.tickers), first.survivors_only) == (sample("tokyo", 7), True)

    yahoo.screens.clear()
    assert ft.load_market(ft.fetch("tokyo").folder).tickers == first.tickers
    assert not yahoo.screens
    with pytest.raises(ft.SettingsError, match="tokyo with seed 7"):
        ft.fetch("tokyo", seed=8)
    ft.fetch("tokyo", seed=8, overwrite=True)
    assert list(ft.load_market("tokyo").tickers) == sample("tokyo", 8) != list(first.tickers)
