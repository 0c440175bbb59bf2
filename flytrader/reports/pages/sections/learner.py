"""Inside a brain that learns: its exams, its preferences and its feelings."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from flytrader.reports.pages.parts import SCHOOL, dates_of, outcome, shaded
from flytrader.reports.render import units
from flytrader.reports.render.blocks import (
    DISTINCT_COLOURS,
    Axis,
    Chart,
    Section,
    Series,
    Table,
)
from flytrader.reports.render.units import CORRELATION, in_words
from flytrader.reports.run_folder import Rows, Run

if TYPE_CHECKING:
    import pandas as pd

_PER_THOUSAND = 1000
_FEELINGS = {
    "Pain": (
        ("slow_pain", "fast_pain"),
        "Running means of what its choices lost after costs.",
        "The brain's own units",
    ),
    "Happiness": (
        ("happiness",),
        "The mean reward from the positions that gained.",
        "The brain's own units",
    ),
    "Love": (
        ("love",),
        "It rises while the run leads its benchmark, and reinforces what is held.",
        "Strength, 0 to 1",
    ),
}


def exams_table(title: str, exams: Rows) -> Table:
    rows = [
        (
            str(exam["lesson"] or "final"),
            in_words(exam["world"]),
            CORRELATION(exam["fly_ic"]),
            CORRELATION(exam["oracle_ic"]),
            outcome(exam["passed"], ("pass", "fail", "")),
        )
        for exam in exams
    ]
    caption = (
        "Mean rank correlations with next week's returns. A world is a kind of simulated market. "
        "The oracle knows its true signal, and a pass is half of the oracle's figure; in the "
        "random world, which has no signal, under 0.02."
    )
    return Table(title, caption, ("Lesson", "World", "Learner", "Oracle", "Result"), rows, 2)


def progress_chart(exams: pd.DataFrame) -> Chart:
    by_round = exams[exams["lesson"] > 0].pivot(index="round", columns="world", values="fly_ic")
    worlds = zip(by_round.items(), cycle(DISTINCT_COLOURS))
    return Chart(
        "Progress at school",
        f"{SCHOOL} After each lesson, an exam on a new market of the same kind.",
        np.arange(len(by_round)),
        [Series(in_words(str(world)), ic, "joined", colour) for (world, ic), colour in worlds],
        Axis("Rank correlation with next week's returns", CORRELATION, includes=[0]),
        Axis("Round", names=[*map(str, by_round.index)]),
    )


def preferences_table(preferences: pd.DataFrame) -> Table:
    slopes = preferences.set_index("input")
    slopes = slopes.sort_values(slopes.columns[-1], ascending=False, kind="stable")
    if slopes.to_numpy().any():  # an untrained fly has no preferences
        slopes = slopes.loc[:, slopes.any()]
    cells = shaded(_PER_THOUSAND * slopes.to_numpy(np.float64), units.Unit("{:+z.2f}".format))
    return Table(
        "What it learned to like",
        "How the score moves as one input rises, in thousandths, after each stage. Blue inputs "
        "attract it and red ones repel it.",
        ("Input", *map(in_words, slopes.columns)),
        [(name, *row) for name, row in zip(slopes.index, cells, strict=True)],
        heat_map=True,
    )


def feeling_charts(brain: pd.DataFrame) -> list[Chart]:
    return [
        Chart(
            title,
            caption,
            dates_of(brain),
            [
                Series(in_words(column), brain[column], colour=colour)
                for column, colour in zip(columns, ("main", "plain"), strict=False)
            ],
            Axis(label, units.RATIO, includes=[0, 1] if title == "Love" else []),
            height="low",
            stacked=True,
        )
        for title, (columns, caption, label) in _FEELINGS.items()
        if set(columns) <= set(brain.columns) and len(brain) > 1
    ]


def learner_section(run: Run) -> Section:
    tables, blocks = run.tables, list[Chart | Table]()
    if "exams" in tables:
        finals = [exam for exam in run.rows("exams") if not exam["lesson"]]
        blocks += [progress_chart(tables["exams"]), exams_table("Final exams", finals)]
    if "preferences" in tables:
        blocks.append(preferences_table(tables["preferences"]))
    if "brain" in tables:
        blocks += feeling_charts(tables["brain"])
    return Section("The brain", blocks)
