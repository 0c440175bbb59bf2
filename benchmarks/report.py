"""Time what the report adds to a ten-year run, and how long Chromium takes to open it.

python benchmarks/report.py [fly | large]

`large` holds 500 stocks and trades them all each month. Opening needs chromium and playwright.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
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
DRAWN = """() => new Promise(done => {
    const drawn = () => document.body.ariaBusy === "false";
    const look = () => drawn() ? done(performance.now()) : setTimeout(look, 5);
    look();
})"""


def large():
    market = ft.simulated_market()
    closes = market.frame().iloc[-2521::21]
    weights = closes.notna().div(closes.count(axis=1), axis=0)
    return ft.backtest(market, weights=weights, settings={"ledger.capital": 1e7, "luck.draws": 0})


def opening_seconds(page):
    """Until every chart is drawn, each time in a new tab that has compiled no script."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        times = []
        for _ in range(3):
            with browser.new_page(viewport={"width": 1400, "height": 900}) as tab:
                tab.goto(page.as_uri())
                times.append(tab.evaluate(DRAWN) / 1000)
    return median(times)


def measure(name, result):
    with TemporaryDirectory() as scratch:
        folder, page = result.save(Path(scratch, "run")), Path(scratch, "page.html")
        command = [sys.executable, "-c", FIRST_TIME, folder, page]
        first = median(float(subprocess.check_output(command)) for _ in range(3))
        later, _ = best_of(3, lambda: ft.report(result, out=page))
        book, _ = best_of(3, result._book)
        years, trades = result.summary["years"], (result.trades["kind"] == "trade").sum()
        print(f"{name}: {years:.1f} years, {trades:,} trades, {page.stat().st_size / 1e6:.2f} MB")
        print(f"  The book that the run stores for it (best of 3): {book:.3f} s")
        print(f"  The page in a new process, imports included (median of 3): {first:.3f} s")
        print(f"  Each later page (best of 3): {later:.3f} s")
        if shutil.which("chromium"):
            print(
                f"  Opening it and drawing every chart (median of 3): {opening_seconds(page):.2f} s"
            )


if __name__ == "__main__":
    runs = {"fly": ft.backtest, "large": large}
    for name in sys.argv[1:] or runs:
        measure(name, runs[name]())
