"""The peers' side of benchmarks/factor.py. It runs in their own environment and prints JSON.

factor_peers.py polars|"tuned polars"|alphalens STOCKS
"""

import json
import sys
from contextlib import redirect_stdout
from functools import partial

import numpy as np
import shared_job as job
from timing import best_of

HORIZONS, QUANTILES = (1, 5, 21), 5


def polars_job(close, tuned=False):
    """It starts from a long frame that is already in memory, sorted by ticker and date.

    The tuned one is sorted by date, and relies on every stock having a row on every day.
    """
    import polars as pl

    days, stocks = close.shape
    prices = pl.DataFrame(
        {
            "ticker": np.repeat(np.arange(stocks), days),
            "date": np.tile(np.arange(days), stocks),
            "close": close.to_numpy().T.ravel(),
        }
    )
    if tuned:
        prices = prices.sort("date", "ticker").set_sorted("date")
    price, names = pl.col("close"), [str(days) for days in HORIZONS]
    rank = pl.col("score").rank().over("date")

    def by_ticker():
        table = prices.lazy().with_columns(
            (price.shift(22) / price.shift(253)).over("ticker").alias("score"),
            *((price.shift(-h) / price - 1).over("ticker").alias(str(h)) for h in HORIZONS),
        )
        return table.drop_nulls().with_columns(rank), pl.len().over("date")

    def by_date():
        table = prices.lazy().select(
            "date",
            (price.shift(22 * stocks) / price.shift(253 * stocks)).alias("score"),
            *((price.shift(-h * stocks) / price - 1).alias(str(h)) for h in HORIZONS),
        )
        return table.drop_nulls().with_columns(rank).collect().lazy(), stocks

    def work():
        table, count = by_date() if tuned else by_ticker()
        share = (pl.col("score") - 1) * QUANTILES / (count - 1)
        ic, returns = pl.collect_all(
            [
                table.group_by("date")
                .agg(pl.corr("score", pl.col(name).rank()).alias(name) for name in names)
                .sort("date"),
                table.with_columns(share.ceil().clip(1).cast(pl.Int8).alias("quantile"))
                .group_by("quantile")
                .agg(pl.col(names).mean())
                .sort("quantile"),
            ]
        )
        return ic[names].to_numpy(), returns[names].to_numpy()

    return work


def alphalens_job(close):
    from alphalens import performance, utils

    def work():
        scores = (close.shift(22) / close.shift(253)).stack().dropna()
        table = utils.get_clean_factor_and_forward_returns(
            scores, close, quantiles=QUANTILES, periods=HORIZONS, filter_zscore=None
        )
        ic = performance.factor_information_coefficient(table)
        return ic.to_numpy(), performance.mean_return_by_quantile(table, demeaned=False)[
            0
        ].to_numpy()

    return work


if __name__ == "__main__":
    peer, stocks = sys.argv[1:]
    with redirect_stdout(sys.stderr):
        tuned = partial(polars_job, tuned=True)
        jobs = {"polars": polars_job, "tuned polars": tuned, "alphalens": alphalens_job}
        work = jobs[peer](job.closes(int(stocks)))
        seconds, (ic, returns) = best_of(2 if peer == "alphalens" else 5, work)
    print(json.dumps({"seconds": seconds, "ic": ic.tolist(), "returns": returns.tolist()}))
