import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.loading.save import save_market
from flytrader.data.synthetic.simulated import exchangeable_market

NEAR_ZERO = "".join(f"2021-01-1{day},0.0{9 - day}\n" for day in range(8))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "prices.csv").write_text("date,A,B,C\n2024-01-02,1,2,3\n2024-01-03,1,2,3\n")
    return tmp_path


def loaded(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return ft.load_market(folder)


@pytest.mark.parametrize(
    "text",
    [
        "ticker,group\nA,Tech\nB,Tech\nC,45\n",
        "Sectors\n\nSymbol;Name;GICS Sector\na;Apple;Tech\nB;Bee;TECH\nC;Sea;45\nZ;Gone;Oil\n",
    ],
)
def test_groups_as_people_save_them(folder, text):
    assert loaded(folder, groups=text).groups.names.tolist() == ["Tech", "Tech", "45"]


@pytest.mark.parametrize(
    "text",
    [
        "date,rate\n2024-01-02,0.002\n",
        "Date;Rate\n2 Jan 2024;0,2%\n",
        "date,Rate (%)\n2024-01-02,0.2\n",
        "observation_date,DTB3\n2024-01-01,\n2024-01-02,0.20\n",
        "DATE,DFF\n2024-01-01,.\n2024-01-02,0.20\n",
    ],
)
def test_rates_as_people_save_them(folder, text):
    assert loaded(folder, rates=text).rates.values.tolist() == pytest.approx([0.002])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"rates": "date,rate\n2024-01-02,5.25\n"}, "write 5% or 0.05"),
        ({"rates": "date,rate\n" + NEAR_ZERO}, "look like percentages"),
        ({"groups": "ticker,group\nA,Tech\nA,Oil\n"}, "twice with different values"),
        ({"groups": "ticker,group\nZ,Tech\n"}, "Spell them alike"),
    ],
)
def test_what_is_unclear_is_refused(folder, files, message):
    with pytest.raises(ft.DataError, match=message):
        loaded(folder, **files)


def test_a_series_is_in_percent_by_its_name(folder):
    bills = pd.Series([0.09], pd.to_datetime(["2024-01-02"]), name="DTB3")
    assert loaded(folder).replace(rates=bills).rates.values.tolist() == pytest.approx([0.0009])


def test_both_are_saved_and_cut(folder):
    groups = "ticker,group,date\nA,=Tech,\nB,Oil,2024-01-02\nB,Something longer,2024-01-03\nC,,\n"
    market = loaded(folder, groups=groups, rates="date,rate\n2024-01-02,-0.001\n2024-01-03,0\n")
    for number, each in enumerate((market, market.until("2024-01-02"))):
        (saved := folder / str(number)).mkdir()
        save_market(each, saved)
        assert ft.load_market(saved).fingerprint == each.fingerprint
    assert each.groups.names.tolist() == ["=Tech", "", "Oil"] and len(each.rates.dates) == 1
    assert "'=Tech" in (saved / "groups.csv").read_text()


def test_a_group_counts_from_its_date():
    market, seen = exchangeable_market(0, 3, 272), []
    first, second, _ = market.tickers
    rows = [(first, 10, None), (first, 20, market.dates[265]), (second, 30, market.dates[266])]
    groups = pd.DataFrame(rows, columns=["ticker", "group", "date"])
    ft.backtest(market, weights=lambda week: seen.append(list(week.groups)) or 0, groups=groups)
    assert seen == [["10", "", ""], ["20", "", ""], ["20", "30", ""]]


def test_rates_in_whole_percent_load_with_their_sign_and_load_again(folder, tmp_path_factory):
    rows = (f"2021-0{month}-01,{month + 5}%\n" for month in range(1, 9))
    market = loaded(folder, rates="date,rate\n" + "".join(rows))
    assert market.rates.values[[0, -1]].tolist() == [0.06, 0.13]
    save_market(market, copy := tmp_path_factory.mktemp("copy"))
    assert ft.load_market(copy).fingerprint == market.fingerprint


def test_a_group_is_the_same_however_its_words_are_spaced(folder):
    groups = {"A": "Real Estate", "B": "Real\xa0Estate", "C": "Real  estate"}
    assert set(ft.load_market(folder, groups=groups).groups.names) == {"Real Estate"}
