"""The peers' side of benchmarks/peers.py. It runs in their own environment and prints JSON.

peer_side.py warm STOCKS | sweep | bt | process ENGINE PRICES WEIGHTS OUT
"""

import json
import sys

import numpy as np
import pandas as pd
import shared_job as job
from timing import best_of


def vectorbt_equity(close, weights, fees=job.COMMISSION, slippage=job.HALF_SPREAD, engine="rust"):
    """vectorbt's quickest path: only the rebalance rows of names ever held, then NumPy between."""
    import vectorbt as vbt

    targets = weights.to_numpy()
    held = np.flatnonzero(targets.any(axis=0))
    prices, rows = close.to_numpy(), close.index.get_indexer(weights.index)
    portfolio = vbt.Portfolio.from_orders(
        prices[np.ix_(rows, held)],
        targets[:, held],
        size_type="targetpercent",
        fees=fees,
        slippage=slippage,
        init_cash=job.CAPITAL,
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
        max_orders=len(rows) * 2 * job.BOOK,
        engine=engine,
    )
    orders = portfolio.order_records
    signed = np.where(orders["side"] == 0, orders["size"], -orders["size"])
    spent = np.bincount(orders["idx"], signed * orders["price"] + orders["fees"], len(rows))
    shares = np.zeros((len(rows), len(held)))
    shares[orders["idx"], orders["col"]] = signed
    shares = shares.cumsum(axis=0)
    book = np.nonzero(targets[:, held])[1].reshape(len(rows), job.BOOK)
    days = np.arange(rows[0], len(prices))
    week = np.searchsorted(rows, days, side="right") - 1
    value = np.take_along_axis(shares, book, axis=1)[week] * prices[days[:, None], held[book][week]]
    return pd.Series(value.sum(axis=1) + job.CAPITAL - spent.cumsum()[week], close.index[days])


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


def main(task, *arguments):
    if task == "process":
        engine, prices, weights, out = arguments
        close, targets = (pd.read_parquet(path) for path in (prices, weights))
        equity = vectorbt_equity(close, targets, engine=engine)
        equity.to_csv(out)
        return {"final": equity.iloc[-1]}
    close = job.closes(int(arguments[0]) if arguments else 500)
    if task == "bt":
        seconds, equity = best_of(2, lambda: bt_equity(close, job.COMMISSION + job.HALF_SPREAD))
        return {"seconds": seconds, "final": equity.iloc[-1], "free": bt_equity(close, 0).iloc[-1]}
    weights = job.weights(close)
    free = vectorbt_equity(close, weights, 0.0, 0.0).iloc[-1]
    if task == "warm":
        seconds, equity = best_of(9, lambda: vectorbt_equity(close, weights), seconds=2)
    else:
        seconds, curves = best_of(
            2, lambda: [vectorbt_equity(close, weights, fees) for fees in job.COMMISSIONS]
        )
        equity = curves[-1]
    return {"seconds": seconds, "final": equity.iloc[-1], "free": free}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
