"""`FactorStudy`: the tables of a factor study, each made when it is first asked for."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from flytrader.core.arrays import Floats
from flytrader.core.errors import some
from flytrader.core.text import plain
from flytrader.data.market import Market
from flytrader.reports.pages.factor import decided_years
from flytrader.reports.run_folder import Rows
from flytrader.studies.factor import figures, verdict
from flytrader.studies.factor.leaks import foresight_of
from flytrader.studies.factor.limits import limits_of
from flytrader.studies.factor.quantiles import LONG_COST, TURNOVER
from flytrader.studies.factor.sample import Sample, known_mean
from flytrader.studies.study import Study, provenance

_ORDER = (verdict.SIGNAL, verdict.RANKS_ONLY, verdict.NONE, verdict.LEAK, verdict.UNTESTED)


class FactorStudy(Study):
    """Tables by horizon have it as their columns: with several factors, under each one's name."""

    market: Market

    def __init__(self, market: Market, sample: Sample, notes: Sequence[str]) -> None:
        self.market, self.settings = market, sample.settings
        self.factors, self.horizons = tuple(sample.factors), sample.horizons
        self._sample, self._notes = sample, notes

    def _by_horizon(self, values: Floats, index: pd.Index) -> pd.DataFrame:
        """From factors by horizons by `index`."""
        columns = pd.Index(self.horizons, name="horizon")
        if len(self.factors) > 1:
            names = ["factor", "horizon"]
            columns = pd.MultiIndex.from_product([self.factors, self.horizons], names=names)
        return pd.DataFrame(values.reshape(len(columns), -1).T, index, columns)

    @cached_property
    def _measured(self) -> Any:
        """The decisions that have any IC."""
        return ~np.isnan(self._sample.gross.ic).all(axis=(0, 1))

    @cached_property
    def _dates(self) -> pd.DatetimeIndex:
        sample = self._sample
        return pd.DatetimeIndex(sample.panel.dates[sample.rows[self._measured]], name="date")

    def _by_date(self, values: Floats) -> pd.DataFrame:
        return self._by_horizon(values[:, :, self._measured], self._dates)

    def _by_quantile(self, values: Floats) -> pd.DataFrame:
        quantiles = pd.RangeIndex(1, self._sample.quantiles + 1, name="quantile")
        return self._by_horizon(known_mean(values, 2)[:, :, 1:], quantiles)

    @cached_property
    def ic(self) -> pd.DataFrame:
        """By decision date: the rank correlation with the return from the first fill."""
        return self._by_date(self._sample.gross.ic)

    @cached_property
    def decay(self) -> pd.DataFrame:
        """Like `ic`, with only the days that each horizon adds to the one before it."""
        return self._by_date(self._sample.decay)

    @cached_property
    def autocorrelation(self) -> pd.DataFrame:
        """By decision date: the rank correlation with the scores of a horizon earlier."""
        return self._by_date(self._sample.autocorrelation)

    @cached_property
    def quantile_returns(self) -> pd.DataFrame:
        """By quantile, from the lowest scores: the mean return over the horizon, before costs."""
        return self._by_quantile(self._sample.gross.returns)

    @cached_property
    def net_quantile_returns(self) -> pd.DataFrame:
        """Likewise, after what it costs to hold each quantile long."""
        return self._by_quantile(self._sample.gross.returns - self._sample.trades[..., LONG_COST])

    @cached_property
    def turnover(self) -> pd.DataFrame:
        """By quantile: the mean share of its stocks that are new after a horizon."""
        return self._by_quantile(self._sample.trades[..., TURNOVER])

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Factors by factors: the mean rank correlation of their scores."""
        names = pd.Index(self.factors, name="factor")
        return pd.DataFrame(self._sample.correlations, names, names)

    @cached_property
    def _directions(self) -> list[int]:
        return figures.directions_of(self._sample)

    @cached_property
    def _figures(self) -> Rows:
        rows = figures.rows_of(self._sample, self._directions)
        return figures.corrected(rows, dict(zip(self.factors, self._directions, strict=True)))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every mean and test, with a row for each factor and horizon."""
        return pd.DataFrame(self._figures)

    def _split(self, key: str, parts: Iterable[tuple[Any, Rows]]) -> pd.DataFrame:
        rows = [{key: name} | row for name, part in parts for row in part if row["decisions"]]
        shared = [name for name in self._figures[0] if name[:2] != "p_" and name != "p"]
        return pd.DataFrame(rows, columns=[key, *shared])

    def _of_samples(self, key: str, samples: Iterable[tuple[str, Sample]]) -> pd.DataFrame:
        direction_of, parts = dict(zip(self._sample.factors, self._directions, strict=True)), []
        for name, sample in samples:
            parts.append((name, figures.rows_of(sample, [direction_of[f] for f in sample.factors])))
            del sample  # before the next one is made
        return self._split(key, parts)

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """`table` without its p-values, for the decisions of each calendar year."""
        return self._split("year", figures.by_year(self._sample, self._directions))

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Likewise among the stocks of each group. It is empty without groups."""
        return self._of_samples("group", self._sample.by_group())

    @cached_property
    def by_liquidity(self) -> pd.DataFrame:
        """Likewise in each third of the stocks by value traded. It is empty without volume."""
        return self._of_samples("liquidity", self._sample.by_liquidity())

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`headline` is the answer in words, and `factors` has each one's verdict and figures."""
        findings: dict[str, dict[str, Any]] = {}
        foresight = foresight_of(self._sample)
        start, end = (str(day.date()) for day in self._dates[[0, -1]])
        years = decided_years(start, end, len(self._dates))
        for name, direction, seen in zip(self.factors, self._directions, foresight, strict=True):
            rows = [row for row in self._figures if row["factor"] == name]
            found = verdict.finding_of(rows, direction, seen)
            findings[name] = found | {
                "sentence": verdict.sentence_of(name, found, years),
                "horizons": rows,
            }

        def weakness(name: str) -> tuple[int, bool, float]:
            found = findings[name]
            return (
                _ORDER.index(found["verdict"]),
                not found["pays"],
                -np.nan_to_num(abs(found["t"])),
            )

        findings = {name: findings[name] for name in sorted(findings, key=weakness)}
        strongest = next(iter(findings))
        summary: dict[str, Any] = plain(
            {
                "headline": verdict.headline_of(findings, strongest),
                "start": start,
                "end": end,
                "decisions": len(self._dates),
                "tests": sum(not np.isnan(row["p"]) for row in self._figures),
                "suspected_leak": any(found["suspected_leak"] for found in findings.values()),
                "strongest": strongest,
                "factors": findings,
            }
        )
        return summary

    @cached_property
    def limits(self) -> list[str]:
        return limits_of(self._sample, self._notes)

    @property
    def document(self) -> dict[str, Any]:
        request: dict[str, Any] = {"factors": self.factors, "horizons": self.horizons}
        request["brain"] = some(self.factors, 3)
        return provenance("factor", self.market, self.settings) | {
            "request": request | {"quantiles": self._sample.quantiles},
            "summary": self.summary,
            "limits": self.limits,
        }

    def _contents(self) -> tuple[dict[str, pd.DataFrame], dict[str, bytes]]:
        ics = (self.ic[name] if len(self.factors) > 1 else self.ic for name in self.factors)
        ic = pd.concat(ics, keys=self.factors, names=["factor"]).dropna(how="all")
        tables = {"factors": self.table, "ic": ic.rename(columns="ic_{}".format).reset_index()}
        tables |= {name: getattr(self, name) for name in ("by_year", "by_group", "by_liquidity")}
        if len(self.factors) > 1:
            pairs = self.correlations.melt(
                var_name="other", value_name="correlation", ignore_index=False
            )
            tables["correlations"] = pairs.reset_index()
        return {name: table for name, table in tables.items() if len(table)}, {}
