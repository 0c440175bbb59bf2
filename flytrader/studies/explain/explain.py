"""An explanation: a run's return, split by where it came from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flytrader.brains.inputs.names import FEATURES
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.core.text import plain
from flytrader.data.loading.load import load_market
from flytrader.data.panel.panel import Panel
from flytrader.reports.measures.attribution import Split, split_of
from flytrader.reports.measures.exposures import FEWEST_IN_A_GROUP
from flytrader.reports.measures.gains import HALF_A_CENT
from flytrader.reports.measures.parts import Parts
from flytrader.reports.measures.sources import contributions_table, date_index, positions_table
from flytrader.reports.render.units import money, percent
from flytrader.reports.run_folder import Rows
from flytrader.reports.text_columns import with_text_columns
from flytrader.studies.configure import Overrides
from flytrader.studies.explain.subject import Subject, subject_of
from flytrader.studies.run.choices import BrainChoices, ReadingChoices
from flytrader.studies.study import Study, provenance

STYLES = ("momentum_12_1", "return_1m", "return_1w", "volatility", "beta", "illiquidity")
_OF_STOCKS = FEATURES[:-2]  # the two pay-offs are the same for all
_FROM_VOLUME = ("illiquidity", "volume_trend")
_FIGURES = ["gain", "total", "annual", "t", "p"]
_MOST_RESTATED = 0.5  # of all the daily moves; beyond it, these are not the run's prices


class ExplainChoices(BrainChoices, ReadingChoices, total=False):
    settings: Overrides


@spelled_out
def explain(
    run: Any,
    market: Any = None,
    *,
    styles: Sequence[str] | str | None = None,
    **choices: Unpack[ExplainChoices],
) -> "Explanation":
    """Split a run's return into market, currency, styles, groups, the stocks' own, and costs.

    `run` is a `Result` or a run folder. A folder's `market` is by default its own, read again.
    `styles` are names of built-in inputs, and `groups` take the place of the market's. Only the
    folder of a training run needs your own brains, inputs and cost models again, the last through
    `settings`. Nothing is written until `Explanation.save`.
    """
    asked = None if styles is None else _known(styles)
    subject = subject_of(run, market, choices)
    record, groups = subject.record, choices["groups"]
    if groups is not None:
        groups = load_market(record.panel.market, groups=groups).groups
    usable = _usable(record.panel, asked)
    return Explanation(
        subject, split_of(record, subject.weeks, usable, groups, subject.has_stored_past)
    )


def _known(styles: Sequence[str] | str) -> tuple[str, ...]:
    names = list(styles) if np.iterable(styles) and not isinstance(styles, str) else [styles]
    for name in names:
        if not isinstance(name, str) or name not in _OF_STOCKS:
            raise SettingsError(f"There is no style {name!r}. Choose from {', '.join(_OF_STOCKS)}.")
    return tuple(dict.fromkeys(map(str, names)))


def _lack(panel: Panel, style: str) -> str | None:
    if panel.bar_days > 1:
        return "daily prices"
    if style in _FROM_VOLUME and panel.market.volume is None:
        return "volume"
    return "news" if style.startswith("news_") and panel.market.stock_news is None else None


def _usable(panel: Panel, asked: tuple[str, ...] | None) -> tuple[str, ...]:
    for style in asked or ():
        if lacking := _lack(panel, style):
            raise DataError(f"The style {style} needs {lacking}, which {panel.market.name} lacks.")
    return tuple(style for style in STYLES if not _lack(panel, style)) if asked is None else asked


def _table(rows: Rows, name: str, *figures: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[name, *figures]).astype(dict.fromkeys(figures, float))
    return with_text_columns(table, name).set_index(name)


class Explanation(Study):
    """`parts`, `styles` and `groups` have a row each; `days` has each part's daily return."""

    def __init__(self, subject: Subject, split: Split) -> None:
        self.market, self.settings = subject.market, subject.record.settings
        self._subject, told = subject, subject.document["summary"]
        parts, gains = Parts(split, told["years"]), split.gains
        if "restated" in split.parts:
            restated, moves = np.abs(parts.shares["restated"]), np.abs(sum(parts.shares.values()))
            if np.count_nonzero(restated > _MOST_RESTATED * moves + 1e-9) > len(moves) / 2:
                raise DataError(
                    f"On most days, the prices of {subject.market.name} do not give the returns "
                    "that the run booked. Explain its folder with the market that it traded, "
                    "all history included."
                )
        self._listed: dict[str, Rows] = {
            "parts": parts.rows(),
            "styles": parts.style_rows(),
            "groups": parts.group_rows(),
        }
        self.days = pd.DataFrame(parts.shares, date_index(subject.record.panel.dates[gains.lasts]))
        self.summary: dict[str, Any] = plain(
            {
                **{key: told[key] for key in ("start", "end", "years")},
                "currency": subject.record.panel.money.account,
                "capital": gains.equity[0],
                "final_equity": gains.equity[-1],
                "total_return": parts.total_return,
                "annual_return": parts.annual_return,
                "net_exposure": parts.exposure(0),
                "pool": np.median(split.exposures.pool_sizes),
                **{
                    name: {row[name[:-1]]: {key: row[key] for key in list(row)[1:]} for row in rows}
                    for name, rows in self._listed.items()
                },
            }
        )
        self.limits = [*_limits(subject, split), *subject.document["limits"]]

    @cached_property
    def parts(self) -> pd.DataFrame:
        """`gain` adds up to the change in equity, `total` to the return, `annual` to its rate."""
        return _table(self._listed["parts"], "part", *_FIGURES)

    @cached_property
    def styles(self) -> pd.DataFrame:
        return _table(self._listed["styles"], "style", "exposure", *_FIGURES)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return _table(self._listed["groups"], "group", "exposure", *_FIGURES)

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """As `Result.contributions`."""
        subject = self._subject
        return contributions_table(subject.record, subject.weeks, subject.has_stored_past)

    @cached_property
    def positions(self) -> pd.DataFrame:
        """As `Result.positions`, from the first day that is explained to the last."""
        return positions_table([self._subject.record]).loc[
            self.summary["start"] : self.summary["end"]
        ]

    @property
    def document(self) -> dict[str, Any]:
        told = self._subject.document
        return provenance("explain", self.market, self.settings) | {
            **{key: told[key] for key in ("settings", "request", "benchmark")},
            "explained": told["summary"],
            "summary": self.summary,
            "limits": self.limits,
        }

    def _contents(self) -> tuple[dict[str, pd.DataFrame], dict[str, bytes]]:
        names = ("parts", "styles", "groups", "days", "contributions")
        return {name: getattr(self, name).reset_index() for name in names}, {}


def _limits(subject: Subject, split: Split) -> list[str]:
    exposures, panel, limits = split.exposures, subject.record.panel, []
    if panel.bar_days > 1:
        limits.append("Styles need daily prices, so what they gave counts as the stocks' own.")
    elif exposures.styles and not exposures.styled.all():
        limits.append(
            f"For {percent(1 - exposures.styled.mean(), False, 0)} of the time there were too few "
            "stocks to measure styles, and what they gave counts as the stocks' own."
        )
    if len(exposures.group_names) == 1:
        limits.append(
            "The market has no groups, so what sectors gave counts as the stocks' own or as a "
            "style's. Give --groups a file with the columns ticker and group."
        )
    elif not split.parts["groups"].any():
        limits.append(f"No group that it held had {FEWEST_IN_A_GROUP} stocks and others beside it.")
    if "restated" in split.parts:
        limits.append(
            "These prices differ from those on which some of the run's days were booked. The "
            "split uses these, and `restated` is the difference."
        )
    if (
        abs(gap := split.gains.equity[-1] - subject.document["summary"]["final_equity"])
        >= HALF_A_CENT
    ):
        currency = subject.record.panel.money.account
        limits.append(
            "The last period was valued again, on these prices and without your cost models, "
            f"which changed the final equity by {money(gap, currency, True, 2)}."
        )
    return limits
