"""A school's exams as text."""

from collections.abc import Sequence
from typing import Any

from flytrader.reports.render.text import hanging, page, table


def exam_rows(exams: Sequence[Any]) -> list[str]:
    return table(
        [
            ("Lesson", "World", "Learner", "Oracle", "Result"),
            *(
                (
                    str(exam.lesson or "final"),
                    exam.world,
                    f"{exam.fly_ic:+.4f}",
                    f"{exam.oracle_ic:+.4f}",
                    "pass" if exam.passed else "fail",
                )
                for exam in exams
            ),
        ],
        text_columns=2,
    )


def school_text(brain: str, exams: Sequence[Any]) -> str:
    finals = [exam for exam in exams if not exam.lesson]
    meaning = (
        f"It passed {sum(exam.passed for exam in finals)} of {len(finals)} final exams. Figures "
        "are mean rank correlations with next week's returns, on simulated prices. The oracle "
        "knows the true signal. A pass is half of its figure; in the random world, under 0.02."
    )
    return page(
        [f"{brain} at school, seed {exams[0].seed}"], exam_rows(exams), [hanging("", meaning)]
    )
