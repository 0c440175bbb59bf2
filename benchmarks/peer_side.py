"""The peers' side of benchmarks/peers.py. It runs in their own environment and prints JSON.

peer_side.py warm|polars|trimmed-polars STOCKS
peer_side.py costs | look-backs | daily | bt | process ENGINE PRICES WEIGHTS OUT
"""

import json
import sys
from functools import partial

import numpy as np
import pandas as pd
import shared_job as job
from timing import best_of


def vectorbt_books(prices, targets, fees, slippage, most_orders, engine="rust"):
    """The shares and the cash after each row's orders, by vectorbt."""
    import vectorbt as vbt

    orders = vbt.Portfolio.from_orders(
        prices,
        targets,
        size_type="targetpercent",
        fees=fees,
        slippage=slippage,
        init_cash=job.CAPITAL,
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
        max_orders=most_orders,
        engine=engine,
    ).order_records
    signed = np.where(orders["side"] == 0, orders["size"], -orders["size"])
    spent = np.bincount(orders["idx"], signed * orders["price"] + orders["fees"], len(prices))
    shares = np.zeros(prices.shape)
    shares[orders["idx"], orders["col"]] = signed
    return shares.cumsum(axis=0), job.CAPITAL - spent.cumsum()


def vectorbt_equity(close, weights, fees=job.COMMISSION, slippage=job.HALF_SPREAD, engine="rust"):
    """vectorbt's quickest path: only the rebalance rows of names ever held, then NumPy between."""
    targets = weights.to_numpy()
    held = np.flatnonzero(targets.any(axis=0))
    prices, rows = close.to_numpy(), close.index.get_indexer(weights.index)
    traded, most = prices[np.ix_(rows, held)], len(rows) * 2 * job.BOOK
    shares, cash = vectorbt_books(traded, targets[:, held], fees, slippage, most, engine)
    book = np.nonzero(targets[:, held])[1].reshape(len(rows), job.BOOK)
    days = np.arange(rows[0], len(prices))
    week = np.searchsorted(rows, days, side="right") - 1
    value = np.take_along_axis(shares, book, axis=1)[week] * prices[days[:, None], held[book][week]]
    return pd.Series(value.sum(axis=1) + cash[week], close.index[days])


def vectorbt_daily_equity(close, weights, fees=job.COMMISSION, slippage=job.HALF_SPREAD):
    prices = close.to_numpy()[job.FIRST_DAILY_FILL :]
    shares, cash = vectorbt_books(prices, weights.to_numpy(), fees, slippage, prices.size)
    return pd.Series(np.einsum("ij,ij->i", shares, prices) + cash, weights.index)


def polars_backtest_job(close, trimmed):
    """Its long frame is made beforehand. If `trimmed`, it has only the rows that holdings need."""
    import polars as pl
    import polars_backtest

    days, stocks = close.shape
    standing = job.weights(close, 1).reindex(close.index).ffill().fillna(0)
    frame = pl.DataFrame(
        {
            "date": close.index.to_numpy("datetime64[D]").repeat(stocks),
            "symbol": pl.Series(list(close.columns) * days),
            "close": close.to_numpy().ravel(),
            "weight": standing.to_numpy().ravel(),
        }
    )
    needed = (pl.col("weight") != 0) | (pl.col("weight").shift(2 * stocks) != 0)
    rows = frame.filter(needed).rechunk() if trimmed else frame

    def equity(rate=job.COMMISSION + job.HALF_SPREAD):
        growth = polars_backtest.backtest(rows, resample="W-THU", fee_ratio=rate, tax_ratio=0.0)
        return pd.Series(growth["creturn"].to_numpy() * job.CAPITAL)

    return equity


def bt_equity(close, rate):
    import bt

    prices, fill_days = close.to_numpy(), close.index[job.FIRST_FILL :: 5]

    class Momentum(bt.Algo):
        def __call__(self, target):
            row = close.index.get_loc(target.now)
            best = np.argsort(-prices[row - 22] / prices[row - 253])[: job.BOOK]
            target.temp["weights"] = dict.fromkeys(close.columns[best], 1 / job.BOOK)
            return True

    steps = [bt.algos.RunOnDate(*fill_days), Momentum(), bt.algos.Rebalance()]
    test = bt.Backtest(
        bt.Strategy("momentum", steps),
        close,
        initial_capital=job.CAPITAL,
        commissions=(lambda shares, price: abs(shares) * price * rate) if rate else None,
        integer_positions=False,
        progress_bar=False,
    )
    test.run()
    return test.strategy.values


def timed(rounds, equity, free, seconds=0.0):
    """`free` gives the same job's equity without costs."""
    least, curve = best_of(rounds, equity, seconds=seconds)
    return {"seconds": least, "final": curve.iloc[-1], "free": free().iloc[-1]}


def main(task, *arguments):
    if task == "process":
        engine, prices, weights, out = arguments
        close, targets = (pd.read_parquet(path) for path in (prices, weights))
        equity = vectorbt_equity(close, targets, engine=engine)
        equity.to_csv(out)
        return {"final": equity.iloc[-1]}
    close = job.closes(int(arguments[0]) if arguments else 500)
    if task == "bt":
        rate = job.COMMISSION + job.HALF_SPREAD
        return timed(2, lambda: bt_equity(close, rate), lambda: bt_equity(close, 0))
    if task in ("polars", "trimmed-polars"):
        equity = polars_backtest_job(close, task != "polars")
        return timed(5, equity, lambda: equity(0.0), 1)
    if task == "daily":
        equity = partial(vectorbt_daily_equity, close, job.daily_weights(close))
        return timed(5, equity, lambda: equity(0.0, 0.0))
    equity = partial(vectorbt_equity, close, job.weights(close))
    work = {
        "warm": equity,
        "costs": lambda: [equity(fees) for fees in job.COMMISSIONS][-1],
        "look-backs": lambda: [
            vectorbt_equity(close, job.weights(close, 0, days)) for days in job.LOOK_BACKS
        ][-1],
    }
    return timed(2, work[task], lambda: equity(0.0, 0.0), 2)


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
