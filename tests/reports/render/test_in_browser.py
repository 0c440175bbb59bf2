import json
import re
from decimal import Decimal
from functools import reduce

import pytest

import flytrader as ft
from tests import hand_made
from tests.reports.render.reading import drawn, rows_of
from tests.reports.render.studies import FORMULA, MARKUP, STUDIES

FIGURES = "all => all.map(one => [one.dataset.key, one.textContent])"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
MISPLACED_LABELS = """plots => plots.flatMap(plot => {
    const frame = plot.getBoundingClientRect();
    const labels = [...plot.querySelectorAll("text")]
        .filter(label => label.textContent && label.checkVisibility({opacityProperty: true}));
    const level = labels.filter(label => !/rotate\\([1-9]/.test(label.getAttribute("transform")));
    const meet = (one, other) => one.left < other.right && other.left < one.right
        && one.top + 2 < other.bottom && other.top + 2 < one.bottom;
    return labels.filter(label => {
        const box = label.getBoundingClientRect();
        const others = level.includes(label) ? level.filter(other => other !== label) : [];
        return box.left < frame.left - 1 || box.right > frame.right + 1
            || box.bottom > frame.bottom + 1
            || others.some(other => meet(box, other.getBoundingClientRect()));
    }).map(label => label.textContent);
})"""


def stored(folder):
    return json.loads((folder / "run.json").read_text())


def agrees(text, value):
    """Whether `text` is `value`, rounded to the digits that it shows."""
    if value is None or text == "n/a":
        return value is None and text == "n/a"
    if text.startswith("<"):
        return value < float(text[1:])
    shown, scale = Decimal(re.sub(r"[$,%]", "", text)), 100 if text.endswith("%") else 1
    return abs(float(shown) - scale * value) <= 0.5001 * 10 ** shown.as_tuple().exponent


def checked_figures(page, document):
    figures = page.eval_on_selector_all("[data-key]", FIGURES)
    for key, text in figures:
        value = reduce(
            lambda part, step: part[int(step) if isinstance(part, list) else step],
            (step.replace("~1", "/").replace("~0", "~") for step in key.split("/")),
            document,
        )
        assert agrees(text, value), (key, text, value)
    return {key for key, _ in figures}


def text_of(page):
    return page.inner_text("main")


@pytest.mark.parametrize("name", STUDIES)
def test_a_report_shows_what_run_json_holds_and_fits_a_phone(name, saved, opened):
    _, folder = saved(name)
    page, document = opened(folder / "report.html", 390), stored(folder)
    keys, text = checked_figures(page, document), text_of(page)
    if document["kind"] in ("backtest", "train"):
        summary = document["summary"]
        span = "annual" if summary["years"] >= 1 else "total"
        needed = (f"{span}_return", "final_equity", "p_selection", "cost_spread")
        assert {f"summary/{key}" for key in needed} <= keys
        assert ("summary/sharpe" in keys) == (summary["years"] >= 0.25)
        assert ("summary/annual_return" in keys) == (span == "annual")
        own, other = re.findall(r"[-+][\d,.]+%", page.inner_text(".answer"))
        assert agrees(own, summary[f"{span}_return"])
        assert agrees(other, summary[f"benchmark_{span}_return"])
    assert keys or document["kind"] == "replay"
    for sentence in (*document.get("limits", ()), *document["summary"].get("details", ())):
        assert re.sub(r"`(flytrader \w+)`", r"\1", sentence) in text
    assert not re.search(r"\b(nan|None|inf|NaT)\b|<NA>", text)
    assert page.evaluate(OVERFLOW) <= 0
    assert page.locator(".plot:has(.trace)").count() == page.locator(".plot").count() > 0
    assert page.eval_on_selector_all(".plot", MISPLACED_LABELS) == []


def test_a_comparison_shows_each_runs_figures_and_what_differs(saved, opened, tmp_path):
    folders = [saved(name)[1] for name in ("backtest", "published", "train", "leak")]
    page = opened(ft.report(*folders, out=tmp_path))
    keys = checked_figures(page, [stored(folder) for folder in folders])
    assert {f"{place}/summary/sharpe" for place in range(4)} <= keys
    differing = page.locator("figure:has-text('What differs') td:first-child").all_inner_texts()
    assert {"rules", "start", "brain"} <= set(differing)
    assert "costs.commission" not in differing
    assert page.inner_text(".alarm").startswith("leak: Suspected leak")
    assert "different dates" in text_of(page)


@pytest.mark.parametrize("name", ["leak", "sweep_of_leak", "audit_of_leak"])
def test_a_suspected_leak_stands_above_the_result(name, saved, opened):
    page = opened(saved(name)[1] / "report.html")
    alarm, answer = (
        page.locator(part).first.bounding_box() for part in (".alarm", ".answer, .tiles")
    )
    assert alarm["y"] + alarm["height"] <= answer["y"]
    assert opened(saved("backtest")[1] / "report.html").locator(".alarm").count() == 0


@pytest.mark.parametrize(("name", "market"), [("markup", MARKUP), ("formula", FORMULA)])
def test_names_stay_text_in_the_page(name, market, saved, opened):
    page = opened(saved(name)[1] / "report.html")
    assert page.inner_text("h1").endswith(market)
    assert page.title().endswith(market)
    assert [row[0] for row in rows_of(page, "book")] == [MARKUP, FORMULA]
    assert {row[0] for row in rows_of(page, "trades")} == {MARKUP, FORMULA}
    assert page.locator("b:text-is('x')").count() == 0


def test_dark_mode_turns_paper_and_ink_round(saved, opened):
    page = opened(saved("backtest")[1] / "report.html")

    def brightness(scheme, part):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert brightness("light", "backgroundColor") > 200 > 60 > brightness("light", "color")
    assert brightness("dark", "color") > 200 > 60 > brightness("dark", "backgroundColor")
    line, key = drawn(page).locator(".js-line").nth(1), page.locator(".key i").first
    assert line.evaluate("line => line.style.stroke") == "rgb(111, 168, 245)"
    assert key.evaluate("key => getComputedStyle(key).backgroundColor") == "rgb(111, 168, 245)"
    page.emulate_media(color_scheme="light")


def test_a_large_equity_stays_on_one_line_within_its_tile(opened, tmp_path):
    rich = hand_made.run({"A": [10, 11, 12]}, {0: {"A": 1}}, capital=8e12)
    page = opened(ft.report(rich, out=tmp_path))
    for width in (1400, 700, 390, 300):
        page.set_viewport_size({"width": width, "height": 800})
        figure = page.locator(".large [data-key='summary/final_equity']")
        assert figure.inner_text() == "$9,600,000,000,000"
        (line,) = figure.evaluate("figure => [...figure.getClientRects()].map(box => box.right)")
        assert line <= figure.evaluate("figure => figure.parentNode.getBoundingClientRect().right")


def test_text_tables_and_last_readings_show_without_scripts(saved, opened):
    result, folder = saved("backtest")
    live, plain = (opened(folder / "report.html", java_script_enabled=on) for on in (True, False))
    for part in ("header", "table", ".status", ".key:not(.unread)>:is(b, button)", "figcaption"):
        assert plain.locator(part).all_inner_texts() == live.locator(part).all_inner_texts() != []
    assert f"Strategy ${result.summary['final_equity']:,.0f}" in plain.inner_text(".key")
    assert "need scripts" in text_of(plain) and "need scripts" not in text_of(live)
    assert plain.locator(".plot:visible, input:visible").count() == 0


def test_the_policy_names_its_two_scripts_and_no_source(saved, opened):
    page = opened(saved("backtest")[1] / "report.html")
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert dict(
        part.split(" ", 1) for part in re.sub("'sha256-.{44}'", "#", policy).split("; ")
    ) == {
        **dict.fromkeys(("default-src", "base-uri", "form-action"), "'none'"),
        "style-src": "'unsafe-inline'",
        "img-src": "data:",
        "script-src": "# #",
    }
