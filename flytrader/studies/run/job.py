"""`Job`: all that one run is asked to do, built alike from Python and from a command."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from flytrader.brains.own_params import is_taken
from flytrader.brains.settings import Settings
from flytrader.core.memo import Memo
from flytrader.core.settings.params import param_name
from flytrader.data.loading.load import load_market
from flytrader.data.loading.mix import spelled_mix
from flytrader.data.market import Market
from flytrader.studies.configure import changed, configure
from flytrader.studies.market_code import market_for
from flytrader.studies.run.choices import ReadingChoices, keys_of, only, table_options
from flytrader.studies.run.stages import Stages
from flytrader.studies.run.strategy import Strategy

_STRATEGY = ("brain", "market_brain", "inputs", "weights", "scores", "checkpoint", "portfolio")


@dataclass(frozen=True)
class Job:
    """`chosen` are the settings that the user set. `schools` keeps brains that were retrained.

    A job that `leaves_last_day` stops short of a decision on that day, whatever its schedule.
    """

    market: Market
    strategy: Strategy
    settings: Settings
    stages: Stages
    chosen: frozenset[str] = frozenset()
    schools: Memo | None = None
    leaves_last_day: bool = False
    keeps_scores: bool = True  # a run that is only asked for its return needs none

    @staticmethod
    def of(market: Any, stages: Stages, choices: Mapping[str, Any]) -> "Job":
        """From the arguments of `backtest`, or some of them."""
        keys = keys_of(choices)
        settings = configure(keys)  # a bad setting is refused before any file is read
        loaded = load_market(market, **only(ReadingChoices, choices))
        loaded = market_for(loaded, choices.get("inputs"), settings)
        strategy = Strategy.of(loaded, *map(choices.get, _STRATEGY), **table_options(choices))
        if strategy.checkpoint is not None:
            settings = settings_for(strategy, keys)
        strategy.require_takes(settings)
        return Job(loaded, strategy, settings, stages, frozenset(keys))

    @property
    def request(self) -> dict[str, Any]:
        """What `run.json` says of its strategy."""
        weights = self.strategy.weights
        mix = {"mix": spelled_mix(weights, self.market)} if weights and weights.fixed else {}
        return self.strategy.request | mix

    def with_settings(self, changes: Mapping[str, Any]) -> "Job":
        return replace(self, settings=changed(self.settings, changes))

    def unused(self) -> "Job":
        """With copies of the user's objects, so that running it teaches no other run."""
        return replace(self, strategy=self.strategy.unused())

    def retrained(self) -> "Job":
        """It and the jobs made from it ignore the cached schools."""
        return replace(self, schools=Memo(2))


def settings_for(strategy: Strategy, keys: Mapping[str, Any]) -> Settings:
    """The chosen settings, over those that shaped the strategy's checkpoint.

    Of its params only those count that this strategy takes: it may have another portfolio.
    """
    shaping = dict(strategy.checkpoint.settings) if strategy.checkpoint else {}
    if stored := {key: name for key in shaping if (name := param_name(key))}:
        takers = strategy.takers()
        for key, name in stored.items():
            if not is_taken(name, takers):
                del shaping[key]
    settings = configure(shaping | dict(keys))
    if strategy.checkpoint:
        strategy.checkpoint.require_fit(settings)
    return settings
