"""Users' brains, market brains, inputs, features and scores, and the baselines, end to end."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.brains.checkpoint import Checkpoint
from flytrader.data.loading.save import save_market

DATES = pd.bdate_range("2020-01-01", periods=360)
START = DATES[300]
_MOVES = np.random.default_rng(0).normal(0, np.linspace(0.01, 0.03, 15), (360, 15))
CLOSE = pd.DataFrame(50 * np.exp(_MOVES.cumsum(axis=0)), DATES, [f"S{n:02}" for n in range(15)])
VALUE = pd.DataFrame(np.random.default_rng(1).normal(size=(36, 15)), DATES[3::10], CLOSE.columns)


@pytest.fixture(scope="module")
def market():
    return ft.Market.from_frames(CLOSE, volume=CLOSE * 0 + 1e6, features={"value": VALUE})


@pytest.fixture
def run(market):
    def backtest(brain=None, settings=(), **choices):
        settings = {"luck.draws": 0, "book.size": 3, "book.keep": 1} | dict(settings)
        return ft.backtest(market, brain=brain, settings=settings, **{"start": START} | choices)

    return backtest


def scores_of(result):
    return result.scores.pivot(index="date", columns="ticker", values="score")


def assert_ranks_by(result, expected):
    expected = expected.reindex(DATES, method="ffill").loc[result.weeks["date"]]
    best = [" ".join(sorted(row.nlargest(3).index)) for _, row in expected.iterrows()]
    assert result.weeks["long_book"].tolist() == best


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("momentum", CLOSE.shift(21) / CLOSE.shift(252)),
        ("reversal", -CLOSE / CLOSE.shift(5)),
        ("low-volatility", -np.log(CLOSE).diff().rolling(60).std()),
    ],
)
def test_baselines_score_as_pandas_does(run, name, expected):
    result = run(name)
    assert scores_of(result).to_numpy() == pytest.approx(expected.iloc[300::5].to_numpy())
    assert set(result.weeks["direction"]) == {"long"}


def test_equal_holds_every_stock_and_random_follows_the_seed(run):
    assert run("equal").targets["weight"].tolist() == [1 / 15] * 15 * 12
    first, again, other = (scores_of(run("random", seed=seed)) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert len(first.drop_duplicates()) == len(first)
    assert scores_of(run("random", seed=1, start=DATES[305])).equals(first[1:])


def gain(week):
    return week.close[-1] / week.close[-21]


@pytest.mark.parametrize(
    "answer",
    [
        lambda week: gain(week).tolist(),
        lambda week: pd.Series(gain(week)),
        lambda week: pd.Series(gain(week), week.tickers).sort_values(),
        lambda week: dict(zip(week.tickers[::-1], gain(week)[::-1], strict=True)),
    ],
)
def test_scores_may_be_listed_or_labelled(run, answer):
    assert_ranks_by(run(answer), CLOSE / CLOSE.shift(20))


def test_a_masked_stock_is_never_bought(run):
    result = run(lambda week: np.ma.masked_equal(gain(week), gain(week).max()))
    change = CLOSE / CLOSE.shift(20)
    assert_ranks_by(result, change.where(change.lt(change.max(axis=1), axis=0)))


def test_a_week_ends_at_its_own_close_and_cannot_be_changed(run):
    def looking(week):
        past = CLOSE.loc[: week.date]
        assert week.dates.tolist() == past.index.tolist()
        assert np.array_equal(week.close, past[week.tickers])
        assert week.returns[-1] == pytest.approx(np.log(past).diff().iloc[-1].to_numpy())
        assert not week.inputs.flags.writeable
        week.close[-1][:] = 0
        return gain(week)

    assert run(looking).summary == run(gain).summary


@pytest.mark.parametrize(
    ("brain", "message"),
    [
        (lambda week: gain(week)[1:], r"On 2021-02-24 .* shape \(14,\).* 15 stocks"),
        (lambda week: None, "returned None"),
        (lambda week: {"AAPL": 1.0}, "AAPL, which are not tickers"),
        (lambda week: week.input("valu"), "no input 'valu'"),
        (3, "cannot be called"),
        (lambda week: sys.exit(0), r"(?s)On 2021-02-24 .*SystemExit: 0"),
        (lambda week: gain(week) * 1j, "one number for each"),
        (lambda week: pd.Series(1.0, ["S01", "S02", "S01"]), "several scores for S01"),
    ],
)
def test_an_unusable_brain_is_refused_with_the_cause(run, brain, message):
    with pytest.raises(ft.BrainError, match=message):
        run(brain)


def test_a_failure_gives_the_date_and_the_users_own_lines(run):
    def fragile(week):
        return gain(week) * (1 // (week.date != DATES[310]))

    with pytest.raises(ft.BrainError, match="On 2021-03-10 the brain fragile") as raised:
        run(fragile)
    assert "1 // (week.date" in str(raised.value) and "ZeroDivisionError" in str(raised.value)
    assert "flytrader/" not in str(raised.value).replace(__file__, "")


class Diary:
    history = 280

    def __init__(self):
        self.seen = []

    def __call__(self, week):
        self.seen.append(("decide", week.date))
        return gain(week)

    def learn(self, outcome):
        self.seen.append(("learn", outcome.week.date))

    def state(self):
        return {"calls": len(self.seen)}


def test_a_class_paper_trades_from_its_history_and_learns_before_each_decision(run):
    diary, frozen = Diary(), Diary()
    result = run(diary)
    steps = [(step, day) for day in DATES[280::5] for step in ("decide", "learn")]
    assert diary.seen == steps[:-1]
    assert result.checkpoint.stock_state["calls"] == len(steps) - 1
    run(frozen, {"learning.online": False, "learning.warm_up": False})
    assert frozen.seen == [("decide", day) for day in DATES[300::5]]
    assert run(Diary, start=None).summary["start"] == "2021-01-27"


def test_a_state_that_is_not_numbers_is_refused(run):
    class Wordy(Diary):
        def state(self):
            return {"mood": "calm"}

    with pytest.raises(ft.BrainError, match="numeric arrays"):
        _ = run(Wordy).checkpoint


@pytest.mark.parametrize(("long", "short"), [(0.0, -0.1), (True, False), ("Long", "short")])
def test_a_market_brain_sets_the_direction(run, long, short):
    weeks = run(gain, market_brain=lambda week: long if week.date.month == 3 else short).weeks
    assert (weeks["direction"] == "long").tolist() == (weeks["date"].dt.month == 3).tolist()


@pytest.mark.parametrize("answer", [np.nan, "flat", None, [1, 2]])
def test_a_market_brain_must_give_a_direction(run, answer):
    with pytest.raises(ft.BrainError, match="must return one number"):
        run(gain, market_brain=lambda week: answer)


def test_own_inputs_and_features_reach_a_brain(run):
    def cheap(market):
        return -market.frame()

    assert_ranks_by(run(lambda week: week.input("cheap"), inputs=[cheap]), -CLOSE)
    assert_ranks_by(run(lambda week: week.features["value"]), VALUE)
    assert_ranks_by(run(lambda week: week.input("value"), {"inputs.features": "value"}), VALUE)
    with pytest.raises(ft.SettingsError, match="already an input called beta"):
        run(gain, inputs={"beta": cheap})
    with pytest.raises(ft.BrainError, match="value does not name a function"):
        run(gain, inputs=["value"])


@pytest.mark.parametrize("study", [ft.backtest, ft.factor, ft.audit])
@pytest.mark.parametrize(
    "inputs", [VALUE, [VALUE], {"cheap": VALUE}, np.array([abs, len]), 5, [1, 2], iter([abs])]
)
def test_inputs_that_are_not_functions_are_refused_before_a_file_is_read(study, inputs):
    with pytest.raises(ft.SettingsError, match="list or dict of functions"):
        study("absent.csv", inputs=inputs)


def test_the_fly_learns_to_use_an_input_that_pays(run):
    settings = {"learning.school": False, "inputs.features": "value", "schedule.every": 1}
    result = run("fly", settings, inputs={"tip": lambda _: CLOSE.shift(-1) / CLOSE})
    preferences = result.run.tables["preferences"].set_index("input")["backtest"]
    assert list(preferences.index[-2:]) == ["value", "tip"]
    assert preferences.idxmax() == "tip"


def test_given_scores_are_decided_on_their_own_dates(run):
    result = run(scores=VALUE.iloc[10:], start=None)
    assert result.weeks["date"].tolist() == VALUE.index[10:].tolist()
    assert_ranks_by(result, VALUE)


def test_daily_scores_follow_the_schedule_as_a_brain_would(run):
    assert run(scores=CLOSE / CLOSE.shift(20)).summary == run(gain).summary
    with pytest.raises(ft.SettingsError, match="brain and scores together"):
        run(gain, scores=VALUE)


def test_files_of_code_and_scores_work_from_the_command_line(market, run, cli, tmp_path):
    (tmp_path / "market").mkdir()
    save_market(market, tmp_path / "market")
    (tmp_path / "span.py").write_text("DAYS = 21\n")
    (tmp_path / "mine.py").write_text(
        "from span import DAYS\ndef gain(week):\n    return week.close[-1] / week.close[-DAYS]\n"
    )
    (CLOSE / CLOSE.shift(20)).rename_axis("date").to_csv(tmp_path / "scores.csv")
    settings = ("--set", "luck.draws=0", "--set", "book.size=3", "--set", "book.keep=1")
    common = ("backtest", "market", "--start", f"{START:%F}", *settings, "--no-report", "--json")
    for choice in (("--brain", "mine.py:gain"), ("--scores", "scores.csv")):
        assert json.loads(cli(*common, *choice)[1]) == run(gain).summary
    (tmp_path / "broken.py").write_text("def gain(:\n")
    for brain, message in [
        ("mine.py:loss", "It defines: gain"),
        ("mine.py", "mine.py:NAME"),
        ("theirs.py:gain", "no file theirs.py"),
        ("broken.py:gain", "SyntaxError"),
        ("momentun", "Did you mean momentum"),
    ]:
        status, _, error = cli(*common, "--brain", brain)
        assert status == 2 and message in error


def test_a_checkpoint_of_an_own_brain_needs_the_code_again(run, tmp_path):
    folder = run(Diary).save(tmp_path / "run", report=False) / "checkpoints/end"
    assert Checkpoint.read(folder).brain == "Diary()"
    with pytest.raises(ft.SettingsError, match="never loads code"):
        run(checkpoint=folder)
