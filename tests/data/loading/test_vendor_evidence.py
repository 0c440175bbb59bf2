"""Nothing is applied twice, and no column is trusted further than its figures and headers allow."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flytrader import DataError, Market, Rules, load_market
from flytrader.data.loading.save import save_market
from flytrader.data.panel.panel import Panel

DAYS = pd.bdate_range("2024-01-01", periods=300, name="date")
ROW = np.arange(len(DAYS))
TOTAL = pd.Series(40 * np.exp(np.cumsum(np.random.default_rng(3).normal(0, 0.01, len(DAYS)))), DAYS)
DUE = ROW % 63 == 40
FACTOR = np.cumprod(np.where(DUE, 1.02, 1))
RAW = TOTAL / FACTOR
CASH = DUE * RAW * 0.02
HALVED = TOTAL * np.where(ROW < 100, 1, 0.5)


def bars(close, total=TOTAL, **others):
    """Each opens near the last close, but for what `total` does not show."""
    opens = close / (total / total.shift()).fillna(1) ** 0.8
    high, low = np.maximum(opens, close), np.minimum(opens, close)
    return pd.DataFrame({"Open": opens, "High": high, "Low": low, "Close": close} | others)


def assert_earns(market, total=TOTAL):
    close = Panel(market, Rules()).close[:, 0]
    assert_allclose(close / close[0], total / total.iloc[0], rtol=1e-4)


@pytest.mark.parametrize("form", ["{}_{}", "{1}_{0}", "{} ({})", "{1}.{0}"])
def test_headers_count_in_flattened_tables(form):
    def flat(fields):
        return load_market(
            pd.DataFrame({form.format(n, t): v for n, v in fields.items() for t in ("AA", "BB")})
        )

    assert_earns(flat({"Close": TOTAL, "Dividends": CASH, "Stock Splits": 0}))
    assert_earns(flat({"Adj Close": TOTAL, "dividend": CASH}))
    assert flat({"Close": HALVED, "CFACPR": np.where(ROW < 100, 2, 1)}).lacks_dividends


def test_a_ticker_is_no_vendors_mark():
    frame = pd.DataFrame({(n, t): TOTAL for n in ("Close", "Open") for t in ("VA", "ADJC")})
    market = load_market(frame.join(pd.DataFrame({("factor", "VA"): TOTAL * 0 + 1})))
    assert not market.lacks_dividends


@pytest.mark.parametrize("lag", [-1, 1, 15, 50])
@pytest.mark.parametrize("knows", [{"adj_close": TOTAL}, {"RET": TOTAL.pct_change().round(6)}])
def test_dividends_listed_off_their_ex_days_are_paid_once(knows, lag):
    assert_earns(load_market(bars(RAW, dividend=CASH.shift(lag), **knows)))


def test_frames_pay_dividends_listed_on_pay_dates_once():
    close, adjusted, paid = (own.to_frame("A") for own in (RAW, TOTAL, CASH.shift(15)))
    paid.iloc[3] = 0.7  # it went ex before the first day
    assert_earns(Market.from_frames(close, adj_close=adjusted, dividends=paid))


def test_a_missed_dividend_takes_no_others_step():
    adjusted = TOTAL / np.where(ROW >= 166, 1.02, 1)
    assert_earns(load_market(bars(RAW, adj_close=adjusted, dividend=CASH)))


@pytest.mark.parametrize("header", ["adj_factor", "factor"])
@pytest.mark.parametrize("close", [RAW, TOTAL])
def test_a_factor_for_dividends_adjusts_only_raw_closes(header, close):
    market = load_market(bars(close, **{header: FACTOR}))
    assert_earns(market)
    assert market.vouched == (close is RAW)


def test_a_factor_that_the_closes_leave_in_doubt():
    close = pd.Series(40 * (1 + 0.01 * (ROW % 2 == 0) * ~DUE) * (1 + 0.002 * ROW), DAYS)
    close[DUE] = close.shift()[DUE]
    frame = pd.DataFrame({"close": close, "adj_factor": np.cumprod(np.where(DUE, 1.015, 1))})
    with pytest.raises(DataError, match="factor=none"):
        load_market(frame)
    assert load_market(frame, columns="factor=adj_factor").vouched
    with pytest.raises(DataError, match="factor=none"):
        load_market(frame.rename(columns={"adj_factor": "factor"}))


@pytest.mark.parametrize("days", [45, 110, 300])
@pytest.mark.parametrize("close", [RAW, TOTAL])
def test_yfinances_dividends_without_its_splits(close, days):
    assert_earns(load_market(bars(close, Dividends=CASH)[:days]), TOTAL[:days])


def test_a_flag_is_no_cash():
    with pytest.raises(DataError, match=r"like a flag.*dividend=none"):
        load_market(bars(TOTAL, dividend=DUE * 1))
    assert_earns(load_market(bars(RAW, adj_close=TOTAL, dividend=DUE * 1)))
    fallen = pd.DataFrame({"close": 40 - np.cumsum(DUE), "dividend": DUE * 1}, DAYS)
    assert not load_market(fallen).actions.applied.any()


@pytest.mark.parametrize("header", ["Return", "ret", "pct_chg"])
def test_returns_that_repeat_the_closes_vouch_only_beside_a_vendors_mark(header):
    frame = bars(HALVED, Volume=1e6, **{header: HALVED.pct_change()})
    assert_earns(load_market(frame))
    assert_earns(load_market(frame.assign(PERMNO=10001)), HALVED)


@pytest.mark.parametrize("limit", [0.2, 0.0173])
def test_a_clipped_return_erases_no_crash(limit):
    close = TOTAL * np.where(ROW < 100, 1, 0.65)
    frame = pd.DataFrame({"close": close, "ret": close.pct_change().clip(-limit, limit)})
    assert load_market(frame).adj_close is None


@pytest.mark.parametrize("falls", [None, 100, 101])
def test_a_benchmarks_step_that_nobody_was_paid(falls):
    close = np.where((falls or len(ROW)) > ROW, 100, 80)
    total = close * np.where(ROW < 100, 0.8, 1)
    benchmark = pd.DataFrame({"close": close, "adj_close": total}, DAYS)
    market = Market.from_frames(TOTAL.to_frame("A"), benchmark=benchmark)
    assert_allclose(market.benchmark.values, total if falls else 80)
    assert any(finding.kind == "unpaid_jump" for finding in market.findings) == (not falls)


@pytest.mark.parametrize(
    ("ticker", "currency", "shares", "doubted"),
    [
        ("A", "GBp", 500, False),
        ("A", "GBP", 500, True),
        ("A", None, 500, True),
        ("A", "CNY", 50_000, False),
        ("600000", None, 50_000, False),
    ],
)
def test_only_chinas_amounts_are_in_ten_thousands(ticker, currency, shares, doubted):
    frame = bars(TOTAL, Volume=500, Turnover=5 * TOTAL, ticker=ticker)
    market = load_market(frame, currency=currency)
    assert_array_equal(market.volume, shares)
    assert any(finding.kind == "doubtful_currency" for finding in market.findings) == doubted


@pytest.mark.parametrize(("until", "shares"), [(len(ROW), 5000), (100, 500)])
def test_lots_of_ten_last_and_a_split_of_ten_does_not(until, shares):
    amount = 500 * TOTAL * np.where(until > ROW, 10, 1.2)
    assert_array_equal(load_market(bars(TOTAL, Volume=500, amount=amount)).volume, shares)


def test_a_return_of_zero_on_a_crash_is_a_blank():
    close = TOTAL * np.where(ROW < 100, 1, 0.63)
    returns = close.pct_change().mask(ROW == 100, 0).round(6)
    assert_earns(load_market(pd.DataFrame({"close": close, "ret": returns})), close)


def test_lots_of_ten_beside_raw_closes():
    frame = bars(RAW, adj_close=TOTAL, Volume=500, amount=5000 * RAW)
    assert_array_equal(load_market(frame).volume, 5000)


@pytest.mark.parametrize("ratios", [[2], [2, 2], [1.25, 1.6]])
@pytest.mark.parametrize(
    ("given", "traded"),
    [
        (1000 + ROW, (1000 + ROW) * TOTAL / HALVED / 2),
        (1000 * TOTAL / HALVED, 1000 * TOTAL / HALVED),
        (1000, 1000),
    ],
)
def test_volume_at_a_split_from_its_own_file(tmp_path, given, traded, ratios):
    bars(HALVED, Volume=given, ticker="A").to_csv(tmp_path / "prices.csv")
    splits = pd.DataFrame({"date": DAYS[100], "ticker": "A", "ratio": ratios})
    splits.to_csv(tmp_path / "splits.csv", index=False)
    assert_allclose(load_market(tmp_path).volume[:, 0], traded)


@pytest.mark.parametrize("knows", ["splits", "adj_close"])
def test_a_saved_market_keeps_its_volume_without_being_told(tmp_path, knows):
    splits = pd.DataFrame({"date": [DAYS[100]], "ticker": "A", "ratio": 2})
    close, part = HALVED.to_frame("A"), splits if knows == "splits" else TOTAL.to_frame("A")
    market = Market.from_frames(close, volume=close * 0 + 1000 + ROW[:, None], **{knows: part})
    save_market(market, tmp_path)
    (tmp_path / "market.toml").write_text('name = "Saved"\ncurrency = "USD"\n')
    assert load_market(tmp_path).fingerprint == market.fingerprint


@pytest.mark.parametrize("header", ["splitFactor", "AdjustmentFactor", "DlyFacPrc"])
def test_no_split_is_inferred_against_a_vendors_factor(header):
    frame = bars(HALVED / FACTOR, Volume=1e6, divCash=CASH * HALVED / TOTAL)
    assert_earns(load_market(frame.assign(**{header: 1})), HALVED)
    assert_earns(load_market(frame.assign(**{header: np.where(ROW == 100, np.nan, 1)})))


def test_a_vendors_factor_leaves_spikes_and_yahoos_says_nothing():
    spiked = bars(TOTAL * np.where(ROW == 100, 20, 1), Volume=1e6, splitFactor=1)
    assert np.isnan(Panel(load_market(spiked), Rules()).close[100, 0])
    assert_earns(load_market(bars(HALVED, Volume=1e6, **{"Stock Splits": 0})))
