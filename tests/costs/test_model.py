from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from flytrader.brains.settings import Settings
from flytrader.core.errors import BrainError, DataError, SettingsError
from flytrader.core.settings.general import COST_PRESETS, Costs
from flytrader.core.settings.rules import PUBLISHED, REALISTIC, Rules
from flytrader.costs.model import charges_of
from flytrader.costs.universe import universe_of
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import ALWAYS, PRICE_FIELDS, Quotes
from tests.data.small_markets import days, ragged_market, small_market

TABLES = ("half_spread", "illiquidity", "square_root", "volatility")
TABLES += ("commission", "sell_tax", "borrow", "turnover")


def priced(market, rules=REALISTIC, **costs):
    return charges_of(panel_of(market, rules), Settings(rules=rules, costs=Costs(**costs)))


def three_stocks(**others):
    return small_market(np.full((4, 3), 10), **{"volume": np.full((4, 3), 1e5)} | others)


def quotes(*rows):
    """From (day or None, column, spread, in trading hours)."""
    offsets, columns, spreads, in_hours = zip(*rows, strict=True)
    dates = np.array([ALWAYS if day is None else days(day)[0] for day in offsets])
    return Quotes(dates, np.array(columns), np.array(spreads), np.array(in_hours))


def test_the_first_day_assumes_two_percent_volatility():
    charges, notes = priced(small_market([10, 10], volume=[400_000, 400_000]))
    assert_allclose(charges.half_spread[0], 0.043 * 0.0001 ** (1 / 3) / 2)
    assert_allclose(charges.illiquidity.ravel(), [0.02 / 4e6, 0])
    assert (charges.turnover[0, 0], charges.participation) == (4e6, 0.1)
    assert notes[0].startswith("Spreads are estimated")


@pytest.mark.parametrize("invariant", [True, False])
def test_realistic_tables_match_pandas(invariant):
    market = replace(ragged_market(3), spreads=None)
    priced(market, Rules(invariant_spreads=not invariant))  # it shares the panel
    panel = panel_of(market, REALISTIC)
    charges, _ = priced(market, Rules(invariant_spreads=invariant))
    returns, turnover = pd.DataFrame(panel.returns), pd.DataFrame(panel.turnover)
    median = turnover.rolling(60, 1).median().ffill()
    assert_array_equal(charges.turnover, median.fillna(np.inf))

    traded = turnover.replace(0, nan)
    amihud = (returns.abs() / traded).rolling(60, 1).mean()
    assert_allclose(charges.illiquidity, amihud.fillna(0.02 / traded).ffill().fillna(1))

    bar = [pd.DataFrame(getattr(market, name)[panel.market_rows]) for name in PRICE_FIELDS[:4]]
    gaps = [(a - b).abs() for a in bar for b in bar] + [bar[3].diff().abs()]
    smallest = np.fmin.reduce([gap.replace(0, nan) for gap in gaps]) / bar[3]
    tick = smallest.rolling(60, 1).min().fillna(0)
    sigma, millions = returns.rolling(60, 2).std().ffill().fillna(0.02), median / 1e6
    assert_allclose(charges.volatility, sigma)
    spread = 0.043 * np.cbrt(sigma**2 / millions) if invariant else 0.18 * sigma / millions**0.5
    assert (tick > spread).any(axis=None) and (tick < spread).any(axis=None)
    expected = np.maximum(spread, tick).clip(0.0001, 0.05).fillna(0.05) / 2
    assert_allclose(charges.half_spread, expected)


def test_published_tables():
    market = replace(ragged_market(3), spreads=None)
    panel, (charges, _) = panel_of(market, PUBLISHED), priced(market, PUBLISHED)
    assert_array_equal(charges.illiquidity, panel.illiquidity(np.arange(259)))
    assert np.isnan(charges.illiquidity[:30]).all()
    daily, _ = priced(market, PUBLISHED.model_copy(update={"dated_spreads": True}))
    medians = np.nanmedian(np.where(np.isnan(panel.close), nan, daily.half_spread), axis=0)
    assert_array_equal(charges.half_spread, [medians])
    assert (charges.turnover.item(), charges.basket_borrow) == (np.inf, 0)
    assert not charges.actual_size
    assert (charges.square_root.item(), charges.participation) == (0, np.inf)


def test_a_stock_without_turnover_pays_the_caps():
    charges, _ = priced(three_stocks(volume=np.tile([nan, 0, 1e9], (4, 1))))
    assert charges.half_spread[-1].tolist() == [0.025, 0.025, 0.00005]
    assert (charges.illiquidity[-1, :2] >= charges.max_impact).all()


def test_quotes():
    market = three_stocks(
        spreads=quotes(
            (None, 0, 0.002, False),
            (1, 0, 0.08, False),
            (1, 1, 0.006, True),
            (2, 0, 0.004, True),
            (9, 1, 0.010, True),
        )
    )
    charges, notes = priced(market)
    expected = [
        [0.001, 0.043 * 0.0004 ** (1 / 3) / 2],
        [0.001, 0.003],
        [0.002, 0.003],
        [0.002, 0.003],
    ]
    assert_allclose(charges.half_spread[:, :2], expected)
    assert "2 of the 3 stocks" in notes[0]
    charges, notes = priced(market, PUBLISHED)
    assert_allclose(charges.half_spread, [[0.002, 0.005, 0.0035]])
    assert notes == ()
    assert priced(market, half_spread={"B": 0.2})[0].half_spread[2, :2].tolist() == [0.002, 0.2]


def test_quotes_replace_volume_for_the_spread():
    spreads = quotes((None, 0, 0.002, True), (1, 1, 0.004, True))
    charges, _ = priced(small_market([[5, nan], [5, 5]], spreads=spreads), impact=0)
    assert charges.half_spread[1].tolist() == [0.001, 0.002]


def test_without_volume_one_error_names_every_remedy():
    market = small_market([5, 6])
    remedies = "no volume.*min_turnover=0.*costs.impact.*costs.half_spread.*--costs none"
    for costs in ({}, {"impact": 0}, {"half_spread": 0.001}):
        with pytest.raises(DataError, match=remedies):
            priced(market, **costs)
    with pytest.raises(DataError, match=remedies):
        universe_of(panel_of(market, REALISTIC), Costs())
    for costs in ({"impact": 0, "half_spread": 0.001}, {"impact_scale": 0, "spread_scale": 0}):
        charges, notes = priced(market, **costs)
        assert charges.turnover.item() == np.inf
        assert notes == ("The market has no volume, so orders of any size fill in a day.",)


def test_no_costs():
    charges, notes = priced(small_market([5, 6]), **COST_PRESETS["none"])
    assert [getattr(charges, name).item() for name in TABLES] == [0] * 7 + [np.inf]
    assert (charges.basket_fee, charges.basket_borrow, notes) == (0, 0, ())


def test_tables_by_ticker():
    charges, notes = priced(
        three_stocks(),
        commission={"A": 0.002, "ZZ": 0.01},
        sell_tax={"B": 0, "*": 0.005},
        borrow={"A": 0.5, "*": 0.01},
        impact={"C": 0.01},
    )
    assert charges.commission.tolist() == [[0.002, 0.001, 0.001]]
    assert charges.sell_tax.tolist() == [[0.005, 0, 0.005]]
    assert_allclose(charges.illiquidity[0], [2e-8, 2e-8, 1e-6])
    assert charges.square_root.tolist() == [[0.5, 0.5, 0]]
    assert charges.basket_borrow == 0.01
    assert "costs.commission names tickers that the market lacks: ZZ." in notes
    with pytest.raises(SettingsError, match="none of them"):
        priced(three_stocks(), commission={"a": 0.002, "*": 0})


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lambda market: 0, [[0]]),
        (lambda market: [0.01, 0.02, nan], [[0.01, 0.02, 0.001]]),
        (lambda market: pd.Series({"C": 0.03, "A": 0.01}), [[0.01, 0.001, 0.03]]),
        (lambda market: market.close / 1000, [[0.01] * 3] * 3),
        (lambda market: market.frame("close") / 1000, [[0.01] * 3] * 3),
        (
            lambda market: pd.DataFrame(
                {"B": [0.03, 0.02]}, pd.DatetimeIndex(["2024-01-04", "2024-01-02"], tz="Asia/Tokyo")
            ),
            [[0.001, rate, 0.001] for rate in (0.001, 0.02, 0.03)],
        ),
    ],
)
def test_models(model, expected):
    holiday = np.full((4, 3), 1e5) * [[1], [0], [1], [1]]
    table = priced(three_stocks(volume=holiday), commission=model)[0].commission
    assert table.tolist() == expected
    assert table.dtype == np.float64 and table.flags.c_contiguous and not table.flags.writeable


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda market: 1 / 0, "ZeroDivisionError"),
        (lambda market: None, "it is None"),
        (lambda market: "cheap", "Return a number"),
        (lambda market: [0.01, 0.02], r"shape is \(2,\)"),
        (lambda market: nan, "no value"),
        (lambda market: [0.01, -0.01, 0], "implausible"),
        (lambda market: market.close, "implausible"),
        (lambda market: pd.Series([0.01] * 3), "none of them"),
        (lambda market: pd.DataFrame({"A": [0.01]}), "not dates"),
    ],
)
def test_faulty_models(model, message):
    with pytest.raises(BrainError, match=f"(?s)costs.commission.*{message}"):
        priced(three_stocks(), commission=model)


def test_runs_share_tables_and_call_a_model_once():
    market, calls = ragged_market(0), []

    def model(seen):
        calls.append(seen)
        return seen.frame("close") * 0 + 0.002

    first, _ = priced(market, commission=model)
    second, _ = priced(market, Rules(basket_borrow=False), commission=model, spread_scale=2)
    assert [seen.fingerprint for seen in calls] == [market.fingerprint]
    for name in ("half_spread", "illiquidity", "volatility", "commission", "turnover"):
        assert getattr(first, name) is getattr(second, name)
    assert (first.basket_borrow, second.basket_borrow, second.spread_scale) == (0.03, 0, 2)


def known_until(market, day, rules):
    """Every daily table of the panel, the universe and the costs, up to that day."""
    panel = panel_of(market, rules)
    universe, (charges, _) = universe_of(panel, Costs()), priced(market, rules)
    tables = [panel.close, panel.fill_prices("next_open"), panel.returns, panel.turnover]
    tables += [panel.known_fx_rate, panel.known_benchmark, universe.eligible]
    tables += [universe.market_return, universe.basket_return]
    tables += [np.broadcast_to(getattr(charges, name), panel.close.shape) for name in TABLES]
    return [table[panel.dates <= day].tobytes() for table in tables]


@pytest.mark.parametrize("row", [0, 1, 45, 80, 89, 149, 150, 199])
def test_nothing_looks_ahead(row):
    market, other = ragged_market(4), ragged_market(5)
    day = market.dates[row]
    futures = {
        name: np.vstack([getattr(market, name)[: row + 1], getattr(other, name)[row + 1 :]])
        for name in PRICE_FIELDS
    }
    whole = known_until(market, day, REALISTIC)
    assert known_until(market.until(day), day, REALISTIC) == whole
    assert known_until(replace(market, **futures), day, REALISTIC) == whole


@pytest.mark.parametrize("switch", ["raw_turnover", "dated_spreads"])
def test_the_published_rules_are_seen_to_look_ahead(switch):
    market, rules = ragged_market(4), Rules(**{switch: False})
    day = market.dates[149]
    assert known_until(market.until(day), day, rules) != known_until(market, day, rules)
