import json
import shutil

import pandas as pd
import pytest

import flytrader as ft
from flytrader.studies.published import figures
from flytrader.studies.published.evidence import evidence_of
from tests.studies.small_study import FIXED, SMALL, market, saved


@pytest.fixture(scope="module")
def covering(tmp_path_factory):
    """A market folder that has every day of the published blind test."""
    return saved(market("2020-01-01", "2026-10-23"), tmp_path_factory.mktemp("published") / "m")


@pytest.fixture
def editable(tmp_path, monkeypatch):
    """A copy of the published figures that takes their place."""
    monkeypatch.setattr(figures, "FOLDER", shutil.copytree(figures.FOLDER, tmp_path / "figures"))
    return figures.FOLDER


def train(prices):
    settings = {"brain.short_threshold": 1.5, "luck.draws": 0}
    return ft.train(prices, rules="published", settings=settings)


def replayed(cli, *arguments):
    status, output, _ = cli("replay", "published", *arguments, "--json", "--no-report")
    return status, json.loads(output)


def test_the_package_carries_the_figures_unchanged(shared):
    for path in (shared / "published").iterdir():
        assert (figures.FOLDER / path.name).read_bytes() == path.read_bytes()


def test_without_a_market_the_result_is_null(cli):
    status, summary = replayed(cli)
    assert status == 0 and summary["reproduces_published_result"] is None
    assert summary["headline"].startswith("Confirmed: the school exams and table")
    assert [check["held"] for check in summary["checks"]] == [True] * 11 + [None]
    assert "blind test" not in summary["compared_with"]
    assert train(market()).log["reproduces_published_result"] is None


def test_on_other_stocks_the_result_is_false(cli, covering):
    status, summary = replayed(cli, covering)
    assert status == 1 and summary["reproduces_published_result"] is False
    assert summary["headline"].endswith("Not reproduced: the blind test.")
    assert "refutes nothing" in summary["details"][-1]
    assert train(covering).log["reproduces_published_result"] is False


def test_on_the_market_that_made_the_record_the_result_is_true(cli, covering, editable):
    made = train(covering)
    weeks = made.weeks[made.weeks["stage"] == "test"]
    weeks.to_csv(editable / "tokyo_weekly.csv", index=False)
    results = figures.results()
    results["test"]["tokyo"]["full"] |= {
        his: made.summary[ours]
        for his, ours in {
            "cagr_usd": "annual_return",
            "spx_cagr": "benchmark_annual_return",
            "vol_ann": "volatility",
            "sharpe": "sharpe",
            "max_drawdown": "max_drawdown",
            "share_short_weeks": "share_short",
            "nw_t": "newey_west_t",
        }.items()
    }
    (editable / "blind_test.json").write_text(json.dumps(results))
    status, summary = replayed(cli, covering)
    assert status == 0 and summary["reproduces_published_result"] is True
    assert train(covering).log["reproduces_published_result"] is True


@pytest.mark.parametrize(
    ("name", "old", "new", "check"),
    [
        ("tokyo_weekly.csv", "0.003290150186", "0.003290151186", "Table: annual return"),
        ("blind_test.json", "0.041479260369", "0.041479261369", "Table: Holm's p-values"),
        ("school_exams.csv", "0.050946300", "0.056946300", "School: learner's IC"),
        ("school_exams.csv", "0.230025193", "0.230025194", "School: oracle's IC"),
        ("school_exams.csv", "false", "true", "School: exams"),
    ],
)
def test_one_altered_figure_makes_the_result_false(editable, name, old, new, check):
    exams = figures.exams()
    assert evidence_of(exams, figures.tokyo_weeks()).reproduces is True
    (editable / name).write_text((editable / name).read_text().replace(old, new, 1))
    evidence = evidence_of(exams, None)
    assert evidence.reproduces is False
    assert check in [found.name for found in evidence.checks if found.held is False]


def test_seeds_place_the_published_return_among_replications():
    replay = ft.replay("published", market(), seeds=2, seed=4, settings=SMALL)
    alone = [ft.train(market(), rules="published", seed=seed, settings=FIXED) for seed in (4, 5)]
    returns = [result.summary["annual_return"] for result in alone]
    expected = pd.DataFrame({"seed": [4, 5], "annual_return": returns})
    pd.testing.assert_frame_equal(replay.tables["replications"], expected, check_exact=True)
    below = sum(found < 0.029758633898867348 for found in returns)
    assert f"The published +3.0% a year is above {below} of 2" in replay.details[-1]
    with pytest.raises(ft.SettingsError, match="no blind test to replicate"):
        ft.replay("published", market().until("2023-06-30"), seeds=2, settings=SMALL)
