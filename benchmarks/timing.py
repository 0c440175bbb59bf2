"""Helpers that the benchmarks share."""

import time


def best_of(rounds, work, prepare=lambda: ()):
    """The least seconds that `work(*prepare())` takes, and its last result."""
    times = []
    for _ in range(rounds):
        arguments = prepare()
        started = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - started)
    return min(times), result
