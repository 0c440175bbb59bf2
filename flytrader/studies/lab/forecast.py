"""The walk-forward comparison of the two networks, beside two forecasts that need no network."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from flytrader.brains.companions.gaps import LONGEST_GAP, day_numbers, stretches
from flytrader.brains.companions.network.bars import (
    BAR_DAYS,
    BAR_INPUTS,
    bar_fields,
    bar_inputs,
    bar_notes,
)
from flytrader.brains.companions.network.network import (
    Examples,
    Scaling,
    fitted,
    new_forecaster,
    outputs,
)
from flytrader.brains.companions.network.settings import NetworkSettings
from flytrader.brains.companions.states import generator, wiring_generator
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Dates, Floats, Ints
from flytrader.core.errors import DataError, SettingsError, nearest, some
from flytrader.core.keywords import spelled_out
from flytrader.core.pool import ahead
from flytrader.core.progress import tracked
from flytrader.data.loading.load import load_market
from flytrader.data.loading.matching import Matcher
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.reports.pages.lab import forecast_text
from flytrader.studies.configure import Overrides, configure
from flytrader.studies.run.choices import ReadingChoices

MODELS = ("classical", "microstate", "zero", "training_mean")


@dataclass(frozen=True, repr=False)
class ForecastComparison:
    """Test-day results. `relative_mse` is the error over that of the training mean."""

    summary: pd.DataFrame  # a row per ticker and model, over all windows
    windows: pd.DataFrame  # a row per ticker and window: its dates and each model's error
    forecasts: pd.DataFrame  # a row per ticker and test day: the target and each model's forecast
    parameters: int  # in either network
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return forecast_text(self.summary, self.parameters, self.notes)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "parameters": self.parameters,
            "summary": self.summary.to_dict("records"),
            "windows": self.windows.to_dict("records"),
            "notes": self.notes,
        }


class Window(NamedTuple):
    training: slice
    validation: slice
    test: slice


def _window_days(own: NetworkSettings) -> int:
    return own.train_days + own.validation_days + own.test_days + 2 * own.gap_days


def walk_forward(days: int, own: NetworkSettings) -> Iterator[Window]:
    """Every whole window, counted from the first day."""
    for first in range(0, days - _window_days(own) + 1, own.step_days):
        validation = first + own.train_days + own.gap_days
        test = validation + own.validation_days + own.gap_days
        yield Window(
            slice(first, first + own.train_days),
            slice(validation, validation + own.validation_days),
            slice(test, test + own.test_days),
        )


def _reach(horizon: int) -> int:
    """The closes that one example spans, from its first input to its target."""
    return BAR_DAYS + horizon


def _stretches(panel: Panel, ticker: str, days: Ints) -> list[Ints]:
    """One asset's rows with a close. Across a long gap, a day's return would be that of months."""
    traded = np.flatnonzero(np.isfinite(panel.close[:, panel.market.column_of[ticker]]))
    return stretches(traded, days, LONGEST_GAP)


def _examples(panel: Panel, ticker: str, parts: list[Ints], horizon: int) -> tuple[Dates, Examples]:
    """One asset's days that have all their bars behind them and their target ahead, in one part."""
    column, reach = panel.market.column_of[ticker], _reach(horizon)
    rows = np.concatenate([sliding_window_view(p, reach) for p in parts if len(p) >= reach]).T
    bars, today, close = rows[:BAR_DAYS], rows[BAR_DAYS - 1], panel.close[:, column]
    others = {
        name: (panel.volume if name == "volume" else panel.adjusted(name))[bars[-2:], column]
        for name in bar_fields(panel.market)
    }
    targets = np.log(close[rows[-1]]) - np.log(close[today])
    return panel.dates[today], Examples(bar_inputs(close[bars], others), targets)


def _forecasts(examples: Examples, window: Window, settings: Settings) -> dict[str, Floats]:
    own, (inputs, targets) = settings.network, examples
    scaling, target = Scaling.of(inputs[window.training]), Scaling.of(targets[window.training])
    mean = target.centres
    if not (own.scale_target and target.gains):
        target = Scaling(np.zeros(()), np.ones(()))
    training, validation = (
        Examples(scaling(inputs[days]), target(targets[days]))
        for days in (window.training, window.validation)
    )
    found = {}
    for name in ("classical", "microstate"):
        weights = wiring_generator(settings, f"network {window.test.start}")
        initial = new_forecaster(len(BAR_INPUTS), name == "microstate", own, weights)
        order = generator(settings.seed, "batches", window.test.start)
        layers = fitted(initial, training, validation, own, order)
        scaled = outputs(layers, scaling(inputs[window.test]))[:, 0]
        found[name] = scaled / target.gains + target.centres
    return found | {"zero": np.zeros(own.test_days), "training_mean": np.full(own.test_days, mean)}


def _correlation(left: Floats, right: Floats) -> float:
    if not (np.ptp(left) and np.ptp(right)):
        return np.nan
    return float(np.corrcoef(left, right)[0, 1])


def _scores(days: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each model's measures over one asset's test days."""
    target, ranks = days["target"].to_numpy(), days[["target", *MODELS]].rank()
    errors = {model: np.mean((days[model].to_numpy() - target) ** 2) for model in MODELS}
    for model in MODELS:
        forecast = days[model].to_numpy()
        yield {
            "ticker": days["ticker"].iloc[0],
            "model": model,
            "windows": days["window"].nunique(),
            "mse": errors[model],
            "relative_mse": errors[model] / errors["training_mean"],
            "r2": 1 - errors[model] / target.var(),
            "correlation": _correlation(forecast, target),
            "rank_ic": _correlation(ranks[model].to_numpy(), ranks["target"].to_numpy()),
            "hit_rate": np.mean(forecast * target > 0) if forecast.any() else np.nan,
            "share_rising": np.mean(target > 0),
            "relative_variance": forecast.reshape(days["window"].nunique(), -1).var(axis=1).mean()
            / target.var(),
        }


def _walk(
    panel: Panel, ticker: str, parts: list[Ints], settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One asset's forecasts and windows."""
    dates, examples = _examples(panel, ticker, parts, settings.network.horizon)
    windows = list(walk_forward(len(dates), settings.network))
    found = ahead(lambda window: _forecasts(examples, window, settings), windows)
    days, rows = [], []
    for number, (window, forecasts) in enumerate(zip(windows, found, strict=True), 1):
        label, target = {"ticker": ticker, "window": number}, examples.targets[window.test]
        days.append(
            pd.DataFrame(label | {"date": dates[window.test], "target": target, **forecasts})
        )
        for part, span in window._asdict().items():
            label[f"{part}_start"], label[f"{part}_end"] = dates[span][[0, -1]].astype(str).tolist()
        rows.append(label | {f"{m}_mse": np.mean((forecasts[m] - target) ** 2) for m in MODELS})
    return pd.concat(days), pd.DataFrame(rows)


def _chosen(market: Market, tickers: Any) -> list[str]:
    """Each of the user's tickers once, as the market spells it."""
    if tickers is None:
        return list(market.tickers)
    several = np.iterable(tickers) and not isinstance(tickers, str)
    if not (names := [str(name) for name in (tickers if several else [tickers])]):
        raise SettingsError("tickers is empty. Name some, or leave it out to use every asset.")
    matcher = Matcher(market.tickers)
    columns = matcher.columns(names)
    if (columns < 0).any():
        name = names[columns.argmin()]
        guess = matcher.near(name) or nearest(name, market.tickers)
        raise DataError(f"{market.name} has no ticker {name!r}. Did you mean {guess}?")
    return [market.tickers[column] for column in dict.fromkeys(columns.tolist())]


@spelled_out
def lab_forecast(
    prices: Any = None,
    *,
    tickers: str | Iterable[str] | None = None,
    settings: Overrides = None,
    config: str | Path | None = None,
    seed: int | None = None,
    **reader_options: Unpack[ReadingChoices],
) -> ForecastComparison:
    """Train both networks on each asset alone, and forecast its return over the coming days.

    `prices` and `reader_options` are those of `load_market`. All assets are used, unless
    `tickers` names some. The `network.*` settings shape the networks and the windows.
    """
    chosen = configure(settings, config=config, seed=seed)
    own, market = chosen.network, load_market(prices, **reader_options)
    panel = panel_of(market, chosen.rules, chosen.money)
    panel.require_daily("lab forecast", "leave this market out")
    names = _chosen(market, tickers)
    day_of_row, spare = day_numbers(panel.dates), _reach(own.horizon) - 1
    pieces = {name: _stretches(panel, name, day_of_row) for name in names}
    # Each stretch needs `spare` more closes than it has examples, so each gap costs that many.
    closes = {
        name: sum(max(len(part) - spare, 0) for part in parts) + min(max(map(len, parts)), spare)
        for name, parts in pieces.items()
    }
    needed = _window_days(own) + spare
    if max(closes.values()) < needed:
        raise DataError(
            f"One window needs {needed:,} closes, and {some(names)} has at most "
            f"{max(closes.values()):,}, not counting those lost to long gaps. Give a longer "
            "history, or lower network.train_days."
        )
    notes = bar_notes(market)
    if short := [name for name in names if closes[name] < needed]:
        notes += (f"Left out, with fewer than {needed:,} usable closes: {some(short)}.",)
    long_enough = [name for name in names if closes[name] >= needed]
    if gapped := [name for name in long_enough if len(pieces[name]) > 1]:
        notes += (
            f"Days whose inputs or target span over {LONGEST_GAP} missing closes in a row were "
            f"left out, in {some(gapped)}.",
        )
    if market.simulated:
        notes += ("These prices are simulated.",)
    walks = [_walk(panel, n, pieces[n], chosen) for n in tracked("Forecasting", long_enough)]
    with np.errstate(divide="ignore", invalid="ignore"):  # a price that never moves
        summary = pd.DataFrame([row for days, _ in walks for row in _scores(days)])
    forecasts, windows = (pd.concat(parts, ignore_index=True) for parts in zip(*walks, strict=True))
    parameters = len(new_forecaster(len(BAR_INPUTS), False, own, generator(0, "count")).weights)
    return ForecastComparison(summary, windows, forecasts, parameters, notes)
