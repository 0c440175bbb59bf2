"""The rule detector on a market: its finds, a queue to label, and scores to test."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flytrader.brains.companions.patterns.detector import (
    find_patterns,
    names_of,
    scores_of,
    sides_of,
)
from flytrader.brains.companions.patterns.rules import MOST_PIVOTS, PATTERNS, SHAPES
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array
from flytrader.core.errors import SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.data.loading.load import load_market
from flytrader.data.market import Market
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.reports.csv_tables import csv_bytes
from flytrader.reports.pages.patterns import QUEUE_FILE, SCORES_FILE, find_chart
from flytrader.reports.text_columns import with_text_columns
from flytrader.studies.configure import Overrides, configure
from flytrader.studies.run.choices import ReadingChoices
from flytrader.studies.study import Study, provenance

_LEAST_LEAD_IN = 15  # days drawn before the first pivot


@dataclass(repr=False, eq=False)
class PatternFinds(Study):
    """Each find is dated by the close that confirmed its last pivot."""

    market: Market
    settings: Settings
    _found: Array  # `FIND`s

    @property
    def _panel(self) -> Panel:
        return panel_of(self.market, self.settings.rules, self.settings.money)

    @cached_property
    def finds(self) -> pd.DataFrame:
        """Ticker, date, pattern, side, first_pivot and last_pivot, by date; indexed by `find`."""
        found, dates = self._found, self._panel.dates
        columns = {
            "ticker": np.array(self.market.tickers, object)[found["column"]],
            "date": dates[found["row"]],
            "pattern": names_of(found),
            "side": np.where(sides_of(found) > 0, "bullish", "bearish"),
            "first_pivot": dates[found["pivots"][:, 0]],
            "last_pivot": dates[found["pivots"][np.arange(len(found)), found["count"] - 1]],
        }
        table = pd.DataFrame(columns).rename_axis("find")
        return with_text_columns(table, "ticker", "pattern", "side")

    @cached_property
    def points(self) -> pd.DataFrame:
        """The key points: find, date, turn (high or low), close, and its trend line's level."""
        found, panel = self._found, self._panel
        finds, places = np.nonzero(np.arange(MOST_PIVOTS) < found["count"][:, None])
        rows = found["pivots"][finds, places]
        has_line = np.array([shape.lines for shape in SHAPES])[found["shape"][finds], places % 2]
        columns = {
            "find": finds,
            "date": panel.dates[rows],
            "turn": np.where((found["sign"][finds] > 0) == (places % 2 == 0), "high", "low"),
            "close": panel.close[rows, found["column"][finds]],
            "line": np.where(has_line, np.exp(found["lines"][finds, places]), np.nan),
        }
        return with_text_columns(pd.DataFrame(columns), "turn")

    @cached_property
    def queue(self) -> pd.DataFrame:
        """The finds, newest first, with an empty label each: what `lab_charts` reads."""
        newest = self.finds[::-1]
        return newest[["ticker", "date"]].assign(label=None, pattern=newest["pattern"])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Dates by tickers, from the first find on: what `factor` and `backtest` take.

        A find adds 1 if bullish and -1 if bearish, which fades to 0 over `patterns.hold_days`.
        A stock without one scores 0, and one without a close NaN.
        """
        panel = self._panel
        scores = scores_of(self._found, panel.seen_close, self.settings.patterns.hold_days)
        first = self._found["row"].min(initial=len(scores))
        dates = pd.DatetimeIndex(panel.dates[first:], name="date")
        return pd.DataFrame(scores[first:], dates, pd.Index(self.market.tickers, name="ticker"))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        counts = self.finds.value_counts(["pattern", "side"])
        sides = ("bullish", "bearish")
        return {
            "finds": len(self.finds),
            "closes": int(np.isfinite(self._panel.close).sum()),
            "patterns": {
                name: {side: int(counts.get((name, side), 0)) for side in sides}
                for name in PATTERNS
            },
        }

    @property
    def document(self) -> dict[str, Any]:
        return provenance("patterns", self.market, self.settings) | {"summary": self.summary}

    def plot(self, find: int = -1) -> Any:
        """One find with its key points, as a Plotly figure; by default the latest."""
        from flytrader.reports.render.plotly_figure import plotly_figure

        if not isinstance(find, Integral) or not -len(self.finds) <= find < len(self.finds):
            raise SettingsError(f"There is no find {find!r}. Give one from the index of .finds.")
        find %= len(self.finds)
        finds, points = self.finds.reset_index(), self.points
        return plotly_figure(find_chart(find, finds, points, self._closes([find])))

    def _closes(self, finds: list[int]) -> pd.DataFrame:
        """Those that are drawn: from well before each first pivot to the find's date."""
        found, panel = self._found[finds], self._panel
        first, days = found["pivots"][:, 0], found["row"] - found["pivots"][:, 0]
        starts = np.maximum(first - np.maximum(days, _LEAST_LEAD_IN), 0)
        every = np.arange(len(panel.dates))
        which, rows = np.nonzero((starts[:, None] <= every) & (every <= found["row"][:, None]))
        closes = panel.close[rows, found["column"][which]]
        table = {"find": np.array(finds, int)[which], "date": panel.dates[rows], "close": closes}
        return pd.DataFrame(table).dropna()

    def _contents(self) -> tuple[dict[str, pd.DataFrame], dict[str, bytes]]:
        drawn = self.finds.groupby("pattern").tail(self.settings.patterns.drawn).index.tolist()
        tables = {"finds": self.finds.reset_index(), "points": self.points}
        scores = self.scores
        rows, columns = np.nonzero(scores.notna().to_numpy())
        long = {  # a wide file would confuse a ticker with a heading, such as DATE
            "date": scores.index[rows],
            "ticker": pd.Categorical.from_codes(columns, scores.columns),
            "score": scores.to_numpy()[rows, columns],
        }
        files = {QUEUE_FILE: csv_bytes(self.queue), SCORES_FILE: pd.DataFrame(long).to_parquet()}
        return tables | {"drawn": self._closes(drawn)}, files


@spelled_out
def lab_patterns(
    market: Any = None,
    *,
    settings: Overrides = None,
    config: str | Path | None = None,
    **reader_options: Unpack[ReadingChoices],
) -> PatternFinds:
    """Find 17 classical chart patterns in every stock's closes.

    `market` and `reader_options` are those of `load_market`.
    """
    chosen, prices = configure(settings, config=config), load_market(market, **reader_options)
    panel = panel_of(prices, chosen.rules, chosen.money)
    panel.require_daily("the pattern detector", "leave this market out")
    return PatternFinds(prices, chosen, find_patterns(panel.close, chosen.patterns, panel.dates))
