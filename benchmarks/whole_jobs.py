"""Time a whole school and a whole fly backtest beside the NumPy brain step alone, and the pickers.

python benchmarks/whole_jobs.py
"""

from dataclasses import replace

from brain_step import numpy_seconds_per_stock_week
from timing import best_of

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.studies.luck.luck import Trial, luck_of
from flytrader.studies.school.school import EXAM_ROWS, LESSON_ROWS

NO_LUCK = {"luck.draws": 0}


def main():
    market = exchangeable_market(0, 500, 2900)
    school, taught = best_of(4, ft.school)
    lessons = sum(exam.lesson > 0 for exam in taught.records)
    school_weeks = 100 * (lessons * len(LESSON_ROWS) + len(taught.records) * len(EXAM_ROWS))

    # A copy of a market has computed nothing yet.
    backtest, result = best_of(
        6, lambda fresh: ft.backtest(fresh, settings=NO_LUCK), lambda: (replace(market),)
    )
    backtest_weeks = int(result.weeks["eligible"].sum())

    print(f"{'Job':<24}{'stock-weeks':>12}{'ours, s':>9}{'NumPy step, s':>15}{'ratio':>8}")
    for name, seconds, stocks, weeks in (
        ("School", school, 100, school_weeks),
        ("Backtest, 500 x 2,900", backtest, 500, backtest_weeks),
    ):
        plain = numpy_seconds_per_stock_week(stocks) * weeks
        print(f"{name:<24}{weeks:>12,}{seconds:>9.3f}{plain:>15.2f}{plain / seconds:>7.1f}x")

    for rules in ("realistic", "published"):
        record = ft.backtest(market, start=market.dates[-681], rules=rules).record
        trial = Trial(record, slice(None))
        pickers, _ = best_of(3, trial.picked_at_random, lambda: (False, 2000))
        every, _ = best_of(3, luck_of, lambda record=record: (record,))
        print(
            f"{rules}, {len(record.net)} weeks: 2,000 pickers {pickers:.3f} s, "
            f"all three luck tests {every:.3f} s"
        )


if __name__ == "__main__":
    main()
