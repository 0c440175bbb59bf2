"""Time one optimised decision beside cvxportfolio's, and check that the answers agree.

Long only and fully invested, with a 5% cap, 10 factors and linear costs. Both are handed the same
forecasts, risk models and holdings, week after week. A time is the median over the weeks, in the
best of four passes, so neither pays for compiling. Estimating the risk is timed apart.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import optimiser_job as job
from peers import output_of
from timing import best_of

from flytrader.engine.portfolio.optimal.problem import Limits, Problem, TradeCosts
from flytrader.engine.portfolio.optimal.risk import risk_of
from flytrader.engine.portfolio.optimal.solver import solve

PEER_MODES = ("kept", "afresh") * 2  # either may be the quicker
LEAD_AT_500, GROWTH_TO_3000 = 25, 10


def decide(decision, held):
    forecast, loadings, specific = decision
    zeros, cost = np.zeros(len(held)), np.full(len(held), job.COST)
    one_group = np.zeros(len(held), np.int64), np.full(1, np.inf)
    return solve(
        Problem(
            forecast,
            loadings * np.sqrt(job.RISK_AVERSION),
            specific * job.RISK_AVERSION,
            held,
            TradeCosts(cost, cost, zeros, zeros, zeros),
            0.0,
            Limits(zeros, zeros + job.CAP, *one_group, gross=1.0, least_net=1.0, most_net=1.0),
        )
    )


def our_pass(decisions):
    """The median seconds, and the weights before the first decision and after each."""
    seconds, weights = [], [np.zeros(len(decisions[0][0]))]
    for decision in decisions:
        started = time.perf_counter()
        weights.append(decide(decision, weights[-1]))
        seconds.append(time.perf_counter() - started)
    return np.median(seconds), np.array(weights)


def compare(peer, stocks):
    decisions = list(job.decisions(stocks))
    _, (_, weights) = best_of(1, lambda: our_pass(decisions), seconds=1)  # it wakes the cores
    ours = min(our_pass(decisions)[0] for _ in PEER_MODES)
    with tempfile.TemporaryDirectory() as scratch:
        np.save(path := Path(scratch, "held.npy"), weights[:-1])
        passes = [output_of([*peer, path, mode]) for mode in PEER_MODES]
    theirs = min(np.median(each["seconds"]) for each in passes)
    answers = np.array(passes[0]["weights"])
    gap = max(
        abs(job.objective(decision, held, our) - job.objective(decision, held, their))
        for decision, held, our, their in zip(
            decisions, weights, weights[1:], answers, strict=False
        )
    )
    apart = np.abs(weights[1:] - answers).max()
    if gap > 1e-6 or apart > 1e-3:
        raise SystemExit(f"{stocks} stocks: the answers differ, by {gap} and {apart} in a weight.")
    returns = np.random.default_rng(0).normal(0, 0.02, (250, stocks))
    risk, _ = best_of(9, lambda: risk_of(returns, np.arange(stocks), job.FACTORS))
    print(
        f"{stocks:>6,}{ours * 1e3:>10.3f}{theirs * 1e3:>10.1f}{theirs / ours:>8.0f}x"
        f"{gap:>15.0e}{apart:>12.0e}{risk * 1e3:>16.2f}",
        flush=True,
    )
    return ours, theirs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="a Python that has cvxportfolio")
    peer = [parser.parse_args().peer_python, Path(__file__).with_name("optimiser_peer.py")]
    print("Stocks  ours, ms  peer, ms    ratio  objective gap  weight gap  risk model, ms")
    times = {stocks: compare(peer, stocks) for stocks in (100, 500, 3000)}
    lead, growth = times[500][1] / times[500][0], times[3000][0] / times[500][0]
    verdict = {True: "met", False: "MISSED"}
    print(
        f"At 500 stocks: {lead:.0f}x the peer's speed; {LEAD_AT_500}x",
        verdict[bool(lead >= LEAD_AT_500)],
    )
    print(
        f"At 3,000: {growth:.1f}x our time at 500; {GROWTH_TO_3000}x",
        verdict[bool(growth <= GROWTH_TO_3000)],
    )
