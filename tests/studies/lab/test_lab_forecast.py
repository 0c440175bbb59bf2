import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import mean_squared_error, r2_score

import flytrader as ft

SHORT = {
    "network.train_days": 300,
    "network.validation_days": 50,
    "network.test_days": 60,
    "network.step_days": 100,
}


def prices(days=700, persistence=0.0):
    moves = lfilter([1], [1, -persistence], np.random.default_rng(0).normal(0, 0.005, days))
    dates = pd.bdate_range("2015-01-01", periods=days, name="date")
    return pd.DataFrame({"X": 100 * np.exp(moves.cumsum())}, dates)


def compared(closes, **settings):
    return ft.lab_forecast(ft.Market.from_frames(closes), settings=SHORT | settings)


def test_windows_targets_and_measures_match_pandas():
    closes = prices()
    found, days = compared(closes), closes.index.astype(str)
    assert found.parameters == 337
    assert len(found.windows) == 3
    assert found.windows.iloc[1, 2:8].tolist() == days[[121, 420, 426, 475, 481, 540]].tolist()
    target, forecasts = -np.log(closes["X"]).diff(-5), found.forecasts
    np.testing.assert_allclose(forecasts["target"], target[forecasts["date"]], atol=1e-15)
    np.testing.assert_allclose(forecasts["training_mean"][60:120], target.iloc[121:421].mean())
    summary = found.summary.set_index("model")
    assert list(summary.index) == ["classical", "microstate", "zero", "training_mean"]
    pair = forecasts["target"], forecasts["classical"]
    expected = {
        "mse": mean_squared_error(*pair),
        "relative_mse": mean_squared_error(*pair)
        / mean_squared_error(pair[0], forecasts["training_mean"]),
        "r2": r2_score(*pair),
        "correlation": pair[0].corr(pair[1]),
        "rank_ic": pair[0].corr(pair[1], "spearman"),
        "hit_rate": (np.sign(pair[0]) == np.sign(pair[1])).mean(),
    }
    assert summary.loc["classical", list(expected)].to_dict() == pytest.approx(expected)


def test_a_forecast_uses_no_later_price():
    closes = prices()
    changed = closes.copy()
    changed.iloc[482:] *= np.linspace(1.2, 3, 218)[:, None]  # after a window's first test day
    before, after = (
        compared(c, **{"network.scale_target": True}).forecasts.drop(columns="target")
        for c in (closes, changed)
    )
    assert before[:61].equals(after[:61])
    assert before["classical"][61] != after["classical"][61]


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("missing", [10, 11, 200])
def test_no_example_spans_a_long_gap(alone, missing):
    whole = prices(700 + missing)
    closes = whole.drop(whole.index[400 : 400 + missing])
    beside = closes if alone else closes.join(whole["X"].rename("Y"), how="right")
    found = ft.lab_forecast(ft.Market.from_frames(beside), tickers="X", settings=SHORT)
    parts = [closes["X"][:400], closes["X"][400:]] if missing > 10 else [closes["X"]]
    targets = pd.concat([-np.log(part).diff(-5)[21:-5] for part in parts])
    first = found.forecasts[:60]
    assert first["date"].tolist() == targets.index[360:420].tolist()
    np.testing.assert_allclose(first["target"], targets[360:420], atol=1e-15)
    assert ("10 missing closes in a row were left out, in X" in found.notes[-1]) == (missing > 10)


def test_closes_lost_to_a_gap_do_not_count_towards_a_window():
    closes = prices(492)
    closes = closes.drop(closes.index[200:220])
    assert len(compared(closes).windows) == 1
    with pytest.raises(ft.DataError, match="at most 445, not counting"):
        compared(closes[1:])


def test_persistent_returns_are_forecast():
    settings = {
        "network.scale_target": True,
        "network.centred": True,
        "network.learning_rate": 0.01,
    }
    summary = compared(prices(persistence=0.9), **settings).summary.set_index("model")
    assert (summary.loc[["classical", "microstate"], "relative_mse"] < 0.75).all()


def test_the_seed_matters_and_the_thread_count_does_not(monkeypatch):
    runs = []
    for threads, seed in (("1", 0), ("3", 0), ("3", 1)):
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        runs.append(compared(prices(), seed=seed).forecasts)
    assert runs[0].equals(runs[1])
    assert not runs[0].equals(runs[2])


@pytest.mark.filterwarnings("error")
def test_short_assets_are_left_out_and_a_flat_one_has_no_correlation():
    closes = prices().assign(FLAT=7.0, NEW=lambda frame: frame["X"][400:])
    found = compared(closes, **{"network.scale_target": True})
    assert set(found.summary["ticker"]) == {"FLAT", "X"}
    assert "fewer than 446 usable closes: NEW" in found.notes[-1]
    assert found.summary["correlation"][:4].isna().all()


def test_bad_requests_are_refused():
    assert len(compared(prices(446)).windows) == 1
    with pytest.raises(ft.DataError, match="needs 446 closes"):
        compared(prices(445))
    with pytest.raises(ft.DataError, match="Did you mean X"):
        ft.lab_forecast(ft.Market.from_frames(prices()), tickers="Y")
    with pytest.raises(ft.DataError, match="has weekly bars"):
        compared(prices(3000)[4::5])
    with pytest.raises(ft.SettingsError, match="gap_days is below"):
        compared(prices(), **{"network.horizon": 6})


@pytest.mark.parametrize("kind", [list, np.array, pd.Index, pd.Series])
def test_tickers_come_in_any_collection_and_letter_case(kind):
    market = ft.Market.from_frames(prices(446).assign(Y=5.0, Z=6.0))
    found = ft.lab_forecast(market, tickers=kind(["Z", "x", "X"]), settings=SHORT)
    assert found.windows["ticker"].tolist() == ["Z", "X"]
    with pytest.raises(ft.SettingsError, match="tickers is empty"):
        ft.lab_forecast(market, tickers=kind([]))


def test_the_command_prints_a_table_or_json(cli, tmp_path):
    prices().rename(columns={"X": "Last"}).to_csv(tmp_path / "ACME.csv")
    command = ["lab", "forecast", "ACME.csv", "--columns", "close=Last"]
    command += [part for key, value in SHORT.items() for part in ("--set", f"{key}={value}")]
    status, out, _ = cli(*command, "--json")
    classical = json.loads(out)["summary"][0]
    assert (status, classical["ticker"], classical["windows"]) == (0, "ACME", 3)
    status, out, _ = cli(*command)
    assert status == 0
    for expected in (f"{classical['mse']:.6f}", "zero", "training mean", "no open or high"):
        assert expected in out


def test_real_assets_give_nine_windows_and_neither_network_beats_the_mean(shared):
    summary = ft.lab_forecast(shared / "markets/single").summary
    errors = summary.pivot(index="ticker", columns="model", values="relative_mse")
    assert (summary["windows"] == 9).all()
    assert errors["zero"].round(3).to_dict() == {"AAPL": 0.987, "GLD": 0.998, "SPY": 1.005}
    assert (errors["classical"] > errors["microstate"]).all()
    assert (errors["microstate"] > 1).all()
