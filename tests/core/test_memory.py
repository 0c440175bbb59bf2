import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest

import flytrader as ft
from flytrader.core import limits, memory
from flytrader.studies.run import room
from tests.studies.small_study import market

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv.pop(1)),) * 2)
from flytrader.cli.app import main
main()
"""


def sparse_prices(path, size, **more):
    """Each stock has one day of its own."""
    days = pd.bdate_range("1970-01-01", periods=size)
    tickers = [f"S{number}" for number in range(size)]
    pd.DataFrame({"date": days, "ticker": tickers, "close": 1.0, **more}).to_csv(path, index=False)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="the limit holds only there")
@pytest.mark.parametrize("more", [{}, dict.fromkeys(("open", "high", "low", "volume"), 1.0)])
def test_a_small_file_that_implies_a_huge_market_is_refused_with_its_size(tmp_path, more):
    prices = sparse_prices(tmp_path / "prices.csv", 14_000, **more)
    command = [sys.executable, "-c", CAPPED, "4500000000", "backtest", prices, "--costs", "none"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200, cwd=tmp_path)
    assert ended.returncode == 2, ended.stderr
    for words in ("14,000 days by 14,000 stocks", "needs at least", "ulimit -v"):
        assert words in ended.stderr


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/jobs/mine", "jobs/memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/docker/abc\n0::/", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, groups, file):
    size = psutil.Process().memory_info().rss + 500_000_000
    files = {"proc/self/cgroup": groups, f"sys/fs/cgroup/{file}": f"{size}\n"}
    for name, text in (files | {"sys/fs/cgroup/jobs/mine/memory.max": "max\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    limits.require_memory("This", 400_000_000)
    with pytest.raises(ft.DataError, match="the container's memory limit"):
        limits.require_memory("This", size + psutil.swap_memory().total)


@pytest.mark.skipif(sys.platform == "darwin", reason="its swap has no fixed size")
def test_more_than_any_machine_has_is_refused():
    with pytest.raises(ft.DataError, match=r"needs at least 1,000,000\.00 GB"):
        limits.require_memory("This", 10**15)


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("costs", [None, "none", {"impact": 0.001, "min_turnover": 0}])
@pytest.mark.parametrize("given", [False, True])
def test_a_run_asks_for_no_more_than_it_then_keeps(monkeypatch, rules, costs, given):
    asked = []
    monkeypatch.setattr(room, "require_memory", lambda what, size: asked.append(size))
    fresh, weights = replace(market()), market().frame().iloc[-20::5, :3].notna() * 0.2
    strategy = {"weights": weights} if given else {"brain": "momentum", "start": "2024-12-01"}
    choices = strategy | {"rules": rules, "costs": costs, "settings": {"luck.draws": 0}}
    tracemalloc.start()
    ft.backtest(fresh, **choices)
    kept = tracemalloc.take_snapshot().filter_traces(
        [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
    )
    tracemalloc.stop()
    ft.backtest(fresh, **choices)
    assert asked[0] <= sum(trace.size for trace in kept.traces)
    assert not any(asked[1:])


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pa.ArrowMemoryError("malloc of size 9 failed"),
        ImportError("libopenblas.so: failed to map segment from shared object"),
    ],
)
def test_a_memory_error_that_still_comes_is_a_clear_error(cli, tmp_path, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("flytrader.data.tables.reader._Body.table", fail)
    status, _, message = cli("check", sparse_prices(tmp_path / "prices.csv", 5))
    assert status == 2
    assert "not enough memory" in message
