"""Time and peak memory of whole commands, with default settings, as the market grows.

python benchmarks/scale.py [STOCKS ...]      (Linux and macOS)

The market has open, high, low, close, volume and adj_close, with a dividend every quarter. One
price is zero, since a real market has faults, and the mended closes take a table of their own.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DAYS = 5000
MOST_GIGABYTES = {"backtest": 3, "factor": 3, "audit": 4}  # for 5,000 stocks
MAKE = """
import sys
from dataclasses import replace
from pathlib import Path
import numpy as np
from flytrader.data.loading.save import save_market
from flytrader.data.synthetic.simulated import exchangeable_market
stocks, days = map(int, sys.argv[1:3])
market = exchangeable_market(0, stocks, days)
paid = (np.arange(days)[:, None] + np.arange(stocks)) // 63
close = market.close.copy()
close[days // 2, 0] = 0
market = replace(market, close=close, adj_close=close * 0.995 ** (paid[-1] - paid))
save_market(market, Path(sys.argv[3]))
"""


def measured(*arguments):
    """Seconds, and peak resident gigabytes."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - started, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e9


def main(sizes):
    for stocks in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            market = Path(scratch, "market")
            market.mkdir()
            measured("-c", MAKE, stocks, DAYS, market)
            for name, most in MOST_GIGABYTES.items():
                command = ("-m", "flytrader", name, market, "--overwrite", "--out")
                # The first of the two may have kernels to compile.
                seconds, gigabytes = min(measured(*command, Path(scratch, name)) for _ in range(2))
                verdict = f", under {most} GB: {'met' if gigabytes < most else 'MISSED'}"
                print(
                    f"{name:<9}{stocks:>6,} stocks x {DAYS:,} days: {seconds:6.2f} s, "
                    f"{gigabytes:.2f} GB at most{verdict * (stocks == 5000)}",
                    flush=True,
                )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [500, 5000])
