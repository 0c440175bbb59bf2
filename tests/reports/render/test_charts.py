import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Axis, Chart, Marker, Series
from flytrader.reports.render.plotly_figure import plotly_figure
from tests.reports.render.reading import chart, drawn, page_of_blocks, reading

DAYS = np.array(["2024-01-01", "2024-01-02", "2024-01-05"], "datetime64[D]")
HOSTILE = ["<b>x</b>", "</script>", "%{y}", "$x$", "&amp;", "<a href=x>y"]
RANGES = """() => [...document.querySelectorAll(".js-plotly-plot")].map(plot => plot.layout.xaxis)
    .filter(axis => axis.type === "date").map(axis => axis.range.map(end => end.slice(0, 10)))"""


def ticks(shown, axis):
    return shown.locator(f".{axis}tick text").all_text_contents()


def require_the_deepest_reading_on_the_tile(page, result):
    equity = result.days.set_index("date")["equity"]
    falls = equity / equity.cummax().clip(lower=result.summary["capital"]) - 1
    chart(page, "Drawdown").get_by_text("Lowest").click()
    day, depth, _ = reading(chart(page, "Drawdown"))
    assert depth == page.inner_text(".tiles [data-key='summary/max_drawdown']")
    assert (day, depth) == (f"{falls.idxmin():%Y-%m-%d}", f"{falls.min():.1%}")
    assert page.input_value("#day") == day


def test_the_deepest_reading_is_the_drawdown_tile_and_has_its_date(saved, opened):
    result, folder = saved("backtest")
    require_the_deepest_reading_on_the_tile(opened(folder / "report.html"), result)


@pytest.mark.parametrize(
    ("name", "options"), [("us", {"brain": "reversal", "start": "2015-01-01"}), ("tokyo", {})]
)
def test_every_day_of_ten_real_years_can_be_read(name, options, shared, opened, tmp_path):
    result = ft.backtest(
        shared / "markets" / name, settings={"luck.draws": 0, "luck.seeds": 0}, **options
    )
    page = opened(ft.report(result, out=tmp_path))
    require_the_deepest_reading_on_the_tile(page, result)
    walk = """chart => {
        const plot = chart.querySelector(".plot"), said = [];
        for (const key of ["Home", ...Array(199).fill("ArrowRight")]) {
            plot.dispatchEvent(new KeyboardEvent("keydown", {key}));
            said.push(plot.ariaValueText.split(", ").slice(0, 2));
        }
        return said;
    }"""
    shown, days = chart(page, "Equity"), result.days
    assert shown.locator(".plot").get_attribute("aria-valuemax") == str(len(days) - 1)
    assert shown.evaluate(walk) == [
        [f"{day.date:%Y-%m-%d}", f"Strategy ${day.equity:,.0f}"] for day in days[:200].itertuples()
    ]


def test_a_typed_day_is_read_in_every_chart(saved, opened):
    result, folder = saved("backtest")
    page, equity = opened(folder / "report.html"), result.days.set_index("date")["equity"]
    page.focus("#day")
    page.keyboard.type("03102024")  # a Sunday
    assert page.input_value("#day") == "2024-03-10"
    assert reading(chart(page, "Equity"))[:2] == ["2024-03-08", f"${equity['2024-03-08']:,.0f}"]
    decided = result.weeks.loc[result.weeks["date"] <= "2024-03-10", "date"].iloc[-1]
    assert reading(chart(page, "Turnover"))[0] == f"{decided:%Y-%m-%d}"
    for label, day in (("The day after", "2024-03-11"), ("The day before", "2024-03-08")):
        page.get_by_label(label).press("Enter")
        assert reading(chart(page, "Drawdown"))[0] == page.input_value("#day") == day
    page.fill("#day", "1999-01-01")
    page.locator("#day").blur()
    assert page.input_value("#day") == result.summary["start"]


def test_a_zoom_by_mouse_or_keyboard_is_shared(saved, opened):
    page = opened(saved("backtest")[1] / "report.html")
    whole, plot = page.evaluate(RANGES), chart(page, "Drawdown").locator(".plot")
    heights = ticks(chart(page, "Equity"), "y")

    def shared_days():
        (span,) = set(map(tuple, drawn(page).evaluate(RANGES)))
        return pd.date_range(*span)

    plot.hover(position={"x": 300, "y": 60})
    page.mouse.down()
    plot.hover(position={"x": 400, "y": 60}, force=True)
    page.mouse.up()
    assert len(whole) > 3 and 60 < len(dragged := shared_days()) < 80
    assert ticks(chart(page, "Equity"), "y") != heights
    plot.press("+")
    assert len(shared_days()) == pytest.approx(len(dragged) / 2, abs=2)
    plot.press("End")
    assert shared_days()[-1] == pd.Timestamp("2024-12-31")
    plot.dblclick()
    assert drawn(page).evaluate(RANGES) == whole
    page.get_by_label("Zoom in").click()
    assert len(shared_days()) == pytest.approx(365, abs=3)
    page.get_by_label("Show all days").click()
    assert drawn(page).evaluate(RANGES) == whole


def test_charts_with_and_without_dates_are_read_by_keyboard(opened, tmp_path):
    money = Axis("USD", units.money_unit("USD"))
    estimate = Series("B", [1, 5, 3], "dots", interval=([0, 4, 1], [2, 7, 4]))
    blocks = (
        Chart("Dated", "", DAYS, [Series("A", [0, np.nan, 2e6])], money),
        Chart("Named", "", np.arange(3), [estimate], Axis(), Axis("Twin", names=[*"xyz"])),
        Chart(
            "Numbered",
            "",
            np.array([0.01, 0.02]),
            [Series("C", [7, 8], "bars")],
            Axis(),
            Axis(unit=units.SHARE),
        ),
    )
    page = opened(page_of_blocks(tmp_path, *blocks))
    page.get_by_label("Show all days").focus()
    said = []
    for keys in (("Home", "ArrowRight", "End"), ("ArrowUp", "ArrowDown"), ("ArrowRight",)):
        page.keyboard.press("Tab")
        while not page.locator(".plot:focus").count():
            page.keyboard.press("Tab")
        for key in keys:
            page.keyboard.press(key)
            said.append(page.get_attribute(":focus", "aria-valuetext"))
    assert said == [
        *("2024-01-01, A $0", "2024-01-02, A n/a", "2024-01-05, A $2,000,000"),
        *("Twin: y, B 5 (4 to 7)", "Twin: x, B 1 (0 to 2)", "2.0%, C 8"),
    ]
    assert ticks(chart(page, "Dated"), "y")[-1] == "$2M"


def test_a_tap_on_a_phone_reads_the_day_under_it(opened, tmp_path):
    blocks = [Chart(name, "", DAYS, [Series("A", [4, 5, 6])], Axis()) for name in ("One", "Two")]
    page = opened(page_of_blocks(tmp_path, *blocks), 390, has_touch=True, is_mobile=True)
    chart(page, "One").locator(".plot").tap(position={"x": 130, "y": 100})
    assert reading(chart(page, "Two")) == ["2024-01-02", "5"]
    cursor, tick = (
        chart(page, "Two").locator(part).bounding_box()
        for part in (".cursor", ".xtick text:has-text('Jan 2')")
    )
    assert cursor["x"] == pytest.approx(tick["x"] + tick["width"] / 2, abs=2)


def test_the_pointer_dates_a_value_that_is_not_of_its_day(opened, tmp_path):
    series = [Series("Whole", [4, 5, 6]), Series("Late", [np.nan, 2, 3])]
    page = opened(page_of_blocks(tmp_path, Chart("Gap", "", DAYS, series, Axis())))
    page.locator(".plot").hover(position={"x": 70, "y": 100})
    page.wait_for_selector(".hoverlayer .legendtext")
    shown = page.locator(".hoverlayer text").all_text_contents()
    assert shown == ["2024-01-01", "Whole : 4", "Late : 2 on 2024-01-02"]


def test_a_zoom_leaves_charts_of_other_days_whole(opened, tmp_path):
    days = np.arange("2024-01-01", "2024-02-10", dtype="datetime64[D]")
    spans = (days, days[:5], days[30:35], days[:0])
    blocks = [Chart("", "", some, [Series("A", np.arange(len(some)))], Axis()) for some in spans]
    page = opened(page_of_blocks(tmp_path, *blocks))
    page.get_by_label("Zoom in").click()
    assert drawn(page).evaluate(RANGES) == [
        ["2024-01-20", "2024-02-09"],
        ["2024-01-01", "2024-01-05"],
        ["2024-01-31", "2024-02-04"],
    ]


def test_a_series_can_be_hidden_with_its_band(opened, tmp_path):
    lead = Series("Lead", [1, 2, 3], interval=([0, np.nan, 1], [2, 4, 5]))
    banded = Chart("Band", "", DAYS, [lead, Series("Other", [0, 1, 0])], Axis())
    line, _, band = plotly_figure(banded).data
    assert (band.fill, [*band.y], line.error_y.array) == ("toself", [0, 1, 5, 2], None)
    page = opened(page_of_blocks(tmp_path, banded))
    assert [page.locator(part).count() for part in (".js-fill", ".js-line", ".errorbar")] == [
        1,
        2,
        0,
    ]
    page.get_by_role("button", name="Lead").click()
    assert [drawn(page).locator(part).count() for part in (".js-fill", ".js-line")] == [0, 1]


@pytest.mark.parametrize(("includes", "ends"), [([], ("−1%", "1%")), ([0, 1], ("0%", "100%"))])
def test_a_flat_line_gets_a_sensible_axis(includes, ends, opened, tmp_path):
    axis = Axis(unit=units.SHARE, includes=includes)
    page = opened(page_of_blocks(tmp_path, Chart("", "", DAYS, [Series("A", [0, 0, 0])], axis)))
    assert (ticks(page, "y")[0], ticks(page, "y")[-1]) == ends


def test_a_log_axis_spaces_equal_ratios_equally(opened, tmp_path):
    axis = Axis(unit=units.money_unit("USD"), log=True)
    page = opened(
        page_of_blocks(tmp_path, Chart("Log", "", DAYS, [Series("A", [1e3, 1e5, 1e10])], axis))
    )
    assert ticks(page, "y") == ["$1k", "$10k", "$100k", "$1M", "$10M", "$100M", "$1B", "$10B"]
    steps = np.diff([tick.bounding_box()["y"] for tick in page.locator(".ytick text").all()])
    assert steps == pytest.approx(steps[0], abs=0.1)


@pytest.mark.parametrize("alone", [False, True], ids=["report", "plot"])
def test_names_stay_text_in_plotly(alone, opened, tmp_path):
    joined, count = " ".join(HOSTILE), len(HOSTILE)
    hostile = Chart(
        joined,
        joined,
        np.arange(count),
        [Series(name, np.full(count, 7)) for name in HOSTILE],
        Axis(joined),
        Axis(joined, names=HOSTILE),
        markers=[Marker("x", at, name) for at, name in enumerate(HOSTILE)],
    )
    path = page_of_blocks(tmp_path, hostile)
    if alone:
        plotly_figure(hostile).write_html(path)
    page = opened(path)
    page.locator(".nsewdrag").hover(force=True)
    page.wait_for_selector(".hoverlayer .legendtext")

    def texts(part):
        return page.locator(part).all_text_contents()

    assert ticks(page, "x") == texts(".annotation-text") == HOSTILE
    assert texts(".hoverlayer .legendtext") == [f"{name} : 7" for name in HOSTILE]
    assert texts(".infolayer .legendtext" if alone else ".key button span") == HOSTILE
    assert (
        texts(
            ".gtitle, .gtitle-subtitle, .xtitle, .ytitle"
            if alone
            else "h3, figcaption, .along, .axis span"
        )
        == [joined] * 4
    )
    assert page.locator(".main-svg a, .main-svg [style*=bold], b:text-is('x')").count() == 0
