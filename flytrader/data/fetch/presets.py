"""The four ready-made markets, each a seeded sample of today's listings."""

import hashlib
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

import pandas as pd

from flytrader.core.errors import SettingsError, nearest
from flytrader.core.progress import tracked
from flytrader.data.fetch.journal import Downloads
from flytrader.data.fetch.pacing import Outage
from flytrader.data.fetch.reference import rates_of
from flytrader.data.fetch.yahoo import Yahoo
from flytrader.data.parts import whole_currency


class Preset(NamedTuple):
    title: str
    size: int
    exchanges: Mapping[str, str]  # Yahoo's code, and the currency that its caps are in
    cap: tuple[float, str] | None
    news_query: str


PRESETS = {
    "tokyo": Preset(
        "Tokyo small caps",
        500,
        {"JPX": "JPY"},
        (30e9, "JPY"),
        '(Nikkei OR Topix OR "Tokyo stocks" OR "Japanese stocks")',
    ),
    "vietnam": Preset(
        "Vietnam",
        400,
        {"VSE": "VND"},
        None,
        '("VN Index" OR "Vietnam stocks" OR "Vietnamese stocks" OR "Vietnam stock market")',
    ),
    "nordic": Preset(
        "Nordic small caps",
        400,
        {"STO": "SEK", "HEL": "EUR", "CPH": "DKK"},
        (250e6, "EUR"),
        '("Nordic stocks" OR "Nasdaq Stockholm" OR "Nasdaq Helsinki" OR "Nasdaq Copenhagen")',
    ),
    "aim": Preset(
        "London small caps",
        400,
        {"LSE": "GBP"},
        (250e6, "GBP"),
        '(FTSE OR "London stocks" OR "London Stock Exchange" OR "AIM listed")',
    ),
}


def known_preset(name: str) -> str:
    if name.lower() not in PRESETS:
        raise SettingsError(
            f"There is no preset {name}. Did you mean {nearest(name, PRESETS)}? "
            f"The presets are {', '.join(PRESETS)}; for stocks of your own use --tickers."
        )
    return name.lower()


def draw_sample(name: str, seed: int, yahoo: Yahoo, journal: Downloads) -> list[str]:
    """The listings whose hash with `seed` is lowest: one new listing displaces at most one."""
    preset = PRESETS[name]
    listed = journal.table(("listings", name), lambda: _screen(preset, yahoo, journal))
    drawn = sorted(listed["ticker"], key=lambda t: hashlib.sha256(f"{seed} {t}".encode()).digest())
    return sorted(drawn[: preset.size])


def _screen(preset: Preset, yahoo: Yahoo, journal: Downloads) -> pd.DataFrame:
    tickers: set[str] = set()
    for exchange, local in tracked("Listing stocks", preset.exchanges.items()):
        for row in yahoo.listings(exchange, _local_cap(preset, local, yahoo, journal)):
            # The cap means something else for a line quoted in another currency.
            quoted = row.get("currency") or local
            if whole_currency(quoted) == local:
                tickers.add(row["symbol"])
    if not tickers:
        raise Outage(f"Yahoo's screener listed no stocks for {preset.title}")
    return pd.DataFrame({"ticker": sorted(tickers)})


def _local_cap(preset: Preset, local: str, yahoo: Yahoo, journal: Downloads) -> float | None:
    if preset.cap is None:
        return None
    amount, currency = preset.cap
    if currency != local:
        since = journal.began.date() - timedelta(days=30)
        wanted, given = (
            float(rates_of(code, since, None, yahoo, journal).iloc[-1])
            for code in (local, currency)
        )
        amount *= wanted / given
    return round(amount)
