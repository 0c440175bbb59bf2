"""The scoreboard of chart codes on labelled charts, and the queue of unlabelled ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flytrader.brains.companions.chart_labels import read_chart_labels
from flytrader.brains.companions.flyhash.charts import charts_at
from flytrader.brains.companions.flyhash.contrastive import encoded, train_encoder
from flytrader.brains.companions.flyhash.hashing import Hasher, hash_graph
from flytrader.brains.companions.flyhash.kernels import ChartCodes
from flytrader.brains.companions.flyhash.prototypes import (
    dense_codes,
    held_out_scores,
    likeness,
    ordered_pairs,
    readout_of,
    sparse_codes,
)
from flytrader.brains.companions.gaps import LONGEST_GAP
from flytrader.brains.companions.graph import Graph, redrawn
from flytrader.brains.companions.states import generator
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array, Ints
from flytrader.core.errors import DataError, some
from flytrader.core.keywords import spelled_out
from flytrader.core.pool import ahead, in_chunks
from flytrader.core.progress import tracked
from flytrader.data.loading.load import load_market
from flytrader.data.panel.panel import Panel, panel_of
from flytrader.reports.pages.lab import charts_text
from flytrader.studies.configure import Overrides, configure
from flytrader.studies.run.choices import ReadingChoices

ALL_PATTERNS = "(all)"
_CHARTS_PER_TASK = 4096

Arm = Callable[[pd.DataFrame], ChartCodes]  # from charts, given by their `row` and `column`


@dataclass(frozen=True, repr=False)
class ChartScoreboard:
    """`auc` is the chance that an accepted chart outranks a rejected one of the same pattern.

    Each chart is scored by a readout fitted without its ticker. `chance` is the mean `auc` over
    shuffles of the labels.
    """

    scoreboard: pd.DataFrame  # pattern, arm, accepted, rejected, auc, chance
    queue: pd.DataFrame  # pattern, ticker, date, score: unlabelled charts, the likest first
    wiring: str  # of the arm named hash: random, measured or shuffled
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return self.text()

    def text(self, top: int = 5) -> str:
        """The scoreboard, and the first `top` charts of each pattern's queue."""
        return charts_text(self.scoreboard, self.queue, self.wiring, self.notes, top)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "wiring": self.wiring,
            "scoreboard": self.scoreboard.to_dict("records"),
            "queue": self.queue.astype({"date": str}).to_dict("records"),
            "notes": self.notes,
        }


def _arms(panel: Panel, labelled: pd.DataFrame, graph: Graph, settings: Settings) -> dict[str, Arm]:
    own = settings.flyhash

    def drawn(charts: pd.DataFrame, points: int | None = None) -> Array:
        ends = charts["row"].to_numpy(), charts["column"].to_numpy()
        return charts_at(panel.close, *ends, own, points)[0]

    def hashed(shuffle: int, charts: pd.DataFrame) -> ChartCodes:
        random = generator(settings.seed, "shuffle", shuffle)
        hasher = Hasher(redrawn(graph, random) if shuffle else graph, own)
        return sparse_codes(hasher(drawn(charts, hasher.neurons)), hasher.cells)

    anywhere = generator(settings.seed, "charts").integers(
        panel.close.size, size=own.encoder_charts
    )
    unlabelled, usable = charts_at(panel.close, *np.divmod(anywhere, panel.close.shape[1]), own)
    encoder = train_encoder(unlabelled[usable] if usable.sum() > 1 else drawn(labelled), settings)
    return {
        "floor": lambda charts: dense_codes(drawn(charts) / own.days**0.5),
        "hash": partial(hashed, 0),
        **{f"shuffle_{n}": partial(hashed, n) for n in range(1, own.shuffles + 1)},
        "encoder": lambda charts: dense_codes(encoded(encoder, drawn(charts))),
    }


def _part(codes: ChartCodes, rows: Ints) -> ChartCodes:
    return ChartCodes(codes.cells[rows], codes.values[rows], codes.size)


def _judge(arm: Arm, labelled: pd.DataFrame, settings: Settings) -> Iterator[dict[str, Any]]:
    """One arm's figures over all patterns, then for each if there are several."""
    own, codes = settings.flyhash, arm(labelled)
    labels, tickers = labelled["label"].to_numpy() > 0, labelled["column"].to_numpy()
    patterns = labelled.groupby("pattern").indices
    # Patterns by (true labels, then each shuffle) by (pairs in order, pairs).
    pairs = np.zeros((len(patterns), 1 + own.label_shuffles, 2))
    for number, rows in enumerate(map(np.asarray, patterns.values())):
        part, random = _part(codes, rows), generator(settings.seed, "labels", number)
        for shuffle in range(1 + own.label_shuffles):
            accepted = random.permutation(labels[rows]) if shuffle else labels[rows]
            scores = held_out_scores(part, accepted, tickers[rows], own.rejected_weight)
            pairs[number, shuffle] = ordered_pairs(scores, accepted)

    def figures(pattern: object, pairs: Array, accepted: Array) -> dict[str, Any]:
        areas = pd.Series(pairs[:, 0]) / pd.Series(pairs[:, 1])
        counts = {"accepted": int(accepted.sum()), "rejected": int((~accepted).sum())}
        return {"pattern": pattern, **counts, "auc": areas[0], "chance": areas[1:].mean()}

    yield figures(ALL_PATTERNS, pairs.sum(axis=0), labels)
    if len(patterns) > 1:
        for (pattern, members), own_pairs in zip(patterns.items(), pairs, strict=True):
            yield figures(pattern, own_pairs, labels[members])


def _scoreboard(arms: dict[str, Arm], labelled: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    boards = []
    judged = ahead(lambda arm: list(_judge(arm, labelled, settings)), arms.values())
    for name, rows in zip(arms, tracked("Scoring", judged, len(arms)), strict=True):
        boards.append(pd.DataFrame(rows))
        boards[-1].insert(1, "arm", name)
    return pd.concat(boards).sort_index(kind="stable", ignore_index=True)


def _queue(arm: Arm, labelled: pd.DataFrame, waiting: pd.DataFrame, weight: float) -> pd.DataFrame:
    """Each waiting chart's likeness to its pattern; one that has none is tried on every pattern."""

    def ranked(pattern: str, examples: pd.DataFrame) -> pd.DataFrame:
        readout = readout_of(arm(examples), examples["label"].to_numpy() > 0, weight)
        charts = waiting[waiting["pattern"].isin([pattern, ""])].merge(
            examples[["row", "column", "label"]], "left", ["row", "column"]
        )
        charts = charts[charts["label"].isna()].drop_duplicates(["row", "column"])
        scores = in_chunks(
            lambda start, stop: likeness(arm(charts.iloc[start:stop]), readout),
            len(charts),
            _CHARTS_PER_TASK,
        )
        charts = charts.assign(pattern=pattern, score=np.concatenate([np.empty(0), *scores]))
        return charts.sort_values("score", ascending=False, kind="stable")

    parts = [
        ranked(str(n), group) for n, group in labelled.groupby("pattern") if group["label"].any()
    ]
    return pd.concat(parts, ignore_index=True)[["pattern", "ticker", "date", "score"]]


def _located(charts: pd.DataFrame, panel: Panel, settings: Settings) -> pd.DataFrame:
    """The charts with the `row` on which each ends, and whether it is `late` or `usable`."""
    days = charts["date"].to_numpy().astype("datetime64[D]")
    rows, columns = panel.dates.searchsorted(days, "right") - 1, charts["column"].to_numpy()
    _, usable = charts_at(panel.close, rows, columns, settings.flyhash, points=1)
    last = panel.last_priced(-1, np.arange(panel.close.shape[1]))[columns]
    late = (last >= 0) & (days > panel.dates[last])  # such a chart would end in a flat line
    return charts.assign(row=rows, late=late, usable=usable & ~late)


def _latest(panel: Panel, settings: Settings) -> tuple[pd.DataFrame, list[str]]:
    """The chart up to the last close of each stock that still trades, and a note of the others."""
    columns = np.arange(panel.close.shape[1])
    last = panel.last_priced(-1, columns)
    charts = pd.DataFrame(
        {
            "ticker": panel.market.tickers,
            "column": columns,
            "date": panel.dates[last],
            "pattern": "",
        }
    )
    stopped = last < len(panel.dates) - 1 - LONGEST_GAP
    note = f"Not ranked, since they stopped trading: {some(charts['ticker'][stopped])}."
    return _located(charts[~stopped], panel, settings), [note] if stopped.any() else []


@spelled_out
def lab_charts(
    market: Any = None,
    *,
    labels: Any,
    settings: Overrides = None,
    config: str | Path | None = None,
    seed: int | None = None,
    **reader_options: Unpack[ReadingChoices],
) -> ChartScoreboard:
    """Judge how well each code of a chart separates the accepted charts from the rejected.

    `labels` is a file or a DataFrame of ticker, date (a chart's last day), label, and optionally
    pattern. Rows without a label are ranked, or else each trading stock's latest chart.
    `market` and `reader_options` are those of `load_market`.
    """
    chosen = configure(settings, config=config, seed=seed)
    own, prices = chosen.flyhash, load_market(market, **reader_options)
    panel = panel_of(prices, chosen.rules, chosen.money)
    panel.require_daily("a chart", "leave this market out")
    given, dropped = read_chart_labels(
        labels, prices, dates=reader_options.get("dates"), encoding=reader_options.get("encoding")
    )
    given = _located(given, panel, chosen)
    graph, wiring, note = hash_graph(chosen)
    notes = [note, *dropped, *(["These prices are simulated."] if prices.simulated else [])]
    for reason, lost in (
        (f"with too few closes in their {own.days} days", given[~given["usable"] & ~given["late"]]),
        ("dated after their stock's last price", given[given["late"]]),
    ):
        if len(lost):
            named = some(lost["ticker"] + " " + lost["date"].astype(str), 3)
            notes.append(f"Left out, {reason}: {named}.")
    labelled = given[given["usable"] & given["label"].notna()]
    labelled = labelled.sort_values(["pattern", "column", "row"], ignore_index=True)
    tickers = labelled.groupby(["pattern", "label"])["column"].nunique()
    if not ((tickers > 1).groupby("pattern").sum() == 2).any():
        raise DataError(
            "Holding one ticker out needs a pattern with accepted charts of two tickers or more, "
            f"and rejected ones of two or more. Label more charts that have {own.days} days of "
            f"prices behind them, and end by their stock's last price; {len(labelled):,} do."
        )
    waiting = given[given["label"].isna()]
    if waiting.empty:
        waiting, stopped = _latest(panel, chosen)
        notes += stopped
    arms = _arms(panel, labelled, graph, chosen)
    waiting = waiting[waiting["usable"]].drop(columns="label", errors="ignore")
    if unknown := sorted(
        set(waiting["pattern"]) - {"", *labelled["pattern"][labelled["label"] > 0]}
    ):
        notes.append(f"Not ranked, for want of an accepted chart: {some(unknown)}.")
    queue = _queue(arms[own.rank_by], labelled, waiting, own.rejected_weight)
    return ChartScoreboard(_scoreboard(arms, labelled, chosen), queue, wiring, tuple(notes))
