import calendar
import io
import re

import numpy as np
import pytest

import flytrader as ft
from flytrader.reports.render.blocks import Section, Table
from tests import hand_made
from tests.reports.render.reading import drawn, page_of_sections

A4_POINTS, MARGIN_POINTS = 595, 30


def printed(page):
    """The text of each sheet of A4, with where each piece of it begins."""
    pypdf, sheets = pytest.importorskip("pypdf"), []

    def note(text, placed, within, *_):
        if text.strip():
            x = within[4] * placed[0] + placed[4]
            y = within[5] * placed[3] + placed[5]
            sheets[-1].append((-round(y), x, " ".join(text.split())))

    for sheet in pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages:
        sheets.append([])
        sheet.extract_text(visitor_text=note)
    return [sorted(pieces) for pieces in sheets]


def words_of(sheet):
    return " ".join(text for *_, text in sheet)


@pytest.mark.parametrize("width", [1400, 390])
def test_a4_holds_twelve_months_of_wild_returns_and_whole_charts(width, opened, tmp_path):
    close = 10 * np.exp(np.random.default_rng(0).normal(0, 0.12, 800).cumsum())
    result = hand_made.run({"A": close}, {0: {"A": 1}})
    page = opened(ft.report(result, out=tmp_path), width)
    sheets = printed(page)
    (sheet,) = (sheet for sheet in sheets if "Years and months" in words_of(sheet))
    assert " ".join(calendar.month_abbr[1:]) in words_of(sheet)
    months = (1 + result.returns).resample("ME").prod() - 1
    assert " ".join(f"{month:+.1%}" for month in months["2025"]) in words_of(sheet)
    assert re.search("Equity.*Jan 2027.*became", " ".join(map(words_of, sheets)))
    ticks = [x for sheet in sheets for _, x, text in sheet if text.endswith("Jan 2027")]
    assert max(x for sheet in sheets for _, x, _ in sheet) < A4_POINTS - MARGIN_POINTS
    assert ticks
    assert drawn(page).evaluate("document.documentElement.scrollWidth") == width


def test_no_heading_is_stranded_at_the_foot_of_a_sheet(opened, tmp_path):
    sections = [
        Section(f"Part {rows}", [Table(f"Table {rows}", "The end.", ["Head"], [["row"]] * rows)])
        for rows in (*range(1, 30, 2), 90)
    ]
    sheets = printed(opened(page_of_sections(tmp_path, sections)))
    assert len(sheets) > 6
    for sheet in sheets:
        assert not re.search(r"(Part \d+|Table \d+|Head)$", words_of(sheet))
