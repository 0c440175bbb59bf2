"""What a replay is asked, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError
from flytrader.core.text import plain
from flytrader.data.loading.load import load_market
from flytrader.data.market import Market
from flytrader.studies.market_code import market_for
from flytrader.studies.published.comparison import Check, Weeks
from flytrader.studies.run.choices import ReadingChoices, keys_of, only
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import Stages, three_stages
from flytrader.studies.run.strategy import Strategy
from flytrader.studies.study import Study, provenance

if TYPE_CHECKING:
    import pandas as pd


class ReplayRequest:
    """The arguments of `replay`. `keys` are the dotted settings that they set."""

    def __init__(self, market: Any, seeds: int, choices: Mapping[str, Any]) -> None:
        self.market, self.seeds, self.choices = market, seeds, choices
        self.keys, self.stages = keys_of(choices), three_stages(choices)
        self.reading = only(ReadingChoices, choices)

    def loaded_market(self) -> Market:
        return load_market(self.market, **self.reading)

    def job(self, market: Market, strategy: Strategy, settings: Settings, stages: Stages) -> Job:
        strategy.require_takes(settings)
        market = market_for(market, strategy.inputs, settings)
        return Job(market, strategy, settings, stages, frozenset(self.keys)).retrained()

    def refuse(self, reason: str, *options: str) -> None:
        """Refuse these options if they were given, since they would do nothing."""
        given = {
            **self.choices,
            "input": self.choices["inputs"] or None,
            "seeds": self.seeds or None,
        }
        if idle := [name.replace("_", "-") for name in options if given[name] is not None]:
            raise SettingsError(f"Leave out --{' and --'.join(idle)}: {reason}.")


def side_by_side(expected: Weeks, found: Weeks) -> "pd.DataFrame":
    """Both records' net returns on every date that either has."""
    import pandas as pd

    sides = (
        pd.DataFrame({"date": weeks.dates.astype("datetime64[s]"), name: weeks.net})
        for name, weeks in (("net", found), ("expected_net", expected))
    )
    return next(sides).merge(next(sides), how="outer", on="date")


@dataclass(frozen=True, repr=False)
class Replay(Study):
    """`summary` says whether the record was reproduced, and `checks` how that was judged."""

    compared_with: str
    checks: list[Check]
    headline: str
    details: list[str]
    market: Market | None
    settings: Settings
    tables: dict[str, "pd.DataFrame"] = field(default_factory=dict)
    findings: Mapping[str, Any] = field(default_factory=dict)  # more entries for the summary
    limits: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.reproduces

    @property
    def reproduces(self) -> bool:
        """Whether every check that could run held."""
        return all(check.held is not False for check in self.checks)

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = plain(
            {
                "reproduces": self.reproduces,
                "compared_with": self.compared_with,
                **self.findings,
                "headline": self.headline,
                "details": self.details,
            }
        )
        return summary

    @property
    def document(self) -> dict[str, Any]:
        document = provenance("replay", self.market, self.settings) | {
            "summary": self.summary,
            "checks": plain([check._asdict() for check in self.checks]),
            "limits": list(self.limits),
        }
        if "published_annual_return" in self.summary:
            document["published_annual_return"] = self.summary["published_annual_return"]
        return document

    def _contents(self) -> tuple[dict[str, "pd.DataFrame"], dict[str, bytes]]:
        return self.tables, {}
