"""The companion systems' measured figures.

python benchmarks/companions.py forager            64 candidates on a whole-brain graph, and SciPy
python benchmarks/companions.py forecast FILE      the whole `lab forecast` command
python benchmarks/companions.py charts [EDGES]     the scoreboard on planted shapes
python benchmarks/companions.py length [EDGES]     how far Forager's scores follow input length
python benchmarks/companions.py backtests          ten years of 900 stocks with each brain
"""

import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

import flytrader as ft
from flytrader.brains.companions.forager.brain import Forager, choice_probabilities
from flytrader.brains.companions.forager.circuit import Circuit
from flytrader.brains.companions.forager.settings import ForagerSettings
from flytrader.brains.companions.graph import random_graph
from flytrader.core.pool import thread_count
from flytrader.studies.configure import configure

SHAPES = {
    "double top": [0, 2, 1, 2, 0],
    "double bottom": [2, 0, 1, 0, 2],
    "head and shoulders": [0, 1.3, 0.7, 2, 0.7, 1.3, 0],
}


def fastest(work, repeats=3):
    """The least seconds that `work` took, and its result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def forager(units=164_000, fan_in=38, inputs=20, candidates=64):
    from scipy.sparse import csr_array

    random = np.random.default_rng(0)
    x = random.normal(size=(candidates, inputs))
    Circuit(random_graph((9, 9), 2, random), inputs, ForagerSettings(), random).replay(*x[:2], 1.0)
    tracemalloc.start()
    graph = random_graph((units, units), fan_in, random)
    circuit = Circuit(graph, inputs, ForagerSettings(), random)
    circuit.goodness(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    starts, sources, weights = circuit.edges
    matrix = csr_array((weights, sources.astype(np.int32), starts.astype(np.int32)))
    projection, columns = circuit.projection.weights.reshape(units, inputs), x.T.astype(np.float32)

    def with_scipy():
        drive = projection @ columns
        activity = np.tanh(drive)
        for _ in range(2):
            activity = matrix @ activity
            activity += drive
            np.tanh(activity, out=activity)
        return np.square(activity, out=activity).mean(axis=0, dtype=np.float64)

    ours, scores = fastest(lambda: circuit.goodness(x))
    theirs, expected = fastest(with_scipy, 2)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)
    update, _ = fastest(lambda: circuit.replay(*x[:2], 0.1))
    print(f"{units:,} units, {len(sources):,} edges, {thread_count()} thread(s)")
    print(
        f"scoring {ours:.3f} s; SciPy {theirs:.3f} s ({theirs / ours:.1f}x); update {update:.3f} s"
    )
    print(f"peak of the arrays, building included: {peak / 1e6:.0f} MB")


def forecast(file):
    command = [sys.executable, "-m", "flytrader", "lab", "forecast", file]
    seconds, done = fastest(lambda: subprocess.run(command, check=True, capture_output=True), 2)
    print(f"{done.stdout.decode()}\nThe whole command took {seconds:.2f} s.")


def planted_charts(stocks=40, charts=12, seed=0):
    """Random walks, cut into charts. Half carry their pattern's shape, with uneven timing."""
    random, walks, labels = np.random.default_rng(seed), [], []
    dates = pd.bdate_range("2015-01-01", periods=128 * charts)
    for stock in range(stocks):
        moves = random.normal(0, 0.012, (charts, 128))
        for chart in range(charts):
            pattern, accepted = random.choice(list(SHAPES)), random.random() < 0.5
            turns = np.linspace(0, 128, len(SHAPES[pattern]))
            turns[1:-1] += random.uniform(-10, 10, len(turns) - 2)
            moves[chart] += accepted * 0.08 * np.diff(np.interp(range(129), turns, SHAPES[pattern]))
            labels.append((f"S{stock:02d}", dates[128 * chart + 127], pattern, accepted))
        walks.append(100 * np.exp(moves.cumsum()))
    closes = pd.DataFrame(np.transpose(walks), dates, [f"S{n:02d}" for n in range(stocks)])
    return ft.Market.from_frames(closes), pd.DataFrame(
        labels, columns=["ticker", "date", "pattern", "label"]
    )


def charts(edges=None):
    market, labels = planted_charts()
    found = ft.lab_charts(market, labels=labels, settings={"flyhash.connectome": edges})
    print(found.text(top=0))


def length(edges=None, inputs=20, candidates=64, picks=40):
    """The original experiment on a linear reward: pick, then replay the best and worst so far."""
    print("Correlation of score with input length, untrained and trained, and trained with reward")
    for biases in (False, True):
        for seed in range(3):
            keys = {"forager.connectome": edges, "forager.learn_biases": biases}
            settings, random = configure(keys, seed=seed), np.random.default_rng(seed)
            circuit = Forager(settings, ("",) * inputs).circuit
            x = random.normal(size=(candidates, inputs))
            rewards, lengths = x @ random.normal(0, inputs**-0.5, inputs), np.linalg.norm(x, axis=1)
            untrained, left, baseline = circuit.goodness(x), np.ones(candidates, bool), 0.0
            for _ in range(picks):
                odds = choice_probabilities(circuit.goodness(x[left]), settings.forager)
                left[pick := random.choice(np.flatnonzero(left), p=odds)] = False
                seen, advantage = np.where(left, np.nan, rewards), rewards[pick] - baseline
                circuit.replay(x[np.nanargmax(seen)], x[np.nanargmin(seen)], abs(advantage))
                baseline += settings.forager.baseline_rate * advantage
            trained = circuit.goodness(x)
            pairs = (untrained, lengths), (trained, lengths), (trained, rewards)
            figures = "  ".join(f"{np.corrcoef(*pair)[0, 1]:6.3f}" for pair in pairs)
            print(f"biases {'learn' if biases else 'fixed'}, seed {seed}: {figures}")


def backtests(*brains):
    market = ft.simulated_market(stocks=900, start="2015-01-01", end="2025-12-31")
    keys = {"costs.min_turnover": 0, "luck.draws": 0}
    ft.backtest(market, brain=lambda week: week.inputs[:, 0], market_brain="long", settings=keys)
    for brain in brains or ("flyhash", "forager", "microstate", "classical"):
        began = time.perf_counter()
        result = ft.backtest(market, brain=brain, market_brain="long", settings=keys)
        seconds, weeks = time.perf_counter() - began, result.weeks
        print(f"{brain}: {seconds:.1f} s for {weeks['eligible'].sum():,} stock-weeks")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (forager, forecast, charts, length, backtests)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
