"""The spread estimate against real quotes.

    python benchmarks/spreads.py QUOTES...

Each Parquet file has daily bars with the columns date, ticker, open, high, low, close, volume,
bid, ask, currency and units_per_usd, and perhaps adj_close. The estimate at each quarter's end
meets the next quarter's median quoted spread. The exit status is 1 if too few come close.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import flytrader as ft
from flytrader.costs.model import charges_of
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import PRICE_FIELDS

FEWEST_QUOTES = 20  # days of a quarter
BANDS = (0.01, 0.1, 1, 10, np.inf)  # of median turnover, in $M a day
LEAST_TURNOVER, LEAST_CLOSE_SHARE = 0.1, 0.8
FORMULAS = {"estimate": True, "published": False}  # by `rules.invariant_spreads`


def stock_quarters(path):
    """A row each: the turnover and both estimates at its start, and its median quoted spread."""
    bars = pd.read_parquet(path)
    wide = bars.pivot(index="date", columns="ticker")
    market = ft.Market.from_frames(
        **{name: wide[name] for name in PRICE_FIELDS if name in bars},
        currency=bars.groupby("ticker")["currency"].last().to_dict(),
        fx=bars[["date", "currency", "units_per_usd"]].drop_duplicates(["date", "currency"]),
    )
    panel = panel_of(market, ft.Rules())
    days = pd.DatetimeIndex(panel.dates)
    ends = ~days.to_period("Q").duplicated(keep="last")
    usable = panel.enough_turnover & ~np.isnan(panel.close)

    def for_next_quarter(table):
        known = np.where(usable, table, np.nan)[ends]
        return pd.DataFrame(known, days[ends].to_period("Q") + 1, list(market.tickers)).stack()

    columns = {"turnover": for_next_quarter(panel.median_turnover / 1e6)}
    for name, invariant in FORMULAS.items():
        charges, _ = charges_of(panel, ft.Settings(rules=ft.Rules(invariant_spreads=invariant)))
        columns[name] = for_next_quarter(2 * charges.half_spread)
    spreads = 2 * (wide["ask"] - wide["bid"]) / (wide["ask"] + wide["bid"])
    quarters = spreads.where(spreads > 0).groupby(spreads.index.to_period("Q"))
    columns["quoted"] = quarters.median().where(quarters.count() >= FEWEST_QUOTES).stack()
    return pd.DataFrame(columns).dropna().reset_index(drop=True)


def close_share(rows, formula="estimate"):
    return (rows[formula] / rows["quoted"]).between(0.5, 2).mean()


def show(label, rows):
    fits = (
        f"{name} ×{(rows[name] / rows['quoted']).median():.2f}, {close_share(rows, name):.0%}"
        for name in FORMULAS
    )
    print(f"{label:<20}{len(rows):>7,}{rows['quoted'].median() * 1e4:>6.0f} bp ", *fits, sep="  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("quotes", nargs="+")
    files = {path: stock_quarters(path) for path in parser.parse_args().quotes}
    pooled = pd.concat(files.values(), ignore_index=True)
    print("Stock-quarters, the quoted spread, the median ratio, and the share within a factor of 2")
    for band, rows in pooled.groupby(pd.cut(pooled["turnover"], BANDS), observed=True):
        show(f"${band.left:g}M to {band.right:g}", rows)
    print(f"Above ${LEAST_TURNOVER}M a day")
    for path, rows in files.items():
        show(path.rpartition("/")[2], rows[rows["turnover"] > LEAST_TURNOVER])
    liquid = pooled[pooled["turnover"] > LEAST_TURNOVER]
    show("all", liquid)
    sys.exit(not close_share(liquid) >= LEAST_CLOSE_SHARE)


if __name__ == "__main__":
    main()
