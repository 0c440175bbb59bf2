"""Time what the report adds to a ten-year run: the first time, imports included, and after.

python benchmarks/report.py
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import best_of

import flytrader as ft

# A run without a report loads pandas and pyarrow too, to write its tables.
FIRST_TIME = """
import sys, time
from flytrader.reports import run_folder
from flytrader.reports.pages import index
run = run_folder.read_run(sys.argv[1])
started = time.perf_counter()
from flytrader.reports.render.html import render
with open(sys.argv[2], "w", encoding="utf-8") as file:
    file.write(render(run))
print(time.perf_counter() - started)
"""


def main():
    result = ft.backtest()
    with TemporaryDirectory() as scratch:
        folder, page = result.save(Path(scratch, "run"), report=False), Path(scratch, "page.html")
        command = [sys.executable, "-c", FIRST_TIME, folder, page]
        first = sorted(float(subprocess.check_output(command)) for _ in range(3))[1]
        later, _ = best_of(5, lambda: ft.report(result, out=page))
        size = page.stat().st_size
    print(f"The fly, {result.summary['years']:.1f} years: a page of {size / 1000:.0f} kB")
    print(f"In a new process, imports included (median of 3): {first:.3f} s")
    print(f"Each later report (best of 5): {later:.3f} s")


if __name__ == "__main__":
    main()
