"""What a reader does with a page in the browser."""

from flytrader.reports.render.blocks import Page, Section
from flytrader.reports.render.html import page_html

ROWS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"


def drawn(page):
    """Once the page has noticed what changed, and drawn it."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    page.wait_for_selector("body:not([aria-busy=true])")
    return page


def page_of_sections(folder, sections):
    page = Page("Test", "Blocks", [], [], {}, sections=sections)
    (folder / "blocks.html").write_text(page_html(page), encoding="utf-8")
    return folder / "blocks.html"


def page_of_blocks(folder, *blocks):
    return page_of_sections(folder, [Section("All", blocks)])


def chart(page, title):
    return page.locator(f"figure:has(> h3:text-is('{title}')) .chart")


def reading(shown):
    """The place that a chart is read at, and the value of each series there."""
    return shown.locator(".key b").all_inner_texts()


def listing(page, source):
    return page.locator(f"[data-source={source}]")


def rows_of(page, source):
    return listing(page, source).locator("tbody tr").evaluate_all(ROWS)


def all_rows_of(page, source):
    rows, later = rows_of(page, source), listing(page, source).get_by_label("Next rows")
    while later.get_attribute("aria-disabled") == "false":
        later.dispatch_event("click")
        rows += rows_of(page, source)
    return rows
