"""Returns, factors, actions and amounts in vendors' layouts, with answers worked by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flytrader import DataError, Market, load_market
from flytrader.data.loading.save import save_market

# A 2-for-1 split on the third day, and a dividend of 1 on the fifth.
CLOSES = [100, 110, 55, 50, 49, 53.9]
TOTAL = [100, 110, 110, 100, 100, 110]
SPLIT_ONLY = [100, 110, 110, 100, 98, 107.8]


def weekdays(count):
    return pd.bdate_range("2024-01-01", periods=count, name="date")


@pytest.fixture
def load(tmp_path):
    def run(table, keep=slice(None), **options):
        frame = pd.DataFrame(table)
        frame.set_axis(weekdays(len(frame))).iloc[keep].to_csv(tmp_path / "X.csv")
        return load_market(tmp_path / "X.csv", currency="USD", **options)

    return run


def kinds(market):
    return {finding.kind for finding in market.findings}


def listed(market):
    """(row, ratio, dividend, applied) of each action."""
    dates, _, *values = market.actions
    rows = np.busday_count(market.dates[0], dates)
    return list(zip(*(own.tolist() for own in (rows, *values)), strict=True))


def walk(days, seed=0):
    return 20 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, 0.01, days)))


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("RET", ["C", 0.1, 0, -0.090909, 0, 0.1]),
        ("DlyRet", [-66, 0.1, 0, -0.090909, 0, -99]),
        ("return", ["", "10%", "0%", "-9.09%", "0%", "10%"]),
        ("return", [np.inf, 10, 0, -9.09, 0, 10]),
        ("pct_chg", [3, 10, 0, -9.09, 0, 10]),
        ("涨跌幅", [3, 10, 0, -9.09, 0, 10]),
        ("log_return", [0, 0.09531, 0, -0.09531, 0, 0.09531]),
        ("pre_close", [97, 100, 55, 55, 49, 49]),
        ("preclose", [97, 100, 55, 55, 49, 49]),
        ("adj_factor", [4.9, 4.9, 9.8, 9.8, 10, 10]),
        ("adj_factor", [4.9, None, 9.8, None, 10, None]),
        ("factor", [100, 100, 50, 50, 49, 49]),
    ],
)
def test_a_column_that_knows_the_total_return(load, header, values):
    market = load({"close": CLOSES, header: values})
    assert_allclose(market.adj_close[:, 0], TOTAL, rtol=1e-9)
    assert_array_equal(market.close[:, 0], CLOSES)
    assert market.vouched and not market.lacks_dividends and "vendor_returns" in kinds(market)
    earlier = load({"close": CLOSES, header: values}, slice(4))
    assert_array_equal(earlier.adj_close, market.adj_close[:4])


@pytest.mark.parametrize("header", ["CFACPR", "ajexdi", "split_factor"])
def test_factors_for_splits_alone(load, header):
    columns = {"close": CLOSES, header: [6, 6, 3, 3, 3, 3]}
    market = load(columns)
    assert_allclose(market.adj_close[:, 0], SPLIT_ONLY)
    assert market.vouched and market.lacks_dividends
    market = load(columns | {"DIVAMT": [None] * 4 + [1, None]})
    assert_allclose(market.adj_close[:, 0], TOTAL)
    assert listed(market) == [(4, 1, 1, True)] and not market.lacks_dividends
    market = load(columns | {"trfd": [4.9] * 4 + [5, 5]})
    assert_allclose(market.adj_close[:, 0], TOTAL)
    assert not market.lacks_dividends


@pytest.mark.parametrize(
    "columns",
    [
        {"PREVCLOSE": [97, *CLOSES[:-1]]},
        {"pre_close": [None, *CLOSES[:-1]]},
        {"daily_return": pd.Series(CLOSES).pct_change()},
        {"return": pd.Series(CLOSES).pct_change().shift(-1)},
        {"return": [0.013, -0.021, 0.034, -0.012, 0.027, 0.004]},
        {"split": ["train"] * 4 + ["test"] * 2},
        {"adj_factor": [1, 5, 5, 5, 5, 5]},
        {"factor": [1.03, 1.01, 1.07, 1.02, 1.04, 1.01]},
        {"Returns": pd.Series(CLOSES).pct_change(), "Returns %": 0},
        {"Dividend %": [2.1, 2.0, 2.2, 2.3, 2.4, 2.5]},
    ],
)
def test_columns_that_know_nothing(load, columns):
    market = load({"close": CLOSES} | columns)
    assert market.adj_close is None and market.actions is None and not market.vouched


def test_columns_can_be_named_or_left_out(load):
    columns = {"close": CLOSES, "ret": [0, 0.1, 0, -1 / 11, 0, 0.1]}
    assert load(columns, columns="return=none").adj_close is None
    columns = {"close": CLOSES, "gain": columns["ret"], "next": [0.1, 0, -1 / 11, 0, 0.1, 0]}
    assert_allclose(load(columns, columns="return=gain").adj_close[:, 0], TOTAL)
    with pytest.raises(DataError, match="does not follow the closes"):
        load(columns, columns="return=next")


def test_listed_dividends_complete_a_price_return(load):
    returns = pd.Series(SPLIT_ONLY).pct_change()
    market = load({"close": CLOSES, "return": returns, "dividend": [0, 0, 0, 0, 1, 0]})
    assert_allclose(market.adj_close[:, 0], TOTAL)


def test_a_vendors_own_adj_close_comes_first(load):
    market = load({"close": CLOSES, "adj_close": SPLIT_ONLY, "ret": [0, 0.1, 0, -1 / 11, 0, 0.1]})
    assert_array_equal(market.adj_close[:, 0], SPLIT_ONLY)
    assert not market.vouched


@pytest.mark.parametrize(("rounded_first", "decimals"), [(True, 2), (False, 4), (True, 1)])
def test_rounding_never_adds_up(load, rounded_first, decimals):
    exact = pd.Series(walk(1500))
    percent = (exact.round(2) if rounded_first else exact).pct_change() * 100
    market = load({"close": exact.round(2), "pct_chg": percent.round(decimals), "ts_code": "A"})
    assert_array_equal(market.adj_close, market.close)
    assert market.vouched


def test_rounding_hides_no_dividend(load):
    paid = np.arange(1500) % 250 == 100  # on Mondays
    total = pd.Series(walk(1500))
    closes = (total * np.cumprod(np.where(paid, 0.99, 1))).round(2)
    market = load({"close": closes, "RET": total.pct_change().round(6)})
    assert_allclose(market.adj_close[-1] / market.close[-1], 0.99**-6, rtol=2e-3)


def test_rows_that_the_file_leaves_out_are_no_actions(load):
    closes = pd.Series(walk(400)).round(2)
    kept = np.flatnonzero(np.arange(400) % 17)
    market = load({"PRC": closes, "RET": closes.pct_change().round(6)}, kept)
    assert_array_equal(market.adj_close, market.close)
    assert load({"close": closes, "prev_close": closes.shift()}, kept).adj_close is None


def test_an_action_inside_a_halt_counts(load):
    market = load({"close": CLOSES, "pre_close": [97, 100, 55, 55, 49, 49]}, [0, 1, 3, 4, 5])
    assert_allclose(market.adj_close[:, 0], [100, 110, 100, 100, 110])


def test_crsp_mid_quotes_missing_days_and_delistings(load):
    columns = {"PRC": [10, -11, None, 12, None], "VOL": [5, 0, -99, 5, None]}
    columns |= {"RET": ["C", 0.1, "B", 0.090909, None], "DLRET": [None] * 4 + [-0.25]}
    market = load(columns)
    assert_allclose(market.adj_close[:, 0], [10, 11, np.nan, 12, 9])
    assert_array_equal(market.volume[:, 0], [5, 0, np.nan, 5, np.nan])
    assert {"mid_quotes", "delisting_returns"} <= kinds(market)
    market = load({"PRC": [10, 11], "RET": [0, 0.1], "DLRET": ["S", -0.5]})
    assert_allclose(market.adj_close[:, 0], [10, 5.5])
    market = load({"DlyClose": [10, None, 12], "DlyRet": [0, 0.1, 0.090909]})
    assert_array_equal(market.adj_close, market.close)


def test_crsp_repeats_a_day_for_each_distribution(tmp_path):
    rows = ["20240102,50,", "20240103,47,1", "20240103,47,2", "20240103,47,2"]
    (tmp_path / "X.csv").write_text("\n".join(["date,PRC,DIVAMT", *rows]))
    assert listed(load_market(tmp_path / "X.csv")) == [(1, 1, 1, False), (1, 1, 2, False)]


PAID, SPLIT = [0, 0, 0, 0, 1, 0], [1, 1, 2, 1, 1, 1]
HALVED = [value / 2 for value in SPLIT_ONLY]


@pytest.mark.parametrize(
    ("columns", "applied"),
    [
        ({"close": CLOSES, "dividend": PAID, "split": SPLIT}, (False, False)),
        ({"close": CLOSES, "dividend": PAID, "split": ["", "", "2:1", "", "", ""]}, (False, False)),
        ({"close": CLOSES, "dividend": PAID, "split": [1, 1, 0.5, 1, 1, 1]}, (False, False)),
        ({"close": CLOSES, "adjClose": TOTAL, "divCash": PAID, "splitFactor": SPLIT}, (True, True)),
        ({"close": CLOSES, "adj_close": HALVED, "div": PAID, "split": SPLIT}, (True, False)),
        ({"Close": TOTAL, "Dividends": PAID, "Stock Splits": [0, 0, 2, 0, 0, 0]}, (True, True)),
        ({"Adj Close": TOTAL, "dividend": PAID, "split": SPLIT}, (True, True)),
        (
            {
                "PRC": CLOSES,
                "RET": pd.Series(TOTAL).pct_change(),
                "DIVAMT": PAID,
                "DlyFacPrc": SPLIT,
            },
            (True, True),
        ),
    ],
)
def test_actions_and_whether_the_prices_include_them(load, columns, applied):
    market = load(columns)
    assert listed(market) == [(2, 2, 0, applied[0]), (4, 1, 1, applied[1])]
    assert "vendor_actions" in kinds(market)


@pytest.mark.parametrize(("closes", "applied"), [(HALVED, False), (TOTAL, True)])
def test_norgate_by_its_unadjusted_close(load, closes, applied):
    market = load({"Close": closes, "Unadjusted Close": CLOSES, "Dividend": PAID})
    assert listed(market) == [(4, 1, 1, applied)]


def test_closes_that_never_fall_by_their_dividends_include_them(load):
    closes, due = walk(600), np.arange(600) % 20 == 19
    raw = closes * np.cumprod(np.where(due, 0.97, 1))
    assert not load({"close": raw, "dividend": due * raw * 0.03}).actions.applied.any()
    columns = {"close": closes, "dividend": due * closes * 0.03}
    assert load(columns).actions.applied.all()
    assert not load(columns, columns="dividend=dividend").actions.applied.any()


def test_closes_that_are_round_only_after_the_last_dividend_include_it(load):
    raw, days = walk(40).round(2), np.arange(40)
    paid = {"dividend": 0.31 * (days == 20)}
    assert not load({"close": raw} | paid).actions.applied.any()
    assert load(
        {"close": raw * np.where(days < 20, 1 - 0.31 / raw[19], 1)} | paid
    ).actions.applied.all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([2] * 6, "repeats from day to day"),
        ([0, -1, 0, 0, 0, 0], "line 3.*negative"),
        ([0, "two", 1, 0, 0, 0], "line 3.*not a number"),
    ],
)
def test_dividends_that_are_no_payments_are_refused(load, values, message):
    with pytest.raises(DataError, match=message):
        load({"close": CLOSES, "dividend": values})


def test_jquants_lacks_dividends(load):
    factors = [1, 1, 0.5, 1, 1, 1]
    first = {"Close": CLOSES, "AdjustmentFactor": factors}
    second = dict.fromkeys("OHLC", CLOSES) | {"AdjFactor": factors, "AdjC": HALVED}
    second |= {f"M{number}": 1 for number in range(30)}
    for columns in (first, first | {"AdjustmentClose": HALVED}, second):
        market = load(columns)
        assert market.lacks_dividends and listed(market) == [(2, 2, 0, columns is not first)]


def test_yfinances_fields_by_tickers_and_tickers_that_are_words():
    fields = {"Close": TOTAL, "Dividends": PAID, "Stock Splits": [0] * 6}
    frame = pd.DataFrame({(n, t): v for n, v in fields.items() for t in ("A", "DIV")}, weekdays(6))
    assert list(load_market(frame).actions.columns) == [0, 1]
    wide = pd.DataFrame({"DIV": CLOSES, "RET": TOTAL}, weekdays(6))
    assert load_market(wide).tickers == ("DIV", "RET")


def test_files_of_a_folder_may_know_different_things(tmp_path):
    pd.DataFrame({"close": CLOSES, "adj_close": HALVED}, weekdays(6)).to_csv(tmp_path / "A.csv")
    previous = [97, 100, 55, 55, 49, 49]
    pd.DataFrame({"close": CLOSES, "pre_close": previous}, weekdays(6)).to_csv(tmp_path / "B.csv")
    assert_allclose(load_market(tmp_path).adj_close.T, [HALVED, TOTAL])


@pytest.mark.parametrize(
    ("header", "amount", "shares"),
    [
        ("amount", 30, 3000),  # lots of 100, and thousands
        ("成交额", 30_300, 3000),
        ("Turnover", 300, 30),
        ("Turnover", 0.3, 30),
        ("成交额", 3, 3000),  # lots of 100, and ten thousands
        ("Turnover", 3, 30),  # pence and pounds
        ("amount", 3000, 300),
        ("Turnover", 1.7, 30),
    ],
)
def test_the_amount_shows_lots(load, header, amount, shares):
    market = load({"close": [10, 10], "vol": 30, header: amount})
    assert_array_equal(market.volume, [[shares]] * 2)
    assert ("volume_in_lots" in kinds(market)) == (shares != 30)


@pytest.mark.parametrize("days", [30, 300])
@pytest.mark.parametrize("before", [1200, 400])
def test_volume_adjusted_for_a_later_split_is_put_back(load, days, before):
    early = np.arange(days) < days // 2
    columns = {"Close": np.where(early, 90, 30), "Volume": np.where(early, before, 1200)}
    for knows in ({"Adjusted_close": 30}, {"split": np.where(np.arange(days) == days // 2, 3, 1)}):
        market = load(columns | knows)
        assert_allclose(market.close * market.volume, 36_000)
        assert ("adjusted_volume" in kinds(market)) == (before == 1200)


def test_frames_take_dividends_and_keep_what_they_know():
    close = pd.DataFrame({"A": CLOSES}, weekdays(6))
    paid = pd.DataFrame({"A": PAID}, weekdays(6))
    market = Market.from_frames(close, dividends=paid, zone="Asia/Tokyo", vouched=True)
    assert listed(market) == [(4, 1, 1, False)]
    renamed = market.replace(name="Other")
    assert listed(renamed) == listed(market) and renamed.vouched and renamed.zone == "Asia/Tokyo"
    bare = market.replace(dividends=None)
    assert bare.fingerprint == Market.from_frames(close, vouched=True).fingerprint
    assert bare.fingerprint != Market.from_frames(close).fingerprint
    total = market.replace(adj_close=close.assign(A=TOTAL))
    assert listed(total) == [(4, 1, 1, True)] and not total.vouched
    long = pd.DataFrame({"ex_date": ["2024-01-02"], "ticker": "a", "amount": 3})
    assert listed(market.replace(dividends=long)) == [(1, 1, 3, False)]


def test_an_actions_table_corrects_the_vendor(tmp_path):
    frame = pd.DataFrame({"ticker": "A", "close": CLOSES, "dividend": PAID, "split": SPLIT})
    frame.set_axis(weekdays(6)).to_csv(tmp_path / "prices.csv")
    (tmp_path / "actions.csv").write_text("date,ticker,dividend\n2024-01-05,A,2\n")
    assert listed(load_market(tmp_path)) == [(2, 2, 0, False), (4, 1, 2, False)]
    (tmp_path / "actions.csv").write_text("date,ticker,dividend\n2024-01-05,A,#REF!\n")
    with pytest.raises(DataError, match="#REF!"):
        load_market(tmp_path)


def test_all_of_it_survives_saving(load, tmp_path):
    early = np.arange(30) < 15
    frames = {"close": np.where(early, 90, 30), "adj_close": 30, "volume": 100}
    frames = {name: pd.DataFrame({"A": own}, weekdays(30)) for name, own in frames.items()}
    markets = [
        load({"close": CLOSES, "CFACPR": [2, 2, 1, 1, 1, 1]}),
        load({"close": CLOSES, "adj_close": HALVED, "dividend": PAID, "split": SPLIT}),
        Market.from_frames(**frames, zone="+09:00"),
    ]
    for number, market in enumerate(markets):
        (folder := tmp_path / str(number)).mkdir()
        save_market(market, folder)
        again = load_market(folder)
        for name in ("fingerprint", "vouched", "lacks_dividends", "zone"):
            assert getattr(again, name) == getattr(market, name)


def test_splits_keep_every_row_and_read_spelled_ratios():
    ratios = ["2:1", "2", "1-for-10", "3 for 2", "1", "5/4"]
    splits = pd.DataFrame({"date": "2024-01-03", "ticker": "A", "ratio": ratios})
    market = Market.from_frames(pd.DataFrame({"A": CLOSES}, weekdays(6)), splits=splits)
    assert list(market.splits.values) == [0.1, 1, 1.25, 1.5, 2, 2]
