"""Dividends are paid once, or the file is refused with the options that settle it."""

import numpy as np
import pandas as pd
import pytest

from flytrader import DataError, Market, Rules, load_market
from flytrader.data.panel.panel import panel_of

BARS = ["open", "high", "low", "close"]
HEADERS = ["dividend", "Dividends", "DIVIDENDS", "factor", "Adj_Factor"]


def traded(seed, stocks=1, payments=12, share=0.004, own_noise=0.008, shared_noise=0.0):
    """Bars in cents, with each dividend as `cash` and as a step in `level`, which ends at 1."""
    rng, count = np.random.default_rng(seed), 63 * payments + 20
    due, nights = np.arange(count) % 63 == 40, rng.normal(0, shared_noise, count)
    frames = []
    for stock in range(stocks):
        days = rng.normal(0, 0.01, count)
        moves = nights + rng.normal(0, own_noise, count) + days + np.log(1 - share * due)
        close = 60 * np.exp(moves.cumsum())
        opens, close = (close / np.exp(days)).round(2), close.round(2)
        cash = (np.roll(close, 1) * share * due).round(2)
        level = np.cumprod(1 / (1 - cash / np.roll(close, 1)))
        prices = opens, np.maximum(opens, close), np.minimum(opens, close), close
        columns = {"date": pd.bdate_range("2020-01-01", periods=count), "ticker": f"S{stock}"}
        columns |= dict(zip(BARS, prices, strict=True)) | {"cash": cash, "level": level / level[-1]}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def scaled(frame, by):
    return frame.assign(**{name: frame[name] * by for name in BARS})


def reading(frame, header, **options):
    is_factor = "factor" in header.lower()
    given = frame.rename(columns={"level" if is_factor else "cash": header})
    try:
        market = load_market(given, **options)
    except DataError as error:
        name = "factor" if is_factor else "dividend"
        assert f"{name}=none" in str(error) and f"{name}={header}" in str(error)
        return "refused"
    is_paid = market.vouched or (market.actions is not None and not market.actions.applied.any())
    return "raw" if is_paid else "adjusted"


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("payments", [2, 12])
def test_small_dividends_of_one_stock(header, payments):
    frames = [traded(seed, payments=payments) for seed in range(8)]
    raw = [reading(frame, header) for frame in frames]
    assert "adjusted" not in raw and raw.count("raw") >= 6
    for frame in frames:
        for level in (frame["level"], frame["level"] / frame["level"][0]):
            assert reading(scaled(frame, level), header) == "adjusted"


@pytest.mark.parametrize("header", HEADERS)
def test_many_stocks_gaps_settle_what_decimals_do_not(header):
    frame = traded(0, stocks=20)
    assert reading(scaled(frame, 0.731), header) == "raw"
    assert (
        reading(scaled(frame, frame["level"]).round(dict.fromkeys(BARS, 2)), header) == "adjusted"
    )


def levels_of(frame):
    """Back from the last day or on from the first, by the close before the ex-day or by its own."""
    for level in (frame["level"], (1 + frame["cash"] / frame["close"]).cumprod()):
        yield from (level / level.iloc[-1], level / level.iloc[0])


@pytest.mark.parametrize("unit", [0.01, 1])
def test_rounding_leaves_a_trace_where_the_gaps_say_little(unit):
    raw = []
    for seed in range(6):
        frame, by = traded(seed, payments=24, own_noise=0.03), unit / 0.01
        frame = scaled(frame, by).assign(cash=frame["cash"] * by)
        decimals = dict.fromkeys(BARS, 0 if unit == 1 else 2)
        raw.append(reading(frame.round(decimals), "dividend"))
        for level in levels_of(frame):
            rounded = scaled(frame, level).round(decimals).assign(level=level)
            assert reading(rounded, "dividend") == reading(rounded, "factor") == "adjusted"
    assert "adjusted" not in raw and raw.count("raw") >= 5


def test_coarse_ticks_are_no_trace_of_rounding():
    # Scaled by 100 / 101, the ticks that turn up twice are those that end in 50.
    frame = traded(0, payments=1, share=0.01, own_noise=0.05)
    frame[BARS] = (frame[BARS] * 100 / frame["close"][39]).round() * 50
    assert reading(frame.assign(cash=np.where(frame["cash"] > 0, 50, 0)), "dividend") == "raw"


def test_nor_are_whole_yen_that_were_divided_by_a_split():
    # Scaled by 200 / 203, the cents that turn up twice are every other third of a yen.
    frame = traded(0, payments=1, share=0.01, own_noise=0.05)
    frame[BARS] = ((frame[BARS] * 600 / frame["close"][39]).round() / 3).round(2)
    assert reading(frame.assign(cash=np.where(frame["cash"] > 0, 3, 0)), "dividend") != "adjusted"


def test_a_rise_on_the_ex_days_is_no_proof_of_adjustment():
    frame = traded(0, share=-0.004, own_noise=0.002)
    assert reading(frame.assign(cash=-frame["cash"]), "dividend") == "refused"


def test_raw_prices_seldom_show_a_trace_by_chance():
    readings = [reading(traded(seed, own_noise=0.03), "dividend") for seed in range(40)]
    assert "adjusted" not in readings and readings.count("refused") <= 4


def test_stocks_that_move_together_are_one_witness():
    frame = traded(0, stocks=30, payments=3, own_noise=0.001, shared_noise=0.01)
    assert reading(scaled(frame, 0.731), "dividend") == "refused"


@pytest.mark.parametrize(("name", "header"), [("dividend", "Dividends"), ("factor", "factor")])
def test_the_options_settle_an_open_case(name, header):
    frame = scaled(traded(0, payments=3), 0.731)
    assert reading(frame, header) == "refused"
    assert reading(frame, header, columns={name: header}) == "raw"
    assert reading(frame, header, columns={name: "none"}) == "adjusted"


def test_no_refusal_beside_another_adj_close_or_over_a_trifle():
    frame = scaled(traded(0, payments=3), 0.731)
    assert reading(frame.assign(adj_close=frame["close"] / 2), "dividend") == "raw"
    assert reading(frame.assign(cash=frame["cash"] / 50), "dividend") != "refused"


def test_closes_that_fall_at_a_split_are_raw():
    frame = traded(0, payments=3)
    frame = scaled(frame, np.where(frame.index < 70, 0.731, 0.731 / 2))
    assert reading(frame.assign(split=np.where(frame.index == 70, 2, 1)), "dividend") == "raw"


def test_qlibs_factor_leads_back_to_cents():
    frame = traded(0, payments=3)
    frame["level"] /= frame["level"][0] * frame["close"][0]
    frame = scaled(frame, frame["level"]).astype(dict.fromkeys([*BARS, "level"], "float32"))
    assert reading(frame, "factor") == "adjusted"


def test_yfinances_spelling_settles_nothing_alone():
    frame, titles = traded(0, payments=3), {name: name.title() for name in BARS}
    adjusted = scaled(frame, frame["level"])
    assert reading(adjusted.rename(columns=titles), "Dividends") == "adjusted"
    assert reading(scaled(frame, 0.731).rename(columns=titles), "Dividends") == "refused"
    assert reading(frame.rename(columns=titles), "Dividends") == "refused"


def split_adjusted(frame, row, ratio):
    by = np.where(frame.index < row, 1 / ratio, 1)
    return scaled(frame, by).assign(cash=frame["cash"] * by)


@pytest.mark.parametrize("ratio", [1.5, 4, 7])
def test_yahoos_close_is_raw_though_it_is_divided_by_a_split(ratio):
    for seed in range(4):
        frame = split_adjusted(traded(seed), 600, ratio).astype(dict.fromkeys(BARS, "float32"))
        assert reading(frame.rename(columns={n: n.title() for n in BARS}), "Dividends") == "raw"


@pytest.mark.parametrize("ratio", [3, 5, 10])
def test_a_split_on_the_last_ex_day_is_no_adjustment_for_dividends(ratio):
    for seed in range(4):
        frame = traded(seed, share=0.006)
        yen = scaled(frame, 100).assign(cash=frame["cash"] * 100).round(dict.fromkeys(BARS, 0))
        last = np.flatnonzero(frame["cash"])[-1]
        assert reading(split_adjusted(yen, last, ratio), "dividend") == "raw"


def test_qlibs_factor_may_have_six_decimals():
    for seed in range(4):
        frame = traded(seed, payments=3)
        frame["level"] /= frame["level"][0] * 25
        frame = scaled(frame, frame["level"]).round(dict.fromkeys([*BARS, "level"], 6))
        assert reading(frame, "factor") == "adjusted"


def test_a_factors_rounding_does_not_turn_it_upside_down():
    for seed in range(12):
        frame = traded(seed, share=0.01)
        factor = (frame["close"] * frame["level"]).round(2) / frame["close"]
        market = load_market(frame[["date", "ticker", *BARS]].assign(adj_factor=factor))
        ratio = market.adj_close[:, 0] / market.close[:, 0]
        assert ratio[-1] / ratio[0] == pytest.approx(1 / frame["level"][0], rel=0.002)


def test_an_adj_close_that_equals_the_close_leaves_it_to_the_gaps():
    for seed in range(4):
        frame = traded(seed)
        frame = scaled(frame, frame["level"]).round(dict.fromkeys(BARS, 2))
        assert reading(frame.assign(adj_close=frame["close"]), "dividend") != "raw"
        frame = traded(seed).round(dict.fromkeys(BARS, 2))
        assert reading(frame.assign(adj_close=frame["close"]), "dividend") != "adjusted"
        frame = traded(seed, share=0.015)
        assert reading(frame.assign(adj_close=frame["close"]), "dividend") == "raw"


@pytest.mark.parametrize("source", ["folder", "frames", "replace"])
def test_an_actions_table_beside_an_adj_close_is_paid_once(tmp_path, source):
    frame = traded(0, payments=4, share=0.02)
    listed = frame.loc[frame["cash"] > 0, ["date", "ticker"]].assign(dividend=frame["cash"])
    close = frame.set_index("date")["close"].rename("S0")
    total = close * frame["level"].to_numpy()

    def growth(adj_close, actions):
        if source == "folder":
            prices = pd.DataFrame({"ticker": "S0", "close": close, "adj_close": adj_close})
            prices.to_csv(tmp_path / "prices.csv")
            actions.to_csv(tmp_path / "actions.csv", index=False)
            market = load_market(tmp_path)
        elif source == "frames":
            market = Market.from_frames(close, adj_close=adj_close, actions=actions)
        else:
            market = Market.from_frames(close).replace(adj_close=adj_close, actions=actions)
        levels = panel_of(market, Rules()).close[:, 0]
        return levels[-1] / levels[0] / (total.iloc[-1] / total.iloc[0])

    assert growth(total, listed) == pytest.approx(1)
    assert growth(close, listed) == pytest.approx(1, abs=0.003)  # it knows only of splits
    assert growth(total, listed.assign(applied=False)) == pytest.approx(1.02**4, abs=0.005)


def test_an_actions_table_that_repeats_yfinances_dividends_does_not_pay_them_again(tmp_path):
    frame = traded(0, payments=3, share=0.02)
    history = scaled(frame, frame["level"]).rename(columns={"cash": "Dividends"})
    history.drop(columns="level").assign(**{"Stock Splits": 0}).to_csv(tmp_path / "prices.csv")
    listed = frame.loc[[40, 103, 110], ["date", "ticker"]]
    listed.assign(dividend=1.2, applied=["", "false", ""]).to_csv(tmp_path / "actions.csv")
    assert load_market(tmp_path).actions.applied.tolist() == [True, False, False, True]
