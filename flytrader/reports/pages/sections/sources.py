"""The stocks that made and lost the most, and the worst falls. Older runs stored neither."""

from flytrader.reports.pages.parts import cut_note
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Cell, Row, Table
from flytrader.reports.run_folder import Run

MOST_FALLS = 5
MOST_AT_EACH_END = 5


def contributions_table(run: Run) -> Table | None:
    if (table := run.tables.get("contributions")) is None or table.empty:
        return None
    money = units.money_unit(run.document["summary"]["currency"])
    shown = table.sort_values("net", ascending=False, kind="stable")
    if len(shown) > 2 * MOST_AT_EACH_END:
        shown = shown.iloc[list(range(MOST_AT_EACH_END)) + list(range(-MOST_AT_EACH_END, 0))]
    low, high = min(shown["net"].min(), 0), max(shown["net"].max(), 0)

    def bar(net: float) -> Cell:
        start, end = sorted((amount - low) / (high - low or 1) for amount in (0, net))
        return Cell(bar=(start, end), tone="bad" if net < 0 else "main")

    rows: list[Row] = [
        (ticker, money(gross), money(gross - net), money(net), bar(net))
        for ticker, gross, net in shown[["ticker", "gross", "net"]].itertuples(index=False)
    ]
    caption = f"All contributions add up to the change in equity, {money(table['net'].sum())}. "
    caption += cut_note(len(rows), table, "contributions", "best and worst")
    return Table("Largest contributions", caption, ("Ticker", "Gross", "Costs", "Net", ""), rows)


def falls_table(run: Run) -> Table | None:
    if (table := run.tables.get("drawdowns")) is None or table.empty:
        return None
    rows: list[Row] = [
        (fall["peak"], fall["trough"], fall["recovery"] or "not yet", units.SHARE(fall["depth"]))
        for fall in Run({}, {"falls": table.head(MOST_FALLS)}).rows("falls")
    ]
    caption = "From a peak of equity to its lowest point, and back to that peak. "
    caption += cut_note(len(rows), table, "drawdowns", "deepest")
    return Table("Worst drawdowns", caption, ("Peak", "Trough", "Recovery", "Depth"), rows, 3)
