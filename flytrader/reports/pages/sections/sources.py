"""Where a run's return came from, and its worst falls. Older runs lack some of these."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from flytrader.reports.pages.earnings import earnings_over, shown_sum
from flytrader.reports.pages.parts import bars, cut_note
from flytrader.reports.pages.sections.returns import judged
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Cell, Row, Table
from flytrader.reports.run_folder import Rows, Run

if TYPE_CHECKING:
    import pandas as pd

MOST_FALLS = 5
MOST_AT_EACH_END = 10
_NO_GROUP = "(no group)"


def _profits(run: Run, title: str, caption: str, noun: str, profits: pd.DataFrame) -> Table:
    """The best and the worst, the rest in one row, and the sum. `profits` are indexed by name."""
    money = units.money_unit(run.document["summary"]["currency"])
    ranked = profits[["gross", "net"]].sort_values("net", ascending=False, kind="stable")
    names, sums, end = ranked.index.tolist(), ranked.to_numpy(np.float64), MOST_AT_EACH_END
    drawn = bars(sums[:, 1].tolist())
    if len(names) > 2 * end + 1:
        drawn[end:-end] = [Cell()]
        names[end:-end] = [f"The other {len(names) - 2 * end:,}"]
        sums = np.vstack((sums[:end], sums[end:-end].sum(axis=0), sums[-end:]))

    def figures(gross: float, net: float) -> list[str]:
        return [money(gross), money(gross - net), money(net)]

    rows: list[Row] = [
        (name, *figures(*amounts), bar)
        for name, amounts, bar in zip(names, sums, drawn, strict=True)
    ]
    rows.append([*(Cell(text, tone="total") for text in ("All", *figures(*sums.sum(axis=0)))), ""])
    return Table(title, caption, (noun, "Before costs", "Costs", "Profit", ""), rows)


def stocks_table(run: Run) -> Table | None:
    if (table := run.tables.get("contributions")) is None or table.empty:
        return None
    caption = "Dividends are included, and the profits add up to the change in equity."
    if table["ticker"].str.startswith("(").any():
        caption += " A name in brackets is no single stock."
    caption += " contributions.csv has every stock." * (len(table) > 2 * MOST_AT_EACH_END + 1)
    if "stock_groups" not in run.tables and run.document["kind"] != "explain":
        caption += " A run with --groups also shows the profit of each group."
    return _profits(run, "Profit by stock", caption, "Ticker", table.set_index("ticker"))


def groups_table(run: Run) -> Table | None:
    """What is no stock, such as interest, keeps its own row."""
    if (groups := run.tables.get("stock_groups")) is None or groups.empty:
        return None
    table = run.tables["contributions"]
    group_of = groups.set_index("ticker")["group"].fillna("").replace("", _NO_GROUP)
    names = table["ticker"].map(group_of).fillna(table["ticker"])
    caption = "The stocks' profits, added up by the group that each was in at the end."
    return _profits(
        run, "Profit by group", caption, "Group", table[["gross", "net"]].groupby(names).sum()
    )


def split_table(run: Run) -> Table | None:
    """By the summary's own beta, alpha and costs, so it takes no prices."""
    summary = run.document["summary"]
    if summary["alpha_t"] is None:
        return None
    years, earnings = summary["years"], earnings_over([summary["years"]])
    levels, beta = judged(run, "days")["benchmark"].to_numpy(), summary["beta"]
    benchmark = float((levels[1:] / levels[:-1] - 1).sum()) / years
    following = beta * benchmark + (1 - beta) * summary["cash_rate"]
    yearly = {
        f"Following the benchmark, at a beta of {units.RATIO(beta)}": following,
        "Alpha before costs": summary["alpha"] + summary["annual_cost"],
        "Costs": -summary["annual_cost"],
    }
    parts = {name: shown_sum(rate, years) for name, rate in yearly.items()}
    parts["Compounding, and the rest"] = summary[earnings.key] - sum(parts.values())
    rows: list[Row] = [
        (name, units.RETURN(rate), bar)
        for (name, rate), bar in zip(parts.items(), bars([*parts.values()]), strict=True)
    ]
    whole = (Cell(text, tone="total") for text in ("The run", units.RETURN(summary[earnings.key])))
    alpha = units.RETURN(shown_sum(summary["alpha"], years))
    caption = (
        "Beta is how far the run moved with each move of the benchmark. Alpha is the mean return "
        f"beyond that: {alpha} {earnings.period} after costs, with a t of "
        f"{units.RATIO(summary['alpha_t'])}, where luck often gives -2 to 2. Compounding takes the "
        "mean return to the rate that equity grew by. The explain command measures against the "
        "market's own stocks instead, and finds styles and groups."
    )
    head = ("Part", earnings.period.capitalize(), "")
    return Table("Beta, alpha and the split of the return", caption, head, [*rows, (*whole, "")])


def worst_falls(run: Run, most: int) -> Rows:
    table = run.tables.get("drawdowns")
    return [] if table is None else Run({}, {"falls": table.head(most)}).rows("falls")


def falls_table(run: Run) -> Table | None:
    if not (falls := worst_falls(run, MOST_FALLS)):
        return None

    def row(peak: str, trough: str, recovery: str | None, depth: float) -> Row:
        days = np.datetime64(recovery or run.document["summary"]["end"]) - np.datetime64(peak)
        recovery = recovery or ("never" if depth <= -1 else None)
        lasted = units.COUNT(days.astype(int)) + " so far" * (not recovery)
        return peak, trough, recovery or "not yet", units.SHARE(depth), lasted

    caption = "From a peak of equity to its lowest point, and back to that peak. "
    caption += cut_note(len(falls), run.tables["drawdowns"], "drawdowns", "deepest")
    head = ("Peak", "Trough", "Recovery", "Depth", "Calendar days")
    return Table("Worst drawdowns", caption, head, [row(**fall) for fall in falls], 3)
