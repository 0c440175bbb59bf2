"""The gated brain against the plain rules, after costs, on copies of a market with planted signals.

    python benchmarks/gated_planted.py MARKET [--start 2020-01-01] [--first-seed 100] [--seeds 10]
                                       [--copies 20] [--every 5]

Each seed has its own school and its own copies. All brains trade the same copies, and a planted
copy shares its signs with a placebo, so every difference is paired. A gain is the annual return on
the planted copy less that on its placebo. ± is a standard error over copies.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd

from flytrader import calibrate, load_market

STRENGTHS = {"momentum": 0.02, "reversal": 0.08}
GATED = {"gated": {}, "gated, horizon 0": {"gated.horizon_days": 0}}


def annual_returns(market, arguments, signal, brain, settings):
    """Of the placebos, which only a gain needs, and of the planted copies."""
    copies = pd.concat(
        calibrate(
            market,
            brain=brain,
            start=arguments.start,
            seed=seed,
            signal=signal,
            strengths=[STRENGTHS[signal]],
            placebos=arguments.copies if signal == "momentum" else 1,
            planted=arguments.copies,
            settings={"luck.draws": 20, "schedule.every": arguments.every} | settings,
        ).markets
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    )
    returns, planted = copies["annual_return"].to_numpy(), copies["strength"].to_numpy() > 0
    return returns[~planted], returns[planted]


def error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


def mean(values):
    return f"{values.mean():+.2%} ± {error(values):.2%}"


def share(part, whole):
    ratio = part.mean() / whole.mean()
    return f"{ratio:.1%} ± {error(part - ratio * whole) / whole.mean():.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("market")
    parser.add_argument("--start", default="2020-01-01")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--copies", type=int, default=20)
    parser.add_argument("--every", default="5")
    arguments = parser.parse_args()
    market = load_market(arguments.market)
    returns = partial(annual_returns, market, arguments)
    rule_placebo, rule = returns("momentum", "momentum", {})
    _, reversal_rule = returns("reversal", "reversal", {})
    print(f"The momentum rule gains {mean(rule - rule_placebo)}", flush=True)
    placebos = []
    for name, settings in GATED.items():
        placebo, momentum = returns("momentum", "gated", settings)
        _, reversal = returns("reversal", "gated", settings)
        placebos.append(placebo)
        print(
            f"{name}\n"
            f"  share of that gain         {share(momentum - placebo, rule - rule_placebo)}\n"
            f"  lead on the momentum rule  {mean(momentum - rule)}\n"
            f"  lead on the reversal rule  {mean(reversal - reversal_rule)}\n"
            f"  return on placebos         {mean(placebo)}",
            flush=True,
        )
    print(f"The horizon changes the return on placebos by {mean(placebos[0] - placebos[1])}")


if __name__ == "__main__":
    main()
