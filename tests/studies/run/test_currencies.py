"""Accounts in other currencies than the dollar, and benchmarks that the user chooses."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from currency_converter import CURRENCY_FILE
from pytest import approx

import flytrader as ft
from flytrader.core.errors import DataError, SettingsError
from flytrader.data.panel import exchange
from flytrader.data.synthetic.simulated import exchangeable_market
from tests.hand_made import market as small_market
from tests.hand_made import run, table

DAYS = pd.bdate_range("2022-01-03", periods=400, name="date")
PER_EURO = pd.read_csv(CURRENCY_FILE, index_col=0, parse_dates=True).sort_index().assign(EUR=1.0)
QUICK = {"luck.draws": 0, "luck.seeds": 0}
YEN = QUICK | {"ledger.currency": "JPY"}


def per(unit, currency, days=DAYS):
    return (PER_EURO[currency] / PER_EURO[unit]).reindex(days, method="ffill")


def frames(days=DAYS, scale=150):
    market, tickers = exchangeable_market(0, 14, len(days)), [f"{n}.T" for n in range(7201, 7215)]
    return {
        name: pd.DataFrame(getattr(market, name), days, pd.Index(tickers, name="ticker"))
        * (1 if name == "volume" else scale)
        for name in ("open", "high", "low", "close", "volume")
    }


def tokyo(days=DAYS, currency="JPY", **others):
    return ft.Market.from_frames(**frames(days), currency=currency, **others)


def write_prices(path, days=DAYS):
    prices = pd.DataFrame({name: frame.stack() for name, frame in frames().items()})
    prices.loc[: days[-1]].to_csv(path)
    return path


def mix(days=DAYS):
    weights = np.random.default_rng(0).dirichlet(np.ones(15), len(days[70::20]))[:, 1:]
    return pd.DataFrame(weights, days[70::20], frames(days)["close"].columns)


def plain_equity(close, weights, capital):
    """Re-balance at each date's close, and leave the rest in cash."""
    equity = pd.Series(float(capital), close.loc[weights.index[0] :].index)
    for day, row in weights.iterrows():
        equity[day:] = equity[day] * (1 + (close[day:] / close.loc[day] - 1) @ row)
    return equity


@pytest.mark.parametrize("account", ["USD", "JPY", "EUR"])
def test_a_lone_file_gives_what_pandas_gives(cli, account):
    mix().to_csv("weights.csv")
    status, output, error = cli(
        *("backtest", write_prices("tokyo.csv"), "--currency", "JPY", "--weights", "weights.csv"),
        *("--costs", "none", "--set", "fills.at=close", "--set", f"ledger.currency={account}"),
        *("--benchmark", "7203.T", "--set", "luck.draws=0", "--out", "run"),
    )
    assert status == 0, error
    close, days = frames()["close"].mul(per("JPY", account), axis=0), pd.read_csv("run/days.csv")
    assert days["equity"].tolist() == approx(plain_equity(close, mix(), 200_000).tolist())
    held = close["7203.T"][70:]
    assert days["benchmark"].tolist() == approx((200_000 * held / held.iloc[0]).tolist())
    assert ("ECB" in output) == (account != "JPY") and f"in {account} after" in output
    page = re.sub(r"(?s)<script.*?</script>", "", Path("run/report.html").read_text("utf-8"))
    symbol = "$" if account == "USD" else f"{account} "
    assert set(re.findall(r"(\$|USD |JPY |EUR )\d", page + output)) == {symbol}
    assert set(re.findall(r"\b[Ii]n (USD|JPY|EUR)\b", page + output)) == {account}


@pytest.mark.parametrize("account", ["JPY", "CHF"])
@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_cash_returns_exactly_zero(account, rules):
    settings = QUICK | {"ledger.currency": account}
    result = ft.backtest(tokyo(), weights=mix() * 0, rules=rules, settings=settings)
    assert result.summary["total_return"] == 0 and set(result.days["equity"]) == {200_000}


def test_pence_count_as_pounds():
    prices = small_market({"A": [200, 220]}, currency="GBp")
    result = run(prices, {0: {"A": 1}}, ledger__currency="GBP", costs__min_commission=10)
    assert result.trades["shares"].tolist() == approx([495])
    assert result.summary["final_equity"] == approx(1089) and result.document["currency_gain"] == 0
    with pytest.raises(SettingsError, match="whole currency"):
        run(prices, {0: {"A": 1}}, ledger__currency="GBp")


def test_only_a_run_that_needs_rates_reads_them(monkeypatch):
    monkeypatch.setattr(exchange, "reference_rates", lambda currency: pytest.fail(currency))
    settings = QUICK | {"ledger.currency": "VND", "book.sides": "both"}
    result = ft.backtest(tokyo(currency="VND"), brain="momentum", costs="none", settings=settings)
    assert set(result.trades["kind"]) == {"trade"} and result.document["currency_gain"] == 0
    ft.backtest(tokyo(currency="USD"), brain="momentum", settings=QUICK)


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("costs", [{}, {"impact": 0.002}])
def test_costs_keep_their_dollar_thresholds(rules, costs):
    """At a fixed rate, an account in yen is the one in dollars, 128 times over."""
    market = tokyo(fx=pd.Series(128.0, DAYS.insert(0, DAYS[0] - pd.Timedelta(days=3))))
    least = float((frames()["close"] * frames()["volume"]).median().median() / 128)
    dollars, yen = (
        ft.backtest(
            market,
            brain="momentum",
            rules=rules,
            costs=costs | {"min_turnover": least * (0.9 if rules == "realistic" else 0.1)},
            settings=QUICK | {"ledger.currency": code, "ledger.capital": 1e8 * rate},
        )
        for code, rate in (("USD", 1), ("JPY", 128))
    )
    assert dollars.summary["cost_impact"] > 0
    assert rules == "published" or "size_cap" in set(dollars.unfilled["reason"])
    for name in ("value", "spread", "impact"):
        assert (yen.trades[name] / 128).tolist() == approx(dollars.trades[name].tolist())


def test_an_order_meets_the_dollar_impact_at_the_rate_known():
    fx = table({"JPY": [100, 200, 400, 800]})["JPY"]
    prices = small_market({"A": [1] * 4}, currency="JPY", fx=fx)
    result = run(prices, {2: {"A": 0.5}}, 8e6, ledger__currency="JPY", costs__impact=0.001)
    assert result.trades["impact"].tolist() == approx([4e6 * 0.001 * (4e6 / 200) / 10_000])


def test_outside_the_ecbs_dates():
    early, late = (pd.bdate_range(first, periods=100) for first in ("2008-06-02", "2022-01-03"))

    def attempt(days, currency, account, **choices):
        settings = QUICK | {"ledger.currency": account}
        return ft.backtest(tokyo(days, currency), weights=mix(days), settings=settings, **choices)

    with pytest.raises(DataError, match=r"ECB's INR rate runs from 2009.*ledger.currency=INR"):
        attempt(early, "INR", "USD")
    with pytest.raises(DataError, match=r"fx.csv.*costs.min_turnover=0"):
        attempt(early, "INR", "INR")
    assert attempt(early, "INR", "INR", costs="none").summary["currency"] == "INR"
    with pytest.raises(DataError, match="to 2022-03-01, but"):
        attempt(late, "RUB", "USD")
    with pytest.raises(DataError, match="use a benchmark in RUB"):
        attempt(late, "RUB", "RUB", benchmark=pd.Series(1.0, late))
    assert "RUB rate of 2022-03-01 is carried forward" in str(attempt(late, "RUB", "RUB").limits)
    with pytest.raises(DataError, match="no VND exchange rates, and nor has the ECB"):
        attempt(late, "VND", "USD")


def test_inverted_rates_are_refused_but_a_run_without_that_rule_goes_on(tmp_path):
    market = tokyo(currency="EUR", fx=per("EUR", "USD"))
    with pytest.raises(DataError, match="EUR exchange rates are inverted"):
        ft.backtest(market, weights=mix(), settings=QUICK)
    settings = QUICK | {"rules.checked_currencies": False}
    folder = ft.backtest(market, weights=mix(), end=DAYS[200], settings=settings).save(
        tmp_path / "run", report=False
    )
    assert ft.replay(folder, market).reproduces
    assert ft.update(folder, market).summary["end"] == str(DAYS[-1].date())


def test_a_ticker_as_benchmark_has_its_dividends_and_splits():
    splits = pd.DataFrame({"date": ["2024-01-04"], "ticker": "A", "ratio": 2})
    prices = small_market({"A": [100, 90, 90, 45]}, dividends=table({"A": [0, 10]}), splits=splits)
    result = run(prices.replace(benchmark="a"), {0: {"STEADY": 1}})
    assert result.days["benchmark"].tolist() == approx([1000] * 4)
    assert result.document["benchmark"] == "A"
    with pytest.raises(DataError, match=r"neither a file nor.*STEADY"):
        ft.load_market(prices, benchmark="STEDY")
    with pytest.raises(DataError, match="quoted in USD, not EUR"):
        ft.load_market(prices, benchmark="A", benchmark_currency="EUR")


def test_a_fund_matches_its_own_index_once_the_currency_is_stated(tmp_path):
    index = frames()["close"]["7203.T"].rename("close")
    (folder := tmp_path / "market").mkdir()
    write_prices(folder / "prices.csv")
    index.to_csv(folder / "benchmark.csv")

    def lead(source=folder, **reading):
        weights, settings = pd.DataFrame({"7203.T": 1.0}, DAYS[:1]), QUICK | {"fills.at": "close"}
        summary = ft.backtest(
            source, currency="INR", weights=weights, costs="none", settings=settings, **reading
        ).summary
        return summary["total_return"] - summary["benchmark_total_return"]

    for attempt in (lead, lambda: ft.check(folder, currency="INR", out=tmp_path / "no")):
        with pytest.raises(DataError, match="--benchmark-currency INR"):
            attempt()
    assert lead(benchmark_currency="inr") == approx(0) and lead(benchmark_currency="USD") < -0.01
    index.to_frame().assign(currency="INR").to_csv(labelled := tmp_path / "nifty.csv")
    assert lead(benchmark=labelled) == approx(0)
    with pytest.raises(DataError, match="both INR and USD"):
        lead(benchmark=labelled, benchmark_currency="USD")

    for place, chosen in enumerate([{"benchmark_currency": code} for code in ("INR", "USD")]):
        ft.check(folder, currency="INR", out=tmp_path / f"{place}", **chosen)
        assert lead(tmp_path / f"{place}") == lead(**chosen)
    ft.check(folder, currency="INR", out=tmp_path / "ticker", benchmark="7204.T")
    chosen = ft.load_market(folder, currency="INR", benchmark="7204.T")
    assert ft.load_market(tmp_path / "ticker").fingerprint == chosen.fingerprint
    (folder / "market.toml").write_text('benchmark_currency = "INR"', "utf-8")
    assert lead() == approx(0)
    with pytest.raises(DataError, match="--benchmark-currency INR"):  # it describes no other file
        lead(benchmark=index)


@pytest.mark.parametrize("kind", ["ticker", "file", "series"])
def test_updates_and_replays_keep_the_currency_and_the_benchmark(kind, tmp_path):
    index = frames()["close"].mean(axis=1).rename("close")
    index.to_csv(file := tmp_path / "topix.csv")
    chosen = {"benchmark": {"ticker": "7203.T", "file": file, "series": index}[kind]}
    chosen |= {"benchmark_currency": "JPY", "currency": "JPY", "brain": "momentum"}
    chosen["settings"] = QUICK | {"ledger.currency": "EUR", "book.keep": 1, "book.drift": 0}
    prices = write_prices(tmp_path / "tokyo.csv", DAYS[:330])
    folder = ft.backtest(prices, **chosen).save(tmp_path / "run", report=False)
    assert ft.replay(folder).reproduces
    whole, updated = ft.backtest(write_prices(prices), **chosen), ft.update(folder)
    pd.testing.assert_frame_equal(updated.days, whole.days)
    orders = updated.orders
    assert len(orders) and set(orders["currency"]) == {"JPY"} and "In EUR" in repr(updated)
    assert (orders["shares"] * orders["price"] / orders["value"]).tolist() == approx(
        [per("EUR", "JPY").iloc[-1]] * len(orders), rel=0.03
    )
    with pytest.raises(SettingsError, match="was in JPY, and this one states no currency"):
        ft.update(folder, benchmark=index)
    assert "CurrencyConverter" in json.loads((folder / "run.json").read_bytes())["versions"]


def test_a_brain_sees_its_own_currency_at_the_rate_known():
    seen = {}

    def brain(week):
        seen[pd.Timestamp(week.date)] = week.equity, week.benchmark[-1]
        return week.returns[-1]

    index = pd.Series(np.linspace(10, 20, len(DAYS)), DAYS)
    result = ft.backtest(tokyo(), brain=brain, benchmark=index, settings=YEN)
    equity, days = result.days.set_index("date")["equity"], list(seen)
    assert [own for own, _ in seen.values()] == approx(equity[days].tolist())
    known = (index * per("USD", "JPY")).shift()
    assert [level for _, level in seen.values()] == approx(known[days].tolist())


def test_the_hedge_gives_back_the_moves_against_the_accounts_currency():
    settings = QUICK | {"ledger.currency": "EUR", "book.sides": "both"}
    result = ft.backtest(tokyo(currency="USD"), brain="momentum", costs="none", settings=settings)
    assert (result.trades["kind"] == "hedge").sum() > 50


def test_interest_is_for_one_currency():
    def earned(rate=0.073, **column):
        rates = pd.DataFrame({"date": ["2024-01-01"], "rate": rate, **column})
        prices = small_market({"A": [1, 1]}, currency="JPY", rates=rates)
        result = run(prices, {0: {"A": 0}}, ledger__currency="JPY")
        return result.summary["interest"], " ".join(result.limits)

    assert earned(currency="jpy")[0] == approx(0.2)
    interest, limits = earned(0.45, currency="TRY")
    assert interest == 0 and "for TRY, so cash in JPY earned none" in limits
    with pytest.raises(DataError, match="for USD or for JPY"):
        earned()
    with pytest.raises(DataError, match="yearly fraction"):
        earned(0.25, currency="JPY")


def test_an_update_keeps_the_interest_that_an_account_in_yen_earned():
    def market(currency):
        return tokyo(rates=pd.DataFrame({"date": DAYS[:1], "rate": 0.02, "currency": currency}))

    earlier = ft.backtest(market("JPY"), weights=mix() / 2, end=DAYS[200], settings=YEN)
    whole = ft.backtest(market("JPY"), weights=mix() / 2, settings=YEN)
    assert whole.summary["interest"] > 0
    for newer in (market("JPY"), market("USD"), tokyo()):
        assert ft.update(earlier, newer).summary["interest"] == whole.summary["interest"]


def test_pages_of_several_currencies_say_so(cli):
    market, grid = tokyo(), {"ledger.currency": ["JPY", "EUR"], "ledger.capital": [1e5, 1e6]}
    swept = ft.sweep(market, grid, weights=mix(), settings=QUICK)
    assert swept.cells["currency"].tolist() == ["JPY", "JPY", "EUR", "EUR"]
    text = " ".join(repr(swept).split())
    assert "not like for like" in text and "$" not in text and "USD" not in text
    for name, settings in (("a", QUICK), ("b", YEN)):
        ft.backtest(market, weights=mix(), settings=settings).save(name, report=False)
    assert cli("report", "a", "b", "--out", "both.html")[0] == 0
    page = Path("both.html").read_text("utf-8")
    assert "b in JPY" in page and "not like for like" in page and re.search(r"JPY \d", page)


def test_a_run_is_explained_in_its_own_currency(tmp_path):
    for account in ("JPY", "EUR"):
        result = ft.backtest(
            tokyo(),
            weights=mix(),
            benchmark="7203.T",
            settings=QUICK | {"ledger.currency": account},
        )
        explained = ft.explain(result.save(tmp_path / account, report=False), tokyo())
        gains = explained.parts["gain"]
        assert gains.sum() == approx(result.summary["final_equity"] - 200_000)
        assert gains.get("currency", 0) == approx(result.document["currency_gain"], abs=1e-6)
        assert (abs(result.document["currency_gain"]) > 1000) == (account == "EUR")
        assert not re.search(r"\$|USD", repr(explained)) and f"{account} " in repr(explained)


def test_tuning_trades_in_the_accounts_currency():
    def tuned(market, account):
        settings = QUICK | {"ledger.currency": account}
        return ft.tune(
            market, {"book.size": [2, 4]}, brain="momentum", costs="none", settings=settings
        )

    days = pd.bdate_range("2019-01-02", periods=1100)
    in_yen, in_dollars = tuned(tokyo(days), "JPY"), tuned(tokyo(days, "USD"), "USD")
    pd.testing.assert_frame_equal(in_yen.days, in_dollars.days)
    assert not re.search(r"\$|USD", repr(in_yen))


def test_a_factor_study_names_the_source_of_its_rates():
    assert "ECB" in " ".join(ft.factor(tokyo(), brain="momentum", settings=YEN).limits)


def test_audits_and_calibration_run_in_yen():
    chosen = {"brain": "momentum", "benchmark": "7203.T", "settings": YEN | {"luck.draws": 20}}
    assert ft.audit(tokyo(), **chosen).cuts["identical"].all()
    assert ft.calibrate(tokyo(), placebos=2, planted=0, **chosen).summary["placebos"] == 2
