"""What the school's own random stream and its own threads save: each against the plain way.

python benchmarks/school.py [--rounds 9]
"""

import argparse
import time
from contextlib import nullcontext
from importlib import import_module
from unittest.mock import patch

import numpy as np

import flytrader as ft
from flytrader.core.pool import ahead
from flytrader.data.synthetic import worlds


def fill_normal(rng, mean, sd, out):
    rng.standard_normal(out=out)
    if (mean, sd) != (0, 1):
        out *= sd
        out += mean


def fill_news(rng, weekly, tone_sd, scratch, out):
    days = out.shape[1]
    for subject, means in enumerate(weekly.repeat(7, axis=2)[:, :, :days]):
        bullish, bearish, neutral = rng.poisson(means[:3])
        tone = means[3] + rng.normal(0, tone_sd, days)
        out[:, :, subject] = bullish + bearish + neutral, bullish, bearish, tone


WAYS = {
    "As it is": nullcontext,
    "With NumPy's Generator": lambda: patch.multiple(
        worlds,
        stream_of=lambda rng: rng,
        fill_normal=fill_normal,
        skip_normals=lambda rng, count: rng.standard_normal(count),
        fill_news=fill_news,
    ),
    "On the shared thread pool": lambda: patch.object(
        import_module("flytrader.studies.school.school"),
        "taking_turns",
        lambda work, items, depth: ahead(work, items),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds, exams = parser.parse_args().rounds, ft.school().records
    seconds = {way: [] for way in WAYS}
    for _ in range(rounds):
        for way, changed in WAYS.items():
            with changed():
                started = time.perf_counter()
                school = ft.school()
                seconds[way].append(time.perf_counter() - started)
            assert str(school.records) == str(exams), way
    print("| A whole school | Best, s | Median, s |")
    for way, times in seconds.items():
        print(f"| {way} | {min(times):.2f} | {np.median(times):.2f} |")


if __name__ == "__main__":
    main()
