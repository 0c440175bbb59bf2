"""Times loading against pyarrow's own reading, on simulated prices.

python benchmarks/loading.py make DIR [--large]   write the inputs, once
python benchmarks/loading.py files|folders|frames|memory DIR
"""

import argparse
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from flytrader.data.loading.load import load_market
from flytrader.data.loading.targets import read_targets
from flytrader.data.market import Market


def best(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def bars(days, stocks):
    """A long table, sorted by ticker and date."""
    rng = np.random.default_rng(stocks.start)
    walk = rng.normal(0, 0.02, (len(stocks), days)).cumsum(axis=1)
    close = (50 * np.exp(walk)).ravel()
    names = pa.array([f"S{stock:04}" for stock in stocks])
    factors = {"open": 1.001, "high": 1.01, "low": 0.99, "close": 1.0}
    return pa.table(
        {
            "date": np.tile(np.busday_offset("2005-01-03", np.arange(days)), len(stocks)),
            "ticker": names.take(np.repeat(np.arange(len(stocks)), days)),
            **{name: (close * factor).round(4) for name, factor in factors.items()},
            "volume": rng.integers(1000, 10**7, len(close)),
        }
    )


def make(folder, large):
    folder.mkdir(parents=True, exist_ok=True)
    plain = pyarrow.csv.WriteOptions(quoting_style="none")
    table = bars(2400, range(1000))
    pq.write_table(table, folder / "prices.parquet")
    pyarrow.csv.write_csv(table, folder / "prices.csv", plain)
    for count in (500, 5000):
        (folder / str(count)).mkdir(exist_ok=True)
        for stock in range(count):
            own = bars(250, range(stock, stock + 1)).drop_columns("ticker")
            pyarrow.csv.write_csv(own, folder / str(count) / f"S{stock:04}.csv", plain)
    if large:
        with pq.ParquetWriter(folder / "large.parquet", table.schema) as writer:
            for first in range(0, 5000, 200):
                writer.write_table(bars(5000, range(first, first + 200)))


def files(folder):
    for name, read in (("prices.parquet", pq.read_table), ("prices.csv", pyarrow.csv.read_csv)):
        arrow = best(partial(read, folder / name), 3)
        ours = best(partial(load_market, folder / name), 3)
        print(f"{name}: {ours:.3f} s; pyarrow {arrow:.3f} s; target {2 * arrow + 0.15:.3f} s")


def folders(folder):
    load_market(folder / "500" / "S0000.csv")
    for count in (500, 5000):
        seconds = best(partial(load_market, folder / str(count)), 1)
        print(f"{count} files of 250 days: {seconds:.2f} s, {1000 * seconds / count:.2f} ms each")


def frames(_):
    import pandas as pd

    rng = np.random.default_rng(0)
    days = pd.bdate_range("2010-01-04", periods=2900)
    for stocks in (500, 5000):
        tickers = [f"S{stock:04}" for stock in range(stocks)]
        close = rng.uniform(10, 20, (len(days), stocks))
        weekly = np.where(rng.random((530, stocks)) < 20 / stocks, 0.05, 0.0)
        daily = np.full(close.shape, np.nan)
        daily[250::5] = weekly
        for order in "CF":

            def frame(values, index=days, columns=tickers, order=order):
                return pd.DataFrame(np.asarray(values, order=order), index, columns, copy=False)

            market = Market.from_frames(frame(close))
            targets = partial(read_targets, kind="weight", market=market)
            cases = {
                "from_frames": partial(Market.from_frames, frame(close)),
                "unsorted": partial(Market.from_frames, frame(close, columns=tickers[::-1])),
                "weekly weights": partial(targets, frame(weekly, days[250::5])),
                "daily weights": partial(targets, frame(daily)),
            }
            times = (f"{name} {1000 * best(work, 7):.2f} ms" for name, work in cases.items())
            print(f"{stocks} stocks, {order} order: {', '.join(times)}")


def memory(folder):
    seconds = best(partial(load_market, folder / "large.parquet"), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
    print(f"25 million rows of Parquet: {seconds:.1f} s, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    timings = {work.__name__: work for work in (files, folders, frames, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["make", *timings])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--large", action="store_true", help="also write the input of `memory`")
    chosen = parser.parse_args()
    if chosen.job == "make":
        make(chosen.folder, chosen.large)
    else:
        timings[chosen.job](chosen.folder)
