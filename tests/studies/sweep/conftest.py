import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.studies.sweep import journal


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    """Where unfinished sweeps are kept: a folder of the test's own."""
    monkeypatch.setattr(journal, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "sweeps"


@pytest.fixture(scope="session")
def market():
    return ft.simulated_market(3, stocks=40, start="2020-01-01", end="2022-06-30")


@pytest.fixture(scope="session")
def weights(market):
    close = market.frame().iloc[100::5]
    chosen = np.random.default_rng(0).random(close.shape).argsort(axis=1) < 8
    return pd.DataFrame(chosen / 8, close.index, close.columns)


@pytest.fixture(scope="session")
def equals_single_runs():
    """Check every cell against `ft.backtest`, bit for bit. `fresh` makes more of its arguments."""

    def check(swept, market, settings, fresh=dict, **arguments):
        assert swept.summary["failed"] == 0, swept.cells["error"].dropna().iloc[0]
        for number, cell in swept.cells.iterrows():
            own = {key: cell[key] for key in swept.varied}
            named = {key: own.pop(key) for key in list(own) if "." not in key}
            single = ft.backtest(market, settings=settings | own, **arguments | named | fresh())
            for name, value in (single.summary | {"other_seeds": []}).items():
                if name not in named:
                    assert cell[name] == value or (value is None and pd.isna(cell[name])), name
            days = single.days.set_index("date")["equity"]
            equity = swept.equity.iloc[:, number].dropna()
            assert equity.to_numpy().tobytes() == days.to_numpy().tobytes()
            assert (equity.index == days.index).all()

    return check
