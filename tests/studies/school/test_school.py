import json

import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.studies.configure import configure
from flytrader.studies.school import graduates
from flytrader.studies.school.school import Curriculum

SHORT = {"school.rounds": 1, "brain.cells": 200, "brain.active": 10}


def test_school_gives_the_published_exams(cli, shared):
    status, output, _ = cli("school", "--json")
    found = pd.DataFrame(json.loads(output)["exams"])
    published = pd.read_csv(shared / "published/school_exams.csv")
    assert status == 0 and list(found) == list(published)
    same = ["seed", "lesson", "round", "world", "passed"]
    assert found[same].values.tolist() == published[same].values.tolist()
    assert found["fly_ic"].tolist() == approx(published["fly_ic"].tolist(), abs=0.005)
    assert found["oracle_ic"].tolist() == approx(published["oracle_ic"].tolist(), abs=1e-12)


def test_school_follows_the_portable_rule_lesson_by_lesson(shared):
    trace = json.loads((shared / "expected/school_trace.json").read_text())["portable_rule"]
    curriculum = Curriculum("fly", configure(), ())
    for exam, expected in zip(
        curriculum.exams(), trace["fly_ic_30_lessons_then_5_finals"], strict=True
    ):
        assert exam.fly_ic == approx(expected, abs=1e-12)
        if exam.lesson:
            found = []
            for state in (curriculum.picker.state(), curriculum.timer.state()):
                moved = (abs(state["w_long"] - 1).mean() + abs(state["w_short"] - 1).mean()) / 2
                found += [state["w_long"].sum(), moved]
            assert found == approx(trace["after_lesson"][exam.lesson - 1], rel=1e-10)


def test_a_runs_own_settings_do_not_reach_school():
    others = {
        "book.size": 5,
        "costs.commission": 0.02,
        "brain.short_threshold": 0,
        "brain.caution": 3,
    }
    assert ft.school(3, settings=SHORT).records == ft.school(3, settings=SHORT | others).records


def test_a_users_brain_can_sit_the_exams():
    exams = ft.school(brain=lambda week: week.input("news_tone"), settings=SHORT).exams
    finals = exams[exams["lesson"] == 0].set_index("world")
    assert finals.loc["news", "passed"] and finals.loc["momentum", "fly_ic"] == 0


@pytest.mark.parametrize(
    ("change", "code", "retrained"),
    [
        ({"costs.commission": 0.02, "brain.learning_rate": 0.5}, "same", False),
        ({"brain.fictive": 0.1}, "same", True),
        ({"seed": 1}, "same", True),
        ({}, "edited", True),
    ],
)
def test_a_cached_school_serves_only_what_made_it(tmp_path, monkeypatch, change, code, retrained):
    monkeypatch.setattr(graduates, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(graduates, "package_hash", lambda: "same")
    first = graduates.graduate("fly", configure(SHORT), ())
    graduates._recent.clear()
    monkeypatch.setattr(graduates, "package_hash", lambda: code)
    second = graduates.graduate("fly", configure(SHORT | change), ())
    assert len(list(tmp_path.glob("school/*"))) == 1 + retrained
    assert (second.exams == first.exams) == (not retrained or not change)
