import pandas as pd
import pytest

import flytrader as ft
from flytrader.studies.configure import configure


def test_later_choices_win(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        'rules = "published"\nseed = 4\n[costs]\nsell_tax = 0.002\n[book]\nsize = 7\n'
    )
    assert configure(config=config).costs.sell_tax == 0.002
    chosen = configure({"costs.commission": "0.003"}, config=config, costs="none", seed=5)
    assert (chosen.rules.label, chosen.seed, chosen.book.size) == ("published", 5, 7)
    assert (chosen.costs.commission, chosen.costs.sell_tax, chosen.costs.borrow) == (0.003, 0, 0)


@pytest.mark.parametrize(
    "text",
    [
        "commission = 0.002",
        "[costs]\ncommission = 0.002",
        "\ufeff[Costs]\r\n\r\nCOMMISSION = 0.002\r\n",
        "costs.commission = 2e-3",
        "My broker's costs\n\ncommission = 0.002",
        "commission = 0,002",
        'commission = "0,002"',
        'commission = "0.2%"',
        "commission: 0.002",
        "commission;0,002\n;\n",
        "setting,value\ncommission,0.002",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_costs_file_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "costs.toml").write_bytes(text.encode(encoding))
    assert configure(costs=tmp_path / "costs.toml").costs == ft.Costs(commission=0.002)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_turnover = 100,000", "100,000"),
        ("commission = 0.002\nCommission = 0.003", "twice"),
        ("comission = 0.002", "Did you mean costs.commission"),
        ("commission 0.002", "line 1"),
        ("\n", "empty"),
        ("commission = [", "commission"),
    ],
)
def test_a_doubtful_costs_file_is_refused(tmp_path, text, message):
    (tmp_path / "costs.toml").write_text(text)
    with pytest.raises(ft.SettingsError, match=message):
        configure(costs=tmp_path / "costs.toml")


@pytest.mark.parametrize(
    "bad",
    [
        {"costs.commission": -0.001},
        {"costs.commission": "nan"},
        {"costs.commission": None},
        {"costs.half_spread": {"A": 2}},
        {"ledger.capital": 0},
        {"book.size": 2.5},
        {"schedule.every": "fortnight"},
        {"brain.active": 3000},
        {"book": 3},
    ],
)
def test_implausible_values_are_refused(bad):
    with pytest.raises(ft.SettingsError):
        configure(bad)


def test_stored_settings_load_again_but_never_load_code():
    chosen = configure({"costs.half_spread": pd.Series({7203: 0.001}), "inputs.features": "a,b"})
    assert configure(chosen.model_dump(mode="json")) == chosen
    with_model = configure({"costs.impact": lambda market: 0.001})
    with pytest.raises(ft.SettingsError, match="give that cost model again"):
        configure(with_model.model_dump(mode="json"))
