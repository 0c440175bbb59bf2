"""The published study on a market of yours: over many seeds, and under each difference in rules.

    python benchmarks/replication.py MARKET [--seeds 100] [--switch-seeds 20] [--out FILE.csv]

Each seed goes to school once. The threshold is the published 1.5, costs are the standard ones,
and luck tests are off. A switch's worth is the realistic rules' annual return in the blind test,
less that with the switch off, paired by seed.
"""

import argparse
import gc

import pandas as pd

from flytrader import Rules, load_market
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import three_stages
from flytrader.studies.train.replications import (
    blind_test_of,
)

FIGURES = ["annual_return", "benchmark_annual_return", "sharpe", "max_drawdown", "annual_cost"]


def blind_tests(market, seeds, change):
    """The figures of each seed, under the realistic rules with this change."""
    rows = {}
    for seed in range(seeds):
        choices = {"seed": seed, "settings": change | {"luck.draws": 0}}
        rows[seed] = blind_test_of(Job.of(market, three_stages({}), choices))[1]
    market.memo.clear()
    gc.collect()
    return pd.DataFrame.from_dict(rows, orient="index")[FIGURES].rename_axis("seed")


def describe(name, found):
    returns = found["annual_return"]
    print(
        f"{name}, {len(found)} seeds: annual return mean {returns.mean():+.1%}, sd "
        f"{returns.std():.1%}, 5% to 95% {returns.quantile(0.05):+.1%} to "
        f"{returns.quantile(0.95):+.1%}, seed 0 {returns[0]:+.1%}; benchmark "
        f"{found['benchmark_annual_return'].mean():+.1%}, beaten by "
        f"{(returns > found['benchmark_annual_return']).sum()}; mean Sharpe "
        f"{found['sharpe'].mean():.2f}, drawdown {found['max_drawdown'].mean():.1%}, costs "
        f"{found['annual_cost'].mean():.1%} a year",
        flush=True,
    )


def print_worth(name, realistic, other):
    points = 100 * (realistic["annual_return"] - other["annual_return"]).dropna()
    print(
        f"  {name:<20}{points.mean():+6.2f} ± {points.sem():.2f} points a year "
        f"({len(points)} seeds)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("market")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--switch-seeds", type=int, default=20)
    parser.add_argument("--out", help="a CSV file for every run's figures")
    arguments = parser.parse_args()
    market = load_market(arguments.market)
    found = {}
    for rules in ("published", "realistic"):
        found[rules] = blind_tests(market, arguments.seeds, {"rules": rules})
        describe(rules, found[rules])
    print("What the realistic rules are worth, with the standard error:")
    print_worth("all switches", found["realistic"], found["published"])
    for switch in Rules.model_fields if arguments.switch_seeds else ():
        few = arguments.switch_seeds
        found[f"no {switch}"] = other = blind_tests(market, few, {f"rules.{switch}": False})
        print_worth(switch, found["realistic"], other)
    if arguments.out:
        pd.concat(found, names=["rules"]).to_csv(arguments.out)


if __name__ == "__main__":
    main()
