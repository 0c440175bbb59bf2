"""A split of the return, as yearly rates and as tables."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.reports.measures import metrics
from flytrader.reports.measures.attribution import Split
from flytrader.reports.measures.performance import lead_test
from flytrader.reports.measures.statistics import FEWEST_TESTED_PERIODS

_EARNED_AT_RISK = ("market", "currency", "styles", "groups", "own")
Row = dict[str, Any]


class Parts:
    """Each step's gains count as shares of the equity with which it began."""

    def __init__(self, split: Split, years: float) -> None:
        self._split, self._years, equity = split, years or np.nan, split.gains.equity
        self._capital, self._bases = equity[0], np.where(equity[:-1] > 0, equity[:-1], np.inf)
        self.total_return = float(equity[-1] / equity[0] - 1)
        self.annual_return = metrics.annual_return([self.total_return], years)
        self.shares = {name: gains / self._bases for name, gains in split.parts.items()}

    def _row(self, gains: Floats, at_risk: bool = True) -> Row:
        shares, t, p = gains / self._bases, np.nan, np.nan
        if at_risk and len(gains) >= FEWEST_TESTED_PERIODS and shares.std() > metrics.ROUND_OFF:
            t, p = lead_test(shares, self._split.gains.record.settings.rules)
        total = gains.sum() + 0.0
        rates = {"total": total / self._capital, "annual": shares.sum() / self._years + 0.0}
        return {"gain": total, **rates, "t": t, "p": p}

    def rows(self) -> list[Row]:
        """`compounding` is the run's annual return less its mean one, both taken from equity.

        Volatility lowers it, and growth on earlier growth raises it.
        """
        mean = (np.diff(self._split.gains.equity) / self._bases).sum() / self._years
        compounding = self._row(np.zeros(len(self._bases))) | {"annual": self.annual_return - mean}
        return [
            *(
                {"part": name, **self._row(gains, name in _EARNED_AT_RISK)}
                for name, gains in self._split.parts.items()
            ),
            {"part": "compounding", **compounding},
        ]

    def exposure(self, column: int) -> float:
        """The mean share of equity; for a style, times the score."""
        return float((self._split.exposed[:, column] / self._bases).mean())

    def _factor(self, column: int) -> Row:
        return {"exposure": self.exposure(column), **self._row(self._split.earned[:, column])}

    def style_rows(self) -> list[Row]:
        exposures = self._split.exposures
        styles = exposures.styles if exposures.styled.any() else ()
        return [{"style": name, **self._factor(1 + at)} for at, name in enumerate(styles)]

    def group_rows(self) -> list[Row]:
        """Those that it ever held, by the size of their part."""
        names, first = self._split.exposures.group_names, 1 + len(self._split.exposures.styles)
        rows = [
            {"group": name or "(rest)", **self._factor(first + at)}
            for at, name in enumerate(names)
            if len(names) > 1 and self._split.exposed[:, first + at].any()
        ]
        return sorted(rows, key=lambda row: -abs(row["gain"]))
