"""A cost setting as a table, whether it was given as a number, by ticker or by a model.

A model is called once for a panel and its answer is kept, so it must depend on the market alone.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.core.errors import BrainError, DataError, FlytraderError, SettingsError, some
from flytrader.core.memo import Identity
from flytrader.core.settings.charge import OTHER_TICKERS, Charge
from flytrader.core.settings.general import Costs
from flytrader.core.user_code import user_failure
from flytrader.data.panel.panel import Panel


class Given(NamedTuple):
    """`table` is (1, 1), (1, stocks) or (days, stocks), and NaN where an estimate must serve."""

    table: Floats
    general: float  # for what is no single stock, such as the short basket
    notes: tuple[str, ...] = ()


def key_of(charge: Charge | None) -> Hashable:
    if callable(charge):
        return Identity(charge)
    return frozenset(charge.items()) if isinstance(charge, Mapping) else charge


def constant(value: float) -> Floats:
    return frozen(np.full((1, 1), value, np.float64))


def require_volume(panel: Panel, purpose: str) -> None:
    """It must be daily, too."""
    panel.require_daily(purpose, "--set costs.half_spread=0.001 --set costs.impact=0")
    if panel.market.volume is None:
        raise DataError(
            f"{panel.market.name} has no volume, which {purpose} needs. Add a volume column; or "
            "replace all that needs it, as in --set costs.min_turnover=0 --set costs.impact=0 "
            "--set costs.half_spread=0.001; or run with --costs none."
        )


def given_table(panel: Panel, costs: Costs, name: str) -> Given:
    """The setting `costs.NAME`. What it leaves out keeps the default, or is NaN without one."""
    charge = getattr(costs, name)
    if charge is None or isinstance(charge, float):
        return _from_number(np.nan if charge is None else charge)
    build = _from_model if callable(charge) else _from_tickers
    return panel.memo.keep(("given", name, key_of(charge)), lambda: build(panel, name, charge))


def _default(name: str) -> float:
    default = Costs.model_fields[name].default
    return np.nan if default is None else float(default)


def _from_number(value: float) -> Given:
    return Given(constant(value), value)


def _from_tickers(panel: Panel, name: str, rates: Mapping[str, float]) -> Given:
    general = rates.get(OTHER_TICKERS, _default(name))
    named = {ticker: rate for ticker, rate in rates.items() if ticker != OTHER_TICKERS}
    row = np.array([[named.get(ticker, general) for ticker in panel.market.tickers]], np.float64)
    return Given(frozen(row), general, _unmatched(panel, name, list(named)))


def _unmatched(panel: Panel, name: str, tickers: list[str]) -> tuple[str, ...]:
    market = panel.market
    unknown = [ticker for ticker in tickers if ticker not in market.column_of]
    if not unknown:
        return ()
    if len(unknown) == len(tickers):
        raise SettingsError(
            f"costs.{name} names {some(unknown)}, but {market.name} has none of them. Write "
            f"tickers as the market does: {some(market.tickers, 3)}."
            + " If they are garbled, save their file in UTF-8."
            * (not "".join(unknown).isascii())
        )
    return (f"costs.{name} names tickers that the market lacks: {some(unknown)}.",)


def _from_model(panel: Panel, name: str, model: Callable[..., Any]) -> Given:
    what = f"The model for costs.{name}"
    try:
        answer = model(panel.market)
    except (Exception, SystemExit) as error:
        raise user_failure(what, error) from error
    try:
        table, notes = _aligned(panel, name, answer)
        if np.isnan(table).all():
            raise ValueError("it has no value for any of the market's stocks and days")
        for extreme in (np.nanmin(table), np.nanmax(table)):
            Costs(**{name: float(extreme)})
    except FlytraderError as error:
        raise BrainError(f"{what} gave an unusable answer. {error}") from None
    except (TypeError, ValueError) as error:
        days, stocks = panel.market.close.shape
        raise BrainError(
            f"{what} gave an unusable answer: {error}. Return a number, {stocks:,} numbers, a "
            f"Series by ticker, or a DataFrame or array of {days:,} dates by {stocks:,} tickers."
        ) from None
    if table.ndim == 0:
        return _from_number(float(table))
    table = np.ascontiguousarray(np.where(np.isnan(table), _default(name), table))
    return Given(frozen(table), _default(name), notes)


def _aligned(panel: Panel, name: str, answer: Any) -> tuple[Floats, tuple[str, ...]]:
    """A model's answer as a number, a row of stocks, or trading days by stocks."""
    market = panel.market
    if hasattr(answer, "columns"):
        return _from_frame(panel, name, answer)
    if hasattr(answer, "items"):
        rates = {str(ticker): float(rate) for ticker, rate in answer.items()}
        given = _from_tickers(panel, name, rates)
        return given.table, given.notes
    if answer is None:
        raise ValueError("it is None")
    values = np.asarray(answer, np.float64)
    if values.shape == market.close.shape:
        return values[panel.market_rows], ()
    if values.shape == (len(market.tickers),):
        return values[np.newaxis], ()
    if values.ndim:
        raise ValueError(f"its shape is {values.shape}")
    return values, ()


def _from_frame(panel: Panel, name: str, frame: Any) -> tuple[Floats, tuple[str, ...]]:
    """Each trading day takes the latest row that is dated on or before it."""
    import pandas as pd

    if frame.index.inferred_type in ("integer", "floating"):
        raise ValueError("its index holds numbers, not dates")
    days = pd.DatetimeIndex(frame.index).tz_localize(None).normalize()
    dated = frame.set_axis(days).rename(columns=str).sort_index()
    notes = _unmatched(panel, name, list(dated.columns))
    dated = dated.reindex(columns=list(panel.market.tickers))
    daily = dated.reindex(pd.DatetimeIndex(panel.dates), method="ffill")
    return daily.to_numpy(np.float64, na_value=np.nan), notes
