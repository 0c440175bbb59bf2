"""Helpers that the benchmarks share."""

import time


def best_of(rounds, work, prepare=lambda: (), seconds=0.0):
    """The least seconds that `work(*prepare())` takes, and its last result.

    It runs at least `rounds` times, and for `seconds` in all: cores that were idle are slow for
    some tenths of a second, which would be all the rounds of a quick job.
    """
    times = []
    while len(times) < rounds or sum(times) < seconds:
        arguments = prepare()
        started = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - started)
    return min(times), result
