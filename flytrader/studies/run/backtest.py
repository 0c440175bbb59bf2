"""A backtest: school, paper trading on the history, then the run itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from flytrader.brains.registry import BrainChoice
from flytrader.brains.settings import Settings
from flytrader.core.errors import DataError
from flytrader.core.pool import alongside
from flytrader.core.settings.rules import Rules
from flytrader.data.loading.load import load_market
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.engine.events import Listener
from flytrader.engine.loop import Trader
from flytrader.engine.portfolio.given import follow_weights, given_record
from flytrader.engine.record import Record
from flytrader.reports.measures.foresight import foresight_of
from flytrader.studies.configure import CostsChoice, Overrides, chosen_keys, configure
from flytrader.studies.luck.other_seeds import OtherSeeds
from flytrader.studies.run.layout import lay_out, span_of_weights
from flytrader.studies.run.result import Result
from flytrader.studies.run.strategy import InputChoices, Strategy
from flytrader.studies.school.school import Exam

STAGE = "backtest"


def backtest(
    market: Any = None,
    *,
    start: Any = None,
    end: Any = None,
    brain: BrainChoice = None,
    market_brain: BrainChoice = None,
    inputs: InputChoices = None,
    weights: Any = None,
    scores: Any = None,
    checkpoint: str | Path | None = None,
    costs: CostsChoice = None,
    rules: Rules | str | None = None,
    config: str | Path | None = None,
    settings: Overrides = None,
    seed: int | None = None,
    listener: Listener | None = None,
) -> Result:
    """Trade a strategy from `start` to `end`, both included, and measure it after costs.

    `market` is anything that `load_market` takes. The strategy is the fly, unless one is given:
    a `brain` (a name, "FILE.py:NAME", a function of a `Week`, or a class that learns), target
    `weights`, or `scores` to rank by (each a file, or a DataFrame of dates by tickers).
    `settings` holds dotted keys, such as {"book.size": 10}, and is applied last. `listener` is
    called with each event of `flytrader.engine.events`. Nothing is written until `Result.save`.
    """
    keys = chosen_keys(settings, config=config, rules=rules, costs=costs, seed=seed)
    chosen = configure(keys)
    loaded = load_market(market)
    strategy = Strategy.of(loaded, brain, market_brain, inputs, weights, scores, checkpoint)
    if strategy.checkpoint is not None:
        chosen = settings_for(strategy, keys)
    return run_backtest(loaded, strategy, chosen, start, end, listener, reseed=True)


def settings_for(strategy: Strategy, keys: Mapping[str, Any]) -> Settings:
    """The chosen settings, over those that shaped the strategy's checkpoint."""
    return configure((strategy.checkpoint.settings if strategy.checkpoint else {}) | dict(keys))


def run_backtest(
    market: Market,
    strategy: Strategy,
    settings: Settings,
    start: Any = None,
    end: Any = None,
    listener: Listener | None = None,
    retrain: bool = False,
    reseed: bool = False,
) -> Result:
    """`backtest`, for choices that are already checked.

    `retrain` ignores the cached school, and `reseed` also runs the other seeds.
    """
    panel = panel_of(market, settings.rules)
    if strategy.weights is not None:
        first, last = span_of_weights(panel, strategy, start, end)
        record = given_record(panel, settings, strategy.weights, first, last, STAGE)
        if listener is None:
            alongside(record.ledger.follow, lambda: foresight_of(record))
        follow_weights(record, listener)
        return Result(record, strategy, start, end)

    def rerun(copied: Strategy, reseeded: Settings) -> tuple[Trader, Record, slice]:
        trader = _traded(panel, copied, reseeded, start, end, None, retrain)[0]
        return trader, trader.record, slice(None)

    seeds = OtherSeeds(strategy, settings, reseed)
    trader, exams, bodies = _traded(panel, strategy, settings, start, end, listener, retrain)
    others = seeds.returns(rerun)
    trader.record.notes += seeds.notes
    return Result(trader.record, strategy, start, end, trader, exams, bodies, other_seeds=others)


def _traded(
    panel: Panel,
    strategy: Strategy,
    settings: Settings,
    start: Any,
    end: Any,
    listener: Listener | None,
    retrain: bool,
) -> tuple[Trader, tuple[Exam, ...], dict[str, Any]]:
    """The trader after the run, the school's exams, and the fly's body after each stage."""
    brains = strategy.untrained(settings)
    layout = lay_out(panel, strategy, brains, settings, start, end)
    timeline = layout.timeline
    if timeline.starts[layout.warm_up] == timeline.starts[-1]:
        raise DataError(_NONE_ELIGIBLE)
    trader = Trader(timeline, layout.untils, brains.picker, brains.timer, settings)
    brains = strategy.educate(brains, settings, retrain)
    bodies = {"school": trader.picker.preferences()} if brains.exams else {}
    if layout.warm_up:
        trader.open_account(recorded=False)
        trader.trade(layout.warm_up, "warm-up", np.random.default_rng(settings.seed))
        bodies["warm-up"] = trader.picker.preferences()
    record = trader.open_account(listener=listener)
    trader.trade(len(timeline), STAGE, learning=settings.learning.online)
    if not len(record.net):
        raise DataError(_NONE_ELIGIBLE)
    record.notes += (*layout.notes, *brains.picker.notes)
    return trader, brains.exams, bodies | {STAGE: trader.picker.preferences()}


_NONE_ELIGIBLE = (
    "Too few stocks are eligible in this date range. A stock needs 60 days of prices, few days "
    "without a change, and a median turnover of costs.min_turnover; the published rules also "
    "need 12 of them. `flytrader check` shows how many are eligible, and when."
)
