"""The market and the strategy that a run folder names. It never loads code."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from flytrader.brains.checkpoint import Checkpoint
from flytrader.core.errors import DataError, SettingsError, some
from flytrader.core.seals import read_stored
from flytrader.data.loading.load import load_market
from flytrader.data.market import Market
from flytrader.reports.run_folder import DOCUMENT, read_document
from flytrader.studies.run.choices import BrainChoices, only
from flytrader.studies.run.given_files import given_from, without_borrowing
from flytrader.studies.run.strategy import AS_WEIGHTS, Strategy, is_code, stored_brain

_GIVEN = ("weights", "scores")
_BENCHMARK = ("benchmark", "benchmark_currency")


class StoredRun:
    def __init__(self, folder: str | Path) -> None:
        self.folder, self.document = Path(folder), read_document(folder)

    def entry(self, path: str, *kinds: type) -> Any:
        """The value at a dotted path of the document, which must be of one of these types."""
        value: Any = self.document
        for key in path.split("."):
            value = value.get(key, ...) if isinstance(value, dict) else ...
        if not isinstance(value, kinds):
            raise DataError(f"{self.folder / DOCUMENT} is damaged at {path}. Copy it again.")
        return value

    def text_or_none(self, path: str) -> str | None:
        text: str | None = self.entry(path, str, type(None))
        return text

    def market(self, source: Any, options: Mapping[str, Any]) -> Market:
        """The market given, or else the run's own, read afresh and as the run read it."""
        if source is None and (source := self.text_or_none("market.source")) is None:
            if self.entry("market.simulated", bool):
                with suppress(DataError):  # the groups may be those of another simulated market
                    simulated = load_market(**self.reading(options))
                    if simulated.fingerprint == self.entry("data_hash", str):
                        return simulated
            raise SettingsError("The run's market did not come from a file. Give the market.")
        if isinstance(source, str) and not Path(source).exists():
            raise DataError(f"There is no market at {source}. Give MARKET where it is now.")
        reading, own = self.reading(options), getattr(source, "load_options", {})
        if options.get("benchmark") is None and "benchmark" not in own:
            return load_market(source, **reading)
        # The run's options described its own benchmark, and not this one.
        market = load_market(source, **reading | {name: options.get(name) for name in _BENCHMARK})
        stated = self.entry("market.load_options", dict).get("benchmark_currency")
        if market.benchmark_currency is None and stated not in (None, "USD"):
            raise SettingsError(
                f"The run's benchmark was in {stated}, and this one states no currency. Give "
                "--benchmark-currency."
            )
        return market

    def reading(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """These reading options, with the run's own in place of those that are None."""
        stored = self.entry("market.load_options", dict)
        return {name: stored.get(name) if own is None else own for name, own in options.items()}

    def content(self, name: str) -> bytes:
        return read_stored(self.folder / DOCUMENT, self.document, name)

    def require_whole(self, prefix: str = "") -> None:
        """Check the files whose paths start so."""
        for name in map(str, self.entry("files", list)):
            if name.startswith(prefix):
                self.content(name)

    def checkpoint(self, name: str) -> Checkpoint | None:
        if f"checkpoints/{name}/config.json" not in self.entry("files", list):
            return None
        self.require_whole(f"checkpoints/{name}/")
        return Checkpoint.read(self.folder / "checkpoints" / name)

    def strategy(self, market: Market, given: Mapping[str, Any]) -> Strategy:
        """The run's strategy. A user's own brains and inputs must be given again."""
        kind, names = self.entry("request.brain", str), self.entry("request.inputs", list)
        choices = only(BrainChoices, given)
        portfolio = self.entry("request.portfolio", str)
        if portfolio == AS_WEIGHTS:
            code = given.get("weights") if is_code(given.get("weights")) else None
            choices["weights"] = stored_brain(kind, code, "--weights")
        elif kind in _GIVEN:
            file = f"given_{kind}.safetensors"
            choices[kind] = given_from(self.content(file), self.folder / file, market)
            if kind == "weights" and self.document["format_version"] < 3:
                choices[kind] = without_borrowing(choices[kind])
        else:
            choices["brain"] = stored_brain(kind, given["brain"], "--brain")
        if "weights" not in choices:
            choices["portfolio"] = stored_brain(portfolio, given["portfolio"], "--portfolio")
            label = self.entry("request.market_brain", str)
            choices["market_brain"] = stored_brain(label, given["market_brain"], "--market-brain")
        strategy = Strategy.of(market, **choices)
        if sorted(strategy.inputs) != sorted(map(str, names)):
            raise SettingsError(
                f"The run's own inputs were: {some(names, 20) or 'none'}. A stored file never "
                "loads code, so give exactly those again with --input FILE.py:NAME."
            )
        in_order = {name: strategy.inputs[name] for name in map(str, names)}
        return replace(strategy, inputs=in_order, checkpoint=self.checkpoint("start"))
