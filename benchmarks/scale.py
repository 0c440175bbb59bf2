"""Time and peak memory of a whole command, luck tests and report included, as the market grows.

python benchmarks/scale.py [STOCKS ...]      (Linux and macOS)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DAYS = 5000
MAKE = """
import sys
from pathlib import Path
from flytrader.data.loading.save import save_market
from flytrader.data.synthetic.simulated import exchangeable_market
save_market(exchangeable_market(0, int(sys.argv[1]), int(sys.argv[2])), Path(sys.argv[3]))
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
            command = (
                "-m",
                "flytrader",
                "backtest",
                market,
                "--overwrite",
                "--out",
                f"{scratch}/run",
            )
            seconds, gigabytes = min(measured(*command) for _ in range(2))
        print(f"{stocks:>6,} stocks x {DAYS:,} days: {seconds:6.2f} s, {gigabytes:.2f} GB at most")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [500, 5000])
