"""The gated brain against the plain rules, after costs, on copies of a market with planted signals.

    python benchmarks/gated_planted.py MARKET [--start 2020-01-01] [--first-seed 100] [--seeds 10]
                                       [--copies 20] [--every 5]

Each seed has its own school and its own copies. All brains trade the same copies, and a planted
copy shares its signs with a placebo, so every difference is paired. A gain is the annual return on
the planted copy less that on its placebo. ± is a standard error over copies.
"""

import argparse

import numpy as np
import pandas as pd

from flytrader import calibrate, load_market

STRENGTHS = {"momentum": 0.02, "reversal": 0.08}
GATED = {"gated": {}, "gated, horizon 0": {"gated.horizon_days": 0}}


def annual_returns(market, signal, brain, settings, arguments):
    """Of the placebos, and of the planted copies."""
    copies = pd.concat(
        calibrate(
            market,
            brain=brain,
            start=arguments.start,
            seed=seed,
            signal=signal,
            strengths=[STRENGTHS[signal]],
            placebos=arguments.copies,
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
    market, placebos = load_market(arguments.market), {}
    for signal, strength in STRENGTHS.items():
        rule_placebo, rule = annual_returns(market, signal, signal, {}, arguments)
        print(f"{signal} at {strength}: the rule makes {mean(rule)}", end="")
        print(f" and gains {mean(rule - rule_placebo)}", flush=True)
        for name, settings in GATED.items():
            placebos[name], planted = annual_returns(market, signal, "gated", settings, arguments)
            gain = planted - placebos[name]
            print(
                f"  {name}: leads the rule by {mean(planted - rule)}; gains {mean(gain)}, "
                f"{share(gain, rule - rule_placebo)} of the rule's",
                flush=True,
            )
    print(f"placebos: {' less '.join(GATED)} is {mean(np.subtract(*placebos.values()))}")


if __name__ == "__main__":
    main()
