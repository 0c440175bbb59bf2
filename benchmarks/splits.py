"""How many real splits are found again, once they are taken out of a market's adjusted prices.

python benchmarks/splits.py MARKET

The market's file must list its splits, as yfinance's does. Those under 2 for 1 are taken out too,
but are not counted: no run infers them.
"""

import sys
from dataclasses import replace

import numpy as np

import flytrader as ft
from flytrader.data.panel.panel import panel_of


def unadjusted(market):
    """The market as if its vendor knew of no split; and the day, column and ratio of each."""
    actions = market.actions
    splits = [split for split in zip(*actions[:3], strict=True) if split[2] != 1]
    tables = {
        name: getattr(market, name).copy() for name in ("open", "high", "low", "close", "volume")
    }
    for day, column, ratio in splits:
        for name, table in tables.items():
            table[market.dates < day, column] *= 1 / ratio if name == "volume" else ratio
    return replace(market, actions=None, adj_close=None, **tables), splits


def main():
    market = ft.load_market(sys.argv[1])
    raw, splits = unadjusted(market)
    true, mended = (panel_of(each, ft.Rules()) for each in (market, raw))
    errors, found, tried = mended.close / true.close, 0, set()
    for day, column, ratio in splits:
        before, after = (
            side[side > 0] for side in np.split(errors[:, column], [true.dates.searchsorted(day)])
        )
        if max(ratio, 1 / ratio) >= 2 and len(before) and len(after):
            tried.add((market.tickers[column], str(day)))
            found += bool(np.isclose(before[-1], after[0]))
    inferred = [each for each in mended.findings if each.kind in ("split_inferred", "unit_change")]
    false = [each for each in inferred if (each.ticker, each.date) not in tried]
    print(f"{found} of {len(tried)} splits ({found / len(tried):.0%}) were found rightly.")
    print(f"{len(false)} other moves were taken for splits.", *false, sep="\n")


if __name__ == "__main__":
    main()
