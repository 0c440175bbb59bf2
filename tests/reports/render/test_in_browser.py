import json
import re
from decimal import Decimal
from functools import reduce

import pytest

import flytrader as ft
from tests.reports.render.studies import FORMULA, MARKUP, STUDIES

FIGURES = "all => all.map(one => [one.dataset.key, one.textContent])"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
COLLIDING_TICKS = """plots => plots.filter(plot => {
    const boxes = [...plot.querySelectorAll(".tick")].map(tick => tick.getBoundingClientRect());
    return boxes.filter(box => box.width).some((box, i, all) => i && box.left < all[i - 1].right);
}).length"""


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
    page, document = opened(folder / "report.html"), stored(folder)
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
    for width in (1400, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOW) <= 0
        assert page.eval_on_selector_all(".plot", COLLIDING_TICKS) == 0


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
    held = page.locator("figure:has-text('Holdings at the end') td:first-child").all_inner_texts()
    assert held == [MARKUP, FORMULA]
    assert page.locator("b:text-is('x')").count() == 0


def test_the_pointer_reads_out_values_and_names_as_text(saved, opened, tmp_path):
    page = opened(ft.report(saved("markup")[0], saved("formula")[0], out=tmp_path))
    plot = page.locator(".plot").first
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 50})
    day, first, second, _ = plot.locator(".readout").inner_text().splitlines()
    assert day == "2024-01-04"
    assert first.endswith(f"{MARKUP}: ×1.03")  # 1 + 0.5 · 0.3 − 0.4 · 0.3
    assert second.endswith(f"{FORMULA}: ×1.03")


def test_dark_mode_turns_paper_and_ink_round(saved, opened):
    page = opened(saved("backtest")[1] / "report.html")

    def brightness(scheme, part):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert brightness("light", "backgroundColor") > 200 > 60 > brightness("light", "color")
    assert brightness("dark", "color") > 200 > 60 > brightness("dark", "backgroundColor")
