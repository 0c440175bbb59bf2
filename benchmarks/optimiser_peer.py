"""cvxportfolio's side of benchmarks/optimiser.py. It runs in the peers' environment.

optimiser_peer.py HELD.npy MODE prints, as JSON, the seconds and the weights of each decision.
In the mode "afresh" cvxpy builds each problem anew, and in "kept" it fills in its parameters.
"""

import json
import sys
import tempfile
import time

import cvxportfolio as cvx
import numpy as np
import optimiser_job as job
import pandas as pd


def main(path, mode):
    holdings = np.load(path)
    names = [f"S{number}" for number in range(holdings.shape[1])]
    forecasts, loadings, specific = zip(*job.decisions(len(names)), strict=True)
    days = pd.bdate_range("2020-01-01", periods=job.DECISIONS + 1, tz="UTC")
    dates = days[1:]
    by_factor = pd.MultiIndex.from_product([dates, range(job.FACTORS)])
    risk = cvx.FactorModelCovariance(
        F=pd.DataFrame(np.concatenate([each.T for each in loadings]), by_factor, names),
        d=pd.DataFrame(specific, dates, names),
    )
    policy = cvx.SinglePeriodOptimization(
        cvx.ReturnsForecast(pd.DataFrame(forecasts, dates, names))
        - job.RISK_AVERSION / 2 * risk
        - cvx.TransactionCost(a=job.COST),
        [cvx.LongOnly(), cvx.NoCash(), cvx.MaxWeights(job.CAP)],
        include_cash_return=False,
        solver="CLARABEL",
        ignore_dpp=mode == "afresh",
    )
    # With a cash column of its own, it downloads no interest rates.
    returns = pd.DataFrame(0.0, days, [*names, "cash"])
    with tempfile.TemporaryDirectory() as scratch:
        market = cvx.UserProvidedMarketData(
            returns, cash_key="cash", min_history=pd.Timedelta(0), base_location=scratch
        )
        policy.initialize_estimator_recursive(universe=returns.columns, trading_calendar=dates)
        answer = {"seconds": [], "weights": []}
        for date, held in zip(dates, holdings, strict=True):
            present = pd.Series([*held, 1 - held.sum()], returns.columns)
            past = market.serve(date)[0]
            started = time.perf_counter()
            weights = policy.values_in_time_recursive(
                t=date,
                current_weights=present,
                current_portfolio_value=1e6,
                past_returns=past,
                past_volumes=None,
                current_prices=None,
            )
            answer["seconds"].append(time.perf_counter() - started)
            answer["weights"].append(weights[names].tolist())
    return answer


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
