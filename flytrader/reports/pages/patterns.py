"""The page of `lab patterns`."""

from collections.abc import Iterator

import pandas as pd

from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.core.text import counted
from flytrader.reports.pages.earnings import ANNUAL, earnings_over
from flytrader.reports.pages.parts import LIMITS, dates_of, facts_of, title_of
from flytrader.reports.render.blocks import Axis, Chart, Figures, Page, Section, Series, Table
from flytrader.reports.render.units import COUNT, RATIO
from flytrader.reports.run_folder import Run

# The queue is the user's to edit, and a run's tables, which may not change, lie at its top.
QUEUE_FILE, SCORES_FILE = "labels/queue.csv", "scores.parquet"
_LIMITS = (
    "Random walks are full of these patterns too. A find is a shape, and no forecast.",
    "A find is dated when its last pivot is confirmed. It does not wait for a breakout, and one "
    "chart may hold several.",
    "Scanr has not published its 17 patterns or their rules; these are the usual ones.",
)


def find_chart(find: int, finds: pd.DataFrame, points: pd.DataFrame, drawn: pd.DataFrame) -> Chart:
    """A find's closes up to its date, with its key points and trend lines."""
    (about,) = finds[finds["find"] == find].to_dict("records")
    closes, own = drawn[drawn["find"] == find], points[points["find"] == find]

    def placed(some: pd.DataFrame, name: str) -> pd.Series:
        return some.set_index("date")[name].reindex(closes["date"])

    series = [Series("Key points", placed(own, "close"), "dots")]
    for turn, colour in (("high", "second"), ("low", "third")):
        if (line := placed(own[own["turn"] == turn], "line")).notna().any():
            series.append(
                Series(
                    f"Line of {turn}s", line.interpolate("time", limit_area="inside"), colour=colour
                )
            )
    return Chart(
        f"{about['ticker']}, {about['date']:%Y-%m-%d}",
        f"Find {find}: {about['pattern']}, {about['side']}.",
        dates_of(closes),
        [*series, Series("Close", closes["close"], colour="plain")],
        Axis("Adjusted close"),
    )


def patterns_page(run: Run) -> Page:
    document = run.document
    summary, own = document["summary"], document["settings"]["patterns"]
    years, market = max(summary["closes"], 1) / TRADING_DAYS_PER_YEAR, document["market"]
    columns = 3 + (earnings_over([years / market["stocks"]]) == ANNUAL)
    counts = Figures(document).within("summary").within("patterns")
    table = Table(
        "Finds",
        "A find is one shape in one stock's closes. Chartists read it as bullish, for a rise, or "
        "bearish, for a fall.",
        ("Pattern", "Bullish", "Bearish", "Finds a stock, a year")[:columns],
        [
            [
                name,
                *(counts.within(name).cell(side, COUNT) for side in ("bullish", "bearish")),
                RATIO(sum(sides.values()) / years),
            ][:columns]
            for name, sides in counts.values.items()
        ],
    )

    def sections() -> Iterator[Section]:
        yield Section("All patterns", [table])
        finds, points, drawn = (run.tables[name] for name in ("finds", "points", "drawn"))
        shown = finds[finds["find"].isin(drawn["find"])][::-1]
        for name in counts.values:
            numbers = shown["find"][shown["pattern"] == name]
            yield Section(name.capitalize(), [find_chart(n, finds, points, drawn) for n in numbers])

    answer = f"{counted(summary['finds'], 'find')} in {counted(summary['closes'], 'close')}."
    steps = [
        f"finds.csv and points.csv have every find and its key points. The report draws the latest "
        f"{own['drawn']} of each pattern.",
        f"Write accepted or rejected in {QUEUE_FILE}, and give it to lab charts as --labels.",
        f"To learn whether the finds predict returns, give {SCORES_FILE} to `flytrader factor` or "
        "`flytrader backtest` as --scores.",
    ]
    return Page(
        kind="Chart patterns",
        title=title_of(document),
        facts=[f"prices of {market['first_day']} to {market['last_day']}", *facts_of(document)],
        answer=[answer],
        notes={"What to do next": steps if summary["finds"] else (), LIMITS: _LIMITS},
        tables=[table],
        sections=sections(),
    )
