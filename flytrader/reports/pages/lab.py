"""The results of `flytrader lab` as plain text."""

from collections.abc import Iterable

import pandas as pd

from flytrader.core.text import counted
from flytrader.reports.render.text import bullets, page, table

_FORECAST_COLUMNS = {
    "mse": ("MSE", ".6f"),
    "relative_mse": ("vs mean", ".3f"),
    "r2": ("R2", ".3f"),
    "correlation": ("Corr.", ".3f"),
    "rank_ic": ("Rank IC", ".3f"),
    "hit_rate": ("Hit rate", ".1%"),
    "relative_variance": ("Variance", ".2%"),
}


def _figure(value: float, style: str = ".3f") -> str:
    return "-" if pd.isna(value) else format(value, f"z{style}")


def forecast_text(summary: pd.DataFrame, parameters: int, notes: Iterable[str]) -> str:
    """A table per asset: both networks, the zero forecast and the training mean."""
    sections = []
    for ticker, models in summary.groupby("ticker", sort=False):
        windows, rising = models["windows"].iloc[0], models["share_rising"].iloc[0]
        title = f"{ticker}: {counted(windows, 'window')}; {rising:.1%} of the test targets rose"
        rows = [["Forecast", *(label for label, _ in _FORECAST_COLUMNS.values())]]
        for model in models.to_dict("records"):
            figures = (
                _figure(model[name], style) for name, (_, style) in _FORECAST_COLUMNS.items()
            )
            rows.append([model["model"].replace("_", " "), *figures])
        sections.append([title, *table(rows)])
    key = (
        f"Each network has {parameters:,} parameters. 'vs mean' is the error over that of the "
        "training mean: a forecast has skill only below 1. 'Variance' is the forecast's within a "
        "window, as a share of the target's."
    )
    return page(*sections, bullets("Notes", [key, *notes]))


def _scoreboard(scoreboard: pd.DataFrame, wiring: str) -> list[str]:
    header = ["Pattern", "Accepted", "Rejected", "Floor", f"{wiring.capitalize()} wiring"]
    rows = [[*header, "Shuffles", "Encoder", "Chance"]]
    for pattern, arms in scoreboard.groupby("pattern", sort=False):
        areas = dict(zip(arms["arm"], arms["auc"], strict=True))
        shuffles = arms["auc"][arms["arm"].str.startswith("shuffle")]
        rows.append(
            [
                str(pattern),
                *(f"{arms[count].iloc[0]:,}" for count in ("accepted", "rejected")),
                _figure(areas["floor"]),
                _figure(areas["hash"]),
                "-" if shuffles.isna().all() else f"{shuffles.min():.3f}-{shuffles.max():.3f}",
                _figure(areas["encoder"]),
                _figure(arms["chance"].mean()),
            ]
        )
    return table(rows)


def charts_text(
    scoreboard: pd.DataFrame, queue: pd.DataFrame, wiring: str, notes: Iterable[str], top: int
) -> str:
    """The scoreboard, a row per pattern, and the head of each pattern's queue."""
    lines = [
        "Area under the curve, one ticker held out at a time",
        *_scoreboard(scoreboard, wiring),
    ]
    likest = []
    if len(head := queue.groupby("pattern").head(top)):
        rows = [
            [
                chart["pattern"],
                chart["ticker"],
                f"{chart['date']:%Y-%m-%d}",
                _figure(chart["score"]),
            ]
            for chart in head.to_dict("records")
        ]
        title = f"Unlabelled charts most like the accepted ones ({len(head):,} of {len(queue):,})"
        likest = [title, *table([["Pattern", "Ticker", "Last day", "Score"], *rows], 3)]
    key = (
        "'Floor' uses the standardised closes themselves. 'Chance' is the mean of all arms on "
        "shuffled labels. These figures measure agreement with the labels, not returns."
    )
    return page(lines, likest, bullets("Notes", [key, *notes]))
