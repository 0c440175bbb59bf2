"""A brain's final exams, against ridge regression fitted to each world alone.

    python benchmarks/gated.py [--brain gated] [--first-seed 0] [--seeds 20] [--ridge-worlds 40]

The ridge is told which world it is in, and learns from --ridge-worlds lessons of that world where
school gives six. It sits the very exams that the brain sat, and keeps its best penalty on them.
"""

import argparse

import numpy as np

from flytrader import Settings, school
from flytrader.brains.inputs.ranks import normal_scores, rank_correlations
from flytrader.brains.timeline import timeline_of
from flytrader.core.settings.rules import PUBLISHED
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.worlds import WORLDS, make_world
from flytrader.engine.feedback.outcomes import aftermath_of
from flytrader.studies.school.school import EXAM_ROWS, LESSON_ROWS, WEEK

PENALTIES = (0.001, 0.01, 0.03, 0.1, 0.3, 1.0)  # per stock-week
FINAL_EXAM, UNUSED_BY_SCHOOL = 900, 700  # world seeds, within each school seed's thousand


def weeks_of(world, seed, rows):
    """Inputs and next returns by stock-week, and where each week starts."""
    market = make_world(world, seed).market
    timeline = timeline_of(universe_of(panel_of(market, PUBLISHED), Settings().costs), rows)
    following = aftermath_of(timeline, rows + WEEK)[0].returns
    return timeline.inputs(0, len(rows)), following, timeline.starts


def ridge_weights(world, lessons):
    gram = moment = count = 0
    for lesson in range(lessons):
        inputs, following, starts = weeks_of(world, 1000 * lesson + UNUSED_BY_SCHOOL, LESSON_ROWS)
        targets = np.concatenate(
            [normal_scores(week) for week in np.split(following, starts[1:-1])]
        )
        gram, moment = gram + inputs.T @ inputs, moment + inputs.T @ targets
        count += len(inputs)
    return [np.linalg.solve(gram + p * count * np.eye(len(gram)), moment) for p in PENALTIES]


def ceiling(world, seeds, lessons):
    """The ridge's mark in each seed's final exam."""
    fits, marks = ridge_weights(world, lessons), []
    for seed in seeds:
        exam = 1000 * seed + FINAL_EXAM + WORLDS.index(world)
        inputs, following, starts = weeks_of(world, exam, EXAM_ROWS)
        marks.append([rank_correlations(inputs @ fit, following, starts).mean() for fit in fits])
    return max(np.transpose(marks), key=np.mean)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--brain", default="gated")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--ridge-worlds", type=int, default=40)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    finals = [school(seed, arguments.brain).run.document["summary"] for seed in seeds]
    for world in WORLDS:
        marks = np.array([final[world] for final in finals])
        line = f"{world:<10} {arguments.brain} {marks.mean():+.4f}"
        if world == "random":
            print(f"{line} ± {marks.std(ddof=1) / np.sqrt(len(marks)):.4f}", flush=True)
            continue
        best = ceiling(world, seeds, arguments.ridge_worlds)
        share = marks.mean() / best.mean()
        error = (marks - share * best).std(ddof=1) / np.sqrt(len(marks)) / best.mean()
        print(f"{line}, ridge {best.mean():.4f}: {share:.1%} ± {error:.1%}", flush=True)


if __name__ == "__main__":
    main()
